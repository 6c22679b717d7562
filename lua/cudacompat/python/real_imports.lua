-- Imports packages for real, each in a child process of the environment's own Python.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"

local real_imports = {}

real_imports.TIME_LIMIT = 120

local KEPT_BYTES, PASSED = 4000, "cudacompat: imported"

-- Its arguments are a statement, a module or two, and files. Some packages go on when their own library does not
-- load, so those files are opened too.
local SCRIPT = ([[
import os, sys
os.dup2(1, 2)
sys.path[:] = [entry for entry in sys.path if entry]
import ctypes, importlib
statement, words = sys.argv[1], sys.argv[2:]
del sys.argv[1:]
for word in words:
    if os.path.isabs(word):
        ctypes.CDLL(word)
    elif not getattr(importlib.import_module(word), "__file__", None):
        raise ImportError(word + " is only an empty folder")
exec(statement)
sys.stdout.flush()
os.write(1, b"\n%s\n")
os._exit(0)
]]):format(PASSED)

---@class cudacompat.ImportResult
---@field passed boolean
---@field output? string the end of what it printed, if it failed
---@field ending? "timed-out"|"killed"|"not-started"
---@field reason? string

---@param python string
---@param words string[] modules to import and files to open, in order
---@param statement string? to run after them
---@param seconds number?
---@return cudacompat.ImportResult
function real_imports.run(python, words, statement, seconds)
  local command = lists.join({ python, "-c", SCRIPT, statement or "" }, words)
  local output, ending, reason = core.run(command, seconds or real_imports.TIME_LIMIT)
  if output:find("\n" .. PASSED, 1, true) then
    return { passed = true }
  end
  return {
    passed = false,
    output = core.clean_log(output, "\n", true):sub(-KEPT_BYTES),
    ending = ending ~= "exited" and ending or nil,
    reason = reason,
  }
end

return real_imports
