-- What the hooks would decide on a request, a module or a job's script.
local arguments = require "cudacompat.base.arguments"
local clusters = require "cudacompat.admission.clusters"
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local inventories = require "cudacompat.fleet.inventories"
local jobs = require "cudacompat.jobs.jobs"
local local_uses = require "cudacompat.jobs.local_uses"
local maps = require "cudacompat.base.maps"
local module_maps = require "cudacompat.jobs.module_maps"
local partitions = require "cudacompat.jobs.partitions"
local paths = require "cudacompat.base.paths"
local reasons = require "cudacompat.policy.reasons"
local replays = require "cudacompat.admission.replays"
local sbatch = require "cudacompat.jobs.sbatch"

local evaluation = {}

---@class cudacompat.EvaluatedRequest: cudacompat.PolicyRequest
---@field module? string
---@field script? string|string[] a path, or with a line end in it the text itself; several, or a folder, for a replay
---@field progress? fun(done: integer, total: integer) of a replay
---@field loaded? string|string[] the submitting shell's modules

evaluation.request = {
  action = { "build", "load", "submit" },
  toolkit = "text",
  framework = "text",
  module = "path",
  script = "path|texts",
  progress = "callable",
  loaded = "text|texts",
  user = "text",
  account = "text",
  partitions = "texts",
  gres = "text",
  constraint = "text",
  prefer = "text",
  nodes = "text",
  excluded = "text",
}

local SCRIPT_MEGABYTES = 16

---@param cluster cudacompat.Cluster
---@return cudacompat.Decision
local function no_objection(cluster)
  return { action = "allow", reasons = {}, env = maps.copy((cluster.policy:setting "env")) }
end

---What a script is judged beside.
---@class cudacompat.Submitting
---@field partitions cudacompat.Partitions
---@field caller? cudacompat.Caller without one, it is judged as by the controller alone
---@field seen table the subjects that have been read

---The request's fields outrank the script's lines, as sbatch's options do.
---@param cluster cudacompat.Cluster
---@param script string
---@param request cudacompat.EvaluatedRequest
---@param submitting cudacompat.Submitting
---@return cudacompat.Decision|false|nil worst among its parts; false if it asks for no GPU
---@return string? message
---@return string? code
local function on_script(cluster, script, request, submitting)
  if not script:find("\n", 1, true) then
    local text, message = files.read_text(script, SCRIPT_MEGABYTES)
    if not text then
      return nil, message, "bad-input"
    end
    script = text
  end
  script = script:gsub("\r\n?", "\n")
  local parts, problem = sbatch.parts(script)
  if not parts then
    return nil, problem, "bad-input"
  end
  local worst
  parts[1] = maps.merged(parts[1] or { tres = "gpu", partitions = {}, script = script }, {
    tres = request.gres,
    partitions = request.partitions,
    features = request.constraint,
    prefer = request.prefer,
    req_nodes = request.nodes,
    exc_nodes = request.excluded,
    account = request.account,
  })
  local stated = (request.toolkit or request.framework)
    and { { toolkit = request.toolkit, framework = request.framework } }
  local loaded = request.loaded
  if type(loaded) == "table" then
    loaded = table.concat(loaded, ":")
  end
  for _, job in ipairs(parts) do
    job.user_name = request.user
    job.loaded = loaded and loaded:gsub(",", ":")
    job.partitions = job.partitions[1] and job.partitions or { submitting.partitions.default }
    local caller = submitting.caller and sbatch.caller_of(job, submitting.caller)
    job.has_environment = caller and caller.inherits and jobs.has_environment(os.getenv)
    local nodes_of = submitting.partitions.nodes_of
    local made = cluster:gives_gpus(job, nodes_of)
      and cluster:decide_job(
        job,
        stated
          or caller and local_uses.of(job, caller, cluster.modules, submitting.seen)
          or jobs.uses(job, cluster.modules),
        nodes_of
      )
    if made and (not worst or reasons.SEVERITY[made.action] > reasons.SEVERITY[worst.action]) then
      worst = made
    end
  end
  return worst or false
end

---@param request? cudacompat.EvaluatedRequest
---@return cudacompat.EvaluatedRequest
local function checked(request)
  request = maps.copy(arguments.options("policy", request, evaluation.request))
  request.action = request.action or request.script and "submit" or request.module and "load"
  arguments.check("policy", "the request's action", request.action, evaluation.request.action)
  if request.script and (request.module or request.action ~= "submit") then
    arguments.refuse("policy", "a script goes with the action submit, and with no module")
  elseif request.loaded and not request.script then
    arguments.refuse("policy", "loaded goes only with a script")
  end
  return request
end

---@param policy cudacompat.Policy
---@param subject? string|table
---@param request cudacompat.EvaluatedRequest
---@param is_portable? boolean nothing is asked of this machine's Slurm, files or variables
---@return cudacompat.Decision|cudacompat.Replay|nil decision
---@return string? message
---@return string? code
function evaluation.evaluate(policy, subject, request, is_portable)
  request = checked(request)
  subject = subject or policy:path_of "inventory"
  arguments.check("policy", "the snapshot or inventory", subject, "path|table")
  local data, message, code = inventories.open(subject --[[@as string|table]], true)
  local modules = module_maps.new(policy) ---@type cudacompat.Modules?
  if data and (request.script or request.module) then
    modules, message, code = module_maps.of(policy)
  end
  if not data or not modules then
    return nil, message, code
  end
  local cluster, script = clusters.new(policy, data, modules), request.script
  local known = not is_portable and data.groups and partitions.of_slurm() or { nodes_of = {} }
  if type(script) == "table" or script and core.file_kind(script) == "folder" then
    local seen = {}
    return replays.run(type(script) == "table" and script or { script }, request.progress, function(path)
      -- Past jobs were submitted from other shells than this one.
      local caller = { folder = paths.folder(core.real_path(path) or "") or "/", inherits = false }
      return on_script(cluster, path, request, { partitions = known, caller = caller, seen = seen })
    end)
  elseif script then
    local caller = not is_portable and { folder = core.real_path "." or "/", inherits = true } or nil
    local made, problem, failure =
      on_script(cluster, script, request, { partitions = known, caller = caller, seen = {} })
    return made or made == false and no_objection(cluster) or nil, problem, failure
  end
  local asked = request.module and cluster:request_for_module(request.module, request)
    or not request.module and request
  return asked and cluster:decide(asked, cluster:placements(asked, known.nodes_of)) or no_objection(cluster)
end

return evaluation
