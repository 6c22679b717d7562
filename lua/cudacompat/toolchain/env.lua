-- The variables that make a tool use a toolkit that fits.
local active_policy = require "cudacompat.policy.active_policy"
local arguments = require "cudacompat.base.arguments"
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local env_cases = require "cudacompat.toolchain.env_cases"
local environment = require "cudacompat.python.environment"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local indexes = require "cudacompat.toolchain.indexes"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local nvcc_flags = require "cudacompat.model.nvcc_flags"
local old_find_cuda = require "cudacompat.toolchain.old_find_cuda"
local overrides = require "cudacompat.snapshot.overrides"
local paths = require "cudacompat.base.paths"
local snapshots = require "cudacompat.snapshot.snapshots"
local toolchain_choice = require "cudacompat.toolchain.toolchain_choice"

local env = {}

---@class cudacompat.EnvOptions: cudacompat.Places
---@field tool? string "nvcc" by default
---@field gpus? string[]
---@field driver? string
---@field framework? string|string[] by default the one that is installed
---@field policy? string|false

-- Build tools. Each framework brings its own settings.
---@type table<string, cudacompat.ToolSettings>
local tools = {
  nvcc = {
    component = "nvcc",
    variables = function(case)
      local targets = case:targets "nvcc"
      return maps.merged(case:nvcc_compiler(), case:search_paths(), {
        CUDA_HOME = case.root,
        CUDA_PATH = case.root,
        PATH = case:path(),
        NVCCFLAGS = targets and nvcc_flags.with_targets(os.getenv "NVCCFLAGS", targets),
      })
    end,
  },
  cmake = {
    component = "nvcc",
    variables = function(case)
      return maps.merged(case:search_paths(), {
        CUDACXX = case.toolkit.components.nvcc.path,
        CUDAARCHS = case:targets "cmake",
        CUDAToolkit_ROOT = case.root,
        CUDA_PATH = case.root,
        CUDAHOSTCXX = case:cmake_compiler(),
      })
    end,
  },
  torch7 = {
    component = "nvcc",
    variables = function(case)
      local list = old_find_cuda.list(case:targets "torch" or "")
      return maps.merged(case:c_compilers(), case:search_paths(), {
        CUDA_PATH = case.root,
        CUDA_BIN_PATH = case.root,
        PATH = case:path(),
        TORCH_CUDA_ARCH_LIST = list,
        -- Its half operators clash with those of CUDA 9.
        TORCH_NVCC_FLAGS = core.satisfies(case.toolkit.version, ">=9")
            and nvcc_flags.adding(os.getenv "TORCH_NVCC_FLAGS", "-D__CUDA_NO_HALF_OPERATORS__")
          or nil,
      })
    end,
  },
  xla = {
    component = "libdevice",
    variables = function(case)
      return case:xla_flags()
    end,
  },
}

for _, name in ipairs(catalogue.names()) do
  tools[name] = catalogue.module(name).settings
end

-- Whatever a command may turn out to build with.
tools.all = {
  component = "nvcc",
  variables = function(case)
    case.keeps_targets = true
    local variables = maps.merged(case:search_paths(true), { CUDA_BIN_PATH = case.root })
    for _, name in ipairs(lists.join({ "nvcc", "cmake" }, catalogue.names())) do
      variables = maps.merged(variables, tools[name].component == "nvcc" and tools[name].variables(case))
    end
    return variables
  end,
}

env.tools = maps.sorted_keys(maps.merged(tools, indexes.installers))

---@param machine cudacompat.Snapshot
---@param name string the tool's
---@param options cudacompat.EnvOptions
---@return cudacompat.Snapshot snapshot with only the frameworks that the tool serves
local function as_seen_by(machine, name, options)
  local served = lists.filter(machine.frameworks, function(framework)
    local is_served = framework.name == name or name == "xla" and frameworks.module(framework.name).xla
    if (options.env or name == "all") and tools[name].component == "nvcc" and not catalogue.module(name) then
      is_served = true -- what is built there will be loaded beside it
    end
    return options.framework or is_served and framework.build ~= "cpu"
  end)
  return maps.merged(machine, { frameworks = served })
end

---@param framework cudacompat.KnownFramework
---@param toolkit cudacompat.StoredToolkit
---@return string? reason
---@return string? code
local function objection_of(framework, toolkit)
  if not framework.accepts or core.satisfies(toolkit.version, framework.accepts) then
    return nil
  elseif framework.module.build_follows_toolkit and not framework.path then -- its build is yet to be chosen
    return nil
  end
  local reason = ("%s needs CUDA %s, and not %s."):format(
    framework.label,
    framework.accepts,
    facts.toolkit_label(toolkit)
  )
  return reason, "toolkit-framework-mismatch"
end

---@param snapshot cudacompat.Snapshot
---@param name string the tool's
---@param range? string of CUDA, outside which the source does not compile
---@return cudacompat.ToolchainRequest
function env.request(snapshot, name, range)
  local home = name == "all" and paths.from_variable "CUDA_HOME"
  return {
    component = tools[name].component,
    what = name == "all" and "a build here" or name,
    preferred = home and core.real_path(home) or nil,
    objection = function(toolkit)
      if range and not core.satisfies(toolkit.version, range) then
        return ("%s is not %s."):format(facts.toolkit_label(toolkit), range), "not-found"
      end
      for _, framework in ipairs(frameworks.of(snapshot)) do
        local reason, failure = objection_of(framework, toolkit)
        if reason then
          return reason, failure
        end
      end
    end,
  }
end

---@param machine cudacompat.Snapshot
---@param name string the tool's
---@param options cudacompat.EnvOptions
---@param policy cudacompat.Policy?
---@return table<string, string>? variables
---@return string[]|string notes_or_message
---@return string? code
function env.of_tool(machine, name, options, policy)
  local snapshot = as_seen_by(machine, name, options)
  local request =
    maps.merged(env.request(snapshot, name), { named = options.toolkit ~= nil, policy = policy })
  local chosen, message, code = toolchain_choice.choose(snapshot, request)
  if not chosen then
    ---@cast message string
    return nil, message, code
  end
  local case = env_cases.new(snapshot, chosen, options)
  return maps.merged(tools[name].variables(case), policy and (policy:setting "env")), case.notes
end

---A framework that brings its own CUDA, or that has no toolkit to be led to, needs no setting.
---@param machine cudacompat.Snapshot
---@param options cudacompat.EnvOptions
---@param policy cudacompat.Policy?
---@return table<string, string> variables that the installed frameworks need as they run
local function for_running(machine, options, policy)
  local variables = {}
  for _, framework in ipairs(machine.frameworks or {}) do
    local is_served = framework.build ~= "cpu" and tools[framework.name].component ~= "nvcc"
    variables = maps.merged(variables, is_served and (env.of_tool(machine, framework.name, options, policy)))
  end
  return variables
end

env.options = {
  tool = env.tools,
  env = "path",
  toolkit = "path",
  gpus = "texts",
  driver = "version",
  framework = "path|texts",
  policy = "path|off",
}

---@param options cudacompat.EnvOptions that have been checked
---@return table<string, string>? variables
---@return string[]|string|nil notes_or_message
---@return string? code
---@return table<string, string>? for_running what "all" has to give even where nothing can be built
function env.compute(options)
  local name = options.tool or "nvcc"
  if indexes.installers[name] then
    return indexes.settings(options)
  end
  local policy, problem = active_policy.obeyed(options.policy)
  if problem then
    return nil, problem, "policy-failed"
  end
  local machine, message, code = snapshots.take_files { env = options.env, toolkit = options.toolkit }
  if machine then
    machine.environment = environment.outline(options.env)
    machine, message, code = overrides.apply(
      machine,
      { gpus = options.gpus, driver = options.driver, framework = options.framework }
    )
  end
  if not machine then
    return nil, message, code
  end
  local running = name == "all" and for_running(machine, options, policy) or nil
  local variables, notes, failure = env.of_tool(machine, name, options, policy)
  return variables and maps.merged(running, variables), notes, failure, running
end

---@param options? cudacompat.EnvOptions
---@return table<string, string>? variables
---@return string[]|string|nil notes_or_message
---@return string? code
function env.settings(options)
  local variables, notes, code = env.compute(arguments.options("env", options, env.options))
  return variables, notes, code
end

return env
