-- doctor on environments. These frameworks are doubles with the real ones' files; check_spec reads real wheels.
local fixtures = require "spec.support.fixtures"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

describe("an environment", function()
  local env, site, options

  before_each(function()
    env = system.folder "my env"
    site = env .. "/lib/python3.12/site-packages"
    options = { env = needs.driver {}, machine = needs.machine() }
  end)

  local function doctor()
    return (system.json({ "doctor", "--env", env }, options))
  end

  local function torch(version, cuda)
    system.write(site .. "/torch/__init__.py", "raise SystemExit('it was run')\n")
    system.write(
      site .. "/torch/version.py",
      ("__version__ = '%s'\r\ncuda: Optional[str] = %s\r\n"):format(version, cuda)
    )
  end

  local function tensorflow(version, cuda)
    system.make_folder(("%s/tensorflow-%s.dist-info"):format(site, version))
    system.write(
      site .. "/tensorflow/python/platform/build_info.py",
      ("build_info = dict([('cuda_version', '%s'), ('is_cuda_build', True)])"):format(cuda)
    )
  end

  local function cudnn(folder, version)
    local major = version:match "^%d+"
    return system.link(
      fixtures.library(folder .. "/libcudnn.so." .. version),
      folder .. "/libcudnn.so." .. major
    )
  end

  it("with a CPU build of PyTorch is told so, whatever toolkit it has", function()
    torch("2.8.0+cpu", "None")
    fixtures.script(env .. "/bin/python", "")
    local finding = doctor().findings[1]
    assert.same({ "framework-cpu-only", "error" }, { finding.code, finding.severity })
    assert.matches(
      ("'%s/bin/python' -m pip install torch==2.8.0+cu12"):format(env),
      finding.fixes[1].command,
      1,
      true
    )
    options.env.VIRTUAL_ENV = env
    assert.equal("broken", system.json({ "doctor" }, options).verdict)
  end)

  it("with a CPU package beside a working framework is not broken, unless it overwrote the GPU's", function()
    torch("2.8.0+cu128", "'12.8'")
    system.make_folder(site .. "/onnxruntime-1.23.2.dist-info")
    system.write(site .. "/onnxruntime/capi/build_and_package_info.py", "package_name = 'onnxruntime'\n")
    assert.equal("ok", doctor().verdict)
    system.make_folder(site .. "/onnxruntime_gpu-1.23.2.dist-info")
    assert.matches("pip uninstall %-y onnxruntime onnxruntime%-gpu; ", doctor().findings[1].fixes[1].command)
  end)

  it("is judged by its framework, and not by the toolkit that only builds would use", function()
    torch("2.6.0+cu124", "'12.4'")
    options.env = needs.driver { gpus = "GTX 1060:6.1:6144" }
    options.env.VIRTUAL_ENV, options.env.CUDA_HOME = env, fixtures.toolkit(system.folder(), "13.0.88")
    assert.equal("ok", system.json({ "doctor" }, options).verdict)
  end)

  it("whose nvcc does not suit the driver or the GPU is offered a toolkit that does", function()
    torch("2.6.0+cu124", "'12.4'")
    local nvcc = fixtures.toolkit(system.folder(), "13.0.88") .. "/bin"
    for _, case in ipairs {
      { gpu = "H100", driver = "550.54.14", code = "driver-too-old", release = "12.4" },
      { gpu = "V100", driver = "580.65.06", code = "arch-dropped", release = "12.9" },
    } do
      options.env = { PATH = nvcc .. ":/usr/bin:/bin", VIRTUAL_ENV = env }
      local report = system.json({ "doctor", "--gpu", case.gpu, "--driver", case.driver }, options)
      local fix = reports.finding(report, case.code).fixes[1]
      assert.equal(case.release, fix.summary:match "CUDA ([%d.]+) toolkit")
    end
  end)

  it("with two CUDA majors is warned", function()
    torch("2.9.0+cu130", "'13.0'")
    fixtures.libraries(site .. "/nvidia/cuda_nvrtc/lib", "12.4.127")
    system.make_folder(site .. "/nvidia_cuda_nvrtc_cu12-12.4.127.dist-info")
    assert.same({ "cuda-majors-mixed" }, reports.alarms(doctor()))
  end)

  it("whose cuDNN is hidden by LD_LIBRARY_PATH gets a fix that the real loader obeys", function()
    torch("2.8.0+cu128", "'12.8'")
    local own = cudnn(site .. "/nvidia/cudnn/lib", "9.10.2")
    system.make_folder(site .. "/nvidia_cudnn_cu12-9.10.2.21.dist-info")
    local library = fixtures.library(
      site .. "/torch/lib/libtorch_cuda.so",
      { needs = { own }, runpath = "$ORIGIN/../../nvidia/cudnn/lib" }
    )
    options.env.LD_LIBRARY_PATH = options.env.LD_LIBRARY_PATH
      .. ":"
      .. cudnn(system.folder(), "9.1.0"):match "^(.*)/"
    local finding = doctor().findings[1]
    assert.same({ "cudnn-mismatch", "error" }, { finding.code, finding.severity })
    assert.matches(
      "/nvidia/cudnn/lib/libcudnn.so.9",
      system.output({ "sh", "-c", finding.fixes[1].command .. '; ldd "$0"', library }, options),
      1,
      true
    )
  end)

  it("of conda's with TensorFlow gets the setting that XLA needs", function()
    tensorflow("2.13.1", "11.8")
    system.write(env .. "/conda-meta/cudatoolkit-11.8.0-h0.json", "{}")
    fixtures.libraries(env .. "/lib", "11.8.89")
    fixtures.library(env .. "/lib/libcudart.so.11.0", { soname = "libcudart.so.11.0" })
    for _, name in ipairs { "libcublas.so.11", "libcufft.so.10", "libcusparse.so.11" } do
      fixtures.library(env .. "/lib/" .. name)
    end
    cudnn(env .. "/lib", "8.9.2")
    system.write(env .. "/lib/libdevice.10.bc", "BC")
    options.env.LD_LIBRARY_PATH, options.env.XLA_FLAGS =
      options.env.LD_LIBRARY_PATH .. ":" .. env .. "/lib", "--xla_dump_to=/tmp/x"
    local fix = reports.finding(doctor(), "libdevice-not-found").fixes[1]
    options.env.XLA_FLAGS = system.output(
      { "sh", "-c", fix.command .. "; printenv XLA_FLAGS" },
      { env = options.env }
    )
    assert.equal(('--xla_dump_to=/tmp/x --xla_gpu_cuda_data_dir="%s"'):format(env), options.env.XLA_FLAGS)
    assert.is_nil(reports.finding(doctor(), "libdevice-not-found"))
  end)

  it("with TensorFlow and none of its libraries is told to install them with it", function()
    tensorflow("2.18.1", "12.5.1")
    local finding = doctor().findings[1]
    assert.same(
      { "library-missing", "python -m pip install 'tensorflow[and-cuda]==2.18.1'" },
      { finding.code, finding.fixes[1].command }
    )
  end)

  it("that is an R library is judged by the libtorch in it", function()
    system.write(env .. "/torch/DESCRIPTION", "Package: torch\nVersion: 0.13.0\n")
    system.write(env .. "/torch/build-version", "2.0.1+cu118\n")
    options.env = needs.driver { gpus = "RTX 5090:12.0:32768" }
    local finding = doctor().findings[1]
    assert.same({ "no-kernel-image", "r" }, { finding.code, finding.fixes[1].language })
  end)
end)
