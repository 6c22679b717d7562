-- What a module knows of its own kernels, from source and from bytes.
local mangled = require "cudacompat.compile.mangled"
local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local SOURCE = [==[
local source = [[
  struct Body { float mass; };
  extern "C" __global__ void plain(int, const float *) {}
  namespace demo { __global__ void drift(double) {} }
  __global__ void scale(float *) {}
  __global__ void scale(Body *b, unsigned) { b->mass++; }
  template <class T, int N> __global__ void sum(T *, T) {}
  template __global__ void sum<short, 3>(short *, short);
]]
]==]

describe("a module", function()
  it("lists its kernels, and finds each by its name, its parameters or its symbol", function()
    local kernels, found = test_driver.run(SOURCE .. [[
      local module, found = assert(cuda.module(source)), {}
      for index, name in ipairs { "::demo::drift", "scale(float *x)", "scale(Body*, unsigned int)", "sum<short,3>", "sum", "_Z5scalePf" } do
        found[index] = module:kernel(name):signature()
      end
      assert(cuda.kernel(source, "scale(float *)"))
      return module:kernels(), found
    ]])
    assert.same({
      { name = "demo::drift", symbol = "_ZN4demo5driftEd", signature = "double" },
      { name = "plain", symbol = "plain", signature = "int32, float *" },
      { name = "scale(Body *, unsigned int)", symbol = "_Z5scaleP4Bodyj", signature = "struct(4) *, uint32" },
      { name = "scale(float *)", symbol = "_Z5scalePf", signature = "float *" },
      { name = "sum<short, 3>", symbol = "_Z3sumIsLi3EEvPT_S0_", signature = "int16 *, int16" },
    }, kernels)
    assert.same(
      { "double", "float *", "struct(4) *, uint32", "int16 *, int16", "int16 *, int16", "float *" },
      found
    )
  end)

  it("suggests a name, and lists overloads", function()
    local overloads = "'scale' names 2 kernels; take one of scale(Body *, unsigned int), scale(float *)"
    assert.same({
      "cuda.module: there is no kernel 'drfit'; did you mean demo::drift?",
      "cuda.module: " .. overloads,
      "cuda.module: there is no kernel 'sum<int, 3>'; a template's instance has to be listed in the option kernels, or did you mean sum<short, 3>?",
      "there is no kernel 'drift'; did you mean demo::drift?",
      overloads,
    }, {
      test_driver.run(SOURCE .. [[
        local module = assert(cuda.module(source))
        return raised(module.kernel, module, "drfit"), raised(module.kernel, module, "scale"),
          raised(module.kernel, module, "sum<int, 3>"), select(2, cuda.kernel(source, "drift")), (select(2, cuda.kernel(source, "scale")))
      ]]),
    })
  end)

  it("compiles once, unless a struct's fields are needed", function()
    assert.same({ 1, 1, 2 }, {
      test_driver.run [[
        local core, count = require "cudacompat.core", 0
        local compile = core.compile
        function core.compile(order) count = count + 1 return compile(order) end
        local function compiles(source)
          count = 0
          assert(cuda.module(source, { cache = false }))
          return count
        end
        return compiles 'struct B { int a; }; enum E { e }; __device__ int g; extern "C" __global__ void k(B *, E) {}',
          compiles "namespace n { template <class T> __global__ void k(T *, float4) {} template __global__ void k(int *, float4); }",
          compiles "struct B { int a; }; __global__ void k(B) {} __global__ void l(B) {}"
      ]],
    })
  end)

  it("finds a global in a namespace under LTO", function()
    assert.same({ "int32", "short2" }, {
      test_driver.run(
        [[
        local module = assert(cuda.module("namespace n { __device__ int v; static __device__ short2 w; } __global__ void k() { n::v += n::w.x++; }", { lto = true }))
        return assert(module:global "n::v"):type(), assert(module:global "n::w"):type()
      ]],
        { nvrtc = needs.toolkit "conda-12.9", cuda = 12090 }
      ),
    })
  end)
end)

describe("in bytes from elsewhere, a mangled name", function()
  for _, kind in ipairs { "ptx", "cubin" } do
    it("gives or checks the signature, in a " .. kind, function()
      assert.same({
        "double",
        "void *, uint32",
        "struct(4) *, int32",
        { code = "bad-input", message = "_Z5scalePf takes (float *), so parameter 1 is not double" },
        { code = "bad-input", message = "_Z5scalePf takes (float *), so parameter 1 is not int32 *" },
        "cuda.kernel: the symbol plain does not tell its parameters, so it needs the option signature",
        5,
      }, {
        test_driver.run(SOURCE .. ([[
          local bytes = cuda.compile(source).%s
          return cuda.kernel(bytes, "demo::drift"):signature(), cuda.kernel(bytes, "_Z5scaleP4Bodyj"):signature(),
            cuda.kernel(bytes, "_Z5scaleP4Bodyj", { signature = "struct(4) *, int" }):signature(),
            failure(cuda.kernel(bytes, "_Z5scalePf", { signature = "double" })),
            failure(cuda.kernel(bytes, "_Z5scalePf", { signature = "int *" })),
            raised(cuda.kernel, bytes, "plain"), #cuda.module(bytes):kernels()
        ]]):format(kind)),
      })
    end)
  end

  it("takes an enum for a number, by the PTX; and a file's name is not taken for code", function()
    assert.same({ "int32, struct(4)", "bad-input" }, {
      test_driver.run [[
        local ptx = cuda.compile("enum E { e }; struct S { int a; }; __global__ void k(E, S) {}").ptx
        return cuda.kernel(ptx, "k"):signature(), failure(cuda.module(arg[0])).code
      ]],
    })
  end)

  it("is read as c++filt reads it", function()
    local symbols = {
      "_ZN4demo4stepENS_1SEPNS_1PENS_1VE6__halfP7__half2N4cuda3std3__47complexIfEE6float44dim3",
      "_ZN4demo3redIN4cuda3std3__47complexIdEELi3EEEvPT_NS6_10value_typeE",
      "_Z1vIJ1A1BEEvDpT_",
      "_Z1kPPfS_S0_PS0_",
      "_Z1kISt7complexIfELb1ELin2EEvPT_S3_St4pairIS2_iE",
      "_ZN1a1b1kI1XIiEEEvT_S2_IS4_ENS0_1YE",
    }
    for _, symbol in ipairs(symbols) do
      local read = mangled.read(symbol)
      local expected = system.output({ needs.program "c++filt", symbol }):gsub("^void ", ""):gsub("%s", "")
      assert.equal(expected, (("%s(%s)"):format(read.name, mangled.listed(read.parameters)):gsub("%s", "")))
    end
  end)

  it("that is cut short or made up is no error", function()
    local symbol = "_ZN4demo3redIN4cuda3std3__47complexIdEELi3EEEvPT_NS6_10value_typeE"
    for length = 1, #symbol do
      assert.is_string(mangled.read(symbol:sub(1, length)).name)
    end
    assert.is_nil(mangled.read("_Z1k" .. ("P"):rep(100000) .. "S9_").parameters)
  end)
end)

describe("a kernel with extern __shared__", function()
  it("needs the option shared, if only as 0", function()
    local refusal = test_driver.run [[
      local module = cuda.module [=[
        __device__ __noinline__ float first() { extern __shared__ float s[]; return *s; }
        __global__ void uses(float *x) { *x = first(); }
        __global__ void other(float *x) { __shared__ float s[2]; *x = s[threadIdx.x]; }]=]
      local uses, from_ptx = module:kernel "uses", cuda.kernel(module.ptx, "uses")
      assert(module:kernel("other"):launch({ count = 1 }, false))
      assert(uses:launch({ count = 1, shared = 4 }, false) and uses:launch(uses:config { count = 1, shared = 0 }, false))
      assert(raised(from_ptx.launch, from_ptx, { count = 1 }, false) and raised(uses.bind, uses, { count = 1 }, false))
      return raised(uses.launch, uses, { count = 1 }, false)
    ]]
    assert.matches("^uses: it has an extern __shared__ array, so the option shared must", refusal)
    assert.equal(3, #test_driver.launches())
  end)
end)

describe("tostring", function()
  it("says what a handle is", function()
    assert.same({
      "cudacompat.buffer (float4[3], pinned, on GPU 0)",
      "cudacompat.kernel (scale(float *, float, int32), on GPU 0)",
      "cudacompat.module (scale, on GPU 0)",
      "cudacompat.module (closed)",
    }, {
      test_driver.run [[
        local module = cuda.module(SCALE)
        local buffer, kernel, open = tostring(cuda.buffer("float4", 3, { memory = "pinned" })), tostring(module:kernel "scale"), tostring(module)
        assert(tostring(cuda.stream()):find "^cudacompat.stream %(%w+, on GPU 0%)$")
        module:close()
        return buffer, kernel, open, tostring(module)
      ]],
    })
  end)
end)
