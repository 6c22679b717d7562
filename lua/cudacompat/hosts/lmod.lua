-- Hooks for Lmod's SitePackage.lua. They are returned and not registered, so that a site can call them from
-- its own. Nothing here writes to standard output, which the user's shell would run. Each module command is a
-- new process, so the rest is loaded only when it is needed; that also keeps a missing C module from spreading.
require("cudacompat.base.search_paths").leave_out_current_folder()

local lazy = require "cudacompat.base.lazy"

local arguments = lazy "cudacompat.base.arguments"
local lmod_judges = lazy "cudacompat.hosts.lmod_judges"
local lmod_memories = lazy "cudacompat.hosts.lmod_memories"

local lmod = {}

local ACTIONS = { allow = true, warn = true, deny = true }
local GPU_VARIABLES = {
  "SLURM_JOB_GPUS",
  "SLURM_STEP_GPUS",
  "SLURM_GPUS_ON_NODE",
  "SLURM_SHARDS_ON_NODE",
  "CUDA_VISIBLE_DEVICES",
}

---@return boolean
local function is_in_job_without_gpu()
  for _, name in ipairs(GPU_VARIABLES) do
    local value = os.getenv(name)
    if value and value ~= "" and value ~= "NoDevFiles" then
      return false
    end
  end
  return os.getenv "SLURM_JOB_ID" ~= nil
end

---Spares each `module` command the loading of the argument checks.
---@param options any
---@return boolean
local function are_plainly_right(options)
  if type(options) ~= "table" then
    return false
  end
  for key, value in pairs(options) do
    local is_policy = key == "policy" and type(value) == "string"
    if not is_policy and not (key == "on_error" and ACTIONS[value]) then
      return false
    end
  end
  return true
end

---@class cudacompat.LmodHooks
---@field is_visible fun(module: table) for isVisibleHook
---@field load fun(module: table) for the load hook
---@field sandbox { cudacompat_settings: fun(version: string): table<string, string> } for sandbox_registration

---@param options? cudacompat.HostOptions
---@return cudacompat.LmodHooks
function lmod.new(options)
  options = options or {}
  if not are_plainly_right(options) then
    arguments.options("lmod", options, { policy = "path", on_error = { "allow", "warn", "deny" } })
  end
  local path, hooks = options.policy or "/etc/cudacompat/policy.lua", {}
  local is_exempt, judge, memory =
    is_in_job_without_gpu() or os.getenv "CUDACOMPAT_CUDA" == "unknown", nil, nil

  ---@return cudacompat.LmodJudge
  local function the_judge()
    judge = judge or lmod_judges.new(path, options.on_error)
    return judge
  end

  local function action_on(name)
    memory = memory or lmod_memories.open(path)
    return memory:recall(name) or memory:keep(name, the_judge():action_on(name))
  end

  function hooks.is_visible(module)
    if not is_exempt and select(2, pcall(action_on, module.fullName)) == "deny" then
      module.isVisible = false
    end
  end

  function hooks.load(module)
    local name, mode = module.modFullName, rawget(_G, "mode")
    if is_exempt or mode and mode() ~= "load" or select(2, pcall(action_on, name)) == "allow" then
      return
    end
    local survived, action, text = pcall(function()
      return the_judge():verdict_on(module)
    end)
    if not survived then
      -- With the policy unreadable, the names of its modules are not known; other modules must still load.
      text = ("%s cannot be judged: %s [policy-failed]"):format(name, tostring(action):match "[^\n]*")
      action = name:find "[Cc][Uu][Dd][Aa]" and (judge and judge:on_error() or options.on_error or "deny")
        or "allow"
    end
    if action ~= "allow" then
      rawget(_G, action == "deny" and "LmodError" or "LmodMessage")(text .. "\n")
    end
  end

  hooks.sandbox = {
    -- It also runs when a module is unloaded, and must not fail then.
    cudacompat_settings = function(version)
      local survived, variables = pcall(function()
        return the_judge():settings(version)
      end)
      return survived and variables or {}
    end,
  }
  return hooks
end

return lmod
