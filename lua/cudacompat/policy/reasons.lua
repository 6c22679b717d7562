-- What a policy says of one machine and one request: its constraints, its changes to the findings, its rules.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local sandbox = require "cudacompat.policy.sandbox"

local parts = lazy "cudacompat.rules.parts"

local reasons = {}

---@class cudacompat.Reason
---@field action cudacompat.Action
---@field code string
---@field message string
---@field file? string
---@field line? integer
---@field draft? cudacompat.Draft the built-in finding behind it
---@field evidence? string where the software that it is about is known from
---@field concerns? string the key of the constraint
---@field would_deny? boolean but for the policy's mode
---@field topic? string of which one reason is enough

reasons.SEVERITY = { allow = 1, warn = 2, deny = 3 }

---@param list { action: cudacompat.Action }[]
---@return cudacompat.Action
function reasons.worst(list)
  local action = "allow"
  for _, each in ipairs(list) do
    action = reasons.SEVERITY[each.action] > reasons.SEVERITY[action] and each.action or action
  end
  return action
end

---@param action cudacompat.Action
---@param code string
---@param message string
---@param origin? cudacompat.Origin|{ soft: boolean }
---@return cudacompat.Reason
function reasons.new(action, code, message, origin)
  origin = origin or {}
  return {
    action = action == "deny" and origin.soft and "warn" or action,
    would_deny = action == "deny" and origin.soft or nil,
    code = code,
    message = message,
    file = origin.file,
    line = origin.line,
  }
end

---A reason whose action is a setting, such as on_unknown.
---@param policy cudacompat.Policy
---@param key string
---@param code string
---@param message string
---@return cudacompat.Reason
function reasons.by_setting(policy, key, code, message)
  local action = policy:setting(key)
  return reasons.new(
    action or (key == "on_error" and policy:setting "mode" ~= "warn" and "deny" or "warn"),
    code,
    message,
    action and policy:origin(key)
  )
end

---@param snapshot cudacompat.Snapshot
---@return { key: string, entry?: string, version: string?, label: string }[]
local function subjects(snapshot)
  local found = {}
  for _, toolkit in ipairs(facts.toolkits_in_use(snapshot)) do
    found[#found + 1] = { key = "toolkit", version = toolkit.version, label = facts.toolkit_label(toolkit) }
  end
  for _, gpu in ipairs(facts.gpus(snapshot)) do
    found[#found + 1] = { key = "gpu", version = gpu.capability, label = gpu.label }
  end
  local driver, compiler = facts.driver_version(snapshot), snapshot.compiler
  found[#found + 1] = (driver or facts.ceiling(snapshot))
    and {
      key = "driver",
      version = driver,
      label = "Driver " .. (driver or ("for CUDA " .. facts.ceiling(snapshot))),
    }
  found[#found + 1] = compiler
      and {
        key = "compiler",
        entry = compiler.family,
        version = compiler.version,
        label = facts.compiler_label(compiler),
      }
    or nil
  return found
end

---@param policy cudacompat.Policy
---@param snapshot cudacompat.Snapshot
---@param partition string?
---@return cudacompat.Reason[]
function reasons.constraints(policy, snapshot, partition)
  local found = {}
  for _, subject in ipairs(subjects(snapshot)) do
    local function hold(range, place, deciding, ...)
      if range == false or range and subject.version and not core.satisfies(subject.version, range) then
        local message = ("%s is not allowed%s%s."):format(
          subject.label,
          place,
          range and ("; it must be %s"):format(range) or ""
        )
        found[#found + 1] = maps.merged(
          reasons.new("deny", "policy-denied", message, deciding:origin(...)),
          { concerns = subject.key }
        )
      elseif range and not subject.version then
        local message = ("It is not known whether %s is within %s."):format(subject.label, range)
        found[#found + 1] = reasons.by_setting(policy, "on_unknown", subject.key .. "-unknown", message)
      end
    end
    hold(policy:setting(subject.key, subject.entry), "", policy, subject.key, subject.entry)
    local range, deciding = policy:of_partition(partition, subject.key)
    if range and subject.entry then
      range = range[subject.entry]
    end
    hold(range, " in the partition " .. tostring(partition), deciding, "partitions", partition, subject.key)
  end
  return found
end

---@param policy cudacompat.Policy
---@param draft cudacompat.Draft
---@return cudacompat.Reason? reason if the policy names its code
function reasons.changed(policy, draft)
  local code = draft.also and policy:setting("findings", draft.also) and draft.also or draft.code
  local action = policy:setting("findings", code)
  return action and reasons.new(action, code, draft.summary, policy:origin("findings", code))
end

---@param policy cudacompat.Policy
---@param draft cudacompat.Draft
---@param soft boolean
---@return cudacompat.Reason?
local function of_finding(policy, draft, soft)
  local changed = reasons.changed(policy, draft)
  if changed then
    return changed
  elseif draft.severity == "error" then
    return reasons.new("deny", draft.code, draft.summary, { soft = soft })
  elseif draft.verdict == "unknown" then
    return reasons.by_setting(policy, "on_unknown", draft.code, draft.summary)
  elseif draft.depends_on_build then
    local message = ("Only some builds of %s run here; name yours after a +."):format(draft.depends_on_build)
    return reasons.by_setting(policy, "on_unknown", "framework-unknown", message)
  elseif draft.severity == "warning" then
    return reasons.new("warn", draft.code, draft.summary)
  end
end

---@param policy cudacompat.Policy
---@param drafts cudacompat.Draft[]
---@return cudacompat.Reason[]
function reasons.findings(policy, drafts)
  local soft = policy:up_to(#policy:layers_for "findings"):setting "mode" == "warn"
  return lists.filter_map(drafts, function(draft)
    local reason = of_finding(policy, draft, soft)
    return reason and maps.merged(reason, { draft = draft })
  end)
end

---What a policy's rules see. Each rule gets a fresh copy, so no rule can change another's.
---@param snapshot cudacompat.Snapshot
---@param drafts cudacompat.Draft[]
---@param partition string?
---@return table
local function facts_for(snapshot, drafts, partition)
  local seen = {
    gpus = lists.map(facts.gpus(snapshot), function(gpu)
      return { name = gpu.name, capability = gpu.capability, memory = gpu.memory, count = gpu.count }
    end),
    driver = facts.driver_version(snapshot),
    max_cuda = facts.ceiling(snapshot),
    toolkit = (facts.toolkits_in_use(snapshot)[1] or {}).version,
    compiler = snapshot.compiler
        and { family = snapshot.compiler.family, version = snapshot.compiler.version }
      or nil,
    parts = parts.of(snapshot),
    partition = partition,
    findings = {},
  }
  for _, part in ipairs(seen.parts) do
    part.cubin, part.ptx, part.status = lists.join(part.cubin), lists.join(part.ptx), nil
  end
  for _, draft in ipairs(drafts) do
    seen.findings[draft.code] = true
  end
  return seen
end

---Adds the reasons of the policy's own rules. One that allows ends it, and lifts all but what earlier files said.
---@param policy cudacompat.Policy
---@param others cudacompat.Reason[]
---@param case { snapshot: cudacompat.Snapshot, drafts: cudacompat.Draft[], request: table, partition: string? }
---@return cudacompat.Reason[]
function reasons.with_rules(policy, others, case)
  local found, earlier = lists.join(others), {}
  for index, layer in ipairs((policy:layers_for "rules")) do
    for _, rule in ipairs(layer.settings.rules or {}) do
      local request = maps.merged(
        case.request,
        { partitions = case.request.partitions and lists.join(case.request.partitions) }
      )
      local survived, action, text =
        sandbox.call(layer.path, rule, facts_for(case.snapshot, case.drafts, case.partition), request)
      local origin = {
        file = layer.path,
        line = debug.getinfo(rule, "S").linedefined,
        soft = layer.settings.mode == "warn",
      }
      if survived and action == "allow" then
        local standing = lists.filter(found, function(reason)
          return earlier[reason.file or policy.layers[1].path] or reason.code == "policy-failed"
        end)
        return lists.join(
          standing,
          { reasons.new("allow", "policy-allowed", tostring(text or "A rule allows it."), origin) }
        )
      elseif survived and (action == "deny" or action == "warn") then
        found[#found + 1] = reasons.new(action, "policy-denied", tostring(text or "A rule objects."), origin)
      elseif action then
        local message = not survived and action
          or ('%s:%d: a rule must return "allow", "warn" or "deny" and a reason, or nothing'):format(
            origin.file,
            origin.line
          )
        found[#found + 1] = maps.merged(
          reasons.by_setting(policy:up_to(index), "on_error", "policy-failed", message),
          { file = origin.file, line = origin.line }
        )
      end
    end
    earlier[layer.path] = true
  end
  return found
end

return reasons
