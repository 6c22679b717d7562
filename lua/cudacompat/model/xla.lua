-- How XLA is told where CUDA's libdevice is: by a folder that has it under nvvm/libdevice.
local lists = require "cudacompat.base.lists"

local xla = {}

local FLAG = "%-%-xla_gpu_cuda_data_dir="

---@param toolkit cudacompat.Toolkit
---@return string? folder
---@return cudacompat.Step[]? steps that give the file its second name, where the toolkit keeps it elsewhere
function xla.data_folder(toolkit)
  local path = ((toolkit.components or {}).libdevice or {}).path
  local folder = path and path:match "^(.*)/nvvm/libdevice/[^/]*$"
  if folder or not path or toolkit.origin ~= "conda" then
    return folder
  end
  local expected = toolkit.root .. "/nvvm/libdevice"
  return toolkit.root, { { "mkdir", "-p", expected }, { "ln", "-s", path, expected } }
end

---@param flags string? the value of XLA_FLAGS
---@return string? folder
function xla.named_folder(flags)
  local last = (flags or ""):match(".*" .. FLAG .. "(.*)") or "" -- it outranks the others
  return last:match '^"([^"]*)"' or last:match "^'([^']*)'" or last:match "^%S+"
end

---@param flags string? its other flags are kept
---@param folder string
---@return string
function xla.flags(flags, folder)
  local others = (flags or "")
    :gsub(FLAG .. '"[^"]*"', "")
    :gsub(FLAG .. "'[^']*'", "")
    :gsub(FLAG .. "%S*", "")
    :match "%S.*%S"
  local value = folder:find "[%s'\"\\]" and '"' .. folder:gsub('["\\]', "\\%0") .. '"' or folder
  return table.concat(lists.present(others, "--xla_gpu_cuda_data_dir=" .. value), " ")
end

return xla
