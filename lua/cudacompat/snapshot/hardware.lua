-- The lower half of a snapshot: host, cards, kernel module, driver and GPUs.
local core = require "cudacompat.base.core"
local driver_query = require "cudacompat.snapshot.driver_query"
local drivers = require "cudacompat.data.drivers"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local variables = require "cudacompat.snapshot.variables"

local hardware = {}

---@class cudacompat.Driver
---@field version? string
---@field max_cuda? string the newest CUDA that it runs in full
---@field path? string
---@field kernel_module? string that module's version, from `cuda.driver`
---@field real_path? string
---@field compat_branches? integer[] the kernel branches that its note says it accepts
---@field displaces? string the kernel module's own libcuda, if that lies beside it
---@field failure? cudacompat.Failure

---NVIDIA's container runtime mounts an image's forward-compatibility library beside the host's own.
---@param candidate cudacompat.LoaderCandidate
---@return string?
local function displaced_by(candidate)
  local kernel = (core.kernel_module() or {}).version
  local own = kernel and kernel ~= candidate.version and paths.beside(candidate.path, "libcuda.so." .. kernel)
  return own and core.file_kind(own) and own or nil
end

---Drops what only the search needed, and reads the note of a forward-compatibility library.
---@param binding cudacompat.Binding
---@return cudacompat.Binding
function hardware.stored_binding(binding)
  for _, candidate in ipairs(binding.candidates) do
    if candidate.compatibility_note then
      local note = json.decode(candidate.compatibility_note)
      candidate.compat_branches =
        lists.filter(type(note) == "table" and type(note.driver) == "table" and note.driver, tonumber)
      candidate.displaces = displaced_by(candidate)
    end
    candidate.compatibility_note = nil
  end
  return binding
end

---@param answers cudacompat.Answers
---@param binding cudacompat.Binding for its library
---@return cudacompat.Driver|false
function hardware.driver(answers, binding)
  local real = answers.path and core.real_path(answers.path)
  local file = lists.find(hardware.stored_binding(binding).candidates, function(candidate)
    return real and candidate.real_path == real or not real and candidate.via
  end)
  if not file and not real and not answers.failure.ending then
    return false
  end
  return {
    path = answers.path or file and file.path,
    version = file and file.version or real and real:match "%.so%.(%d%d%d%.[%d.]+)$",
    real_path = file and file.compat_branches and file.real_path,
    compat_branches = file and file.compat_branches,
    displaces = file and file.displaces,
    max_cuda = answers.max_cuda,
    failure = answers.failure,
  }
end

---@param answers? cudacompat.Answers none if the driver was not asked
---@return cudacompat.Snapshot
function hardware.describe(answers)
  local names = drivers.libraries[core.os]
  local snapshot = {
    host = core.host(),
    variables = variables.read(),
    cards = core.cards(),
    kernel_module = core.kernel_module() or false,
    driver_libraries = lists.map(lists.present(names.cuda, names.bare, names.nvml), function(name)
      return hardware.stored_binding(core.resolve(name))
    end),
  }
  if core.os == "windows" then
    snapshot.kernel_module = nil -- it cannot be examined apart from the library
  end
  if not answers then
    return snapshot
  end
  snapshot.driver = hardware.driver(answers, snapshot.driver_libraries[1])
  if not answers.failure or answers.failure.code == core.results.NO_DEVICE or answers.devices[1] then
    snapshot.gpus = answers.devices
  end
  return snapshot
end

---The same through the probe, with the GPUs that CUDA_VISIBLE_DEVICES hides.
---@param seconds? number
---@return cudacompat.Snapshot
function hardware.probe(seconds)
  local answers = driver_query.probe(seconds)
  local snapshot = hardware.describe(answers)
  local stuck = answers.failure and (answers.failure.ending or answers.failure.call ~= "cuInit")
  if snapshot.variables.CUDA_VISIBLE_DEVICES and not stuck then
    local unmasked = driver_query.probe(seconds, "CUDA_VISIBLE_DEVICES")
    if not unmasked.failure or unmasked.failure.code == core.results.NO_DEVICE then
      snapshot.unmasked_gpus = unmasked.devices
    end
  end
  return snapshot
end

return hardware
