-- What a site's modules are: by its corrections, its map of them, its policy's patterns, or their names.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local module_names = require "cudacompat.jobs.module_names"
local programs = require "cudacompat.data.programs"
local schema = require "cudacompat.model.schema"
local stored = require "cudacompat.snapshot.stored"

local module_maps = { FORMAT = "cudacompat-modules", VERSION = 1 }

---@class cudacompat.ModuleMap
---@field modules table<string, cudacompat.ModuleEntry>
---@field defaults? table<string, string>
---@field corrections? table<string, cudacompat.ModuleEntry> the site's own, which a new map keeps

---@class cudacompat.Modules
---@field programs table<string, string> as data/programs.lua has them, with the policy's changes
---@field package policy cudacompat.Policy
---@field package patterns string[]
---@field package map? cudacompat.ModuleMap
---@field package entries table<string, cudacompat.ModuleEntry>
---@field package count integer
local Modules = {}
Modules.__index = Modules

local MOST_REMEMBERED = 5000 -- users choose the names

local entries_shape = {
  values = {
    toolkit = "version",
    framework = "string",
    loads = { each = "string" },
    unloads = { each = "string" },
    compat = "boolean",
    unknown = "boolean",
    stem = "string",
  },
}
local shape = { ["modules!"] = entries_shape, corrections = entries_shape, defaults = { values = "string" } }

---@param path string
---@return cudacompat.ModuleMap? map
---@return string? message
---@return string? code
function module_maps.open(path)
  local map, message, code = stored.open(path, function(data)
    if type(data) ~= "table" or data.format ~= module_maps.FORMAT then
      return "it is not a map of modules; `cudacompat policy modules` makes one"
    end
    return schema.version_problem(data, module_maps.VERSION) or schema.mismatch(data, shape, "map")
  end)
  ---@cast map any
  return map, message, code
end

---A framework's version with more after it, as in 2.1.2-foss-2023a, is the site's own build and no wheel.
---@param self cudacompat.Modules
---@param name string
---@return cudacompat.ModuleEntry
local function by_patterns(self, name)
  for _, pattern in ipairs(self.patterns) do
    local version, kind = name:match(pattern), self.policy:setting("modules", pattern)
    if type(version) == "string" and kind == "toolkit" then
      local leading = version:match "^[%d.]*%d"
      return { toolkit = leading, unknown = not leading or nil }
    elseif type(version) == "string" and (version:find "^[%d.]+$" or version:find "^[%d.]+%+%w+$") then
      return { framework = ("%s=%s"):format(kind, version) }
    end
  end
  return {}
end

---@param self cudacompat.Modules
---@param name string
---@return cudacompat.ModuleEntry
local function work_out(self, name)
  local map = self.map
  local corrected = map and (map.corrections or {})[name]
  if corrected then
    return corrected
  end
  local listed = map and map.modules[name]
  local entry, stated = listed or module_names.entry(name), by_patterns(self, name)
  local builds_on_cuda = lists.any(entry.loads, function(other)
    return core.lower(other):find("cuda", 1, true)
  end)
  if not entry.toolkit and not (listed or {}).unknown and not builds_on_cuda and next(stated) then
    return maps.merged(maps.without(entry, "unknown"), stated)
  end
  -- A module that the map lacks is new, or a user's own, and may load anything.
  return map and not listed and not next(entry) and { unknown = true, is_foreign = true } or entry
end

---@param name string a full name
---@return cudacompat.ModuleEntry|{ is_foreign?: boolean }
function Modules:entry(name)
  if not self.entries[name] then
    if self.count == MOST_REMEMBERED then
      self.entries, self.count = {}, 0
    end
    self.entries[name], self.count = work_out(self, name), self.count + 1
  end
  return self.entries[name]
end

---@param name string
---@return string? full name that it loads by default
function Modules:default(name)
  return self.map and (self.map.defaults or {})[name]
end

---@return string[] versions of the toolkits that the map's modules are
function Modules:toolkits()
  local map = self.map or { modules = {} }
  return lists.unique(
    lists.filter_map(maps.sorted_keys(maps.merged(map.modules, map.corrections)), function(name)
      return self:entry(name).toolkit
    end)
  )
end

---@param own table<string, string>? the policy's kind of each program
---@return table<string, string>
local function programs_with(own)
  local by_kind = maps.copy(programs)
  for kind, names in pairs(own and programs or {}) do
    ---@cast own table<string, string>
    local kept = lists.filter(lists.join(lists.words(names), maps.sorted_keys(own)), function(name)
      return (own[name] or kind) == kind
    end)
    by_kind[kind] = table.concat(kept, " ")
  end
  return by_kind
end

---@param policy cudacompat.Policy
---@param map cudacompat.ModuleMap?
---@return cudacompat.Modules
function module_maps.new(policy, map)
  local patterns = maps.sorted_keys((policy:setting "modules"))
  local modules = { policy = policy, patterns = patterns, map = map, entries = {}, count = 0 }
  modules.programs = programs_with((policy:setting "programs"))
  return (setmetatable(modules, Modules))
end

---@param policy cudacompat.Policy
---@return cudacompat.Modules? modules with the map that the policy names
---@return string? message
---@return string? code
function module_maps.of(policy)
  local path = policy:path_of "module_map"
  if not path then
    return (module_maps.new(policy))
  end
  local map, message, code = module_maps.open(path)
  return map and module_maps.new(policy, map), message, code
end

return module_maps
