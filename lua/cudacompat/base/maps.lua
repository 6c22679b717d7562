-- Tables with named fields. Each function takes nil or false as an empty one, and changes no argument.
local maps = {}

---A new map with the fields of each map in turn; a later one outranks an earlier one.
---@param ... table|false|nil
---@return any
function maps.merged(...)
  local merged = {}
  for index = 1, select("#", ...) do
    for key, value in pairs(select(index, ...) or {}) do
      merged[key] = value
    end
  end
  return merged
end

---@param map table|false|nil
---@return any
function maps.copy(map)
  return maps.merged(map)
end

---@param map table|false|nil
---@param ... string
---@return any copy that lacks those fields
function maps.without(map, ...)
  local copy = maps.copy(map)
  for _, key in ipairs { ... } do
    copy[key] = nil
  end
  return copy
end

---@param a table
---@param b table
---@return boolean equal they have the same fields, which are compared as they are
function maps.are_equal(a, b)
  for key in pairs(a ~= b and maps.merged(a, b) or {}) do
    if a[key] ~= b[key] then
      return false
    end
  end
  return true
end

---@generic K
---@param map table<K, any>|false|nil
---@return K[]
function maps.sorted_keys(map)
  local keys = {}
  for key in pairs(map or {}) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

return maps
