-- string.gmatch for a pattern that starts with fixed text. It is many times faster on a long source, since
-- the pattern is tried only where a plain search has found that text.

---@param text string
---@param start string plain
---@param pattern string what follows it, anchored with "^"
---@return string[] captures the first of each match
return function(text, start, pattern)
  local captures = {}
  local _, last = text:find(start, 1, true)
  while last do
    captures[#captures + 1] = text:match(pattern, last + 1)
    _, last = text:find(start, last + 1, true)
  end
  return captures
end
