local test_driver = require "spec.support.test_driver"

local run = test_driver.run

local H100 = { gpus = "NVIDIA H100 80GB HBM3:9.0:81559" }

local function launched(field)
  local seen = {}
  for index, launch in ipairs(test_driver.launches()) do
    seen[index] = field == "shape" and launch.shape:match("grid=.*"):gsub(" shared=0 stream=default", "")
      or launch[field]
  end
  return seen
end

describe("a buffer's items", function()
  it("may be narrow floats, vectors or complex numbers", function()
    assert.same(
      {
        bfloat16 = "c03f00c0",
        float8_e4m3 = "3cc0",
        float8_e5m2 = "3ec0",
        half2 = "003e00c0",
        complex64 = "0000c03f000000c0",
        float2 = "0000c03f000000c0",
      },
      run [[
      local cases = {}
      for _, type in ipairs { "__nv_bfloat16", "float8_e4m3", "float8_e5m2", "__half2", "cuFloatComplex", "float2" } do
        local is_pair = type:find "2$" and not type:find "8" or type:find "Complex"
        local x = assert(cuda.buffer(type, is_pair and { { 1.5, -2 } } or { 1.5, -2 }))
        assert((is_pair and x:totable()[1] or x:totable())[2] == -2)
        cases[x:type()] = x:tostring():gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)
      end
      return cases
    ]]
    )
  end)

  it("may be seen as another type, for as long as the buffer lives", function()
    assert.same({
      { 0x3f800000, 0, 0 },
      "the buffer, of 12 bytes, is no array of double",
      "attempt to use a closed buffer",
    }, {
      run [[
      local x = cuda.buffer("float3", { { 1, 0, 0 } })
      local bits, refusal = x:as "uint32", raised(x.as, x, "double")
      local values = bits:totable()
      x:close()
      return values, refusal, raised(bits.totable, bits)
    ]],
    })
  end)

  it("are written back as they were read, in all 64 bits", function()
    assert.is_true(run [[
      local bytes = "\1\2\3\4\5\6\7\255" .. "\1\0\0\0\0\0\32\0"
      return cuda.buffer("uint64", cuda.buffer("uint64", bytes):totable()):tostring() == bytes
        and cuda.buffer("int64", cuda.buffer("int64", bytes):totable()):tostring() == bytes
    ]])
  end)
end)

describe("an argument", function()
  it("for a struct or a vector is a list, which may hold buffers", function()
    run [==[
      local source = "struct In { short a; char b[2]; }; struct P { bool on; float *x; In in; double d; }; __global__ void k(P, int2, dim3) {}"
      local built = assert(cuda.compile(source, { kernels = { "k" } }))
      local facts = built.kernels.k
      for _, k in ipairs { cuda.kernel(source, "k"), cuda.kernel(built, "k"), cuda.kernel(built.cubin, facts.symbol, { signature = facts.declaration }) } do
        assert(k:launch({ count = 1 }, { true, false, { -2, { 1, 2 } }, 0.5 }, { 1, 2 }, { 3, 4, 5 }))
      end
    ]==]
    local bytes = "0100000000000000" .. "0000000000000000" .. "feff010200000000" .. "000000000000e03f"
    bytes = bytes .. " 0100000002000000 030000000400000005000000"
    assert.same({ bytes, bytes, bytes }, launched "arguments")
  end)

  it("is checked all the way down", function()
    assert.same({
      "argument 1 (bfloat16 *): the buffer holds double",
      "argument 1 (float[4] *): the buffer holds no whole number of those",
      "argument 1 (float[4] *): the buffer holds float3",
      "argument 1 (float[4] *): the buffer is closed",
      "argument 1 (struct(16)): value 2 (float *): the buffer holds int32",
      "argument 1 (struct(16)): it takes a list of 2 values, not 1",
      "argument 1 (float **): pointer 2: the buffer holds int32",
      "argument 1 (float **): pointer 1: the buffer is closed",
    }, {
      run [==[
      local m = assert(cuda.module([[
        #include <cuda_bf16.h>
        struct P { int n; float *x; };
        __global__ void narrow(__nv_bfloat16 *) {} __global__ void wide(float4 *) {}
        __global__ void fields(P) {} __global__ void rows(float **) {}]], { kernels = { "narrow", "wide", "fields", "rows" } }))
      local function try(name, value)
        local k = m:kernel(name)
        return (raised(k.launch, k, { count = 1 }, value):gsub("^%a+: ", ""))
      end
      local x, ints = cuda.buffer("float", 4), cuda.buffer("int", 4)
      local wrapped, rows = cuda.buffer("float", 4, { pointer = x:pointer(), owner = x }), cuda.buffer("pointer", { x, false })
      assert(m:kernel "rows":launch({ count = 1 }, rows) and m:kernel "fields":launch({ count = 1 }, { 4, x }))
      assert(rows:totable()[1] == x and try("fields", { 4, x, n = 5 }):find "in order or by name, and 'n'")
      local mixed = try("rows", cuda.buffer("float *", { x, ints }))
      x:close()
      return try("narrow", cuda.buffer("double", 1)), try("wide", cuda.buffer("float", 3)), try("wide", cuda.buffer("float3", 4)),
        try("wide", wrapped), try("fields", { 1, ints }), try("fields", { 1 }), mixed, try("rows", rows)
    ]==],
    })
  end)

  if rawget(_G, "jit") then
    it("may be LuaJIT's cdata", function()
      assert.same({ { 1, 2 }, "18446744073709551615ULL" }, {
        run [[
        local ffi = require "ffi"
        ffi.cdef "int getpid(void);"
        assert(cuda.buffer("float", 1) and ffi.C.getpid())
        local k, x = assert(cuda.kernel("__global__ void k(float *, unsigned long long) {}", "k")), cuda.buffer("float", ffi.new("float[2]", 1, 2))
        local pointer, most = ffi.cast("float *", x:pointer()), 0xffffffffffffffffULL
        assert(k:launch({ count = ffi.new("int64_t", 1) }, pointer, most))
        assert(not pcall(k.launch, k, { count = 1 }, ffi.cast("double *", pointer), 1) and not pcall(x.write, x, ffi.new "int[2]"))
        return cuda.buffer("float", 2, { pointer = pointer }):totable(), tostring(cuda.buffer("uint64", { most }):totable()[1])
      ]],
      })
      assert.matches(" ffffffffffffffff$", launched("arguments")[1])
    end)
  end
end)

describe("a launch's shape", function()
  it("may be counted in two or three dimensions", function()
    run [[
      local k = assert(cuda.kernel("__global__ void k() {}", "k"))
      assert(k:launch { count = { 100, 17 } } and k:launch { count = { 33, 5, 3 } } and k:launch { count = { 9, 9 }, block = { 4, 2 } })
      assert(k:launch { count = { 3, 1000 } })
    ]]
    assert.same({
      "grid=4,3,1 block=32,8,1",
      "grid=2,2,2 block=32,4,2",
      "grid=3,5,1 block=4,2,1",
      "grid=1,16,1 block=4,64,1",
    }, launched "shape")
  end)

  it("has whole clusters, and all of an H100's shared memory", function()
    local attributes, blocks, uneven = run(
      [[
      local k, paired = assert(cuda.kernel("__global__ void k() {}", "k")), assert(cuda.kernel("__global__ void __cluster_dims__(2, 1, 1) k() {}", "k"))
      assert(k:launch { grid = 32, block = 128, cluster = 16 } and paired:launch { count = 300, block = 100 })
      return paired:attributes(), k:occupancy { block = 256, shared = 100000 }, failure(paired:launch { grid = 3, block = 1 }).message
    ]],
      H100
    )
    assert.same(
      { "grid=32,1,1 block=128,1,1 cluster=16,1,1", "grid=4,1,1 block=100,1,1 cluster=2,1,1" },
      launched "shape"
    )
    assert.same(
      { 2, 227 * 1024, 1024, 2 },
      { attributes.cluster, attributes.max_dynamic_shared, attributes.max_threads, blocks }
    )
    assert.equal("k: the grid is no whole number of clusters", uneven)
    assert.same(
      { code = "gpu-lacks-feature", message = "k: clusters need a GPU of capability 9.0 or later" },
      run [[return failure(cuda.kernel("__global__ void k() {}", "k"):launch { grid = 2, block = 1, cluster = 2 })]]
    )
  end)

  it("is cooperative where the kernel waits for its grid", function()
    local refusal = run [==[
      local m = assert(cuda.module([[
        #include <cooperative_groups.h>
        __device__ __noinline__ void wait() { cooperative_groups::this_grid().sync(); }
        __global__ void grid_sync() { wait(); }
        __global__ void plain() { cooperative_groups::this_thread_block().sync(); }]], { kernels = { "grid_sync", "plain" } }))
      assert(m:kernel "grid_sync":launch { grid = 8, block = 128 } and m:kernel "plain":launch { grid = 8, block = 128 })
      assert(m:kernel "plain":launch { grid = 8, block = 128, cooperative = true } and cuda.synchronize())
      assert(m.log == "" and m.ptx:find "grid_sync")
      return failure(m:kernel "grid_sync":launch { grid = 10000, block = 128 })
    ]==]
    local shape = "grid=8,1,1 block=128,1,1"
    assert.same({ shape .. " cooperative", shape, shape .. " cooperative" }, launched "shape")
    assert.matches("the number of blocks is 10000, and the limit is 1280", refusal.message)
  end)
end)
