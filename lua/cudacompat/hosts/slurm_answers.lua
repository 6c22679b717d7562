-- How either of Slurm's hooks carries out a decision.
local constraints = require "cudacompat.fleet.constraints"
local lists = require "cudacompat.base.lists"

local slurm_answers = {}

---@param request table Slurm's
---@param record table? the job as it stands, when it is being modified
---@param job cudacompat.Job
---@param decision cudacompat.Decision
function slurm_answers.steer(request, record, job, decision)
  if decision.features then
    request.features = constraints.joined(job.features, decision.features)
  end
  if decision.partitions then
    request.partition = table.concat(decision.partitions, ",")
  end
  if decision.excluded and record and not job.exc_nodes then
    -- The record does not show the nodes that the job excludes already, and this would replace them.
    local message = "The job may land where it cannot run. Add these to its ExcNodeList: "
      .. decision.excluded
    table.insert(decision.reasons, 1, { action = "warn", code = decision.reasons[1].code, message = message })
    decision.action, decision.excluded = "warn", nil
  elseif decision.excluded then
    request.exc_nodes = table.concat(lists.present(job.exc_nodes, decision.excluded), ",")
  end
  -- Nor does it show a preference, which would be a way round the constraint. One can be replaced, but not removed.
  if record and (decision.drops_preference or job.has_preference and not job.prefer) then
    request.prefer = request.features or job.features or ""
  elseif decision.drops_preference then
    request.prefer = ""
  elseif job.prefer and decision.features then
    request.prefer = constraints.joined(job.prefer, decision.features)
  end
end

---@param decision cudacompat.Decision
---@return string? action unless nothing is worth telling
function slurm_answers.news_of(decision)
  local is_steered = decision.features or decision.partitions or decision.excluded
  local has_fault = lists.any(decision.reasons, function(reason)
    return reason.code == "policy-failed"
  end)
  if is_steered and decision.action ~= "deny" then
    return "steer"
  elseif decision.would then
    return "would-" .. decision.would
  end
  return (decision.action ~= "allow" or has_fault) and decision.action or nil
end

return slurm_answers
