-- What cuda.policy returns: the part of a policy that callers may use.
local active_policy = require "cudacompat.policy.active_policy"
local arguments = require "cudacompat.base.arguments"
local cases = require "cudacompat.admission.cases"
local core = require "cudacompat.base.core"
local evaluation = require "cudacompat.admission.evaluation"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local module_maps = require "cudacompat.jobs.module_maps"
local policies = require "cudacompat.policy.policies"
local policy_file = require "cudacompat.policy.policy_file"
local spider = require "cudacompat.jobs.spider"
local stored = require "cudacompat.snapshot.stored"

local policy_api = {}

---@class cudacompat.PublicPolicy
---@field package policy cudacompat.Policy
local Public = {}
Public.__index = Public

---@param policy cudacompat.Policy
---@return string?
local function mistake_in_map(policy)
  local path = policy:path_of "module_map" --[[@as string]]
  local map = module_maps.open(path)
  local mistake = map and module_maps.mistake(map)
  return mistake and ("%s: %s"):format(path, mistake)
end

---Every setting with the line that made it, and those that a lock has set aside.
---@return { key: string, value: any, file: string, line: integer, locked: boolean, ignored: boolean, mistake?: string }[]
function Public:settings()
  local rows = {}
  for _, layer in ipairs(self.policy.layers) do
    for _, key in ipairs(maps.sorted_keys(layer.settings)) do
      local layers, locked = self.policy:layers_for(key)
      local value, ignored = layer.settings[key], not lists.position(layers, layer)
      local in_force = policies.MAPS[key]
        or key == "rules"
        or key == "mode"
        or select(2, self.policy:setting(key)) == layer
      if key ~= "version" and key ~= "locked" and (in_force or ignored) then
        rows[#rows + 1] = {
          key = key,
          value = key == "rules" and #value or value,
          file = layer.path,
          line = layer.line_of(key),
          locked = locked,
          ignored = ignored,
          mistake = policy_file.empty_range(layer, key)
            or key == "module_map" and not ignored and mistake_in_map(self.policy)
            or nil,
        }
      end
    end
  end
  return rows
end

---@param subject? string|table a snapshot or an inventory, or the path of one; by default the policy's inventory
---@param request cudacompat.EvaluatedRequest
---@return cudacompat.Decision|cudacompat.Replay|nil decision
---@return string? message
---@return string? code
function Public:evaluate(subject, request)
  local decision, message, code = evaluation.evaluate(self.policy, subject, request)
  if decision and decision.reasons and not self.policy.layers[1] then
    local absence = "There is no policy, so only cudacompat's built-in rules were applied."
    decision.reasons =
      lists.join(decision.reasons, { { action = "allow", code = "no-policy", message = absence } })
  end
  return decision, message, code
end

---Which CUDA each module of MODULEPATH brings.
---@param options? { output?: string, progress?: fun(done: integer, total: integer?) } a file to write it to, whose corrections are kept
---@return cudacompat.ModuleMap? map
---@return string? message
---@return string? code
function Public.modules(_, options)
  options = arguments.options("policy", options, { output = "path", progress = "callable" })
  local path = options.output
  local old, message, code = {}, nil, nil ---@type table?, string?, string?
  if path and (core.file_size(path) or 0) > 0 then
    old, message, code = module_maps.open(path)
  end
  local found
  if old then
    found, message, code = spider.run(options.progress or function() end)
  end
  if not old or not found then
    return nil, message, code
  end
  local map = maps.merged(
    old, -- a site may have added keys of its own
    found,
    { format = module_maps.FORMAT, version = module_maps.VERSION, corrections = old.corrections or {} }
  )
  message = path and stored.save(path, map)
  if message then
    return nil, message, "bad-input"
  end
  return map
end

---@param path string a file of cases
---@return cudacompat.CaseResult[]? results
---@return string? message
---@return string? code
function Public:test(path)
  arguments.check("policy", "the file of cases", path, "path")
  return cases.run(self.policy, path)
end

arguments.guard_methods("policy", Public)

---@param paths? string|string[]
---@return cudacompat.PublicPolicy? policy
---@return string? message
---@return string? code
function policy_api.open(paths)
  if paths ~= nil then
    arguments.check("policy", "the path", paths, "path|texts")
  end
  local policy =
    policies.load(type(paths) == "table" and paths or paths and { paths } or active_policy.paths())
  if policy.problem then
    return nil, policy.problem, "policy-failed"
  end
  return (setmetatable({ policy = policy }, Public))
end

return policy_api
