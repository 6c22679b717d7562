-- Functions for Slurm's cli_filter.lua. They run inside sbatch, srun and salloc, as the user. A copy of that process
-- does the work, so that neither a fault nor a slow file system can hold up a job.
require("cudacompat.base.search_paths").leave_out_current_folder()

local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"

local slurm_submissions = lazy "cudacompat.hosts.slurm_submissions"

local slurm_cli = {}

local SECONDS = 2
local GPU_OPTIONS = { "gres", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task" }

---@param options table Slurm's
---@return boolean
local function may_get_gpus(options)
  local is_step = options.type == "srun" and (os.getenv "SLURM_JOB_ID" or (options.jobid or ""):find "^%d")
  if is_step or options.type == "scrontab" or options.clusters then
    return false
  end
  for _, name in ipairs(GPU_OPTIONS) do
    if options[name] then
      return true
    end
  end
  return options.exclusive == "exclusive" or (options["ntasks-per-gpu"] or ""):find "^[1-9]" ~= nil
end

---@param host table Slurm's functions
---@param options table
---@param answer string lines, each with a verb, a name and a value
---@return integer status
local function carry_out(host, options, answer)
  local status = host.SUCCESS
  for verb, name, value in answer:gmatch "(%l+) (%S+) ([^\n]*)\n" do
    if verb == "set" then
      options[name] = value:gsub("\1", "\n")
    elseif verb == "export" then
      core.set_variable(name, value)
    else
      io.stderr:write(("%s: cudacompat: %s\n"):format(options.type, value))
      status = name == "deny" and host.ERROR or status
    end
  end
  return status
end

---@class cudacompat.SlurmCliHooks
---@field setup_defaults fun(options: table, is_early: boolean): integer
---@field pre_submit fun(options: table, offset: integer): integer
---@field post_submit fun(offset: integer, job: integer, step: integer): integer

---@param settings? { policy?: string } by default the site's; a user's is never read
---@return cudacompat.SlurmCliHooks
function slurm_cli.new(settings)
  local policy = arguments.options("slurm_cli", settings, { policy = "path" }).policy

  local function pre_submit(options, offset)
    local host = rawget(_G, "slurm")
    local answer = may_get_gpus(options) and core.fork_for_answer(SECONDS)
    if type(answer) == "function" then
      local survived, text = pcall(function()
        return slurm_submissions.answer(policy, options, offset)
      end)
      answer(survived and text or "")
    end
    return type(answer) == "string" and carry_out(host, options, answer) or host.SUCCESS
  end

  local function succeed()
    return rawget(_G, "slurm").SUCCESS
  end

  return { setup_defaults = succeed, pre_submit = pre_submit, post_submit = succeed }
end

return slurm_cli
