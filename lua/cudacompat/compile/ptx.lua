-- What a program's PTX tells of it.
local lists = require "cudacompat.base.lists"

local ptx = {}

-- The driver supplies these as it loads a module.
local system_calls = { vprintf = true, malloc = true, free = true, __assertfail = true }

---@param code string
---@return string[] symbols of the functions that another object has to supply
function ptx.undefined(code)
  local symbols = {}
  for declaration in code:gmatch "\n%.extern %.func([^;]*)" do
    local symbol = declaration:gsub("^%s*%b()", ""):match "[%w_$]+"
    symbols[#symbols + 1] = not system_calls[symbol] and symbol or nil
  end
  return symbols
end

---@param code string
---@return string[] symbols that no other object may define
function ptx.exported(code)
  local symbols = {}
  for line, kind in code:gmatch "\n(%.visible %.(%l+)[^=;{]*)" do
    local is_function = kind == "entry" or kind == "func"
    local symbol = is_function and line:gsub("%.func%s*%b()", ".func "):match "([%w_$]+)%s*%("
      or line:match " ([%w_$]+)[%[%]%d]* ?$"
    symbols[#symbols + 1] = symbol
  end
  return lists.unique(symbols)
end

---@param code string
---@return table<string, string> bodies by symbol
local function functions_in(code)
  local bodies = {}
  for _, keyword in ipairs { "%.entry", "%.func" } do
    for head, opening in code:gmatch(keyword .. "([^{;]*)()") do
      local symbol = head:gsub("^%s*%b()", ""):match "[%w_$]+"
      if symbol and code:sub(opening, opening) == "{" then
        bodies[symbol] = code:match("^%b{}", opening)
      end
    end
  end
  return bodies
end

---A grid-wide wait reads a register that only a cooperative launch fills, and traps if it is empty.
---@param code string
---@param kernel string its symbol
---@return "needed"|"possible"|nil
function ptx.cooperation(code, kernel)
  if not code:find("%envreg", 1, true) then
    return nil
  end
  local bodies, reached, seen = functions_in(code), { kernel }, { [kernel] = true }
  for _, symbol in ipairs(reached) do
    for word in (bodies[symbol] or ""):gmatch "[%w_$]+" do
      if bodies[word] and not seen[word] then
        reached[#reached + 1], seen[word] = word, true
      end
    end
  end
  local body = table.concat(lists.filter_map(reached, function(symbol)
    return bodies[symbol]
  end))
  if body:find "%%envreg[12]%f[%D]" then
    return body:find "%strap;" and "needed" or "possible"
  end
end

return ptx
