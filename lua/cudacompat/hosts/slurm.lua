-- Functions for Slurm's job_submit.lua. They run inside the controller, so they load no driver and start no
-- process. Slurm lets a job through after an error in Lua, so none is let out.
require("cudacompat.base.search_paths").leave_out_current_folder()

local active_policy = require "cudacompat.policy.active_policy"
local arguments = require "cudacompat.base.arguments"
local clusters = require "cudacompat.admission.clusters"
local constraints = require "cudacompat.fleet.constraints"
local core = require "cudacompat.base.core"
local decisions = require "cudacompat.admission.decisions"
local jobs = require "cudacompat.jobs.jobs"
local lists = require "cudacompat.base.lists"
local site_files = require "cudacompat.admission.site_files"
local slurm_jobs = require "cudacompat.hosts.slurm_jobs"

local slurm = {}

---@class cudacompat.HostOptions
---@field policy? string by default the site's; a user's is never read
---@field on_error? cudacompat.Action while no policy has said; "deny" by default

---@param request table Slurm's
---@param record table? the job as it stands, when it is being modified
---@param job cudacompat.Job
---@param decision cudacompat.Decision
local function steer(request, record, job, decision)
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

---@param site cudacompat.Site
---@param request table
---@param record table?
---@param job cudacompat.Job
---@param nodes_of table<string, string>
---@return cudacompat.Decision?
local function decide(site, request, record, job, nodes_of)
  local survived, cluster = pcall(site.cluster, site)
  if not survived then
    return jobs.gpus(job) and error(cluster, 0)
  end
  local uses = record and slurm_jobs.remembered(request, record) or jobs.uses(job, cluster.modules)
  if not record then
    slurm_jobs.remember(request, uses)
  end
  if not cluster:gives_gpus(job, nodes_of) then
    return nil
  end
  local decision = cluster:decide_job(job, uses, nodes_of)
  if job.was_steered and not decision.features then -- a constraint can be replaced, but not removed
    local any_node = cluster:architectures(job, nodes_of)
    request.features = job.features or any_node and constraints.joined(nil, any_node) or ""
  end
  steer(request, record, job, decision)
  for _, fault in ipairs(site:faults()) do
    local message = "The last good version of a file is in force: " .. fault
    table.insert(decision.reasons, { action = "allow", code = "policy-failed", message = message })
  end
  return decision
end

---@param decision cudacompat.Decision
---@return string? action unless nothing is worth telling
local function news_of(decision)
  local is_steered = decision.features or decision.partitions or decision.excluded
  local has_fault = lists.any(decision.reasons, function(reason)
    return reason.code == "policy-failed"
  end)
  if is_steered and decision.action ~= "deny" then
    return "steer"
  end
  return (decision.action ~= "allow" or has_fault) and decision.action or nil
end

---@param text any
---@return string
local function quoted(text)
  text = decisions.on_one_line(core.strip_secrets(tostring(text)):sub(1, 500))
  return '"' .. (text:find '^[^"\\]*$' and text or text:gsub('["\\]', "\\%0")) .. '"'
end

---@param host table Slurm's functions
---@param decision cudacompat.Decision
---@param who { user: any, job: any, is_modifying: boolean }
local function tell(host, decision, who)
  local action, first = news_of(decision), decision.reasons[1]
  if not action or not first then
    return
  end
  local steered_for = lists.find(action == "steer" and decision.reasons, function(reason)
    return reason.action == "allow" and reason.code ~= "policy-allowed"
  end)
  first = steered_for or first
  local format = "cudacompat: user=%s job=%s action=%s code=%s evidence=%s reason=%s"
  host.log_info(
    "%s",
    format:format(
      tostring(who.user),
      quoted(who.job),
      action,
      first.code,
      quoted(first.evidence or "none"),
      quoted(first.message)
    )
  )
  -- From 23.02, which also brought this constant, Slurm passes a message on to a user who modifies a job.
  if not who.is_modifying or host.ESLURM_INVALID_GRES then
    host.log_user("%s", "cudacompat: " .. table.concat(clusters.explanation(decision), "\ncudacompat: "))
  end
end

---@class cudacompat.SlurmHooks
---@field submit fun(job: table, partitions: table, uid: integer): integer
---@field modify fun(job: table, record: table, partitions: table, uid: integer): integer

---@param options? cudacompat.HostOptions
---@return cudacompat.SlurmHooks
function slurm.new(options)
  options = arguments.options("slurm", options, { policy = "path", on_error = { "allow", "warn", "deny" } })
  local site, read =
    site_files.new(options.policy or active_policy.SITE, options.on_error), slurm_jobs.reader()
  local logged = ""

  local function answer(request, record, partitions, uid)
    local host = rawget(_G, "slurm")
    local survived, decision = pcall(function()
      local job, nodes_of = read(request, record, partitions)
      return job and decide(site, request, record, job, nodes_of or {})
    end)
    if not survived then
      decision = decisions.for_one_reason(site.on_error, "policy-failed", tostring(decision))
    end
    local faults = table.concat(site:faults(), "; ")
    if faults ~= logged and faults ~= "" then
      host.log_info("%s", "cudacompat: keeping the last good version: " .. faults:gsub("%c", " "))
    end
    logged = faults
    if decision then
      local name = record and record.job_id and ("%d"):format(record.job_id) or request.name or ""
      local user = request.user_name or record and record.user_name or uid
      tell(host, decision, { user = user, job = name, is_modifying = record ~= nil })
    end
    return decision and decision.action == "deny" and host.ERROR or host.SUCCESS
  end

  return {
    submit = function(request, partitions, uid)
      return answer(request, nil, partitions, uid)
    end,
    modify = answer,
  }
end

return slurm
