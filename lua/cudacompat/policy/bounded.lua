-- Lua's string and table libraries for a policy. A count hook cannot stop a function of C's, so what
-- might take long there is first done in Lua, where the hook counts it.
local maps = require "cudacompat.base.maps"

local bounded = {}

local jit = rawget(_G, "jit")
if jit then
  jit.off(true, true) -- compiled code does not count its instructions
end

local find, match, sub = string.find, string.match, string.sub

-- C does this many steps in a few milliseconds.
local HARMLESS_STEPS = 1e6

---@alias cudacompat.PatternItem { text: string, repeats: string, capture: integer? }

---@param pattern string
---@param at integer
---@return string text of the item that starts there, without its quantifier
local function item_at(pattern, at)
  local set_start = match(pattern, "^%%f%[%^?()", at) or match(pattern, "^%[%^?()", at)
  if not set_start then
    return match(pattern, "^%%b..", at) or match(pattern, "^%%?.", at)
  end
  local stop = set_start
  repeat
    stop = stop + (sub(pattern, stop, stop) == "%" and 2 or 1)
  until stop > #pattern or sub(pattern, stop, stop) == "]"
  return sub(pattern, at, stop)
end

---@param pattern string without its anchor
---@return cudacompat.PatternItem[]
local function items_of(pattern)
  local items, at, open, captures = {}, 1, {}, 0
  while at <= #pattern do
    local text = item_at(pattern, at)
    local takes_quantifier = not find(text, "^[()]") and not find(text, "^%%[bf%d]")
    local item = { text = text, repeats = takes_quantifier and match(pattern, "^[*+?-]", at + #text) or "" }
    if text == "(" then
      captures = captures + 1
      open[#open + 1], item.capture = captures, captures
    elseif text == ")" then
      item.capture = table.remove(open) or 0
    end
    items[#items + 1], at = item, at + #text + #item.repeats
  end
  return items
end

---@param subject string
---@param items cudacompat.PatternItem[]
---@return fun(at: integer, index: integer): integer? the end of a match of the items from `index` on
local function matcher(subject, items)
  local starts, stops, is_position = {}, {}, {}
  local function from(at, index)
    local item = items[index]
    if not item or item.text == "$" and item.repeats == "" and not items[index + 1] then
      return (not item or at > #subject) and at or nil
    elseif item.capture then
      (item.text == "(" and starts or stops)[item.capture] = at
      is_position[item.capture] = item.text == ")" and (items[index - 1] or {}).text == "("
      return from(at, index + 1)
    end
    local earlier = tonumber(match(item.text, "^%%(%d)") or "")
    if is_position[earlier] then
      return nil
    end
    local text = earlier
      and string.gsub(sub(subject, starts[earlier] or 1, (stops[earlier] or 1) - 1), "%p", "%%%0")
    local single = "^" .. (text or item.text) .. "()"
    if item.repeats == "" then
      local after = match(subject, single, at)
      for _ = at, find(item.text, "^%%b") and (after or #subject) or 0, 100 do -- so that its scan is counted
      end
      return after and from(after, index + 1)
    end
    local least, most = item.repeats == "+" and at + 1 or at, at
    while (item.repeats ~= "?" or most == at) and find(subject, single, most) do
      local stop = item.repeats == "-" and from(most, index + 1)
      if stop then
        return stop
      end
      most = most + 1
    end
    for after = most, item.repeats == "-" and most or least, -1 do
      local stop = from(after, index + 1)
      if stop then
        return stop
      end
    end
  end
  return from
end

---What string.find does, in Lua.
---@param subject string
---@param pattern string
---@param at integer
---@param finds_all? boolean it goes on to the end, and returns nothing
---@return integer? first
---@return integer? last
function bounded.find_slowly(subject, pattern, at, finds_all)
  local is_anchored = find(pattern, "^^") ~= nil
  local from = matcher(subject, items_of(is_anchored and sub(pattern, 2) or pattern))
  while at <= #subject + 1 do
    local stop = from(at, 1)
    if stop and (is_anchored or not finds_all) then
      return at, stop - 1
    elseif is_anchored then
      return nil
    end
    at = math.max(stop or at, at + 1)
  end
end

---Backtracks as Lua's own matcher would, unless that cannot take long.
---@param subject any
---@param pattern any
---@param start any
---@param finds_all? boolean
local function rehearse(subject, pattern, start, finds_all)
  if type(subject) ~= "string" or type(pattern) ~= "string" then
    return
  end
  local is_anchored = find(pattern, "^^") ~= nil
  local choices = select(2, string.gsub(string.gsub(pattern, "%%[^b%d]", ""), "[*+?%%-]", ""))
  if
    (#subject + 2) ^ (choices + (is_anchored and 0 or 1)) * #pattern
    <= HARMLESS_STEPS * (choices == 0 and 100 or 1)
  then
    return
  end
  local at = math.floor(tonumber(start) or 1)
  bounded.find_slowly(subject, pattern, math.max(at < 0 and #subject + at + 1 or at, 1), finds_all)
end

---@param steps any
local function count(steps)
  for _ = 1, tonumber(steps) or 0, 100 do -- the hook does the rest
  end
end

bounded.string = maps.without(string, "dump")
bounded.table = maps.copy(table)

function bounded.string.find(subject, pattern, start, plain)
  if not plain then
    rehearse(subject, pattern, start)
  elseif type(subject) == "string" and type(pattern) == "string" then
    count(#subject * #pattern / 100)
  end
  return find(subject, pattern, start, plain)
end

function bounded.string.match(subject, pattern, start)
  rehearse(subject, pattern, start)
  return match(subject, pattern, start)
end

function bounded.string.gmatch(subject, pattern, ...)
  rehearse(subject, pattern, ..., true)
  return string.gmatch(subject, pattern, ...)
end

function bounded.string.gsub(subject, pattern, ...)
  rehearse(subject, pattern, 1, true)
  return string.gsub(subject, pattern, ...)
end

function bounded.string.rep(text, times, ...)
  count(text == "" and times)
  return string.rep(text, times, ...)
end

---@param a any
---@param b any
---@return boolean
local function precedes(a, b)
  return a < b
end

function bounded.table.sort(list, order)
  local is_in_c = type(order) == "function" and debug.getinfo(order, "S").what == "C"
  table.sort(list, order == nil and precedes or is_in_c and function(a, b)
    return (order(a, b))
  end or order)
end

local move = rawget(table, "move")
bounded.table.move = move
  and function(list, first, last, ...)
    count((tonumber(last) or 0) - (tonumber(first) or 0))
    return move(list, first, last, ...)
  end

return bounded
