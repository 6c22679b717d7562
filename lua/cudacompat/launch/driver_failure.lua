-- Says why the driver does not answer this process, in the words that `doctor` would use.
local core = require "cudacompat.base.core"
local hardware = require "cudacompat.snapshot.hardware"
local lists = require "cudacompat.base.lists"
local rules = require "cudacompat.rules"

local driver_failure = {}

---@param answers cudacompat.Answers with a failure
---@return nil
---@return string message
---@return string code
function driver_failure.explain(answers)
  if answers.failure.code == core.results.NOT_INITIALIZED and core.has_forked() then
    return nil, core.AFTER_FORK, "forked"
  end
  local snapshot = hardware.describe(answers)
  local finding = rules.findings(snapshot, {})[1]
  if not finding or (finding.code == "no-gpu" or finding.code == "gpu-unknown") and not snapshot.driver then
    local evidence = finding and finding.summary or "The driver failed."
    return nil,
      ("%s There is no usable NVIDIA driver (%s)."):format(evidence, answers.failure.error),
      "driver-missing"
  end
  return nil, table.concat(lists.join({ finding.summary }, finding.evidence), "\n  "), finding.code
end

return driver_failure
