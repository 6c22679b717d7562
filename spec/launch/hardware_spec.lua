-- What only a real GPU can show.
local needs = require "spec.support.needs"
local system = require "spec.support.system"

describe("on a GPU #gpu", function()
  local function run(code)
    needs.gpu()
    return system.lua(code, { env = needs.gpu_variables() })
  end

  it("selftest passes", function()
    assert.equal("ok", run "return cuda.selftest().verdict")
  end)

  it("a kernel receives each type of argument, from a cubin and from PTX", function()
    local received = run [==[
      local source, received = [[
        #include <cuda_fp16.h>
        struct Pair { int a; int b; };
        __global__ void every(double *out, signed char a, unsigned short b, int c, long long d, bool e, __half f, float g, Pair h) {
          double values[] = { double(a), double(b), double(c), double(d), double(e), __half2float(f), g, double(h.b) };
          out[threadIdx.x] = values[threadIdx.x];
        }]], {}
      -- A driver reads no PTX of a later release than its own.
      local reads_ptx = cuda.satisfies(cuda.compile("").nvrtc.version, "<=" .. cuda.driver().max_cuda)
      local own = cuda.devices()[1].capability
      for index, arch in ipairs { own, reads_ptx and "compute_75" or own } do
        local every, out = assert(cuda.kernel(source, "every", { arch = arch })), assert(cuda.buffer("double", 8))
        assert(every:launch({ grid = 1, block = 8 }, out, -128, 65535, -7, 2 ^ 40, true, 1.5, -2.5, "\1\0\0\0\2\0\0\0"))
        received[index] = assert(out:totable())
      end
      return received
    ]==]
    local expected = { -128, 65535, -7, 2 ^ 40, 1, 1.5, -2.5, 2 }
    assert.same({ expected, expected }, received)
  end)

  it("a source that only nvcc takes runs, with a struct by name, a buffer of structs and a global", function()
    local compiler, bodies, total = run [==[
      local module = assert(cuda.module [[
        #include <vector>
        struct Body { char tag; float mass; float3 at; };
        struct Step { char a; char :8; int by : 5; union { float scale; int bits; }; const float *extra; };
        namespace demo { __device__ Body total; }
        __global__ void move(Body *bodies, Step step) {
          Body &b = bodies[threadIdx.x];
          b.at.x += step.by * step.scale + *step.extra;
          atomicAdd(&demo::total.mass, b.mass);
        }
        std::vector<int> on_the_host() { return {}; }]])
      local bodies = assert(cuda.buffer(module:type "Body", { { 1, 2, { 0, 0, 0 } }, { tag = 2, mass = 3, at = { 1, 1, 1 } } }))
      assert(module:kernel("move"):launch({ grid = 1, block = 2 }, bodies, { a = 0, by = -3, scale = 2, extra = cuda.buffer("float", { 10 }) }))
      return module.compiler, bodies:totable(), module:global("demo::total"):totable()[1].mass
    ]==]
    assert.same({ "nvcc", 5 }, { compiler, total })
    assert.same({ { tag = 1, mass = 2, at = { 4, 0, 0 } }, { tag = 2, mass = 3, at = { 5, 1, 1 } } }, bodies)
  end)

  it(
    "a bound launch repeats, from bytes whose signature is their symbol's, with dynamic shared memory",
    function()
      assert.same(
        { 30 },
        run [==[
      local cubin = cuda.compile("__global__ void add(int *x, int n) { extern __shared__ int s[]; *s = n; *x += *s; }").cubin
      local x = cuda.buffer("int", 1)
      local add = assert(cuda.kernel(cubin, "add"):bind({ grid = 1, block = 1, shared = 4 }, x, 3))
      for _ = 1, 10 do
        assert(add())
      end
      return x:totable()
    ]==]
      )
    end
  )

  it("a global in a namespace is written under LTO", function()
    assert.same(
      { 7 },
      run [==[
      local module = assert(cuda.module("namespace n { __device__ int v; } __global__ void k(int *x) { *x = n::v++; }", { lto = true }))
      local x = cuda.buffer("int", 1)
      assert(module:global("n::v"):write { 7 } and module:kernel("k"):launch({ grid = 1, block = 1 }, x))
      return x:totable()
    ]==]
    )
  end)

  it("a second GPU copies on a stream, and uses the first one's pinned and managed buffers", function()
    if not needs.gpu()[2] then
      return pending "needs two GPUs"
    end
    assert.same(
      { device = { 6 }, pinned = { 6 }, managed = { 6 } },
      run [==[
      local twice, results = cuda.kernel("__global__ void twice(int *x) { *x *= 2; }", "twice", { device = 1 }), {}
      local on = { grid = 1, block = 1, stream = cuda.stream { device = 1 } }
      for _, memory in ipairs { "device", "pinned", "managed" } do
        local here, there = cuda.buffer("int", { 3 }, { memory = memory }), cuda.buffer("int", 1, { device = 1 })
        if memory == "device" then
          assert(there:write(here, 1, { stream = on.stream }) and twice:launch(on, there) and here:write(there, 1, { stream = on.stream }))
        else
          assert(twice:launch(on, here))
        end
        there:close()
        results[memory] = here:totable()
      end
      return results
    ]==]
    )
  end)

  it("a kernel can use all of the shared memory", function()
    assert.is_true(run [==[
      local k = assert(cuda.kernel([[__global__ void k(long long *out, int n) {
        extern __shared__ int s[];
        for (int i = 0; i < n; i++) s[i] = i;
        for (int i = 0; i < n; i++) *out += s[i];
      }]], "k"))
      local bytes, out = cuda.devices()[1].limits.max_shared_memory_per_block_optin, cuda.buffer("int64", 1)
      assert(k:launch({ grid = 1, block = 1, shared = bytes }, out, bytes / 4))
      return out:totable()[1] == bytes / 4 * (bytes / 4 - 1) / 2
    ]==])
  end)

  it("a kernel reaches beyond 4 GiB", function()
    assert.same(
      { 3, 4, 0 },
      run [[
      local k = assert(cuda.kernel("__global__ void k(unsigned char *x, size_t n) {"
        .. "size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x; if (i < n) x[i] = i % 251 - 120; }", "k"))
      local x = assert(cuda.buffer("uint8", 2 ^ 32 + 3))
      assert(k:launch({ count = #x }, x, #x - 1))
      return x:totable(2 ^ 32 + 1)
    ]]
    )
  end)

  it("narrow floats, vectors, structs and pointers to pointers arrive as they were given", function()
    assert.same(
      { 1.5, -2, 0.25, 7, 3, 9, 11, -4 },
      run [==[
      local k = assert(cuda.kernel([[
        #include <cuda_bf16.h>
        #include <cuda_fp8.h>
        #include <cuComplex.h>
        struct P { char tag; const float *x; short pair[2]; };
        __global__ void k(float *out, const __nv_bfloat16 *a, __nv_fp8_e4m3 b, __nv_fp8_e5m2 c, float4 v, P p, float **rows, cuDoubleComplex *z) {
          float values[] = { float(a[0]), float(b), float(c), v.w, p.x[1], float(p.pair[1]), rows[1][0], float(z->y) };
          out[threadIdx.x] = values[threadIdx.x];
        }]], "k"))
      local out, x = cuda.buffer("float", 8), cuda.buffer("float", { 11, 3 })
      assert(k:launch({ grid = 1, block = 8 }, out, cuda.buffer("bfloat16", { 1.5 }), -2, 0.25, { 0, 0, 0, 7 }, { 1, x, { 8, 9 } },
        cuda.buffer("pointer", { false, x }), cuda.buffer("complex128", { { 1, -4 } })))
      return out:totable()
    ]==]
    )
  end)

  it("pinned and managed memory serve a kernel on a shared stream, and outlive their handles", function()
    assert.same({ { 12, 22 }, { 5, 5 } }, {
      run [==[
      local k = assert(cuda.kernel([[__global__ void k(int *out, const int *a, const int *b) {
        for (long long start = clock64(); clock64() - start < 100000000;) {}
        out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
      }]], "k"))
      local owner = assert(cuda.stream { priority = -1 })
      local s = assert(cuda.stream { pointer = owner:pointer(), owner = owner })
      local out, a = cuda.buffer("int", 2, { memory = "managed" }), cuda.buffer("int", { 10, 20 }, { memory = "pinned" })
      local b = cuda.buffer("int", 2, { zeroed = false })
      assert(b:fill(2, 1, 2, { stream = s }) and k:launch({ grid = 1, block = 2, stream = s }, out, a, b))
      a:close() b:close()
      local next = cuda.buffer("int", { 5, 5 })
      return out:totable(), next:totable()
    ]==],
    })
  end)

  it("a grid waits for itself, and a count covers two dimensions", function()
    assert.same(
      { 64 * 128, 100 * 17 },
      run [==[
      local m = assert(cuda.module([[
        #include <cooperative_groups.h>
        __device__ int arrived;
        __global__ void wait(int *out) {
          atomicAdd(&arrived, 1);
          cooperative_groups::this_grid().sync();
          if (blockIdx.x + threadIdx.x == 0) out[0] = arrived;
        }
        __global__ void cover(int *out, int2 size) {
          if (blockIdx.x * blockDim.x + threadIdx.x < size.x && blockIdx.y * blockDim.y + threadIdx.y < size.y) atomicAdd(out + 1, 1);
        }]], { kernels = { "wait", "cover" } }))
      local out, wait = cuda.buffer("int", 2), m:kernel "wait"
      assert(wait:attributes().registers > 0 and wait:occupancy { block = 128 } >= 1)
      assert(wait:launch({ grid = 64, block = 128 }, out) and m:kernel "cover":launch({ count = { 100, 17 } }, out, { 100, 17 }))
      assert(m:global "arrived":totable()[1] == 64 * 128)
      return out:totable()
    ]==]
    )
  end)

  it("blocks form clusters, or the GPU is said to lack them", function()
    local size, code = run [==[
      local k = assert(cuda.kernel([[__global__ void k(unsigned *out) {
        #if __CUDA_ARCH__ >= 900
        asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*out));
        #endif
      }]], "k"))
      local out = cuda.buffer("uint32", 1)
      local code = select(3, k:launch({ grid = 8, block = 32, cluster = 4 }, out))
      return out:totable()[1], code
    ]==]
    local has_clusters = tonumber(needs.gpu()[1].capability) >= 9
    assert.same(has_clusters and { 4 } or { 0, "gpu-lacks-feature" }, { size, code })
  end)

  it("relocatable code gets the device runtime", function()
    assert.equal(
      4,
      run [==[
      local k = assert(cuda.kernel([[
        #include <cuda_device_runtime_api.h>
        __global__ void k(int *out) { void *p; if (cudaMalloc(&p, 8) == cudaSuccess && cudaFree(p) == cudaSuccess) *out = 4; }]],
        "k", { relocatable = true }))
      local out = cuda.buffer("int", 1)
      assert(k:launch({ grid = 1, block = 1 }, out))
      return out:totable()[1]
    ]==]
    )
  end)

  it("work on several streams keeps its order, though buffers close under it", function()
    assert.equal(
      0,
      run [==[
      local slow = assert(cuda.kernel([[__global__ void slow(int *to, const int *from) {
        for (long long start = clock64(); clock64() - start < 200000;) {}
        to[threadIdx.x] = from[threadIdx.x] + 1;
      }]], "slow"))
      local streams, outs, wrong = { cuda.stream(), cuda.stream(), cuda.stream() }, {}, 0
      for round = 1, 500 do
        local stream, from = streams[round % 3 + 1], cuda.buffer("int", 64, { zeroed = false })
        outs[round] = cuda.buffer("int", 64)
        assert(from:fill(round) and slow:launch({ grid = 1, block = 64, stream = stream }, outs[round], from))
        from:close()
      end
      for round, out in ipairs(outs) do
        wrong = wrong + (out:totable()[64] == round + 1 and 0 or 1)
      end
      return wrong
    ]==]
    )
  end)

  it("what the GPU cannot do is refused, and the process goes on", function()
    assert.same(
      { "out-of-memory", "launch-limit", "launch-limit", "launch-limit", "capture-failed", 1 },
      run [==[
      local module = assert(cuda.module [[
        #include <cooperative_groups.h>
        __global__ void add(int *x) { ++*x; }
        __global__ void wait() { cooperative_groups::this_grid().sync(); }]])
      local add, x, stream = module:kernel "add", cuda.buffer("int", 1), cuda.stream()
      local codes = {
        (select(3, cuda.buffer("uint8", 2 * cuda.devices()[1].memory))),
        (select(3, add:launch({ grid = 1, block = 2048 }, x))),
        (select(3, add:launch({ grid = 1, block = 1, shared = 2 ^ 20 }, x))),
        (select(3, module:kernel("wait"):launch { grid = 2 ^ 20, block = 1024 })),
        (select(3, stream:capture(function() add:launch({ grid = 1, block = 1 }, x) end))),
      }
      assert(add:launch({ grid = 1, block = 1, stream = stream }, x))
      codes[6] = x:totable()[1]
      return codes
    ]==]
    )
  end)

  it("the driver's sizes refuse a wrong signature for a cubin", function()
    assert.same(
      { true, false, false },
      run [==[
      local cubin, accepted = cuda.compile('extern "C" __global__ void k(int *x, short n) {}').cubin, {}
      for index, signature in ipairs { "int *, short", "int *, double", "int *" } do
        local survived, kernel = pcall(cuda.kernel, cubin, "k", { signature = signature })
        accepted[index] = survived and kernel ~= nil
      end
      return accepted
    ]==]
    )
  end)

  it("a kernel that faults is named, and the context is then lost", function()
    assert.same({ "kernel-failed", "context-poisoned" }, {
      run [[
      assert(assert(cuda.kernel("__global__ void k(int *x) { *x = 1; }", "k")):launch({ count = 1 }, false))
      return select(3, cuda.synchronize()), (select(3, cuda.buffer("int", 1)))
    ]],
    })
  end)
end)
