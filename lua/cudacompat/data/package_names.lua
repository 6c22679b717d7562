-- How the packages of CUDA's components are named. src/discover/components.c says which ship each component.

return {
  -- Products that are released apart from the toolkit. Their wheels name CUDA's major in every release.
  separate = { cudnn = true, nccl = true, cusparselt = true, cutensor = true, nvshmem = true, cudss = true },

  -- conda puts "lib" before a library's name, except for these and the toolkit's own "cuda-" packages.
  plain_in_conda = { cudnn = true, nccl = true, cusparselt = true, cutensor = true },

  -- Its wheel has no "nvidia-" before its name.
  plain_in_pip = { cutensor = true },

  -- The wheel that came with CUDA 13, and took over some of the files of nvcc's.
  split_off_in_13 = "nvvm",

  -- Before CUDA 12, conda has all of the libraries in this one package.
  conda_before_12 = "cudatoolkit",

  -- What makes an nvcc that compiles and links, and the releases for which it can be had.
  nvcc_in_conda = { range = ">=12.0, <=13.2", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-driver-dev" },
  -- stylua: ignore
  nvcc_in_wheels = {
    range = ">=13.0", "nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-crt", "nvidia-cuda-runtime",
  },
  -- It goes with those, and its versions may lag behind the release.
  cccl_in_wheels = "nvidia-cuda-cccl",

  last_in_conda = { ["9"] = "9.2", ["10"] = "10.2", ["11"] = "11.8", ["12"] = "12.9", ["13"] = "13.2" },

  -- conda-forge's C++ compiler, the versions of gcc that it has, and a C library for it that every toolkit takes.
  gcc_in_conda = { "gxx", range = ">=8, <=16", glibc = "2.28" },

  -- The DLLs that are not named as cublas64_12.dll is. The number is that of the Linux soname.
  dlls = {
    cudart = { ["11.0"] = "cudart64_110.dll" },
    nvrtc = { ["11.2"] = "nvrtc64_112_0.dll", "nvrtc64_%s0_0.dll" },
    nvjitlink = { "nvJitLink_%s0_0.dll" },
  },

  -- SDKs that no toolkit holds, by patterns for their files' names in lower case.
  -- stylua: ignore
  sdks = {
    { title = "TensorRT", files = { "nvinfer", "nvonnx", "nvcaffeparser", "nvparsers", "nvuffparser", "tensorrt" }, wheel = "tensorrt",
      source = "its wheel has the libraries, and NVIDIA's archive the headers too" },
    { title = "NVSHMEM", files = { "nvshmem" }, source = "NVIDIA's wheel nvidia-nvshmem-cu12 has it, and a build finds it by NVSHMEM_DIR" },
    { title = "OptiX", files = { "optix[%w_]*%.h" }, source = "NVIDIA's OptiX SDK has the headers" },
    { title = "the Video Codec SDK", files = { "nvcuvid%.h", "cuviddec%.h", "nvencodeapi%.h" }, source = "that SDK or FFmpeg's nv-codec-headers has the headers" },
    { title = "CUTLASS", files = { "cutlass/", "cute/" }, source = "most projects have it as a submodule, which `git submodule update --init --recursive` fetches" },
    { title = "CUDA's samples", files = { "helper_%l+%.h" }, source = "the folder Common of NVIDIA's cuda-samples has the headers" },
  },

  -- Wheels that are parts of CUDA, or that only gather such parts.
  nvidia = { "nvidia-*", "cuda-toolkit", "cutensor-cu*" },

  -- conda's packages that hold an environment to one CUDA, the most telling first; and those that hold it to none.
  conda_cuda = {
    "pytorch-cuda",
    "cudatoolkit",
    "cuda-version",
    "cuda-toolkit",
    "cuda-runtime",
    "cuda",
    "cuda-cudart",
  },
  conda_cpu = { "cpuonly", "*-cpu" },

  -- A framework's own channel of conda's: its last release there, and the first whose builds come only with a CUDA named.
  own_channels = { pytorch = { last = "2.5.1", asked_from = "1.13" } },

  -- Folders that many wheels share, and that none of them is imported as.
  namespaces = { "nvidia", "cuda" },

  -- Packages whose files do not show that they run a compiler: the system's for C, against Python's headers, or nvcc.
  compiling = { triton = "c", ["pytorch-triton"] = "c", pycuda = "cuda" },

  -- Libraries that a binary opens by name only for a fast path or a tool, and does without.
  -- stylua: ignore
  opened_if_there = {
    "nvrtc", "nvrtc-builtins", "nvjitlink", "nvvm", "nvfatbin", "cupti", "nvtx", "nccl", "cufile", "nvshmem", "cudart",
  },

  -- Those that a binary opens by name for all its work. The others serve some operations.
  opened_for_all_work = { "cublas*", "cudnn*" },

  -- The day of each major's first release. No package from before it can need that major.
  first_days = { ["12"] = "2022-12-08", ["13"] = "2025-08-04" },

  -- Packages for GPUs that link to no library of CUDA's, so that their files do not show it.
  unlinked = { "triton", "pytorch-triton", "cuda-bindings" },

  -- Others that a project may name. They carry GPU code or pin a framework, and data/package_releases.lua may lack them.
  -- stylua: ignore
  for_gpus = {
    "flash-attn*", "flashinfer*", "apex", "exllamav[23]", "transformer-engine*", "pytorch3d", "cudf", "cuml", "cugraph", "dask-cuda",
    "rmm", "pyg-lib", "torch-tensorrt", "tensorrt*", "numba-cuda", "*-gpu", "*-cu[89][0-9]", "*-cu1[0-9]*", "*-cuda1[0-9]*",
  },

  -- A list that was frozen on Windows has one of these, and nothing else can install them.
  of_windows = { "pywin32", "pypiwin32", "windows-curses", "triton-windows", "vc", "vs2015_runtime", "ucrt" },

  -- Extras that bring CUDA's wheels. An installer does not record which were asked for.
  cuda_extras = { "cuda", "cuda1[0-9]*", "*-cuda", "cudnn", "ctk" },

  -- Packages with a library for each CUDA release. Before the version given, only the exact release's is loaded.
  exact_release_before = { bitsandbytes = "0.50" },

  -- The number in a library's name, by CUDA's major. From 12 on, that of the others is the major itself.
  sonames = {
    cudart = { ["11"] = "11.0" },
    cublas = { ["11"] = "11" },
    cufft = { ["11"] = "10", ["12"] = "11", ["13"] = "12" },
    curand = { ["11"] = "10", ["12"] = "10", ["13"] = "10" },
    cusolver = { ["11"] = "11", ["12"] = "11", ["13"] = "12" },
    cusparse = { ["11"] = "11", ["13"] = "12" },
  },
}
