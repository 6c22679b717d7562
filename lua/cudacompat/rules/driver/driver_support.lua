-- Whether a driver supports a GPU, by the tables.
local core = require "cudacompat.base.core"
local drivers = require "cudacompat.data.drivers"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"

local evidence = lazy "cudacompat.rules.driver.evidence"
local machine_fixes = lazy "cudacompat.fixes.machine_fixes"

local driver_support = {}

---@param snapshot cudacompat.Snapshot
---@return cudacompat.Branch?
local function branch_of(snapshot)
  local version = (snapshot.kernel_module or {}).version or facts.driver_version(snapshot)
  local branch = drivers.branch_of(version) or not version and drivers.branch_for(facts.ceiling(snapshot))
  return branch or nil
end

---The GPUs that nothing shows to be working: typed ones, and cards that the driver did not list.
---@param snapshot cudacompat.Snapshot
---@return cudacompat.KnownGpu[]
function driver_support.unproven_gpus(snapshot)
  local listed = lists.join(snapshot.gpus, snapshot.unmasked_gpus)
  local typed = lists.filter(listed, function(gpu)
    return not gpu.pci
  end)
  local unlisted = lists.filter(facts.cards(snapshot), function(card)
    return not lists.find(listed, function(gpu)
      return gpu.pci == card.pci
    end)
  end)
  return lists.filter(facts.models(lists.join(typed, unlisted)), function(gpu)
    return gpu.capability
  end)
end

---@param gpu cudacompat.KnownGpu
---@return string? release the first that knows its generation
local function first_cuda(gpu)
  local first
  for _, architecture in ipairs(core.architectures()) do
    -- A driver can know a GPU before a toolkit has a target for it, so only the family counts.
    if core.satisfies(gpu.capability, "=" .. architecture.capability) then
      first = lists.find(core.architectures(), function(other)
        return other.family == architecture.family
      end).first
    end
  end
  return drivers.first_cuda_for[gpu.capability] or first
end

---@param snapshot cudacompat.Snapshot
---@param gpu cudacompat.KnownGpu
---@return cudacompat.Draft?
function driver_support.objection(snapshot, gpu)
  local branch, module = branch_of(snapshot), snapshot.kernel_module or {}
  local name = ("Driver %s"):format(
    module.version or facts.driver_version(snapshot) or branch and "R" .. branch.number or "(version unknown)"
  )
  local function finding(code, summary, make_fixes)
    return {
      code = code,
      subject = gpu.label,
      severity = "error",
      summary = summary,
      evidence = evidence.machine(snapshot),
      fixes = make_fixes,
    }
  end
  local function other_module(kind)
    return function()
      return {
        {
          summary = ("Install the %s kernel module in its place."):format(kind),
          cost = "driver",
          edits = {
            { path = { "kernel_module", "open_source" }, value = kind == "open" },
            { path = { "driver", "failure" } },
            { path = { "gpus" } },
          },
        },
      }
    end
  end
  local newest = drivers.branches[#drivers.branches]
  local floor = (
    branch
    or facts.older(tostring(newest.number), facts.driver_version(snapshot)) and newest
    or {}
  ).oldest_gpu
  if facts.older(gpu.capability, floor) then
    return finding("driver-dropped-gpu", ("%s no longer supports %s."):format(name, gpu.label), function()
      return machine_fixes.drivers(snapshot)
    end)
  elseif branch and facts.older(branch.cuda, first_cuda(gpu)) then
    return finding("driver-too-old", ("%s is older than %s."):format(name, gpu.label), function()
      return machine_fixes.drivers(snapshot, branch.cuda)
    end)
  elseif module.open_source and facts.older(gpu.capability, drivers.open_module_from) then
    return finding(
      "driver-dropped-gpu",
      ("NVIDIA's open kernel module does not support %s."):format(gpu.label),
      other_module "proprietary"
    )
  elseif module.open_source == false and not facts.older(gpu.capability, drivers.only_open_module_from) then
    return finding(
      "driver-missing",
      ("%s works only with NVIDIA's open kernel module."):format(gpu.label),
      other_module "open"
    )
  end
end

---Whether the driver runs what was built with a CUDA.
---@param snapshot cudacompat.Snapshot
---@param cuda string?
---@param label string what was built with it
---@return cudacompat.Draft?
function driver_support.of_cuda(snapshot, cuda, label)
  local ceiling, release = facts.ceiling(snapshot), facts.release(cuda) or cuda
  if not ceiling or not release then
    return nil
  end
  local major, version, os = release:match "^%d+", facts.driver_version(snapshot), facts.host(snapshot).os
  local floor =
    drivers.floor(major, (os == "windows" or facts.host(snapshot).platform == "wsl") and "windows" or "linux")
  if not facts.older(ceiling, release) then
    return nil
  end
  local below_floor = floor
    and version
    and not (facts.compat_branches(snapshot.driver or nil) or facts.has_jetson_driver(snapshot))
    and core.satisfies(floor, ">" .. version)
  local lines = {
    ("The driver%s runs CUDA up to %s in full; that is the number nvidia-smi shows."):format(
      version and " " .. version or "",
      ceiling
    ),
  }
  if core.satisfies(ceiling, ">=11, " .. major) and not below_floor then
    local summary = ("%s is newer than the driver: its cubins run, but not its PTX."):format(label)
    return {
      code = "minor-version-compat",
      severity = "info",
      verdict = "limited",
      summary = summary,
      evidence = lines,
    }
  end
  local needed = floor or drivers.first(drivers.branch_for(release), os)
  lines[2] = needed
      and not facts.has_jetson_driver(snapshot)
      and ("CUDA %s needs driver %s or later."):format(release, needed)
    or nil
  return {
    code = "driver-too-old",
    severity = "error",
    summary = ("The driver is too old for %s."):format(label),
    evidence = lines,
  }
end

return driver_support
