-- Which groups of nodes a request could land on. What takes a look at node lists is worked out once.
local constraints = require "cudacompat.fleet.constraints"
local core = require "cudacompat.base.core"
local features = require "cudacompat.fleet.features"
local hostlist = require "cudacompat.base.hostlist"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local placers = {}

local MOST_NAMED = 256 -- users write these; a job that names more is judged as if it could land on any

-- They stand for nodes that the inventory lacks.
local UNLISTED = { snapshot = {}, unlisted = "The inventory lacks some of the nodes that it could run on." }
local NOWHERE = { snapshot = {}, unlisted = "The inventory has no node with the GPUs that are asked for." }

---@class cudacompat.Placer
---@field package groups cudacompat.NodeGroup[]
---@field package policy cudacompat.Policy
---@field package within table<string, cudacompat.NodeGroup[]> by a partition's list of nodes
---@field package complete table<string, boolean> whether the inventory has all of such a list
---@field package known table<string, boolean> features
---@field package members table<table, table<string, string[]>> by a group and a list of nodes, those in both
local Placer = {}
Placer.__index = Placer

---@param groups cudacompat.NodeGroup[]
---@param set cudacompat.NodeSet? nil for any node
---@return cudacompat.NodeGroup[] those with GPUs
local function overlapping(groups, set)
  return lists.filter(groups, function(group)
    return group.gpus[1] and (not set or hostlist.overlaps(set, group.nodes))
  end)
end

---@param nodes string?
---@return cudacompat.NodeSet?
local function users_set(nodes)
  return nodes and #nodes <= MOST_NAMED * 16 and hostlist.parse(nodes, MOST_NAMED) or nil
end

---@param gres string?
---@return string[] types such as "a100", from any of Slurm's spellings
local function gpu_types(gres)
  local types = {}
  for item in core.lower(gres or ""):gmatch "[^,]+" do
    local rest = item:gsub("^gres[:/]", ""):match "^gpu[:=](.*)"
      or not item:find "[:=/]" and item ~= "gpu" and item
      or ""
    types[#types + 1] = rest:match "^[^:=]*%a[^:=]*"
  end
  return types
end

---@param gpu { name?: string }
---@param kind string a site's name for it, such as "a100", "v100_32g" or "nvidia_a100_1g.10gb"
---@return boolean
local function is_of_type(gpu, kind)
  local name = core.lower(gpu.name or "")
  local whole, model = kind:gsub("%W", ""), kind:match "%f[%w]%a+%d%d+%a*%f[%W]"
  -- The type has to end where a word of the name does: an a10 is no a100.
  for stop in name:gmatch "%w()%f[%W]" do
    local start = name:sub(1, stop --[[@as integer]]):gsub("%W", "")
    if start:sub(-#whole) == whole or model and start:sub(-#model) == model then
      return true
    end
  end
  return false
end

---@param group cudacompat.NodeGroup
---@param types string[]
---@return table[] gpus
local function gpus_of_types(group, types)
  return lists.filter(group.gpus, function(gpu)
    return not types[1] or lists.find(types, function(kind)
      return is_of_type(gpu, kind)
    end)
  end)
end

---A type that names no GPU of the inventory, such as a MIG profile, may be any.
---@param gres string?
---@return string[]
function Placer:recognised_types(gres)
  local types = gpu_types(gres)
  local foreign = lists.find(types, function(kind)
    return not lists.find(self.groups, function(group)
      return gpus_of_types(group, { kind })[1]
    end)
  end)
  return foreign and {} or types
end

---@param nodes string
---@param set cudacompat.NodeSet
---@return boolean
function Placer:has_all(nodes, set)
  local listed = 0
  for _, group in ipairs(self.groups) do
    listed = listed + hostlist.count_in(set, group.nodes)
  end
  return listed >= select(2, hostlist.count_in({}, nodes))
end

---@param name string|false
---@param nodes_of table<string, string>
---@param counting boolean
---@return cudacompat.NodeGroup[] groups
---@return boolean complete
function Placer:partition(name, nodes_of, counting)
  local nodes = self.policy:of_partition(name or nil, "nodes") or nodes_of[name]
  if not nodes or nodes == "ALL" then
    local types, declared =
      self:recognised_types((self.policy:of_partition(name or nil, "gres"))), self.policy:setting "partitions"
    return lists.filter(self.groups, function(group)
      return gpus_of_types(group, types)[1]
    end),
      nodes ~= nil or not name or not declared or declared[name] ~= nil
  end
  self.within[nodes] = self.within[nodes] or overlapping(self.groups, hostlist.parse(nodes) or {})
  if counting and self.complete[nodes] == nil then
    self.complete[nodes] = self:has_all(nodes, hostlist.parse(nodes) or {})
  end
  return self.within[nodes], self.complete[nodes] ~= false
end

---@param group cudacompat.NodeGroup|table
---@param word string
---@return boolean
local function is_named_after(group, word)
  return lists.any(group.gpus, function(gpu)
    return lists.position(lists.words((core.lower(gpu.name or ""):gsub("%W", " "))), word)
  end)
end

---Of a site's own features, only one that is the name of a GPU, such as a100, is known.
---@param group cudacompat.NodeGroup|table
---@param feature string
---@return boolean? has
function Placer:has_feature(group, feature)
  local word = core.lower(feature)
  if self.known[feature] then
    return features.has(group, feature)
  elseif not word:find "^%a+%d+%a*$" or word:find "^hbm" or word:find "^sxm" or word:find "^pcie" then
    return nil
  end
  local is_model = group.gpus
    and lists.any(self.groups, function(other)
      return is_named_after(other, word)
    end)
  if is_model then
    return is_named_after(group, word)
  end
end

---@param place cudacompat.Placement
---@param constraint string
---@param if_unknown boolean what to take for a feature that is not known
---@return boolean
function Placer:meets(place, constraint, if_unknown)
  return constraints.admit(constraint, function(feature)
    local has = self:has_feature(place.group, feature)
    return has == nil and if_unknown or has == true
  end)
end

---@param place cudacompat.Placement
---@return string[] names of its group's nodes in its partition
function Placer:nodes_in(place)
  local group, within = place.group, place.within or ""
  self.members[group] = self.members[group] or {}
  if not self.members[group][within] then
    local set = within ~= "" and within ~= "ALL" and hostlist.parse(within)
    self.members[group][within] = lists.filter(hostlist.expand(group.nodes or ""), function(name)
      return not set or hostlist.overlaps(set, name)
    end)
  end
  return self.members[group][within]
end

---Whether a job that takes whole nodes is sure to get GPUs with them.
---@param request cudacompat.PolicyRequest
---@param nodes_of? table<string, string>
---@return boolean
function Placer:has_only_gpus(request, nodes_of)
  local named = users_set(request.nodes)
  return request.partitions[1] ~= nil
    and not lists.any(request.partitions, function(name)
      local nodes = request.nodes or (nodes_of or {})[name] or self.policy:of_partition(name, "nodes")
      local set, with_gpus = named or nodes and hostlist.parse(nodes), 0
      for _, group in ipairs(set and overlapping(self.groups, set) or {}) do
        with_gpus = with_gpus + hostlist.count_in(set or {}, group.nodes)
      end
      return not set or with_gpus < select(2, hostlist.count_in({}, nodes))
    end)
end

---@param self cudacompat.Placer
---@param name string|false
---@param request cudacompat.PolicyRequest
---@param nodes_of table<string, string>
---@return cudacompat.Placement[]
local function in_partition(self, name, request, nodes_of)
  local types, named, excluded =
    self:recognised_types(request.gres), users_set(request.nodes), users_set(request.excluded)
  local named_count = named and select(2, hostlist.count_in({}, request.nodes)) or 0
  local is_bound = named and (request.most_nodes or 0) <= named_count
  local takes_all = named and request.least_nodes and (request.node_limit or named_count) >= named_count
  local groups, complete = self:partition(name, nodes_of, request.action == "submit")
  local found = {}
  for _, group in ipairs(overlapping(groups, is_bound and named or nil)) do
    local gpus, shut_out, all = gpus_of_types(group, types), 0, 1
    if excluded then
      shut_out, all = hostlist.count_in(excluded, group.nodes)
    end
    if gpus[1] and shut_out < all then
      found[#found + 1] = {
        group = group,
        partition = name or nil,
        gpus = gpus,
        within = nodes_of[name] or self.policy:of_partition(name or nil, "nodes"),
        -- Slurm gives a job all the nodes that it names, unless it has asked for fewer.
        is_required = takes_all and hostlist.overlaps(named or {}, group.nodes),
      }
    end
  end
  found[#found + 1] = not complete and not is_bound and { group = UNLISTED, partition = name or nil } or nil
  return found
end

---@param request cudacompat.PolicyRequest
---@param nodes_of? table<string, string> partitions' nodes as Slurm has them, for those that the policy does not list
---@return cudacompat.Placement[] placements never none
function Placer:find(request, nodes_of)
  local names = (request.partitions or {})[1] and request.partitions
    or maps.sorted_keys((self.policy:setting "partitions"))
  if not names[1] then
    names = { false }
  end
  local found = {}
  for _, name in ipairs(names) do
    found = lists.join(found, in_partition(self, name, request, nodes_of or {}))
  end
  -- With counts, each feature may be on other nodes. Where Slurm can meet a preference, it drops the constraint.
  local constraint = not (request.constraint or "*"):find "%*" and request.constraint
  local admitted = lists.filter(constraint and found, function(place)
    ---@cast constraint string
    return self:meets(place, constraint, true) or request.prefer and self:meets(place, request.prefer, true)
  end)
  -- A constraint that no node meets is for Slurm to refuse, but the job's CUDA may be the better reason.
  if admitted[1] or found[1] then
    return admitted[1] and admitted or found
  end
  return lists.map(names, function(name)
    return { group = NOWHERE, partition = name or nil }
  end)
end

---@param inventory cudacompat.Inventory
---@param policy cudacompat.Policy
---@return cudacompat.Placer
function placers.new(inventory, policy)
  local known = {}
  for _, group in ipairs(inventory.groups) do
    for _, name in ipairs(features.of(group)) do
      known[name] = true
    end
  end
  return setmetatable(
    { groups = inventory.groups, policy = policy, within = {}, complete = {}, members = {}, known = known },
    Placer
  )
end

return placers
