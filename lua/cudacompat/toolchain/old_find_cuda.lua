-- CMake's FindCUDA, and the copies of it in Torch7's rocks, read only capabilities with a one-digit major.
local lists = require "cudacompat.base.lists"

local old_find_cuda = {}

---@param list string as TORCH_CUDA_ARCH_LIST has it
---@return string list in which PTX serves the GPUs that it cannot name
function old_find_cuda.list(list)
  if not list:find "%d%d%." then
    return list
  end
  local readable = lists.filter(lists.words((list:gsub(";", " "))), function(target)
    return not target:find "^%d%d" and target ~= "9.0" and target ~= "9.0+PTX"
  end)
  return table.concat(lists.join(readable, { "9.0+PTX" }), ";")
end

return old_find_cuda
