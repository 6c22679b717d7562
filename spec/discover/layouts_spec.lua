local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

local arch = system.output { "uname", "-m" }
local triplet = arch .. "-linux-gnu"

local function listed(options)
  return lists.map(system.json({ "toolkits" }, options), function(toolkit)
    return ("%s %s %s"):format(toolkit.version, toolkit.origin, toolkit.root)
  end)
end

local function path_of(name, options)
  return system.json({ "find", name }, options).path
end

describe("the layout of", function()
  it("NVIDIA's installer, newest first after the default", function()
    local machine = needs.machine()
    for _, version in ipairs { "12.9.86", "12.10.1", "11.8.89" } do
      fixtures.toolkit(machine .. "/usr/local/cuda-" .. version:match "^%d+%.%d+", version)
    end
    system.link("cuda-11.8", machine .. "/usr/local/cuda")
    assert.same({
      "11.8.89 system /usr/local/cuda-11.8",
      "12.10.1 system /usr/local/cuda-12.10",
      "12.9.86 system /usr/local/cuda-12.9",
    }, listed { machine = machine })
  end)

  it("CUDA 7.5, with version.txt and a libdevice for each architecture", function()
    local root = system.folder "cuda-7.5"
    system.write(root .. "/version.txt", "CUDA Version 7.5.18\r\n")
    system.write(root .. "/nvvm/libdevice/libdevice.compute_35.10.bc", "BC")
    fixtures.library(root .. "/extras/CUPTI/lib64/libcupti.so.7.5")
    assert.same(
      { "7.5", "7.5" },
      { cuda.find("libdevice", { toolkit = root }).version, cuda.find("cupti", { toolkit = root }).version }
    )
  end)

  it("a toolkit with version.json", function()
    local root = system.folder "cuda"
    system.write(
      root .. "/version.json",
      '{ "cuda": { "name": "CUDA SDK", "version": "12.4.1" },\n "libcufft": { "name": "cuFFT", "version": "11.2.1.3" } }'
    )
    fixtures.library(root .. "/lib64/libcufft.so.11")
    assert.equal("11.2.1.3", cuda.find("cufft", { toolkit = root }).version)
    assert.equal("12.4", cuda.toolkits({ toolkit = root })[1].version:match "^%d+%.%d+")
  end)

  it("Debian, whose nvcc is a wrapper and whose driver is off the path", function()
    local machine = needs.machine()
    fixtures.nvcc(machine .. "/usr/lib/nvidia-cuda-toolkit/bin/nvcc", "11.8.89")
    fixtures.script(
      machine .. "/usr/bin/nvcc",
      '#!/bin/sh\n\nexec /usr/lib/nvidia-cuda-toolkit/bin/nvcc "$@"\n'
    )
    fixtures.nvcc(machine .. "/usr/lib/nvidia-cuda-toolkit/bin/cicc", "11.8.89")
    fixtures.nvcc(machine .. "/usr/bin/ptxas", "11.8.89")
    fixtures.headers(machine .. "/usr/include", "11.8")
    fixtures.libraries(machine .. "/usr/lib/" .. triplet, "11.8.89")
    fixtures.library(machine .. "/usr/lib/" .. triplet .. "/nvidia/current/libcuda.so.1")
    system.write(machine .. "/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc", "BC")
    system.link("../../nvidia-cuda-toolkit/libdevice", machine .. "/usr/lib/cuda/nvvm/libdevice")
    local options = { machine = machine }
    assert.same({ "11.8.89 distro /usr" }, listed(options))
    assert.same(
      { "11.8.89 distro /usr" },
      listed { machine = machine, env = { CUDA_HOME = "/usr/lib/cuda" } }
    )
    assert.equal("/usr/lib/cuda/nvvm/libdevice/libdevice.10.bc", path_of("libdevice", options))
    assert.equal("the loader does not look in its folder", system.json({ "find", "driver" }, options).note)
    assert.same({}, reports.alarms(system.json({ "doctor" }, options)))
  end)

  it("Arch", function()
    local machine = needs.machine()
    fixtures.toolkit(machine .. "/opt/cuda", "13.0.88")
    system.write(machine .. "/etc/arch-release", "")
    assert.same({ "13.0.88 distro /opt/cuda" }, listed { machine = machine })
  end)

  it("Fedora", function()
    local usr = system.folder "usr"
    fixtures.libraries(usr .. "/lib64", "12.2.140")
    fixtures.headers(usr .. "/include/cuda", "12.2")
    local found = cuda.find({ "nvrtc", "headers" }, { toolkit = usr })
    assert.same({ "distro", usr .. "/include/cuda" }, { found.nvrtc.origin, found.headers.path })
  end)

  it("the HPC SDK, whose math libraries lie outside each root", function()
    local machine, sdk = needs.machine(), ("/opt/nvidia/hpc_sdk/Linux_%s/24.5"):format(arch)
    system.make_folder(machine .. sdk .. "/compilers/bin")
    for release, cublas in pairs { ["11.8"] = "11.11.3.6", ["12.4"] = "12.4.5.8" } do
      fixtures.toolkit(("%s%s/cuda/%s"):format(machine, sdk, release), release .. ".1")
      fixtures.library(("%s%s/math_libs/%s/lib64/libcublas.so.%s"):format(machine, sdk, release, cublas))
    end
    system.link("12.4/lib64", machine .. sdk .. "/math_libs/lib64")
    assert.same(
      { "12.4.1 hpc-sdk " .. sdk .. "/cuda/12.4", "11.8.1 hpc-sdk " .. sdk .. "/cuda/11.8" },
      listed { machine = machine }
    )
    assert.equal(
      "11.11.3.6",
      system.json({ "find", "cudart", "cublas", "--version", "11" }, { machine = machine }).cublas.version
    )
    assert.equal(2, #cuda.toolkits { toolkit = machine .. sdk })
  end)

  it("Nix, with a store path for each component", function()
    local store = system.folder "nix/store"
    fixtures.libraries(store .. "/9k2w-cuda_nvrtc-12.4.127-lib/lib", "12.4.127")
    fixtures.nvcc(store .. "/x81c-cuda_nvcc-12.4.131/bin/nvcc", "12.4.131")
    system.write(store .. "/x81c-cuda_nvcc-12.4.131/nvvm/libdevice/libdevice.10.bc", "BC")
    local env = {
      PATH = store .. "/x81c-cuda_nvcc-12.4.131/bin",
      LD_LIBRARY_PATH = store .. "/9k2w-cuda_nvrtc-12.4.127-lib/lib",
    }
    local found = system.json({ "find", "nvrtc", "libdevice" }, { env = env })
    assert.same(
      { "distro", store .. "/x81c-cuda_nvcc-12.4.131" },
      { found.nvrtc.origin, found.libdevice.root }
    )
    assert.same({}, reports.alarms(system.json({ "doctor" }, { env = env, machine = needs.machine() })))
  end)

  it("Spack, reached only through its variables", function()
    local root = fixtures.toolkit(system.folder "linux-zen2/gcc-12/cuda-12.3.2-x7yq4kd", "12.3.107")
    assert.equal(root .. "/bin/nvcc", path_of("nvcc", { env = { NVHPC_CUDA_HOME = root } }))
  end)

  it("NVIDIA's conda channel for 11.x", function()
    local env = system.folder "env"
    system.write(env .. "/conda-meta/cuda-nvcc-11.7.99-0.json", "{}")
    system.write(env .. "/nvvm/libdevice/libdevice.10.bc", "BC")
    fixtures.library(env .. "/nvvm/lib64/libnvvm.so.4.0.0")
    local found = cuda.find({ "nvvm", "libdevice" }, { env = env })
    assert.same(
      { "conda", "11.7.99", "11.7.99" },
      { found.nvvm.origin, found.nvvm.version, found.libdevice.version }
    )
  end)

  it("the wheels of cuDNN and cuTENSOR, each with the CUDA that it is for", function()
    local site = system.folder "site-packages"
    for file, record in pairs {
      ["nvidia/cudnn/lib/libcudnn.so.9"] = "nvidia_cudnn_cu13-9.19.0.56",
      ["nvidia/cu13/lib/libcudart.so.13"] = "nvidia_cuda_runtime-13.0.96",
      ["cutensor/lib/libcutensor.so.2"] = "cutensor_cu13-2.3.1",
    } do
      fixtures.library(site .. "/" .. file)
      system.make_folder(("%s/%s.dist-info"):format(site, record))
    end
    local found = cuda.find("cudnn", { env = site, all = true })
    assert.same({ 1, "9.19.0.56", site .. "/nvidia/cu13" }, { #found, found[1].version, found[1].root })
    assert.equal("2.3.1", cuda.find("cutensor", { env = site }).version)
  end)

  it("R torch, libtorch, CuPy's downloads and Bazel's runfiles", function()
    local home = system.folder "home"
    fixtures.library(
      home .. "/R/torch/lib/libcudart-d0da41ae.so.11.0",
      { soname = "libcudart-d0da41ae.so.11.0" }
    )
    fixtures.library(home .. "/libtorch/lib/libnvToolsExt-847d78f2.so.1")
    fixtures.library(home .. "/libtorch/lib/libc10.so")
    fixtures.library(home .. "/.cupy/cuda_lib/12.x/nccl/2.16.2/lib/libnccl.so.2.16.2")
    system.write(home .. "/job.runfiles/cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "BC")
    local runtime = cuda.find("cudart", { env = home .. "/R" })
    assert.same({ "bundled", "11" }, { runtime.origin, runtime.version })
    assert.equal("bundled", cuda.find("nvtx", { toolkit = home .. "/libtorch" }).origin)
    assert.equal(
      "bundled",
      system.json({ "find", "nccl", "--version", "2.16" }, { env = { HOME = home } }).origin
    )
    assert.equal(
      "bundled",
      system.json({ "find", "libdevice" }, { env = { RUNFILES_DIR = home .. "/job.runfiles" } }).origin
    )
  end)

  for name, folder in pairs {
    WSL = "/usr/lib/wsl/lib",
    Jetson = "/usr/lib/" .. triplet .. "/tegra",
    ["JetPack 7"] = "/opt/nvidia/l4t-gpu-libs/openrm",
    NixOS = "/run/opengl-driver/lib",
    ["a container"] = "/usr/local/nvidia/lib64",
  } do
    it("the driver on " .. name, function()
      local machine = needs.machine()
      fixtures.library(machine .. folder .. "/libcuda.so.1.1")
      system.link("libcuda.so.1.1", machine .. folder .. "/libcuda.so.1")
      local found = system.json({ "find", "driver" }, { machine = machine })
      assert.same({ folder .. "/libcuda.so.1", nil }, { found.path, found.version })
    end)
  end

  it("a folder that only the loader's cache knows", function()
    local machine = needs.machine()
    fixtures.library(machine .. "/opt/vendor/lib/libcudnn.so.8.9.7")
    system.link("libcudnn.so.8.9.7", machine .. "/opt/vendor/lib/libcudnn.so.8")
    system.write(machine .. "/etc/ld.so.conf.d/vendor.conf", "/opt/vendor/lib\n")
    local found = system.json({ "find", "libcudnn.so.8" }, { machine = machine })
    assert.same(
      { "/opt/vendor/lib/libcudnn.so.8", "8.9.7", "loader cache" },
      { found.path, found.version, found.source }
    )
  end)

  it("pyenv, pip --user, and a venv that shares its base's packages", function()
    local home = system.folder "home"
    local base = home .. "/.pyenv/versions/3.12.1"
    system.link(fixtures.script(base .. "/bin/python3.12", "exit 1"), base .. "/bin/python")
    fixtures.script(home .. "/.pyenv/shims/python3", "exit 1")
    system.write(home .. "/.pyenv/version", "3.12.1\r\n")
    fixtures.library(base .. "/lib/python3.12/site-packages/nvidia/cuda_runtime/lib/libcudart.so.12")
    for _, python in ipairs { "3.12", "3.13" } do
      fixtures.library(
        ("%s/.local/lib/python%s/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"):format(home, python)
      )
    end
    local options = { env = { HOME = home, PATH = home .. "/.pyenv/shims" } }
    assert.matches("/3.12.1/lib/", path_of("cudart", options))
    assert.matches("/.local/lib/python3.12/", path_of("nvrtc", options))
    system.write(
      home .. "/venv/pyvenv.cfg",
      ("home = %s/bin\r\ninclude-system-site-packages = True\r\n"):format(base)
    )
    assert.matches("/3.12.1/lib/", cuda.find("cudart", { env = home .. "/venv" }).path)
  end)
end)
