-- What the hooks would decide on a request, a module or a job's script.
local arguments = require "cudacompat.base.arguments"
local clusters = require "cudacompat.admission.clusters"
local files = require "cudacompat.base.files"
local inventories = require "cudacompat.fleet.inventories"
local jobs = require "cudacompat.jobs.jobs"
local maps = require "cudacompat.base.maps"
local module_maps = require "cudacompat.jobs.module_maps"
local reasons = require "cudacompat.policy.reasons"
local sbatch = require "cudacompat.jobs.sbatch"

local evaluation = {}

---@class cudacompat.EvaluatedRequest: cudacompat.PolicyRequest
---@field module? string
---@field script? string a path, or with a line end in it the text itself
---@field loaded? string|string[] the submitting shell's modules

evaluation.request = {
  action = { "build", "load", "submit" },
  toolkit = "text",
  framework = "text",
  module = "path",
  script = "path",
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

---The request's fields outrank the script's lines, as sbatch's options do.
---@param cluster cudacompat.Cluster
---@param script string
---@param request cudacompat.EvaluatedRequest
---@return cudacompat.Decision? worst among its parts
---@return string? message
---@return string? code
local function on_script(cluster, script, request)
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
    local made = cluster:gives_gpus(job)
      and cluster:decide_job(job, stated or jobs.uses(job, cluster.modules))
    if made and (not worst or reasons.SEVERITY[made.action] > reasons.SEVERITY[worst.action]) then
      worst = made
    end
  end
  return worst or no_objection(cluster)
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
---@return cudacompat.Decision? decision
---@return string? message
---@return string? code
function evaluation.evaluate(policy, subject, request)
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
  if script and not script:find("\n", 1, true) then
    script, message = files.read_text(script, SCRIPT_MEGABYTES)
    if not script then
      return nil, message, "bad-input"
    end
  end
  if script then
    return on_script(cluster, (script:gsub("\r\n?", "\n")), request)
  elseif request.module then
    local asked = cluster:request_for_module(request.module, request)
    return asked and cluster:decide(asked) or no_objection(cluster)
  end
  return cluster:decide(request)
end

return evaluation
