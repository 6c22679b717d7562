-- One node against what the inventory says of it.
local facts = require "cudacompat.model.facts"
local hostlist = require "cudacompat.base.hostlist"
local inventories = require "cudacompat.fleet.inventories"
local lists = require "cudacompat.base.lists"

local verification = {}

---@class cudacompat.Verification
---@field node string
---@field verdict "ok"|"broken"|"unknown"
---@field differences { aspect: string, expected: string, found: string }[]
---@field listed boolean
---@field seen? string when its group was

---@param group cudacompat.NodeGroup
---@return string
local function gpus_of(group)
  local gpus = lists.map(group.gpus, function(gpu)
    local known = facts.models({ gpu })[1]
    return ("%d x %s"):format(gpu.count or 1, known.label)
  end)
  table.sort(gpus)
  return gpus[1] and table.concat(gpus, " + ") or "none"
end

-- Toolkits are left out, since which of them are found depends on the variables of whoever asks.
---@type { [1]: string, [2]: fun(group: cudacompat.NodeGroup): string? }[]
local aspects = {
  {
    "health",
    function(group)
      return group.problem and group.problem.code or "sound"
    end,
  },
  { "gpus", gpus_of },
  {
    "driver",
    function(group)
      return (group.driver or {}).version or not group.driver and "none" or nil
    end,
  },
  {
    "max_cuda",
    function(group)
      return facts.ceiling { driver = group.driver }
    end,
  },
  {
    "arch",
    function(group)
      return group.arch
    end,
  },
}

verification.ASPECTS = lists.join(
  { "listed" },
  lists.map(aspects, function(aspect)
    return aspect[1]
  end)
)

---@param groups cudacompat.NodeGroup[]
---@param node string
---@param snapshot cudacompat.Snapshot
---@return cudacompat.Verification
function verification.of(groups, node, snapshot)
  local own, set = inventories.group_of(snapshot), hostlist.parse(node) or {}
  local listed = lists.find(groups, function(group)
    return hostlist.overlaps(set, group.nodes)
  end)
  local differences = lists.filter_map(listed and aspects, function(aspect)
    ---@cast listed -nil
    local expected, found = aspect[2](listed), aspect[2](own)
    return expected
        and found
        and expected ~= found
        and { aspect = aspect[1], expected = expected, found = found }
      or nil
  end)
  if not listed and (own.gpus[1] or own.problem) then
    differences[1] = { aspect = "listed", expected = "no such node", found = gpus_of(own) }
  end
  local is_examined = facts.has_gpu(snapshot) ~= nil or own.problem
  return {
    node = node,
    verdict = not is_examined and "unknown" or differences[1] and "broken" or "ok",
    differences = is_examined and differences or {},
    listed = listed ~= nil,
    seen = listed and listed.seen,
  }
end

return verification
