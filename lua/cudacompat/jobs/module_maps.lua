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
---@field package kinds? table<string, string>
---@field package all? string[]
---@field package by_stem? table<string, string[]>
local Modules = {}
Modules.__index = Modules

local MOST_REMEMBERED = 5000 -- users choose the names

local strings = { each = "string" }
local fields = {
  toolkit = "version",
  framework = "string",
  loads = strings,
  unloads = strings,
  compat = "boolean",
  unknown = "boolean",
  stem = "string",
}
local entries = { values = fields }
local shape = { ["modules!"] = entries, corrections = entries, defaults = { values = "string" } }

-- A site may have used these keys in ways of its own. Such a key is reported and passed over, and the map still opens.
local part = {
  ["name!"] = "string",
  version = "string",
  cuda = "version",
  cubin = strings,
  ptx = strings,
  ptx_cuda = "version",
}
local further_fields = {
  parts = { each = part },
  programs = strings,
  arch = "string",
  path = strings,
  opens_branch = "boolean",
  evidence = "string",
}
further_fields.variants = { each = maps.merged(fields, further_fields, { ["under!"] = strings }) }

---@param arch string
---@return cudacompat.CorePlan? plan by the newest release that has all those targets
local function plan_for(arch)
  local releases = core.releases()
  for index = #releases, 1, -1 do
    local plan =
      core.plan { toolkit = releases[index].version, list = arch, capabilities = {}, labels = {}, notes = {} }
    if plan then
      return plan
    end
  end
end

---@param entry table
---@param key string
---@return string? mistake
local function mistake_in(entry, key)
  if fields[key] then
    return nil
  elseif not further_fields[key] then
    return ("the key '%s' is unknown"):format(key)
  end
  return schema.mismatch(entry[key], further_fields[key], key)
    or key == "arch" and not plan_for(entry.arch) and 'arch must be a list of targets, such as "7.0 8.0+PTX"'
    or nil
end

---@param name string
---@param entry table
---@return cudacompat.ModuleEntry entry without its mistakes, and with its `arch` as a part
local function understood(name, entry)
  local kept = {}
  for key, value in pairs(entry) do
    kept[key] = not mistake_in(entry, key) and value or nil
  end
  local plan = kept.arch and plan_for(kept.arch)
  kept.parts = plan and { { name = name, cubin = plan.cubin, ptx = plan.ptx } } or kept.parts
  return kept
end

---@param map cudacompat.ModuleMap
---@return string? mistake the first in the site's corrections
function module_maps.mistake(map)
  for _, name in ipairs(maps.sorted_keys(map.corrections)) do
    for _, key in ipairs(maps.sorted_keys(map.corrections[name])) do
      local mistake = mistake_in(map.corrections[name], key)
      if mistake then
        return ("in the correction of %s, %s"):format(name, mistake)
      end
    end
  end
end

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
      -- With no build in it, the name may as well be that of a site's build for the CPU.
      return { framework = ("%s=%s"):format(kind, version), is_soft = not version:find "+" or nil }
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
    local entry, found = understood(name, corrected), map and understood(name, map.modules[name] or {})
    -- To state a module's targets does not undo what else was found of it.
    local states_only_code = entry.parts and not next(maps.without(entry, "parts", "arch", "programs"))
    return states_only_code and maps.merged(maps.without(found, "unknown", "variants"), entry) or entry
  end
  local listed = map and map.modules[name] and understood(name, map.modules[name])
  local entry, stated = listed or module_names.entry(name), by_patterns(self, name)
  local builds_on_cuda = lists.any(entry.loads, function(other)
    return core.lower(other):find("cuda", 1, true)
  end)
  if
    not entry.toolkit
    and not entry.parts
    and not (listed or {}).unknown
    and not builds_on_cuda
    and next(stated)
  then
    return maps.merged(maps.without(entry, "unknown"), stated)
  end
  -- A module that the map lacks is new, or a user's own, and may load anything.
  return map and not listed and not next(entry) and { unknown = true, is_foreign = true } or entry
end

---@param name string a full name
---@return cudacompat.ModuleEntry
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

---@param program string a name or a path
---@return string? kind that data/programs.lua gives it, or the policy
function Modules:kind_of(program)
  if not self.kinds then
    self.kinds = {}
    for kind, names in pairs(self.programs) do
      for name in names:gmatch "%S+" do
        self.kinds[name] = kind
      end
    end
  end
  return self.kinds[program:match "[^/]*$"]
end

---@param program string as it is written, with any variables
---@return boolean
function Modules:is_python(program)
  local name = program:gsub("[\"']", ""):match "[^/]*$"
  local is_named_so = name:find "^python[%d.]*$" or name:find "%.py$" or name:find "^%$.*PY"
  return (is_named_so or program:find "env.*/bin/") ~= nil or self:kind_of(name) == "python"
end

---@return string[] names of all the modules in the map
function Modules:names()
  local map = self.map or { modules = {} }
  self.all = self.all or maps.sorted_keys(maps.merged(map.modules, map.corrections))
  return self.all
end

---@param name string a module's full name
---@return string[] names of its other versions, the newest first
function Modules:versions_beside(name)
  self.by_stem = self.by_stem or lists.grouped(self:names(), module_names.stem)
  local others = lists.filter(self.by_stem[module_names.stem(name)], function(other)
    return other ~= name
  end)
  table.sort(others, function(a, b)
    local order = core.compare_versions(a:match "/(%d[%d.]*%d)[^/]*$", b:match "/(%d[%d.]*%d)[^/]*$")
    return order > 0 or order == 0 and a > b
  end)
  return others
end

---@return string[] versions of the toolkits that the map's modules are
function Modules:toolkits()
  return lists.unique(lists.filter_map(self:names(), function(name)
    return self:entry(name).toolkit
  end))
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
