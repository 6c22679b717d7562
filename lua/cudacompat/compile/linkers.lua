-- Which nvJitLink can link a job; or why none can, and what to install.
local active_policy = require "cudacompat.policy.active_policy"
local candidates = require "cudacompat.discover.candidates"
local choice = require "cudacompat.discover.choice"
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local survey = require "cudacompat.discover.survey"

local linkers = {}

---@class cudacompat.LinkJob: cudacompat.CompileJob
---@field newest? string the newest release among the inputs' compilers
---@field lto_majors string[] the majors of those that made LTO code

---@alias cudacompat.Linker { path: string, version: string, target: string, runtime: string? }

-- Listing the installs takes longer than a cache hit, so a list is kept for as long as it serves.
local listed = {}

---@param release string
---@param job cudacompat.LinkJob
---@return string? target
---@return string? reason
---@return string? code
local function target_for(release, job)
  local major = release:match "^%d+"
  local other_major = lists.find(job.lto_majors, function(each)
    return each ~= major
  end)
  local target = core.nvrtc_target(release, job.goal)
  if job.newest and core.satisfies(release, "<" .. job.newest) then
    return nil, ("is older than the code, which is of CUDA %s"):format(job.newest), "library-mismatch"
  elseif other_major then
    return nil, ("cannot read the LTO code of CUDA %s"):format(other_major), "library-mismatch"
  elseif job.ceiling and core.satisfies(job.ceiling, "<" .. major) then
    return nil, ("is too new for the driver, which runs CUDA up to %s"):format(job.ceiling), "driver-too-old"
  elseif target == nil then -- newer than the tables, so it speaks for itself
    return job.goal:find "^sm_" and job.goal or "sm_" .. job.goal:gsub("%.", "")
  elseif not target or not target:find "^sm_" then
    return nil, "has no target for " .. job.goal, "no-kernel-image"
  end
  return target
end

-- From the folder of CUDA's runtime.
local runtime_places =
  { "libcudadevrt.a", "../lib/x64/cudadevrt.lib", "../../lib/x64/cudadevrt.lib", "../lib/cudadevrt.lib" }

---@param installs cudacompat.Install[]
---@param release string the linker's
---@return string?
local function device_runtime(installs, release)
  local range = (">=%s, <=%s"):format(release:match "^%d+", release)
  for _, cudart in
    ipairs(candidates.installed(installs, { asked = "cudart", name = "cudart", range = range }))
  do
    for _, place in ipairs(cudart.lost and {} or runtime_places) do
      local path = core.real_path(paths.folder(cudart.real_path) .. "/" .. place)
      if path then
        return path
      end
    end
  end
end

---@param part cudacompat.Candidate
---@return string?
local function release_of(part)
  return (part.version or ""):match "^%d+%.%d+"
end

---@param installs cudacompat.Install[]
---@param job cudacompat.LinkJob
---@param policy? cudacompat.Policy
---@return cudacompat.Linker? linker
---@return string? message
---@return string? code
local function choose(installs, job, policy)
  local parts = candidates.installed(installs, { asked = "nvjitlink", name = "nvjitlink" })
  local contenders = choice.weigh(parts, {
    policy = policy,
    release_of = release_of,
    judge = function(part)
      local release = release_of(part)
      if part.problem or not release then
        return nil, part.problem or "is of no version that its files tell", "toolkit-incomplete"
      elseif not core.file_kind(part.real_path) then
        return nil, "has been removed", "not-found"
      end
      local target, reason, code = target_for(release, job)
      return target and { path = part.real_path, version = part.version, target = target }, reason, code
    end,
  })
  local linker = choice.uses(contenders)[1]
  if linker then
    linker.runtime = device_runtime(installs, release_of(linker) --[[@as string]])
    return linker
  end
  local wanted = core.satisfies(job.newest or "0", ">=12") and job.newest or "12.9"
  local command = cuda_packages.command({ origin = "wheel", version = wanted }, "nvjitlink")
  return choice.refusal(contenders, {
    none_suits = ("no nvJitLink can link for %s:"):format(job.goal),
    none_found = "found no nvJitLink.",
    fix = target_for(wanted, job) and ("nvJitLink %s would do: %s"):format(wanted, command),
  })
end

---@param places cudacompat.LinkOptions
---@param job cudacompat.LinkJob
---@return cudacompat.Linker? linker
---@return string? message
---@return string? code
function linkers.choose(places, job)
  local policy, problem = active_policy.obeyed(places.policy)
  if problem then
    return nil, problem, "policy-failed"
  end
  local key = (places.toolkit or "") .. "\0" .. (places.env or "")
  local linker = listed[key] and choose(listed[key], job, policy)
  if linker then
    return linker
  end
  local found, message, code = survey.run(
    { "nvjitlink", "cudart" },
    { toolkit = places.toolkit, env = places.env }
  )
  if not found then
    return nil, message, code
  end
  listed[key] = found.installs
  return choose(found.installs, job, policy)
end

return linkers
