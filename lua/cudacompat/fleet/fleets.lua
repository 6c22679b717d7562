-- A fleet: nodes merged from their snapshots, one at a time, and the questions that it answers.
local active_policy = require "cudacompat.policy.active_policy"
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local flags = require "cudacompat.toolchain.flags"
local hostlist = require "cudacompat.base.hostlist"
local inventories = require "cudacompat.fleet.inventories"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local module_maps = require "cudacompat.jobs.module_maps"
local partitions = require "cudacompat.jobs.partitions"
local paths = require "cudacompat.base.paths"
local placers = require "cudacompat.fleet.placers"
local questions = require "cudacompat.fleet.questions"
local snapshots = require "cudacompat.snapshot.snapshots"
local stored = require "cudacompat.snapshot.stored"
local verification = require "cudacompat.fleet.verification"

local fleets = {}

---@class cudacompat.Fleet
---@field package kinds table<string, cudacompat.NodeGroup> by their text, without their nodes
---@field package nodes table<string, cudacompat.NodeGroup> each node's kind
---@field package seen table<table, string> by kind
---@field package own_keys table what a site has added at the top of the inventory
---@field package domains table<string, string> of the nodes whose host names have one
local Fleet = {}
Fleet.__index = Fleet

---@param fleet cudacompat.Fleet
---@param group cudacompat.NodeGroup
---@param names string[]
local function add(fleet, group, names)
  local kind = maps.without(group, "nodes", "count", "seen")
  local key = json.encode(kind)
  fleet.kinds[key] = fleet.kinds[key] or kind
  kind = fleet.kinds[key]
  if group.seen and group.seen > (fleet.seen[kind] or "") then
    fleet.seen[kind] = group.seen
  end
  for _, name in ipairs(names) do
    fleet.nodes[name] = kind
  end
end

---@param source string|table
---@return string time at which a snapshot was saved, or else now
local function time_of(source)
  local seconds = type(source) == "string" and core.file_time(source) or os.time()
  return os.date("!%Y-%m-%dT%H:%M:%SZ", seconds) --[[@as string]]
end

---Adds a node, or replaces the one of that name.
---@param source string|table a snapshot, or its path
---@param name? string by default its host's, or for a redacted one its file's
---@return string? name
---@return string? message
---@return string? code
function Fleet:merge(source, name)
  arguments.check("fleet", "the snapshot", source, "path|table")
  arguments.check("fleet", "the name", name or "", "text")
  local snapshot, message, code = stored.open(source)
  if not snapshot then
    return nil, message, code
  end
  local host, label =
    name or (snapshot.host or {}).name, type(source) == "string" and source or "the snapshot"
  local domain = host and core.lower(host):match "%.(.+)"
  name = (host or type(source) == "string" and paths.name(source) or ""):match "^[^.]*"
  if not name:find "^%w[%w_-]*$" or #name > 255 then
    return nil,
      ("cannot use %s: it names no host, or one that is not made of letters, digits, - and _"):format(label),
      "bad-input"
  elseif domain and domain ~= (self.domains[name] or domain) then
    local clash = "cannot use %s: it is of %s, and the node %s is %s.%s; remove that one first"
    return nil, clash:format(label, host, name, name, self.domains[name]), "bad-input"
  end
  local group = maps.merged(inventories.group_of(snapshot), { nodes = name, seen = time_of(source) })
  message = select(2, inventories.open { version = inventories.VERSION, groups = { group } })
  if message then
    return nil, ("cannot use %s: in an inventory, %s"):format(label, message:match ": (.*)"), "bad-input"
  end
  add(self, inventories.with_own_keys(group, self.nodes[name]), { name })
  self.domains[name] = domain or self.domains[name]
  return name
end

---@param nodes string
---@return string[]
local function names_in(nodes)
  arguments.check("fleet", "the list of nodes", nodes, "text")
  return hostlist.expand(nodes)
    or arguments.refuse("fleet", "'%s' is no list of nodes; write such as v[01-40],login", nodes:sub(1, 80))
    or {}
end

---@param nodes string such as "v[01-04]"
function Fleet:remove(nodes)
  for _, name in ipairs(names_in(nodes)) do
    self.nodes[name], self.domains[name] = nil, nil
  end
end

---@return cudacompat.Inventory inventory with its largest groups first
function Fleet:inventory()
  local members = {}
  for name, kind in pairs(self.nodes) do
    members[kind] = members[kind] or {}
    table.insert(members[kind], name)
  end
  local groups = lists.filter_map(maps.sorted_keys(self.kinds), function(key)
    local names = members[self.kinds[key]]
    local seen = self.seen[self.kinds[key]]
    return names
      and maps.merged(self.kinds[key], { nodes = hostlist.compress(names), count = #names, seen = seen })
  end)
  groups = lists.ranked(groups, function(group)
    return -group.count
  end)
  local domains = {}
  for name, domain in pairs(self.domains) do
    domains[domain] = domains[domain] or {}
    table.insert(domains[domain], name)
  end
  for domain, names in pairs(domains) do
    domains[domain] = hostlist.compress(names)
  end
  return maps.merged(self.own_keys, {
    format = inventories.FORMAT,
    version = inventories.VERSION,
    groups = groups,
    domains = next(domains) and domains,
  })
end

---A reader sees the old file or the new one, and never a part.
---@param path string
---@return true? saved
---@return string? message
---@return string? code
function Fleet:save(path)
  arguments.check("fleet", "the path", path, "path")
  local inventory = self:inventory()
  local problem = select(2, fleets.open(inventory))
  problem = problem and ("cannot write %s, which would not open again: %s"):format(path, problem)
    or stored.save(path, inventory)
  if problem then
    return nil, problem, "bad-input"
  end
  return true
end

---@param options table?
---@param allowed? table beside the partition and the policy
---@return table
local function read_options(options, allowed)
  return arguments.options(
    "fleet",
    options,
    maps.merged(allowed, { partition = "text", policy = "path|off" })
  )
end

---@param inventory cudacompat.Inventory
---@param options { partition?: string, policy?: string|false }
---@return cudacompat.NodeGroup[] groups with GPUs
local function groups_in(inventory, options)
  if not options.partition then
    return lists.filter(inventory.groups, function(group)
      return group.gpus[1]
    end)
  end
  local policy = active_policy.load(options.policy)
  local is_listed = policy and policy:setting("partitions", options.partition)
  local nodes_of = not is_listed and partitions.of_slurm().nodes_of or {}
  if not policy or not is_listed and not nodes_of[options.partition] then
    local absence = ("the policy has no partition called %s%s"):format(
      options.partition,
      next(nodes_of) and ", and nor has Slurm" or ""
    )
    arguments.refuse("fleet", "%s", policy and policy.problem or absence)
  end
  ---@cast policy cudacompat.Policy
  local placements =
    placers.new(inventory, policy):find({ action = "load", partitions = { options.partition } }, nodes_of)
  return lists.filter_map(placements, function(placement)
    return placement.group.gpus and placement.group
  end)
end

---Each group against each toolkit or framework.
---@param options? table
---@return table[]
function Fleet:table(options)
  options = read_options(options, { toolkits = "texts", frameworks = "texts" })
  return questions.table(groups_in(self:inventory(), options), options)
end

---One plan for all the GPUs. Each group's driver has to read what PTX that group needs.
---@param options? table
---@return cudacompat.Plan? plan
---@return string? message
---@return string? code
function Fleet:flags(options)
  options = read_options(options, { toolkit = "path", format = flags.formats, adapt = "boolean" })
  local function plan_for(capabilities, driver)
    return flags.plan(
      maps.merged(maps.without(options, "partition"), { gpus = lists.unique(capabilities), driver = driver })
    )
  end
  local all = {}
  for _, group in ipairs(groups_in(self:inventory(), options)) do
    local own = lists.filter_map(facts.models(group.gpus), function(gpu)
      return gpu.capability
    end)
    local ceiling = own[1] and facts.ceiling { driver = group.driver }
    local _, message, code = plan_for(own, ceiling)
    if ceiling and code == "ptx-too-new" then
      return nil, ("on %s: %s"):format(group.nodes:sub(1, 80), message), code
    end
    all = lists.unique(lists.join(all, own))
  end
  if not all[1] then
    return nil, "the inventory has no GPUs there", "no-gpu"
  end
  return plan_for(all)
end

---@param options? table
---@return table[]
function Fleet:features(options)
  return questions.features(groups_in(self:inventory(), read_options(options)))
end

---@param options? table
---@return table[]
function Fleet:odd(options)
  options = read_options(options)
  local inventory = self:inventory()
  return questions.odd(groups_in(inventory, options), not options.partition and inventory.groups or nil)
end

---@param options? table
---@return table[]? changes
---@return string? message
---@return string? code
function Fleet:change(options)
  options = read_options(
    options,
    { driver = "version", toolkit = "version", frameworks = "texts", mended = "boolean" }
  )
  if not options.driver and not options.toolkit then
    arguments.refuse("fleet", "a change needs a driver or a toolkit")
  end
  local policy = active_policy.load(options.policy)
  local modules, message, code
  if policy then
    modules, message, code = module_maps.of(policy)
  end
  if message then
    return nil, message, code
  end
  return questions.change(groups_in(self:inventory(), options), options, modules)
end

---This node, or a saved one, against the inventory.
---@param options? { node?: string, snapshot?: string|table, timeout?: number, policy?: string|false }
---@return cudacompat.Verification? result
---@return string? message
---@return string? code
function Fleet:verify(options)
  options = arguments.options(
    "fleet",
    options,
    { node = "path", snapshot = "path|table", timeout = "seconds", policy = "path|off" }
  )
  local snapshot, message, code
  if options.snapshot then
    snapshot, message, code = stored.open(options.snapshot)
  else
    snapshot, message, code = snapshots.take { untrusted = true, timeout = options.timeout }
  end
  if not snapshot then
    return nil, message, code
  end
  local node = options.node
    or not options.snapshot and os.getenv "SLURMD_NODENAME"
    or facts.host(snapshot).name
  node = (node or ""):match "^%w[%w_-]*"
  if not node then
    return nil, "the snapshot names no host; say which node it is", "bad-input"
  end
  return verification.of(self:inventory().groups, node, snapshot)
end

arguments.guard_methods("fleet", Fleet)

---@param source? string|table an inventory, or its path; by default the fleet is empty
---@return cudacompat.Fleet? fleet
---@return string? message
---@return string? code
function fleets.open(source)
  local fleet = setmetatable({ kinds = {}, nodes = {}, seen = {}, domains = {}, own_keys = {} }, Fleet)
  if source == nil then
    return fleet
  end
  arguments.check("fleet", "the inventory", source, "path|table")
  local inventory, message, code = inventories.open(source)
  local total = 0
  fleet.own_keys = maps.without(inventory, "format", "version", "groups", "domains")
  for _, group in ipairs(inventory and inventory.groups or {}) do
    local names = hostlist.expand(group.nodes)
    total = total + #(names or "")
    if total > hostlist.MOST_NAMES then
      return nil, ("the inventory is over the limit of %d nodes"):format(hostlist.MOST_NAMES), "bad-input"
    elseif not names then
      return nil,
        ("the inventory has '%s', which is no list of nodes"):format(group.nodes:sub(1, 80)),
        "bad-input"
    end
    add(fleet, group, names)
  end
  for domain, nodes in pairs(inventory and inventory.domains or {}) do
    for _, name in ipairs(hostlist.expand(nodes) or {}) do
      fleet.domains[name] = domain
    end
  end
  return inventory and fleet, message, code
end

---@param source? string|table an inventory, or its path; by default the policy's
---@param options { partition?: string, policy?: string|false }
---@return cudacompat.NodeGroup[]? groups with GPUs
---@return string? problem
function fleets.groups(source, options)
  local policy = not source and active_policy.load(options.policy)
  source = source or policy and policy:path_of "inventory" or nil
  if not source then
    return nil, policy and policy.problem or "name an inventory, since no policy does"
  end
  local fleet, problem = fleets.open(source)
  local groups = fleet and groups_in(fleet:inventory(), options)
  if groups and not groups[1] then
    return nil, "the inventory has no GPUs there"
  end
  return groups, problem
end

return fleets
