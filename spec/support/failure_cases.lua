-- Failures of real builds, imports and programs; spec/support/failures.lua says what a case holds.
-- Those marked `in_ci` need only the toolkits that CI fetches.
local KERNEL = "__global__ void scale(float *x) { x[threadIdx.x] *= 2; }\n"
local MAIN = KERNEL .. "int main() { return 0; }\n"

local function cmake_project(lines, source)
  return {
    ["CMakeLists.txt"] = "cmake_minimum_required(VERSION 3.20)\n" .. lines,
    ["k.cu"] = source or MAIN,
    ["h.cpp"] = "#include <cuda_runtime.h>\nint main() { int n; return cudaRuntimeGetVersion(&n); }\n",
  }
end

local CUDA_PROJECT = "project(p CXX CUDA)\nadd_executable(k k.cu)\n"
local CMAKE = "cmake -S . -B build && cmake --build build"

local function extension(headers)
  return {
    ["ext/setup.py"] = [[
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="ext", version="1", ext_modules=[CUDAExtension("ext", ["bind.cpp", "k.cu"])], cmdclass={"build_ext": BuildExtension})
]],
    ["ext/pyproject.toml"] = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n',
    ["ext/k.cu"] = "#include <cusparse.h>\n" .. KERNEL,
    ["ext/bind.cpp"] = "#include <Python.h>\n"
      .. (headers or "#include <cuda_runtime_api.h>\n#include <cusolverDn.h>\n")
      .. [[
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ext"};
PyMODINIT_FUNC PyInit_ext(void) { return PyModule_Create(&module); }
]],
  }
end

local BUILD = "uv pip install --no-build-isolation ./ext && python -c 'import torch, ext'"
local HELPERS = "uv pip install setuptools ninja"

local function rock(build, files)
  files["k-1-1.rockspec"] = ('package = "k"; version = "1-1"; source = { url = "." }; build = %s'):format(
    build
  )
  return files
end

local ROCK = "luarocks --tree tree make"

local OLD, NEW, NEWEST =
  { ["cuda-12.4"] = "conda-12.4" }, { ["cuda-12.9"] = "conda-12.9" }, { ["cuda-13.0"] = "conda-13.0" }
local BOTH = { ["cuda-12.4"] = "conda-12.4", ["cuda-13.0"] = "conda-13.0" }
local ON_OLD, ON_NEW, ON_NEWEST =
  "PATH=/opt/cuda-12.4/bin:$PATH", "PATH=/opt/cuda-12.9/bin:$PATH", "PATH=/opt/cuda-13.0/bin:$PATH"
local GCC_15 = [[for name in gcc g++ c++ cc; do ln -s "$TOOLKITS"/gcc-15/bin/*-gnu-$name bin/$name; done]]
local WITH_GCC_15 = { ["cuda-12.9"] = "conda-12.9", gcc = "gcc-15" }
local NO_COMPILER = "/usr/bin/*g++* /usr/bin/*gcc* /usr/bin/c++ /usr/bin/cc /usr/bin/clang*"
local OLD_JITLINK = "export LD_LIBRARY_PATH=/opt/jitlink/lib"

local function source(text)
  return { ["k.cu"] = text }
end

-- stylua: ignore
return {
  { "nvcc is not on PATH", command = "nvcc k.cu", files = source(MAIN), toolkits = NEW, in_ci = true },
  { "there is no toolkit", command = "nvcc k.cu && ./a.out", files = source(MAIN) },
  { "there is no toolkit, under run", command = "nvcc k.cu && ./a.out", files = source(MAIN), under_run = true },
  { "there is no toolkit, in an environment", command = "nvcc k.cu -cudart shared && ./a.out", files = source(MAIN), env = "bare" },
  { "gcc is too new", command = "nvcc k.cu", files = source(MAIN), toolkits = WITH_GCC_15, make = GCC_15, shell = ON_NEW, in_ci = true },
  { "the only gcc is too new", command = "nvcc k.cu", files = source(MAIN), toolkits = WITH_GCC_15, make = GCC_15, shell = ON_NEW, hide = NO_COMPILER },
  { "there is no host compiler", command = "nvcc k.cu", files = source(MAIN), toolkits = OLD, shell = ON_OLD, hide = NO_COMPILER },
  { "a target was dropped, and an older toolkit is there", command = "nvcc -arch=sm_61 k.cu", files = source(MAIN), toolkits = BOTH, shell = ON_NEWEST },
  { "a target was dropped", command = "nvcc -arch=sm_70 k.cu", files = source(MAIN), toolkits = NEWEST, under_run = true },
  { "a target is too new, and a newer toolkit is there", command = "nvcc -arch=sm_120 k.cu", files = source(MAIN), toolkits = BOTH, shell = ON_OLD, under_run = true },
  { "a target is too new", command = "nvcc -arch=sm_100 k.cu", files = source(MAIN), toolkits = OLD, shell = ON_OLD },
  { "the source uses what CUDA 13 removed", command = "nvcc k.cu", files = source "int main() { cudaDeviceProp p{}; return p.clockRate; }", toolkits = NEWEST, shell = ON_NEWEST },
  { "a library's header is missing", command = "nvcc -c k.cu", files = source("#include <curand_kernel.h>\n" .. KERNEL), toolkits = OLD, shell = ON_OLD },
  { "a library is missing at the link", command = "nvcc k.cu -lnvjpeg && ./a.out", files = source(MAIN), toolkits = OLD, shell = ON_OLD, under_run = true },
  { "only the environment's wheels have a library", command = "nvcc k.cu -lcusparse && ./a.out", env = "wheel-12.4", toolkits = OLD, shell = ON_OLD,
    files = source "#include <cusparse.h>\nint main() { int n; return cusparseGetProperty(MAJOR_VERSION, &n); }" },
  { "the driver's stub is missing", command = "nvcc k.cu -lcuda", files = source(MAIN), toolkits = OLD, shell = ON_OLD },
  { "g++ is not told of the toolkit", command = "g++ h.cpp -lcudart && ./a.out", files = cmake_project "", toolkits = NEW, in_ci = true },
  { "a device lambda needs a flag", command = "nvcc k.cu", files = source "int main() { auto f = [] __device__() {}; }", toolkits = NEW, shell = ON_NEW, in_ci = true },
  { "a constexpr call needs a flag", command = "nvcc -c k.cu", toolkits = NEW, shell = ON_NEW,
    files = source "#include <algorithm>\n__global__ void k(int *x) { *x = std::max(*x, 1); }" },
  { "device code calls another file's", command = "nvcc k.cu f.cu", toolkits = NEW, shell = ON_NEW,
    files = { ["f.cu"] = "__device__ int f() { return 1; }", ["k.cu"] = "__device__ int f();\n__global__ void k(int *x) { *x = f(); }\nint main() {}" } },
  { "the C++ standard is too old", command = "nvcc -std=c++14 -c k.cu", files = source "#include <thrust/version.h>\n#include <thrust/pair.h>", toolkits = NEWEST, shell = ON_NEWEST },
  { "CUDA_HOME is stale", command = "make", files = { Makefile = "k: k.cu\n\t$(CUDA_HOME)/bin/nvcc k.cu -o k\n", ["k.cu"] = MAIN }, toolkits = NEW, shell = "export CUDA_HOME=/opt/cuda-11.2" },

  { "CMake finds no nvcc", command = CMAKE, files = cmake_project(CUDA_PROJECT), toolkits = NEW, in_ci = true },
  { "CMake has no toolkit", command = CMAKE, files = cmake_project(CUDA_PROJECT), under_run = true },
  { "CMake's gcc is too new", command = CMAKE, files = cmake_project(CUDA_PROJECT), toolkits = WITH_GCC_15, make = GCC_15, shell = ON_NEW },
  { "CUDAARCHS has a target that was dropped", command = CMAKE, files = cmake_project(CUDA_PROJECT), toolkits = NEWEST, shell = ON_NEWEST .. "; export CUDAARCHS=60" },
  { "CUDAARCHS is in PyTorch's spelling", command = CMAKE, files = cmake_project(CUDA_PROJECT), toolkits = NEW, shell = ON_NEW .. "; export CUDAARCHS=8.6" },
  { "CMake lacks a library's target", command = CMAKE .. " && build/h", toolkits = OLD, shell = ON_OLD,
    files = cmake_project "project(p CXX)\nfind_package(CUDAToolkit REQUIRED)\nadd_executable(h h.cpp)\ntarget_link_libraries(h CUDA::curand CUDA::cudart)\n" },
  { "CMake wants a newer toolkit", command = CMAKE, files = cmake_project "project(p CXX)\nfind_package(CUDAToolkit 13.0 REQUIRED)\n", toolkits = BOTH, shell = ON_OLD },
  { "CMake is too old", command = CMAKE, files = cmake_project("cmake_minimum_required(VERSION 3.30)\n" .. CUDA_PROJECT), toolkits = NEW, shell = ON_NEW, env = "bare" },
  { "FindCUDA finds no toolkit", command = CMAKE, files = cmake_project "project(p CXX)\nfind_package(CUDA REQUIRED)\ncuda_add_executable(k k.cu)\n", toolkits = NEW },

  { "pip isolates the build", command = "python -m pip install ./ext", files = extension(), env = "env-torch-2.6", make = "uv pip install pip", toolkits = OLD },
  { "uv isolates the build", command = "uv pip install ./ext", files = extension(), env = "env-torch-2.6", toolkits = OLD },
  { "the build has no setuptools", command = BUILD, files = extension(), env = "env-torch-2.6", toolkits = OLD, under_run = true },
  { "PyTorch has only a newer nvcc, whose headers are in /usr/local/include", command = BUILD, env = "env-torch-2.6", make = HELPERS, under_run = true,
    files = extension "#include <ATen/cuda/CUDAContext.h>\n", toolkits = NEWEST, shell = ON_NEWEST, local_headers = "env-torch-2.16" },
  { "another release's headers are in /usr/local/include", command = BUILD, env = "env-torch-2.6", make = HELPERS, files = extension(), toolkits = OLD,
    shell = "export CUDA_HOME=/opt/cuda-12.4 TORCH_CUDA_ARCH_LIST=8.6", local_headers = "env-torch-2.16" },
  { "PyTorch finds no toolkit", command = BUILD, files = extension(), env = "env-torch-2.6", make = HELPERS },
  { "PyTorch takes the wrong one of two toolkits", command = BUILD, files = extension(), env = "env-torch-2.6", make = HELPERS, toolkits = BOTH, shell = ON_NEWEST },
  { "PyTorch has no GPU to take targets from", command = BUILD, files = extension(), env = "env-torch-2.6", make = HELPERS, toolkits = OLD, shell = ON_OLD },
  { "PyTorch for CUDA 13 has no nvcc", command = BUILD, files = extension(), env = "env-torch-2.16", make = HELPERS, under_run = true },
  { "a JAX extension has no nvcc", env = "env-jax", files = source('#include "xla/ffi/api/c_api.h"\n' .. KERNEL),
    command = [[nvcc -shared -Xcompiler -fPIC k.cu -I"$(python -c 'import jax.ffi; print(jax.ffi.include_dir())')"]] },

  { "CuPy does not find its NVRTC", command = "python -c 'from cupy.cuda import nvrtc; nvrtc.getVersion()'", env = "env-cupy", in_ci = true },
  { "PyTorch has lost a library", command = "python -c 'import torch'", env = "env-torch-2.6", make = "uv pip uninstall nvidia-cuda-cupti-cu12" },
  { "torchvision is for another PyTorch", command = "python -c 'import torchvision'", env = "env-torch-2.6", make = "uv pip install --no-deps torchvision==0.20.1" },
  { "torchaudio is for another PyTorch", command = "python -c 'import torchaudio'", env = "env-torch-2.6", make = "uv pip install --no-deps torchaudio==2.5.1", under_run = true },
  { "jaxlib is older than jax", command = "python -c 'import jax'", env = "env-jax", make = "uv pip install --no-deps jaxlib==0.7.2" },
  { "JAX meets an old nvJitLink", env = "env-jax", toolkits = { jitlink = "conda-jitlink" }, shell = OLD_JITLINK,
    command = [[python -c 'import ctypes, nvidia.cusparse as m, jax; ctypes.CDLL(m.__path__[0] + "/lib/libcusparse.so.12")']] },
  { "a program's runtime is off the loader's path", command = "./a.out", files = source(MAIN), toolkits = NEW, in_ci = true,
    make = "/opt/cuda-12.9/bin/nvcc k.cu -cudart shared" },
  { "a program's runtime is of another major", command = "./a.out", files = source(MAIN), toolkits = NEWEST, under_run = true,
    make = '"$TOOLKITS"/conda-12.4/bin/nvcc k.cu -cudart shared' },
  { "a script opens a library that is not installed", command = [[python -c 'import ctypes; ctypes.CDLL("libcudart.so.11.0")']], env = "bare" },

  { "a rock's Makefile finds no nvcc", command = ROCK, toolkits = NEW,
    files = rock('{ type = "make", install_pass = false }', { Makefile = "k:\n\tnvcc k.cu -o k\n", ["k.cu"] = MAIN }) },
  { "a rock's CMake has a gcc that is too new", command = ROCK, toolkits = WITH_GCC_15, make = GCC_15, shell = ON_NEW,
    files = rock('{ type = "cmake" }', cmake_project(CUDA_PROJECT .. "install(TARGETS k DESTINATION ${CMAKE_BINARY_DIR}/out)\n")) },
}
