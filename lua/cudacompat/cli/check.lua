local common = require "cudacompat.cli.common"
local cuda = require "cudacompat"

---@type cudacompat.Command
return {
  declare = function(parser)
    common.declare_check(parser)
    parser
      :option("-r --requirement", "Judge what this requirements file would install; - is standard input.")
      :target("requirements")
      :argname("FILE")
      :count "*"
    parser:option("--python", "The version of Python to install for."):argname "X.Y"
  end,

  run = function(options)
    return common.judge(options, cuda.check)
  end,
}
