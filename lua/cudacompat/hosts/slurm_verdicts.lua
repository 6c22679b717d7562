-- What the hook in sbatch tells a job's owner, and which of its options it sets.
local clusters = require "cudacompat.admission.clusters"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local site_files = require "cudacompat.admission.site_files"
local slurm_answers = require "cudacompat.hosts.slurm_answers"

local slurm_verdicts = {}

local OPTION_NAMES =
  { features = "constraint", partition = "partition", exc_nodes = "exclude", prefer = "prefer" }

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

---@param path string the policy's
---@param submitted cudacompat.Job
---@param used cudacompat.Use[]
---@param known cudacompat.Partitions
---@return string lines as hosts/slurm_cli.lua carries them out, with <evidence N> for that of a use
function slurm_verdicts.of(path, submitted, used, known)
  local cluster, names_partition = site_files.new(path):cluster(), submitted.partitions[1] ~= nil
  local job = maps.merged(submitted, { partitions = not names_partition and { known.default } or nil })
  if not cluster:gives_gpus(job, known.nodes_of) then
    return ""
  end
  local numbered, changes, lines = {}, {}, {}
  for index, use in ipairs(used) do
    numbered[index] = maps.merged(use, { evidence = ("<evidence %d>"):format(index) })
  end
  local decision = cluster:decide_job(job, numbered, known.nodes_of)
  slurm_answers.steer(changes, nil, job, decision)
  local is_left = decision.action == "deny" and is_for_controller(cluster, job, decision, names_partition)
  local told = slurm_answers.news_of(decision) and clusters.explanation(decision) or {}
  for _, line in ipairs(is_left and lists.first(told, 1) or told) do
    lines[#lines + 1] = ("tell %s %s\n"):format(is_left and "warn" or decision.action, line)
  end
  for _, field in ipairs(maps.sorted_keys(changes)) do
    lines[#lines + 1] = ("set %s %s\n"):format(OPTION_NAMES[field], (changes[field]:gsub("\n", "\1")))
  end
  return table.concat(lines)
end

return slurm_verdicts
