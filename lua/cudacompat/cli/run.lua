local common = require "cudacompat.cli.common"
local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local env = require "cudacompat.cli.env"
local output = require "cudacompat.cli.output"
local reports = require "cudacompat.cli.reports"
local shell = require "cudacompat.base.shell"

---@param ran cudacompat.Run
---@param options table
local function show(ran, options)
  if options.verbose then
    for _, note in ipairs(ran.notes) do
      output.note(note)
    end
    output.note("the settings were: " .. shell.settings(ran.settings))
  end
  if ran.problem then
    output.note(ran.problem)
  elseif ran.report and options.json then
    output.json(ran.report)
  elseif ran.report then
    output.note(("the command ended with status %d"):format(ran.status))
    reports.show(ran.report, options)
  end
end

---@type cudacompat.Command
return {
  declare = function(parser)
    parser:argument("words", "The command and its arguments, after --."):argname("COMMAND"):args "+"
    env.declare_choice(parser, "all")
    common.declare_verbose(parser)
  end,

  run = function(options)
    output.use_standard_error()
    local ran, message, code = cuda.run(options.words, common.passed(options, "words", "verbose"))
    if not ran then
      return output.failure(message, code, options.json)
    end
    show(ran, options)
    if ran.signal then
      core.end_by_signal(ran.signal)
    end
    os.exit(ran.status)
  end,
}
