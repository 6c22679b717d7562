-- All that a policy and the built-in rules say of one request on one group of nodes.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local inventories = require "cudacompat.fleet.inventories"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local overrides = require "cudacompat.snapshot.overrides"
local reasons = require "cudacompat.policy.reasons"
local rules = require "cudacompat.rules"

local judge = {}

---@alias cudacompat.Examined { snapshot: cudacompat.Snapshot, drafts: cudacompat.Draft[], reasons: cudacompat.Reason[] }

---What cannot be understood is left out, and the rest is still judged.
---@param base cudacompat.Snapshot
---@param request cudacompat.PolicyRequest
---@return cudacompat.Snapshot snapshot
---@return string? doubt
local function with_software(base, request)
  if not request.toolkit and not request.framework then
    return base,
      not facts.toolkits_in_use(base)[1]
          and not base.frameworks
          and "It is not known which CUDA is asked for."
        or nil
  end
  local snapshot, doubt = maps.without(base, "toolkits", "frameworks", "binaries", "picks"), nil
  if request.compat then
    snapshot.driver, snapshot.kernel_module = nil, nil
    doubt = "It may load a newer libcuda than the node's, so the driver is not judged."
  end
  for _, kind in ipairs { "toolkit", "framework" } do
    local text, changed, problem = request[kind], snapshot, nil ---@type string?, any, string?
    if text and kind == "toolkit" and not text:find "^%d[%d.]*$" then -- never a folder to read
      problem = text
    elseif text then
      changed, problem = overrides.apply(snapshot, { [kind] = text })
    end
    snapshot, doubt =
      changed or snapshot, doubt or problem and ("What is asked for is not understood: %s."):format(problem)
  end
  return snapshot, doubt
end

---@param policy cudacompat.Policy
---@param placement cudacompat.Placement
---@param request cudacompat.PolicyRequest
---@return cudacompat.Examined
local function examine(policy, placement, request)
  local group = placement.group --[[@as any]]
  local snapshot, doubt = with_software(
    group.snapshot or inventories.snapshot_of(maps.merged(group, { gpus = placement.gpus })),
    request
  )
  local is_judged = snapshot.toolkits or snapshot.frameworks or not doubt
  local drafts = lists.join(
    { group.problem and maps.merged(group.problem, { severity = "error" }) },
    is_judged and rules.findings(snapshot, { goal = request.action == "build" and "build" or "run" })
  )
  local unknown = lists.present(
    doubt and reasons.by_setting(policy, "on_unknown", "toolkit-unknown", doubt),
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

---A major alone, as in a module cuda/12, is decided where all its releases agree.
---@param policy cudacompat.Policy
---@param placement cudacompat.Placement
---@param request cudacompat.PolicyRequest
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
  local parts = {
    placement.partition or "",
    request.action,
    use.toolkit or "",
    use.framework or "",
    tostring(use.compat),
  }
  for _, gpu in ipairs(placement.gpus or {}) do
    parts[#parts + 1] = gpu.name
  end
  local key = table.concat(parts, "\n")
  if not kept[key] then
    local asked =
      { action = request.action, toolkit = use.toolkit, framework = use.framework, compat = use.compat }
    memory[placement.group], memory.count = kept, (memory.count or 0) + 1
    kept[key] = examine_major(policy, placement, asked) or examine(policy, placement, asked)
  end
  local judged = kept[key]
  if not policy:setting "rules" then
    return judged.reasons
  end
  local seen =
    maps.merged(maps.without(request, "uses"), { toolkit = use.toolkit, framework = use.framework })
  return reasons.with_rules(
    policy,
    judged.reasons,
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
