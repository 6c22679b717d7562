-- The stored form of a fleet: groups of identical nodes, each with its nodes as one list.
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local rules = require "cudacompat.rules"
local schema = require "cudacompat.model.schema"
local stored = require "cudacompat.snapshot.stored"

local inventories = { FORMAT = "cudacompat-inventory", VERSION = 1 }

---@class cudacompat.NodeGroup
---@field nodes string
---@field count integer
---@field gpus { name?: string, capability?: string, memory?: integer, count: integer }[] of one node
---@field driver? { version?: string, max_cuda?: string, compat_branches?: integer[] }
---@field arch? string
---@field toolkits? string[]
---@field seen? string when the newest of its nodes' snapshots was taken, in UTC
---@field problem? { code: string, summary: string } why its GPUs do not work

---@alias cudacompat.Inventory { format: string, version: integer, groups: cudacompat.NodeGroup[], domains?: table<string, string> }

local shape = {
  domains = { values = "string" },
  ["groups!"] = {
    each = {
      ["nodes!"] = "string",
      count = "number",
      arch = "string",
      seen = "string",
      toolkits = { each = "version" },
      ["gpus!"] = {
        most = 16,
        each = { name = "string", capability = "capability", memory = "number", count = "number" },
      },
      driver = { version = "version", max_cuda = "version", compat_branches = { each = "number" } },
      problem = { ["code!"] = "string", ["summary!"] = "string" },
    },
  },
}

---@param source string|table a file's path, or the data itself
---@param or_snapshot? boolean
---@return any inventory
---@return string? message
---@return string? code
function inventories.open(source, or_snapshot)
  return stored.open(source, function(data)
    if
      type(data) ~= "table" or data.format ~= inventories.FORMAT and not (data.groups and not data.format)
    then
      return not or_snapshot and "it is not an inventory; `cudacompat fleet merge` makes one"
        or schema.problem(data)
    end
    return schema.version_problem(data, inventories.VERSION) or schema.mismatch(data, shape, "inventory")
  end)
end

---@param snapshot cudacompat.Snapshot
---@return cudacompat.NodeGroup group without its nodes
function inventories.group_of(snapshot)
  -- A job sees only some of its node's GPUs.
  local whole = snapshot.unmasked_gpus
      and maps.merged(snapshot, {
        gpus = snapshot.unmasked_gpus,
        variables = maps.without(snapshot.variables, "CUDA_VISIBLE_DEVICES"),
        driver = snapshot.driver and maps.without(snapshot.driver, "failure"),
      })
    or snapshot
  local bare = maps.without(whole, "toolkits", "frameworks", "binaries", "compiler")
  local fault = rules.findings(bare, { goal = "run" })[1]
  local versions = lists.unique(lists.filter_map(snapshot.toolkits, function(toolkit)
    return toolkit.version
  end))
  table.sort(versions, facts.older)
  return {
    gpus = lists.map(facts.gpus(whole), function(gpu)
      return {
        name = gpu.name,
        capability = gpu.capability,
        count = gpu.count,
        memory = gpu.memory and math.floor(gpu.memory / 2 ^ 30 + 0.5) * math.floor(2 ^ 30),
      }
    end),
    driver = (facts.driver_version(whole) or facts.ceiling(whole)) and {
      version = facts.driver_version(whole),
      max_cuda = facts.ceiling(whole),
      compat_branches = facts.compat_branches(whole.driver or nil),
    },
    arch = facts.host(snapshot).arch,
    toolkits = snapshot.toolkits and versions,
    -- GPUs that were hidden from the snapshot are no fault of the node's.
    problem = fault and fault.severity == "error" and fault.code ~= "gpus-hidden" and {
      code = fault.code,
      summary = fault.summary,
    } or nil,
  }
end

---@param new table?
---@param old table?
---@param fields table the shape that names our own
---@return table?
local function carried_over(new, old, fields)
  for key, value in pairs(old or {}) do
    if not fields[key] and not fields[key .. "!"] then
      new = maps.merged(new, { [key] = value })
    end
  end
  return new
end

---A node that is merged again keeps what a site has added to its group, its GPUs or its driver.
---@param group cudacompat.NodeGroup
---@param old cudacompat.NodeGroup? that the node was in
---@return cudacompat.NodeGroup
function inventories.with_own_keys(group, old)
  if not old then
    return group
  end
  local fields = shape["groups!"].each
  local gpus = lists.map(group.gpus, function(gpu)
    local before = lists.find(old.gpus, function(other)
      return other.name == gpu.name
    end)
    return carried_over(gpu, before, fields["gpus!"].each)
  end)
  return maps.merged(carried_over(group, old, fields), {
    gpus = gpus,
    driver = carried_over(group.driver, old.driver, fields.driver),
    problem = group.problem and carried_over(group.problem, old.problem, fields.problem),
  })
end

---@param group cudacompat.NodeGroup
---@return cudacompat.Snapshot
function inventories.snapshot_of(group)
  local gpus = {}
  for _, gpu in ipairs(group.gpus) do
    for _ = 1, math.min(gpu.count or 1, 64) do
      gpus[#gpus + 1] = { name = gpu.name, capability = gpu.capability, memory = gpu.memory }
    end
  end
  return { host = { arch = group.arch }, gpus = gpus, driver = group.driver }
end

---@param group cudacompat.NodeGroup
---@return string
function inventories.gpus_label(group)
  local gpus = lists.map(group.gpus, function(gpu)
    return ("%d x %s"):format(gpu.count or 1, gpu.name or gpu.capability or "GPU")
  end)
  return gpus[1] and table.concat(gpus, " + ") or "no GPU"
end

---@param group cudacompat.NodeGroup
---@return string
function inventories.label(group)
  return ("%s, driver %s"):format(inventories.gpus_label(group), (group.driver or {}).version or "none")
end

return inventories
