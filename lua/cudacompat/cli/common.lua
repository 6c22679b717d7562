-- Options that several commands share.
local cuda = require "cudacompat"
local lazy = require "cudacompat.base.lazy"
local output = require "cudacompat.cli.output"

local markdown = lazy "cudacompat.cli.markdown"
local reports = lazy "cudacompat.cli.reports"
local stored = lazy "cudacompat.snapshot.stored"

local common = {}

---@param parser any
function common.declare_places(parser)
  parser
    :option("--env", "Look in this virtual environment, conda prefix, site-packages or R library.")
    :argname "DIR"
  parser:option("--toolkit", "Look in this toolkit."):argname "DIR"
end

---@param parser any
function common.declare_policy(parser)
  parser:mutex(
    parser:option("--policy", "A project's policy, on top of the site's and the user's."):argname "FILE",
    parser:flag("--no-policy", "Leave every policy out.")
  )
end

---A command under another.
---@param parser any
---@param name string
---@param summary string
---@return any parser
function common.declare_task(parser, name, summary)
  local task = parser:command(name, summary)
  output.add_help(task)
  task:flag("--json", "Write JSON.")
  return task
end

---@param parser any
function common.declare_nvrtc(parser)
  parser:option("--nvrtc", "Use this NVRTC: the library, or an install."):argname "PATH"
  common.declare_policy(parser)
  common.declare_places(parser)
end

---@param parser any
function common.declare_snapshot(parser)
  common.declare_places(parser)
  parser
    :option("--cmake-build", "Also ask which nvcc this build folder's CMakeCache.txt holds.")
    :argname "DIR"
  parser
    :option("--timeout", "Seconds that the driver gets to answer (20), and each import to end (120).")
    :argname("SECONDS")
    :convert(tonumber)
  parser:flag("--untrusted", "Load nothing from the environment, so try no compile.")
  parser:flag("--import", "Also import the GPU packages, with the environment's Python.")
  parser:flag("--redact", "Remove user names, host names and UUIDs.")
end

---@param parser any
function common.declare_gpus(parser)
  parser:option("--gpu", "A name or capability; repeat it for several."):target("gpus"):argname("GPU"):count "*"
  parser:option("--driver", "The driver's version, or the CUDA version that nvidia-smi shows."):argname "V"
end

---@param parser any
function common.declare_verbose(parser)
  parser:flag("-v --verbose", "Show every finding in full.")
end

---@param parser any
function common.declare_report(parser)
  common.declare_verbose(parser)
  parser:flag("--markdown", "Write a redacted report to paste into a bug tracker.")
end

---@param parser any
---@param description string
function common.declare_goal(parser, description)
  parser:option("--goal", description):choices { "run", "build" }
end

---@param parser any
function common.declare_ignore(parser)
  parser
    :option(
      "--ignore",
      "A finding's code, or a part, that shall not decide the verdict; repeat it for several."
    )
    :argname("NAME")
    :count "*"
end

---@param parser any
function common.declare_check(parser)
  common.declare_gpus(parser)
  parser:option("--toolkit", "A version or a folder."):argname "V|DIR"
  parser:option("--compiler", "Such as gcc-13, clang-17, msvc-14.36 or msvc-19.36."):argname "C"
  parser
    :option(
      "--framework",
      "Such as pytorch=2.8.0+cu128; with no build, those that fit are listed. Repeat it for several."
    )
    :argname("F")
    :count "*"
  parser:option("--os", "linux, linux-aarch64, wsl or windows."):argname "OS"
  common.declare_goal(parser, "To run, or to build extensions; build if a compiler is named.")
  parser:option("--env", "Judge this environment."):argname "DIR"
  parser:flag("--here", "Take the other facts from this machine.")
  parser:option("--snapshot", "Take the other facts from a saved machine."):argname "FILE"
  common.declare_report(parser)
end

---@param options table the command's
---@param report cudacompat.Report?
---@param message string?
---@param code string?
---@return integer status
function common.show_report(options, report, message, code)
  if not report then
    return output.failure(message, code, options.json)
  elseif options.markdown and options.json then
    return output.failure("--markdown and --json cannot go together", "bad-input", true)
  elseif options.markdown then
    output.line(markdown.of(report, cuda._VERSION, options.snapshot))
    return output.statuses[report.verdict]
  end
  return reports.show(report, options)
end

---Asks a public function for a report, and shows that.
---@param options table the command's
---@param judge fun(options: table): cudacompat.Report?, string?, string?
---@return integer status
function common.judge(options, judge)
  if options.markdown and options.snapshot then -- redaction needs its names, and a pipe can be read only once
    local message, code
    options.snapshot, message, code = stored.open(options.snapshot)
    if message then
      return output.failure(message, code, options.json)
    end
  end
  return common.show_report(options, judge(common.passed(options, "verbose", "file")))
end

---The options that the public function takes: all but the command line's own.
---@param options table
---@param ... string more names to leave out
---@return table
function common.passed(options, ...)
  local passed = {}
  for name, value in pairs(options) do
    passed[name] = value
  end
  if options.no_policy then
    passed.policy = false
  end
  if passed[options.command] == true then -- argparse marks the command under its name, which may be an option's too
    passed[options.command] = nil
  end
  for _, name in ipairs { "command", "json", "markdown", "no_policy", ... } do
    passed[name] = nil
  end
  return passed
end

return common
