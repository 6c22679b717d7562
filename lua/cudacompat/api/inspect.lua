-- What GPU code files hold, and whether it runs on the local or the named GPUs.
local arguments = require "cudacompat.base.arguments"
local binaries = require "cudacompat.discover.binaries"
local core = require "cudacompat.base.core"
local coverage = require "cudacompat.model.coverage"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local overrides = require "cudacompat.snapshot.overrides"
local rules = require "cudacompat.rules"

local hardware = lazy "cudacompat.snapshot.hardware"

local inspect = {}

---@class cudacompat.InspectOptions
---@field gpus? string[] by default this machine's, with its driver
---@field driver? string
---@field progress? fun(done: integer, total: integer)

---@alias cudacompat.Targets { cubin: string[], ptx: string[], isa: table<string, string> }

---@class cudacompat.InspectedFile
---@field path string
---@field format string
---@field cubin string[]
---@field ptx string[]
---@field isa table<string, string> the newest ISA of each PTX target
---@field relocatable? cudacompat.Targets
---@field elsewhere? cudacompat.Targets
---@field libraries { name: string, path?: string, problem?: string }[]
---@field gpus { gpu: string, capability?: string, status: string }[]
---@field problem? string

---@class cudacompat.InspectReport: cudacompat.Report
---@field files cudacompat.InspectedFile[]
---@field examined integer

---@param binary cudacompat.Binary
---@return { name: string, path?: string, problem?: string }[]
local function libraries_of(binary)
  local names = lists.filter(not binary.in_wheel and binary.needed, cuda_packages.component_of)
  local bindings = names[1] and binary.is_native and core.bindings({ core.real_path(binary.path) })[1]
  return lists.map(names, function(name)
    local bound = ((lists.find(bindings, function(binding)
      return binding.name == name
    end) or {}).candidates or {})[1] or {}
    local lacking = (bound.missing or {})[1]
    return { name = name, path = bound.path, problem = bound.problem or lacking and "lacks " .. lacking }
  end)
end

---@param binary cudacompat.Binary
---@param snapshot cudacompat.Snapshot
---@return cudacompat.InspectedFile
local function describe(binary, snapshot)
  local file = coverage.targets(binary.code) --[[@as cudacompat.InspectedFile]]
  file.path, file.format, file.problem, file.libraries =
    binary.path, binary.format, binary.problem, libraries_of(binary)
  for _, place in ipairs { "relocatable", "elsewhere" } do
    file[place] = (binary[place] or {})[1] and coverage.targets(binary[place]) or nil
  end
  file.gpus = lists.map(facts.gpus(snapshot), function(gpu)
    local status = gpu.capability and coverage.of(binary, gpu.capability, facts.ceiling(snapshot)).status
    return { gpu = gpu.label, capability = gpu.capability, status = status or "unknown" }
  end)
  return file
end

---@param binary cudacompat.Binary
---@return boolean
local function is_telling(binary)
  return binary.problem ~= nil or binaries.has_code(binary)
end

-- Software comes in these, so a folder that holds one cannot be said to have no GPU code.
local PACKED_SOFTWARE =
  lists.words "*.sif *.simg *.sqsh *.squashfs *.tar *.deb *.rpm *.conda *.rock */blobs/sha256/*"

---@param path string
---@return boolean
local function is_packed_software(path)
  return lists.any(PACKED_SOFTWARE, function(pattern)
    return core.matches(pattern, path)
  end)
end

---@param named_paths string[]
---@param snapshot cudacompat.Snapshot
---@param progress? fun(done: integer, total: integer)
---@return cudacompat.Binary[] kept those that were named, have GPU code, or cannot be read
---@return integer examined
local function examine_all(named_paths, snapshot, progress)
  local found, unreadable = binaries.files(named_paths, "*")
  local kept, examined = {}, 0
  for index, path in ipairs(found) do
    local named = lists.position(named_paths, path)
    if core.lower(path):find "%.whl$" then
      local members, problem = binaries.examine_wheel(path, snapshot)
      kept = lists.join(
        kept,
        lists.filter(members or { { path = path, format = "other", problem = problem } }, is_telling)
      )
      examined = examined + #(members or {})
    elseif named or is_packed_software(path) or core.may_hold_code(path) then
      local binary = binaries.examine(path, snapshot, true)
      if not named then
        binaries.assign(binary)
      end
      kept[#kept + 1], examined = (named or is_telling(binary)) and binary or nil, examined + 1
    end
    if progress then
      progress(index, #found)
    end
  end
  for _, path in ipairs(unreadable) do
    kept[#kept + 1] = { path = path, format = "other", problem = "cannot be read" }
  end
  return kept, examined
end

---@param named_paths string|string[]
---@param options? cudacompat.InspectOptions
---@return cudacompat.InspectReport? report
---@return string? message
---@return string? code
function inspect.run(named_paths, options)
  arguments.check("inspect", "the path", named_paths, "path|texts")
  options =
    arguments.options("inspect", options, { gpus = "texts", driver = "version", progress = "callable" })
  named_paths = lists.join(type(named_paths) == "table" and named_paths or { named_paths })
  for _, path in ipairs(named_paths) do
    local kind = core.file_kind(path)
    if not kind or kind == "special" then
      return nil,
        ("%s %s"):format(path, kind and "is not a file or a folder" or "does not exist"),
        "bad-input"
    end
  end
  local here = not (options.gpus or {})[1]
  local machine = here and hardware.probe() or {}
  local snapshot, message, code = overrides.apply(machine, options --[[@as cudacompat.Overrides]])
  if not snapshot then
    return nil, message, code
  end
  local kept, examined = examine_all(named_paths, snapshot, options.progress)
  if not named_paths[2] and kept[1] and kept[1].path == named_paths[1] and kept[1].problem then
    return nil, ("%s %s"):format(named_paths[1], kept[1].problem), "bad-input"
  end
  local described = lists.map(kept, function(binary)
    return describe(binary, snapshot)
  end)
  snapshot.binaries = kept
  for index, binary in ipairs(kept) do
    binary.libraries = here and binary.is_native and described[index].libraries or nil -- another machine has others
  end
  local report = rules.report(snapshot, { inspecting = true }) --[[@as cudacompat.InspectReport]]
  for _, finding in ipairs(report.findings) do
    if finding.code == "no-gpu" then
      table.insert(finding.evidence, "To learn whether the code runs on a GPU, name one with --gpu.")
    end
  end
  report.files, report.examined = described, examined
  return report
end

return inspect
