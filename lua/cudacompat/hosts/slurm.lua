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
local site_files = require "cudacompat.admission.site_files"
local slurm_answers = require "cudacompat.hosts.slurm_answers"
local slurm_jobs = require "cudacompat.hosts.slurm_jobs"
local slurm_marks = require "cudacompat.hosts.slurm_marks"

local slurm = {}

---@class cudacompat.HostOptions
---@field policy? string by default the site's; a user's is never read
---@field on_error? cudacompat.Action while no policy has said; "deny" by default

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
  local uses = record and slurm_jobs.remembered(request, record)
    or job.found
    or jobs.uses(job, cluster.modules)
  if not record then
    slurm_jobs.remember(request, job, uses)
  end
  if job.script and request.environment and jobs.is_declared_unknown(uses) then
    request.environment[slurm_marks.OVERRIDE] = "unknown"
  end
  if not cluster:gives_gpus(job, nodes_of) then
    return nil
  end
  local decision = cluster:decide_job(job, uses, nodes_of)
  if job.was_steered and not decision.features then -- a constraint can be replaced, but not removed
    local any_node = cluster:architectures(job, nodes_of)
    request.features = job.features or any_node and constraints.joined(nil, any_node) or ""
  end
  slurm_answers.steer(request, record, job, decision)
  for _, fault in ipairs(site:faults()) do
    local message = "The last good version of a file is in force: " .. fault
    table.insert(decision.reasons, { action = "allow", code = "policy-failed", message = message })
  end
  return decision
end

---@param text any
---@return string
local function quoted(text)
  text = core.strip_secrets(tostring(text)):sub(1, 500)
  local is_plain = text:find '^[^%c"\\]*$'
  return '"' .. (is_plain and text or decisions.on_one_line(text):gsub('["\\]', "\\%0")) .. '"'
end

---@param host table Slurm's functions
---@param decision cudacompat.Decision
---@param who { user: any, job: any, is_modifying: boolean, was_told?: boolean }
local function tell(host, decision, who)
  local action, first = slurm_answers.news_of(decision), select(2, decisions.outcome(decision))
  if not action or not first then
    return
  end
  first = action == "warn" and decision.reasons[1] or first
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
  local is_heard = not who.is_modifying or host.ESLURM_INVALID_GRES
  if is_heard and (not who.was_told or decision.action == "deny") then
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
    local host, was_told = rawget(_G, "slurm"), nil
    local survived, decision = pcall(function()
      local job, nodes_of = read(request, record, partitions)
      was_told = job and job.was_told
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
      tell(host, decision, { user = user, job = name, is_modifying = record ~= nil, was_told = was_told })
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
