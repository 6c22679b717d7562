-- Judges a whole machine: this one, or one that was saved.
local active_policy = require "cudacompat.policy.active_policy"
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local environments = require "cudacompat.subjects.environments"
local lazy = require "cudacompat.base.lazy"
local maps = require "cudacompat.base.maps"
local overrides = require "cudacompat.snapshot.overrides"
local rules = require "cudacompat.rules"
local snapshot_api = require "cudacompat.api.snapshot_api"
local snapshots = require "cudacompat.snapshot.snapshots"
local stored = require "cudacompat.snapshot.stored"

local explain = lazy "cudacompat.api.explain"

local doctor = {}

---@class cudacompat.DoctorOptions: cudacompat.SnapshotOptions, cudacompat.Governed
---@field snapshot? string|table a saved snapshot's path, or a snapshot
---@field require_gpu? boolean having no GPU is then an error
---@field gpus? string[] judge it with these, in the place of its own
---@field driver? string likewise
---@field goal? "run"|"build" without one, a fault that stops only builds is no error beside a framework
---@field ignore? string|string[] codes and parts that shall not decide the verdict

local allowed = maps.merged(snapshot_api.options, {
  snapshot = "path|table",
  require_gpu = "boolean",
  gpus = "texts",
  driver = "version",
  policy = "path|off",
  goal = { "run", "build" },
  ignore = "path|texts",
})

---@return string? folder of a project's environment in the current directory, if it holds a framework
local function project_environment()
  local is_active = (os.getenv "VIRTUAL_ENV" or "") .. (os.getenv "CONDA_PREFIX" or "") ~= ""
  local has_framework = not is_active
    and core.file_kind ".venv/pyvenv.cfg"
    and environments.has_framework ".venv"
  return has_framework and ".venv" or nil
end

---@param options cudacompat.DoctorOptions
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
local function snapshot_for(options)
  local of_machine, hardware = {}, { gpus = options.gpus, driver = options.driver }
  for name in pairs(snapshot_api.options) do
    of_machine[name] = options[name]
    if options.snapshot and options[name] then
      arguments.refuse("doctor", "%s applies to this machine, and cannot go with a saved snapshot", name)
    end
  end
  if options.snapshot then
    local snapshot, message, code = stored.open(options.snapshot)
    if not snapshot then
      return nil, message, code
    end
    return overrides.apply(snapshot, hardware)
  end
  snapshot_api.check_trust("doctor", options)
  local project = not options.env and not options.toolkit and project_environment()
  if project and options.import then
    arguments.refuse(
      "doctor",
      "./.venv was not named, so its code is not run; name it as env to import from it"
    )
  elseif project then -- whoever made the current directory may have put anything in it
    of_machine.env, of_machine.untrusted = project, true
  end
  of_machine.build = options.goal == "build" and "tried" or nil
  return snapshots.take(of_machine, hardware)
end

---@return fun(log: string): cudacompat.Finding?
local function new_explainer()
  local causes = {} -- trying a fix runs the rules again
  return function(log)
    causes[log] = causes[log] or (explain.run(log) or { findings = {} }).findings
    local first = causes[log][1]
    return first and first.severity == "error" and first or nil
  end
end

---@param options? cudacompat.DoctorOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function doctor.run(options)
  options = arguments.options("doctor", options, allowed)
  local snapshot, message, code = snapshot_for(options)
  if not snapshot then
    return nil, message, code
  end
  return rules.report(snapshot, {
    whole_machine = true,
    goal = options.goal,
    ignore = type(options.ignore) == "string" and { options.ignore } or options.ignore --[[@as string[] ]],
    require_gpu = options.require_gpu,
    policy = active_policy.load(options.policy),
    explain = new_explainer(),
  })
end

return doctor
