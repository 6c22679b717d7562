local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local EMPTY = "__global__ void k() {}"

-- In a process of its own, since NVRTC stays loaded. Returns the result, or the failure.
local function compile(source, options, settings)
  options.arch = options.arch or "sm_86"
  options.env = options.env or not options.nvrtc and needs.nvrtc() or nil
  return system.lua(
    ([[
    local given = require("dkjson").decode(%q)
    local built, message, code = cuda.compile(given[1], given[2])
    if built then built.cubin = built.cubin and built.cubin:sub(2, 4) end
    return built or { message = message, code = code }
  ]]):format(require("dkjson").encode { source, options }),
    settings
  )
end

describe("a real NVRTC", function()
  local source = [[
    struct Pair { int a; short b; };
    typedef unsigned long long Index;
    template <class T, int N> __global__ void k(const T *__restrict__ x, T a, Index n, Pair p, void *v, bool b) {}
  ]]
  for _, case in ipairs {
    { "conda-11.1", "11.1" },
    { "wheel-11.8", "11.8" },
    { "wheel-12.4", "12.4" },
    { "conda-12.9", "12.9" },
    { "wheel-13.0", "13.0" },
    { "conda-13.2", "13.2" },
    { "conda-9.2", "9.2", " #full" },
    { "conda-10.2", "10.2", " #full" },
    { "conda-11.0", "11.0", " #full" },
    { "conda-11.2", "11.2", " #full" },
    { "conda-11.8", "11.8", " #full" },
    { "conda-12.0", "12.0", " #full" },
    { "wheel-13.5", "13.5", " #full" },
    { "torch-1.10", "10.2", " #full" },
  } do
    it("compiles and reads signatures from " .. case[1] .. (case[3] or ""), function()
      local built =
        compile(source, { env = needs.toolkit(case[1]), arch = "7.5", kernels = { "k<double, 2>" } })
      assert.equal(case[2], assert(built.nvrtc, built.message).version:match "^%d+%.%d+")
      assert.equal(
        "double *, double, uint64, struct(8), void *, bool",
        built.kernels["k<double, 2>"].signature
      )
      assert.matches(".entry " .. built.kernels["k<double, 2>"].symbol, built.ptx, 1, true)
      assert.equal(tonumber(case[2]) >= 11.1 and "ELF" or nil, built.cubin)
    end)
  end

  it("works beside others in one process", function()
    local envs = {
      needs.toolkit "conda-11.1",
      needs.toolkit "wheel-13.0",
      needs.toolkit "wheel-11.8",
      needs.toolkit "wheel-12.4",
      (needs.toolkit "conda-12.9"),
    }
    assert.same(
      { "11.1", "13.0", "11.8", "12.4", "12.9" },
      system.lua(([[
      local releases = {}
      for env in (%q):gmatch "[^:]+" do
        releases[#releases + 1] = assert(cuda.compile(%q, { env = env, arch = "sm_80", cache = false })).ptx:match "release ([%%d.]+)"
      end
      return releases
    ]]):format(table.concat(envs, ":"), EMPTY))
    )
  end)

  it("is refused where it would get another release's builtins #full", function()
    local message, code = system.lua(([[
      assert(cuda.compile("", { env = %q, arch = "7.0", cache = false }))
      return select(2, cuda.compile("", { env = %q, arch = "7.0", cache = false }))
    ]]):format(needs.toolkit "conda-9.2", needs.toolkit "conda-10.2"))
    assert.equal("nvrtc-failed", code)
    assert.matches("that name is taken", message)
  end)

  local function bundle(builtins)
    local from, site = needs.toolkit "conda-11.1" .. "/lib/", system.folder "site-packages"
    local folder = system.make_folder(site .. "/torch/lib")
    system.output { "cp", "-L", from .. "libnvrtc.so.11.1", folder .. "/libnvrtc-3a20f2b6.so.11.1" }
    if builtins then
      system.output { "cp", "-L", from .. "libnvrtc-builtins.so.11.1", folder .. "/" .. builtins }
      system.output { needs.program "patchelf", "--set-soname", builtins, folder .. "/" .. builtins }
    end
    return site, folder .. "/libnvrtc-3a20f2b6.so.11.1"
  end

  for _, builtins in ipairs { "libnvrtc-builtins-07fb3db5.so.11.1", "libnvrtc-builtins.so" } do
    it("finds its builtins when they are bundled as " .. builtins, function()
      local _, path = bundle(builtins)
      assert.same({ path = path, version = "11.1.105" }, compile(EMPTY, { nvrtc = path }).nvrtc)
    end)
  end

  it("is refused without its builtins", function()
    assert.equal("nvrtc-builtins-missing", compile(EMPTY, { env = bundle() }).code)
  end)

  it("is tried by doctor, unless the environment is not trusted", function()
    local site, path = bundle()
    require("spec.support.fixtures").library(path:match "^.*/" .. "libnvrtc-builtins.so.11.1")
    assert.is_table(reports.finding(system.json { "doctor", "--env", site }, "nvrtc-failed"))
    assert.is_nil(reports.finding(system.json { "doctor", "--env", site, "--untrusted" }, "nvrtc-failed"))
  end)
end)

describe("headers", function()
  for _, name in ipairs { "wheel-13.0", "conda-12.9" } do
    it("of " .. name .. " are found: half, cooperative groups and CUB #once", function()
      local built = compile(
        [[
        #include <cuda_fp16.h>
        #include <cooperative_groups.h>
        #include <cub/block/block_reduce.cuh>
        __global__ void k(__half *x) {
          __shared__ cub::BlockReduce<float, 128>::TempStorage storage;
          *x = cub::BlockReduce<float, 128>(storage).Sum(float(x[cooperative_groups::this_thread_block().thread_rank()]));
        }]],
        { env = needs.toolkit(name), kernels = { "k" } }
      )
      assert.equal("half *", assert(built.kernels, built.message).k.signature)
    end)
  end

  it("of a CUB that needs a host compiler get a hint", function()
    local failed = compile("#include <cub/block/block_reduce.cuh>", { env = needs.toolkit "wheel-12.4" })
    assert.matches("CUB compiles under NVRTC from CUDA 12.5", failed.message)
  end)

  it("come from folders and from memory, with defines and options", function()
    local folder = system.folder "my headers"
    system.write(folder .. "/disk.h", '#include "memory.h"\n#define DISK 100\n')
    local built = compile('#include "disk.h"\n__global__ void k(T *x) { *x = DISK + MEMORY + N + OPTION; }', {
      include = { folder },
      headers = { ["memory.h"] = "#define MEMORY 20" },
      defines = { N = 3, T = "int" },
      options = { "-DOPTION=4000" },
    })
    assert.matches("4123", built.ptx or built.message)
  end)

  it("never come from the current directory", function()
    local cwd = system.folder()
    system.write(cwd .. "/local.h", "")
    for _, options in ipairs {
      { defines = { SOURCE = true } },
      { headers = { ["a.h"] = '#include "local.h"' }, defines = { HEADER = true } },
      { options = { "--pre-include=local.h" } },
    } do
      local source = '#ifdef SOURCE\n#include "local.h"\n#elif HEADER\n#include "a.h"\n#endif\n'
      assert.matches('open source file "local.h"', compile(source, options, { cwd = cwd }).message)
    end
  end)
end)

describe("a compile that fails", function()
  it("gives the user's file and line, whatever the file's line ends or mark", function()
    for _, source in ipairs { "\n\n__device__ int x = y;", "\239\187\191\r\n\r\n__device__ int x = y;\r\n" } do
      local failed = compile(source, { name = "my file.cu", defines = { A = 1 } })
      assert.equal("compile-failed", failed.code)
      assert.matches('^my file%.cu%(3%): error: identifier "y"', failed.message)
    end
  end)

  it("names a kernel that is not there, and input that is not source", function()
    assert.matches(
      "there is no kernel 'absent'; there are k",
      compile(EMPTY, { kernels = { "absent" } }).message
    )
    assert.matches("UTF-16", compile("\255\254k\0", {}).message, 1, true)
    assert.matches("byte 255", compile("// \255\n__global__ void k() {}", {}).message, 1, true)
    local folder = system.folder()
    system.write(folder .. "/cut.h", "// \255")
    assert.is_table(
      compile('__global__ void k() {}\n#include "cut.h"', { include = { folder }, kernels = { "k" } })
    )
  end)
end)

describe("the choice of NVRTC", function()
  local function chosen(gpu, ceiling, ...)
    local variables, folders = needs.driver { gpus = "GPU:" .. gpu .. ":1024", cuda = ceiling }, {}
    for index, name in ipairs { ... } do
      folders[index] = require("cudacompat").find("nvrtc", { env = needs.toolkit(name) }).path:match "^(.*)/"
    end
    variables.LD_LIBRARY_PATH = variables.LD_LIBRARY_PATH .. ":" .. table.concat(folders, ":")
    return system.lua(
      ([[
      local built, message, code = cuda.compile(%q)
      assert(not built or cuda.kernel(%q, "k"))
      return built and built.nvrtc.version:match "^%%d+%%.%%d+" .. " " .. built.target or code, message
    ]]):format(EMPTY, EMPTY),
      { env = variables, machine = needs.machine() }
    )
  end

  it("is a cubin for an older driver, and PTX for a newer GPU", function()
    assert.equal("12.9 sm_86", (chosen("8.6", "12020", "wheel-13.0", "conda-12.9")))
    assert.equal("12.4 compute_90", (chosen("12.0", "13000", "wheel-12.4")))
    assert.equal("12.9 sm_120", (chosen("12.0", "13000", "wheel-12.4", "conda-12.9")))
    assert.equal("11.8 sm_61", (chosen("6.1", "13000", "wheel-13.0", "wheel-11.8")))
  end)

  it("says why none works, and what to install", function()
    local code, message = chosen("8.6", "12040", "wheel-13.0")
    assert.equal("driver-too-old", code)
    assert.matches("too new for the driver.*pip install 'nvidia%-cuda%-nvrtc%-cu12==12%.4%.%*'", message)
    assert.equal("arch-dropped", (chosen("6.1", "13000", "wheel-13.0")))
    assert.equal("not-found", (chosen("8.6", "13000")))
  end)
end)

describe("the compile command", function()
  it("writes a cubin or PTX, with the headers beside the source", function()
    local folder = system.folder()
    system.write(folder .. "/n.h", "#define N 4123\n")
    system.write(folder .. "/k.cu", '#include "n.h"\n__global__ void k(int *x) { *x = N; }')
    local options = { cwd = folder, env = { VIRTUAL_ENV = needs.nvrtc() } }
    assert.equal(0, system.cli({ "compile", "k.cu", "-o", "k.ptx", "--arch", "sm_90" }, options).status)
    assert.matches(".target sm_90.*4123", system.read(folder .. "/k.ptx"))
    options.env = test_driver.variables {}
    assert.equal("sm_86", system.json({ "compile", "k.cu", "-o", "k.cubin" }, options).target)
    assert.equal("\127ELF", system.read(folder .. "/k.cubin"):sub(1, 4))

    local before = system.read(folder .. "/k.ptx")
    local failed = system.cli({ "compile", "k.cu", "-o", "k.ptx", "-D", "x=+" }, options)
    assert.same({ 1, "", before }, { failed.status, failed.out, system.read(folder .. "/k.ptx") })
    assert.equal(2, system.cli({ "compile", "absent.cu", "-o", "k.ptx" }, options).status)
  end)
end)
