-- The messages of the loader, NVML and nvidia-smi, the kernel module, and container runtimes.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local loader_errors = require "cudacompat.explain.loader_errors"
local wordings = require "cudacompat.explain.wordings"

local component_of = loader_errors.component_of

---@param name string?
---@param weak? boolean
---@return cudacompat.Symptom|false
local function missing(name, weak)
  local component = component_of(name)
  if name == "zlibwapi.dll" then
    return {
      causes = "library-missing",
      subject = name,
      summary = "cuDNN 8 needs zlibwapi.dll, which is not on PATH.",
      weak = weak,
      fixes = { { summary = "Put a 64-bit zlibwapi.dll on PATH.", cost = "package" } },
    }
  elseif name and (name:find "^libtorch_cuda" or name:find "^libc10_cuda") then -- an extension asks for these
    return { causes = name:find "cuda_c" and "abi-mismatch" or "framework-cpu-only abi-mismatch", weak = weak }
  elseif not name or not component or component.name == "cupti" and weak then
    return false
  elseif component.kind == "driver" then
    return { causes = "driver-missing no-gpu", weak = weak }
  elseif component.name == "nvrtc-builtins" then
    return { causes = "nvrtc-builtins-missing" }
  end
  local major = name:match "%.so%.(%d+)" or name:match "64_(%d%d?)"
  local has_cuda_major = component.toolkit_version or component.name:find "^cublas"
  local of
  if major and component.name:find "^cudnn" then
    of = "cuDNN " .. major
  elseif major and has_cuda_major and tonumber(major) > 6 then
    of = "CUDA " .. major
  end
  return {
    causes = "library-missing",
    subject = of or component.name,
    needs = { library = name },
    weak = weak,
    summary = ("%s is not installed, or is not where the loader looks.%s"):format(
      name,
      of and (" It belongs to %s; no other major can stand in for it."):format(of) or ""
    ),
    fixes = {
      {
        summary = "Put its folder on the loader's path; this looks for it. If there is none, install it.",
        steps = { { "cudacompat", "find", component.name, "--all" } },
        cost = "setting",
      },
      {
        summary = of
            and ("Install %s beside what is there, or use a build of the program for the version that you have."):format(
              of
            )
          or "Install the package that holds it.",
        cost = "package",
      },
    },
  }
end

---@param text string squeezed
---@return string? name of the library that it ends with
local function last_library(text)
  return text:sub(-80):match ".*(lib[%w_-]+%.so[%d.]*)$"
end

---@param hit cudacompat.Hit
---@return string? name of the DLL just before the phrase
local function last_dll(hit)
  local name = hit.left:match "([%w_-]+%.[dD][lL][lL])['\"]? ?$"
  return name and core.lower(name)
end

---TensorFlow tries each library, and torchvision its image decoder; both go on without.
---@param hit cudacompat.Hit
---@return boolean
local function is_optional(hit)
  return (hit.before:find "dlerror:[^:]*:?$" or hit.before:find "loadimagepythonextension:[^:]*:?$") ~= nil
end

-- stylua: ignore
local cuda_symbols = {
  "^_*nvjitlink", "^_*cuda%l", "^cublas", "^cufft", "^curand", "^cusolver", "^cusparse", "^cutensor", "^cufile", "^cupti",
  "^nccl", "^nvrtc", "^nvshmem",
}
local framework_symbols =
  { "^_z%a*%d+c10", "^_z%a*2at", "^_z%a*5torch", "^_z%a*6caffe2", "^_z%a*10tensorflow" }

---@param hit cudacompat.Hit
---@return string|false|nil causes
local function undefined(hit)
  local symbol = hit.after:match "^[%w_]*"
  local function is_among(patterns)
    return lists.find(patterns, function(pattern)
      return symbol:find(pattern)
    end)
  end
  if is_among(framework_symbols) or hit.right:find "^ ?THP?%u%l" then
    return "abi-mismatch"
  elseif symbol:find "cudnn" or hit.after:find "^[%w_]*,versionlibcudnn" then
    return "cudnn-mismatch"
  elseif symbol:find "^cudrivergetversion" or symbol:find "^cuinit" then -- every driver has these
    return "driver-missing"
  elseif hit.right:find "^ ?cu%u" then
    return "driver-too-old/call driver-stub-loaded"
  elseif symbol:find "^nvml" then
    return "driver-too-old/call"
  elseif symbol:find "^__cudaregisterlinkedbinary" then
    return "relocatable-code"
  end
  local in_cuda_library = component_of(last_library(hit.before:gsub(":$", "")))
  return (is_among(cuda_symbols) or in_cuda_library or hit.after:find "^[%w_]*,versionlibcu[^r]")
    and "library-shadowed"
end

-- By the number of an Xid in the kernel's log. The others are notices, or follow from these.
local xids = {}
for causes, numbers in pairs {
  ["kernel-failed"] = "13 31 43",
  ["gpu-faulty"] = "48 61 62 63 64 74 79 94 95 140",
  ["driver-failed gpu-faulty"] = "119 120",
} do
  for number in numbers:gmatch "%d+" do
    xids[number] = { causes = causes, vague = causes == "kernel-failed" }
  end
end

---@param wording cudacompat.LoaderWording
---@return cudacompat.MessageRow?
local function row_of(wording)
  local function read(hit)
    local name = wordings.name_in(wording, hit)
    if wording.fault == "absent" then
      return missing(name, wording.exact == "warning" or is_optional(hit))
    end
    local component = component_of(name)
    return component and (component.kind == "driver" and "driver-missing" or "toolkit-incomplete")
  end
  return wording.exact and lists.join({ read }, wording)
end

---@type cudacompat.MessageRow[]
local rows = {
  {
    function(hit)
      local name, code = last_dll(hit), hit.before:match ".*%[winerror(%d+)%]"
      local component = component_of(name)
      -- 126 is a file that is absent, and 127 a function that is absent from the copy that was found.
      if component and code == "127" then
        return component.name:find "^cudnn" and "cudnn-mismatch" or "library-shadowed"
      elseif component and code == "126" then
        return {
          causes = "library-missing",
          summary = name .. ", or a DLL that it needs, is not where the loader looks.",
        }
      end
    end,
    "or one of its dependencies",
  },
  {
    function(hit)
      return hit.before:find "libcuda%.so%.1$" and hit.after:find "^[^,]*,notfound" and "driver-missing/link"
    end,
    ", needed by",
  },
  { "driver-missing", "Could not open libcuda.so", "Failed to dlopen libcuda.so" },
  {
    function(hit)
      local causes = undefined(hit)
      return causes and { causes = causes, weak = is_optional(hit) }
    end,
    "undefined symbol:",
  },
  {
    function(hit)
      local name = hit.after:match "^(lib[%w_-]+%.so)"
      return component_of(name) and (name:find "cudnn" and "cudnn-mismatch" or "library-shadowed")
    end,
    "not defined in file",
  },
  {
    function(hit)
      local version = hit.before:sub(-60):match "version([%w_.-]+)$" or ""
      return component_of(version) and "library-shadowed"
        or (version:find "^glibcxx_" or version:find "^cxxabi_") and "abi-mismatch/libstdc++"
    end,
    "not found (required by",
  },

  {
    "driver-library-mismatch",
    "Driver/library version mismatch",
    "NVRM: API mismatch",
    "does not match DSO version",
    "RM has detected an NVML/RM version mismatch",
    "NVMLError_LibRmVersionMismatch",
  },
  {
    "driver-missing/module no-gpu",
    "couldn't communicate with the NVIDIA driver",
    "NVML: Driver Not Loaded",
    "nvml error: driver not loaded",
    "NVMLError_DriverNotLoaded",
  },
  {
    "driver-missing/module",
    "Module nvidia not found",
    "could not insert 'nvidia':",
    "could not insert 'nvidia_current':",
    "could not insert 'nvidia_uvm':",
    "Nouveau kernel driver is currently in use",
  },
  {
    { causes = "driver-missing/module driver-failed", vague = true },
    "nvidia-container-cli: initialization error: driver error",
  },
  {
    { causes = "driver-failed gpu-faulty", vague = true },
    "driver rpc error: timed out",
    "nvml error: unknown error",
  },
  {
    { causes = "gpus-hidden container-misconfigured driver-missing", survivable = true },
    "The NVIDIA Driver was not detected",
  },
  {
    { causes = "driver-missing", survivable = true }, -- builds need no driver
    "nvidia-smi: command not found",
    "command not found: nvidia-smi",
    "nvidia-smi: not found",
    "Command 'nvidia-smi' not found",
    "'nvidia-smi' is not recognized",
  },
  {
    "driver-missing",
    "couldn't find libnvidia-ml.so",
    "libcuda.so cannot found",
    "NVML Shared Library Not Found",
    '"nvidia-smi": executable file not found',
  },
  { "loader-refused", "cannot enable executable stack as shared object requires" },
  { "loader-refused/tls", "cannot allocate memory in static TLS block" },
  { "driver-missing/open", "requires use of the NVIDIA open kernel modules" },
  {
    "driver-dropped-gpu",
    "supported through the NVIDIA 470.xx Legacy",
    "supported through the NVIDIA 390.xx Legacy",
    "supported through the NVIDIA 580.xx Legacy",
    "is not supported by open nvidia.ko",
    "does not include the required GPU System Processor",
  },
  {
    function(hit)
      return hit.before:find "nvrm" and "driver-too-old driver-dropped-gpu"
    end,
    "is not supported by the NVIDIA",
  },
  {
    "driver-stub-loaded",
    "You should always run with libnvidia-ml.so that is installed with your NVIDIA Display Driver",
  },
  { "container-misconfigured/revoked driver-needs-reload", "Failed to initialize NVML: Unknown Error" },
  {
    "gpu-unavailable",
    "NVML: Insufficient Permissions",
    "NVMLError_NoPermission",
    "GPU access blocked by the operating system",
  },
  {
    "gpu-faulty",
    "has fallen off the bus",
    "GPU is lost",
    "NVMLError_GpuIsLost",
    "GPU requires reset",
    "Unable to determine the device handle for GPU",
  },
  { "driver-missing/build", "GPL-incompatible module nvidia" },
  { "driver-failed", "RmInitAdapter failed" },
  { "driver-too-old/call", "NVMLError_FunctionNotFound" },
  {
    function(hit)
      return xids[hit.after:match "^[^)]*%):(%d+)"]
    end,
    "NVRM: Xid (",
  },
  {
    function(hit)
      return hit.before:sub(-200):find "nvidia%-smi"
        and "gpus-hidden driver-failed driver-missing/open no-gpu"
    end,
    "No devices were found",
  },
  { "fabric-manager-down", "don't match with driver version", "Failed to start NVIDIA fabric manager" },

  {
    function(hit)
      return not hit.after:find "^amd" and "container-misconfigured"
    end,
    "could not select device driver",
  },
  {
    "container-misconfigured",
    'nvidia-container-runtime": executable file not found',
    "nvidia-container-runtime: no such file or directory",
    'no runtime for "nvidia" is configured',
    "nvidia-container-cli: ldcache error",
    "unknown or invalid runtime name: nvidia",
    "Unknown runtime specified nvidia",
    "unresolvable CDI devices",
    "failed to discover GPU vendor from CDI",
    'nvidia-container-runtime-hook": executable file not found',
    "nvidia-container-cli: mount error",
    "nvidia-container-cli: container error",
  },
  { "gpus-hidden/index", "nvidia-container-cli: device error" },
  {
    "driver-missing",
    "WSL environment detected but no adapters were found",
    "Could not find any nv libraries on this host",
  },
  {
    function(hit)
      local cuda = facts.leading_version(hit.after)
      return {
        causes = "driver-too-old",
        summary = ("The image needs a driver for CUDA %s, and the host's is older."):format(
          cuda or "of its own release"
        ),
        fixes = {
          {
            summary = "Use an image for the CUDA version that nvidia-smi shows on the host; or else upgrade the host's driver.",
            cost = "package",
          },
        },
      }
    end,
    "unsatisfied condition: cuda>=",
  },
  { "driver-too-old", "This container was built for NVIDIA Driver Release" },
}

return lists.join(lists.filter_map(loader_errors.wordings, row_of), rows)
