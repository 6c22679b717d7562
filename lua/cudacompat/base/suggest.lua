-- "Did you mean" for names that people mistype.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"

local suggest = {}

local LONGEST_WORD = 64

---Edits from one word to the other, where swapping two neighbours is one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local rows = { [0] = {} }
  for k = 0, #b do
    rows[0][k] = k
  end
  for i = 1, #a do
    local row, above = { [0] = i }, rows[i - 1]
    for k = 1, #b do
      row[k] = math.min(above[k] + 1, row[k - 1] + 1, above[k - 1] + (a:byte(i) == b:byte(k) and 0 or 1))
      if i > 1 and k > 1 and a:byte(i) == b:byte(k - 1) and a:byte(i - 1) == b:byte(k) then
        row[k] = math.min(row[k], rows[i - 2][k - 2] + 1)
      end
    end
    rows[i] = row
  end
  return rows[#a][#b]
end

---The end of a message: "; did you mean ...?", or nothing if no name is near.
---@param word string
---@param names string[]
---@param spell? fun(name: string): string what of a name to compare with
---@return string
function suggest.hint(word, names, spell)
  local distances = {}
  local near = lists.filter(#word <= LONGEST_WORD and names, function(name)
    distances[name] = distance(core.lower(word), (spell or core.lower)(name))
    return distances[name] <= math.max(1, math.floor((#word + 1) / 3))
  end)
  near = lists.ranked(near, function(name)
    return distances[name]
  end)
  return near[1] and ("; did you mean %s?"):format(table.concat(near, ", ", 1, math.min(#near, 4))) or ""
end

return suggest
