-- Loads the C module. A build for another Lua fails before any of its own code can run, with an
-- error about symbols, so the explanation has to be given here.
local lua_path = package.path
package.path = "" -- or Lua would first try ./cudacompat/core.lua
local loaded, core = pcall(require, "cudacompat.core")
package.path = lua_path

if not loaded then
  local reason = tostring(core)
  if reason:find "undefined symbol: lua" or reason:find "version mismatch" or reason:find "incompatible" then
    local message =
      "cudacompat.core was built for another Lua, and this is %s; build it with -DCUDACOMPAT_LUA=%s (%s)"
    reason = message:format(_VERSION, _VERSION:match "%d+%.%d+", (reason:gsub("%s+", " ")))
  end
  error(reason, 0)
end

return core --[[@as cudacompat.Core]]
