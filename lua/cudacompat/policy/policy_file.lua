-- Reads one policy file, and holds it against the format.
local codes = require "cudacompat.model.codes"
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local hostlist = require "cudacompat.base.hostlist"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local sandbox = require "cudacompat.policy.sandbox"
local versions = require "cudacompat.base.versions"

local catalogue = lazy "cudacompat.frameworks.catalogue"
local lines = lazy "cudacompat.policy.lines"
local suggest = lazy "cudacompat.base.suggest"

local policy_file = { VERSION = 1, LIMIT_MEGABYTES = 1 }

---@alias cudacompat.Action "allow"|"warn"|"deny"

---@class cudacompat.PolicyFile
---@field path string
---@field settings table
---@field line_of fun(...: string|integer): integer

---Returns what the value should have been, if it is wrong.
---@alias cudacompat.Test fun(value: any): string?

---@param wanted string
---@param accept fun(text: string): any
---@return cudacompat.Test
local function text(wanted, accept)
  return function(value)
    return not (type(value) == "string" and not value:find("\0", 1, true) and accept(value)) and wanted or nil
  end
end

---@param allowed string[]
---@return cudacompat.Test
local function one_of(allowed)
  return text('"' .. table.concat(allowed, '" or "') .. '"', function(value)
    return lists.position(allowed, value)
  end)
end

---@param wanted string
---@return cudacompat.Test
local function of_type(wanted)
  return function(value)
    return type(value) ~= wanted and "a " .. wanted or nil
  end
end

local any_text = text("a string", string.len)
local action = one_of { "allow", "warn", "deny" }
local range = text('a range of versions in quotes, such as ">=11.8, <13"', function(value)
  return core.satisfies("0", value) ~= nil
end)

---@type cudacompat.Test
local function range_or_false(value)
  return value ~= false and range(value) or nil
end

-- A shape is a test, or has `fields`, or `each` with perhaps `names` or `key` for a map.
local constraints = {
  toolkit = range,
  driver = range,
  gpu = range,
  compiler = { fields = { gcc = range_or_false, clang = range_or_false, msvc = range_or_false } },
}

local fields = maps.merged(constraints, {
  version = of_type "number",
  inventory = any_text,
  module_map = any_text,
  prefer = range,
  arch = text('a list of architectures, such as "80;90"', function(value)
    local releases = core.releases()
    return select(
      3,
      core.plan {
        toolkit = releases[#releases].version,
        list = value,
        adapt = true,
        capabilities = {},
        labels = {},
        notes = {},
      }
    ) ~= "arch-list-invalid"
  end),
  env = {
    each = any_text,
    key = text("a variable's name", function(name)
      return name:find "^[%a_][%w_]*$"
    end),
  },
  partitions = {
    key = any_text,
    each = {
      fields = maps.merged(constraints, {
        gres = any_text,
        nodes = text('a list of nodes, such as "v[01-40]"', function(value)
          return hostlist.parse(value)
        end),
      }),
    },
  },
  modules = {
    each = function(value)
      return one_of(lists.join({ "toolkit" }, catalogue.names()))(value)
    end,
    key = text("a Lua pattern with one capture, the version", function(pattern)
      return pattern:gsub("%%.", ""):find "%(.+%)"
        and pcall(string.find, pattern:gsub("[%%^()]", ""), pattern)
    end),
  },
  programs = {
    each = one_of { "utility", "unrelated", "launcher", "activator", "python", "work" },
    key = text("a program's name, without its folder", function(name)
      return name:find "^[^%s/]+$"
    end),
    most = 400,
  },
  findings = { each = action, names = codes.for_policies() },
  on_unknown = action,
  on_error = action,
  mode = one_of { "enforce", "warn" },
  steer = of_type "boolean",
  rules = { each = of_type "function" },
})
fields.locked = { each = one_of(maps.sorted_keys(fields)) }

---@param value any
---@param shape any
---@param path (string|integer)[]
---@return string? problem
---@return (string|integer)[]? path
local function mismatch(value, shape, path)
  local name = path[1] and table.concat(path, ".") or "the policy"
  local wanted = type(shape) == "function" and shape(value)
    or type(shape) == "table" and type(value) ~= "table" and "a table"
  if wanted or type(shape) == "function" then
    return wanted and ("%s must be %s"):format(name, wanted) or nil, path
  end
  local names, keys = shape.names or shape.fields and maps.sorted_keys(shape.fields), {}
  for key in pairs(value) do
    keys[#keys + 1] = key
  end
  if shape.most and #keys > shape.most then
    return ("%s is over the limit of %d entries"):format(name, shape.most), path
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  for _, key in ipairs(keys) do
    local is_position = type(key) == "number" and key >= 1 and key <= #keys and key % 1 == 0
    local inner = lists.join(path, { type(key) == "number" and key or tostring(key) })
    if names and not lists.position(names, key) then
      return ("unknown key '%s' in %s%s"):format(tostring(key), name, suggest.hint(tostring(key), names)),
        inner
    elseif shape.key and shape.key(key) then
      return ("the key '%s' in %s must be %s"):format(tostring(key), name, shape.key(key)), inner
    elseif not names and not shape.key and not is_position then
      return ("%s must be a list with no gaps"):format(name), inner
    end
    local problem, at = mismatch(value[key], shape.each or shape.fields[key], inner)
    if problem then
      return problem, at
    end
  end
end

---Runs a file of Lua that returns a table with a version, and holds that against a shape.
---@param path string
---@param shape table
---@return cudacompat.PolicyFile? file
---@return string? problem
---@return table? settings as far as they were read
function policy_file.read_as(path, shape)
  local source, problem = files.read_text(path, policy_file.LIMIT_MEGABYTES)
  local settings
  if source then
    source = source:gsub("^\239\187\191", "")
    settings, problem = sandbox.run(path, source)
  end
  if not source or problem then
    return nil, problem
  elseif type(settings) ~= "table" then
    return nil, ("%s: it must return a table, as in: return { version = 1 }"):format(path)
  end
  local index
  local function line_of(...) -- most policies decide nothing in most calls
    index = index or lines.index(source)
    return index(...)
  end
  local at
  if settings.version ~= policy_file.VERSION then
    local is_newer = type(settings.version) == "number" and settings.version > policy_file.VERSION
    problem, at =
      is_newer and ("its version is %s, and this cudacompat reads up to %d; upgrade cudacompat"):format(
        settings.version,
        policy_file.VERSION
      ) or "it must have version = 1",
      { "version" }
  else
    problem, at = mismatch(settings, shape, {})
  end
  if problem and at then
    return nil, ("%s:%d: %s"):format(path, line_of(at[1], at[2], at[3], at[4]), problem), settings
  end
  return { path = path, settings = settings, line_of = line_of }
end

---@param path string
---@return cudacompat.PolicyFile? file
---@return string? problem
---@return table? settings as far as they were read
function policy_file.read(path)
  return policy_file.read_as(path, { fields = fields })
end

---A range that no version meets is a mistake. Format 1 allows it, so the file still opens and means what it says.
---@param layer cudacompat.PolicyFile
---@param key string
---@return string? mistake the first under that key
function policy_file.empty_range(layer, key)
  local function search(value, shape, path)
    if shape == range or shape == range_or_false then
      return value and not versions.can_be_met(value) and path or nil
    end
    for _, name in ipairs(type(shape) == "table" and maps.sorted_keys(value) or {}) do
      local found = search(value[name], shape.each or shape.fields[name], lists.join(path, { name }))
      if found then
        return found
      end
    end
  end
  local at = search(layer.settings[key], fields[key], { key })
  return at
    and ('%s:%d: %s must be a range that some version meets; a comma means "and", as in ">=11.8, <=12.4"'):format(
      layer.path,
      layer.line_of(at[1], at[2], at[3], at[4]),
      table.concat(at, ".")
    )
end

policy_file.tests = { action = action, text = any_text, table = of_type "table", number = of_type "number" }

return policy_file
