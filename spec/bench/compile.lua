-- A first compile, with its signatures and its entry in the cache, beside the compiler alone.
local bench = require "spec.bench.bench"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local SMALL =
  'extern "C" __global__ void k(float *x, int n) { if (threadIdx.x < n) x[threadIdx.x] = sinf(*x); }'
local STRUCT =
  "struct Image { int n; float *x; }; __global__ void k(Image a) { a.x[threadIdx.x] = sinf(a.n); }"
local CUB = [[
#include <cub/block/block_radix_sort.cuh>
extern "C" __global__ void sort(int *x) {
  using Sort = cub::BlockRadixSort<int, 128, 4>;
  __shared__ Sort::TempStorage storage;
  Sort(storage).Sort(*(int (*)[4])(x + 4 * threadIdx.x));
}]]
local HOST = "\nvoid on_the_host() {}"

local function measure(title, target, rounds, source)
  local ours, alone = system.lua(
    ([[
    local core, source, folder = require "cudacompat.base.core", %q, %q
    local first = assert(cuda.compile(source, { arch = "sm_86" }))
    local nvrtc = require("cudacompat.compile.nvrtc").choices({}, { goal = "sm_86" })[1].nvrtc
    local function alone(text)
      if first.nvcc then
        core.save(folder .. "/k.cu", text)
        return core.run({ first.nvcc.path, "-arch=sm_86", "-cubin", folder .. "/k.cu", "-o", folder .. "/k.cubin" }, 60)
      end
      local options = { "--gpu-architecture=sm_86", "--std=c++17" }
      return core.compile { compiler = nvrtc.path, companion = nvrtc.builtins, toolkit_folders = nvrtc.folders,
        source = text, name = "k.cu", options = options }
    end
    local function ours(text)
      return cuda.compile(text, { arch = "sm_86" })
    end
    local best = { math.huge, math.huge }
    for round = 1, %d do
      for index, compile in ipairs { ours, alone } do
        local start = core.clock()
        assert(compile(source .. "\n//" .. round))
        best[index] = math.min(best[index], core.clock() - start)
      end
    end
    return best[1], best[2]
  ]]):format(source, system.folder(), rounds),
    { env = { VIRTUAL_ENV = needs.nvrtc() or nil, CUDA_HOME = needs.toolkit "conda-12.9" } }
  )
  bench.report(
    "first compile, " .. title,
    ours / alone,
    target,
    "%.0f ms, %.0f ms",
    1000 * ours,
    1000 * alone
  )
end

measure("a small kernel: time over NVRTC's", "<= 1.25", 30, SMALL)
measure("a CUB kernel: time over NVRTC's", "<= 1.25", 3, CUB)
measure("a struct by value: time over NVRTC's", "<= 2.25", 30, STRUCT)
measure("with host code: time over nvcc's", "<= 1.25", 5, SMALL .. HOST)
measure("with host code and a struct: time over nvcc's", "<= 2.25", 5, STRUCT .. HOST)
