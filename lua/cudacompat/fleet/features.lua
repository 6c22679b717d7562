-- Slurm features that tell groups of nodes apart. A node keeps those of every older driver, so that a
-- job which is queued for one still fits it after an upgrade.
local drivers = require "cudacompat.data.drivers"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local features = {}

---All of ours and none of a site's, for grep -E.
features.EXPRESSION = "^(sm_[0-9]+(_sm_[0-9]+)*(_cuda_[0-9.]+)?|cuda_[0-9.]+)$"

local OLDEST_KEPT = "11.0"

---@alias cudacompat.GroupFeatures { all: string[], has: table<string, boolean>, own: string[] }

---@param group cudacompat.NodeGroup
---@return cudacompat.GroupFeatures features of which `own` hold its architecture, and need no older driver's
local function work_out(group)
  local targets = lists.unique(lists.filter_map(not group.problem and facts.models(group.gpus), function(gpu)
    return gpu.capability and "sm_" .. gpu.capability:gsub("%.", "")
  end))
  local ceiling = targets[1] and facts.ceiling { driver = group.driver }
  local releases = { ceiling }
  for index = ceiling and #drivers.branches or 0, 1, -1 do
    local release = drivers.branches[index].cuda
    releases[#releases + 1] = facts.older(release, ceiling)
        and not facts.older(release, OLDEST_KEPT)
        and release
      or nil
  end
  local all, has = lists.join(targets), {}
  for _, release in ipairs(releases) do
    all = lists.join(all, { "cuda_" .. release, table.concat(targets, "_") .. "_cuda_" .. release })
  end
  for _, name in ipairs(all) do
    has[name] = true
  end
  return { all = all, has = has, own = lists.join(targets, { all[#targets + 2] }) }
end

local remembered = setmetatable({}, { __mode = "k" }) -- each decision asks several times

---@param group cudacompat.NodeGroup|table
---@return cudacompat.GroupFeatures
local function of(group)
  remembered[group] = remembered[group] or work_out(group)
  return remembered[group]
end

---@param group cudacompat.NodeGroup
---@return string[] features none if it is faulty, so that no steered job lands there
function features.of(group)
  return of(group).all
end

---@param group cudacompat.NodeGroup|table
---@param name string
---@return boolean
function features.has(group, name)
  return of(group).has[name] or false
end

---The plainest features that each passing group has one of, and no failing group has any of. Each names an
---architecture, since an upgrade gives a driver's feature to GPUs that the job cannot use.
---@param passing cudacompat.Placement[]
---@param failing cudacompat.Placement[]
---@return string[]?
function features.separating(passing, failing)
  local chosen = {}
  for _, placement in ipairs(passing) do
    local free = lists.find(of(placement.group).own, function(name)
      return not lists.any(failing, function(other)
        return features.has(other.group, name)
      end)
    end)
    if free then
      chosen[free] = true
    elseif placement.group.gpus then
      return nil
    end
  end
  return next(chosen) and maps.sorted_keys(chosen)
end

return features
