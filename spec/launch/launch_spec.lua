local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local run = test_driver.run

local function shapes()
  return lists.map(test_driver.launches(), function(launch)
    return launch.shape:match "grid.*"
  end)
end

describe("a kernel's arguments", function()
  for _, arch in ipairs { "sm_86", "compute_80" } do
    it("reach the driver byte for byte, from " .. arch, function()
      local address = run(([=[
        local every = assert(cuda.kernel([[
          #include <cuda_fp16.h>
          struct Pair { int a; short b; };
          enum class Mode : unsigned char { off, on };
          __global__ void every(signed char, unsigned char, short, unsigned short, int, unsigned, long long,
            unsigned long long, bool, __half, float, double, Pair, Mode, float2, const int *, void *) {}]], "every", { arch = %q }))
        local x = cuda.buffer("int", 4):view(2)
        assert(every:launch({ count = 1 }, -128, 255, -2, 65535, -2 ^ 31, 2 ^ 32 - 1, -2 ^ 53, "0xfedcba9876543210",
          true, 1.5, -2.5, 0.1, "\1\2\3\4\5\6\7\8", 1, "abcdefgh", x, false))
        return tostring(x:pointer()):match "0x(%%x+)"
      ]=]):format(arch))
      local pointer = (("0"):rep(16 - #address) .. address):reverse():gsub("(.)(.)", "%2%1")
      assert.equal(
        "80 ff feff ffff 00000080 ffffffff 000000000000e0ff 1032547698badcfe 01 003e 000020c0 9a9999999999b93f "
          .. "0102030405060708 01 6162636465666768 "
          .. pointer
          .. " 0000000000000000",
        test_driver.launches()[1].arguments
      )
    end)
  end

  it("are checked against the signature, and a mistake launches nothing", function()
    assert.same({
      "scale takes 3 arguments (float *, float, int32), not 2",
      "scale takes 3 arguments (float *, float, int32), not 4",
      "scale: argument 3 (int32): 1.5 is not a whole number",
      "scale: argument 3 (int32): 2147483648 is outside the range -2147483648 to 2147483647",
      "scale: argument 2 (float): a string of 1 bytes is not a number",
      "scale: argument 1 (float *): the buffer holds double",
      "scale: argument 1 (float *): a table is not a buffer",
      "scale: argument 1 (float *): the buffer is closed",
      "scale: argument 1 (float *): the buffer is on GPU 1, and GPU 0 has no peer access to it",
      "pair: argument 1 (struct(8)): a string of 4 bytes is not a packed string of 8 bytes",
      "wide: argument 1 (float[4] *): the buffer is not aligned to 16 bytes",
    }, {
      run(
        [[
      local scale, x, closed = assert(cuda.kernel(SCALE, "scale")), cuda.buffer("float", 8), cuda.buffer("float", 1)
      local others = assert(cuda.module("struct P { int a, b; }; __global__ void pair(P) {} __global__ void wide(float4 *) {}",
        { kernels = { "pair", "wide" } }))
      local function try(...) return raised(scale.launch, scale, { count = 1 }, ...) end
      closed:close()
      return try(x, 1), try(x, 1, 1, 1), try(x, 1, 1.5), try(x, 1, 2147483648), try(x, "2", 1),
        try(cuda.buffer("double", 1), 1, 1), try({}, 1, 1), try(closed, 1, 1),
        try(cuda.buffer("float", 1, { device = 1 }), 1, 1),
        raised(scale.launch, others:kernel "pair", { count = 1 }, "abcd"),
        raised(scale.launch, others:kernel "wide", { count = 1 }, x:view(2, 5))
    ]],
        { gpus = test_driver.TWO_GPUS }
      ),
    })
    assert.same({}, test_driver.launches())
  end)

  it("keep all 64 bits, or raise where this Lua cannot", function()
    local refusal = run [[
      local k = assert(cuda.kernel("__global__ void k(long long) {}", "k"))
      return select(2, pcall(k.launch, k, { count = 1 }, 9007199254740995))
    ]]
    if math.type then
      assert.equal("0300000000002000", test_driver.launches()[1].arguments)
    else
      assert.matches("past 2^53", refusal, 1, true)
    end
  end)
end)

describe("a launch", function()
  it("takes its shape from a count, or as given", function()
    local config = run [[
      local k = assert(cuda.kernel("__global__ void k() {}", "k"))
      for _, options in ipairs {
        { count = 769 }, { count = 1000, block = 100 }, { count = 0 }, { count = 2 ^ 33, block = 1024 },
        { grid = { 2, 3, 4 }, block = { 8, 4, 2 }, shared = 96 * 1024, stream = cuda.stream() },
        k:config { count = 5 },
      } do assert(k:launch(options)) end
      assert(cuda.kernel("__global__ void __launch_bounds__(128) k() {}", "k"):launch { count = 129 })
      return k:config { count = 1000 }
    ]]
    assert.same({ grid = 2, block = 768 }, config)
    assert.same({
      "grid=2,1,1 block=768,1,1 shared=0 stream=default",
      "grid=10,1,1 block=100,1,1 shared=0 stream=default",
      "grid=8388608,1,1 block=1024,1,1 shared=0 stream=default",
      "grid=2,3,4 block=8,4,2 shared=98304 stream=own",
      "grid=1,1,1 block=768,1,1 shared=0 stream=default",
      "grid=2,1,1 block=128,1,1 shared=0 stream=default",
    }, shapes())
  end)

  it("keeps its shared memory when another handle of the kernel asks for less", function()
    run [[
      local m = assert(cuda.module("__global__ void k() {}", { kernels = { "k" } }))
      local first, second = m:kernel "k", m:kernel "k"
      assert(first:launch { count = 1, shared = 90000 })
      assert(second:launch { count = 1, shared = 60000 })
      assert(first:launch { count = 1, shared = 90000 })
    ]]
    assert.equal(3, #shapes())
  end)

  it("names the limit that it is over", function()
    local failures = run [[
      local k, failures = assert(cuda.kernel("__global__ void __launch_bounds__(256) k() {}", "k")), {}
      for index, options in ipairs {
        { grid = 1, block = { 64, 32 } }, { grid = 1, block = { 1, 1, 65 } }, { grid = { 1, 65536 }, block = 1 },
        { count = 2 ^ 45 }, { count = 1, shared = 2 ^ 20 }, { grid = 1, block = 512 },
        { grid = 1, block = { 2 ^ 32, 2 ^ 32 } },
      } do failures[index] = failure(k:launch(options)) end
      return failures
    ]]
    for index, limit in ipairs {
      "is 2048, and the limit is 1024 (max_threads_per_block)",
      "max_block_dim_z",
      "max_grid_dim_y",
      "max_grid_dim_x",
      "max_shared_memory_per_block_optin",
      "the limit is 256 (this kernel's",
      "max_block_dim_x",
    } do
      assert.matches(limit, failures[index].message, 1, true)
      assert.equal("launch-limit", failures[index].code)
    end
  end)

  it("refuses options that make no sense", function()
    assert.same({
      "k: the options must have count, or else grid and block",
      "k: unknown option 'blocks'; there are count, grid, block, cluster, cooperative, shared and stream",
      "k: count takes whole numbers from 0 up, not -1",
      "k: the stream is on another GPU",
    }, {
      run(
        [[
      local k = assert(cuda.kernel("__global__ void k() {}", "k"))
      return raised(k.launch, k, { grid = 1 }), raised(k.launch, k, { blocks = 1 }), raised(k.launch, k, { count = -1 }),
        raised(k.launch, k, { count = 1, stream = cuda.stream { device = 1 } })
    ]],
        { gpus = test_driver.TWO_GPUS }
      ),
    })
  end)

  it("allocates nothing", function()
    assert.equal(
      0,
      run [[
      if jit then jit.off() end -- its traces are allocations
      local scale, x, options = assert(cuda.kernel(SCALE, "scale")), cuda.buffer("float", 8), { count = 8 }
      collectgarbage "stop"
      scale:launch(options, x, 2, 8)
      local before = collectgarbage "count"
      for i = 1, 100 do scale:launch(options, x, i, 8) end
      return collectgarbage "count" - before
    ]]
    )
  end)

  it("is asynchronous, and timed by events", function()
    assert.same({ false, false, 2, true, "attempt to use an event that was never recorded" }, {
      run [[
      local k, stream, other = assert(cuda.kernel("__global__ void k() {}", "k")), cuda.stream(), cuda.stream()
      local start, finish = cuda.event(), cuda.event()
      assert(start:record(stream))
      for _ = 1, 2 do assert(k:launch { count = 1, stream = stream }) end
      assert(finish:record(stream) and other:wait(finish))
      return finish:done(), other:done(), start:elapsed(finish), stream:done(), raised(start.synchronize, cuda.event())
    ]],
    })
  end)

  it("gets code for each GPU", function()
    run(
      [[
      for device = 0, 1 do
        local x = cuda.buffer("float", 1, { device = device })
        assert(assert(cuda.kernel(SCALE, "scale", { device = device })):launch({ count = 1 }, x, 1, 1))
      end
      assert(cuda.synchronize())
    ]],
      { gpus = test_driver.TWO_GPUS }
    )
    assert.matches("gpu=0.*gpu=1", test_driver.log)
  end)
end)

describe("a module", function()
  it("has globals, typed as they were declared", function()
    assert.same(
      { "float", { 1, 2, 3, 4, 5, 6 }, "int16", 24, "not-found", "attempt to use a closed buffer" },
      {
        run [[
      local m = assert(cuda.module("__constant__ float weights[2][3]; namespace n { __device__ short flag; }"
        .. "__global__ void k(float *x) { *x = weights[0][n::flag]; }", { kernels = { "k" } }))
      local weights = assert(m:global "weights")
      assert(weights:write { 1, 2, 3, 4, 5, 6 })
      local results = { weights:type(), m:global("weights"):totable(), assert(m:global "n::flag"):type(),
        #m:global("weights", "uint8"), failure(m:global "absent").code }
      m:close()
      results[6] = raised(weights.totable, weights)
      return (table.unpack or unpack)(results)
    ]],
      }
    )
  end)

  it("loads a ready cubin, PTX or fatbin, and holds the declared signature against it", function()
    local folder = system.folder()
    local source =
      system.write(folder .. "/k.cu", 'extern "C" __global__ void k(float *x, int n) { x[n] = 1; }')
    for _, kind in ipairs { "cubin", "ptx", "fatbin" } do
      local nvcc = needs.toolkit "conda-12.9" .. "/bin/nvcc"
      system.output { nvcc, "-" .. kind, "-arch=sm_80", "-no-compress", source, "-o", folder .. "/" .. kind }
      local undeclared, wrong, absent = run(([[
        local image = io.open(%q, "rb"):read "*a"
        local k = assert(cuda.kernel(image, "k", { signature = "float *x, int n" }))
        assert(k:launch({ count = 1 }, cuda.buffer("float", 1), 258))
        return raised(cuda.kernel, image, "k"), failure(cuda.kernel(image, "k", { signature = "float *, size_t" })),
          failure(cuda.kernel(image, "other", { signature = "" }))
      ]]):format(folder .. "/" .. kind))
      assert.matches(" 02010000$", test_driver.launches()[1].arguments)
      assert.matches("needs the option signature", undeclared)
      assert.equal("parameter 2 of k has 4 bytes, and not the 8 declared", wrong.message)
      assert.equal("not-found", absent.code)
    end
  end)

  it("says why the driver refuses an image", function()
    assert.same({ "no-kernel-image", "ptx-too-new", "the image is truncated", "bad-input" }, {
      run(
        [[
      local built = assert(cuda.compile(SCALE, { arch = "sm_90" }))
      local function load(image) return failure(cuda.module(image, { signatures = {} })) end
      return load(built.cubin).code, load(built.ptx).code, load(built.cubin:sub(1, 200)).message, load("text").code
    ]],
        { cuda = "12040", nvrtc = needs.toolkit "wheel-13.0" }
      ),
    })
  end)
end)
