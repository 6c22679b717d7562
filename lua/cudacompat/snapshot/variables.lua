-- The variables of a snapshot. People share snapshots, so a snapshot has only what the rules read.
local lists = require "cudacompat.base.lists"
local nvcc_flags = require "cudacompat.model.nvcc_flags"
local xla = require "cudacompat.model.xla"

local variables = {}

local READ_WHOLE =
  lists.words "CUDAToolkit_ROOT CUDA_HOME CUDA_PATH CUDA_VISIBLE_DEVICES LD_LIBRARY_PATH PATH SLURM_JOB_ID XDG_DATA_HOME"

---@param flags string
---@return string
local function host_compiler_flag(flags)
  local compiler = nvcc_flags.host_compiler(flags)
  return compiler and "-ccbin " .. compiler or ""
end

-- Flags can hold anything, such as a token in a -D. An empty value still tells a fix that there are flags to keep.
---@type table<string, fun(value: string): string>
local read_in_part = {
  NVCC_APPEND_FLAGS = host_compiler_flag,
  NVCC_PREPEND_FLAGS = host_compiler_flag,
  XLA_FLAGS = function(flags)
    local folder = xla.named_folder(flags)
    return folder and xla.flags(nil, folder) or ""
  end,
}

---@return table<string, string>
function variables.read()
  local kept = { USER = os.getenv "USER" or os.getenv "LOGNAME" or os.getenv "USERNAME" }
  for _, name in ipairs(READ_WHOLE) do
    kept[name] = os.getenv(name)
  end
  for name, part_of in pairs(read_in_part) do
    local value = (os.getenv(name) or ""):match "%S.*"
    kept[name] = value and part_of(value)
  end
  return kept
end

return variables
