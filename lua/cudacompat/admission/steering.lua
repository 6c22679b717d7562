-- How a job is kept off the nodes where it cannot run, and still gets all those where it can.
local constraints = require "cudacompat.fleet.constraints"
local features = require "cudacompat.fleet.features"
local hostlist = require "cudacompat.base.hostlist"
local lists = require "cudacompat.base.lists"

local steering = {}

---@class cudacompat.Steering
---@field partitions? string[]
---@field features? string[]
---@field excluded? string
---@field drops_preference? boolean

---@param placements cudacompat.Placement[]
---@param request cudacompat.PolicyRequest
---@param placer cudacompat.Placer?
---@return string[] partitions that have enough of those nodes
local function partitions_of(placements, request, placer)
  local counts, is_several = {}, placer and (request.least_nodes or 1) > 1
  local names = lists.unique(lists.filter_map(placements, function(placement)
    return placement.partition
  end))
  for _, placement in ipairs(is_several and names[1] and placements or {}) do
    local count = placer and placement.gpus and #placer:nodes_in(placement) or math.huge
    counts[placement.partition] = (counts[placement.partition] or 0) + count
  end
  return lists.filter(names, function(name)
    return not is_several or counts[name] >= request.least_nodes
  end)
end

---@param passing cudacompat.Placement[]
---@param avoided cudacompat.Placement[]
---@param placer cudacompat.Placer
---@return string? nodes unless to exclude them would leave none
local function exclusion(passing, avoided, placer)
  local names, is_avoided = {}, {}
  for _, placement in ipairs(avoided) do
    names, is_avoided[placement.group] = lists.join(names, placer:nodes_in(placement)), true
  end
  local leaves_some = lists.any(passing, function(placement)
    return not is_avoided[placement.group]
  end)
  return leaves_some and names[1] and hostlist.compress(lists.unique(names)) or nil
end

---@param passing cudacompat.Placement[]
---@param failing cudacompat.Placement[]
---@param request cudacompat.PolicyRequest
---@param placer cudacompat.Placer?
---@return cudacompat.Steering? steering nil if no nodes are left to it
function steering.of(passing, failing, request, placer)
  local partitions = partitions_of(passing, request, placer)
  local function is_kept(placement)
    return not placement.partition or lists.position(partitions, placement.partition)
  end
  local kept, avoided = lists.filter(passing, is_kept), lists.filter(failing, is_kept)
  local is_bound_to_fail = lists.any(avoided, function(placement)
    return placement.is_required
  end)
  if not kept[1] or is_bound_to_fail or avoided[1] and not placer then
    return nil
  end
  local made = { partitions = (#avoided < #failing or #kept < #passing) and partitions or nil }
  if not avoided[1] or not placer then
    return made
  end
  made.features = not constraints.is_counted(request.constraint) and features.separating(kept, avoided) or nil
  made.excluded = not made.features and exclusion(kept, avoided, placer) or nil
  return (made.features or made.excluded) and made or nil
end

---Slurm refuses a job whose preference no node can meet, so it stays only if a node that is left surely does.
---@param passing cudacompat.Placement[]
---@param prefer string
---@param placer cudacompat.Placer
---@return boolean
function steering.can_prefer(passing, prefer, placer)
  return not constraints.is_counted(prefer)
    and lists.any(passing, function(placement)
      return placer:meets(placement, prefer, false)
    end)
end

return steering
