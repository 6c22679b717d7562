-- A policy's decision on a request, for one machine or for the groups of nodes that it could land on.
local judge = require "cudacompat.admission.judge"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local reasons = require "cudacompat.policy.reasons"
local steering = require "cudacompat.admission.steering"

local decisions = {}

---@class cudacompat.PolicyRequest
---@field action "build"|"load"|"submit"
---@field toolkit? string
---@field framework? string
---@field user? string
---@field account? string
---@field partitions? string[]
---@field gres? string such as "gpu:a100:2"
---@field constraint? string the job's own, in Slurm's syntax
---@field nodes? string the nodes that it is bound to
---@field excluded? string and those that it must not land on
---@field prefer? string a constraint that it would like in the place of its own
---@field least_nodes? integer this and the rest come from a job, and not from callers
---@field most_nodes? integer that it may come to need
---@field node_limit? integer that it allows itself
---@field uses? cudacompat.Use[] all must run, in the place of `toolkit` and `framework`
---@field compat? boolean
---@field leniency? cudacompat.Leniency

---"parts" passes a node on which some of the parts run, and "any" also excuses all that is soft.
---@alias cudacompat.Leniency "parts"|"any"

---@class cudacompat.Decision
---@field action cudacompat.Action
---@field reasons { code: string, message: string, action: cudacompat.Action, file?: string, line?: integer, evidence?: string, steers?: boolean }[]
---@field features? string[] a job has to be held to nodes with one of these
---@field excluded? string or off these nodes
---@field partitions? string[] and to these of its partitions
---@field drops_preference? boolean
---@field would? "steer"|"refuse" what the policy would do, but for its mode
---@field instead? { partitions?: string[], is_for_any_gpu?: boolean, module?: string } with which a refused job would run
---@field env table<string, string>

---One group of nodes in one partition; or the one machine. `gpus` are those of its GPUs that are asked for.
---@alias cudacompat.Placement { group: cudacompat.NodeGroup|{ snapshot: cudacompat.Snapshot }, partition?: string, gpus?: table[], within?: string, is_required?: boolean, reasons?: cudacompat.Reason[], action?: cudacompat.Action }

local MOST_REMEMBERED = 1000 -- users choose the keys
local severity, worst = reasons.SEVERITY, reasons.worst

---@param policy cudacompat.Policy
---@param placements cudacompat.Placement[] those whose reasons are the reasons
---@param action? cudacompat.Action
---@return cudacompat.Decision
local function made_of(policy, placements, action)
  local all = {}
  for _, placement in ipairs(placements) do
    all = lists.join(all, placement.reasons)
  end
  all = lists.ranked(all, function(reason)
    return -severity[reason.action] - (reason.would_deny and 0.5 or 0)
  end)
  all = lists.unique(all, function(reason)
    return reason.topic or reason.message
  end)
  all = lists.map(all, function(reason)
    return maps.without(reason, "draft", "concerns", "would_deny", "topic")
  end)
  return { action = action or worst(all), reasons = all, env = maps.copy((policy:setting "env")) }
end

---@param snapshot cudacompat.Snapshot
---@param request cudacompat.PolicyRequest
---@return cudacompat.Placement[]
function decisions.on_machine(snapshot, request)
  return lists.map((request.partitions or {})[1] and request.partitions or { false }, function(partition)
    return { group = { snapshot = snapshot }, partition = partition or nil }
  end)
end

---A job may land on any of its nodes, so it is kept off those where it cannot run.
---@param policy cudacompat.Policy
---@param passing cudacompat.Placement[]
---@param failing cudacompat.Placement[]
---@param request cudacompat.PolicyRequest
---@param placer cudacompat.Placer?
---@return cudacompat.Decision
local function steered(policy, passing, failing, request, placer)
  local way = policy:setting "steer" ~= false and steering.of(passing, failing, request, placer)
  if not way then
    return made_of(policy, lists.join(failing, passing))
  end
  local made = maps.merged(made_of(policy, passing), way)
  if request.prefer and placer and not steering.can_prefer(passing, request.prefer, placer) then
    made.drops_preference = true
  end
  for _, reason in ipairs(made_of(policy, failing).reasons) do
    made.reasons[#made.reasons + 1] = reason.action == "deny"
        and maps.merged(
          reason,
          { action = "allow", steers = true, message = "It is kept off some nodes: " .. reason.message }
        )
      or nil
  end
  return made
end

---@param policy cudacompat.Policy
---@param placements cudacompat.Placement[] of which none is denied
---@param request cudacompat.PolicyRequest
---@param placer cudacompat.Placer?
---@return "steer"|"refuse"|nil what would be done if no layer only warned
local function if_enforced(policy, placements, request, placer)
  ---@type table<string, cudacompat.Placement[]>
  local by_fate = lists.grouped(placements, function(placement)
    return lists.any(placement.reasons, function(reason)
      return reason.would_deny
    end) and "failing" or "passing"
  end)
  local can_steer = by_fate.failing
    and by_fate.passing
    and policy:setting "steer" ~= false
    and steering.of(by_fate.passing, by_fate.failing, request, placer)
  return can_steer and "steer" or by_fate.failing and "refuse" or nil
end

---@param policy cudacompat.Policy
---@param placements cudacompat.Placement[]
---@param request cudacompat.PolicyRequest
---@param subject? cudacompat.Placer
---@return cudacompat.Decision
local function decide(policy, placements, request, subject)
  local by_action = { allow = {}, warn = {}, deny = {} }
  for _, placement in ipairs(placements) do
    local own = judge.reasons_for(policy, placement, request)
    table.insert(by_action[worst(own)], maps.merged(placement, { reasons = own }))
    if by_action.allow[1] and request.action ~= "submit" then -- one node is enough
      break
    end
  end
  local passing = lists.join(by_action.allow, by_action.warn)
  if not passing[1] or not by_action.deny[1] and request.action == "submit" then
    local made = made_of(policy, lists.join(by_action.deny, passing))
    made.would = passing[1] and if_enforced(policy, passing, request, subject)
    return made
  end
  return request.action == "submit" and steered(policy, passing, by_action.deny, request, subject)
    or made_of(policy, by_action.allow[1] and by_action.allow or passing)
end

---A job goes where all of its software runs. Before it is refused, it gets the benefit of every doubt.
---@param policy cudacompat.Policy
---@param placements cudacompat.Placement[]
---@param request cudacompat.PolicyRequest
---@param subject? cudacompat.Placer that has these placements, and stays the same from call to call
---@return cudacompat.Decision
function decisions.among(policy, placements, request, subject)
  if not subject or policy.memory.subject ~= subject or (policy.memory.count or 0) > MOST_REMEMBERED then
    policy.memory = { subject = subject }
  end
  local made = decide(policy, placements, request, subject)
  local has_doubt = lists.any(request.uses or { request }, function(use)
    return use.parts or use.is_soft or use.compat
  end)
  for _, leniency in ipairs(has_doubt and { "parts", "any" } or {}) do
    if made.action == "deny" or made.would == "refuse" then
      made = decide(policy, placements, maps.merged(request, { leniency = leniency }), subject)
    end
  end
  return made
end

---@param made cudacompat.Decision
---@return "admitted"|"steered"|"refused"|"unknown" outcome for a job, whatever the policy's mode
---@return table? reason that is behind it
function decisions.outcome(made)
  local function first_that(accept)
    return lists.find(made.reasons, accept)
  end
  if made.action == "deny" or made.would then
    return made.would == "steer" and "steered" or "refused", made.reasons[1]
  elseif made.features or made.partitions or made.excluded then
    return "steered", first_that(function(reason)
      return reason.steers
    end) or made.reasons[1]
  end
  local unknown = first_that(function(reason)
    return reason.code:find "%-unknown$"
  end)
  return unknown and "unknown" or "admitted", unknown or made.reasons[1]
end

---@param text string
---@return string text with spaces for its control characters
function decisions.on_one_line(text)
  return text:find "^%C*$" and text or (text:gsub("%c", " ")) -- the test is much the quicker
end

---@param reason { message: string, file?: string, line?: integer, code: string }
---@return string
local function line_of(reason)
  local where = reason.file
      and reason.code ~= "policy-failed"
      and (", %s:%d"):format(reason.file, reason.line)
    or ""
  return decisions.on_one_line(("%s [%s%s]"):format(reason.message, reason.code, where))
end

---@param made { reasons: table[] }
---@return string[] lines one for each reason
function decisions.lines(made)
  return lists.map(made.reasons, line_of)
end

---@param action cudacompat.Action
---@param code string
---@param message string
---@return cudacompat.Decision
function decisions.for_one_reason(action, code, message)
  return { action = action, reasons = { { action = action, code = code, message = message } }, env = {} }
end

return decisions
