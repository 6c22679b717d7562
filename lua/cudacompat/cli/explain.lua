local common = require "cudacompat.cli.common"
local cuda = require "cudacompat"

---@type cudacompat.Command
return {
  declare = function(parser)
    parser:argument("file", "A build log, a traceback or a bug report; by default standard input."):args "?"
    common.declare_check(parser)
  end,

  run = function(options)
    local file, problem = io.stdin, nil ---@type file*?, string?
    if options.file and options.file ~= "-" then
      file, problem = io.open(options.file, "rb")
    elseif options.snapshot == "-" then
      return common.show_report(
        options,
        nil,
        "the log and the snapshot cannot both be standard input",
        "bad-input"
      )
    end
    if not file then
      return common.show_report(options, nil, "cannot read " .. problem, "bad-input")
    end
    return common.judge(options, function(passed)
      return cuda.explain(file, passed)
    end)
  end,
}
