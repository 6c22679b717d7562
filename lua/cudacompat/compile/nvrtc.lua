-- What a source is to be compiled for, and the NVRTCs that suit that job.
local active_policy = require "cudacompat.policy.active_policy"
local core = require "cudacompat.base.core"
local driver_query = require "cudacompat.snapshot.driver_query"
local facts = require "cudacompat.model.facts"
local gpu_names = require "cudacompat.model.gpu_names"
local nvrtc_choice = require "cudacompat.compile.nvrtc_choice"
local nvrtcs = require "cudacompat.discover.nvrtcs"

local nvrtc = {}

---@class cudacompat.Listing
---@field nvrtcs cudacompat.Nvrtc[]
---@field policy? cudacompat.Policy under which they were ranked
---@field ranked table<string, cudacompat.Choice[]> by job

-- Listing the installs takes longer than a cache hit, so a list is kept for as long as it serves.
---@type table<string, cudacompat.Listing>
local listed = {}

---@param path string?
---@return string
local function place_key(path)
  return (path and (core.real_path(path) or path) or "") .. "\0"
end

---@param listing cudacompat.Listing
---@param job cudacompat.CompileJob
---@param policy? cudacompat.Policy
---@return cudacompat.Choice[]?
local function ranked(listing, job, policy)
  if listing.policy ~= policy then
    listing.policy, listing.ranked = policy, {}
  end
  local key = nvrtc_choice.key_of(job)
  listing.ranked[key] = listing.ranked[key] or nvrtc_choice.rank(listing.nvrtcs, job, policy)
  return listing.ranked[key]
end

---@param places cudacompat.NvrtcPlaces
---@param job cudacompat.CompileJob
---@return cudacompat.Choice[]? choices
---@return string? message
---@return string? code
function nvrtc.choices(places, job)
  local key = place_key(places.nvrtc) .. place_key(places.env) .. place_key(places.toolkit)
  local policy, problem = active_policy.obeyed(places.policy)
  if problem then
    return nil, problem, "policy-failed"
  end
  local choices = listed[key] and ranked(listed[key], job, policy)
  if choices and core.file_kind(choices[1].nvrtc.path) then
    return choices
  end
  local installed, message, code = nvrtcs.list(places)
  listed[key] = installed and { nvrtcs = installed, ranked = {} }
  if not installed then
    return nil, message, code
  end
  local named = places.nvrtc or places.toolkit or places.env
  if named and not installed[1] then
    return nil, ("found no NVRTC in %s"):format(named), "not-found"
  end
  return nvrtc_choice.rank(installed, job, policy)
end

---@param arch string
---@return string? goal a target's name, or a capability
---@return string? problem
function nvrtc.goal(arch)
  local kind, digits = core.lower(arch):match "^%s*(%a+)_?(%d+[af]?)%s*$"
  if (kind == "sm" or kind == "compute") and core.capability(digits) then
    return kind .. "_" .. digits
  end
  local gpu, problem = gpu_names.resolve(arch)
  local capability = gpu and gpu.capability
  return capability and (capability:find "%a" and "sm_" .. capability:gsub("%.", "") or capability), problem
end

---@type cudacompat.Answers?
local probed

---The job for one of this machine's GPUs, which is learnt without starting the driver here.
---@param device integer?
---@return cudacompat.CompileJob? job with no goal if there is no GPU, and none was named
---@return string? message
function nvrtc.local_job(device)
  probed = probed or driver_query.probe()
  local gpu = probed.devices[(device or 0) + 1]
  if device and not gpu then
    return nil, nvrtc.why_no_gpu() or ("there is no GPU %d"):format(device)
  end
  return { goal = gpu and gpu.capability, ceiling = gpu and probed.max_cuda }
end

---@return string? reason if the driver failed when it was asked for a GPU to compile for
function nvrtc.why_no_gpu()
  return probed and facts.why_unlisted { driver = { failure = probed.failure } }
end

return nvrtc
