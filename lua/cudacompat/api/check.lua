-- Judges subjects, or facts that a caller states, on a machine or on each kind of node.
local arguments = require "cudacompat.base.arguments"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local overrides = require "cudacompat.snapshot.overrides"
local rules = require "cudacompat.rules"

local subject_checks = lazy "cudacompat.api.subject_checks"
local snapshots = lazy "cudacompat.snapshot.snapshots"
local stored = lazy "cudacompat.snapshot.stored"

local check = {}

---The options that `check` and `explain` share.
---@class cudacompat.StatedOptions: cudacompat.Overrides
---@field goal? "run"|"build" "build" by default if a compiler is named
---@field here? boolean take the other facts from this machine
---@field snapshot? string|table or from a saved one
---@field env? string an environment on this machine

---@class cudacompat.CheckOptions: cudacompat.StatedOptions, cudacompat.Governed
---@field subjects? string|string[] paths of what is to run
---@field requirements? string|string[] files in pip's format, to be installed together; "-" is standard input
---@field python? string the version that they are to be installed for
---@field extras? string|string[] a project's optional dependencies, or its groups
---@field resolve? boolean ask uv or pip what would really be installed, which uses the network
---@field progress? fun(done: integer, total: integer)
---@field inventory? string|table judge on each kind of its nodes
---@field partition? string on those of this partition of the policy
---@field ignore? string|string[] codes and parts that shall not decide the verdict

local shared = maps.merged(
  overrides.options,
  { goal = { "run", "build" }, here = "boolean", snapshot = "path|table", env = "path" }
)

local own = {
  subjects = "path|texts",
  requirements = "path|texts",
  python = "version",
  extras = "path|texts",
  resolve = "boolean",
  progress = "callable",
  inventory = "path|table",
  partition = "text",
  policy = "path|off",
  ignore = "path|texts",
}

---@param caller string
---@param options? cudacompat.CheckOptions
---@return cudacompat.CheckOptions options in which each that may be a list is one, or is absent
function check.read_options(caller, options)
  options = maps.copy(arguments.options(caller, options, maps.merged(shared, caller == "check" and own)))
  for _, name in ipairs { "framework", "subjects", "requirements", "extras", "ignore", "gpus" } do
    local given = type(options[name]) == "table" and options[name] or { options[name] }
    options[name] = given[1] and given
  end
  if options.here and options.snapshot then
    arguments.refuse(caller, "here and snapshot cannot go together")
  end
  return options
end

---The machine that was asked for, or an empty snapshot.
---@param options cudacompat.StatedOptions
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function check.base(options)
  if options.snapshot then
    return stored.open(options.snapshot)
  elseif options.here or options.env then
    return snapshots.take({
      env = options.env,
      build = options.goal == "build" and not (options.toolkit or options.compiler) and "tried" or nil,
    }, options.env and { gpus = options.gpus, driver = options.driver } or nil)
  end
  return {}
end

---@param options cudacompat.CheckOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
local function of_stated_facts(options)
  local snapshot, message, code = check.base(options)
  if snapshot then
    snapshot, message, code = overrides.apply(snapshot, options)
  end
  if not snapshot then
    return nil, message, code
  end
  local goal = options.goal or options.compiler and "build" or "run"
  if options.python then
    snapshot.environment = maps.merged(snapshot.environment, { python_version = options.python })
  end
  if goal == "run" then
    snapshot.picks, snapshot.empty_choices = nil, nil
    snapshot.toolkits = options.framework and facts.without_faults(snapshot.toolkits) or snapshot.toolkits
  end
  return rules.report(snapshot, {
    goal = goal,
    python = options.python,
    ignore = options.ignore --[[@as string[] ]],
  })
end

---@param options? cudacompat.CheckOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function check.run(options)
  options = check.read_options("check", options)
  local function has(names)
    return lists.any(lists.words(names), function(name)
      return options[name]
    end)
  end
  if options.python and not options.python:find "^[23]%.%d+[%d.]*$" then
    arguments.refuse("check", "python must be a version such as 3.12, not %q", options.python)
  elseif has "inventory partition" and has "here snapshot gpus" then
    arguments.refuse("check", "an inventory or a partition cannot go with here, snapshot or gpus")
  elseif has "subjects env requirements inventory partition" then
    return subject_checks.run(options)
  elseif not has "gpus driver toolkit compiler framework here snapshot" then
    arguments.refuse(
      "check",
      "there is nothing to check; give a subject, or a GPU, driver, toolkit, compiler or framework"
    )
  end
  return of_stated_facts(options)
end

return check
