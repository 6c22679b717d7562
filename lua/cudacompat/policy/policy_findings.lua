-- A policy's say in a report: its objections become findings, and it raises or waives the built-in ones.
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"
local maps = require "cudacompat.base.maps"
local reasons = require "cudacompat.policy.reasons"

local policy_findings = {}

local severities = { deny = "error", warn = "warning", allow = "info" }

---@param reason cudacompat.Reason
---@return string[]
local function evidence_of(reason)
  local verb = { deny = "denies", warn = "warns of", allow = "allows" }
  return lists.present(
    reason.file and ("The policy %s this, at %s:%d."):format(verb[reason.action], reason.file, reason.line)
  )
end

---@param snapshot cudacompat.Snapshot
---@param concerns string?
---@return cudacompat.Fix[]
local function fixes_for(snapshot, concerns)
  local toolkit = facts.build_toolkit(snapshot) or facts.toolkits_in_use(snapshot)[1]
  return concerns == "toolkit" and machine_fixes.toolkits(snapshot, toolkit)
    or concerns == "driver" and machine_fixes.drivers(snapshot, facts.ceiling(snapshot))
    or lists.map(concerns == "compiler" and snapshot.compilers, function(compiler)
      return machine_fixes.use_compiler(snapshot, toolkit, compiler)
    end)
end

---@param policy cudacompat.Policy
---@param snapshot cudacompat.Snapshot
---@param drafts cudacompat.Draft[]
---@param action string what is being done, for the policy's rules
---@return cudacompat.Draft[]
function policy_findings.amend(policy, snapshot, drafts, action)
  local request = {
    action = action,
    toolkit = (facts.toolkits_in_use(snapshot)[1] or {}).version,
    user = facts.variable(snapshot, "USER"),
  }
  local own = reasons.with_rules(
    policy,
    reasons.constraints(policy, snapshot),
    { snapshot = snapshot, drafts = drafts, request = request }
  )
  own[#own + 1] = policy.problem and reasons.by_setting(policy, "on_error", "policy-failed", policy.problem)
  local amended = lists.map(drafts, function(draft)
    local reason = reasons.changed(policy, draft)
    if not reason then
      return draft
    end
    local changed = maps.copy(draft)
    changed.severity = severities[reason.action]
    changed.verdict = reason.action == "warn" and draft.verdict or nil
    changed.evidence = lists.join(draft.evidence, evidence_of(reason))
    return changed
  end)
  return lists.join(
    amended,
    lists.filter_map(own, function(reason)
      return reason.code ~= "policy-allowed"
          and {
            code = reason.code,
            subject = ("%s:%s"):format(tostring(reason.file), tostring(reason.line)),
            severity = severities[reason.action],
            summary = reason.message
              .. (reason.code == "policy-denied" and (" (%s:%d)"):format(reason.file, reason.line) or ""),
            fixes = function()
              return fixes_for(snapshot, reason.concerns)
            end,
          }
        or nil
    end)
  )
end

return policy_findings
