-- A policy: files in layers, of which the later outrank the earlier, except in what those lock.
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"
local policy_file = require "cudacompat.policy.policy_file"

local policy_findings = lazy "cudacompat.policy.policy_findings"

local policies = {}

---Which line said something.
---@alias cudacompat.Origin { file: string, line: integer, soft: boolean }

---@class cudacompat.Policy
---@field layers cudacompat.PolicyFile[]
---@field problem? string of the first file that is at fault; that file has no other say
---@field memory table what its decisions have worked out
local Policy = {}
Policy.__index = Policy

-- These are merged entry by entry.
policies.MAPS =
  { env = true, findings = true, modules = true, partitions = true, compiler = true, programs = true }

-- Variables that would undo a locked setting.
local governed = {
  CUDAARCHS = "arch",
  TORCH_CUDA_ARCH_LIST = "arch",
  NVCCFLAGS = "arch",
  CUDA_HOME = "toolkit",
  CUDA_PATH = "toolkit",
  CUDACXX = "toolkit",
}

---@param layer cudacompat.PolicyFile
---@param ... string|integer
---@return cudacompat.Origin
local function origin_in(layer, ...)
  return { file = layer.path, line = layer.line_of(...), soft = layer.settings.mode == "warn" }
end

---@param key string
---@return cudacompat.PolicyFile[] layers that have a say in it
---@return boolean locked
function Policy:layers_for(key)
  for index, layer in ipairs(self.layers) do
    if lists.position(layer.settings.locked, key) then
      return lists.first(self.layers, index), true
    end
  end
  return self.layers, false
end

---A setting, or one entry of a setting that is a map.
---@param key string
---@param entry? string
---@return any value
---@return cudacompat.PolicyFile? layer
function Policy:setting(key, entry)
  local value, source
  for _, layer in ipairs((self:layers_for(key))) do
    local own = layer.settings[key]
    if entry and own then
      own = own[entry]
    end
    if own ~= nil then
      value, source = policies.MAPS[key] and not entry and maps.merged(value, own) or own, layer
    end
  end
  return value, source
end

---@param key string a setting that names a file
---@return string? path which is relative to the policy that names it
function Policy:path_of(key)
  local path, layer = self:setting(key)
  return path and layer and paths.beside(layer.path, path)
end

---@param count integer
---@return cudacompat.Policy policy of its first layers alone
function Policy:up_to(count)
  return (setmetatable({ layers = lists.first(self.layers, count), memory = {} }, Policy))
end

---A lock on a constraint also holds it in each partition.
---@param name string?
---@param key string
---@return any value
---@return cudacompat.Policy? deciding the layers up to the one that set it
function Policy:of_partition(name, key)
  for index = math.min(#self:layers_for "partitions", #self:layers_for(key)), 1, -1 do
    local value = ((self.layers[index].settings.partitions or {})[name] or {})[key]
    if value ~= nil then
      return value, self:up_to(index)
    end
  end
end

---@param key string
---@param entry? string
---@param ... string
---@return cudacompat.Origin
function Policy:origin(key, entry, ...)
  return origin_in(select(2, self:setting(key, entry)) --[[@as cudacompat.PolicyFile]], key, entry, ...)
end

---@param key string
---@return string place of the line that set it
function Policy:where(key)
  local origin = self:origin(key)
  return ("%s:%d"):format(origin.file, origin.line)
end

---For those that pick a toolkit.
---@param version string?
---@return string? objection the end of a sentence about the toolkit
---@return boolean? soft the policy only warns
function Policy:objection(version)
  local range = self:setting "toolkit"
  if range and version and not core.satisfies(version, range) then
    return ("is outside the policy's %s (%s)"):format(range, self:where "toolkit"),
      self:origin("toolkit").soft
  end
end

---@generic T
---@param items T[]
---@param version_of fun(item: T): string?
---@return T[] items with the preferred first
---@return string? note if that changed the first
function Policy:preferred(items, version_of)
  local range = self:setting "prefer"
  local ranked = lists.ranked(items, function(item)
    return range and version_of(item) and core.satisfies(version_of(item) --[[@as string]], range) and 0 or 1
  end)
  return ranked,
    ranked[1] ~= items[1] and ("the policy prefers %s (%s)"):format(range, self:where "prefer") or nil
end

---@param snapshot cudacompat.Snapshot
---@param drafts cudacompat.Draft[] of the built-in rules
---@param action string what is being done
---@return cudacompat.Draft[]
function Policy:amend(snapshot, drafts, action)
  return policy_findings.amend(self, snapshot, drafts, action)
end

---@param files string[]
---@return cudacompat.Policy
function policies.load(files)
  local policy = setmetatable({ layers = {}, memory = {} }, Policy)
  for index, path in ipairs(files) do
    local layer, problem, settings = policy_file.read(path)
    if not layer then
      local on_error = settings
          and lists.position({ "allow", "warn", "deny" }, settings.on_error)
          and settings.on_error
        or nil
      -- A later file must not excuse the fault of an earlier one.
      layer = {
        path = path,
        settings = { on_error = on_error, locked = { "on_error" } },
        line_of = function()
          return 1
        end,
      }
    end
    for name, key in pairs(layer.settings.env and governed or {}) do
      layer.settings.env[name] = not select(2, policy:layers_for(key)) and layer.settings.env[name] or nil
    end
    policy.layers[index], policy.problem = layer, policy.problem or problem
  end
  return policy
end

return policies
