-- The rule on why the driver did not start.
local core = require "cudacompat.base.core"
local driver_support = require "cudacompat.rules.driver.driver_support"
local drivers = require "cudacompat.data.drivers"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"

local evidence = lazy "cudacompat.rules.driver.evidence"
local machine_fixes = lazy "cudacompat.fixes.machine_fixes"

local results = core.results

local ON_WINDOWS =
  "Restart Windows. If that does not help, read the card's state in Device Manager, and reinstall the driver."

---Looks for one reason why the driver does not work.
---@alias cudacompat.Cause fun(snapshot: cudacompat.Snapshot): cudacompat.Draft?

---@param snapshot cudacompat.Snapshot
---@return cudacompat.LoaderCandidate?
local function real_library(snapshot)
  return lists.find(facts.driver_candidates(snapshot), function(candidate)
    return not candidate.problem and not facts.compat_branches(candidate)
  end)
end

---@param snapshot cudacompat.Snapshot
---@return string? sentence on why its forward-compatibility library cannot work
local function compat_objection(snapshot)
  local driver, kernel = snapshot.driver or {}, (snapshot.kernel_module or {}).version
  local code, branches = facts.failure(snapshot).code, driver.compat_branches or {}
  local other_branch = kernel and driver.version ~= kernel and tonumber(kernel:match "^%d+")
  if code == results.COMPAT_NOT_SUPPORTED_ON_DEVICE then
    return "It works only on data-centre GPUs, some RTX workstation cards and Jetson."
  elseif facts.older(driver.version, kernel) then
    return ("It is %s, and must not be older than the kernel module."):format(driver.version)
  elseif other_branch and branches[1] and not lists.position(branches, other_branch) then
    return ("It accepts kernel modules of the branches %s only."):format(table.concat(branches, ", "))
  elseif code == results.SYSTEM_DRIVER_MISMATCH then
    return "The kernel module refused it."
  end
end

---@type cudacompat.Cause
local function compat_misused(snapshot)
  local driver, kernel = snapshot.driver or {}, (snapshot.kernel_module or {}).version
  local code = facts.failure(snapshot).code
  local is_compat = facts.compat_branches(driver) or facts.is_in_compat_folder(driver.path or "")
  -- Error 804 also follows a driver upgrade with no reboot, and then the library is an ordinary one.
  if not is_compat and (code ~= results.COMPAT_NOT_SUPPORTED_ON_DEVICE or driver.path and kernel) then
    return nil
  end
  local reason = compat_objection(snapshot)
  return reason
      and {
        code = "compat-driver-misused",
        severity = "error",
        summary = ("%s is a forward-compatibility library, and cannot be used here."):format(
          driver.path or "The loaded libcuda"
        ),
        evidence = lists.join({ reason }, evidence.machine(snapshot)),
        fixes = function()
          return lists.join(machine_fixes.driver_path(snapshot), {
            {
              summary = "Remove the cuda-compat package, so that the host's libcuda is used.",
              cost = "package",
            },
          })
        end,
      }
    or nil
end

---@type cudacompat.Cause
local function library_mismatch(snapshot)
  local driver, kernel = snapshot.driver or {}, (snapshot.kernel_module or {}).version
  local hides_wsl = driver.path and facts.hidden_wsl_driver(snapshot)
  local native = hides_wsl
    or lists.find(facts.driver_candidates(snapshot), function(candidate)
      return not candidate.problem and kernel and candidate.version == kernel
    end)
  local differs = driver.version
    and kernel
    and core.compare_versions(driver.version, kernel) ~= 0
    and not facts.compat_branches(driver)
  if not hides_wsl and not differs and facts.failure(snapshot).code ~= results.SYSTEM_DRIVER_MISMATCH then
    return nil
  end
  return {
    code = "driver-library-mismatch",
    severity = "error",
    summary = hides_wsl and "A Linux driver's libcuda hides the one that WSL provides."
      or ("The driver's library (%s) does not match its kernel module (%s)."):format(
        driver.version or "version unknown",
        kernel or "version unknown"
      ),
    evidence = lists.join(
      lists.present(driver.path and ("The loader takes %s."):format(driver.path)),
      evidence.machine(snapshot)
    ),
    fixes = function()
      local paths = native
        and machine_fixes.driver_path(snapshot, function(candidate)
          return candidate == native
        end)
      return lists.join(
        paths,
        lists.present(not native and facts.older(kernel, driver.version) and {
          summary = "Reboot the host, which loads the new kernel module if the driver was just upgraded.",
          cost = "installed",
          sh = "sudo reboot",
        }, {
          summary = hides_wsl and "Remove the Linux driver packages from WSL."
            or "Reinstall the driver, so that both parts have one version.",
          cost = "driver",
        })
      )
    end,
  }
end

---@param snapshot cudacompat.Snapshot
---@return string? summary
local function what_is_missing(snapshot)
  local bound = facts.bound(snapshot, facts.driver_library(snapshot, "cuda"))
  local holder = lists.find(facts.cards(snapshot), function(card)
    return lists.position({ "nouveau", "nova", "NovaCore", "nova-core", "nova_core" }, card.kernel_driver)
  end)
  if snapshot.kernel_module == false and facts.cards(snapshot)[1] and not facts.host(snapshot).platform then
    return holder
        and ("The card is driven by %s, which has no CUDA, and not by NVIDIA's kernel module."):format(
          holder.kernel_driver
        )
      or "There is an NVIDIA card, but NVIDIA's kernel module is not loaded."
  elseif facts.stub(snapshot) then
    return not real_library(snapshot)
        and snapshot.driver_libraries
        and "Behind the stub, the driver's library libcuda.so.1 is not installed."
      or nil
  elseif bound and bound.problem then
    return ("The driver's library %s %s."):format(bound.path, bound.problem)
  elseif snapshot.driver == false then
    return real_library(snapshot)
        and ("The driver's library is at %s, where the loader does not look."):format(
          real_library(snapshot).path
        )
      or ("There is an NVIDIA GPU, but the driver's library %s is not installed."):format(
        drivers.libraries[facts.os(snapshot)].cuda
      )
  elseif facts.failure(snapshot).call == "dlopen" and not facts.failure(snapshot).ending then
    return "The driver's library cannot be loaded."
  end
end

---@type cudacompat.Cause
local function missing(snapshot)
  local summary = facts.has_gpu(snapshot) and what_is_missing(snapshot)
  return summary
      and {
        code = "driver-missing",
        severity = "error",
        summary = summary,
        evidence = evidence.machine(snapshot),
        fixes = function()
          local module = snapshot.kernel_module
          if module and facts.host(snapshot).container then
            local passing =
              "Start the container with the GPU and the compute capability: docker run --gpus all, or apptainer --nv."
            return lists.join(
              machine_fixes.driver_path(snapshot),
              { { summary = passing, cost = "setting" } }
            )
          elseif module then
            local summary_of_package = ("Install the package with libcuda for driver %s."):format(
              module.version or "in use"
            )
            return lists.join(
              machine_fixes.driver_path(snapshot),
              { { summary = summary_of_package, cost = "package" } }
            )
          end
          local load = real_library(snapshot)
            and module == false
            and {
              summary = "Load the module. If that fails, rebuild it for this kernel, or sign it for Secure Boot.",
              cost = "installed",
              sh = "sudo modprobe nvidia",
            }
          return lists.join(
            machine_fixes.driver_path(snapshot),
            lists.present(load),
            machine_fixes.drivers(snapshot)
          )
        end,
      }
    or nil
end

---@type cudacompat.Cause
local function stuck(snapshot)
  local failure = facts.failure(snapshot)
  if failure.ending == "not-started" then
    return {
      code = "driver-unknown",
      severity = "warning",
      verdict = "unknown",
      summary = "The driver was not asked, because cudacompat-probe did not start; reinstall cudacompat.",
      evidence = lists.present(failure.error),
    }
  end
  return failure.ending
      and {
        code = "driver-unresponsive",
        severity = "error",
        summary = ("The driver %s in %s."):format(
          failure.ending == "timed-out" and "hung" or "crashed",
          failure.call
        ),
        evidence = evidence.machine(snapshot),
        fixes = function()
          return lists.present(failure.ending == "timed-out" and {
            summary = "If the machine is only slow to start its GPUs, wait longer.",
            cost = "setting",
            steps = { { "cudacompat", "doctor", "--timeout", "120" } },
          }, {
            summary = facts.os(snapshot) == "windows" and ON_WINDOWS
              or "Look for an Xid error in the kernel's log, then reboot.",
            cost = "installed",
            sh = "sudo dmesg | grep -E 'NVRM|Xid'",
          })
        end,
      }
    or nil
end

---Whether the rules on the GPU layer account for the driver's error.
---@param snapshot cudacompat.Snapshot
---@param code integer
---@return any
local function is_of_gpu_layer(snapshot, code)
  local masked, all = facts.variable(snapshot, "CUDA_VISIBLE_DEVICES"), snapshot.unmasked_gpus
  if code == results.NO_DEVICE then
    return not facts.has_gpu(snapshot) or masked and (not all or all[1])
  elseif code == results.INVALID_DEVICE then
    return masked and all
  end
  return code == results.SYSTEM_NOT_READY
end

---@type cudacompat.Cause
local function refused(snapshot)
  local code = facts.failure(snapshot).code
  if not code or is_of_gpu_layer(snapshot, code) or facts.stub(snapshot) then
    return nil
  end
  local draft = {
    code = "driver-failed",
    severity = "error",
    summary = "The driver failed.",
    evidence = evidence.machine(snapshot),
  }
  local fix = {
    summary = "Read the kernel's log for the driver's own account.",
    cost = "installed",
    sh = "sudo dmesg | grep -E 'NVRM|Xid'",
  }
  if facts.os(snapshot) == "windows" then
    draft.code = code == results.NO_DEVICE and "gpus-hidden" or draft.code
    fix = { summary = ON_WINDOWS, cost = "installed" }
  elseif code == results.UNKNOWN then
    draft.code, draft.summary =
      "driver-needs-reload",
      "The driver cannot start, as happens after a suspend or when nvidia_uvm is not loaded."
    fix = {
      summary = "Close CUDA programs and reload the module, or reboot.",
      cost = "installed",
      sh = "sudo modprobe -r nvidia_uvm; sudo modprobe nvidia_uvm",
    }
  elseif code == results.NOT_INITIALIZED then
    draft.summary =
      "The driver failed to start. That is often a fault of nvidia_uvm's memory management (HMM); in a program, it also follows a fork."
    fix = {
      summary = "Reload the module with HMM switched off.",
      cost = "installed",
      sh = "sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm uvm_disable_hmm=1",
    }
  elseif code == results.NO_DEVICE then
    draft.code, draft.summary =
      "gpus-hidden", "There is an NVIDIA GPU, but the driver shows none to this process."
    fix = facts.variable(snapshot, "SLURM_JOB_ID")
        and { summary = "Ask Slurm for a GPU, as with --gres=gpu:1.", cost = "setting" }
      or facts.host(snapshot).container and {
        summary = "Start the container with the GPU: docker run --gpus all.",
        cost = "setting",
      }
      or {
        summary = "Check that you may open the device files, and that the kernel's log shows no fault.",
        cost = "setting",
        sh = "ls -l /dev/nvidia*; sudo dmesg | grep NVRM",
      }
  end
  draft.fixes = function()
    return { fix }
  end
  return draft
end

---Only the first cause is reported: the later ones would be its consequences.
---@type cudacompat.Rule
local function startup(snapshot, found)
  local working, cause = facts.driver_lists_gpus(snapshot), nil
  if facts.has_gpu(snapshot) == false then
    return
  end
  for _, gpu in ipairs(driver_support.unproven_gpus(snapshot)) do
    local draft = driver_support.objection(snapshot, gpu)
    local beside_working = lists.find(snapshot.gpus, function(listed)
      return listed.pci
    end)
    if draft then
      draft.severity, draft.verdict = beside_working and "warning" or "error", "limited"
      cause = draft
      found(draft)
    end
  end
  for _, find_cause in
    ipairs(working and { stuck, refused } or { missing, compat_misused, library_mismatch, stuck, refused })
  do
    local draft = (working or not cause) and find_cause(snapshot)
    if draft then
      return found(draft)
    end
  end
end

return { startup = startup }
