-- The policy in force for a call. Where there is none, nothing more is loaded.
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local policies = lazy "cudacompat.policy.policies"

local active_policy = { SITE = paths.site_settings() .. "/cudacompat/policy.lua" }

---@class cudacompat.Governed
---@field policy? string|false a project's policy, on top of the site's and the user's; false leaves all out

---The site's file and the user's, if they exist; and a project's, only if it is named.
---@param project string?
---@return string[]
function active_policy.paths(project)
  local home = paths.user_settings()
  local layers =
    lists.filter({ active_policy.SITE, home and home .. "/cudacompat/policy.lua" }, core.file_kind)
  layers[#layers + 1] = project or (os.getenv "CUDACOMPAT_POLICY" or ""):match ".+"
  return layers[2] and lists.unique(layers) or layers
end

local latest = {}

---A policy that is at fault is still returned, with its `problem`.
---@param option string|false|nil
---@return cudacompat.Policy?
function active_policy.load(option)
  local layers = option ~= false and active_policy.paths(option or nil) or {}
  if not layers[1] then
    return nil
  end
  local stamp = table.concat(lists.join(layers, lists.filter_map(layers, core.file_stamp)), "\0")
  if latest.stamp ~= stamp then
    latest = { stamp = stamp, policy = policies.load(layers) }
  end
  return latest.policy
end

---The same for a call that has to deliver: a fault of the policy is then a failure, unless it says otherwise.
---@param option string|false|nil
---@return cudacompat.Policy? policy
---@return string? problem
---@return string? note
function active_policy.obeyed(option)
  local policy = active_policy.load(option)
  if policy and policy.problem then
    local action = policy:setting "on_error" or "deny"
    return policy, action == "deny" and policy.problem or nil, action == "warn" and policy.problem or nil
  end
  return policy
end

return active_policy
