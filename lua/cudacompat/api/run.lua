-- Runs a command with the settings of `env`, and explains its failure from its output and this machine.
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local env = require "cudacompat.toolchain.env"
local environments = require "cudacompat.subjects.environments"
local explain = require "cudacompat.api.explain"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"

local run = {}

---@class cudacompat.Run
---@field status integer as a shell gives it
---@field signal? integer that ended the command
---@field problem? string why it did not start
---@field settings table<string, string> that it ran with
---@field notes string[] on those, or why there are none
---@field report? cudacompat.Report if it failed, and nobody had asked it to end

---@param command string[]
---@return string? folder of an environment that the command works in without its being active
local function environment_of(command)
  local named = lists.position(command, "--python")
  local program = named and command[named + 1] or command[1]
  local is_active = (os.getenv "VIRTUAL_ENV" or "") ~= ""
  if paths.name(command[1]) == "uv" and not named and not is_active then
    program = ".venv/bin/python"
  end
  return paths.folder(program) and environments.of_program(program) or nil
end

---@param command string[]
---@param options cudacompat.EnvOptions
---@return table<string, string>? variables nil only for bad input
---@return string[]|string notes_or_message
---@return string? code
local function settings_for(command, options)
  local variables, notes, code, running = env.compute(maps.merged({ tool = "all" }, options))
  if code == "bad-input" or code == "policy-failed" then
    ---@cast notes string
    return nil, notes, code
  elseif not variables then
    return running or {}, { notes }
  end
  local builds_rock = not options.tool and paths.name(command[1]):find "^luarocks"
  return maps.merged(variables, builds_rock and (env.compute(maps.merged(options, { tool = "torch7" })))),
    notes --[[@as string[] ]]
end

---@param variables table<string, string|false>
---@return table<string, string|false> former
local function set_all(variables)
  local former = {}
  for name, value in pairs(variables) do
    former[name] = os.getenv(name) or false
    core.set_variable(name, value or nil)
  end
  return former
end

---@param command string[]
---@param options? cudacompat.EnvOptions
---@return cudacompat.Run? run
---@return string? message
---@return string? code
function run.command(command, options)
  arguments.check("run", "the command", command, "texts")
  if not command[1] then
    arguments.refuse("run", "there is no command to run")
  end
  options = maps.merged({ env = environment_of(command) }, arguments.options("run", options, env.options))
  local settings, notes, code = settings_for(command, options)
  if not settings then
    ---@cast notes string
    return nil, notes, code
  end
  local former = set_all(settings)
  local ran = core.relay(command)
  local has_failed = ran.status ~= 0 and not ran.was_stopped and not ran.problem
  local stated = { here = true, env = options.env, gpus = options.gpus, driver = options.driver }
  local report = has_failed and explain.run(ran.output, stated, command) or nil
  set_all(former)
  return {
    status = ran.status,
    signal = ran.signal,
    problem = ran.problem and ("%s: %s"):format(command[1], ran.problem),
    settings = settings,
    notes = notes,
    report = report,
  }
end

return run
