-- JSON with sorted keys, so that equal data gives equal text.
local lazy = require "cudacompat.base.lazy"
local maps = require "cudacompat.base.maps"

local dkjson = lazy "dkjson"

local json = {}

local MOST_DEPTH = 64

-- Lua cannot tell an empty map from an empty list; under these keys it is a map.
local map_keys = {
  attributes = true,
  components = true,
  env = true,
  isa = true,
  origin = true,
  compiler_limits = true,
  limits = true,
  variables = true,
  host = true,
  kernels = true,
  driver = true,
  kernel_module = true,
  environment = true,
  modules = true,
  defaults = true,
  corrections = true,
  domains = true,
}
local keys_of_nested_maps = { modules = true, corrections = true }
local as_map = { __jsontype = "object" }

-- stylua: ignore
local sequences = {
  "^[\194-\223][\128-\191]", "^\224[\160-\191][\128-\191]", "^[\225-\236\238\239][\128-\191][\128-\191]",
  "^\237[\128-\159][\128-\191]", "^\240[\144-\191][\128-\191][\128-\191]", "^[\241-\243][\128-\191][\128-\191][\128-\191]",
  "^\244[\128-\143][\128-\191][\128-\191]",
}

---A file's name can hold any bytes, and JSON cannot. Those that are no UTF-8 are read as Latin-1.
---@param run string a byte above 127, and the continuation bytes after it
---@return string
local function in_utf8(run)
  local valid = ""
  for _, sequence in ipairs(sequences) do
    valid = run:match(sequence) or valid
  end
  return valid
    .. run:sub(#valid + 1):gsub(".", function(byte)
      return string.char(192 + math.floor(byte:byte() / 64), 128 + byte:byte() % 64)
    end)
end

---@param value any
---@param key any
---@param seen table<string, true> collects every key
---@param is_map? boolean
---@return any
local function prepared(value, key, seen, is_map)
  if type(value) == "string" then
    return (value:gsub("[\128-\255][\128-\191]*", in_utf8))
  elseif type(value) ~= "table" then
    return value
  end
  local copy = setmetatable({}, (is_map or map_keys[key]) and as_map or nil)
  for inner_key, inner in pairs(value) do
    local written_key = prepared(inner_key, nil, seen)
    copy[written_key] = prepared(inner, inner_key, seen, keys_of_nested_maps[key])
    if type(written_key) == "string" then
      seen[written_key] = true
    end
  end
  return copy
end

---@param value any
---@param key? string that it would stand under
---@return string
function json.encode(value, key)
  local seen = {}
  local copy = prepared(value, key, seen)
  return dkjson.encode(copy, { indent = true, keyorder = maps.sorted_keys(seen) }) --[[@as string]]
end

---@param value any
---@param levels integer that are left
---@return boolean
local function is_too_deep(value, levels)
  for _, inner in pairs(type(value) == "table" and value or {}) do
    if levels == 0 or type(inner) == "table" and is_too_deep(inner, levels - 1) then
      return true
    end
  end
  return false
end

---A null reads as an absent field.
---@param text string
---@return any value
---@return string? problem
function json.decode(text)
  if not text:find "%S" then
    return nil, "it is empty"
  end
  local survived, value, position, problem = pcall(dkjson.decode, text, 1, nil, nil)
  if not survived and not tostring(value):find "overflow" then
    error(value, 0)
  elseif not survived or is_too_deep(value, MOST_DEPTH) then
    return nil, ("it is nested more than %d deep"):format(MOST_DEPTH)
  elseif not problem and text:find("%S", position) then
    problem = "there is more text after the first value"
  end
  if problem then
    return nil, problem
  end
  return value
end

return json
