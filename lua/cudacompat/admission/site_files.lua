-- The site's files as a hook sees them. Each is read again when it changes, and a broken edit leaves the
-- last good version in force.
local clusters = require "cudacompat.admission.clusters"
local core = require "cudacompat.base.core"
local inventories = require "cudacompat.fleet.inventories"
local lists = require "cudacompat.base.lists"
local module_maps = require "cudacompat.jobs.module_maps"
local policies = require "cudacompat.policy.policies"

local site_files = {}

---@alias cudacompat.Watched { stamp?: string, value?: any, problem?: string }

---@class cudacompat.Site
---@field on_error cudacompat.Action
---@field package path string
---@field package map_path? string
---@field package inventory_path? string
---@field package default_on_error cudacompat.Action
---@field package files table<string, cudacompat.Watched>
---@field package made { policy?: cudacompat.Policy, map?: table, modules?: cudacompat.Modules, inventory?: table, cluster?: cudacompat.Cluster }
local Site = {}
Site.__index = Site

local NO_INVENTORY = {} -- such a site has only the policy's own constraints and rules to hold

---Raises if no version of the file has been good.
---@param file cudacompat.Watched
---@param path string?
---@param read fun(path: string): any, string?
---@return any value
local function current(file, path, read)
  local stamp = path and path .. (core.file_stamp(path) or "")
  if not path then
    file.stamp, file.value, file.problem = nil, nil, nil
  elseif stamp ~= file.stamp then
    local value, problem = read(path)
    file.stamp, file.value, file.problem = stamp, value or file.value, problem
  end
  return file.value or file.problem and error(file.problem, 0)
end

---@return cudacompat.Policy
function Site:policy()
  return current(self.files.policy, self.path, function(path)
    local policy = policies.load { path }
    if not policy.problem or not self.files.policy.value then
      self.on_error = policy:setting "on_error"
        or policy:setting "mode" == "warn" and "warn"
        or self.default_on_error
    end
    if not policy.problem then
      self.map_path, self.inventory_path = policy:path_of "module_map", policy:path_of "inventory"
    end
    return not policy.problem and policy or nil, policy.problem
  end)
end

---@return cudacompat.Modules
function Site:modules()
  local policy = self:policy()
  local map = current(self.files.map, self.map_path, module_maps.open)
  if self.made.policy ~= policy or self.made.map ~= map then
    self.made = { policy = policy, map = map, modules = module_maps.new(policy, map) }
  end
  return self.made.modules
end

---@return cudacompat.Cluster
function Site:cluster()
  local modules = self:modules()
  local made = self.made
  local inventory = current(self.files.inventory, self.inventory_path, inventories.open) or NO_INVENTORY
  if made.inventory ~= inventory then
    made.inventory, made.cluster = inventory, clusters.new(made.policy, inventory, modules)
  end
  return made.cluster
end

---@return string[] problems of the files whose last good version is in force
function Site:faults()
  return lists.filter_map({ self.files.policy, self.files.inventory, self.files.map }, function(file)
    return file.value and file.problem
  end)
end

---@param path string the policy's
---@param on_error? cudacompat.Action while no policy has said
---@return cudacompat.Site
function site_files.new(path, on_error)
  return setmetatable({
    path = path,
    on_error = on_error or "deny",
    default_on_error = on_error or "deny",
    files = { policy = {}, inventory = {}, map = {} },
    made = {},
  }, Site)
end

return site_files
