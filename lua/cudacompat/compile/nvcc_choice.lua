-- Which nvcc and host compiler can do a job; or why none can, and what to install.
local active_policy = require "cudacompat.policy.active_policy"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local nvrtc_choice = require "cudacompat.compile.nvrtc_choice"
local snapshots = require "cudacompat.snapshot.snapshots"
local toolchain_choice = require "cudacompat.toolchain.toolchain_choice"

local nvcc_choice = {}

-- These change what nvcc makes.
local VARIABLES = "NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS NVCC_CCBIN CPATH CPLUS_INCLUDE_PATH INCLUDE"

---@class cudacompat.Nvcc
---@field path string
---@field version string
---@field versions string all that the cache has to tell apart
---@field ptxas? string its path, unless a variable gives nvcc options
---@field host? string the host compiler's path
---@field is_host_named boolean nvcc would not run that one by itself

-- Choosing takes longer than a cache hit, so a choice is kept for as long as it serves.
---@type table<string, { policy: cudacompat.Policy?, chosen: cudacompat.Choice }>
local kept = {}

---@param places cudacompat.CompileOptions
---@param job cudacompat.CompileJob
---@param policy? cudacompat.Policy
---@return cudacompat.Choice? chosen
---@return string? message
---@return string? code
local function choose(places, job, policy)
  local snapshot, message, code = snapshots.take_files({ toolkit = places.toolkit, env = places.env }, {})
  if not snapshot then
    return nil, message, code
  end
  local named = places.toolkit or places.env
  if named and not lists.any(facts.toolkits_in_use(snapshot), facts.has_nvcc) then
    return nil,
      ("found no nvcc in %s, and no other is tried where an install is named."):format(named),
      "not-found"
  end
  local function target_for(toolkit)
    return nvrtc_choice.target_for(job, toolkit.version:match "^%d+%.%d+", toolkit.targets)
  end
  local toolchain
  toolchain, message, code = toolchain_choice.choose(maps.without(snapshot, "frameworks"), {
    component = "nvcc",
    what = "this source",
    named = named ~= nil,
    policy = policy,
    objection = function(toolkit)
      local _, reason, failure = target_for(toolkit)
      return reason and ("%s %s."):format(facts.toolkit_label(toolkit), reason), failure
    end,
  })
  if not toolchain then
    return nil, message, code
  end
  local toolkit = toolchain.toolkit
  local version = toolkit.components.nvcc.version or toolkit.version
  local settings = lists.map(lists.words(VARIABLES), function(name)
    return os.getenv(name) or ""
  end)
  return {
    target = target_for(toolkit),
    nvcc = {
      path = toolkit.components.nvcc.path,
      version = version,
      ptxas = not table.concat(settings, "", 1, 2):find "%S" and (toolkit.components.ptxas or {}).path or nil,
      versions = version .. "\n" .. table.concat(settings, "\n"),
      host = toolchain.compiler and toolchain.compiler.path or nil,
      is_host_named = toolchain.replaced,
    },
  }
end

---@param places cudacompat.CompileOptions
---@param job cudacompat.CompileJob
---@return cudacompat.Choice? chosen
---@return string? message
---@return string? code
function nvcc_choice.choose(places, job)
  local policy, problem = active_policy.obeyed(places.policy)
  if problem then
    return nil, problem, "policy-failed"
  end
  local key = ("%s\n%s\n%s"):format(places.toolkit or "", places.env or "", nvrtc_choice.key_of(job))
  if kept[key] and kept[key].policy == policy and core.file_kind(kept[key].chosen.nvcc.path) then
    return kept[key].chosen
  end
  local chosen, message, code = choose(places, job, policy)
  kept[key] = chosen and { policy = policy, chosen = chosen }
  return chosen, message, code
end

return nvcc_choice
