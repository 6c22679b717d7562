local bench = require "spec.bench.bench"
local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local SOURCE =
  'extern "C" __global__ void axpy(const float *x, float *y, float a, int n) { if (threadIdx.x < n) *y += a * *x; }'
local BYTES = 2 ^ 28

local simulated = test_driver.variables {}
local plain = bench.program("plain", {
  "-shared",
  "-fPIC",
  "-fno-plt",
  "-I/usr/include/lua5.4",
  "-I" .. system.checkout .. "/kit/include/lua5.4",
  "-isystem",
  needs.headers(),
  simulated.LD_LIBRARY_PATH .. "/libcuda.so.1",
})

-- Seconds for each thing, at the best of several rounds.
local function measure(env, count)
  return system.lua(
    ([[
    local source, count, bytes, clock = %q, %d, %d, require("cudacompat.base.core").clock
    local axpy, x, big = assert(cuda.kernel(source, "axpy")), assert(cuda.buffer("float", 1)), assert(cuda.buffer("uint8", bytes))
    local plain, options, text, best = package.loadlib(%q, "luaopen_plain")(), { count = 32, block = 32 }, ("x"):rep(bytes), {}
    local empty, pinned = plain.empty, assert(cuda.buffer("uint8", bytes, { memory = "pinned" }))
    plain.prepare(cuda.compile(source).cubin, "axpy", bytes)
    getmetatable(axpy).__index.fetch = plain.fetch
    assert(axpy:fetch(options, x, x, 2, 1))
    local bound = assert(axpy:bind(options, x, x, 2, 1))
    for _ = 1, 7 do
      for name, work in pairs {
        empty = function() for _ = 1, count do empty() end end,
        fetch = function() for _ = 1, count do axpy:fetch(options, x, x, 2, 1) end end,
        c = function() plain.launch(count) end,
        lua = function() for _ = 1, count do axpy:launch(options, x, x, 2, 1) end assert(cuda.synchronize()) end,
        bound = function() for _ = 1, count do bound() end assert(cuda.synchronize()) end,
        c_up = plain.upload, lua_up = function() assert(big:write(text)) end,
        c_pinned = plain.download_pinned, lua_pinned = function() assert(pinned:write(big)) end,
        c_down = plain.download, lua_down = function() assert(big:tostring()) end,
      } do
        collectgarbage()
        local start = clock()
        work()
        best[name] = math.min(best[name] or math.huge, (clock() - start) / (name:find "_" and 1 or count))
      end
    end
    return best
  ]]):format(SOURCE, count, BYTES, plain),
    { env = env }
  )
end

local times = measure(simulated, 1000000)
bench.report(
  "bound launch: time added to C's, in empty Lua-to-C calls",
  (times.bound - times.c) / times.empty,
  "<= 4",
  "%.0f ns, %.0f ns, %.1f ns",
  times.bound * 1e9,
  times.c * 1e9,
  times.empty * 1e9
)
bench.note("ordinary launch: the same", (times.lua - times.c) / times.empty, "%.0f ns", times.lua * 1e9)
bench.note(
  "of which fetching the arguments from Lua takes",
  times.fetch / times.empty,
  "%.0f ns",
  times.fetch * 1e9
)

local function transfers(where, target)
  local titles = { up = "string upload", down = "string download", pinned = "pinned download" }
  for _, way in ipairs { "up", "down", "pinned" } do
    local ours, theirs = times["lua_" .. way], times["c_" .. way]
    local title, rates = ("%s%s: rate over plain C's"):format(titles[way], where), "%.1f GB/s, %.1f GB/s"
    if way == "down" then -- Lua copies what becomes a string
      bench.note(title, theirs / ours, rates, BYTES / ours / 1e9, BYTES / theirs / 1e9)
    else
      bench.report(title, theirs / ours, target, rates, BYTES / ours / 1e9, BYTES / theirs / 1e9)
    end
  end
end

if not (require("cudacompat").snapshot().gpus or {})[1] then
  transfers(" on the test driver", ">= 0.95")
  return bench.skip("launch and transfers on a GPU", "a GPU")
end
times = measure(needs.gpu_variables(), 100000)
bench.report(
  "launch on a GPU: time over plain C's",
  times.lua / times.c,
  "<= 1.25",
  "%.2f us, %.2f us",
  times.lua * 1e6,
  times.c * 1e6
)
transfers(" on a GPU", ">= 0.95")

local cupy = system.run({
  "python3",
  "-c",
  [[
import sys, time, cupy
axpy, x = cupy.RawKernel(sys.argv[1], "axpy"), cupy.zeros(1, "float32")
def seconds():
    arguments, start = (x, x, cupy.float32(2), cupy.int32(1)), time.perf_counter()
    for _ in range(100000): axpy((1,), (32,), arguments)
    cupy.cuda.Device().synchronize()
    return (time.perf_counter() - start) / 100000
print(min(seconds() for _ in range(7)))
]],
  SOURCE,
}, { env = needs.gpu_variables() })
if cupy.status ~= 0 then
  return bench.skip("launch on a GPU: against CuPy", "CuPy in python3")
end
bench.report(
  "launch on a GPU: times faster than CuPy",
  cupy.out / times.lua,
  ">= 1",
  "%.2f us",
  cupy.out * 1e6
)
