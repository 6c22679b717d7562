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

---@class cudacompat.Entry
---@field symbol string
---@field sizes integer[]
---@field is_number boolean[] and so no struct

---@param code string
---@return cudacompat.Entry[] kernels that it defines, with the bytes of each parameter
function ptx.entries(code)
  local entries = {}
  for symbol, list, ending in code:gmatch "%.entry%s+([%w_$]+)%s*(%b())[^{;]*([{;])" do
    local sizes, is_number = {}, {}
    for parameter in list:gmatch "%.param[^,]*" do
      sizes[#sizes + 1] = math.floor(parameter:match "%.[bsuf](%d+)" / 8)
        * tonumber(parameter:match "%[(%d+)%]" or 1)
      is_number[#sizes] = not parameter:find "%["
    end
    entries[#entries + 1] = ending == "{" and { symbol = symbol, sizes = sizes, is_number = is_number } or nil
  end
  return entries
end

---@param code string
---@return string[] symbols of the variables that it defines in global and constant memory
function ptx.variables(code)
  local symbols = {}
  for head in code:gmatch "\n(%.[cgvw][^=;[\n]*)" do
    local is_variable = head:find "%.global " or head:find "%.const "
    symbols[#symbols + 1] = is_variable and head:match "(%S+)%s*$" or nil
  end
  return symbols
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

---@param bodies table<string, string>
---@param kernel string
---@return string code of the kernel, and of all that it calls
local function reached_from(bodies, kernel)
  local reached, seen = { bodies[kernel] }, { [kernel] = true }
  for _, body in ipairs(reached) do
    for word in body:gmatch "[%w_$]+" do
      if bodies[word] and not seen[word] then
        reached[#reached + 1], seen[word] = bodies[word], true
      end
    end
  end
  return table.concat(reached)
end

---What a kernel asks of its launch.
---@class cudacompat.LaunchDemands
---@field cooperation? "needed"|"possible"
---@field dynamic_shared? boolean

---@param code string
---@return boolean
function ptx.has_demands(code)
  return (code:find("%envreg", 1, true) or code:find(".extern .shared", 1, true)) ~= nil
end

---A grid-wide wait reads a register that only a cooperative launch fills, and traps if it is empty.
---@param code string
---@return fun(kernel: string): cudacompat.LaunchDemands
function ptx.demands(code)
  local bodies, dynamic = ptx.has_demands(code) and functions_in(code) or {}, {}
  for symbol in (next(bodies) and code or ""):gmatch "%.extern %.shared [^;]-([%w_$]+)%[%]" do
    dynamic[#dynamic + 1] = "[^%w_$]" .. symbol:gsub("%$", "%%$") .. "[^%w_$]"
  end
  return function(kernel)
    local body = reached_from(bodies, kernel)
    return {
      cooperation = body:find "%%envreg[12]%f[%D]" and (body:find "%strap;" and "needed" or "possible")
        or nil,
      dynamic_shared = lists.any(dynamic, function(pattern)
        return body:find(pattern)
      end) or nil,
    }
  end
end

return ptx
