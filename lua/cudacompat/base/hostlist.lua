-- Slurm's lists of nodes, such as "v[01-40,50],login". They are compared range by range, and not name by name.
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local hostlist = { MOST_NAMES = 200000 }

---Ranges of numbers, by the text around the number and the count of its digits.
---@alias cudacompat.NodeSet table<string, integer[][]>

---Gets the names from prefix .. low .. suffix to high, of `width` digits; with width 0, the prefix alone.
---@alias cudacompat.RangeVisitor fun(prefix: string, suffix: string, width: integer, low: integer, high: integer): any

---@param name string
---@param visit cudacompat.RangeVisitor
---@return any
local function visit_name(name, visit)
  local prefix, digits, suffix = name:match "^(.-)(%d+)(%D*)$"
  if not digits or #digits > 9 then
    return visit(name, "", 0, 0, 0)
  end
  local number = tonumber(digits) --[[@as integer]]
  return visit(prefix, suffix, #digits, number, number)
end

---@param item string one entry, with any brackets
---@param visit cudacompat.RangeVisitor
---@param budget { left: integer }
---@return any stopped what the visitor returned; "bad" for an entry that cannot be read
local function visit_item(item, visit, budget)
  local prefix, ranges, suffix = item:match "^([^][]*)%[([^][]+)%](.*)$"
  budget.left = budget.left - 1
  if not prefix or budget.left < 0 then
    return (budget.left < 0 or #item > 255 or item:find "[^%w._-]") and "bad" or visit_name(item, visit)
  end
  local is_last_number = not prefix:find "%d$" and not suffix:find "[^%a._-]" and not prefix:find "[^%w._-]"
  for range in (ranges .. ","):gmatch "([^,]*)," do
    local first, dash, last = range:match "^(%d+)(%-?)(%d*)$"
    local low, high = tonumber(first or ""), tonumber(dash == "" and first or last or "")
    if not low or not high or high < low or high >= 1e9 or #first > 9 then
      return "bad"
    end
    while low <= high do
      local digits = ("%0" .. #first .. "d"):format(low)
      local top = is_last_number and math.min(high, math.floor(10 ^ #digits) - 1) or low
      budget.left = budget.left - (top - low)
      local stopped
      if budget.left < 0 then
        return "bad"
      elseif is_last_number then
        stopped = visit(prefix, suffix, #digits, low, top)
      else
        stopped = visit_item(prefix .. digits .. suffix, visit, budget)
      end
      if stopped then
        return stopped
      end
      low = top + 1
    end
  end
end

---@param text string
---@param visit cudacompat.RangeVisitor stops it by returning something
---@param most? integer names
---@return any stopped
local function each_range(text, visit, most)
  local budget, at = { left = most or hostlist.MOST_NAMES }, 1
  while at <= #text do
    local last = at - 1
    repeat -- a comma inside brackets does not end an entry
      local stop = text:find("[, []", last + 1) or #text + 1
      local opens = text:sub(stop, stop) == "["
      last = opens and (text:find("]", stop, true) or #text) or stop - 1
    until not opens
    local stopped = last >= at and visit_item(text:sub(at, last), visit, budget)
    if stopped then
      return stopped
    end
    at = last + 2
  end
end

---@param text string
---@param most? integer names
---@return cudacompat.NodeSet? set nil if it is no list of nodes
function hostlist.parse(text, most)
  local set = {}
  local bad = each_range(text, function(prefix, suffix, width, low, high)
    local key = prefix .. width .. "\n" .. suffix
    set[key] = set[key] or {}
    table.insert(set[key], { low, high })
  end, most)
  return not bad and set or nil
end

---@param set cudacompat.NodeSet
---@param text string
---@return boolean
function hostlist.overlaps(set, text)
  return true
    == each_range(text, function(prefix, suffix, width, low, high)
      for _, range in ipairs(set[prefix .. width .. "\n" .. suffix] or {}) do
        if range[1] <= high and low <= range[2] then
          return true
        end
      end
    end)
end

---@param set cudacompat.NodeSet
---@param text string
---@return integer shared how many of its nodes are in the set
---@return integer all
function hostlist.count_in(set, text)
  local shared, all = 0, 0
  each_range(text, function(prefix, suffix, width, low, high)
    all = all + high - low + 1
    for _, range in ipairs(set[prefix .. width .. "\n" .. suffix] or {}) do
      shared = shared + math.max(0, math.min(high, range[2]) - math.max(low, range[1]) + 1)
    end
  end)
  return shared, all
end

---@param text string
---@return string[]? names nil if it is no list of nodes
function hostlist.expand(text)
  local names = {}
  local bad = each_range(text, function(prefix, suffix, width, low, high)
    for number = low, high do
      names[#names + 1] = width == 0 and prefix or prefix .. ("%0" .. width .. "d"):format(number) .. suffix
    end
  end)
  return not bad and names or nil
end

---@param numbers string[] as written
---@return string
local function ranges_of(numbers)
  table.sort(numbers, function(a, b)
    return #a < #b or #a == #b and a < b
  end)
  local ranges, first = {}, numbers[1]
  for index, digits in ipairs(numbers) do
    local following = numbers[index + 1]
    if following ~= ("%0" .. #first .. "d"):format(tonumber(digits) + 1) then
      ranges[#ranges + 1], first = first == digits and first or first .. "-" .. digits, following
    end
  end
  return numbers[2] and "[" .. table.concat(ranges, ",") .. "]" or numbers[1]
end

---@param names string[]
---@return string
function hostlist.compress(names)
  local numbers = {}
  for _, name in ipairs(names) do
    visit_name(name, function(prefix, suffix, width)
      local key = prefix .. (width > 0 and "\n" .. suffix or "")
      numbers[key] = numbers[key] or {}
      table.insert(numbers[key], name:sub(#prefix + 1, #prefix + width))
    end)
  end
  return table.concat(
    lists.filter_map(maps.sorted_keys(numbers), function(key)
      return key:find "\n" and (key:gsub("\n", ranges_of(numbers[key]))) or key
    end),
    ","
  )
end

return hostlist
