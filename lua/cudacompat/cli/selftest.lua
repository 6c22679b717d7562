local common = require "cudacompat.cli.common"
local cuda = require "cudacompat"
local reports = require "cudacompat.cli.reports"

---@type cudacompat.Command
return {
  declare = function(parser)
    common.declare_nvrtc(parser)
    parser
      :option("--timeout", "Seconds for all of it; without it, each GPU has 60.")
      :argname("SECONDS")
      :convert(tonumber)
  end,

  run = function(options)
    local report = cuda.selftest(common.passed(options))
    return reports.show(report, { json = options.json, verbose = true })
  end,
}
