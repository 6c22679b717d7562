local common = require "cudacompat.cli.common"
local cuda = require "cudacompat"
local flags = require "cudacompat.toolchain.flags"
local plans = require "cudacompat.cli.plans"

---@type cudacompat.Command
return {
  declare = function(parser)
    common.declare_gpus(parser)
    common.declare_policy(parser)
    parser:option("--arch", "A list in any tool's spelling, or all, all-major or native."):argname "LIST"
    parser:option("--from", "Whose rules say which items of the list carry PTX."):choices(flags.dialects)
    parser
      :option("--toolkit", "A version or a folder. By default, the one that the format's tool runs.")
      :argname "V|DIR"
    parser:option("--env", "Take the toolkit from this environment."):argname "DIR"

    parser:flag("--adapt", "Lower or leave out targets that the toolkit lacks.")
    parser:option("--format", "Whose spelling to print (nvcc)."):choices(flags.formats)
  end,

  run = function(options)
    return plans.show(options, cuda.flags(common.passed(options)))
  end,
}
