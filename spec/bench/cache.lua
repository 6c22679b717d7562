local bench = require "spec.bench.bench"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local SOURCE = [[
#include <cub/block/block_radix_sort.cuh>
extern "C" __global__ void sort(int *x) {
  using Sort = cub::BlockRadixSort<int, 128, 4>;
  __shared__ Sort::TempStorage storage;
  Sort(storage).Sort(*(int (*)[4])(x + 4 * threadIdx.x));
}]]

local peers = bench.toolkit("peers", "cache hit: against cuda.core")
local env = { VIRTUAL_ENV = peers or needs.nvrtc() }

local compile, hit = system.lua(
  ([[
  local clock, times = require("cudacompat.base.core").clock, {}
  local function milliseconds(cache, cached)
    local start = clock()
    assert(assert(cuda.compile(%q, { arch = "sm_86", kernels = { "sort" }, cache = cache })).cached == cached)
    return 1000 * (clock() - start)
  end
  milliseconds(false, false) -- it also loads NVRTC
  local compile, best = milliseconds(true, false), math.huge
  for _ = 1, 50 do
    for index = 1, 201 do
      times[index] = milliseconds(true, true)
    end
    table.sort(times)
    best = math.min(best, times[101])
  end
  return compile, best
]]):format(SOURCE),
  { env = env }
)
bench.report(
  "cache hit: times faster than a CUB kernel's compile",
  compile / hit,
  ">= 200",
  "%.3f ms, %.0f ms",
  hit,
  compile
)

if peers then
  local include = require("cudacompat").find("cuda_fp16.h", { env = peers }).path:match "^(.*)/"
  local ptx = system.write(
    system.folder() .. "/ptx",
    require("cudacompat").compile(SOURCE, { env = peers, arch = "sm_86" }).ptx
  )
  -- Its entry holds one output, where a hit here gives both.
  local both, cubin = system
    .output({
      peers .. "/bin/python",
      "-c",
      [[
import sys, time, statistics
from cuda.core import Program, ProgramOptions
from cuda.core.utils import FileStreamProgramCache, make_program_cache_key
source, include, folder, ptx = sys.argv[1:]
cache = FileStreamProgramCache(folder)
def milliseconds(kinds):
    start = time.perf_counter()
    options = ProgramOptions(arch="sm_86", std="c++17", include_path=[include, include + "/cccl"])
    for kind in kinds:
        key = make_program_cache_key(code=source, code_type="c++", options=options, target_type=kind, extra_digest=b"0")
        if cache.get(key) is None:
            # It makes PTX only where there is a driver.
            cache[key] = open(ptx, "rb").read() if kind == "ptx" else Program(source, "c++", options).compile(kind)
    return 1000 * (time.perf_counter() - start)
for kinds in ["cubin", "ptx"], ["cubin"]:
    print(min(statistics.median(milliseconds(kinds) for _ in range(201)) for _ in range(50)))
]],
      SOURCE,
      include,
      system.folder(),
      ptx,
    })
    :match "(%S+)%s+(%S+)"
  bench.report(
    "cache hit: times faster than cuda.core's, cubin and PTX",
    both / hit,
    ">= 1",
    "%.3f ms, %.3f ms",
    hit,
    both
  )
  bench.note(
    "cache hit: times faster than cuda.core's, cubin alone",
    cubin / hit,
    "%.3f ms, %.3f ms",
    hit,
    cubin
  )

  local folder = system.folder()
  local source = system.write(folder .. "/sort.cu", SOURCE)
  local script = ('assert(require("cudacompat").compile(io.open(%q):read "*a", { arch = "sm_86", env = os.getenv "VIRTUAL_ENV" }).cubin)'):format(
    source
  )
  local python = [[
import sys
from cuda.core import Program, ProgramOptions
from cuda.core.utils import FileStreamProgramCache, make_program_cache_key
path, include, folder = sys.argv[1:]
source, cache = open(path).read(), FileStreamProgramCache(folder)
options = ProgramOptions(arch="sm_86", std="c++17", include_path=[include, include + "/cccl"])
key = make_program_cache_key(code=source, code_type="c++", options=options, target_type="cubin", extra_digest=b"0")
if cache.get(key) is None:
    cache[key] = Program(source, "c++", options).compile("cubin")
]]
  env.XDG_CACHE_HOME = folder .. "/ours"
  local function process(words)
    return function()
      return bench.process(5, words, env)
    end
  end
  local ours, theirs = bench.in_turn(
    4,
    process { system.interpreter, "-e", script },
    process { peers .. "/bin/python", "-c", python, source, include, folder .. "/theirs" }
  )
  bench.report(
    "cache hit: times faster than cuda.core's, from the start",
    theirs / ours,
    ">= 20",
    "%.1f ms, %.0f ms",
    ours,
    theirs
  )
end
