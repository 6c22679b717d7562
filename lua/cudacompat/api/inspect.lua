-- What GPU code files hold, and whether it runs on the local or the named GPUs.
local arguments = require "cudacompat.base.arguments"
local binary_files = require "cudacompat.subjects.binary_files"
local core = require "cudacompat.base.core"
local coverage = require "cudacompat.model.coverage"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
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
---@param snapshot cudacompat.Snapshot
---@return cudacompat.InspectedFile
local function describe(binary, snapshot)
  local file = coverage.targets(binary.code) --[[@as cudacompat.InspectedFile]]
  file.path, file.format, file.problem, file.libraries =
    binary.path, binary.format, binary.problem, binary.libraries or binary_files.libraries_of(binary)
  for _, place in ipairs { "relocatable", "elsewhere" } do
    file[place] = (binary[place] or {})[1] and coverage.targets(binary[place]) or nil
  end
  file.gpus = lists.map(facts.gpus(snapshot), function(gpu)
    local status = gpu.capability and coverage.of(binary, gpu.capability, facts.ceiling(snapshot)).status
    return { gpu = gpu.label, capability = gpu.capability, status = status or "unknown" }
  end)
  return file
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
  local software, examined =
    binary_files.read_all(named_paths, { machine = snapshot, is_here = here, progress = options.progress })
  if not software then
    return nil, tostring(examined), "bad-input"
  end
  local described = lists.map(software.facts.binaries, function(binary)
    return describe(binary, snapshot)
  end)
  local report = rules.report(maps.merged(snapshot, software.facts), software.question) --[[@as cudacompat.InspectReport]]
  for _, finding in ipairs(report.findings) do
    if finding.code == "no-gpu" then
      table.insert(finding.evidence, "To learn whether the code runs on a GPU, name one with --gpu.")
    end
  end
  report.files, report.examined = described, examined --[[@as integer]]
  return report
end

return inspect
