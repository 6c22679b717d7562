-- The variables that make a tool use a toolkit that fits.
local active_policy = require "cudacompat.policy.active_policy"
local arguments = require "cudacompat.base.arguments"
local catalogue = require "cudacompat.frameworks.catalogue"
local compilers = require "cudacompat.discover.compilers"
local core = require "cudacompat.base.core"
local env_cases = require "cudacompat.toolchain.env_cases"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local indexes = require "cudacompat.toolchain.indexes"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local nvcc_flags = require "cudacompat.model.nvcc_flags"
local old_find_cuda = require "cudacompat.toolchain.old_find_cuda"
local overrides = require "cudacompat.snapshot.overrides"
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
      return maps.merged(case:nvcc_compiler(), {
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
      return {
        CUDACXX = case.toolkit.components.nvcc.path,
        CUDAARCHS = case:targets "cmake",
        CUDAToolkit_ROOT = case.root,
        CUDA_PATH = case.root,
        CUDAHOSTCXX = case:cmake_compiler(),
      }
    end,
  },
  torch7 = {
    component = "nvcc",
    variables = function(case)
      local list = old_find_cuda.list(case:targets "torch" or "")
      return maps.merged(case:c_compilers(), {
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

env.tools = maps.sorted_keys(maps.merged(tools, indexes.installers))

---@param name string the tool's
---@param options cudacompat.EnvOptions
---@return cudacompat.Snapshot? snapshot with only the frameworks that the tool serves
---@return string? message
---@return string? code
local function snapshot_for(name, options)
  local snapshot, message, code = snapshots.take_files { env = options.env, toolkit = options.toolkit }
  if not snapshot then
    return nil, message, code
  end
  snapshot.frameworks = lists.filter(snapshot.frameworks, function(framework)
    local is_served = framework.name == name or name == "xla" and frameworks.module(framework.name).xla
    if options.env and tools[name].component == "nvcc" and not catalogue.module(name) then
      is_served = true -- what is built there will be loaded beside it
    end
    return is_served and framework.build ~= "cpu"
  end)
  return overrides.apply(
    snapshot,
    { gpus = options.gpus, driver = options.driver, framework = options.framework }
  )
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

---@param options? cudacompat.EnvOptions
---@return table<string, string>? variables
---@return string[]|string|nil notes_or_message
---@return string? code
function env.settings(options)
  options = arguments.options("env", options, {
    tool = env.tools,
    env = "path",
    toolkit = "path",
    gpus = "texts",
    driver = "version",
    framework = "path|texts",
    policy = "path|off",
  })
  local name = options.tool or "nvcc"
  if indexes.installers[name] then
    return indexes.settings(options)
  end
  local policy, problem = active_policy.obeyed(options.policy)
  if problem then
    return nil, problem, "policy-failed"
  end
  local snapshot, message, code = snapshot_for(name, options)
  if not snapshot then
    return nil, message, code
  end
  local settings = tools[name]
  local chosen
  chosen, message, code = toolchain_choice.choose(snapshot, {
    component = settings.component,
    what = name,
    named = options.toolkit ~= nil,
    compilers = compilers.candidates,
    policy = policy,
    objection = function(toolkit)
      for _, framework in ipairs(frameworks.of(snapshot)) do
        local reason, failure = objection_of(framework, toolkit)
        if reason then
          return reason, failure
        end
      end
    end,
  })
  if not chosen then
    return nil, message, code
  end
  local case = env_cases.new(snapshot, chosen, options)
  return maps.merged(settings.variables(case), policy and (policy:setting "env")), case.notes
end

return env
