-- Which NVRTCs can do a job, best first; or why none can, and what to install.
local choice = require "cudacompat.discover.choice"
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"

local cuda_packages = lazy "cudacompat.packaging.cuda_packages"

local nvrtc_choice = {}

---@class cudacompat.CompileJob
---@field goal? string a GPU's capability, or a target's name; by default the oldest PTX
---@field ceiling? string the CUDA ceiling of the driver that is to load the result
---@field needs_lto? boolean
---@field headers? string[] telling headers that the source seems to need

---@alias cudacompat.Choice { nvrtc: cudacompat.Nvrtc?, nvcc: cudacompat.Nvcc?, target: string }

---@param job cudacompat.CompileJob
---@return string key the same for jobs that rank alike
function nvrtc_choice.key_of(job)
  local needs = job.headers and table.concat(job.headers, " ") or ""
  return (job.goal or "") .. " " .. (job.ceiling or "") .. (job.needs_lto and " lto " or " ") .. needs
end

---@param goal string
---@param release string
---@param hints string[]?
---@return string reason
---@return string code
local function lack(goal, release, hints)
  if goal:find "^sm_" and core.nvrtc_target(release, (goal:gsub("^sm", "compute")), hints) then
    return "makes only PTX", "arch-too-new"
  end
  local capability = core.capability(goal:match "%d[%d.]*") --[[@as string]]
  if core.nvrtc_target(release, capability, hints) then
    return "is older than " .. goal, "arch-too-new"
  end
  return "has dropped " .. goal, "arch-dropped"
end

---@param job cudacompat.CompileJob
---@param release string
---@param hints string[]?
---@return string? target
---@return string? reason
---@return string? code
local function target_for(job, release, hints)
  local target, ceiling = core.nvrtc_target(release, job.goal, hints), job.ceiling
  if target == nil then
    return nil, "is not in cudacompat's tables", "unknown"
  elseif not target then
    return nil, lack(job.goal, release, hints)
  elseif job.needs_lto and core.satisfies(release, "<12") then
    return nil, "has no link-time optimisation for nvJitLink, which came with CUDA 12", "toolkit-incomplete"
  elseif ceiling and not core.satisfies(ceiling, ">=" .. release:match "^%d+") then
    return nil, ("is too new for the driver, which runs CUDA up to %s"):format(ceiling), "driver-too-old"
  elseif ceiling and target:find "^compute" and not core.driver_reads_ptx(ceiling, release) then
    return nil,
      ("could only make PTX, and the driver reads that up to CUDA %s's"):format(ceiling),
      "ptx-too-new"
  end
  return target
end

nvrtc_choice.target_for = target_for

---Lower is better: the GPU's own cubin, another cubin, PTX.
---@param job cudacompat.CompileJob
---@param target string
---@return integer
local function distance(job, target)
  return target:find "^compute" and 2 or core.capability(target:match "_(.*)") == job.goal and 0 or 1
end

---@param job cudacompat.CompileJob
---@return string
local function fix(job)
  local releases, best, best_distance = core.releases(), nil, math.huge
  for _, release in ipairs(releases) do
    local target = target_for(job, release.version)
    local within_driver = not job.ceiling or core.satisfies(release.version, "<=" .. job.ceiling)
    if
      target
      and distance(job, target) <= best_distance
      and (within_driver or distance(job, target) < best_distance)
    then
      best, best_distance = release.version, distance(job, target)
    end
  end
  if not best then
    return job.ceiling and "No NVRTC suits both this GPU and this driver."
      or "No NVRTC that cudacompat knows has that target."
  end
  local package = cuda_packages.command(
    { origin = core.satisfies(best, ">=12") and "wheel" or "conda", version = best },
    "nvrtc"
  )
  return ("NVRTC %s would do: %s"):format(best, package)
end

---@param nvrtcs cudacompat.Nvrtc[] in the order of precedence
---@param job cudacompat.CompileJob
---@param policy? cudacompat.Policy
---@return cudacompat.Choice[]? choices
---@return string? message
---@return string? code
function nvrtc_choice.rank(nvrtcs, job, policy)
  local contenders = choice.weigh(nvrtcs, {
    policy = policy,
    release_of = function(nvrtc)
      return nvrtc.release
    end,
    judge = function(nvrtc)
      if nvrtc.problem then
        return nil, nvrtc.problem, nvrtc.code
      end
      local target, reason, code = target_for(job, nvrtc.release, nvrtc.hints)
      return target and { nvrtc = nvrtc, target = target }, reason, code
    end,
  })
  local choices = choice.uses(contenders)
  if not choices[1] then
    return choice.refusal(contenders, {
      none_suits = ("no NVRTC can compile%s:"):format(job.goal and " for " .. job.goal or ""),
      none_found = "found no NVRTC.",
      fix = fix(job),
    })
  end
  return lists.ranked(choices, function(each)
    local lacking = lists.filter(job.headers, function(name)
      return not each.nvrtc.has[name]
    end)
    return 10 * #lacking + (job.goal and distance(job, each.target) or 0)
  end)
end

return nvrtc_choice
