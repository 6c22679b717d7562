-- explain on wordings that have no row of their own, on the weighing of facts, and on where it is run.
local causes = require "cudacompat.explain.causes"
local cuda = require "cudacompat"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local reader = require "cudacompat.explain.reader"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

local function first(log, options)
  return assert(cuda.explain(log, options)).findings[1]
end

describe("a project's own wording", function()
  -- stylua: ignore
  for _, case in ipairs {
    { "framework-cpu-only", "ValueError: Acme was built without CUDA support" },
    { "driver-too-old", "acme: error: the NVIDIA driver is too old; 535.54 or newer is needed" },
    { "gpu-lacks-feature", "RuntimeError: fp8 needs a GPU with compute capability 8.9 or higher", "capability 8.9 or later" },
    { "project-rejects-toolkit", "CMake Error at cmake/gpu.cmake:12 (message):\n  Acme requires CUDA >= 12.8\n\n\n", "CUDA >=12.8" },
    { "no-toolkit", "configure: error: unable to locate nvcc" },
    { "no-kernel-image", "acme: fatal: no kernels for SM 120, which is unsupported in this CUDA build" },
    { "cudnn-mismatch", "Error: cuDNN 8.2 is incompatible with this build" },
    { "nccl-failed", "RuntimeError: NCCL communicator failed during bootstrap" },
    { "library-missing", "Error loading shared library libcublas.so.12: No such file or directory (needed by /app/acme)" },
    { "library-missing", "java.lang.UnsatisfiedLinkError: no cudnn in java.library.path" },
    { "library-missing", "System.DllNotFoundException: Unable to load DLL 'cufft64_11.dll'" },
    { "prerequisite-missing", "ImportError: /lib64/libc.so.6: version `GLIBC_2.34' not found (required by /e/torch/lib/libc10.so)" },
    { "abi-mismatch", "ImportError: DLL load failed while importing _C: The specified procedure could not be found." },
    { "toolchain-known-bad", '/usr/include/stdlib.h(141): error: expected a ";"\nnvcc failed' },
    { "compile-failed", 'solver.cu(40): error: identifier "cusparseScsrmv" is undefined' },
  } do
    it(("shows %s, with a hedge: %s"):format(case[1], case[2]:sub(1, 60)), function()
      local finding = first(case[2])
      assert.equal(case[1], finding.code)
      assert.matches("^Most likely: ", finding.summary)
      assert.matches(case[3] or ".", finding.fixes[1].summary)
    end)
  end
end)

describe("each meaning of a thing and a saying", function()
  local guesses, meanings = require "cudacompat.explain.guesses", require "cudacompat.explain.meanings"
  local wordings = require "spec.support.wordings"

  local function causes_of(wording)
    return (guesses.of({ text = wording[2], rest = "" }, { mentions_cuda = true }) or {}).causes
  end

  it("gives its sample the right cause", function()
    local wrong = lists.filter_map(wordings, function(wording)
      local found = causes_of(wording) or "none"
      return found:match "^[^/ ]*" ~= wording[1] and ("%s: %s"):format(wording[2], found)
    end)
    assert.equal("", table.concat(wrong, "\n"))
  end)

  it("decides some sample #once", function()
    local before, idle = lists.map(wordings, causes_of), {}
    for _, rows in pairs(meanings) do
      for index = 1, #rows do
        local row = table.remove(rows, index)
        local is_missed = lists.any(wordings, function(wording)
          return causes_of(wording) ~= before[lists.position(wordings, wording)]
        end)
        table.insert(rows, index, row)
        idle[#idle + 1] = not is_missed and table.concat(row, " | ") or nil
      end
    end
    assert.equal("", table.concat(idle, "\n"))
  end)
end)

describe("an exact phrase", function()
  it("that is plain data gives its own cause", function()
    for _, row in ipairs(reader.rows()) do
      local said = type(row[1]) == "table" and row[1].causes or row[1]
      for index = 2, type(said) == "string" and #row or 0 do
        local found = lists.map(cuda.explain("x " .. row[index] .. " x").findings, function(finding)
          return finding.code
        end)
        assert(lists.position(found, said:match "^[^/ ]*"), row[index])
      end
    end
  end)
end)

describe("a failure outside the stack", function()
  it("is quoted, and is no verdict on CUDA", function()
    local log =
      "E0000 Unable to register cuDNN factory\nTraceback (most recent call last):\nKeyError: 'label'\n"
    local report = cuda.explain(log)
    assert.same(
      { "unknown", "not-cuda", "harmless-message" },
      { report.verdict, report.findings[1].code, report.findings[2].code }
    )
    assert.matches("KeyError: 'label'", report.findings[1].evidence[1])
  end)

  it("is told from CUDA's in what the real compilers and linker print #once", function()
    local nvcc, folder = needs.toolkit "conda-12.9" .. "/bin/nvcc", system.folder()
    for code, case in pairs {
      ["not-cuda"] = { nvcc, "k.cu", "__global__ void k() { typo(); }" },
      ["compile-failed"] = { nvcc, "k.cu", "int main() { return cudaFutureCall(); }" },
      ["host-compiler-unsupported"] = { "cc", "k.c", "#include <span>" },
      ["abi-mismatch"] = { "c++", "k.cc", "namespace c10 { void gone(); } int main() { c10::gone(); }" },
    } do
      local result =
        system.run { case[1], system.write(folder .. "/" .. case[2], case[3] .. "\n"), "-o", folder .. "/a" }
      assert.equal(code, first(result.err).code, result.err)
    end
  end)
end)

describe("facts", function()
  it("put the error that ended a build before an earlier warning", function()
    local log = "No CUDA runtime is found, using CUDA_HOME='/usr/local/cuda'\n"
      .. "Exception: Installed CUDA version 12.0 does not match the version torch was compiled with 11.7"
    assert.equal("toolkit-framework-mismatch", first(log).code)
  end)

  it("rule out an old driver where it is new enough", function()
    local stated = { driver = "13.0", toolkit = "12.8" }
    assert.equal(
      "program-too-old",
      first("CUDA error 36: API call is not supported in the installed CUDA driver", stated).code
    )
    assert.is_nil(
      reports.finding(
        cuda.explain("CUDA driver version is insufficient for CUDA runtime version", stated),
        "driver-too-old"
      )
    )
  end)

  it("tell what an error from cuInit means", function()
    assert.matches("uvm_disable_hmm=1", first("cuInit returned 3").fixes[1].command)
    assert.equal("forked", first("multiprocessing/pool.py\ncuInit returned 3").code)
    assert.equal("container-misconfigured", first("cuInit failed: CUDA_ERROR_NOT_FOUND").code)
  end)

  it("come from a row of nvidia-smi in any PCI domain", function()
    local row = "|   0  NVIDIA GH200 480GB             On  |   00000009:01:00.0 Off |      0 |\n"
    assert.matches("GH200", cuda.explain(row).stack[1].summary)
  end)

  it("do not make a log ok for a wheel that was built", function()
    assert.not_equal("ok", cuda.explain("Successfully built acme\nCUDA is not available").verdict)
  end)
end)

describe("a fix", function()
  local traceback =
    'File "C:\\app\\python_embeded\\Lib\\site-packages\\torch\\cuda\\__init__.py", line 1\nAssertionError: Torch not compiled with CUDA enabled'

  it("uses the log's own interpreter, and is confirmed only with the GPU and the driver", function()
    local fix = first(traceback).fixes[1]
    assert.matches("C:\\app\\python_embeded\\python.exe -m pip install torch==", fix.command, 1, true)
    assert.is_false(fix.confirmed)
    assert.is_true(first(traceback, { gpus = { "RTX 3090" }, driver = "581.15" }).fixes[1].confirmed)
  end)

  it("never tells Windows of LD_LIBRARY_PATH", function()
    for key, cause in pairs(causes) do
      assert.not_matches("LD_LIBRARY_PATH", cause.windows or cause.try or "", 1, true, key)
    end
    for _, case in ipairs(require "spec.support.messages") do
      local printed = require("dkjson").encode(
        lists.map(cuda.explain(case[2], { os = "windows" }).findings, function(finding)
          return finding.fixes
        end)
      )
      assert.not_matches("LD_LIBRARY_PATH", printed)
    end
  end)
end)

describe("a report", function()
  it("counts a line that is repeated without end", function()
    local lines = {}
    for index = 1, 5000 do
      lines[index] = ("step %d: CUDA error: out of memory (cudaErrorMemoryAllocation)"):format(index)
    end
    assert.matches("5000 times", first(table.concat(lines, "\n")).evidence[1])
  end)

  it("in Markdown hides names, and keeps the log's text as text", function()
    local log = "ann@node7:~$ /home/ann/x: ``` <script> @everyone [a](b) CUDA error: out of memory"
    local printed = system.cli({ "explain", "--markdown" }, { input = log }).out
    assert.not_matches("ann", printed:gsub("cannot", ""))
    assert.not_matches("node7", printed)
    assert.matches("\n````text\n[^`]*```[^`]*<script>[^`]*\n````", printed)
    assert.matches(
      "^### cudacompat .*: broken",
      system.cli({ "check", "--markdown", "--gpu", "6.1", "--toolkit", "13.0" }).out
    )
  end)
end)

describe("a function of CUDA's that a link lacks", function()
  it("is first put down to the link's own libraries", function()
    for _, name in ipairs { "cudaMalloc", "cuInit", "cublasCreate_v2" } do
      local finding =
        cuda.explain(("main.c:(.text+0x1a): undefined reference to `%s'"):format(name)).findings[1]
      assert.matches("^Most likely: The link does not name", finding.summary)
    end
  end)
end)
