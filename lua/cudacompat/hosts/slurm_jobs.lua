-- Slurm's requests and records as jobs, and what is kept in a job for when it is modified.
local constraints = require "cudacompat.fleet.constraints"
local jobs = require "cudacompat.jobs.jobs"
local lists = require "cudacompat.base.lists"
local slurm_marks = require "cudacompat.hosts.slurm_marks"
local uses = require "cudacompat.jobs.uses"

local slurm_jobs = {}

local MARK = "cudacompat:"
local UNSET, UNSET_SHORT = 2 ^ 32 - 2, 2 ^ 16 - 2 -- Slurm's NO_VAL and NO_VAL16

local resources = { "tres_per_node", "tres_per_job", "tres_per_task", "tres_per_socket" }
local texts = { "features", "prefer", "comment", "account", "req_nodes", "exc_nodes", "user_name" }
local in_record = { features = true, account = true, user_name = true }

-- Only a change to one of these fields can change the decision.
local deciding =
  lists.join(resources, lists.words "partition features prefer comment account req_nodes exc_nodes")

---@param named string?
---@param partitions table Slurm's
---@return string[] names
---@return table<string, string> nodes_of
local function partitions_of(named, partitions)
  local names, nodes_of = {}, {}
  for name in (named or ""):gmatch "[^,]+" do
    names[#names + 1] = name
  end
  for name, partition in pairs(partitions or {}) do
    nodes_of[name] = partition.nodes
    names[#names + 1] = not named and partition.flag_default == 1 and name or nil
  end
  return lists.unique(names), nodes_of
end

---@param value any
---@param unset number
---@return integer?
local function count_of(value, unset)
  return type(value) == "number" and value > 0 and value < unset and value or nil
end

---@param text string?
---@return string?
local function filled(text)
  return text ~= "" and text or nil
end

---@param request table
---@param record table?
---@param partitions table
---@return cudacompat.Job
---@return table<string, string> nodes_of
local function job_of(request, record, partitions)
  local tres = lists.filter_map(resources, function(name)
    return filled(request[name] or record and record[name])
  end)
  local names, nodes_of = partitions_of(filled(request.partition or record and record.partition), partitions)
  local job = {
    tres = table.concat(tres, ","),
    partitions = names,
    has_gpu_tasks = count_of(request.ntasks_per_tres, UNSET_SHORT) ~= nil,
    is_exclusive = request.shared == 0,
    min_nodes = count_of(request.min_nodes, UNSET),
    max_nodes = count_of(request.max_nodes, UNSET),
    num_tasks = count_of(request.num_tasks, UNSET),
  }
  for _, name in ipairs(texts) do
    job[name] = filled(request[name] or record and in_record[name] and record[name] or nil)
  end
  job.account = job.account or request.default_account
  local marks = record and record.admin_comment or ""
  job.is_exclusive = job.is_exclusive or marks:find(MARK .. "%S*,whole") ~= nil
  job.has_preference = marks:find(MARK .. "%S*,prefer") ~= nil
  if marks:find(MARK, 1, true) and not marks:find(MARK .. "%S*,own") and not request.features then
    job.features, job.was_steered = constraints.without_ours(job.features)
  end
  return job, nodes_of
end

---The controller steers the job afresh, so that its own files have the last word.
---@param request table
---@param job cudacompat.Job
local function take_marks(request, job)
  local comment, marks = slurm_marks.removed(job.comment)
  if not marks then
    return
  end
  request.comment, job.comment, job.found, job.was_told = comment or "", comment, marks.found, marks.was_told
  if marks.was_steered then
    job.features, job.was_steered = constraints.without_ours(job.features)
    job.prefer = constraints.without_ours(job.prefer)
  end
  if marks.was_steered and job.prefer then
    request.prefer = job.prefer
  end
end

---The later parts of a heterogeneous job come straight after its first, and without its script.
---@return fun(request: table, record: table?, partitions: table): cudacompat.Job?, table<string, string>?
function slurm_jobs.reader()
  local first = {}
  return function(request, record, partitions)
    local is_deciding = not record or lists.any(deciding, function(name)
      return request[name]
    end)
    if not is_deciding then
      return nil
    end
    local job, nodes_of = job_of(request, record, partitions)
    job.part = not record and count_of(request.het_job_offset, UNSET) or nil
    if job.part and first.user_name == job.user_name then
      job.script, job.loaded, job.has_environment = first.script, first.loaded, first.has_environment
    elseif not record then
      job.script = request.script
      local variables = job.script and request.environment or {}
      job.loaded, job.has_environment =
        filled(variables.LOADEDMODULES), jobs.has_environment(function(name)
          return variables[name]
        end)
      first = job
    end
    if not record then
      take_marks(request, job)
    end
    return job, nodes_of
  end
end

---The script is not read again when a job is modified, so what it showed is kept in the job.
---@param request table
---@param job cudacompat.Job
---@param used cudacompat.Use[]
function slurm_jobs.remember(request, job, used)
  local traits = table.concat(
    lists.present(
      request.shared == 0 and ",whole",
      filled(request.prefer) and ",prefer",
      select(2, constraints.without_ours(job.features)) and ",own"
    )
  )
  local marks = lists.map(used, function(use)
    return MARK .. uses.text(use) .. traits
  end)
  if marks[1] then
    request.admin_comment = table.concat(lists.join({ filled(request.admin_comment) }, marks), " ")
  end
end

---@param request table
---@param record table
---@return cudacompat.Use[]
function slurm_jobs.remembered(request, record)
  local new, standing = jobs.declared_in_comment(request.comment), jobs.declared_in_comment(record.comment)
  local marked = {}
  for mark in (record.admin_comment or ""):gmatch(MARK .. "(%S*)") do
    local use = uses.parse(mark)
    marked[#marked + 1] = use
    if use then
      use.evidence = "what the job showed when it was submitted"
    end
  end
  -- Only an admin may change the mark, so a later declaration has to stay in the comment.
  local is_marked = standing and marked[1] and uses.text(standing) == uses.text(marked[1])
  if request.comment and not new and standing and not is_marked then
    request.comment = ("%s %s"):format(uses.text(standing), request.comment)
  end
  return (new or standing) and { new or standing } or marked
end

return slurm_jobs
