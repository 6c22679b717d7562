-- Arrays. Each function takes nil or false as an empty one, since snapshots leave facts out.
local lists = {}

---@generic T, U
---@param list T[]|false|nil
---@param convert fun(item: T): U
---@return U[] converted one for each item
function lists.map(list, convert)
  local converted = {}
  for index, item in ipairs(list or {}) do
    converted[index] = convert(item)
  end
  return converted
end

---@generic T, U
---@param list T[]|false|nil
---@param convert fun(item: T): U? an item that gives nil or false is left out
---@return U[]
function lists.filter_map(list, convert)
  local converted = {}
  for _, item in ipairs(list or {}) do
    converted[#converted + 1] = convert(item) or nil
  end
  return converted
end

---@generic T
---@param list T[]|false|nil
---@param accept fun(item: T): any
---@return T[]
function lists.filter(list, accept)
  local accepted = {}
  for _, item in ipairs(list or {}) do
    if accept(item) then
      accepted[#accepted + 1] = item
    end
  end
  return accepted
end

---@generic T
---@param list T[]|false|nil
---@param accept fun(item: T): any
---@return T?
function lists.find(list, accept)
  for _, item in ipairs(list or {}) do
    if accept(item) then
      return item
    end
  end
end

---@generic T
---@param list T[]|false|nil
---@param accept fun(item: T): any
---@return boolean
function lists.any(list, accept)
  return lists.find(list, accept) ~= nil
end

---@generic T
---@param list T[]
---@param count integer
---@return T[]
function lists.first(list, count)
  local first = {}
  for index = 1, math.min(#list, count) do
    first[index] = list[index]
  end
  return first
end

---The first item for each key.
---@generic T
---@param list T[]|false|nil
---@param key_of? fun(item: T): any
---@return T[]
function lists.unique(list, key_of)
  local seen = {}
  return lists.filter(list, function(item)
    local key = key_of and key_of(item) or item
    local first = not seen[key]
    seen[key] = true
    return first
  end)
end

---@generic T, K
---@param list T[]|false|nil
---@param key_of fun(item: T): K
---@return table<K, T[]>
function lists.grouped(list, key_of)
  local groups = {}
  for _, item in ipairs(list or {}) do
    local key = key_of(item)
    groups[key] = groups[key] or {}
    table.insert(groups[key], item)
  end
  return groups
end

---A new array of the items of all the arrays given.
---@param ... any[]|false|nil
---@return any[]
function lists.join(...)
  local joined = {}
  for index = 1, select("#", ...) do
    for _, item in ipairs(select(index, ...) or {}) do
      joined[#joined + 1] = item
    end
  end
  return joined
end

---An array of the arguments that are neither nil nor false.
---@param ... any
---@return any[]
function lists.present(...)
  local present, count = { ... }, 0
  for index = 1, select("#", ...) do
    local value = present[index]
    present[index] = nil
    if value then
      count = count + 1
      present[count] = value
    end
  end
  return present
end

---@param text string?
---@return string[] words between its blanks
function lists.words(text)
  local words = {}
  for word in (text or ""):gmatch "%S+" do
    words[#words + 1] = word
  end
  return words
end

---@param list any[]|false|nil
---@param wanted any
---@return integer?
function lists.position(list, wanted)
  for index, item in ipairs(list or {}) do
    if item == wanted then
      return index
    end
  end
end

---A sorted copy, in which items of equal rank keep their order.
---@generic T
---@param list T[]
---@param rank_of fun(item: T): number
---@return T[]
function lists.ranked(list, rank_of)
  local entries = {}
  for index, item in ipairs(list) do
    entries[index] = { item = item, rank = rank_of(item), index = index }
  end
  table.sort(entries, function(a, b)
    return a.rank < b.rank or (a.rank == b.rank and a.index < b.index)
  end)
  return lists.map(entries, function(entry)
    return entry.item
  end)
end

return lists
