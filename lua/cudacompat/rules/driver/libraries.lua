-- Rules on what stands in for the driver's libraries: a stub, or an NVML of another version.
local evidence = require "cudacompat.rules.driver.evidence"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"

---@type cudacompat.Rule
local function stubs(snapshot, found)
  local stub, bare = facts.stub(snapshot), facts.driver_library(snapshot, "bare")
  local bare_stub = facts.bound(snapshot, bare)
  if stub then
    -- With no GPU and no driver behind it, a stub is how people link in a container.
    local harmless = facts.has_gpu(snapshot) == false
      and not lists.find(facts.driver_candidates(snapshot), function(candidate)
        return not candidate.problem
      end)
    found {
      code = "driver-stub-loaded",
      severity = harmless and "warning" or "error",
      summary = "Programs get the toolkit's link-time stub in place of the driver, and every CUDA call fails.",
      evidence = lists.present(
        stub.path
          and ("The loader takes %s%s."):format(stub.path, stub.via and ", through " .. stub.via or ""),
        evidence.failure(snapshot)
      ),
      fixes = function()
        local removal = stub.via ~= "LD_LIBRARY_PATH"
          and {
            summary = "Remove that file or its folder from the loader's reach, and run ldconfig.",
            cost = "package",
          }
        return lists.join(machine_fixes.driver_path(snapshot), lists.present(removal))
      end,
    }
  elseif bare_stub and facts.fault(bare_stub) == "stub" and bare_stub.via == "LD_LIBRARY_PATH" then
    found {
      code = "driver-stub-loaded",
      severity = "warning",
      summary = "Programs that open libcuda.so by that name, as Numba does, get the toolkit's link-time stub.",
      evidence = {
        ("%s is on LD_LIBRARY_PATH. Stubs belong on LIBRARY_PATH, which only the linker reads."):format(
          bare_stub.path
        ),
      },
      fixes = function()
        return machine_fixes.library_path(snapshot, bare, function() end)
      end,
    }
  end
end

---CUDA can work while nvidia-smi and whatever else uses NVML fail.
---@type cudacompat.Rule
local function management_library(snapshot, found)
  local binding, kernel = facts.driver_library(snapshot, "nvml"), snapshot.kernel_module.version
  local nvml = facts.bound(snapshot, binding)
  if facts.driver_lists_gpus(snapshot) and nvml and nvml.version and nvml.version ~= kernel then
    found {
      code = "driver-library-mismatch",
      subject = "nvml",
      severity = "warning",
      summary = ("NVML is %s and the kernel module %s, so nvidia-smi and NCCL fail."):format(
        nvml.version,
        kernel
      ),
      evidence = { ("The loader takes %s."):format(nvml.path) },
      fixes = function()
        return lists.join(
          machine_fixes.library_path(snapshot, binding, function(candidate)
            return candidate.version == kernel
          end),
          { { summary = "Reboot if the driver was just upgraded; else reinstall it.", cost = "driver" } }
        )
      end,
    }
  end
end

return { stubs = stubs, management_library = management_library }
