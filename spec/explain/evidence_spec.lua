local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local function first(log, options)
  return assert(cuda.explain(log, options)).findings[1]
end

local function here(log, options)
  options = maps.merged({ machine = needs.machine(), input = log }, options)
  return system.json({ "explain", "--here" }, options).findings
end

describe("a log alone", function()
  it("is not certain of a fault that the GPU could have caused, and says what decides", function()
    local finding = first "panic: CUDA_ERROR_LAUNCH_FAILED"
    assert.matches("^Most likely", finding.summary)
    assert.equal("cudacompat selftest", finding.step)
    finding =
      first 'File "/e/lib/python3.11/site-packages/a/b.py", line 1\nRuntimeError: No CUDA GPUs are available'
    assert.equal("cudacompat doctor --env /e", finding.step)
  end)

  it("contradicts no fact that it shows", function()
    local summary = first(
      "Detected that PyTorch and TorchAudio were compiled with different CUDA versions. PyTorch has CUDA version 11.7 whereas TorchAudio has CUDA version 11.6."
    ).summary
    assert.matches("11.7.*11.6", summary)
    local shown = "Cuda compilation tools, release 12.4, V12.4.131\nNo CMAKE_CUDA_COMPILER could be found."
    assert.matches("A toolkit is installed", first(shown).summary)
  end)

  it("has its fix chosen by who owns the broken part", function()
    local message = "RuntimeError: CUDA error: no kernel image is available for execution on the device"
    local function fix_after(line)
      local fix = first(line .. "\n" .. message).fixes[1]
      return fix.command
    end
    assert.matches(
      "%-%-framework pytorch",
      fix_after 'File "/e/lib/python3.11/site-packages/torch/nn/a.py", line 1'
    )
    assert.matches(
      "^/e/bin/python .*%-%-no%-binary mmcv",
      fix_after 'File "/e/lib/python3.11/site-packages/mmcv/a.py", line 1'
    )
    assert.equal("cudacompat flags", fix_after "./solver")
    assert.matches(
      "TensorRT",
      first("a.cpp:1:10: fatal error: NvInfer.h: No such file or directory").fixes[1].summary
    )
    local isolated =
      "Collecting flash-attn\n  Getting requirements to build wheel ... error\nModuleNotFoundError: No module named 'torch'"
    assert.matches("%-%-no%-build%-isolation flash%-attn$", first(isolated).fixes[1].command)
    assert.equal(
      "not-cuda",
      first("Traceback (most recent call last):\nModuleNotFoundError: No module named 'torch'").code
    )
  end)

  it("has the cure offered that its message states, unless that could load or run something", function()
    local message = "E gpu_compiler.cc:1592] The CUDA linking API did not work. Please use %s to bypass it."
    local fix = first(message:format "XLA_FLAGS=--xla_gpu_force_compilation_parallelism=1").fixes[1]
    assert.same({ XLA_FLAGS = "--xla_gpu_force_compilation_parallelism=1" }, fix.append)
    for _, setting in ipairs { "LD_PRELOAD=a.so", "A_B=$(touch)", "CUDA_LAUNCH_BLOCKING=1" } do
      assert.not_matches("message says", first(message:format(setting)).fixes[1].summary)
    end
  end)

  it("tells Torch7 which CUDA its source compiles with", function()
    local finding =
      first "/c/lib/THC/THCAtomics.cuh(97): error: cannot overload functions distinguished by return type alone"
    assert.matches("only with CUDA 9.2 or earlier", finding.summary)
  end)
end)

describe("a log with its machine", function()
  local UNAVAILABLE = "RuntimeError: Torch is not able to use GPU"

  it("gets one of a message's five causes", function()
    local function causes(findings)
      return lists.filter_map(findings, function(finding)
        return finding.severity == "error" and finding.code
      end)
    end
    assert.same({ "no-gpu" }, causes(here(UNAVAILABLE)))
    local hidden = here(UNAVAILABLE, { env = maps.merged(needs.driver {}, { CUDA_VISIBLE_DEVICES = "-1" }) })
    assert.same({ "gpus-hidden" }, causes(hidden))
    assert.not_matches("Most likely", hidden[1].summary)
  end)

  it("has the environment of its traceback read, and none of it run #once", function()
    local env = needs.toolkit "env-torch-2.6"
    local log = ('File "%s/lib/%s/site-packages/torch/nn/a.py", line 1\nCUDA error: no kernel image is available'):format(
      env,
      system.output { "ls", env .. "/lib" }
    )
    local finding = here(log, { env = needs.driver { gpus = "NVIDIA GeForce RTX 5090:12.0:32768" } })[1]
    assert.matches("^PyTorch 2.6.0 %(cu124%) has no kernels for NVIDIA GeForce RTX 5090", finding.summary)
    assert.matches("torch==", finding.fixes[1].command)
  end)

  it("has the program that had no kernel read #once", function()
    local folder = system.folder()
    system.write(
      folder .. "/k.cu",
      '__global__ void k() {}\nint main() { k<<<1, 1>>>(); puts("CUDA error: no kernel image is available"); return 1; }'
    )
    system.output({
      needs.toolkit "conda-12.9" .. "/bin/nvcc",
      "-include",
      "cstdio",
      "-gencode=arch=compute_70,code=sm_70",
      "k.cu",
    }, { cwd = folder })
    local ran = system.cli(
      { "run", "--gpu", "A100", "--driver", "570.26", "--", "./a.out" },
      { cwd = folder }
    )
    assert.matches("No code in a.out runs on .-A100.-a.out: sm_70", ran.err)
  end)

  it("has the nvcc and the headers of its compiler's line read, and that nvcc not run", function()
    local machine, folder = needs.machine(), system.folder()
    fixtures.toolkit(folder .. "/cuda", "12.4.131")
    system.write(folder .. "/other/include/cusparse.h", "")
    system.write(folder .. "/other/include/cuda_runtime_api.h", "#define CUDART_VERSION 13000\n")
    local log = ('%s/cuda/bin/nvcc -c k.cu\n%s/other/include/cusparse.h(9): error: identifier "cudaEmulation" is undefined'):format(
      folder,
      folder
    )
    local finding = here(log, { machine = machine })[1]
    assert.equal("headers-mixed", finding.code)
    assert.matches(
      "cusparse.h, which a build with CUDA 12.4.131 .* would take from CUDA 13.0",
      finding.summary
    )
  end)
end)

describe("the goal of building #once", function()
  local function doctor(env)
    local machine = needs.machine()
    system.link(needs.toolkit "conda-12.9", machine .. "/opt/cuda-12.9")
    fixtures.toolkit(machine .. "/opt/cuda-13.0", "13.0.88")
    local options = { machine = machine, hide = "/usr/local/include/*", env = env }
    return system.json({ "doctor", "--goal", "build", "--env", needs.toolkit "env-torch-2.6" }, options),
      options
  end

  it("is judged by the nvcc that PyTorch would run, and by the headers that it would get", function()
    local report = doctor { PATH = "/opt/cuda-13.0/bin:/usr/bin:/bin" }
    assert.equal("toolkit-framework-mismatch", report.findings[1].code)
    assert.matches("env %-%-for all", report.findings[1].fixes[1].command)
    local options
    report, options = doctor { PATH = "/opt/cuda-13.0/bin:/usr/bin:/bin", CUDA_HOME = "/opt/cuda-12.9" }
    assert.matches("includes cuda_runtime_api.h, cublas_v2.h, cusparse.h", report.findings[1].summary)
    local settings =
      system.json({ "env", "--for", "pytorch", "--env", needs.toolkit "env-torch-2.6" }, options)
    assert.not_equal("broken", doctor(maps.merged(options.env, settings)).verdict)
  end)

  it("is proved by compiling a few lines", function()
    local options = { machine = needs.machine(), env = {} }
    local words = { "doctor", "--goal", "build", "--toolkit", needs.toolkit "conda-12.9" }
    assert.equal("limited", system.json(words, options).verdict) -- there is no GPU
    options.env.NVCC_APPEND_FLAGS = "-std=c++99"
    assert.matches("cannot compile a few lines", system.json(words, options).findings[1].summary)
  end)

  it("has env say what to install where nothing suits", function()
    local words = { "env", "--for", "pytorch", "--env", needs.toolkit "env-torch-2.6" }
    assert.matches(
      "cuda%-version=12.4 cuda%-nvcc%-impl",
      system.cli(words, { machine = needs.machine() }).err
    )
  end)
end)
