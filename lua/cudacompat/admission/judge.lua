-- All that a policy and the built-in rules say of one request on one group of nodes.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local inventories = require "cudacompat.fleet.inventories"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local reasons = require "cudacompat.policy.reasons"
local rules = require "cudacompat.rules"
local stagings = require "cudacompat.jobs.stagings"
local uses = require "cudacompat.jobs.uses"

local judge = {}

---@alias cudacompat.Examined { snapshot: cudacompat.Snapshot, drafts: cudacompat.Draft[], reasons: cudacompat.Reason[] }

local NOT_STATED = "It is not known which CUDA is asked for"

---Jobs bring this major of CUDA or the one before, so a node that runs both is safe for any.
---@param base cudacompat.Snapshot
---@return string? risk why some CUDA would not run there
local function risk_on(base)
  local releases = lists.filter(core.releases(), function(release)
    return not release.driver_only
  end)
  local major = tonumber(releases[#releases].version:match "^%d+")
  for _, version in ipairs { major .. ".0", major - 1 .. ".0" } do
    local draft = rules.findings(stagings.of(base, { toolkit = version }), { goal = "run" })[1]
    if draft and draft.code == "arch-too-new" then
      return ("Software for CUDA %s may have no kernels for %s."):format(version, facts.gpus(base)[1].label)
    elseif draft and draft.severity ~= "info" then
      return draft.summary
    end
  end
end

---@param policy cudacompat.Policy
---@param base cudacompat.Snapshot
---@param action string
---@return cudacompat.Reason
local function for_unstated_software(policy, base, action)
  local reason = reasons.by_setting(policy, "on_unknown", "toolkit-unknown", NOT_STATED .. ".")
  if action == "submit" and reason.action == "warn" and not reason.would_deny and facts.gpus(base)[1] then
    local risk = risk_on(base)
    reason.action = risk and "warn" or "allow"
    reason.message = risk and ("%s, and not every one would run. %s"):format(NOT_STATED, risk)
      or reason.message
  end
  return maps.merged(reason, { topic = NOT_STATED })
end

---@param policy cudacompat.Policy
---@param placement cudacompat.Placement
---@param asked cudacompat.Use|{ action: string }
---@return cudacompat.Examined
local function examine(policy, placement, asked)
  local group = placement.group --[[@as any]]
  local snapshot, doubt =
    group.snapshot or inventories.snapshot_of(maps.merged(group, { gpus = placement.gpus })), nil
  local is_stated = asked.toolkit or asked.framework or asked.parts
  if is_stated then
    snapshot, doubt = stagings.of(snapshot, asked)
  end
  local has_software = facts.toolkits_in_use(snapshot)[1]
    or snapshot.frameworks
    or is_stated and snapshot.binaries
  local found = has_software
    and rules.findings(snapshot, { goal = asked.action == "build" and "build" or "run" })
  local drafts = lists.join(
    { group.problem and maps.merged(group.problem, { severity = "error", is_nodes = true }) },
    lists.filter(found, function(draft) -- what is built already does not need its toolkit to know the GPU
      return not (asked.parts and draft.code == "arch-too-new")
    end)
  )
  local unknown = lists.present(
    doubt and reasons.by_setting(policy, "on_unknown", "toolkit-unknown", doubt),
    not doubt and not has_software and for_unstated_software(policy, snapshot, asked.action),
    group.unlisted and reasons.by_setting(policy, "on_unknown", "gpu-unknown", group.unlisted)
  )
  return {
    snapshot = snapshot,
    drafts = drafts,
    reasons = lists.join(
      reasons.constraints(policy, snapshot, placement.partition),
      reasons.findings(policy, drafts),
      unknown
    ),
  }
end

---@param found cudacompat.Reason[]
---@param use cudacompat.Use
---@param leniency cudacompat.Leniency
---@return cudacompat.Reason[] reasons with a warning in the place of each denial that is not beyond doubt
local function softened(found, use, leniency)
  local failing = {}
  for _, reason in ipairs(found) do
    for _, name in ipairs((reason.action == "deny" or reason.would_deny) and (reason.draft or {}).parts or {}) do
      failing[name] = true
    end
  end
  local has_running_part = lists.any(uses.decoded(use.parts), function(part)
    return not failing[part.name] and not failing[part.extends or ""]
  end)
  return lists.map(found, function(reason)
    local draft = reason.draft --[[@as table?]]
    local is_of_software = draft and not draft.is_nodes or reason.concerns == "toolkit"
    local is_doubtful = has_running_part and draft and draft.parts
      or leniency == "any" and use.is_soft and is_of_software
    if is_doubtful and (reason.action == "deny" or reason.would_deny) then
      return maps.merged(
        maps.without(reason, "would_deny"),
        { action = "warn", message = "It may not run. " .. reason.message }
      )
    end
    return reason
  end)
end

---A major alone, as in a module cuda/12, is decided where all its releases agree.
---@param policy cudacompat.Policy
---@param placement cudacompat.Placement
---@param request cudacompat.Use|{ action: string }
---@return cudacompat.Examined?
local function examine_major(policy, placement, request)
  local each = lists.filter_map((request.toolkit or ""):find "^%d+$" and core.releases(), function(release)
    local is_member = not release.driver_only and release.version:match "^%d+" == request.toolkit
    return is_member and examine(policy, placement, maps.merged(request, { toolkit = release.version }))
      or nil
  end)
  ---@cast each cudacompat.Examined[]
  local denied = lists.filter(each, function(judged)
    return reasons.worst(judged.reasons) == "deny"
  end)
  return #denied == #each and each[1] or not denied[1] and each[#each] or nil
end

---@param policy cudacompat.Policy
---@param placement cudacompat.Placement
---@param request cudacompat.PolicyRequest
---@param use cudacompat.Use
---@return cudacompat.Reason[]
local function reasons_for_use(policy, placement, request, use)
  local memory = policy.memory
  local kept = memory[placement.group] or {}
  local asked =
    { action = request.action, toolkit = use.toolkit, framework = use.framework, parts = use.parts }
  asked.compat = (use.compat == true or use.compat and request.leniency) and true or nil
  local parts = { placement.partition or "", request.action, uses.text(asked) }
  for _, gpu in ipairs(placement.gpus or {}) do
    parts[#parts + 1] = gpu.name
  end
  local key = table.concat(parts, "\n")
  if not kept[key] then
    memory[placement.group], memory.count = kept, (memory.count or 0) + 1
    kept[key] = examine_major(policy, placement, asked) or examine(policy, placement, asked)
  end
  local judged = kept[key]
  local found = request.leniency and softened(judged.reasons, use, request.leniency) or judged.reasons
  if not policy:setting "rules" then
    return found
  end
  local seen = maps.merged(
    maps.without(request, "uses", "leniency", "parts", "is_soft"),
    { toolkit = use.toolkit, framework = use.framework }
  )
  return reasons.with_rules(
    policy,
    found,
    { snapshot = judged.snapshot, drafts = judged.drafts, request = seen, partition = placement.partition }
  )
end

---@param policy cudacompat.Policy
---@param placement cudacompat.Placement
---@param request cudacompat.PolicyRequest
---@return cudacompat.Reason[]
function judge.reasons_for(policy, placement, request)
  local all = {}
  local own = request --[[@as cudacompat.Use]]
  for _, use in ipairs((request.uses or {})[1] and request.uses or { own }) do
    for _, reason in ipairs(reasons_for_use(policy, placement, request, use)) do
      all[#all + 1] = use.evidence and maps.merged(reason, { evidence = use.evidence }) or reason
    end
  end
  return all
end

return judge
