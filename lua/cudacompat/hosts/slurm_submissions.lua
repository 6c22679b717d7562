-- Finds what a job uses as sbatch, srun or salloc is about to submit it, and answers.
local active_policy = require "cudacompat.policy.active_policy"
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local job_memories = require "cudacompat.jobs.job_memories"
local jobs = require "cudacompat.jobs.jobs"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local local_uses = require "cudacompat.jobs.local_uses"
local map_indexes = require "cudacompat.jobs.map_indexes"
local maps = require "cudacompat.base.maps"
local module_maps = require "cudacompat.jobs.module_maps"
local partitions = require "cudacompat.jobs.partitions"
local policies = require "cudacompat.policy.policies"
local sbatch = require "cudacompat.jobs.sbatch"
local slurm_marks = require "cudacompat.hosts.slurm_marks"
local uses = require "cudacompat.jobs.uses"

local slurm_verdicts = lazy "cudacompat.hosts.slurm_verdicts"

local slurm_submissions = {}

local SCRIPT_MEGABYTES = 4

---@param options table Slurm's
---@param offset integer?
---@return cudacompat.Job? job unless its script comes on standard input, which can be read only once
---@return cudacompat.Caller? caller
local function job_of(options, offset)
  local job, words = sbatch.job_of(options), lists.join(options.argv)
  local path = options.type == "sbatch" and table.remove(words, 1)
  if options.type ~= "sbatch" then
    -- Whoever asks for a shell will most likely work in the environment that is active.
    job.is_interactive = not words[1]
      or not words[2] and words[1]:find "%f[%w]%l?%l?sh$" ~= nil and not words[1]:find "%.sh$"
    job.command, words = job.is_interactive and { "python" } or words, {}
  elseif options.wrap then
    job.script = "#!/bin/sh\n" .. options.wrap
  else
    job.script = path and core.file_kind(path) == "file" and files.read(path, SCRIPT_MEGABYTES) or nil
  end
  if options.type == "sbatch" and not job.script then
    return nil
  end
  local caller =
    sbatch.caller_of(job, { folder = core.real_path "." or "/", arguments = words, inherits = true })
  for _, plugin in pairs(job.command and options.spank or {}) do
    local image = type(plugin) == "table" and plugin["container-image"]
    job.command = image and lists.join({ "srun", "--container-image=" .. image }, job.command) or job.command
  end
  job.command = job.command and options.container and { "srun", "--container", options.container }
    or job.command
  job.comment, job.part, job.user_name = slurm_marks.removed(job.comment), offset, core.user_name()
  job.loaded = job.script and caller.inherits and os.getenv "LOADEDMODULES" or nil
  job.has_environment = caller.inherits and jobs.has_environment(os.getenv)
  return job, caller
end

---@param path string the policy's
---@param job cudacompat.Job
---@param used cudacompat.Use[]
---@param known cudacompat.Partitions
---@return string key of all that a verdict rests on, but the site's files
local function key_of(path, job, used, known)
  local items =
    { "verdict", path, table.concat(job.partitions, ","), known.default or "", job.script and "script" or "" }
  local fields = maps.merged(
    maps.without(job, "script", "comment", "folder", "export"),
    { loaded = not used[1] and job.loaded or "" }
  )
  for _, facts in ipairs { fields, known.nodes_of } do
    for _, name in ipairs(maps.sorted_keys(facts)) do
      items[#items + 1] = type(facts[name]) ~= "table" and name .. "=" .. tostring(facts[name]) or nil
    end
  end
  for _, use in ipairs(used) do
    items[#items + 1] = uses.text(use) .. " " .. (use.module or "")
  end
  return table.concat(items, "\t")
end

---@param path string? the policy's
---@param options table Slurm's
---@param offset integer? the part of a heterogeneous job
---@return string answer as hosts/slurm_cli.lua carries it out
function slurm_submissions.answer(path, options, offset)
  local job, caller = job_of(options, offset)
  if not job or not caller then
    return ""
  end
  path = path or active_policy.SITE
  local policy = policies.load { path }
  local map_path = policy:path_of "module_map"
  local map = map_path and map_indexes.open(map_path)
  if policy.problem or map_path and not map then
    return ""
  end
  local used, rests_on_files = local_uses.of(job, caller, module_maps.new(policy, map))
  local known, sources = partitions.of_slurm(true), lists.present(path, map_path, policy:path_of "inventory")
  -- Most jobs are like an earlier one but for their evidence, which is therefore filled in afterwards.
  local verdict = job_memories.recall(key_of(path, job, used, known), function()
    return slurm_verdicts.of(path, job, used, known), sources
  end) or ""
  local lines = {
    (verdict:gsub("<evidence (%d)>", function(index)
      return (used[tonumber(index)].evidence:gsub("%c", " "))
    end)),
  }
  local comment = slurm_marks.added(job.comment, {
    found = rests_on_files and used or nil,
    was_steered = ("\n" .. verdict):find "\nset constraint " ~= nil,
    was_told = verdict:find "^tell " ~= nil,
  })
  lines[#lines + 1] = comment ~= (options.comment or "")
      and ("set comment %s\n"):format((comment:gsub("\n", "\1")))
    or nil
  lines[#lines + 1] = jobs.is_declared_unknown(used) and ("export %s unknown\n"):format(slurm_marks.OVERRIDE)
    or nil
  return table.concat(lines)
end

return slurm_submissions
