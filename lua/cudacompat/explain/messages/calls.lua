-- The errors of CUDA's runtime, driver and libraries: by text, by name and by number.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"

local NO_DEVICE = "gpus-hidden no-gpu driver-failed container-misconfigured/revoked"
local FAULT = "kernel-failed gpu-faulty driver-failed/bug"

-- The numbers that the driver's names do not give: the runtime's own, and those from before CUDA 10.1 that are
-- free now. Then the causes; the runtime's name without "cudaError" and the driver's without "CUDA_ERROR_"; texts
-- that mean nothing else; a text that counts only beside the word CUDA.
-- stylua: ignore
local errors = {
  { "", "out-of-memory", "MemoryAllocation OUT_OF_MEMORY", { "CUDA out of memory", "OOM when allocating tensor" }, "out of memory" },
  { "", "forked driver-failed driver-library-mismatch", "InitializationError NOT_INITIALIZED", {}, "initialization error" },
  { "9", "launch-limit", "InvalidConfiguration", { "invalid configuration argument" } },
  { "", "driver-stub-loaded", "StubLibrary STUB_LIBRARY", { "CUDA driver is a stub library" } },
  { "35", "driver-too-old driver-missing driver-stub-loaded", "InsufficientDriver", { "driver version is insufficient for CUDA runtime version" } },
  { "", "driver-too-old/call program-too-old", "CallRequiresNewerDriver CALL_REQUIRES_NEWER_DRIVER", { "API call is not supported in the installed CUDA driver" } },
  { "", "gpu-unavailable driver-failed", "DevicesUnavailable DEVICE_UNAVAILABLE", { "is/are busy or unavailable", "devices are busy or unavailable" } },
  { "98", "no-kernel-image toolkit-framework-mismatch", "InvalidDeviceFunction", { "invalid device function" } },
  { "13", "no-kernel-image cuda-call-failed", "InvalidSymbol", { "invalid device symbol" } },
  { "18", "no-kernel-image cuda-call-failed", "InvalidTexture", { "invalid texture reference" } },
  { "38", NO_DEVICE, "NoDevice NO_DEVICE", { "no CUDA-capable device is detected", "no CUDA-capable device is available" } },
  { "", "gpus-hidden/index cuda-call-failed", "InvalidDevice INVALID_DEVICE", { "invalid device ordinal" } },
  { "", "gpu-unavailable/licence", "DeviceNotLicensed DEVICE_NOT_LICENSED", { "have valid Grid license" } },
  { "", "no-kernel-image driver-too-old", "InvalidKernelImage INVALID_IMAGE InvalidSource INVALID_SOURCE", { "device kernel image is invalid" } },
  { "48", "no-kernel-image", "NoKernelImageForDevice NO_BINARY_FOR_GPU", { "no kernel image is available", "no binary for GPU" } },
  { "", "gpu-faulty", "ECCUncorrectable ECC_UNCORRECTABLE NvlinkUncorrectable NVLINK_UNCORRECTABLE Contained CONTAINED", { "uncorrectable ECC error", "uncorrectable NVLink error", "over nvlink or a hardware error" } },
  { "", "gpu-unavailable", "DeviceAlreadyInUse CONTEXT_ALREADY_IN_USE", { "device already in use by a different thread" } },
  { "", "ptx-too-new no-kernel-image driver-library-mismatch", "InvalidPtx INVALID_PTX", { "a PTX JIT compilation failed" } },
  { "", "driver-missing/jit", "JitCompilerNotFound JIT_COMPILER_NOT_FOUND JitCompilationDisabled JIT_COMPILATION_DISABLED", { "PTX JIT compiler library not found", "PTX JIT compilation was disabled" } },
  { "", "ptx-too-new", "UnsupportedPtxVersion UNSUPPORTED_PTX_VERSION", { "PTX was compiled with an unsupported toolchain" } },
  { "", "driver-missing", "SharedObjectInitFailed SHARED_OBJECT_INIT_FAILED", { "shared object initialization failed" } },
  { "", "gpu-unavailable driver-failed", "OperatingSystem OPERATING_SYSTEM", { "OS call failed or operation not supported on this OS" } },
  { "", "no-kernel-image driver-too-old/call", "SymbolNotFound NOT_FOUND", { "named symbol not found" } },
  { "77", FAULT, "IllegalAddress ILLEGAL_ADDRESS", { "an illegal memory access was encountered" } },
  { "", "launch-limit", "LaunchOutOfResources LAUNCH_OUT_OF_RESOURCES CooperativeLaunchTooLarge COOPERATIVE_LAUNCH_TOO_LARGE", { "too many resources requested for launch", "too many blocks in cooperative launch" } },
  { "", FAULT, "LaunchTimeout LAUNCH_TIMEOUT", { "the launch timed out and was terminated" } },
  { "59", "kernel-failed", "Assert ASSERT", { "device-side assert triggered" } },
  { "", FAULT, "HardwareStackError HARDWARE_STACK_ERROR IllegalInstruction ILLEGAL_INSTRUCTION MisalignedAddress MISALIGNED_ADDRESS InvalidAddressSpace INVALID_ADDRESS_SPACE InvalidPc INVALID_PC",
    { "an illegal instruction was encountered", "hardware stack error", "not supported on global/shared address space", "invalid program counter" }, "misaligned address" },
  { "", FAULT, "LaunchFailure LAUNCH_FAILED", { "unspecified launch failure" } },
  { "", "fabric-manager-down", "SystemNotReady SYSTEM_NOT_READY", { "system not yet initialized" } },
  { "", "driver-library-mismatch compat-driver-misused", "SystemDriverMismatch SYSTEM_DRIVER_MISMATCH", { "unsupported display driver / cuda driver combination" } },
  { "", "compat-driver-misused", "CompatNotSupportedOnDevice COMPAT_NOT_SUPPORTED_ON_DEVICE", { "forward compatibility was attempted on non supported HW" } },
  { "", "gpu-unavailable/mps", "MpsConnectionFailed MPS_CONNECTION_FAILED MpsRpcFailure MPS_RPC_FAILURE MpsServerNotReady MPS_SERVER_NOT_READY MpsMaxClientsReached MPS_MAX_CLIENTS_REACHED MPS_MAX_CONNECTIONS_REACHED",
    { "MPS client failed to connect", "MPS server is not ready", "MPS server and the MPS client failed", "to create MPS client have been exhausted", "to support device connections have been exhausted" } },
  { "30", "driver-needs-reload driver-failed container-misconfigured", "Unknown UNKNOWN", { "CUDA unknown error" }, "unknown error" },
}

local by_number, by_name, number_of, rows = {}, {}, {}, {}

---@param text string
---@param patterns string[]
---@return boolean
local function has_any(text, patterns)
  return lists.any(patterns, function(pattern)
    return text:find(pattern)
  end)
end

local source_lines = { "^%s*%d+ | ", "^%s*%[ +[OR][KU]N? +%]" } -- the second is a test's name
local source_before =
  { "[=!]= ?[%w_.:]*$", "%f[%w]case $", "%f[%w]return $", "#define $", "%f[%w]raise [%w.]*%(.?$" }

---Source code names errors too, in a compiler's warnings and a traceback's lines.
---@param hit cudacompat.Hit
---@return boolean
local function is_source(hit)
  local is_warning = hit.left:find "enumeration value" ~= nil and hit.line:find "warning" ~= nil
  return is_warning or has_any(hit.line, source_lines) or has_any(hit.left, source_before)
end

-- From counting the devices, before any kernel or number of the program's is in play.
local at_start = {
  [core.results.OUT_OF_MEMORY] = "driver-failed out-of-memory",
  [core.results.NOT_INITIALIZED] = "driver-failed/uvm forked driver-library-mismatch",
  [core.results.INVALID_DEVICE] = "driver-failed gpu-faulty gpus-hidden",
  [core.results.NOT_FOUND] = "container-misconfigured/outdated driver-library-mismatch",
}

local starting_calls = { "cuinit", "libraryinitfailure", "getdevicecount" }

---What an error means where it stands.
---@param hit cudacompat.Hit
---@param causes string?
---@return string|cudacompat.Symptom|false
local function in_context(hit, causes)
  local near = hit.before:sub(-60)
  if not causes or is_source(hit) or near:find "hiperror%l*:?$" or near:find "rocmerror:$" then -- AMD copies the texts
    return false
  elseif causes == "out-of-memory" and near:find "fromdevice:[%l_:]*$" then -- XLA then asks for less
    return { causes = causes, weak = true }
  end
  if
    number_of[causes] == core.results.NOT_FOUND
    and (hit.after:sub(1, 80):find "bf16" or hit.after:sub(1, 80):find "f8")
  then
    return "gpu-lacks-feature" -- such kernels are left out for a GPU that is too old for them
  end
  local is_starting =
    has_any(hit.before:sub(-80) .. "|" .. core.squeeze(hit.text:sub(hit.first, hit.last)), starting_calls)
  causes = is_starting and at_start[number_of[causes]] or causes
  if hit.before:sub(-240):find "unabletoloadcudartlibrary" then -- ollama then tries the next copy
    return { causes = causes, survivable = true }
  end
  return at_start[tonumber(near:match "setanerror%??error(%d+):$" or "")] or causes
end

local cuda_calls = {
  "cuda[%l_]*error",
  "cuda[%w_()]*fail",
  "cuinit",
  "initializecuda:$",
  "cudasuccess%(%d+vs%.0%)$",
  "gpuassert:$",
  "cuda:$",
  "cudamalloc",
}

---@param hit cudacompat.Hit
---@param span integer how far back to look
---@return boolean
local function follows_cuda(hit, span)
  return has_any(hit.before:sub(-span), cuda_calls)
end

for _, row in ipairs(errors) do
  local of_driver = lists.filter_map(lists.words(row[3]), function(name)
    return core.results[name] and ("%d"):format(core.results[name])
  end)
  local numbers = lists.join(of_driver, lists.words(row[1]))
  number_of[row[2]] = tonumber(numbers[1])
  for _, number in ipairs(numbers) do
    by_number[number] = row[2]
  end
  rows[#rows + 1] = lists.join(
    {
      function(hit)
        return not hit.right:find "^%d"
          and not hit.before:find "exit$"
          and (follows_cuda(hit, 120) or core.lower(hit.line):find "%f[%w/._-]cuda%a*[ (]")
          and row[2]
      end,
    },
    lists.map(tonumber(numbers[1]) > 30 and { "Error code ", "Error code: ", "code=" }, function(start)
      return start .. numbers[1]
    end)
  )
  for name in row[3]:gmatch "%S+" do
    by_name[(name:find "%l" and "cudaerror" or "cuda_error_") .. core.lower(name)] = row[2]
  end
  rows[#rows + 1] = lists.join({
    function(hit)
      return in_context(hit, row[2])
    end,
  }, row[4])
  rows[#rows + 1] = row[5]
    and {
      function(hit)
        if not follows_cuda(hit, 48) or hit.before:find "nvmlerror:$" then
          return false
        end
        -- TensorFlow says "UNKNOWN ERROR (34)" when the driver cannot name its error.
        local number = row[5] == "unknown error" and hit.right:match "^ ?%((%-?%d+)%)"
        return in_context(hit, number == "-1" and "driver-missing" or by_number[number] or row[2])
      end,
      row[5],
    }
end

local VAGUE = { causes = "cuda-call-failed driver-failed/bug", vague = true }

---@param prefix string
---@return fun(hit: cudacompat.Hit): string|cudacompat.Symptom|false
local function named(prefix)
  return function(hit)
    local name = hit.right:match "^[%w_]*"
    if is_source(hit) or hit.right:find "^[%w_]* = %d" or hit.left:find "[%w_]$" then
      return false
    end
    -- A line may have been broken inside the name.
    local joined = name .. (hit.text:match("^[%w_]*\n([%w_]+)", hit.last + 1) or "")
    local is_name = hit.text:sub(hit.first, hit.last):find "^cudaError$" and name:find "^%u"
      or hit.text:sub(hit.first, hit.last) == "CUDA_ERROR_"
    local causes = by_name[prefix .. core.lower(joined)] or name ~= "" and by_name[prefix .. core.lower(name)]
    -- Programs give their own files, macros and helpers such names.
    local is_own = hit.right:find "^[%w_]*%.%l"
      or hit.right:find "^[%w_]*%(%D"
      or hit.left:find "macro %W*$"
      or core.lower(name):find "check"
      or core.lower(name):find "^handl"
    if causes then
      return in_context(hit, causes)
    end
    local is_pending = name:find "^Not_?Ready" or name == "NOT_READY"
    return is_name and not is_own and not is_pending and VAGUE or false
  end
end

---@param hit cudacompat.Hit
---@return string|cudacompat.Symptom|false
local function numbered(hit)
  local number = hit.right:match "^[ :=(#]*(%d+)%f[%W]%.?%f[^%d.]"
    or hit.right:match "^[ :=(#]*(%d+)%.?$"
    or hit.right:match "^[ :=(#]*(%d+)[^%w.]"
    or hit.right:match "^[ :]*code[ :=]*(%d+)"
    or hit.right:match "^ [ia][nt] [%a ]*%S+ [%a ]*line %d+ ?: (%d+)%f[%W]"
    or hit.right:match "^ [ia][nt] %S+:%d+ ?:? (%d+)%f[%W]"
  if not number or number == "0" or is_source(hit) then
    return false
  end
  return in_context(hit, by_number[number]) or VAGUE
end

---@param causes table<string, string|cudacompat.Symptom> by the rest of the name
---@return fun(hit: cudacompat.Hit): string|cudacompat.Symptom|false
local function status(causes)
  return function(hit)
    local name = hit.right:match "^[%u_]+"
    -- PyTorch warns of each cuDNN plan that fails, and takes the next.
    if not name or name == "SUCCESS" or is_source(hit) or hit.before:sub(-200):find "planfailedwitha" then
      return false
    end
    while not causes[name] and name:find "_" do -- cuDNN 9 refines a status with suffixes
      name = name:match "^(.*)_"
    end
    local said = causes[name] or VAGUE
    -- A status with several causes is also what a library returns after any earlier failure.
    return type(said) == "string" and said:find " " and { causes = said, vague = true } or said
  end
end

local NOT_STARTED = "out-of-memory library-shadowed driver-too-old"

return lists.join(rows, {
  { named "cudaerror", "cudaError" },
  { named "cuda_error_", "CUDA_ERROR_" },
  {
    numbered,
    "CUDA error",
    "CUDA failure",
    "CUDA runtime error",
    "CUDA driver error",
    "cudaGetDeviceCount returned",
    "cudaGetDeviceCount() returned",
    "cuInit returned",
    "cuInit failed",
    "cuInit failed with error",
    "cuInit() returned",
    "CUresult",
    "cudaError_t",
    "CUDA error code",
    "cuda driver library init failure",
    "cuInit err",
    "cudart init failure",
    "nvml vram init failure",
    "cudaSetDevice err",
    "CUDA initialization failure with error",
  },
  {
    function(hit)
      return not is_source(hit) and hit.right:find "^ %l" and not hit.after:find "^noerror" and VAGUE
    end,
    "CUDA error:",
  },
  {
    status {
      NOT_INITIALIZED = NOT_STARTED,
      ALLOC_FAILED = "out-of-memory",
      ARCH_MISMATCH = "no-kernel-image",
      LAUNCH_FAILURE = "no-kernel-image kernel-failed",
      EXECUTION_FAILED = "kernel-failed no-kernel-image library-shadowed",
    },
    "CUBLAS_STATUS_",
    "CUSPARSE_STATUS_",
    "CUSOLVER_STATUS_",
    "CURAND_STATUS_",
    "CUTENSOR_STATUS_",
  },
  {
    status {
      NOT_INITIALIZED = "cudnn-mismatch out-of-memory driver-too-old",
      INTERNAL_ERROR = "out-of-memory cudnn-mismatch",
      ALLOC_FAILED = "out-of-memory",
      VERSION_MISMATCH = "cudnn-mismatch",
      SUBLIBRARY_VERSION_MISMATCH = "cudnn-mismatch",
      SUBLIBRARY_LOADING_FAILED = "cudnn-mismatch library-missing",
      ARCH_MISMATCH = "no-kernel-image",
      NOT_SUPPORTED_ARCH_MISMATCH = "no-kernel-image",
      EXECUTION_FAILED = "no-kernel-image cudnn-mismatch kernel-failed",
    },
    "CUDNN_STATUS_",
  },
  {
    status {
      BUILTIN_OPERATION_FAILURE = "nvrtc-builtins-missing",
      COMPILATION = { causes = "compile-failed", vague = true },
      INVALID_OPTION = "arch-too-new compile-failed", -- a framework chooses the options, and the GPU the target
    },
    "NVRTC_ERROR_",
  },
  {
    status {
      LIB_RM_VERSION_MISMATCH = "driver-library-mismatch",
      DRIVER_NOT_LOADED = "driver-missing/module",
      LIBRARY_NOT_FOUND = "driver-missing",
      GPU_IS_LOST = "gpu-faulty",
      NO_PERMISSION = "gpu-unavailable",
      FUNCTION_NOT_FOUND = "driver-too-old/call",
      RESET_REQUIRED = "gpu-faulty",
      NOT_SUPPORTED = { causes = "cuda-call-failed", weak = true, vague = true }, -- monitors ask for every counter
    },
    "NVML_ERROR_",
    "nvml init failed: ERROR_",
    "initialize NVML: ERROR_",
  },
  {
    function(hit)
      local number = hit.before:match "%[(%d+)%]callto[%w_]+$" or hit.after:match "^%((%d+)%)"
      return by_number[number] or hit.before:find "cuinit$" and "driver-stub-loaded driver-needs-reload"
    end,
    "results in UNKNOWN_CUDA_ERROR",
  },
  {
    function(hit)
      local number = hit.after:match "^%d+"
      return at_start[tonumber(number or "")] or by_number[number]
    end,
    "might have already set an error? Error",
  },
  { VAGUE, "GPUassert: invalid", "cuda assert: invalid" },
  { "kernel-failed", "was thrown during kernel execution" },
  { "gpu-faulty/result kernel-failed", "gave incorrect result" },
  { "gpu-lacks-feature/counter cuda-call-failed", "NVMLError_NotSupported:" },
  { "nvrtc-builtins-missing", "builtins: link error" },
  {
    "nccl-failed",
    "ncclSystemError",
    "ncclInternalError",
    "ncclRemoteError",
    "ncclInvalidUsage",
    "unhandled system error",
  },
  { "nvrtc-builtins-missing", "NVRTC_ERROR unknown (7)" },
  { { causes = "compile-failed", vague = true }, "cupy.cuda.compiler.CompileException:" },
  {
    function(hit)
      return hit.after:find "^%d+,%d+,%d+%]:?assertion" and "kernel-failed"
    end,
    "], thread: [",
  },
  { "out-of-memory no-kernel-image", "CUFFT_INTERNAL_ERROR" },
})
