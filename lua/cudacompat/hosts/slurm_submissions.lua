-- Decides on a job as sbatch, srun or salloc is about to submit it.
local active_policy = require "cudacompat.policy.active_policy"
local clusters = require "cudacompat.admission.clusters"
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local jobs = require "cudacompat.jobs.jobs"
local lists = require "cudacompat.base.lists"
local local_uses = require "cudacompat.jobs.local_uses"
local maps = require "cudacompat.base.maps"
local partitions = require "cudacompat.jobs.partitions"
local sbatch = require "cudacompat.jobs.sbatch"
local site_files = require "cudacompat.admission.site_files"
local slurm_answers = require "cudacompat.hosts.slurm_answers"
local slurm_marks = require "cudacompat.hosts.slurm_marks"

local slurm_submissions = {}

local SCRIPT_MEGABYTES = 4
local OPTION_NAMES = { features = "constraint", partition = "partition", exc_nodes = "exclude", prefer = "prefer" }

---@param options table Slurm's
---@param offset integer?
---@return cudacompat.Job? job unless its script comes on standard input, which can be read only once
---@return cudacompat.Caller? caller
local function job_of(options, offset)
  local job, words = sbatch.job_of(options), lists.join(options.argv)
  local path = options.type == "sbatch" and table.remove(words, 1)
  if options.type ~= "sbatch" then
    -- Whoever asks for a shell will most likely work in the environment that is active.
    job.is_interactive = not words[1] or not words[2] and words[1]:find "%f[%w]%l?%l?sh$" ~= nil and not words[1]:find "%.sh$"
    job.command, words = job.is_interactive and { "python" } or words, {}
  elseif options.wrap then
    job.script = "#!/bin/sh\n" .. options.wrap
  else
    job.script = path and core.file_kind(path) == "file" and files.read(path, SCRIPT_MEGABYTES) or nil
  end
  if options.type == "sbatch" and not job.script then
    return nil
  end
  local caller = sbatch.caller_of(job, { folder = core.real_path "." or "/", arguments = words, inherits = true })
  for _, plugin in pairs(job.command and options.spank or {}) do
    local image = type(plugin) == "table" and plugin["container-image"]
    job.command = image and lists.join({ "srun", "--container-image=" .. image }, job.command) or job.command
  end
  job.command = job.command and options.container and { "srun", "--container", options.container } or job.command
  job.comment, job.part, job.user_name = slurm_marks.removed(job.comment), offset, core.user_name()
  job.loaded = job.script and caller.inherits and os.getenv "LOADEDMODULES" or nil
  job.has_environment = caller.inherits and jobs.has_environment(os.getenv)
  return job, caller
end

---Only the controller knows a user's default account, and many sites have it choose the partition.
---@param cluster cudacompat.Cluster
---@param job cudacompat.Job
---@param decision cudacompat.Decision
---@param names_partition boolean
---@return boolean
local function is_for_controller(cluster, job, decision, names_partition)
  local elsewhere = lists.any((decision.instead or {}).partitions, function(name)
    return name ~= job.partitions[1]
  end)
  return not job.account and cluster.policy:setting "rules" ~= nil or not names_partition and elsewhere
end

---@param policy string? its path
---@param options table Slurm's
---@param offset integer? the part of a heterogeneous job
---@return string answer as hosts/slurm_cli.lua carries it out
function slurm_submissions.answer(policy, options, offset)
  local job, caller = job_of(options, offset)
  if not job or not caller then
    return ""
  end
  local cluster, known = site_files.new(policy or active_policy.SITE):cluster(), partitions.of_slurm(true)
  local names_partition = job.partitions[1] ~= nil
  job.partitions = names_partition and job.partitions or { known.default }
  if not cluster:gives_gpus(job, known.nodes_of) then
    return ""
  end
  local used, rests_on_files = local_uses.of(job, caller, cluster.modules)
  local decision, changes, lines = cluster:decide_job(job, used, known.nodes_of), {}, {}
  local function add(verb, name, value)
    lines[#lines + 1] = ("%s %s %s\n"):format(verb, name, (value:gsub("\n", "\1")))
  end
  slurm_answers.steer(changes, nil, job, decision)
  local is_left = decision.action == "deny" and is_for_controller(cluster, job, decision, names_partition)
  local news = slurm_answers.news_of(decision)
  for _, line in ipairs(news and lists.first(clusters.explanation(decision), is_left and 1 or 20) or {}) do
    add("tell", is_left and "warn" or decision.action, line)
  end
  for _, field in ipairs(maps.sorted_keys(changes)) do
    add("set", OPTION_NAMES[field], changes[field])
  end
  local marks = { found = rests_on_files and used or nil, was_steered = changes.features ~= nil, was_told = news ~= nil }
  local comment = slurm_marks.added(job.comment, marks)
  if comment ~= (options.comment or "") then
    add("set", "comment", comment)
  end
  if jobs.is_declared_unknown(used) then
    add("export", slurm_marks.OVERRIDE, "unknown")
  end
  return table.concat(lines)
end

return slurm_submissions
