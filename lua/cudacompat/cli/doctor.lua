local common = require "cudacompat.cli.common"
local cuda = require "cudacompat"

---@type cudacompat.Command
return {
  declare = function(parser)
    common.declare_snapshot(parser)
    parser:option("--snapshot", "Diagnose a saved machine; - is standard input."):argname "FILE"
    common.declare_gpus(parser)
    parser:flag("--require-gpu", "Having no GPU is an error.")
    common.declare_goal(parser, "Judge only for running, or also for building extensions.")
    common.declare_ignore(parser)
    common.declare_policy(parser)
    common.declare_report(parser)
  end,

  run = function(options)
    return common.judge(options, cuda.doctor)
  end,
}
