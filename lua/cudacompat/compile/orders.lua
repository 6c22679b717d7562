-- A request in the form that one compiler, and the cache, take it.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local stand_ins = require "cudacompat.compile.stand_ins"

local orders = {}

---@class cudacompat.Compilation
---@field request cudacompat.Request
---@field chosen cudacompat.Choice
---@field kernels string[] that the caller names
---@field interest cudacompat.Interest
---@field workshop? string the folder for nvcc's files

---The rest is as src/nvrtc/compile.h describes it.
---@class cudacompat.Order
---@field source string
---@field name string
---@field folder? string
---@field options string[] the target's first
---@field given_names string[]
---@field given_texts string[]
---@field user_folders string[]
---@field expressions? string[]
---@field before? string
---@field after? string

---@class cudacompat.Output
---@field ptx? string
---@field cubin? string
---@field lto? string
---@field log string
---@field symbols? string[] one for each expression
---@field notes? string[]
---@field cached? boolean
---@field dependencies? string[] the files that the compiler says it read
---@field order? cudacompat.Order that gave it, if that may have read more than the one in the cache's key

---@param request cudacompat.Request
---@param release string
---@return string[]
local function nvrtc_options(request, release)
  local options = { "-D__extension__=" } -- it only silences GCC's warnings
  if not request.has_standard then -- up to 11.8 it is C++03, which neither CUB nor the signature reader can use
    options[2] = core.satisfies(release, ">=11") and "--std=c++17" or "--std=c++14"
  end
  if request.lacks_int128 and core.os == "linux" and core.satisfies(release, ">=11.5") then
    options[#options + 1] = "--device-int128"
  end
  return options
end

---@param job cudacompat.Compilation
---@param target? string in the place of the job's
---@return cudacompat.Order
function orders.new(job, target)
  local request, nvrtc = job.request, job.chosen.nvrtc
  local compiler = nvrtc or job.chosen.nvcc --[[@as cudacompat.Nvcc]]
  local own = nvrtc and nvrtc_options(request, nvrtc.release --[[@as string]])
  return {
    compiler = compiler.path,
    companion = nvrtc and nvrtc.builtins or job.chosen.nvcc.host,
    versions = compiler.versions,
    toolkit_folders = nvrtc and nvrtc.folders,
    source = request.source,
    name = request.name,
    folder = request.folder,
    implicit_macros = stand_ins.IMPLICIT_MACROS,
    options = lists.join({ "--gpu-architecture=" .. (target or job.chosen.target) }, own, request.options),
    given_names = request.given_names,
    given_texts = request.given_texts,
    stand_ins = nvrtc and request.stand_ins,
    user_folders = request.user_folders,
    lists_dependencies = not nvrtc,
  }
end

return orders
