-- A policy with its nodes and its modules: what decides on a job or a module, in a hook or in `policy evaluate`.
local decisions = require "cudacompat.admission.decisions"
local features = require "cudacompat.fleet.features"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local loads = require "cudacompat.jobs.loads"
local maps = require "cudacompat.base.maps"
local placers = require "cudacompat.fleet.placers"
local reasons = require "cudacompat.policy.reasons"
local uses = require "cudacompat.jobs.uses"

local jobs = lazy "cudacompat.jobs.jobs"

local clusters = {}

---@class cudacompat.Cluster
---@field policy cudacompat.Policy
---@field modules cudacompat.Modules
---@field package remembered { count: integer, decisions: table<string, cudacompat.Decision> }
---@field package placer? cudacompat.Placer
---@field package snapshot cudacompat.Snapshot of the one machine, where there is no inventory
local Cluster = {}
Cluster.__index = Cluster

local FIELD_BYTES = 4096 -- the controller waits for the hook, and users write these
local MOST_REMEMBERED, MOST_TRIED = 1000, 32

---@param request cudacompat.PolicyRequest
---@param nodes_of? table<string, string>
---@return cudacompat.Placement[]
function Cluster:placements(request, nodes_of)
  return self.placer and self.placer:find(request, nodes_of) or decisions.on_machine(self.snapshot, request)
end

---@param request cudacompat.PolicyRequest
---@param placements? cudacompat.Placement[]
---@return cudacompat.Decision
function Cluster:decide(request, placements)
  return decisions.among(self.policy, placements or self:placements(request), request, self.placer)
end

---@param name string a module's
---@param request cudacompat.PolicyRequest
---@return cudacompat.PolicyRequest? request for what it brings, if that is known
function Cluster:request_for_module(name, request)
  local use = loads.of_names({ name }, self.modules)
  return use and maps.merged(request, use)
end

---@param job cudacompat.Job
---@param nodes_of? table<string, string>
---@return boolean
function Cluster:gives_gpus(job, nodes_of)
  if jobs.gpus(job) then
    return true
  end
  local takes_nodes = job.is_exclusive and not job.tres:find "%f[%w]none%f[%W]"
  return takes_nodes and self.placer and self.placer:has_only_gpus(jobs.request(job), nodes_of) or false
end

---@param job cudacompat.Job
---@param nodes_of? table<string, string>
---@return string[]? features of which each node that it could get has one
function Cluster:architectures(job, nodes_of)
  return features.separating(self:placements(jobs.request(job), nodes_of), {})
end

---@param request cudacompat.PolicyRequest
---@param used cudacompat.Use[]
---@param nodes_of? table<string, string>
---@return string key of all that a decision rests on, unless the policy has rules
local function key_of(request, used, nodes_of)
  local parts = lists.map(used, uses.text)
  for _, name in ipairs(request.partitions) do
    parts[#parts + 1] = name .. "@" .. ((nodes_of or {})[name] or "")
  end
  for name, value in pairs(request) do
    local counts = type(value) ~= "table" and name ~= "user" and name ~= "account"
    parts[#parts + 1] = counts and name .. ":" .. value or nil
  end
  return table.concat(parts, "\0")
end

---Most jobs are like an earlier one but for their evidence, which is therefore filled in afterwards.
---@param self cudacompat.Cluster
---@param request cudacompat.PolicyRequest
---@param used cudacompat.Use[]
---@param nodes_of? table<string, string>
---@return cudacompat.Decision
local function decide_once(self, request, used, nodes_of)
  local key = key_of(request, used, nodes_of)
  local made = self.remembered.decisions[key]
  if not made then
    request.uses = {}
    for index, use in ipairs(used) do
      request.uses[index] = maps.merged(use, { evidence = index })
    end
    made = self:decide(request, self:placements(request, nodes_of))
    if #key <= FIELD_BYTES and not self.policy:setting "rules" then
      self.remembered = self.remembered.count < MOST_REMEMBERED and self.remembered
        or { count = 0, decisions = {} }
      self.remembered.decisions[key], self.remembered.count = made, self.remembered.count + 1
    end
  end
  local own = lists.map(made.reasons, function(reason)
    local copy = maps.copy(reason)
    copy.evidence = reason.evidence and used[reason.evidence].evidence
    return copy
  end)
  return maps.merged(made, { reasons = own })
end

---The modules of the submitting shell are no evidence, but are worth a word where they would not run.
---@param self cudacompat.Cluster
---@param made cudacompat.Decision
---@param job cudacompat.Job
---@param nodes_of? table<string, string>
local function mention_inherited(self, made, job, nodes_of)
  local use = jobs.inherited(job, self.modules)
  local would_be = use and decide_once(self, jobs.request(job), { use }, nodes_of)
  if would_be and would_be.action == "deny" then
    local message = "If the job uses the modules that were loaded when it was submitted: "
      .. would_be.reasons[1].message
    table.insert(
      made.reasons,
      reasons.new(made.action == "allow" and "allow" or "warn", would_be.reasons[1].code, message)
    )
  end
end

---@param self cudacompat.Cluster
---@param job cudacompat.Job that is refused
---@param used cudacompat.Use[]
---@param nodes_of? table<string, string>
---@return string[]? partitions in which it would run, on some kind of GPU
local function other_partitions(self, job, used, nodes_of)
  local names = maps.sorted_keys(maps.merged(self.policy:setting "partitions" or {}, nodes_of))
  local unbound = maps.without(job, "features", "prefer", "req_nodes")
  local fitting = lists.filter(lists.first(names, MOST_TRIED), function(name)
    local moved = maps.merged(unbound, { partitions = { name }, tres = "gpu" })
    return decide_once(self, jobs.request(moved), used, nodes_of).action == "allow"
  end)
  return fitting[1] and lists.first(fitting, 3)
end

---@param self cudacompat.Cluster
---@param job cudacompat.Job that is refused
---@param name string the module that it is refused for
---@param nodes_of? table<string, string>
---@return string? module the newest version with which it would run
local function other_module(self, job, name, nodes_of)
  return lists.find(lists.first(self.modules:versions_beside(name), MOST_TRIED), function(other)
    local use = loads.of_names({ other }, self.modules)
    return use and decide_once(self, jobs.request(job), { use }, nodes_of).action == "allow"
  end)
end

---@param job cudacompat.Job that gets GPUs
---@param used cudacompat.Use[]
---@param nodes_of? table<string, string>
---@return cudacompat.Decision
function Cluster:decide_job(job, used, nodes_of)
  local typed = lists.present(job.tres, job.features, job.prefer, table.concat(job.partitions, ","))
  if #table.concat(typed) > FIELD_BYTES then
    local message = ("The job's GPUs, partitions and constraint are over the limit of %d bytes."):format(
      FIELD_BYTES
    )
    return decisions.for_one_reason("deny", "bad-input", message)
  end
  local made = decide_once(self, jobs.request(job), used, nodes_of)
  if not used[1] and job.loaded then
    mention_inherited(self, made, job, nodes_of)
  end
  for _, reason in ipairs(not used[1] and made.reasons or {}) do
    if reason.code == "toolkit-unknown" and reason.action ~= "allow" then
      reason.message = table.concat(lists.present(reason.message, job.doubt, jobs.how_to_declare(job)), " ")
    end
  end
  if made.action == "deny" and used[1] then
    local partitions = other_partitions(self, job, used, nodes_of)
    local module = not used[2] and used[1].module and other_module(self, job, used[1].module, nodes_of) or nil
    local is_bound = job.features or job.req_nodes or job.tres:find "gpu[:=]%d*%a"
    made.instead = (partitions or module)
      and { partitions = partitions, is_for_any_gpu = partitions and is_bound and true, module = module }
  end
  return made
end

---@param made cudacompat.Decision
---@return string? evidence for its worst reason
function clusters.evidence(made)
  return (made.reasons[1] or {}).evidence
end

---@param made cudacompat.Decision on a job
---@return string[] lines for its owner
function clusters.explanation(made)
  local evidence, instead = clusters.evidence(made), made.instead or {}
  local is_held = made.action == "deny" or made.features or made.excluded or made.partitions
  local partitions = instead.partitions
    and ("It would run in the partition %s%s."):format(
      table.concat(instead.partitions, " or "),
      instead.is_for_any_gpu and ", if it may have any of the GPUs there" or ""
    )
  return lists.join(
    lists.first(decisions.lines(made), 5),
    lists.present(
      made.drops_preference and "Its --prefer is dropped, since the nodes that are left may not meet it.",
      evidence and (is_held or made.action == "warn") and decisions.on_one_line("That rests on " .. evidence),
      partitions,
      instead.module and ("It would run with the module %s."):format(instead.module),
      made.action == "deny" and evidence and jobs.OVERRIDE
    )
  )
end

---@param policy cudacompat.Policy
---@param subject cudacompat.Inventory|cudacompat.Snapshot|table
---@param modules cudacompat.Modules
---@return cudacompat.Cluster
function clusters.new(policy, subject, modules)
  local placer = subject.groups and placers.new(subject, policy)
  local cluster = {
    policy = policy,
    modules = modules,
    placer = placer,
    snapshot = subject,
    remembered = { count = 0, decisions = {} },
  }
  return setmetatable(cluster, Cluster)
end

return clusters
