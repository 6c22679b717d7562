-- Decides how a rock is built: with which toolkit and host compiler, and for which targets.
local active_policy = require "cudacompat.policy.active_policy"
local core = require "cudacompat.base.core"
local coverage = require "cudacompat.model.coverage"
local facts = require "cudacompat.model.facts"
local flags = require "cudacompat.toolchain.flags"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local snapshots = require "cudacompat.snapshot.snapshots"
local toolchain_choice = require "cudacompat.toolchain.toolchain_choice"
local versions = require "cudacompat.base.versions"

local plans = {}

---The rockspec's `build.cuda`.
---@class cudacompat.RockSettings
---@field toolkit? string a range
---@field min_capability? string
---@field arch? string
---@field std? string
---@field flags? string[] for nvcc
---@field optional? boolean
---@field wrap? "cmake"|"make"|"command"

---@class cudacompat.RockPlan
---@field toolchain cudacompat.Toolchain
---@field targets cudacompat.Plan
---@field source? string of the targets
---@field env table<string, string> the policy's
---@field notes string[]

plans.settings = {
  toolkit = "range",
  min_capability = "version",
  arch = "text",
  std = "text",
  flags = "texts",
  optional = "boolean",
  wrap = { "cmake", "make", "command" },
}

local first_with_standard = { ["c++14"] = "9.0", ["c++17"] = "11.0", ["c++20"] = "12.0" }

---@param settings cudacompat.RockSettings
---@param variables table<string, string> LuaRocks', with those of its command line
---@param policy cudacompat.Policy?
---@return string? list
---@return string? source
---@return boolean adapt a site's list is for all its toolkits, so each takes what it has
local function asked_targets(settings, variables, policy)
  local of_site = policy and policy:setting "arch"
  local site = of_site and policy and "the policy at " .. policy:where "arch"
  local sources = {
    { policy and select(2, policy:layers_for "arch") and of_site, site },
    { variables.CUDA_ARCHS, "the command line" },
    { os.getenv "CUDA_ARCHS", "CUDA_ARCHS" },
    { os.getenv "CUDAARCHS", "CUDAARCHS" },
    { os.getenv "TORCH_CUDA_ARCH_LIST", "TORCH_CUDA_ARCH_LIST" },
    { settings.arch, "the rockspec" },
    { of_site, site },
  }
  local first = lists.find(sources, function(source)
    return source[1] and source[1]:find "%S"
  end) or {}
  return first[1], first[2], site ~= nil and first[2] == site
end

---@param toolkit cudacompat.StoredToolkit
---@param list string?
---@param adapt boolean
---@param least string? the rock's min_capability
---@return cudacompat.Plan? plan
---@return string? message
---@return string? code
local function targets_for(toolkit, list, adapt, least)
  local function plan_of(arch)
    return flags.make {
      toolkit = toolkit.root,
      arch = arch,
      adapt = adapt,
      policy = false,
    }
  end
  local plan, message, code = plan_of(list or "all-major")
  if not plan or not least then
    return plan, message, code
  end
  local function high_enough(targets, suffix)
    return lists.filter_map(targets, function(target)
      return not facts.older(core.capability(target), least) and target .. suffix or nil
    end)
  end
  local own = not list
    and select(2, core.best_target(toolkit.version, least, toolkit.targets))
    and least:gsub("%.", "") .. "-real"
  local items =
    lists.join(lists.present(own), high_enough(plan.cubin, "-real"), high_enough(plan.ptx, "-virtual"))
  if own and not items[2] then
    items[2] = own:gsub("real", "virtual")
  end
  if not items[1] then
    return nil,
      ("the rock needs capability %s, and %s has no target from there up"):format(
        least,
        list or facts.toolkit_label(toolkit)
      ),
      "arch-too-new"
  end
  return plan_of(table.concat(lists.unique(items), ";"))
end

---@param capability string
---@param ceiling string? the driver's
---@param targets cudacompat.Plan
---@param toolkit string its version
---@return string? reason
local function why_unserved(capability, ceiling, targets, toolkit)
  local unit = { cubin = targets.cubin, ptx = targets.ptx, isa = {} }
  for _, target in ipairs(targets.ptx) do
    unit.isa[target] = coverage.isa_of(toolkit)
  end
  local binary = { path = "", cuda = toolkit:match "^%d+", code = { unit }, elsewhere = {} }
  return ({
    ["no-kernel-image"] = ("since none of its targets serves capability %s"):format(capability),
    ["ptx-too-new"] = "whose driver is too old for its PTX",
    ["driver-too-old"] = ("whose driver is too old for CUDA %s"):format(facts.release(toolkit)),
  })[coverage.of(binary, capability, ceiling).status]
end

---@param settings cudacompat.RockSettings
---@param variables table<string, string>
---@return cudacompat.RockPlan? plan
---@return string? message
---@return string? code
function plans.make(settings, variables)
  local policy, problem, warning = active_policy.obeyed(variables.CUDACOMPAT_POLICY)
  if problem then
    return nil, problem, "policy-failed"
  end
  local least = settings.min_capability and core.capability(settings.min_capability)
  if settings.min_capability and not least then
    return nil, 'min_capability must be a capability, such as "8.0"', "bad-input"
  end
  if settings.toolkit and not versions.can_be_met(settings.toolkit) then
    return nil,
      ('no version is in the range "%s", where a comma means "and"'):format(settings.toolkit),
      "bad-input"
  end
  settings = maps.merged(settings, { min_capability = least })
  local named = variables.CUDA_DIR or variables.CUDA_HOME
  local snapshot, message, code = snapshots.take_files { toolkit = named }
  if not snapshot then
    return nil, message, code
  end
  local list, source, adapt = asked_targets(settings, variables, policy)
  local gpus, ceiling = facts.gpus(snapshot), facts.ceiling(snapshot)
  -- Whoever names targets may be building for other machines.
  if list then
    snapshot = { host = snapshot.host, variables = snapshot.variables, toolkits = snapshot.toolkits }
  end
  snapshot.frameworks = nil
  local chosen
  chosen, message, code = toolchain_choice.choose(snapshot, {
    component = "nvcc",
    what = "this rock",
    named = named ~= nil,
    policy = policy,
    objection = function(toolkit)
      local label, first = facts.toolkit_label(toolkit), first_with_standard[settings.std]
      if settings.toolkit and not core.satisfies(toolkit.version, settings.toolkit) then
        return ("%s is outside the rock's %s."):format(label, settings.toolkit), "not-found"
      elseif first and facts.older(toolkit.version, first) then
        return ("%s has no %s, which came with CUDA %s."):format(label, settings.std, first), "not-found"
      end
      local plan, reason, failure = targets_for(toolkit, list, adapt, settings.min_capability)
      return not plan and ("%s: %s%s."):format(
        label,
        reason,
        source and (" (the list is from %s)"):format(source) or ""
      ) or nil,
        failure
    end,
  })
  if not chosen then
    return nil, message, code
  end
  local targets = targets_for(chosen.toolkit, list, adapt, settings.min_capability) --[[@as cudacompat.Plan]]
  local unserved = lists.filter_map(gpus, function(gpu)
    local reason = gpu.capability and why_unserved(gpu.capability, ceiling, targets, chosen.toolkit.version)
    return reason and ("warning: it will not run on this machine's %s, %s"):format(gpu.label, reason)
  end)
  return {
    toolchain = chosen,
    targets = targets,
    source = source,
    env = policy and policy:setting "env" or {},
    notes = lists.join({ warning }, chosen.notes, unserved),
  }
end

return plans
