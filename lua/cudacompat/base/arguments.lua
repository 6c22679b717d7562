-- Checks what callers pass to the public functions. A mistake raises, and names the argument.
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"

local maps = lazy "cudacompat.base.maps"
local suggest = lazy "cudacompat.base.suggest"

local arguments = {}

---@param name string the public function's
---@param message string
---@param ... any
function arguments.refuse(name, message, ...)
  error(("cuda.%s: " .. message):format(name, ...), 0)
end

---The message of an error that `refuse` raised, or nil for any other error.
---@param raised any
---@return string?
function arguments.refusal(raised)
  return type(raised) == "string" and raised:match "^cuda%.%a+: (.*)" or nil
end

---@param value any
---@return boolean
local function is_text(value)
  return type(value) == "string" and not value:find("\0", 1, true)
end

---@param value any
---@return boolean
local function is_sequence(value)
  if type(value) ~= "table" then
    return false
  end
  local count = 0
  for _ in pairs(value) do
    count = count + 1
    if value[count] == nil then
      return false
    end
  end
  return true
end

---@param value any
---@return boolean
local function is_texts(value)
  local texts = is_sequence(value)
  for _, item in ipairs(texts and value or {}) do
    texts = texts and is_text(item)
  end
  return texts
end

---@param limit number
---@return fun(value: any): boolean
local function is_whole_below(limit)
  return function(value)
    return type(value) == "number" and value >= 0 and value < limit and value % 1 == 0
  end
end

---@param wanted string
---@return fun(value: any): boolean
local function is_type(wanted)
  return function(value)
    return type(value) == wanted
  end
end

---@type table<string, { [1]: string, [2]: fun(value: any): any }>
local kinds = {
  boolean = { "true or false", is_type "boolean" },
  table = { "a table", is_type "table" },
  callable = { "a function", is_type "function" },
  file = {
    "an open file",
    function(value)
      return io.type(value) == "file"
    end,
  },
  off = {
    "false",
    function(value)
      return value == false
    end,
  },
  bytes = { "a string", is_type "string" },
  text = { "a string", is_text },
  texts = { "a list of strings", is_texts },
  path = {
    "a path",
    function(value)
      return is_text(value) and value ~= ""
    end,
  },
  version = {
    'a version in a string, such as "12.4"',
    function(value)
      return is_text(value) and core.satisfies(value, "0") ~= nil
    end,
  },
  range = {
    'a range of versions such as ">=11.8, <13"',
    function(value)
      return is_text(value) and core.satisfies("0", value) ~= nil
    end,
  },
  seconds = {
    "a positive number of seconds",
    function(value)
      return type(value) == "number" and value > 0
    end,
  },
  index = { "a whole number from 0 up", is_whole_below(2 ^ 31) },
  integer = {
    "a whole number",
    function(value)
      return type(value) == "number" and is_whole_below(2 ^ 31)(math.abs(value))
    end,
  },
  count = { "a length", is_whole_below(2 ^ 53) },
  sequence = { "a list with no gaps", is_sequence },
  address = {
    "a light userdata or an address",
    function(value)
      local is_light = type(value) == "userdata" and not getmetatable(value)
      return is_light or type(value) == "cdata" or is_whole_below(2 ^ 53)(value)
    end,
  },
  any = {
    "anything",
    function()
      return true
    end,
  },
}

---@param value any
---@return string
function arguments.described(value)
  if type(value) == "string" then
    return ("%q"):format(core.strip_secrets(value):sub(1, 80))
  end
  return type(value) == "number" and tostring(value) or type(value)
end

---@param name string the public function's
---@param what string the argument's name
---@param value any
---@param kind string|string[] kinds joined by "|", or a list of the values allowed
function arguments.check(name, what, value, kind)
  if kinds[kind] and kinds[kind][2](value) then
    return
  end
  local expected = {}
  if type(kind) == "table" then
    for index, allowed in ipairs(kind) do
      if value == allowed then
        return
      end
      expected[index] = allowed
    end
  else
    for one in kind:gmatch "[^|]+" do
      if kinds[one][2](value) then
        return
      end
      expected[#expected + 1] = kinds[one][1]
    end
  end
  arguments.refuse(
    name,
    "%s must be %s, not %s",
    what,
    table.concat(expected, " or "),
    arguments.described(value)
  )
end

---For a method in Lua, of a handle whose others are in C.
---@param name string the public function that makes such handles
---@param self any
---@param harmless_method function
function arguments.check_handle(name, self, harmless_method)
  local survived, problem = pcall(harmless_method, self)
  if not survived then
    arguments.refuse(name, "%s", problem:match "%((.*)%)$" or problem)
  end
end

---Makes a class's methods refuse another `self`, as when `.` is written for `:`.
---@param name string the public function that makes its objects
---@param class table
function arguments.guard_methods(name, class)
  for key, method in pairs(class) do
    class[key] = type(method) ~= "function" and method
      or function(self, ...)
        if getmetatable(self) ~= class then
          arguments.refuse(
            name,
            "self must be what cuda.%s returns, not %s; write x:%s(...)",
            name,
            type(self),
            key
          )
        end
        return method(self, ...)
      end
  end
end

---@generic T
---@param name string the public function's
---@param options T?
---@param allowed table<string, string|string[]> each option's kind
---@return T
function arguments.options(name, options, allowed)
  if options == nil then
    return {}
  end
  arguments.check(name, "options", options, "table")
  for key, value in pairs(options) do
    if not allowed[key] then
      local known = maps.sorted_keys(allowed)
      local hint = suggest.hint(tostring(key), known)
      arguments.refuse(name, "unknown option '%s'%s", tostring(key), hint)
    end
    arguments.check(name, key, value, allowed[key])
  end
  return options
end

return arguments
