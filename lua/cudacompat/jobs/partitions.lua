-- A cluster's partitions, as Slurm itself has them.
local core = require "cudacompat.base.core"
local job_memories = require "cudacompat.jobs.job_memories"
local paths = require "cudacompat.base.paths"

local partitions = {}

---@class cudacompat.Partitions
---@field nodes_of table<string, string>
---@field default? string

local SECONDS, KEPT_SECONDS = 5, 300

---@return string? lines one for each partition
local function asked()
  local scontrol = paths.program "scontrol"
  if not scontrol then
    return nil
  end
  local output, _, _, status = core.run({ scontrol, "--oneliner", "--all", "show", "partitions" }, SECONDS)
  return status == 0 and output:find "^PartitionName=" and output or nil
end

---@param is_frequent? boolean the answer may then be some minutes old, which spares the controller
---@return cudacompat.Partitions partitions none where there is no Slurm
function partitions.of_slurm(is_frequent)
  local settings = os.getenv "SLURM_CONF" or "/etc/slurm/slurm.conf"
  local key = ("partitions %s %d"):format(settings, math.floor(os.time() / KEPT_SECONDS))
  local text = not is_frequent and asked()
    or is_frequent and job_memories.recall(key, function()
      return asked(), { settings }
    end)
  local found = { nodes_of = {} }
  for name, rest in (text or ""):gmatch "PartitionName=(%S+)([^\n]*)" do
    found.nodes_of[name] = rest:match " Nodes=([^%s(]+)"
    found.default = rest:find " Default=YES" and name or found.default
  end
  return found
end

return partitions
