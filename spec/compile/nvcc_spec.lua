-- nvcc as the second compiler.
local cuda = require "cudacompat"
local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local HOSTED = [[
#include <vector>
__global__ void k(float *x) { *x = VALUE; }
void run(std::vector<float> &x) { k<<<1, 1>>>(x.data()); }
]]

local function compile(source, options)
  options = options or {}
  options.env, options.arch = options.env or needs.toolkit "conda-12.9", options.arch or "sm_80"
  return cuda.compile(source, options)
end

describe("a source #once", function()
  it("goes to NVRTC where that can take it, and to nvcc where only that can", function()
    local compiled = assert(compile(HOSTED, { defines = { VALUE = 1 } }))
    assert.same(
      { "nvcc", "float *", "12.9" },
      { compiled.compiler, compiled.kernels.k.signature, compiled.nvcc.version:sub(1, 4) }
    )
    assert.is_nil(compiled.nvrtc)
    assert.matches("^\127ELF", compiled.cubin)
    assert.not_matches("cudacompat_name", compiled.ptx)
    assert.equal("nvrtc", compile("__global__ void k() {}").compiler)
    assert.equal("nvcc", compile("__global__ void k() {}", { compiler = "nvcc" }).compiler)
    assert.matches('namespace "std" has no member', select(2, compile(HOSTED, { compiler = "nvrtc" })))
  end)

  it("needs no nvcc for __extension__ or for a dependent launch", function()
    local source = [[
      struct Pair { __extension__ union { float f; int i; }; };
      __global__ void k(Pair *p) { cudaGridDependencySynchronize(); p->i = 1; cudaTriggerProgrammaticLaunchCompletion(); }]]
    for _, toolkit in ipairs { "wheel-11.8", "wheel-12.4", "wheel-13.0" } do
      local ptx = assert(compile(source, { env = needs.toolkit(toolkit), arch = "sm_90" })).ptx
      assert.matches("griddepcontrol.wait.*griddepcontrol.launch_dependents", ptx)
    end
  end)

  it("with a plain mistake gives one compiler's errors, once", function()
    for _, source in ipairs { "__global__ void k(float *x) { *x = VALUE; }", HOSTED } do
      local _, message, code = compile(source, { name = "mine.cu" })
      assert.equal("compile-failed", code)
      assert.matches('^mine.cu%(%d%): error: identifier "VALUE" is undefined', message)
      assert.matches('\n1 error detected in the compilation of "mine.cu".$', message)
    end
  end)

  it("that needs nvcc says so where there is none, and how to get one", function()
    local message = system.lua(
      ('return (select(2, cuda.compile(%q, { arch = "sm_80" })))'):format(HOSTED),
      { machine = needs.machine(), env = { VIRTUAL_ENV = needs.toolkit "wheel-12.4" } }
    )
    assert.matches("This source needs nvcc.* create .*cuda%-nvcc", message)
    assert.matches(
      "needs nvcc.*found no nvcc in",
      select(2, compile(HOSTED, { env = needs.toolkit "wheel-12.4" }))
    )
    assert.not_matches(
      "nvcc",
      select(2, compile("__global__ void k() { typo; }", { env = needs.toolkit "wheel-12.4" }))
    )
  end)

  it("goes to nvcc if this NVRTC would drop its anonymous struct", function()
    local signature = system.lua(
      [[return cuda.compile("struct S { int a; struct { int b; }; }; __global__ void k(S) {}", { arch = "sm_80" }).kernels.k.signature]],
      { env = { VIRTUAL_ENV = needs.toolkit "wheel-12.4", CUDA_HOME = needs.toolkit "conda-12.9" } }
    )
    assert.equal("struct(8)", signature)
  end)
end)

describe("under nvcc #once", function()
  it("kernels, templates, globals and types are as under NVRTC", function()
    local source = [[
      #include <cuda_fp16.h>
      namespace demo { struct alignas(16) Body { float mass; float3 at; }; __constant__ Body sun; }
      enum class Mode : short { off };
      namespace { __global__ void hidden(int) {} }
      static __device__ double total;
      extern "C" __global__ void plain(const demo::Body *, Mode, __half2 *) { total++; }
      template <class T, int N = 2> __global__ void sum(T *x) { *x = N; }]]
    local function described(compiler)
      local compiled = assert(compile(source, { compiler = compiler, kernels = { "sum<size_t>", "hidden" } }))
      local facts = { types = compiled.types }
      for name, kernel in pairs(compiled.kernels) do
        facts[name] = kernel.declaration
      end
      for name, global in pairs(compiled.globals) do
        facts[name] = global.type
      end
      return facts
    end
    local expected = {
      ["sum<size_t>"] = "uint64 *",
      hidden = "int32",
      plain = "struct Body(16) align(16) *, int16, half[2] *",
      ["demo::sun"] = "Body",
      total = "double",
      types = { Body = "struct Body(16) { float mass @0, float[3] at @4 }" },
    }
    assert.same({ expected, expected }, { described "nvrtc", described "nvcc" })
  end)

  it("code links with NVRTC's, with and without LTO, and its globals are found", function()
    local found = test_driver.run(
      [[
      local found = {}
      for _, way in ipairs { "relocatable", "lto" } do
        local main = assert(cuda.compile([=[
          namespace n { __device__ int v; }
          __device__ float twice(float);
          __global__ void k(float *x) { extern __shared__ float s[]; *x = twice(s[n::v++]); }
          void host() {}]=], { [way] = true }))
        local library = assert(cuda.compile("__device__ float twice(float x) { return 2 * x; }", { [way] = true }))
        local module = assert(cuda.module(assert(cuda.link { main, library })))
        local k = module:kernel "k"
        found[way] = { main.compiler, library.compiler, module:global("n::v"):type(), raised(k.launch, k, { count = 1 }, false):match "extern" }
      end
      return found
    ]],
      { nvrtc = needs.toolkit "conda-12.9", cuda = 12090 }
    )
    local expected = { "nvcc", "nvrtc", "int32", "extern" }
    assert.same({ relocatable = expected, lto = expected }, found)
  end)

  it("the cache follows a header that a macro names, and a hit runs no compiler", function()
    local folder = system.folder()
    system.write(folder .. "/value.h", "#define VALUE 3")
    local function compiled(start)
      return system.lua(
        ([[
        local core, runs = require "cudacompat.core", 0
        for _, name in ipairs { "run", "compile" } do
          local real = core[name]
          core[name] = function(...) runs = runs + 1 return real(...) end
        end
        local compiled = assert(cuda.compile(%q, { arch = "sm_80", folder = %q }))
        return { compiled.cached, compiled.ptx:match "mov.%%w+%%s+%%S+, (%%w+)" }, runs
      ]]):format(start .. HOSTED:gsub("float", "int"), folder),
        { env = { CUDA_HOME = needs.toolkit "conda-12.9", XDG_CACHE_HOME = folder .. "/cache" } }
      )
    end
    local plain, named = '#include "value.h"\n', '#define NAMED "value.h"\n#include NAMED\n'
    assert.same({ { false, "3" }, { false, "3" } }, { compiled(plain), (compiled(named)) })
    assert.same({ { true, "3" }, 0 }, { compiled(plain) })
    assert.same({ true, "3" }, (compiled(named)))
    system.write(folder .. "/value.h", "#define VALUE 44")
    assert.same({ { false, "44" }, { false, "44" } }, { compiled(plain), (compiled(named)) })
  end)

  it("names and macros stay text, and no file is left behind", function()
    local folder, temporary = system.folder(), system.folder "a space"
    local odd = folder .. '/$(touch made), `touch made` "x'
    system.write(odd .. "/odd.h", "#define VALUE sizeof TEXT")
    local compiled, refusal = system.lua(
      ([[
      local source, options = '#include <odd.h>\n#include "given/h.h"\n' .. %q, { arch = "sm_80", name = '$(touch made)"' }
      options.include, options.headers, options.options = { %q }, { ["given/h.h"] = "" }, { "-D", 'TEXT="$(touch made)"' }
      local compiled = assert(cuda.compile(source, options))
      options.options, options.compiler = { "-Xptxas=-v;touch made" }, "nvcc"
      return compiled.ptx:match "mov.%%w+%%s+%%S+, (%%w+)", select(2, cuda.compile(source, options))
    ]]):format(HOSTED:gsub("float", "int"), odd),
      { env = { CUDA_HOME = needs.toolkit "conda-12.9", TMPDIR = temporary }, cwd = folder }
    )
    assert.equal("14", compiled)
    assert.matches("would hand the option .* to a shell", refusal)
    assert.is_false(system.exists(folder .. "/made"))
    assert.equal("", system.output { "ls", "-A", temporary })
  end)

  it("a compile that outlasts its time limit is stopped", function()
    local temporary = system.folder()
    local message, code = system.lua(
      [[
      require("cudacompat.compile.nvcc").SECONDS = 0.05
      return select(2, cuda.compile("#include <regex>", { arch = "sm_80", compiler = "nvcc" }))
    ]],
      { env = { CUDA_HOME = needs.toolkit "conda-12.9", TMPDIR = temporary } }
    )
    assert.matches("did not finish in 0.05 seconds", message)
    assert.equal("nvcc-failed", code)
    assert.equal("", system.output { "ls", "-A", temporary })
  end)

  it("the command says which compiler it used", function()
    local folder = system.folder()
    local words = {
      "compile",
      system.write(folder .. "/k.cu", HOSTED),
      "-o",
      folder .. "/k.cubin",
      "--arch",
      "sm_80",
      "-DVALUE=1",
    }
    local options = { env = { CUDA_HOME = needs.toolkit "conda-12.9" } }
    assert.matches("compiled for sm_80 with .*/nvcc", system.cli(words, options).err)
    assert.equal("nvcc", system.json(words, options).compiler)
    words[#words + 1] = "--compiler=nvrtc"
    assert.matches("error", system.cli(words, options).err)
  end)
end)
