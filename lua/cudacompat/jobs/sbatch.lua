-- The #SBATCH lines of a script, read as sbatch reads them. The hook gets all this from Slurm.
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local sbatch = {}

local GPU_OPTIONS = lists.words "gres gpus gpus-per-node gpus-per-socket gpus-per-task"
local MOST_PARTS = 128 -- as in Slurm

local long_names = {
  p = "partition",
  C = "constraint",
  w = "nodelist",
  x = "exclude",
  N = "nodes",
  n = "ntasks",
  G = "gpus",
  A = "account",
  D = "chdir",
}
local plain_fields = {
  constraint = "features",
  prefer = "prefer",
  nodelist = "req_nodes",
  exclude = "exc_nodes",
  account = "account",
  comment = "comment",
  chdir = "folder",
  export = "export",
}

---@class cudacompat.SbatchJob: cudacompat.Job
---@field gpu_options table<string, string>

---@param line string
---@return string[] words without their quotes, up to any comment
local function words_of(line)
  local words, word, quote = {}, nil, nil
  for plain, mark in (line .. " "):gmatch "([^%s#'\"]*)(.)" do
    word = plain ~= "" and (word or "") .. plain or word
    if mark == quote or not quote and mark:find "['\"]" then
      word, quote = word or "", not quote and mark or nil
    elseif quote then
      word = word .. mark
    else
      words[#words + 1], word = word, nil
      if mark == "#" then
        break
      end
    end
  end
  return words
end

---@param job cudacompat.SbatchJob
---@param name string
---@param value string
local function set(job, name, value)
  if plain_fields[name] then
    job[plain_fields[name]] = value
  elseif name == "partition" then
    job.partitions = lists.words((value:gsub(",", " ")))
  elseif lists.position(GPU_OPTIONS, name) then
    job.gpu_options[name] = name == "gres" and value or "gpu:" .. value -- the last of each kind holds
    job.tres = table.concat(
      lists.filter_map(GPU_OPTIONS, function(option)
        return job.gpu_options[option]
      end),
      ","
    )
  elseif name == "nodes" then
    job.min_nodes, job.max_nodes = tonumber(value:match "^%d+" or ""), tonumber(value:match "%d+$" or "")
  elseif name == "ntasks" then
    job.num_tasks = tonumber(value)
  elseif name == "ntasks-per-gpu" then
    job.has_gpu_tasks = true
  end
end

---@param job cudacompat.SbatchJob
---@param words string[]
local function set_all(job, words)
  for index, word in ipairs(words) do
    local name, value = word:match "^%-%-([%w-]+)=?(.*)"
    if not name then
      name, value = word:match "^%-(%a)(.*)"
      name = long_names[name]
    end
    if word == "--exclusive" then
      job.is_exclusive = true
    elseif name then
      set(job, name, value ~= "" and value or words[index + 1] or "")
    end
  end
end

---@param script string
---@return cudacompat.SbatchJob[]? parts several for a heterogeneous job; none if it has no such line
---@return string? problem
function sbatch.parts(script)
  local parts = {}
  for line in script:gmatch "[^\n]+" do
    if not line:find "^%s*#" and line:find "%S" then
      break
    end
    local words = words_of((line:match "^#SBATCH%s(.*)" or ""):sub(1, 8192))
    if words[1] and not parts[1] or words[1] == "hetjob" or words[1] == "packjob" then
      parts[#parts + 1] = { tres = "", gpu_options = {}, partitions = {}, script = script, part = #parts }
    end
    if #parts > MOST_PARTS then
      return nil, ("the job is over Slurm's limit of %d heterogeneous parts"):format(MOST_PARTS)
    end
    set_all(parts[#parts], words)
  end
  return parts
end

---@param options table as Slurm's cli_filter has them, by their long names
---@return cudacompat.Job
function sbatch.job_of(options)
  local job =
    { tres = "", gpu_options = {}, partitions = {}, is_exclusive = options.exclusive == "exclusive" }
  for _, name in
    ipairs(lists.join(GPU_OPTIONS, maps.sorted_keys(plain_fields), { "partition", "nodes", "ntasks" }))
  do
    if options[name] and options[name] ~= "" and options[name] ~= "invalid-context" then -- not this command's
      set(job, name, options[name])
    end
  end
  job.has_gpu_tasks = (options["ntasks-per-gpu"] or ""):find "^[1-9]" ~= nil
  job.max_nodes = job.max_nodes ~= 0 and job.max_nodes or nil
  return job
end

---@param job cudacompat.Job
---@param caller cudacompat.Caller
---@return cudacompat.Caller caller with only the variables that the job's --export lets through
function sbatch.caller_of(job, caller)
  local items = lists.words(((job.export or "ALL"):gsub(",", " ")))
  local inherits = caller.inherits and (lists.position(items, "ALL") or lists.position(items, "all")) ~= nil
  local variables = caller.inherits and { HOME = os.getenv "HOME", USER = os.getenv "USER" } or {}
  for _, item in ipairs(items) do
    local name, value = item:match "^([%w_]+)=(.*)"
    variables[name or item] = value or caller.inherits and os.getenv(item) or nil
  end
  return { folder = caller.folder, arguments = caller.arguments, variables = variables, inherits = inherits }
end

return sbatch
