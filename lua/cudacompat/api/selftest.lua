-- Compiles and runs a kernel on each GPU, in the probe, and checks every element of its result.
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local driver_query = require "cudacompat.snapshot.driver_query"
local hardware = require "cudacompat.snapshot.hardware"
local lists = require "cudacompat.base.lists"
local nvrtc = require "cudacompat.compile.nvrtc"
local rules = require "cudacompat.rules"

local selftest = {}

local TIME_LIMIT = 60

---@class cudacompat.SelftestOptions: cudacompat.NvrtcPlaces
---@field timeout? number seconds for all of it; by default each GPU has the time limit to itself

---@param report cudacompat.Report gets a layer, and a finding unless the GPU passed
---@param gpu cudacompat.Gpu
---@param job cudacompat.CompileJob
---@param options cudacompat.SelftestOptions
---@param time { allowed: number, to_start: number } seconds; the second is what the driver took before
local function try_gpu(report, gpu, job, options, time)
  local label = ("%d: %s (%s)"):format(gpu.index, gpu.name, gpu.capability)
  local choices, message, code = nvrtc.choices(options, job)
  local chosen = choices and choices[1]
  local failure = chosen and driver_query.trial(chosen.nvrtc, chosen.target, time.allowed, gpu.index) or {}
  if chosen and not failure.call then
    local summary = ("%s: every element is right, with %s from NVRTC %s"):format(
      label,
      chosen.target,
      chosen.nvrtc.version
    )
    return table.insert(report.stack, { layer = "gpu", status = "ok", summary = summary })
  end
  -- Without a compiler, or the time to start the driver, nothing has been learnt about the GPU.
  local is_rushed = failure.ending == "timed-out" and time.allowed < 2 * time.to_start
  local untried = not chosen or failure.stage == "compile" or failure.ending == "not-started" or is_rushed
  local ending_code = untried and not is_rushed and "nvrtc-failed" or "driver-unresponsive"
  local reason = is_rushed and "its share of --timeout is too short" or "no kernel could be compiled for it"
  table.insert(report.stack, { layer = "gpu", status = untried and "unknown" or "broken", summary = label })
  table.insert(report.findings, {
    code = code or failure.finding or ending_code,
    severity = untried and "warning" or "error",
    summary = untried and ("GPU %d was not tested, since %s."):format(gpu.index, reason)
      or ("GPU %d failed in %s."):format(gpu.index, failure.call),
    evidence = { message or failure.error },
    fixes = {},
  })
  report.verdict = (not untried or report.verdict == "broken") and "broken" or "unknown"
end

---@param options? cudacompat.SelftestOptions
---@return cudacompat.Report
function selftest.run(options)
  options = arguments.options(
    "selftest",
    options,
    { timeout = "seconds", nvrtc = "path", env = "path", toolkit = "path", policy = "path|off" }
  )
  local start = core.clock()
  local answers = driver_query.probe(options.timeout or TIME_LIMIT)
  local to_start = core.clock() - start
  if answers.failure or not answers.devices[1] then
    local report = rules.report(hardware.describe(answers), { whole_machine = true, require_gpu = true })
    report.verdict = report.verdict == "broken" and "broken" or "unknown"
    report.stack = { report.stack[1], report.stack[2] }
    return report
  end
  local report = { verdict = "ok", stack = {}, findings = {} }
  for index, gpu in ipairs(answers.devices) do
    -- A share for each, so that one that hangs leaves time for the rest.
    local left = options.timeout and math.max(start + options.timeout - core.clock(), 0.001)
    local time =
      { allowed = left and left / (#answers.devices - index + 1) or TIME_LIMIT, to_start = to_start }
    try_gpu(report, gpu, { goal = gpu.capability, ceiling = answers.max_cuda }, options, time)
  end
  report.findings = lists.ranked(report.findings, function(finding)
    return finding.severity == "error" and 0 or 1
  end)
  return report
end

return selftest
