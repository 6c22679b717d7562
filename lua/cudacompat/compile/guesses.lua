-- The names that look as if a source declared them as kernels or globals. A right guess saves a second compile, and a
-- wrong one changes no result.
local lists = require "cudacompat.base.lists"

local guesses = {}

local SPACES = { "__device__", "__constant__", "__managed__" }

---Many times faster than gmatch on a long source, since the pattern is tried only where a plain search stops.
---@param source string
---@param word string
---@param pattern string
---@return string[] captures of what follows each use of the word
local function following(source, word, pattern)
  local captures = {}
  local _, last = source:find(word, 1, true)
  while last do
    captures[#captures + 1] = source:match(pattern, last + 1)
    _, last = source:find(word, last + 1, true)
  end
  return captures
end

---@param source string
---@return string[] variables
---@return string[] kernels
function guesses.names_in(source)
  source = source:gsub("//[^\n]*", ""):gsub("/%*.-%*/", ""):gsub("template%s*%b<>[%w_%s]*", "")
  local variables = {}
  for _, space in ipairs(SPACES) do
    for _, declaration in ipairs(following(source, space, "^([^;(){}=#]*)[;={]")) do
      local declarators = declaration:gsub("%b<>", ""):gsub("%b[]", ""):gsub("struct%s*$", "") .. ","
      for name in declarators:gmatch "([%a_][%w_]*)%s*," do
        variables[#variables + 1] = name
      end
    end
  end
  local kernels = lists.filter_map(following(source, "__global__", "^([^;{}#]*)[;{]"), function(head)
    local name = head:gsub("__[%w_]+__%s*%b()", ""):match "^[%w_%s]-void%s+([%a_][%w_]*)%s*%("
    return not lists.position(variables, name) and name
  end)
  return lists.unique(variables), lists.unique(kernels)
end

return guesses
