-- Runs a policy's code with no way to reach files or programs, and not for ever. This guards against
-- mistakes, and not against a hostile author.
local bounded = require "cudacompat.policy.bounded"
local core = require "cudacompat.base.core"
local maps = require "cudacompat.base.maps"
local versions = require "cudacompat.base.versions"

local sandbox = {}

local MOST_INSTRUCTIONS, MOST_SECONDS, MOST_MEGABYTES = 1e7, 5, 32
local BEYOND_ASCII = "near a character that is not ASCII, such as a curly quote or a no-break space"
local STRIDE = 10 -- short, since a string that doubles fills the memory in a hundred instructions
local jit, setfenv, loadstring = rawget(_G, "jit"), rawget(_G, "setfenv"), rawget(_G, "loadstring") -- Lmod's globals are strict

---@return table
local function environment()
  local names = {
    cuda = { satisfies = versions.satisfies },
    string = maps.copy(bounded.string),
    table = maps.copy(bounded.table),
    math = maps.copy(math),
    assert = assert,
    error = error,
    ipairs = ipairs,
    next = next,
    pairs = pairs,
    select = select,
    tonumber = tonumber,
    tostring = tostring,
    type = type,
  }
  return setmetatable(names, {
    __index = function(_, name)
      error(("there is no '%s' in a policy"):format(tostring(name)), 2)
    end,
  })
end

---@param thread thread
---@return integer? line of the policy that the thread has reached
local function line_of(thread)
  for level = 0, 100 do
    local frame = debug.getinfo(thread, level, "Sl")
    -- LuaJIT knows no line in a call that overflowed the stack.
    if not frame or frame.source == "=policy" and frame.currentline > 0 then
      return frame and frame.currentline
    end
  end
end

---@return fun(): string? passed_limit to be called every STRIDE instructions
local function new_watch()
  local clock, looks = core.clock, 0
  local deadline, most_kilobytes = clock() + MOST_SECONDS, collectgarbage "count" + MOST_MEGABYTES * 1024
  return function()
    looks = looks + 1
    if looks * STRIDE > MOST_INSTRUCTIONS then
      return ("%d instructions"):format(MOST_INSTRUCTIONS)
    elseif clock() > deadline then -- at every look, as one instruction may be a long call of C
      return ("%d seconds"):format(MOST_SECONDS)
    elseif
      collectgarbage "count" > most_kilobytes
      and collectgarbage()
      and collectgarbage "count" > most_kilobytes
    then
      return ("%d MB"):format(MOST_MEGABYTES)
    end
  end
end

---@param path string the file that the function is from
---@param code function
---@param ... any
---@return boolean survived
---@return any ... its results, or the error with the file's name in full and its line
function sandbox.call(path, code, ...)
  local thread, passed_limit, line = coroutine.create(code), new_watch(), nil
  local hook, mask, count = debug.gethook()
  debug.sethook(thread, function()
    local limit = passed_limit()
    if limit and coroutine.running() == thread then -- LuaJIT has one hook for all threads
      line = line_of(thread) -- and forgets the line once a hook has raised
      error("it ran past the limit of " .. limit, 0)
    end
  end, "", STRIDE)
  local strings = getmetatable ""
  local methods = strings.__index
  strings.__index = bounded.string
  local _, survived, first, second = core.call_capped(MOST_MEGABYTES * 2 ^ 20, coroutine.resume, thread, ...)
  strings.__index = methods
  debug.sethook(thread)
  if jit and type(hook) == "function" then
    debug.sethook(hook, mask, count)
  end
  if survived == true then
    return true, first or nil, second
  elseif tostring(first):find "not enough memory" or tostring(first):find "too large" then
    first = ("it ran past the limit of %d MB"):format(MOST_MEGABYTES)
  end
  line = line or line_of(thread)
  return false,
    ("%s:%s %s"):format(
      path,
      line and line .. ":" or "",
      (tostring(first):gsub("^policy:%d+: ", ""):gsub("^.-bounded%a*%.?%a*:%d+: ", ""))
    )
end

---@param path string
---@param text string
---@return any value that the text returns
---@return string? problem
function sandbox.run(path, text)
  if text:find "^\27" or text:find("\0", 1, true) then
    return nil, ("%s: it must be Lua source in UTF-8, and is compiled or has a zero byte"):format(path)
  end
  -- In a protected call, or a caller's handler would add its traceback to an error of nesting.
  local _, chunk, problem = pcall(setfenv and loadstring or load, text, "=policy", "t", environment())
  chunk = chunk and setfenv and setfenv(chunk, environment()) or chunk
  if not chunk then
    return nil,
      ("%s:%s"):format(path, (tostring(problem):gsub("^policy:", ""):gsub("near '<\\%d+>'", BEYOND_ASCII)))
  elseif jit then
    jit.off(chunk, true) -- compiled code does not count its instructions
  end
  local survived, value = sandbox.call(path, chunk)
  return survived and value or nil, not survived and value or nil
end

return sandbox
