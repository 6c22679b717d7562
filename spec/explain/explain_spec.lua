local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

local messages = require "spec.support.messages"

local function smi(gpu, driver, ceiling)
  return ([[
+-----------------------------------------------------------------------------+
| NVIDIA-SMI %s       Driver Version: %s       CUDA Version: %s     |
|===============================+======================+======================|
|   0  %s    Off  | 00000000:01:00.0  On |                  N/A |
]]):format(driver, driver, ceiling, gpu)
end

local function nvcc(version)
  return ("Cuda compilation tools, release %s, V%s\n"):format(version:match "^%d+%.%d+", version)
end

local function alarms(log, options)
  return reports.alarms(assert(cuda.explain(log, options)))
end

local forms = {
  ["with CRLF, a mark and blank lines"] = function(log)
    return "\239\187\191" .. log:gsub("\n", "\r\n\r\n")
  end,
  ["with colours"] = function(log)
    return (log:gsub("%a+", "\27[1;31m%0\27[0m\27[K"))
  end,
  ["wrapped, with CI's timestamps"] = function(log)
    return (("\n" .. log:gsub("(%S+ +%S+ +%S+) ", "%1\n")):gsub("\n", "\n2026-01-02T03:04:05.6789012Z "))
  end,
  ["wrapped inside words"] = function(log)
    return (log:gsub("[^\n]+", function(line)
      return (line:gsub(("."):rep(80), "%0\n"))
    end))
  end,
  ["on one line"] = function(log)
    return (log:gsub("\n", " "))
  end,
  ["among text that is not UTF-8"] = function(log)
    return "\210\236\179\163 caf\233\n" .. log .. "\n\255\254\128"
  end,
  ["pasted from a web page"] = function(log)
    return (
      log:gsub(
        "[&<>\"']",
        { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }
      )
    )
  end,
  ["with Markdown's escapes"] = function(log)
    return (
      log:gsub("%S+", function(word)
        return not word:find "\\" and word:gsub("[_*]", "\\%0") or nil
      end)
    )
  end,
  ["in UTF-16"] = function(log)
    return "\255\254" .. log:gsub(".", "%0\0")
  end,
}

describe("a message", function()
  for _, case in ipairs(messages) do
    it(("shows %s, in any form: %s"):format(case[1], case[2]:sub(1, 70)), function()
      local plain = alarms(case[2])
      assert.equal(case[1], plain[1])
      for name, form in pairs(forms) do
        assert.same(plain, alarms(form(case[2])), name)
      end
    end)
  end

  it("is found wherever a piece of the log ends", function()
    local message = "\27[31mCUDA error: no kernel image is available for execution on the device\27[0m\n"
    for offset = -1000, 1000, 37 do
      local report = cuda.explain(("x"):rep(2 ^ 18 + offset) .. "\n" .. message .. ("y"):rep(3000))
      assert.same({ "The log says: " .. message:sub(6, -6) }, report.findings[1].evidence)
    end
  end)
end)

describe("the messages of real parts #once", function()
  it("are known for every error of the runtime, by name and by text", function()
    local program = system.folder() .. "/errors"
    local runtime = cuda.find("cudart", { env = needs.toolkit "conda-13.2" }).path
    system.output(
      { "cc", "-x", "c", "-", "-x", "none", runtime, "-Wl,-rpath," .. runtime:match "^(.*)/", "-o", program },
      {
        input = [[
      #include <stdio.h>
      const char *cudaGetErrorName(int), *cudaGetErrorString(int);
      int main(void) { for (int i = 1; i < 1000; i++) printf("%d %s %s\n", i, cudaGetErrorName(i), cudaGetErrorString(i)); }
    ]],
      }
    )
    local known = 0
    for number, name, text in system.output({ program }):gmatch "(%d+) (cudaError%w+) ([^\n]+)" do
      local by_name = alarms("failed with " .. name)[1]
      assert(by_name or name == "cudaErrorNotReady", name)
      if by_name and by_name ~= "cuda-call-failed" then
        assert.same(
          { by_name, by_name },
          { alarms("CUDA error: " .. text)[1], alarms("CUDA error " .. number)[1] },
          name
        )
        known = known + 1
      end
    end
    assert.is_true(known > 40)
  end)

  it("are known for nvcc, ptxas, NVRTC, the loader and CMake", function()
    local bin, folder = needs.toolkit "conda-12.9" .. "/bin/", system.folder()
    local source = system.write(folder .. "/k.cu", "#include <cudnn.h>\n")
    local ptx = system.write(folder .. "/k.ptx", ".version 9.9\n.target sm_80\n")
    local absent = fixtures.library(system.folder() .. "/libcublas.so.11")
    system.write(folder .. "/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(k CUDA)\n")
    for code, words in pairs {
      ["arch-dropped"] = { bin .. "nvcc", "-arch=sm_35", source },
      ["arch-too-new"] = { bin .. "nvcc", "-gencode=arch=compute_110,code=sm_110", source },
      ["arch-list-invalid"] = { bin .. "nvcc", "-arch=sm_8.6", source },
      ["toolkit-ambiguous"] = { bin .. "ptxas", ptx },
      ["toolkit-incomplete"] = { bin .. "nvcc", "-c", source },
      ["host-compiler-missing"] = { "env", "PATH=/nowhere", bin .. "nvcc", source },
      ["library-missing"] = { fixtures.program(folder .. "/program", { needs = { absent } }) },
      ["no-toolkit"] = { needs.program "cmake", "-S", folder, "-B", folder .. "/build" },
    } do
      local result =
        system.run(words, { machine = code ~= "host-compiler-missing" and needs.machine() or nil })
      assert.equal(code, alarms(result.out .. result.err)[1], result.err)
    end
    assert.equal(
      "nvrtc-builtins-missing",
      alarms("nvrtc: error: failed to open libnvrtc-builtins.so.11.8.")[1]
    )
  end)
end)

describe("a log's facts", function()
  local refusal = "nvcc fatal   : Unsupported gpu architecture 'compute_%d'\n"

  it("give Torch7 on CUDA 9.0 the list 7.0+PTX, whatever nvidia-smi shows", function()
    local log = smi("GeForce RTX 2080", "410.79", "10.0")
      .. '-- Found CUDA: /usr/local/cuda (found suitable version "9.0", minimum required is "6.5")\n'
      .. refusal:format(75):rep(3)
    local finding = cuda.explain(log).findings[1]
    assert.same({ "arch-too-new", "7.0+PTX" }, { finding.code, finding.fixes[1].env.TORCH_CUDA_ARCH_LIST })
    assert.equal("The log says, 3 times: " .. refusal:format(75):sub(1, -2), finding.evidence[1])
  end)

  it("tell a target that is too new from one that was dropped, or else both are ranked", function()
    assert.same({ "arch-dropped", "arch-too-new" }, alarms(refusal:format(70)))
    assert.same({ "arch-too-new" }, alarms(nvcc "8.0.61" .. refusal:format(70)))
    assert.same({ "arch-dropped" }, alarms(refusal:format(70), { toolkit = "13.0" }))
    assert.equal("toolkit-ambiguous", alarms(nvcc "12.4.131" .. refusal:format(86))[1])
    assert.equal("cudacompat doctor --goal build", cuda.explain(refusal:format(70)).findings[1].step)
  end)

  it("tell an old driver from none", function()
    local message = "CUDA driver version is insufficient for CUDA runtime version\n"
    assert.same({ "driver-too-old", "driver-missing", "driver-stub-loaded" }, alarms(message))
    assert.same({ "driver-missing" }, alarms(message .. "bash: nvidia-smi: command not found"))
    local report = cuda.explain(message .. smi("Tesla T4", "470.82.01", "11.4") .. nvcc "12.2.140")
    assert.same(
      { { "driver-too-old" }, true },
      { reports.alarms(report), report.findings[1].fixes[1].confirmed }
    )
  end)

  it("tell a CPU build of PyTorch from a GPU that it cannot use", function()
    local message =
      "No CUDA runtime is found, using CUDA_HOME='C:\\Program Files\\NVIDIA GPU Computing Toolkit\\CUDA\\v11.8'\n"
    local report = cuda.explain(message .. "torch                     2.0.1+cpu\n")
    assert.same(
      { { "framework-cpu-only" }, "powershell" },
      { reports.alarms(report), report.findings[1].fixes[1].language }
    )
    assert.equal("driver-missing", alarms(message .. "torch==2.0.1+cu118\n")[1])
    assert.equal(
      "driver-too-old",
      alarms(message .. smi("Tesla T4", "472.12", "11.4") .. "torch 2.5.1+cu121")[1]
    )
  end)

  it("choose a build for the GPU in nvidia-smi's table", function()
    local log = smi("NVIDIA GeForce GTX 1080 Ti", "550.54.14", "12.4")
      .. "rotary-embedding-torch 0.5.3\ntorch  2.8.0+cu128\ntorchvision 0.23.0\ncudaErrorNoKernelImageForDevice"
    for name, form in pairs(maps.without(forms, "wrapped inside words")) do
      assert.matches(
        "torch==2.8.0+cu126",
        cuda.explain(form(log)).findings[1].fixes[1].command,
        1,
        true,
        name
      )
    end
  end)

  it("give R torch's user the bundled build", function()
    local fix = cuda.explain(
      'x Unsupported CUDA version "12.6"\ni Currently supported versions are: "11.7" and "11.8".'
    ).findings[1].fixes[1]
    assert.matches("cu118/0.13.0", fix.command, 1, true)
  end)

  it("put the root cause before its consequences", function()
    assert.same(
      { "driver-library-mismatch" },
      alarms "CUDA error: invalid argument\nTorch is not able to use GPU\nNVRM: API mismatch"
    )
  end)
end)

describe("a log", function()
  it("with nothing known in it is unknown", function()
    for _, log in ipairs {
      "",
      "KeyError: 'label'\n",
      "ImportError: libGL.so.1: cannot open shared object file",
      smi("Tesla T4", "550.54.14", "12.4"),
    } do
      local report = cuda.explain(log)
      assert.same({ "unknown", {} }, { report.verdict, reports.alarms(report) })
    end
    assert.equal(3, system.cli({ "explain" }, { input = "hello" }).status)
  end)

  it("that is cut off is unknown, however sound the machine", function()
    local sound = { gpus = { "A100" }, driver = "580.65.06", toolkit = "12.4", here = true }
    local log = 'Traceback (most recent call last):\n  File "train.py", line 3, in <module>\n    loss.backw'
    assert.equal("unknown", assert(cuda.explain(log, sound)).verdict)
  end)

  it("that is healthy raises no error", function()
    for _, log in ipairs {
      smi("Tesla T4", "550.54.14", "12.4") .. nvcc "12.4.131" .. "torch 2.6.0+cu124\n",
      "-- The CXX compiler identification is GNU 14.2.0\n-- The CUDA compiler identification is NVIDIA 12.2.140\n[100%] Built target k\n",
      "Could not find cuda drivers on your machine, GPU will not be used.\nUnable to register cuDNN factory\nCreated device /job:localhost/replica:0/task:0/device:GPU:0 with 9 MB",
      "k.cu:7:5: warning: unused\n    7 |   if (e == cudaErrorNoDevice) return cudaErrorInsufficientDriver;\n  case CUDA_ERROR_NO_DEVICE:\n[100%] Built target k\n",
      "cudaGetDeviceCount returned 0\nCUDA error: no error\nResult = PASS",
    } do
      local report = cuda.explain(log)
      assert.same({ "ok", {} }, { report.verdict, reports.alarms(report) }, log)
    end
  end)

  it("lets no control character reach the terminal", function()
    local log = "\27]0;title\7 \155 2J \8\8 CUDA error: out of memory \27[2J\0\127\n"
    for _, words in ipairs { { "explain" }, { "explain", "--json" } } do
      local printed = system.cli(words, { input = log }).out
      assert.matches("CUDA error: out of memory", printed)
      assert.not_matches("[^\n -~]", printed)
    end
  end)

  it("is refused at once if it is over the limit, or cannot be read", function()
    local path = system.folder() .. "/huge.log"
    system.output { "truncate", "-s", "1025M", path }
    assert.matches("over the limit of 1 GB", system.cli({ "explain", path }).err)
    assert.matches("Is a directory", system.cli({ "explain", system.scratch }).err)
  end)
end)
