-- The things that logs speak of, and what they say of them. Each pattern is for text in lower case, in which "<" and
-- ">" stand for the start and the end of a word. CUDA's libraries come from discovery's tables, and are not listed.

local lexicon = {}

---A line with none of these is not read.
-- stylua: ignore
lexicon.trouble = {
  "error", "fail", "fatal", "warn", "exception", "panic", "abort", "cannot", "can't", "can not", "could not", "couldn't",
  "unable", "unsupported", "not support", "n't support", "no longer", "only support", "not found", "not detected",
  "not compat", "incompatible", "mismatch", "not available", "unavailable", "not built", "not compiled", "not enabled",
  "not installed", "not set", "does not", "did not", "missing", "require", "must be", "too old", "too new", "too low",
  "invalid", "without", "insufficient", "no cuda", "no gpu", "no nvidia", "no compatible", "no suitable", "no usable",
  "no valid", "no such", "undefined", "unresolved", "cpu only", "cpu-only", "at least", "no matching", "not be found", "not be located", "conflict", "fallen off", "bad return", "not be loaded", "refus", "doesn't", "no device", "please compile", "requested", "could not determine", "illegal", "neither", "needs", "expected", "found no", "out of", "outdated", "timeout", "timed out", "too much",
}

-- stylua: ignore
lexicon.things = {
  cuda = { "<cuda>", "<cuda_", "_cuda>", "<cuda%d%d", "<nvidia", "<nvenc", "<optix", "<cublas>", "<cu1%d%d>", "<tensorrt", "<trt>" },
  network = { "after %d+ retries", "connection re[fs]", "<ssl", "name resolution", "read timed out", "operation timed out", "max retries" },
  version = { "<version>" },
  for_gpu = { "implemented for gpu", "device:? %p?cuda%p?$", "device %p?gpu%p? is" },
  optix = { "<optix" },
  encoder = { "_nvenc", "<nvenc>" },
  helper = { "<triton>", "<ninja>" },
  request_for_targets = { "specify .-architecture", "specify .-capabilit", "set .-arch_list" },
  operator = { "<implementation", "<kernels?>", "<operators?>", "device code" },
  engine = { "engine plan", "serialized engine" },
  library_build = { "<binary>", "<binaries>" },
  driver = { "<drivers?>", "<libcuda%.so", "<nvcuda", "nvidia%-smi", "<cuinit", "<cudrivergetversion", "<cudeviceget", "__cuda>" },
  nvml = { "<nvml", "libnvidia%-ml" },
  any_gpu = { "<an? cuda[ -]%a+ gpu", "<an? cuda[ -]%a+ device", "<an? nvidia gpu" },
  kernel_fault = { "illegal address", "illegal memory", "illegal instruction", "misaligned address", "launch failed" },
  kernel_module = { "kernel modules?", "module build", "<dkms>", "<nvrm>" },
  hardware_fault = { "fallen off", "reset required", "reset_required", "<xid>", "<gsp", "uncorrectable" },
  wheel = { "<wheels?>", "distribution", "<flavou?r>", "%+cu1%d%d", "%%2bcu1%d%d", "prebuilt", "pre%-built" },
  solver = { "solv%a+ for environment", "while solving", "resolutionimpossible", "conflicting dependencies", "no solution found", "unsatisfiable", "not installable" },
  source_compiler = { "<nvrtc", "<ptxas", "<nvcc", "<triton", "<nvvm" },
  toolkit = { "<nvcc", "cuda[ _]?toolkit", "cuda[ _]home", "cuda[ _]path", "cuda[ _]root", "cuda[ _]dir", "cuda[ _]compiler", "cuda installation", "cuda sdk", "<cuda version>", "version of cuda", "<cuda v?%d", "<cuda ?[<>=]", "cuda_version", "<ptxas" },
  gpu = { "<gpus?>", "cuda[ -]?capable", "cuda devices?", "graphics cards?", "<geforce", "<rtx>", "<tesla>", "capable devices?", "<devices?>" },
  target = { "<sm_?%d%d", "<sm>", "<compute_%d", "<is_sm%d", "compute[ _-]?cap", "<capabilit", "gpu architectures?", "cuda architectures?", "of architecture>", "<arch>", "cuda_arch", "<ampere>", "<hopper>", "<turing>", "<volta>", "<pascal>", "<blackwell>", "<cc ?%d", "kernel image", "<compute %d%.%d", "this architecture", "this accelerator" },
  feature = { "<bf16", "<bfloat", "<fp8", "<float8", "<fp16", "<float16", "<fp4", "<int8", "<tf32", "flash[ _-]?att", "tensor ?cores?", "<marlin", "<awq", "quantization", "half[ -]precision", "<av1", "<features?>", "<10[ -]bit" },
  toolkit_part = { "<thrust>", "<cub>", "<nvtx", "<libdevice", "<cccl>" },
  dialect = { "<c%+%+ ?[12]%d>", "iso c%+%+" },
  ptx = { "<ptx>" },
  ptx_target = { "%.target>" },
  selected_device = { "selected device", "current device", "this gpu", "your gpu" },
  cudnn = { "cudnn" },
  nccl = { "nccl" },
  compiler = { "<gcc", "<g%+%+", "<clang", "<msvc", "<cl%.exe", "'cl'", "^cc:", "^c%+%+:", "compiler version for cl", "compiler:? cl>", "visual studio", "visual c%+%+", "host compiler", "c%+%+ compiler", "<c compiler", "gnu version" },
  build_tool = { "<cmake>", "<bazel>", "<ninja>", "<meson>" },
  prerequisite = { "<glibc", "glibcxx", "<python%.h", "python libs", "python%d+%.lib", "vcruntime", "msvcp1", "redistributable", "<zlib", "libgomp", "libiomp", "<vcvars", "ffnvcodec", "nvenc requested", "nv%-codec%-headers", "distutils_use_sdk" },
  memory = { "out of memory", "<oom>", "not enough .-memory", "insufficient .-memory", "<%a?alloc%a* failed", "cuda%a*alloc.- failed", "failed to alloc", "unable to alloc", "n[o']t alloc", "outofmemory", "out of .-memory", "no available memory", "bad.alloc", "too much memory" },
  container = { "<docker", "<container", "<cdi>", "<oci>" },
}

-- stylua: ignore
lexicon.sayings = {
  built_without = { "<n[o']t %a* ?compiled %a+ ?%a* ?[%a-]* ?%f[%a][cg][up][du]", "<not %a* ?built %a+ ?%a* ?%f[%a][cg][up][du]", "n't %a* ?compiled with", "compiled without", "built without", "<cpu[ -]only", "no cuda support", "no gpu support", "without %a+ support", "support %a* ?%a* ?not enabled", "<not enabled in this build", "<cuda %a* ?not enabled", "<not linked with", "disabled for %a* ?build", "throw_no_cuda", "n[o']t have %a+ built in", "<not compiled for", "please %a*compile .-cuda", "please %a*compile .-gpu", "<gpu code not compiled", "recompile .-cuda", "rebuild .-cuda", "<gpu %a* ?not enabled", "install the cuda version", "install the gpu version" },
  missing = { "<not %a* ?found", "n[o']t be %a* ?loaded", "<no matching", "n[o']t have a ", "checking for", "non%-zero exit", "n[o']t link>", "n[o']t contain", "requested,? but", "require%a* %a* ?cuda>%W*$", "<not %a* ?detected", "<not %a* ?installed", "<not %a* ?available", "<unavailable", "<not set>", "<not %a* ?located", "n[o']t %a* ?find>", "n[o']t %a* ?locate", "n[o']t %a* ?detect", "n[o']t %a* ?load>", "n[o']t %a* ?open>", "n[o']t exist", "<to find>", "<to locate>", "<to detect>", "<to load>", "<to open>", "<to dlopen>", "<neither .- found", "<found no>", "n[o']t appear to have", "<no capable", "<0 detected", "n[o']t availa", "<to infer>", "<missing>", "<no such>", "<no %a* ?%a* ?cuda", "<no %a* ?%a* ?gpu", "<no %a* ?nvidia", "<no %a* ?%a* ?devices?>", "<not recognized", "notfound" },
  too_old = { "too old", "not new enough", "too low", "<outdated", "out of date", "<older than", "<lower than", "insufficient", "<up[dg]%a+e %a* ?%a* ?driver", "newer %a* ?driver", "newer version" },
  too_new = { "too new", "too recent", "<newer than", "<later than", "<higher than", "<greater than" },
  needs = { "<require", "<needs?>", "at least %a* ?v?%d", "<minimum", "or newer", "or later", "or higher", "or above", "and above", "or greater", "must be", "<only %a* ?%a* ?support", "supported only", "only available", ">=", "<expected .- to be true" },
  cannot_compile = { "n[o']t %a* ?%a* ?compile %a* ?%a* ?%a* ?program", "<is broken", "n[o']t work" },
  unsupported = { "unsupported", "n[o']t %a* ?%a* ?support", "no longer support", "<not built %a+", "<no device code", "supports only",  "not implemented", "<no kernel",  "<no available kernel", "<no operator found" },
  mismatch = { "mismatch", "n[o']t match", "incompatible", "n[o']t compatible", "<differ", "<conflict", "<compiled %a+ .-<but>", "<built %a+ .-<but>", "<linked against .-<but>" },
  invalid = { "<unknown>", "<invalid>" },
  failed = { "<fail", "<error>", "<unable>", "<timeout", "<timed out" },
}

return lexicon
