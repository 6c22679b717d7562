-- The command line. Each command is a module beside this one: a thin shell over a public function.
local arguments = require "cudacompat.base.arguments"
local cuda = require "cudacompat"
local lists = require "cudacompat.base.lists"
local output = require "cudacompat.cli.output"

local cli = {}

---@class cudacompat.Command
---@field declare fun(parser: any) adds its arguments to an argparse command
---@field run fun(options: table): integer returns the exit status
---@field show? function writes its result, for another command
---@field declare_choice? function adds some of its arguments to another command

local commands = {
  { "doctor", "Say whether CUDA works here, why not, and the smallest fix. The default." },
  { "devices", "List the GPUs." },
  { "toolkits", "List every install of CUDA, best first." },
  { "snapshot", "Write all that doctor looks at, as JSON." },
  { "find", "Print the path of a library, header, tool or libdevice." },
  { "flags", "Print architecture flags that the toolkit accepts and the GPUs can run." },
  { "check", "Say whether a GPU, driver, toolkit, compiler and framework go together." },
  { "explain", "Find the root cause in a log." },
  { "inspect", "Say what GPU code a binary holds, and whether it runs." },
  { "env", "Print the settings that make a tool use the right CUDA." },
  { "run", "Run a command with those settings, and explain it if it fails." },
  { "compile", "Compile CUDA C++ to a cubin or PTX with NVRTC." },
  { "selftest", "Run a kernel on each GPU and check its result." },
  { "cache", "Show or clear the cache of compiled code." },
  { "policy", "Show, try or test a site's policy." },
  { "fleet", "Merge many machines' snapshots, and ask about them all." },
}

local INTERNAL_ERROR = 70

---@param words string[]
---@return table options
local function parse(words)
  local parser = require "argparse"("cudacompat", "Does this GPU, driver and CUDA toolkit work together?")
  parser:command_target "command"
  output.add_help(parser)
  parser:flag("--version", "Show the version and exit."):action(function()
    output.line("cudacompat " .. cuda._VERSION)
    output.exit(0)
  end)
  -- Declaring a command takes longer than `find` needs to answer, so the others are left out.
  local asked = lists.filter(commands, function(command)
    return command[1] == words[1]
  end)
  for _, command in ipairs(asked[1] and asked or commands) do
    local own = parser:command(command[1], command[2])
    output.add_help(own)
    require("cudacompat.cli." .. command[1]).declare(own)
    own:flag("--json", "Write JSON.")
  end
  if not asked[1] then
    parser:add_complete {
      action = function(_, _, shell)
        output.line((parser["get_" .. shell .. "_complete"](parser):gsub("\n$", "")))
        output.exit(0)
      end,
    }
  end
  local parsed, options = parser:pparse(words)
  if not parsed then
    output.note(options)
    output.note(("see `cudacompat %s--help`"):format(asked[1] and words[1] .. " " or ""))
    os.exit(output.statuses["bad-input"])
  end
  return options
end

---@param words string[]
---@return integer status
local function run(words)
  local first = words[1] or "--"
  if
    first:find "^%-"
    and first ~= "-h"
    and first ~= "--help"
    and first ~= "--version"
    and not first:find "^%-%-completion"
  then
    words = lists.join({ "doctor" }, words)
  end
  local options = parse(words)
  return require("cudacompat.cli." .. options.command).run(options)
end

---Runs a command and exits.
---@param words string[]
function cli.main(words)
  ---@diagnostic disable-next-line: param-type-mismatch -- every Lua that is supported has this option
  collectgarbage("setpause", 400) -- a command is soon over, and its memory is small
  local _, status = xpcall(function()
    return run(words)
  end, function(raised)
    local refusal = arguments.refusal(raised)
    output.note(refusal or debug.traceback(tostring(raised), 2))
    return refusal and output.statuses["bad-input"] or INTERNAL_ERROR
  end)
  output.exit(status)
end

return cli
