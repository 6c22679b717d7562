local cuda = require "cudacompat"
local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local CALLER =
  "__device__ float twice(float); __device__ int calls; __global__ void k(float *x) { *x = twice(*x); calls++; }"
local CALLEE = "__device__ __noinline__ float twice(float x) { return 2 * x; }"

local function compiled(source, options, toolkit)
  options.env, options.arch = needs.toolkit(toolkit or "conda-12.9"), options.arch or "sm_80"
  return assert(cuda.compile(source, options))
end

local function link(inputs, toolkit, arch)
  return cuda.link(inputs, { env = needs.toolkit(toolkit or "conda-12.9"), arch = arch })
end

local function dumped(linked, option)
  local cubin = system.write(system.folder() .. "/linked.cubin", linked.cubin)
  local tools = needs.toolkit "conda-12.9" .. "/bin"
  return system.output({ tools .. "/cuobjdump", option, cubin }, { env = { PATH = tools } })
end

describe("cuda.link", function()
  for _, tagged in ipairs { "wheel-12.4", "conda-12.9", "conda-13.2", "conda-13.1 #full" } do
    local toolkit = tagged:match "%S+"
    for _, way in ipairs { "relocatable", "lto" } do
      it(("joins %s code under %s, and names what is undefined"):format(way, tagged), function()
        local caller = compiled(CALLER, { [way] = true, kernels = { "k" } }, toolkit)
        local inputs = { caller, compiled(CALLEE, { [way] = true }, toolkit) }
        local linked = assert(link(inputs, toolkit))
        assert.same(
          { "sm_80", "float *", "int32", false },
          { linked.target, linked.kernels.k.signature, linked.globals.calls.type, linked.cached }
        )
        assert.matches("_Z1kPf", dumped(linked, "-symbols"))
        assert.not_matches("\nSTT_FUNC[^\n]* U ", dumped(linked, "-symbols"))
        local again = assert(link(inputs, toolkit))
        assert.is_true(again.cached and again.cubin == linked.cubin)

        local _, message, code = link({ caller }, toolkit)
        assert.equal("link-failed", code)
        assert.matches("(twice)", message, 1, true)
      end)
    end
  end

  it("inlines across objects with LTO, for the target that is asked", function()
    local inputs =
      { compiled(CALLER, { lto = true }), compiled(CALLEE:gsub("__noinline__", ""), { lto = true }) }
    local code = dumped(assert(link(inputs, nil, "sm_90")), "-sass")
    assert.matches("sm_90", code)
    assert.not_matches("CALL", code)
  end)

  it("takes what nvcc makes, and sees a file change", function()
    local folder, nvcc = system.folder(), needs.toolkit "conda-12.9" .. "/bin/nvcc"
    local source, caller = system.write(folder .. "/f.cu", CALLEE), compiled(CALLER, { relocatable = true })
    for file, option in pairs {
      ["f.o"] = "-c",
      ["libf.a"] = "-lib",
      ["f.cubin"] = "-cubin",
      ["f.ptx"] = "-ptx",
      ["f.fatbin"] = "-fatbin",
    } do
      system.output { nvcc, option, "-rdc=true", "-arch=sm_80", source, "-o", folder .. "/" .. file }
      assert.matches("twice", dumped(assert(link { caller, folder .. "/" .. file }), "-symbols"))
    end
    system.write(folder .. "/f.ptx", (system.read(folder .. "/f.ptx"):gsub("twice", "other")))
    assert.equal("link-failed", select(3, link { caller, folder .. "/f.ptx" }))
  end)

  it("refuses what it cannot link, and says why", function()
    local folder, caller = system.folder(), compiled(CALLER, { relocatable = true })
    for expected, inputs in pairs {
      ["input 1 was not compiled with relocatable"] = { compiled(CALLEE, {}) },
      ["cannot read"] = { caller, folder .. "/absent.a" },
      ["is no cubin, PTX"] = { system.write(folder .. "/notes.txt", "text") },
      ["input 2 is truncated"] = { caller, caller.cubin:sub(1, 300) },
      ["is defined in both input 1 and input 2"] = {
        caller,
        caller,
        compiled(CALLEE, { relocatable = true }),
      },
    } do
      assert.matches(expected, select(2, link(inputs, nil, "sm_80")), 1, true)
    end
    local _, message, code = link({ caller }, "conda-jitlink")
    assert.equal("library-mismatch", code)
    assert.matches(
      "is older than the code, which is of CUDA 12.9.\nnvJitLink 12.9 would do: python -m pip",
      message,
      1,
      true
    )
    assert.equal("not-found", select(3, link({ caller }, "conda-11.1")))
  end)

  it("gives a module its signatures and globals, and a kernel the device runtime", function()
    local signature, type, cooperative = test_driver.run(
      ([==[
      local a, b = cuda.compile(%q, { lto = true, kernels = { "k" } }), cuda.compile(%q, { lto = true })
      local module = assert(cuda.module(assert(cuda.link { a, b })))
      assert(module:kernel "k":launch({ count = 1 }, cuda.buffer("float", 1)))
      local parent = assert(cuda.kernel([[
        #include <cuda_device_runtime_api.h>
        __global__ void child() {}
        __global__ void parent() { cudaLaunchDevice((void *)child, 0, 1, 1, 0, 0); }]], "parent", { relocatable = true }))
      local waits = assert(cuda.kernel([[
        #include <cooperative_groups.h>
        __global__ void grid_sync() { cooperative_groups::this_grid().sync(); }]], "grid_sync", { lto = true }))
      assert(parent:launch { count = 1 } and waits:launch { count = 1 } and cuda.synchronize())
      return module:kernel "k":signature(), module:global "calls":type(), waits:attributes().cooperative
    ]==]):format(CALLER, CALLEE),
      { nvrtc = needs.toolkit "conda-12.9" }
    )
    assert.same({ "float *", "int32", true }, { signature, type, cooperative })
  end)
end)
