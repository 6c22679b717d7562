-- A batch job as a request: which GPUs it asks for, and which CUDA it is certain to use.
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local loads = require "cudacompat.jobs.loads"
local uses = require "cudacompat.jobs.uses"

local frameworks = lazy "cudacompat.frameworks"

local jobs = {}

---The fields have Slurm's names.
---@class cudacompat.Job
---@field tres string its requests for generic resources, joined by commas
---@field has_gpu_tasks? boolean as by --ntasks-per-gpu
---@field is_exclusive? boolean
---@field was_steered? boolean a constraint of ours has been taken off its `features`
---@field partitions string[]
---@field features? string
---@field prefer? string
---@field has_preference? boolean though its record does not show it
---@field req_nodes? string
---@field exc_nodes? string
---@field min_nodes? integer
---@field max_nodes? integer
---@field num_tasks? integer
---@field user_name? string
---@field account? string
---@field comment? string
---@field script? string
---@field command? string[] of srun or salloc
---@field is_interactive? boolean its command is a guess
---@field folder? string that it starts in, if not the one that it is submitted from
---@field export? string sbatch's option
---@field loaded? string the submitting shell's LOADEDMODULES
---@field has_environment? boolean a Python environment is active in that shell
---@field found? cudacompat.Use[] by sbatch's hook, in the job's files
---@field was_told? boolean that hook has said all that there is to say
---@field doubt? string why its CUDA is not known
---@field part? integer of a heterogeneous job, from 0

local DECLARATION_BYTES, LOADED_BYTES = 4096, 65536

jobs.OVERRIDE =
  "To override that, add --comment=cuda=VERSION, or a line #CUDACOMPAT cuda=VERSION; VERSION may be unknown."

---@param job cudacompat.Job
---@return string
function jobs.how_to_declare(job)
  local form = job.script and "a line #CUDACOMPAT " or "--comment="
  return ("To say which, add %scuda=VERSION or %sframework=NAME=VERSION+BUILD."):format(
    form,
    job.script and "" or form
  )
end

---@param text string
---@return cudacompat.Use?
local function declared_in(text)
  local toolkit, framework = text:match "%f[%w_]cuda=(%d[%d.]*)", text:match "%f[%w_]framework=([%w.=+_-]+)"
  if text:find "%f[%w_]cuda=unknown" then
    return {}
  end
  return (toolkit or framework) and { toolkit = toolkit and toolkit:match "^.*%d", framework = framework }
end

---Only the settings that start a comment count. What follows its first plain word is prose.
---@param comment string?
---@return cudacompat.Use?
function jobs.declared_in_comment(comment)
  local settings = {}
  for item in (comment or ""):sub(1, DECLARATION_BYTES):gmatch "[^%s,;]+" do
    if not item:find "^[%w_.-]+=" then
      break
    end
    settings[#settings + 1] = item
  end
  local use = settings[1] and declared_in(table.concat(settings, " "))
  if use and (use.toolkit or not use.framework or frameworks.parse(use.framework)) then
    use.evidence = "the job's comment"
    return use
  end
end

---@param job cudacompat.Job
---@param modules cudacompat.Modules
---@return cudacompat.Use[] uses that the job declares, or else those that its script is certain of
---@return boolean is_declared
function jobs.uses(job, modules)
  local declared = jobs.declared_in_comment(job.comment)
  if declared or not job.script then
    return { declared }, declared ~= nil
  end
  local steps, directives = core.read_script(job.script, "#CUDACOMPAT", modules.programs)
  local texts = lists.map(directives, function(directive)
    return directive.text
  end)
  declared = texts[1] and declared_in(table.concat(texts, " "):sub(1, DECLARATION_BYTES))
  if declared then
    declared.evidence = ("line %d of the script: #CUDACOMPAT %s"):format(
      directives[1].line,
      next(declared) and uses.text(declared) or "cuda=unknown"
    )
  end
  local found = declared and { declared } or loads.certain(steps, modules, job)
  local has_compat = found[1] and jobs.has_compat(job)
  for _, use in ipairs(has_compat and found or {}) do
    use.compat = true
  end
  return found, declared ~= nil
end

---@param variable fun(name: string): string? of the submitting shell
---@return boolean
function jobs.has_environment(variable)
  return (variable "VIRTUAL_ENV" or variable "CONDA_PREFIX" or "") ~= ""
end

---@param job cudacompat.Job
---@return boolean
function jobs.has_compat(job)
  return core.contains(job.script or "", "/compat") or core.contains(job.loaded or "", "compat")
end

---@param found cudacompat.Use[] a job's
---@return boolean
function jobs.is_declared_unknown(found)
  return found[1] ~= nil and not (found[1].toolkit or found[1].framework or found[1].parts)
end

---@param job cudacompat.Job
---@param modules cudacompat.Modules
---@return cudacompat.Use? use that it may inherit, and may as well replace or leave unused
function jobs.inherited(job, modules)
  local names = lists.words(((job.loaded or ""):sub(1, LOADED_BYTES):gsub(":", " ")))
  return loads.of_names(lists.first(names, 200), modules)
end

---@param job cudacompat.Job
---@return string? gres the GPUs that it asks for by name, whole or shared
function jobs.gpus(job)
  local asked = {}
  for item in job.tres:gmatch "[^,]+" do
    local name, rest = item:gsub("^gres[:/]", ""):match "^([%w_]*)(.*)"
    local is_gpu = name == "gpu" or name == "shard" or name == "mps"
    asked[#asked + 1] = is_gpu and not rest:find "[:=]0$" and (name == "gpu" and item or "gpu" .. rest) or nil
  end
  return asked[1] and table.concat(asked, ",") or job.has_gpu_tasks and "gpu" or nil
end

---@param job cudacompat.Job
---@return cudacompat.PolicyRequest request without its software
function jobs.request(job)
  local least = job.min_nodes or 1
  return {
    action = "submit",
    gres = jobs.gpus(job),
    partitions = job.partitions,
    constraint = job.features,
    prefer = job.prefer,
    nodes = job.req_nodes,
    excluded = job.exc_nodes,
    user = job.user_name,
    account = job.account,
    least_nodes = least,
    node_limit = job.max_nodes,
    most_nodes = job.max_nodes or math.max(least, job.num_tasks or 1),
  }
end

return jobs
