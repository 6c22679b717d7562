local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

describe("a real install", function()
  for _, case in ipairs {
    { "conda-11.1", "conda", "11.1.105", "/lib/libnvrtc.so.11.1", "/lib/libdevice.10.bc" },
    { "conda-12.9", "conda", "12.9.86", "/lib/libnvrtc.so.12", "/nvvm/libdevice/libdevice.10.bc" },
    { "conda-13.2", "conda", "13.2", "/lib/libnvrtc.so.13", "/nvvm/libdevice/libdevice.10.bc" },
    {
      "wheel-11.8",
      "wheel",
      "11.8.89",
      "/cuda_nvrtc/lib/libnvrtc.so.11.2",
      "/cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
    },
    {
      "wheel-12.4",
      "wheel",
      "12.4.127",
      "/cuda_nvrtc/lib/libnvrtc.so.12",
      "/cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
    },
    { "wheel-13.0", "wheel", "13.0.88", "/lib/libnvrtc.so.13", "/nvvm/libdevice/libdevice.10.bc" },
  } do
    it(case[1] .. " gives NVRTC, its builtins and libdevice, and no warning", function()
      local env = needs.toolkit(case[1])
      local found = assert(cuda.find({ "nvrtc", "nvrtc-builtins", "libdevice" }, { env = env }))
      assert.same({ case[2], true }, { found.nvrtc.origin, cuda.satisfies(found.nvrtc.version, case[3]) })
      assert.equal(found.nvrtc.root .. case[4], found.nvrtc.path)
      assert.equal(found.nvrtc.root .. case[5], found.libdevice.path)
      assert.equal(found.nvrtc.version, found["nvrtc-builtins"].version)
      assert.equal(1, #cuda.toolkits { env = env })
      assert.same({}, reports.alarms(system.json { "doctor", "--env", env }))
    end)
  end

  for line in system.read("spec/toolkits.txt"):gmatch "[^\n]+" do
    local name, release = line:match "^(%a+%-(%d+%.%d+)) +full"
    if name and (name:find "^conda" or name:find "^wheel") then
      it(name .. " is one healthy toolkit of that release #full", function()
        local env = needs.toolkit(name)
        local toolkits = assert(cuda.toolkits { env = env })
        assert.same({ 1, release }, { #toolkits, toolkits[1].version:match "^%d+%.%d+" })
        assert.same({}, reports.alarms(system.json { "doctor", "--env", env }))
      end)
    end
  end

  it("has the version that its nvcc prints", function()
    local nvcc = assert(cuda.find("nvcc", { env = needs.toolkit "conda-12.9" }))
    assert.equal(system.output({ nvcc.path, "--version" }):match ", V([%d.]+)", nvcc.version)
  end)

  it("gives a library's own version, and headers where conda and wheels keep them", function()
    local wheel, conda = needs.toolkit "wheel-12.4", needs.toolkit "conda-13.2"
    assert.equal("12.3.1.170", cuda.find("cusparse", { env = wheel }).version)
    assert.matches(
      "/cuda_nvcc/include/crt/host_config.h$",
      cuda.find("crt/host_config.h", { env = wheel }).path
    )
    assert.matches("/targets/[^/]+/include$", cuda.find("headers", { env = conda }).path)
    assert.matches("/include/cccl/cub/cub.cuh$", cuda.find("cub/cub.cuh", { env = conda }).path)
  end)

  it("is found activated, as the Python on PATH, or by its site-packages", function()
    local wheel, conda = needs.toolkit "wheel-12.4", needs.toolkit "conda-12.9"
    local function found_with(env)
      local found = system.json({ "find", "nvrtc" }, { env = env })
      return { found.version, found.source }
    end
    assert.same({ "12.4.127", "VIRTUAL_ENV" }, found_with { VIRTUAL_ENV = wheel, CONDA_PREFIX = conda })
    assert.same({ "12.9.86", "CONDA_PREFIX" }, found_with { CONDA_PREFIX = conda })
    assert.same({ "12.4.127", "python on PATH" }, found_with { PATH = wheel .. "/bin" })
    local site = cuda.find("nvrtc", { env = wheel }).root:match "^(.*)/nvidia$"
    assert.equal("12.4.127", cuda.find("nvrtc", { env = site }).version)
  end)

  it("is told from another that shares its folders", function()
    local env = system.folder "mixed"
    for _, name in ipairs { "wheel-11.8", "wheel-12.4", "wheel-13.0" } do
      system.output { "cp", "-Rsf", needs.toolkit(name) .. "/lib", env }
    end
    local versions = {}
    for index, toolkit in ipairs(cuda.toolkits { env = env }) do
      versions[index] = toolkit.version
    end
    assert.same({ "13.0.88", "12.4.127", "11.8.89" }, versions)
    assert.matches(
      "builtins.so.11.8$",
      cuda.find({ "nvrtc", "nvrtc-builtins" }, { env = env, version = "11" })["nvrtc-builtins"].path
    )
    -- The cu12 wheel overwrote the only libdevice that CUDA 11 had.
    assert.is_nil(cuda.find({ "nvrtc", "libdevice" }, { env = env, version = "11" }))
  end)

  it("is read from PyTorch's own wheel, under hashed names #full", function()
    local found = assert(cuda.find("nvrtc", { env = needs.toolkit "torch-1.10" }))
    assert.same({ "bundled", "10.2.89" }, { found.origin, found.version })
    assert.matches("/torch/lib/libnvrtc%-%x+%.so%.10%.2$", found.path)
  end)

  it("is found behind the launcher that pip makes for nvcc #full", function()
    local found = system.json({ "find", "nvcc" }, { env = { PATH = needs.toolkit "wheel-13.5" .. "/bin" } })
    assert.matches("/nvidia/cu13/bin/nvcc$", found.path)
  end)
end)

describe("NVRTC 11.1 bundled as in torch 1.8", function()
  local function bundle(builtins_name)
    local real, env = needs.toolkit "conda-11.1" .. "/lib/", system.folder "site packages"
    system.make_folder(env .. "/torch/lib")
    system.output { "cp", real .. "libnvrtc.so.11.1", env .. "/torch/lib/libnvrtc-3a20f2b6.so.11.1" }
    if builtins_name then
      system.output { "cp", real .. "libnvrtc-builtins.so.11.1", env .. "/torch/lib/" .. builtins_name }
    end
    return env
  end

  -- A program that compiles with NVRTC and knows nothing of builtins.
  local function compiles(env, settings)
    local source = [[
      #include <dlfcn.h>
      int main(int count, char **arguments) {
        void *nvrtc = dlopen(arguments[1], RTLD_NOW), *program;
        int (*create)() = dlsym(nvrtc, "nvrtcCreateProgram"), (*compile)() = dlsym(nvrtc, "nvrtcCompileProgram");
        return create(&program, "__global__ void k() {}", "k.cu", 0, 0L, 0L) || compile(program, 0, 0L);
      }]]
    system.output({ "cc", "-std=gnu11", "-x", "c", "-", "-o", env .. "/compile", "-ldl" }, { input = source })
    return system.run({ "sh", "-c", settings .. '; "$0"/compile "$0"/torch/lib/libnvrtc-3a*', env }).status
      == 0
  end

  it("is broken with no builtins", function()
    local report, result = system.json { "doctor", "--env", bundle() }
    assert.same(
      { 1, "broken", { "nvrtc-builtins-missing" } },
      { result.status, report.verdict, reports.alarms(report) }
    )
    assert.matches("libnvrtc-builtins.so.11.1", report.findings[1].summary, 1, true)
  end)

  for _, name in ipairs { "libnvrtc-builtins.so", "libnvrtc-builtins-07fb3db5.so.11.1" } do
    it("is broken with " .. name .. ", and the printed fix makes it compile", function()
      local env = bundle(name)
      local report = system.json { "doctor", "--env", env }
      assert.same({ "nvrtc-builtins-missing" }, reports.alarms(report))
      assert.is_false(compiles(env, ":"))
      assert.is_true(compiles(env, report.findings[1].fixes[1].command))
    end)
  end

  it("is never linked to another release's builtins", function()
    local env = bundle()
    fixtures.library(env .. "/torch/lib/libnvrtc-builtins.so.11.2", { soname = "libnvrtc-builtins.so.11.2" })
    local finding = reports.finding(system.json { "doctor", "--env", env }, "nvrtc-builtins-missing")
    assert.same({ "error", 1 }, { finding.severity, #finding.fixes })
    assert.is_nil(finding.fixes[1].command)
  end)
end)

describe("an old nvJitLink on LD_LIBRARY_PATH", function()
  local function loads(library, settings)
    local result = system.run { "sh", "-c", settings .. '; ldd -r "$0"', library }
    return not (result.out .. result.err):find "undefined symbol"
  end

  it("hides a wheel's, and the printed fix cures the real loader", function()
    local env, old = needs.toolkit "wheel-12.4", needs.toolkit "conda-jitlink" .. "/lib"
    local report = system.json({ "doctor", "--env", env }, { env = { LD_LIBRARY_PATH = old } })
    assert.same({ "broken", { "library-shadowed" } }, { report.verdict, reports.alarms(report) })
    assert.matches("lacks __nvJitLink%a+_12_4", report.findings[1].summary)
    local cusparse, broken = cuda.find("cusparse", { env = env }).path, "export LD_LIBRARY_PATH=" .. old
    assert.is_false(loads(cusparse, broken))
    assert.is_true(report.findings[1].fixes[1].confirmed)
    assert.is_true(loads(cusparse, broken .. "; " .. report.findings[1].fixes[1].command))

    local found, result = system.json(
      { "find", "nvjitlink", "--needed-by", cusparse },
      { env = { LD_LIBRARY_PATH = old } }
    )
    assert.same({ 1, "12.0.76", "conda", 8 }, { result.status, found.version, found.origin, #found.missing })
  end)

  it("raises no alarm where RPATH wins", function()
    local env, old = needs.toolkit "conda-12.9", needs.toolkit "conda-jitlink" .. "/lib"
    assert.is_true(loads(cuda.find("cusparse", { env = env }).path, "export LD_LIBRARY_PATH=" .. old))
    assert.same(
      {},
      reports.alarms(system.json({ "doctor", "--env", env }, { env = { LD_LIBRARY_PATH = old } }))
    )
  end)
end)

describe("NVIDIA's libcuda", function()
  local function stub_folder()
    local folder = system.folder "stubs here"
    system.output { "cp", needs.toolkit "conda-12.9" .. "/lib/stubs/libcuda.so", folder .. "/libcuda.so.1" }
    return folder
  end

  it("with no GPU is limited, and still tells its version", function()
    local options = {
      machine = needs.machine(),
      env = {
        LD_LIBRARY_PATH = needs.toolkit "conda-compat-575" .. "/cuda-compat",
        CUDA_VISIBLE_DEVICES = false,
      },
    }
    local driver, devices = system.lua("return cuda.driver(), cuda.devices()", options)
    assert.same(
      { "575.57.08", "12.9", { 535, 550, 560, 565, 570, 575 }, {} },
      { driver.version, driver.max_cuda, driver.compat_branches, devices }
    )
    local report, result = system.json({ "doctor" }, options)
    assert.same(
      { 0, "limited", "no-gpu", {} },
      { result.status, report.verdict, report.findings[1].code, reports.alarms(report) }
    )
  end)

  it("behind the stub is hidden, and the fix uncovers it", function()
    local real = needs.toolkit "conda-compat-575" .. "/cuda-compat"
    local options = { machine = needs.machine(), env = { LD_LIBRARY_PATH = stub_folder() .. ":" .. real } }
    local report = system.json({ "doctor" }, options)
    assert.same({ "broken", { "driver-stub-loaded" } }, { report.verdict, reports.alarms(report) })
    assert.same({ LD_LIBRARY_PATH = real }, report.findings[1].fixes[1].env)
    assert.equal(real .. "/libcuda.so.1", system.json({ "find", "driver" }, options).path)
    assert.same(
      { nil, "driver-stub-loaded" },
      { system.lua("local driver, _, code = cuda.driver() return driver, code", options) }
    )
  end)

  it("is never the stub", function()
    local options = { machine = needs.machine(), env = { LD_LIBRARY_PATH = stub_folder() } }
    for _, words in ipairs { { "find", "driver" }, { "find", "driver", "--env", needs.toolkit "conda-12.9" } } do
      local result = system.cli(words, options)
      assert.same({ 1, "" }, { result.status, result.out })
      assert.matches("is a link-time stub", result.err, 1, true)
    end
  end)

  it("is hidden from programs that open it unversioned, with the toolkit's stubs on the path", function()
    local options =
      { machine = needs.machine(), env = { LD_LIBRARY_PATH = needs.toolkit "conda-12.9" .. "/lib/stubs" } }
    local finding = reports.finding(system.json({ "doctor" }, options), "driver-stub-loaded")
    assert.same({ "warning", "unset LD_LIBRARY_PATH" }, { finding.severity, finding.fixes[1].command })
  end)
end)
