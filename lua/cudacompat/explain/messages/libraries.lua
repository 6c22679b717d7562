-- The messages of libraries that several frameworks use, such as XLA and cuDNN. A framework's own are in its module.

---@type cudacompat.MessageRow[]
return {
  { "driver-missing no-gpu", "Found no NVIDIA driver on your system", "CUDA driver library cannot be found" },
  {
    "gpu-lacks-feature no-kernel-image/feature",
    "FlashAttention only supports Ampere GPUs",
    "too old to be supported by the triton GPU compiler",
  },
  { "toolkit-ambiguous ptx-too-new", "The CUDA linking API did not work" },
  { "launch-limit", "out of resource: shared memory" },
  {
    "out-of-memory",
    "Out of memory while trying to allocate",
  },
  {
    "cudnn-mismatch",
    "cuDNN version incompatibility",
    "cuDNN version mismatch",
    "Loaded runtime CuDNN library:",
  },
  {
    { causes = "cudnn-mismatch out-of-memory", vague = true },
    "Unable to find a valid cuDNN algorithm",
    "was unable to find an engine to execute this computation",
    "Failed to get convolution algorithm",
    "DNN library is not found",
    "DNN library initialization failed",
  },
  {
    "libdevice-not-found",
    "libdevice not found at",
    "libdevice is required by this HLO module",
    "Missing libdevice file",
  },
  { "libdevice-not-found no-toolkit library-missing", "libNVVM cannot be found" },
  { { causes = "libdevice-not-found", weak = true }, "Can't find libdevice directory" },
  {
    { causes = "out-of-memory library-shadowed", vague = true },
    "cuSolver internal error",
    "No BLAS support in stream",
    "No BLAS support for stream",
    "Blas GEMM launch failed",
    "Blas xGEMM launch failed",
    "Attempting to perform BLAS operation using StreamExecutor without BLAS support",
  },
  {
    { causes = "out-of-memory gpu-unavailable no-kernel-image", vague = true },
    "no supported devices found for platform CUDA",
  },
  {
    { causes = "driver-missing", weak = true },
    "Could not find cuda drivers on your machine",
    "kernel driver does not appear to be running on this host",
  },
  {
    { causes = "toolkit-incomplete/ptxas", weak = true },
    "Couldn't invoke ptxas",
    "Couldn't get ptxas version",
    "Failed to launch ptxas",
  },
  {
    "toolkit-incomplete/ptxas",
    "Couldn't find a suitable version of ptxas",
    "No PTX compilation provider is available",
  },
  {
    { causes = "minor-version-compat", weak = true },
    "which is older than the ptxas CUDA version",
    "which is older than the PTX compiler version",
  },
}
