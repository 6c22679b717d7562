-- Judges the facts that a caller states, alone or on top of a machine's.
local arguments = require "cudacompat.base.arguments"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local overrides = require "cudacompat.snapshot.overrides"
local rules = require "cudacompat.rules"

local requirement_files = lazy "cudacompat.projects.requirement_files"
local resolution = lazy "cudacompat.projects.resolution"
local snapshots = lazy "cudacompat.snapshot.snapshots"
local stored = lazy "cudacompat.snapshot.stored"

local check = {}

---@class cudacompat.CheckOptions: cudacompat.Overrides
---@field goal? "run"|"build" "build" by default if a compiler is named
---@field here? boolean take the other facts from this machine
---@field snapshot? string|table or from a saved one
---@field requirements? string|string[] files in pip's format; "-" is standard input. Not for `explain`.
---@field python? string the version that they are to be installed for

check.options =
  maps.merged(overrides.options, { goal = { "run", "build" }, here = "boolean", snapshot = "path|table" })

local before_installing = { requirements = "path|texts", python = "version" }

---@param caller string
---@param options? cudacompat.CheckOptions
---@return cudacompat.CheckOptions
function check.read_options(caller, options)
  options =
    arguments.options(caller, options, maps.merged(check.options, caller == "check" and before_installing))
  local is_empty = type(options.framework) == "table" and not options.framework[1]
  return is_empty and maps.without(options, "framework") or options
end

---The machine that was asked for, or an empty snapshot.
---@param caller string
---@param options cudacompat.CheckOptions
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function check.base(caller, options)
  if options.here and options.snapshot then
    arguments.refuse(caller, "here and snapshot cannot go together")
  elseif options.snapshot then
    return stored.open(options.snapshot)
  elseif options.here then
    return snapshots.take {}
  end
  return {}
end

---What cannot bear on the goal, or on a framework that is yet to be installed, has no say.
---@param snapshot cudacompat.Snapshot
---@param options cudacompat.CheckOptions
---@param goal string
local function narrow(snapshot, options, goal)
  if goal == "run" then
    snapshot.picks, snapshot.empty_choices = nil, nil
  end
  if (options.framework or options.requirements) and goal == "run" then
    snapshot.toolkits = snapshot.toolkits
      and lists.map(snapshot.toolkits, function(toolkit)
        return maps.without(toolkit, "links", "builtins", "trial", "damaged")
      end)
  end
end

---Puts what the files would install in the place of what is installed.
---@param snapshot cudacompat.Snapshot
---@param options cudacompat.CheckOptions
---@param question cudacompat.Question
---@return string? problem
local function add_requirements(snapshot, options, question)
  local paths = type(options.requirements) == "table" and options.requirements or { options.requirements }
  local list, problem = requirement_files.read(paths --[[@as string[] ]])
  if not list then
    return problem
  end
  question.python = question.python or (snapshot.environment or {}).python_version
  local found, remarks, pin = resolution.of(list, facts.host(snapshot), question.python)
  snapshot.frameworks = lists.join(options.framework and snapshot.frameworks, found)
  snapshot.binaries, snapshot.packages, question.remarks = nil, nil, remarks
  local file = pin and pin.place:match "^(.*):" or paths[1]
  file = (file == "-" or file == "standard input") and "the project's requirements" or file
  snapshot.environment = { python_version = question.python, requirements = file }
end

---@param options? cudacompat.CheckOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function check.run(options)
  options = check.read_options("check", options)
  if type(options.requirements) == "table" and not options.requirements[1] then
    options = maps.without(options, "requirements")
  end
  if options.python and not options.python:find "^[23]%.%d+[%d.]*$" then
    arguments.refuse("check", "python must be a version such as 3.12, not %q", options.python)
  end
  local stated = lists.find(
    { "driver", "toolkit", "compiler", "framework", "requirements", "here", "snapshot" },
    function(name)
      return options[name]
    end
  )
  if not stated and not (options.gpus or {})[1] then
    arguments.refuse("check", "there is nothing to check; give a GPU, driver, toolkit, compiler or framework")
  end
  local snapshot, message, code = check.base("check", options)
  if snapshot then
    snapshot, message, code = overrides.apply(snapshot, options)
  end
  if not snapshot then
    return nil, message, code
  end
  local question = { goal = options.goal or options.compiler and "build" or "run", python = options.python }
  if options.python then
    snapshot.environment = maps.merged(snapshot.environment, { python_version = options.python })
  end
  message = options.requirements and add_requirements(snapshot, options, question)
  if message then
    return nil, message, "bad-input"
  end
  narrow(snapshot, options, question.goal)
  return rules.report(snapshot, question)
end

return check
