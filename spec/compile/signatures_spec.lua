local cuda = require "cudacompat"
local declarations = require "cudacompat.compile.declarations"
local needs = require "spec.support.needs"
local parameters = require "cudacompat.compile.parameters"

local function compile(source, options, toolkit)
  options = options or {}
  options.env, options.arch = needs.toolkit(toolkit or "wheel-13.0"), options.arch or "compute_75"
  options.kernels = options.kernels or { "k" }
  return cuda.compile(source, options)
end

local function kernel(source, options, toolkit)
  local compiled = assert(compile(source, options, toolkit))
  assert.equal("", compiled.log)
  return compiled.kernels.k
end

local toolkits =
  { "conda-11.1", "wheel-12.4", "wheel-13.0", "conda-9.2 #full", "conda-12.0 #full", "wheel-13.5 #full" }

for _, tagged in ipairs(toolkits) do
  local toolkit = tagged:match "%S+"
  describe("valid CUDA, under " .. tagged, function()
    local arch = toolkit == "conda-9.2" and "compute_70" or nil

    it("may define any macro, and its own __half", function()
      for prelude, signature in pairs {
        ["#define uint unsigned int\n#define X uint"] = "uint32",
        ["#define float double\n#define X float"] = "double",
        ["#define T 1\n#define type 2\n#define size 3\n#define X int"] = "int32",
        ["struct __half { unsigned short bits; };\n#define X __half"] = "struct(2)",
        ["typedef unsigned short __half;\n#define X __half"] = "uint16",
        ["struct mine { float v[3]; };\n#define float3 mine\n#define X float3"] = "struct(12)",
      } do
        local compiled = compile(prelude .. "\n__global__ void k(X) {}", { arch = arch }, toolkit)
        assert.equal(signature, compiled ~= nil and compiled.kernels.k.signature, prelude)
      end
    end)

    it("may include C's headers", function()
      local source = [[
        #include <assert.h>
        #include <float.h>
        #include <limits.h>
        #include <math.h>
        #include <stddef.h>
        #include <stdint.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <cmath>
        #include <cstdint>
        static_assert(INT32_MIN == -2147483647 - 1 && UINT16_MAX == 65535 && UINT64_MAX == ~0ULL && INT8_MAX == 127, "");
        static_assert(sizeof(UINT64_C(1)) == 8 && sizeof(uintptr_t) == 8 && INT_MAX == INT32_MAX && FLT_EPSILON == 1.f / (1 << 23), "");
        __global__ void k(uint8_t *out, std::int64_t n, std::size_t m) {
          assert(n);
          printf("%f", std::sqrt(FLT_MAX) + std::isnan(NAN) + fminf(INFINITY, M_PI) + std::abs(-1.5) + DBL_MIN);
          memset(out, 0, m);
        }]]
      assert.equal("uint8 *, int64, uint64", kernel(source, { arch = arch }, toolkit).signature)
    end)

    it("may use them as programs for nvcc do, under an older C++ too", function()
      local source = [[
        #include <cuda.h>
        #include <cmath>
        #include <inttypes.h>
        #include <iostream>
        #include <sys/types.h>
        #include <time.h>
        #include <stddef.h>
        #include <stdio.h>
        using namespace std;
        struct S { char a; int b; };
        static_assert(offsetof(S, b) == 4 && CUDA_VERSION >= 9000, "");
        __device__ float lerp(float a, float b, float t) { return a + t * (b - a); }
        __global__ void k(float *x, uint64_t n) { *x = lerp(sqrt(*x), 1.f, .5f) + ssize_t(clock()); printf("%" PRIu64, n); }]]
      for _, options in ipairs { {}, { "--std=c++11" } } do
        assert.equal("float *, uint64", kernel(source, { arch = arch, options = options }, toolkit).signature)
      end
    end)

    it("may have its own macros and __half beside <math.h>, and mix the types of pow", function()
      for _, prelude in ipairs {
        "#define float double\n#include <math.h>\n#include <float.h>\n#include <stdlib.h>",
        "#define a 1\n#define uint unsigned int\n#include <math.h>\n#include <sys/types.h>",
        "struct __half { short bits; };\n#include <cmath>",
        "#include <cmath>\nusing namespace std;",
      } do
        local source = prelude
          .. [[

          __global__ void k(double *x, float f, int n) {
            static_assert(sizeof(pow(f, f)) == sizeof f && sizeof(pow(2, f)) == 8, "");
            *x = pow(f, 2.0) + pow(*x, f) + std::pow(n, 2u) + sqrt(f) + abs(n) + INFINITY;
          }]]
        assert.equal("k", kernel(source, { arch = arch }, toolkit).symbol:match "k", prelude)
      end
    end)

    it("may lean on what nvcc includes unasked, or declare those names itself", function()
      local leaning = [[
        #include <bits/stdc++.h>
        #include <memory.h>
        #include <random>
        #include <sys/time.h>
        __global__ void k(uint a, ushort b, int64_t c, float *x) {
          register u_char d = 1;
          *x = pow(*x, 2.0) + M_PI + INT_MAX + MAXFLOAT + RAND_MAX + d;
        }]]
      assert.equal("uint32, uint16, int64, float *", kernel(leaning, { arch = arch }, toolkit).signature)
      assert.is_true(compile(leaning, { arch = arch }, toolkit).cached)
      assert.equal(
        "float *",
        kernel("__global__ void k(float *x) { *x = std::sqrt(*x); }", { arch = arch }, toolkit).signature
      )

      local own = "typedef unsigned long long uint;\n__global__ void k(uint a) { %s; }"
      assert.equal("uint64", kernel(own:format "", { arch = arch }, toolkit).signature)
      for _, source in ipairs { own:format "typo", "__global__ void k(uint a) { typo; }" } do
        local message = select(2, compile(source, { arch = arch }, toolkit))
        assert.matches('^kernel.cu%(%d%): error: identifier "typo".*\n1 error', message)
      end
    end)

    it("gets only its own errors", function()
      for _, source in ipairs {
        "__global__ void k() { if (1) {",
        "struct S { __global__ void k() {}",
        "/* __global__ void k() {}",
        "#if 1\n",
      } do
        local _, message, code = compile(source, { arch = arch }, toolkit)
        assert.equal("compile-failed", code)
        assert.is_true(#message < 1000 and not message:find "cudacompat", message)
      end
      assert.not_matches(
        "cudacompat",
        select(2, compile("__global__ void other() {}", { arch = arch }, toolkit))
      )
    end)
  end)
end

describe("a 128-bit integer", function()
  it("needs no option, and takes one", function()
    local source = "__global__ void k(unsigned long long *x) { *x = (unsigned __int128)*x * *x >> 64; }"
    for _, options in ipairs { {}, { "--device-int128" } } do
      assert.equal("uint64 *", kernel(source, { options = options }).signature)
    end
  end)
end)

describe("a signature", function()
  it("names narrow floats, vectors, complex numbers and pointers to pointers", function()
    assert.equal(
      "bfloat16 *, float8_e4m3, float8_e5m2 *, bfloat16[2], half[2] *, complex64 *, complex128, float[2] *, "
        .. "double[4] align(32) *, float **, struct(32) align(16) *, uint64, struct(12)",
      kernel([[
        #include <cuda_bf16.h>
        #include <cuda_fp8.h>
        #include <cuComplex.h>
        #include <complex>
        struct alignas(16) Wide { float v[8]; };
        __global__ void k(__nv_bfloat16 *, __nv_fp8_e4m3, const __nv_fp8_e5m2 *__restrict__, __nv_bfloat162, __half2 *,
          std::complex<float> *, cuda::std::complex<double>, cuFloatComplex *, double4_32a *, const float *const *, Wide *,
          void (*)(int), dim3) {}]]).signature
    )
  end)

  it("places std::complex by its own alignment, which is less than CUDA's", function()
    for _, toolkit in ipairs { "wheel-12.4", "wheel-13.0" } do
      local source = [[
        #include <complex>
        struct Scaled { float by; std::complex<float> z; };
        __global__ void k(Scaled s, std::complex<float> *z) { *z = s.z * s.z; }]]
      assert.equal(
        "struct Scaled(12) { float by @0, complex64 z @4 }, complex64 *",
        kernel(source, {}, toolkit).declaration
      )
    end
  end)

  it("is read back as it was written, with its fields", function()
    local facts = kernel [[
      struct Inner { short a; char b[3]; };
      struct Node { Node *next; };
      template <class T> struct View { T *data; int shape[2]; };
      struct Outer { bool on; const float *x; Inner inner[2]; float4 v; double m[2][2]; Node node; };
      __global__ void k(Outer, View<int>, float4 *, float3 *) {}]]
    assert.equal(
      "struct Outer(96) { bool on @0, float *x @8, struct Inner(6) { int16 a @0, char[3] b @2 }[2] inner @16, "
        .. "float[4] v @32, double[2][2] m @48, struct Node(8) { struct Node(8) align(8) *next @0 } node @80 }, "
        .. "struct View(16) { int32 *data @0, int32[2] shape @8 }, float[4] *, float[3] *",
      facts.declaration
    )
    assert.equal(facts.declaration, declarations.full(parameters.parse(facts.declaration)))
    assert.equal(facts.signature, declarations.signature(parameters.parse(facts.signature)))
    assert.equal(16, parameters.parse("float4 *x")[1].target.alignment)
  end)

  it("that gives no offsets is laid out as C would, or refused", function()
    assert.equal(
      "struct(16) { int32 @0, float * @8 }",
      declarations.full(parameters.parse "struct(16) { int32, float * } align(8)")
    )
    for _, text in ipairs {
      "struct(12) { int32, float * }",
      "struct(8) { int32 a @6 }",
      "struct(16) { float *p @0, int32 n @4 }",
      "struct(8) { int32 a @0, int32 b }",
      "struct(4) { int32 a:9 @3.0 }",
      "struct(4) { float a:9 @0.0 }",
    } do
      assert.is_nil(parameters.parse(text), text)
    end
  end)

  for _, toolkit in ipairs { "conda-11.1", "wheel-12.4", "wheel-13.0" } do
    it("has each field where the compiler puts it, under " .. toolkit, function()
      for struct, fields in pairs {
        ["struct S { char a; char :8; char b; int c; };"] = "char a @0, char b @2, int32 c @4",
        ["struct S { char a : 4, b : 4; int c; };"] = "char a:4 @0.0, char b:4 @0.4, int32 c @4",
        ["struct S { char a; alignas(2) char b; int c; }; // alignas"] = "char a @0, char b @2, int32 c @4",
        ["#pragma pack(1)\nstruct S { char a; int b; };"] = "char a @0, int32 b @1",
        ["class S { int a; public: __device__ S() {} };"] = "int32 a @0",
        ["struct B { int a; }; struct S : B { int a; };"] = "struct B(4) { int32 B::a @0 } @0, int32 a @4",
        ["struct S { union { int a; float b; }; };"] = "union(4) { int32 a @0, float b @0 } @0",
        ["struct S { int unused[40]; };"] = "int32[40] unused @0",
        ["struct S {\n#ifdef __CUDACC_DEBUG__\nint a, b;\n#else\nint b, a;\n#endif\n};"] = "int32 b @0, int32 a @4",
      } do
        local source = "\n__device__ void f() {}\n#define K(name) __global__ void name(S) { f(); }\nK(k)"
        assert.equal(fields, kernel(struct .. source, {}, toolkit).declaration:match "{ (.*) }", struct)
      end
    end)
  end

  it("has them under NVRTC 12.4, which cannot make debug code for what a macro defines", function()
    local source = [[
      #define FUNCTION(name) __device__ int name(int x) { return id(x); }
      __device__ int id(int x) { return x; }
      FUNCTION(f)
      namespace n { struct S { int a; }; struct T { int b; }; __global__ void __launch_bounds__(32) k(S s, T *t) { t->b = f(s.a); } }]]
    local compiled = assert(compile(source, { kernels = {} }, "wheel-12.4"))
    assert.equal("struct S(4) { int32 a @0 }, struct T(4) *", compiled.kernels["n::k"].declaration)
    assert.equal("struct T(4) { int32 b @0 }", compiled.types.T)
  end)

  it("has no fields for a struct that only a constructor can fill", function()
    assert.equal(
      "struct S(16)",
      kernel("struct S { __device__ virtual void f() {} int a; }; __global__ void k(S) {}").declaration
    )
  end)

  it("comes with code that is no debug build, and from the cache the second time", function()
    local source = "struct Once { int a; }; __global__ void k(Once) {}"
    local first, second = assert(compile(source)), assert(compile(source))
    assert.not_matches("debug", first.ptx)
    assert.is_true(second.cached)
    assert.same({ first.kernels, first.types }, { second.kernels, second.types })
  end)

  it("adds no kernel of its own", function()
    local log =
      assert(compile("__global__ void k() {}", { arch = "sm_80", options = { "--ptxas-options=-v" } })).log
    assert.matches("_Z1kv", log)
    assert.not_matches("cudacompat", log)
  end)
end)

describe("globals", function()
  it("are described by the compile, however they are declared", function()
    local globals = assert(compile [[
      #define DECLARE(type, name) __device__ type name
      #if 0
      __device__ int absent;
      #endif
      __constant__ float weights[2][3] = { 1 }, bias;
      __managed__ int2 pairs[4];
      DECLARE(double, hidden);
      namespace a { namespace b { __device__ short flag; } }
      __device__ struct { int a; } record;
      __device__ float *where;
      __global__ void k() { printf("%d", 1); }]]).globals
    local types = {}
    for name, global in pairs(globals) do
      types[name] = global.type
    end
    assert.same({
      weights = "float",
      bias = "float",
      pairs = "int2",
      hidden = "double",
      ["a::b::flag"] = "int16",
      record = "struct",
      where = "pointer",
    }, types)
  end)
end)

describe("a failed compile says what to do about", function()
  local function refusal(source, options)
    return select(2, compile(source, options))
  end

  it("an instruction of sm_90a", function()
    local source = '__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }'
    assert.matches('arch = "sm_90a"', refusal(source, { arch = "sm_90" }))
    assert(compile(source, { arch = "sm_90a" }))
  end)

  it("a function of another object", function()
    assert.matches(
      "relocatable = true",
      refusal("__device__ int f(); __global__ void k(int *x) { *x = f(); }", { arch = "sm_80" })
    )
  end)

  it("a call that NVRTC alone finds ambiguous, or cannot make", function()
    local function advice(prelude, call, toolkit)
      local source = ("%s\n__global__ void k(float *x, int n) { *x = %s; }"):format(prelude, call)
      return select(2, compile(source, { arch = "sm_80" }, toolkit)):match "[^\n]*$"
    end
    assert.matches(
      "Write std::abs or ::abs",
      advice("#include <array>\nusing namespace std;", "abs(n) + array<int, 1>{ 1 }[0]")
    )
    assert.matches("give the power as a double", advice("", "pow(2.0, n)", "conda-11.1"))
  end)

  it("a float that was meant as an integer", function()
    if math.type then
      assert.matches(
        "The define N is a float",
        refusal("__global__ void k() { __shared__ int a[N]; }", { defines = { N = 512 / 2 } })
      )
    end
    assert.error_matches(function()
      compile("", { defines = { N = math.huge } })
    end, "not a finite number")
  end)

  it("a header of C++'s where there is no libcu++", function()
    assert.matches("libcu++", select(2, compile("#include <tuple>", {}, "conda-11.1")), 1, true)
  end)
end)

describe("C++'s headers #once", function()
  for _, toolkit in ipairs { "wheel-12.4", "conda-12.9", "wheel-13.0", "conda-13.2" } do
    it("come from the libcu++ of " .. toolkit .. ", and leave its own intact", function()
      local source = [[
        #include <algorithm>
        #include <cmath>
        #include <complex>
        #include <cstdint>
        #include <string>
        #include <vector>
        #include <cuda/std/array>
        constexpr float lowest = -INFINITY;
        __global__ void k(std::int32_t *x, cuda::std::array<int, 3> a) { *x = std::max(a[0], a[1]) + lowest + NAN + std::abs(std::exp(std::complex<float>(1, 2))) + std::abs(-1.f); }
        __device__ auto root(std::complex<float> z) { return std::pow(z, .5f) + std::acos(z); }]]
      assert.matches("^int32 %*", kernel(source, { arch = "sm_80" }, toolkit).signature)
    end)

    it("may be there for host code alone, under `using namespace std` and " .. toolkit, function()
      local source = [[
        #include <algorithm>
        #include <chrono>
        #include <cmath>
        #include <numeric>
        using namespace std;
        __global__ void k(float *x, int n) { *x = max(sqrt(*x), 1.f) + abs(n); }]]
      assert.equal("float *, int32", kernel(source, { arch = "sm_80" }, toolkit).signature)
    end)

    it("hide nothing from the headers of libcu++ itself, under " .. toolkit, function()
      local source = [[
        #include <cstdint>
        #include <cuda/atomic>
        #include <cuda/barrier>
        #include <cuda/pipeline>
        __global__ void k(cuda::atomic<uint32_t> *x) { ++*x; }]]
      assert.equal("struct(4) *", kernel(source, { arch = "sm_80" }, toolkit).signature)
    end)

    it("that do without math leave its names unambiguous, under " .. toolkit, function()
      local source = [[
        #include <cmath>
        #include <bit>
        #include <limits>
        #include <tuple>
        #include <type_traits>
        #include <utility>
        #include <cuda_fp16.h>
        using namespace std;
        __global__ void k(float *x, int n) { *x = sqrt(*x) + abs(n) + numeric_limits<float>::max(); }]]
      assert.equal("float *, int32", kernel(source, { arch = "sm_80" }, toolkit).signature)
    end)
  end
end)
