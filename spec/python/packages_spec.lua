-- doctor on packages that are built here, so that the real loader can say what loads.
local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

describe("an environment's packages", function()
  local env, site, options

  local function library(path, code, ...)
    local source = system.write(system.folder() .. "/a.c", code)
    system.make_folder((site .. "/" .. path):match "^(.*)/")
    system.output {
      "cc",
      "-shared",
      "-fPIC",
      source,
      "-o",
      site .. "/" .. path,
      "-Wl,--no-as-needed",
      "-Wl,-soname," .. path:match "[^/]*$",
      ...,
    }
    return site .. "/" .. path
  end

  -- Records the files that lie in `folder` now.
  local function record(name, version, folder, requires)
    local info, lines = ("%s/%s-%s.dist-info/"):format(site, name, version), {}
    for index, text in ipairs(requires or {}) do
      lines[index] = "Requires-Dist: " .. text .. "\r\n"
    end
    system.write(
      info .. "METADATA",
      "Name: " .. name .. "\r\n" .. table.concat(lines) .. "\r\nRequires-Dist: prose\r\n"
    )
    system.write(info .. "INSTALLER", "uv\n")
    system.write(
      info .. "RECORD",
      system.output({ "find", folder, "-type", "f", "-printf", "%p,sha256=x,%s\r\n" }, { cwd = site })
    )
  end

  local function extension(code, ...)
    system.write(site .. "/addon/__init__.py", "from . import ops\n")
    system.write(site .. "/addon/ops.py", "pass\n")
    library("addon/_C.so", code, site .. "/torch/lib/libc10.so", ...)
    record("addon", "1.0", "addon")
  end

  local function doctor(...)
    return (system.json({ "doctor", "--env", env, "--gpu", "A100", "--driver", "580.65.06", ... }, options))
  end

  local function first()
    local finding = doctor().findings[1] or {}
    return { finding.code, finding.severity }, finding
  end

  before_each(function()
    env, options = system.folder "it's my env", { env = {} }
    site = env .. "/lib/python3.12/site-packages"
    system.link("lib", env .. "/lib64")
    system.write(site .. "/torch/version.py", "__version__ = '2.6.0+cu124'\ncuda = '12.4'\n")
    system.write(site .. "/torch/__init__.py", "import needed_module\nfrom torch.nn import (\n  linear,\n)\n")
    system.write(site .. "/torch/nn/linear.py", "pass\n")
    system.write(site .. "/torch/nn/rare.py", "pass\n")
    local c10 = library("torch/lib/libc10.so", "int tensor(void) { return 1; }")
    library(
      "torch/_C.cpython-312.so",
      "int tensor(void); int PyInit(void); int f(void) { return tensor() + PyInit(); }",
      c10,
      "-Wl,-rpath,$ORIGIN/lib"
    )
    record(
      "torch",
      "2.6.0",
      "torch",
      { "needed-module", "other>=2", 'absent; sys_platform == "win32"', 'unasked; extra == "x"' }
    )
    system.write(site .. "/needed_module-1.0.dist-info/METADATA", "")
    system.write(site .. "/other-2.0.dist-info/METADATA", "")
  end)

  it("are fine where the records and the symbols agree", function()
    extension "int tensor(void); int f(void) { return tensor(); }"
    assert.same({ "ok", {} }, { doctor().verdict, reports.alarms(doctor()) })
  end)

  it("are broken by an extension's symbol that the framework lacks, as the loader says", function()
    extension "int newer(void); int f(void) { return newer(); }"
    local said, finding = first()
    assert.same({ "abi-mismatch", "error" }, said)
    assert.matches("needs the symbol newer", finding.evidence[1])
    local loader = system.run(
      { "ldd", "-r", site .. "/addon/_C.so" },
      { env = { LD_LIBRARY_PATH = site .. "/torch/lib" } }
    )
    assert.matches("undefined symbol: newer", loader.out .. loader.err)
    assert.matches(
      "^uv pip install .* %-%-reinstall %-%-no%-deps addon %-%-exclude%-newer=%S* && uv pip install .* %-%-exclude%-newer=2025%-03%-26T00:00:00Z torch==2.6.0 addon$",
      finding.fixes[1].command
    )
    assert.matches(
      "^uv pip install %-%-python '.*' %-%-upgrade%-package=addon torch==2.6.0 addon$",
      finding.fixes[2].command
    )
  end)

  describe("from elsewhere than an index", function()
    local BROKEN = "int newer(void); int f(void) { return newer(); }"

    local function commands()
      return table.concat(
        lists.filter_map(select(2, first()).fixes, function(fix)
          return fix.command
        end),
        "\n"
      )
    end

    local function came_from(origin)
      local info = site .. "/addon-1.0.dist-info/"
      system.write(info .. "direct_url.json", require("dkjson").encode(origin))
      system.write(
        info .. "RECORD",
        system.read(info .. "RECORD") .. "\naddon-1.0.dist-info/direct_url.json,,\n"
      )
    end

    it("are built again from their folder, and are never asked for by name", function()
      local source = system.folder "my src"
      extension(BROKEN)
      came_from { url = "file://" .. source:gsub(" ", "%%20"), dir_info = {} }
      assert.matches("--no-build-isolation '" .. source .. "'", commands(), 1, true)
      assert.not_matches("addon", commands())
    end)

    it("are built again from their commit", function()
      extension(BROKEN)
      came_from { url = "https://example.org/a.git", vcs_info = { vcs = "git", commit_id = "0a1b" } }
      assert.matches("git+https://example.org/a.git@0a1b", commands(), 1, true)
      assert.not_matches("addon", commands())
    end)

    for name, url in pairs { gone = "file:///no/such/folder", secret = "https://a:hunter2@example.org/a.whl" } do
      it("get no command if their source is " .. name, function()
        extension(BROKEN)
        came_from { url = url, dir_info = {} }
        assert.same({ "abi-mismatch", "error" }, (first()))
        assert.equal("", commands())
        assert.not_matches("hunter2", system.cli({ "snapshot", "--env", env }).out)
      end)
    end

    it("are not reinstalled by name when they are damaged", function()
      extension ""
      record("addon", "1.0", "addon", { "torch" })
      came_from { url = "file:///no/such/folder", dir_info = {} }
      system.write(site .. "/addon/_C.so", system.read(site .. "/addon/_C.so"):sub(1, -3000))
      assert.same({ "package-damaged", "" }, { first()[1], commands() })
    end)

    it("are judged in their own folder if they are editable", function()
      local source = system.folder "project"
      extension(BROKEN)
      system.output { "mv", site .. "/addon", source }
      system.write(site .. "/__editable__.addon-1.0.pth", source .. "\n")
      system.write(site .. "/addon-1.0.dist-info/top_level.txt", "addon\n")
      system.write(site .. "/addon-1.0.dist-info/RECORD", "__editable__.addon-1.0.pth,,\n")
      came_from { url = "file://" .. source, dir_info = { editable = true } }
      assert.same({ "abi-mismatch", "error" }, (first()))
      assert.matches("-e " .. source, commands(), 1, true)
    end)

    for name, removed in pairs { ["no RECORD"] = "/RECORD", ["no records at all"] = "" } do
      it("are judged with " .. name, function()
        extension(BROKEN)
        system.output { "rm", "-r", site .. "/addon-1.0.dist-info" .. removed }
        assert.same({ "broken", "abi-mismatch" }, { doctor().verdict, first()[1] })
      end)
    end

    it("are built again from the folder that setup.py develop was run in", function()
      local source = system.make_folder(system.folder "project" .. "/src")
      extension(BROKEN)
      system.output { "rm", "-r", site .. "/addon-1.0.dist-info" }
      system.output { "mv", site .. "/addon", source }
      system.write(source .. "/addon.egg-info/PKG-INFO", "Name: addon\nVersion: 1.0\n")
      system.write(site .. "/addon.egg-link", source .. "\n../")
      assert.matches("%-e %S*/project$", commands())
    end)

    it("are unknown in a zipped egg", function()
      extension(BROKEN)
      local script = '"$0" -qrm addon-1.0-py3.12-linux-x86_64.egg addon && rm -r addon-1.0.dist-info'
      system.output({ "sh", "-c", script, needs.program "zip" }, { cwd = site })
      assert.same({ "unknown", "binary-unknown" }, { doctor().verdict, first()[1] })
    end)

    it("are judged if setup.py left an egg", function()
      local egg = system.make_folder(site .. "/addon-1.0-py3.12-linux-x86_64.egg")
      extension(BROKEN)
      system.output { "rm", "-r", site .. "/addon-1.0.dist-info" }
      system.output { "mv", site .. "/addon", egg }
      system.write(egg .. "/EGG-INFO/top_level.txt", "addon\n")
      assert.same({ "abi-mismatch", "" }, { first()[1], commands() })
    end)
  end)

  it("are judged as the loader does where libraries have no section table", function()
    local function strip_sections(path)
      local bytes = system.read(path)
      system.write(
        path,
        bytes:sub(1, 40) .. ("\0"):rep(8) .. bytes:sub(49, 60) .. ("\0"):rep(4) .. bytes:sub(65)
      )
    end
    local c10 = site .. "/torch/lib/libc10.so"
    local whole = system.read(c10)
    for symbol, verdict in pairs { tensor = "ok", newer = "broken" } do
      system.write(c10, whole) -- the linker needs its sections
      extension(("int %s(void); int f(void) { return %s(); }"):format(symbol, symbol))
      strip_sections(c10)
      strip_sections(site .. "/addon/_C.so")
      local loader = system.run(
        { "ldd", "-r", site .. "/addon/_C.so" },
        { env = { LD_LIBRARY_PATH = site .. "/torch/lib" } }
      )
      assert.equal(verdict == "broken", (loader.out .. loader.err):find "undefined symbol" ~= nil)
      assert.equal(verdict, doctor().verdict)
    end
  end)

  it("are blamed for what their own library lacks, and not for that library", function()
    local own = library("addon/libcodec.so", "", library("elsewhere/libavutil.so.56", ""))
    extension("", own)
    assert.matches("this system lacks libavutil.so.56", select(2, first()).summary)
  end)

  it("belong to the framework that they import, where nothing else names it", function()
    system.write(site .. "/addon/__init__.py", "import torch\n")
    library("addon/libaddon_cuda118.so", "", library("elsewhere/libcudart.so.11.0", ""))
    record("addon", "1.0", "addon")
    assert.matches("has no library for the CUDA of PyTorch", select(2, first()).summary)
  end)

  it("are named rightly after an interrupted pip, whose leftovers alone mean nothing", function()
    extension ""
    local aside = site .. "/~ddon-1.0.dist-info"
    system.output { "mv", site .. "/addon-1.0.dist-info", aside }
    os.remove(site .. "/addon/ops.py")
    assert.matches("%-%-no%-deps addon==1.0$", select(2, first()).fixes[1].command)
    system.output { "mv", site .. "/addon", site .. "/~ddon" }
    assert.same({ "ok", {} }, { doctor().verdict, reports.alarms(doctor()) })
  end)

  it("are named where a companion's folder has no record", function()
    system.write(site .. "/torchvision/__init__.py", "from . import utils\n")
    system.make_folder(site .. "/torchvision.libs")
    local report = doctor()
    assert.same({ "unknown", "package-damaged" }, { report.verdict, report.findings[1].code })
    assert.matches(" torchvision==0.21.0$", report.findings[1].fixes[1].command)
    system.make_folder(site .. "/torchvision-0.21.0.egg-info")
    assert.equal("ok", doctor().verdict)
  end)

  it("get the wheel of NVIDIA's that their framework's extra pins", function()
    system.output { "sh", "-c", 'rm -r "$0"/torch*', site }
    library("onnxruntime/capi/libonnxruntime_providers_cuda.so", "", library("elsewhere/libcublas.so.12", ""))
    record("onnxruntime_gpu", "1.23.2", "onnxruntime", { 'nvidia-cublas-cu12==12.5.3.2; extra == "cuda"' })
    assert.matches(" nvidia%-cublas%-cu12==12.5.3.2 ", select(2, first()).fixes[1].command)
  end)

  it("may extend TensorFlow", function()
    system.output { "sh", "-c", 'rm -r "$0"/torch*', site }
    local own = library("tensorflow/libtensorflow_framework.so.2", "")
    library("tensorflow/python/_pywrap_tensorflow_internal.so", "", own, "-Wl,-rpath,$ORIGIN/..")
    system.write(site .. "/tensorflow/__init__.py", "pass\n")
    record("tensorflow", "2.19.1", "tensorflow")
    system.write(site .. "/addon/__init__.py", "pass\n")
    library("addon/_ops.so", "int newer(void); int f(void) { return newer(); }", own)
    record("addon", "1.0", "addon")
    assert.matches("built for another TensorFlow", reports.finding(doctor(), "abi-mismatch").summary)
  end)

  it("keep their framework where another release of a companion was copied over the right one", function()
    system.write(site .. "/torchaudio/__init__.py", "pass\n")
    local c10 = site .. "/torch/lib/libc10.so"
    library("torchaudio/libtorchaudio.so", "", c10)
    record("torchaudio", "2.6.0", "torchaudio", { "torch==2.6.0" })
    library(
      "torchaudio/libtorchaudio.so",
      "char big[9999] = { 1 }; int older(void); int f(void) { return older(); }",
      c10
    )
    record("torchaudio", "2.5.1", "torchaudio", { "torch==2.5.1" })
    local findings = doctor().findings
    assert.matches("%-%-reinstall %-%-no%-deps torchaudio==2.6.0$", findings[1].fixes[1].command)
    for _, finding in ipairs(findings) do
      for _, fix in ipairs(finding.fixes) do
        assert.not_matches("torch==2.5.1", fix.command or "", 1, true)
      end
    end
  end)

  it("get all the wheels that a file links to, on the path of a framework that looks nowhere else", function()
    system.output { "sh", "-c", 'rm -r "$0"/torch*', site }
    system.write(site .. "/cupy/_version.py", "__version__ = '12.3.0'\n")
    local cudart, cublas = library("elsewhere/libcudart.so.12", ""), library("elsewhere/libcublas.so.12", "")
    library("cupy/_core/core.cpython-312.so", "", cudart, cublas)
    library("cupy_backends/cuda/libs/cusolver.cpython-312.so", "", library("elsewhere/libcusolver.so.11", ""))
    record("cupy_cuda12x", "12.3.0", "cupy")
    local fix = select(2, first()).fixes[1]
    assert.matches(" nvidia%-cuda%-runtime%-cu12 nvidia%-cublas%-cu12 ", fix.command)
    assert.equal(
      ("%s/nvidia/cuda_runtime/lib:%s/nvidia/cublas/lib"):format(site, site),
      fix.env.LD_LIBRARY_PATH
    )

    os.remove(site .. "/elsewhere/libcusolver.so.11")
    options.env.LD_LIBRARY_PATH = site .. "/elsewhere"
    assert.matches("libcusolver.so.11 is not installed", select(2, first()).summary)
  end)

  it("are not broken by a file that their import need not load", function()
    library("addon/_ffmpeg.so", "", library("elsewhere/libavcodec.so.60", ""))
    extension ""
    assert.equal("ok", doctor().verdict)
  end)

  it("name the version of glibc that is lacking", function()
    local script = system.write(system.folder() .. "/map", "GLIBC_9.99 { global: future; };")
    extension(
      "int future(void); int f(void) { return future(); }",
      library("elsewhere/libm.so.6", "int future(void) { return 0; }", "-Wl,--version-script," .. script)
    )
    local said, finding = first()
    assert.same({ "prerequisite-missing", "error" }, said)
    assert.matches("GLIBC_9.99", finding.summary)
  end)

  it("blame LD_LIBRARY_PATH where they load without it", function()
    options.env.LD_LIBRARY_PATH = library("elsewhere/libc10.so", ""):match "^(.*)/"
    local said, finding = first()
    assert.same({ { "library-shadowed", "error" }, { "LD_LIBRARY_PATH" } }, { said, finding.fixes[1].unset })
  end)

  it("need their build for the framework's CUDA, among several", function()
    library("addon/libaddon_cuda118.so", "", site .. "/torch/lib/libc10.so")
    extension ""
    assert.matches("has no library for the CUDA of PyTorch", select(2, first()).summary)
    library("addon/libaddon_cuda124.so", "", site .. "/torch/lib/libc10.so")
    extension ""
    assert.equal("ok", doctor().verdict)
  end)

  it("are broken by a lost file only if the import is certain to need it", function()
    os.remove(site .. "/torch/nn/rare.py")
    assert.same({ "unknown", { "package-damaged", "warning" } }, { doctor().verdict, (first()) })
    os.remove(site .. "/torch/nn/linear.py")
    local said, finding = first()
    assert.same({ "package-damaged", "error" }, said)
    assert.matches("--reinstall --no-deps torch==2.6.0", finding.fixes[1].command, 1, true)
  end)

  it("are broken by a lost requirement only if the import is certain to need it", function()
    system.output { "rm", "-r", site .. "/other-2.0.dist-info" }
    assert.equal("unknown", doctor().verdict)
    system.output { "rm", "-r", site .. "/needed_module-1.0.dist-info" }
    assert.same({ "package-mismatch", "error" }, (first()))
  end)

  it("do without an __init__.py that nothing takes a name from", function()
    system.write(site .. "/torch/nn/__init__.py", "pass\n")
    record("torch", "2.6.0", "torch")
    os.remove(site .. "/torch/nn/__init__.py")
    assert.equal("unknown", doctor().verdict)
  end)

  it("do without the __init__.py of a second top-level package too", function()
    system.write(site .. "/addonx/__init__.py", "pass\n")
    extension ""
    system.write(site .. "/addon/__init__.py", "import addonx\n")
    record("addon", "1.0", "addonx")
    local own = system.output({ "find", "addon", "-type", "f", "-printf", "%p,,%s\n" }, { cwd = site })
    local path = site .. "/addon-1.0.dist-info/RECORD"
    system.write(path, system.read(path) .. "\n" .. own .. "\n")
    os.remove(site .. "/addonx/__init__.py")
    assert.equal(0, system.run({ "python3", "-B", "-c", "import addon" }, { cwd = site }).status)
    assert.equal("unknown", doctor().verdict)
  end)

  it("do without a module that their package has a substitute for", function()
    system.write(site .. "/addon/fast.py", "pass\n")
    extension ""
    system.write(
      site .. "/addon/__init__.py",
      "try:\n  import addon.fast\nexcept ImportError:\n  fast = None\nfrom addon import fast\n"
    )
    record("addon", "1.0", "addon")
    os.remove(site .. "/addon/fast.py")
    assert.equal(0, system.run({ "python3", "-B", "-c", "import addon" }, { cwd = site }).status)
    assert.equal("unknown", doctor().verdict)
  end)

  it("are only in doubt without a compiled module that no import statement names", function()
    local path = library("addon/lib/_addon.so", "")
    library("addon/image.so", "", site .. "/torch/lib/libc10.so")
    extension ""
    os.remove(path)
    assert.equal("unknown", doctor().verdict)
    os.remove(site .. "/addon/_C.so")
    assert.equal("broken", doctor().verdict)
  end)

  it("get one fix where several parts of a framework lack the same package", function()
    for _, name in ipairs { "jaxlib", "jax" } do
      system.write(site .. "/" .. name .. "/__init__.py", "import numpy\n")
      record(name, "0.10.2", name, { "numpy>=2.0" })
    end
    local errors = lists.filter(doctor().findings, function(finding)
      return finding.summary:find "requires numpy"
    end)
    assert.matches("'numpy>=2.0'", errors[1].fixes[1].command, 1, true)
  end)

  it("are broken by a truncated library even where the import would catch an error", function()
    local path = library("nvidia/cufile/lib/libcufile.so.0", "int file(void) { return 1; }")
    record("nvidia_cufile_cu12", "1.9.1", "nvidia/cufile")
    library("torch/lib/libtorch_global_deps.so", "")
    system.write(
      site .. "/torch/__init__.py",
      'libs = [\n  ("cufile", "libcufile.so.*[0-9]"),\n]\n_preload_cuda_deps(required=False)\n'
    )
    record("torch", "2.6.0", "torch")
    for _, case in ipairs { { size = "3000", crashes = true }, { size = "0", crashes = false } } do
      system.output { "truncate", "-s", case.size, path }
      local catching = "import ctypes, sys\ntry: ctypes.CDLL(sys.argv[1])\nexcept OSError: pass"
      assert.equal(case.crashes, system.run({ "python3", "-c", catching, path }).status ~= 0)
      assert.equal(case.crashes and "broken" or "limited", doctor().verdict)
      assert.equal("package-damaged", first()[1])
    end
  end)

  it("are in doubt where a program may preload a library that has changed", function()
    local path = library("nvidia/curand/lib/libcurand.so.10", "")
    record("nvidia_curand_cu12", "10.3.5.147", "nvidia/curand")
    system.output { "truncate", "-s", "3000", path }
    assert.equal("limited", doctor().verdict)
    library("onnxruntime/capi/libonnxruntime_providers_cuda.so", "")
    record("onnxruntime_gpu", "1.23.2", "onnxruntime")
    assert.matches("preloads NVIDIA's wheels", reports.finding(doctor(), "package-damaged").evidence[2])
  end)

  describe("beside a framework that opens cuDNN once it meets a GPU", function()
    local graph, ops, other

    before_each(function()
      system.output { "sh", "-c", 'rm -r "$0"/torch*', site }
      graph = library("nvidia/cudnn/lib/libcudnn_graph.so.9", "int graph(void) { return 1; }")
      local calling, beside = "int graph(void); int f(void) { return graph(); }", "-Wl,-rpath,$ORIGIN"
      ops = library("nvidia/cudnn/lib/libcudnn_ops.so.9", calling, graph, beside)
      library("nvidia/cudnn/lib/libcudnn_cnn.so.9", calling, graph, ops, beside)
      local cudnn = library("nvidia/cudnn/lib/libcudnn.so.9", "")
      record("nvidia_cudnn_cu12", "9.10.2.21", "nvidia/cudnn")
      library("onnxruntime/capi/libonnxruntime_providers_cuda.so", "", cudnn)
      library("onnxruntime/capi/onnxruntime_pybind11_state.so", "")
      record("onnxruntime_gpu", "1.23.2", "onnxruntime")
      other = library("elsewhere/libcudnn_graph.so.9", ""):match "^(.*)/"
      options.env.LD_LIBRARY_PATH = site .. "/nvidia/cudnn/lib:" .. other
    end)

    local function of_cudnn_parts(report)
      return lists.filter(report.findings, function(finding)
        return finding.code == "library-missing" and finding.summary:find "^libcudnn_"
      end)
    end

    it("are broken once by its truncated core, which only a reinstall mends", function()
      system.output { "truncate", "-s", "3000", graph }
      local findings = of_cudnn_parts(doctor())
      assert.same({ 1, "error", 1 }, { #findings, findings[1].severity, #findings[1].fixes })
      assert.matches("%-%-reinstall .*nvidia%-cudnn%-cu12==9.10.2.21$", findings[1].fixes[1].command)
    end)

    it("are broken by its truncated library, though a toolkit has another", function()
      local path = site .. "/nvidia/cudnn/lib/libcudnn.so.9"
      library(
        "onnxruntime/capi/libonnxruntime_providers_cuda.so",
        "",
        path,
        "-Wl,-rpath,$ORIGIN/../../nvidia/cudnn/lib"
      )
      record("onnxruntime_gpu", "1.23.2", "onnxruntime")
      system.output { "truncate", "-s", "3000", path }
      options.env = { CUDA_HOME = fixtures.toolkit(system.folder(), "12.4.131") }
      fixtures.library(options.env.CUDA_HOME .. "/lib64/libcudnn.so.9")
      assert.same({ "library-missing", "error" }, (first()))
    end)

    it("are only limited where its other parts cannot load", function()
      for _, spoil in ipairs { { "truncate", "-s", "3000", ops }, { "rm", graph } } do
        system.output(spoil)
        local report = doctor()
        assert.equal("warning", of_cudnn_parts(report)[1].severity)
        assert.not_equal("broken", report.verdict)
      end
    end)
  end)

  it("let JAX take another release's CUPTI, unless that is too old for it", function()
    library("jax_cuda12_plugin/_linalg.so", "")
    record("jax_cuda12_plugin", "0.10.2", "jax_cuda12_plugin")
    for soname, is_lacking in pairs { ["libcupti.so.13"] = false, ["libcupti.so.11.2"] = true } do
      options.env.LD_LIBRARY_PATH = site .. "/" .. soname
      system.link(library(soname .. "/" .. soname, ""), options.env.LD_LIBRARY_PATH .. "/libcupti.so")
      local said = system.cli({ "doctor", "--env", env, "--gpu", "A100", "--json" }, options).out
      assert.equal(is_lacking, said:find("libcupti.so.12", 1, true) ~= nil)
    end
  end)

  it("are in doubt where a package that they require lacks what it requires", function()
    system.write(site .. "/other-2.0.dist-info/METADATA", "Requires-Dist: needed.module>=2\n")
    assert.matches("other requires needed%-module>=2, and has 1.0", select(2, first()).summary)
  end)

  it("are named, and cause no crash, where their records are unreadable", function()
    local info = site .. "/torch-2.6.0.dist-info/"
    for _, spoil in ipairs {
      'printf "\\0\\377" >"$0"RECORD',
      'rm "$0"RECORD; mkdir "$0"RECORD',
      'rmdir "$0"RECORD; mkfifo "$0"RECORD',
    } do
      system.output { "sh", "-c", spoil, info }
      assert.matches("The RECORD of torch 2.6.0 cannot be read", select(2, first()).summary)
    end
  end)

  it("give the same report from a snapshot, whoever opens it", function()
    extension "int newer(void); int f(void) { return newer(); }"
    local rule =
      'return { version = 1, rules = { function(_, r) if r.user == "ann" then return "deny", "not Ann" end end } }'
    local policy = system.write(system.folder() .. "/policy.lua", rule)
    options.env.USER = "ann"
    local saved =
      system.write(system.folder() .. "/s.json", system.cli({ "snapshot", "--env", env }, options).out)
    local here = system.json({ "doctor", "--env", env, "--policy", policy }, options)
    assert.truthy(reports.finding(here, "policy-denied"))
    assert.same(
      here,
      (system.json({ "doctor", "--snapshot", saved, "--policy", policy }, { env = { USER = "bob" } }))
    )
  end)

  it("are judged in ./.venv, without running them", function()
    os.remove(site .. "/torch/nn/linear.py")
    system.write(env .. "/pyvenv.cfg", "home = /usr/bin\n")
    options.cwd = system.folder()
    system.link(env, options.cwd .. "/.venv")
    assert.equal("package-damaged", system.json({ "doctor" }, options).findings[1].code)
    assert.equal(2, system.cli({ "doctor", "--import" }, options).status)
    assert.equal(2, system.cli({ "doctor", "--env", env, "--import", "--untrusted" }, options).status)
  end)

  it("decide which toolkit `env` exports, and stay in `check --snapshot`", function()
    options.env.CUDA_HOME = fixtures.toolkit(system.folder(), "13.0.88")
    assert.not_matches(
      "13%.",
      system.cli({ "env", "--env", env, "--gpu", "8.0" }, options).err:match "^cudacompat: for CUDA %S*" or ""
    )
    local report = cuda.check { snapshot = cuda.snapshot { env = env }, gpus = { "RTX 5090" } }
    assert.equal("no-kernel-image", report.findings[1].code)
  end)

  describe("with --import", function()
    local function python(source)
      system.write(site .. "/torch/__init__.py", source)
      record("torch", "2.6.0", "torch")
      fixtures.script(
        env .. "/bin/python",
        ('#!/bin/sh\nPYTHONPATH="%s" exec %s "$@"'):format(site, needs.toolkit "uv" .. "/bin/python")
      )
    end

    it("outrank the prediction, both ways", function()
      options.env.LD_LIBRARY_PATH = library("elsewhere/libc10.so", ""):match "^(.*)/"
      python "pass\n"
      assert.same({ "broken", "ok" }, { doctor().verdict, doctor("--import").verdict })
      options.env.LD_LIBRARY_PATH = nil
      python "raise ImportError('libcudnn.so.9: cannot open shared object file: No such file or directory')\n"
      assert.same({ "ok", "library-missing" }, { doctor().verdict, doctor("--import").findings[1].code })
    end)

    it("that crashes is broken, and that hangs is unknown", function()
      python "import os; os.abort()\n"
      assert.same({ "import-failed" }, reports.alarms(doctor "--import"))
      python "import time; time.sleep(60)\n"
      assert.equal("unknown", doctor("--import", "--timeout", "1").verdict)
    end)
  end)
end)

describe("a fix for a framework", function()
  local function fix_of(snapshot)
    snapshot.version = 1
    return lists.find(cuda.doctor({ snapshot = snapshot }).findings[1].fixes, function(fix)
      return fix.summary:find "^Install" and not fix.summary:find "driver %d"
    end)
  end

  local function torch(version, build, more)
    more.frameworks = { { name = "pytorch", version = version, build = build, path = "/e/torch" } }
    more.gpus, more.driver = more.gpus or { { name = "A100" } }, more.driver or { version = "550.54.14" }
    more.toolkits = {}
    return more
  end

  it("is the nearest version that fits, with its companions", function()
    local packages = {
      { name = "torch", version = "2.16.0", framework = "pytorch" },
      { name = "torchvision", version = "0.29.2", extends = "pytorch" },
    }
    assert.matches(
      "torch==2.14.1%+cu126 torchvision==0.29.1%+cu126 %-%-index%-url",
      fix_of(torch("2.16.0", "cu132", { packages = packages })).command
    )
  end)

  it("has a wheel for the environment's Python", function()
    local snapshot =
      torch("2.6.0", "cu124", { gpus = { { name = "K80" } }, driver = { version = "470.256.02" } })
    assert.matches("2.6.0%+cu118", fix_of(snapshot).command)
    snapshot =
      torch("2.4.1", "cu121", { gpus = { { name = "RTX 5090" } }, driver = { version = "580.65.06" } })
    assert.matches("2.7.1", fix_of(snapshot).command)
    snapshot.environment = { python_version = "3.8" }
    assert.is_nil(fix_of(snapshot))
  end)

  it("is in the words of conda or pixi where they installed it", function()
    local snapshot = torch(
      "2.9.0",
      "cu130",
      { packages = { { name = "pytorch", version = "2.9.0", framework = "pytorch", conda = true } } }
    )
    snapshot.environment = { path = "/p/.pixi/envs/default", conda = "mamba" }
    assert.matches(
      "^mamba install %-y %-p /p/.* 'pytorch=%*=cuda%*' 'cuda%-version>=11.0,<=12.9'$",
      fix_of(snapshot).command
    )
    snapshot.environment.conda, snapshot.environment.project = "pixi", "/p"
    assert.matches("^pixi add %-%-manifest%-path /p 'pytorch", fix_of(snapshot).command)
  end)

  it("goes back to the framework's own time, with a pip that can", function()
    for version, start in pairs {
      ["26.0"] = "^python %-m pip install %-%-force%-reinstall",
      ["25.0"] = "^[^&]* 'pip>=26' && ",
    } do
      local snapshot = torch("2.6.0", "cu124", {
        packages = {
          { name = "torch", version = "2.6.0", framework = "pytorch" },
          {
            name = "addon",
            version = "1.0",
            extends = "pytorch",
            failure = { kind = "symbol", symbol = "newer" },
          },
        },
        environment = { path = "/e", installer = "pip", pip_version = version },
      })
      assert.matches("from before 2025-03-26", fix_of(snapshot).summary, 1, true)
      assert.matches(start .. ".* %-%-uploaded%-prior%-to=2025%-03%-26T", fix_of(snapshot).command)
    end
  end)

  it("removes a wheel only once conda has found its replacement", function()
    local failure = { kind = "symbol", symbol = "newer" }
    local snapshot = torch("2.6.0", "cu124", {
      packages = {
        { name = "pytorch", version = "2.6.0", framework = "pytorch", conda = true },
        { name = "addon", version = "1.0", extends = "pytorch", failure = failure },
      },
      environment = { path = "/e", conda = "mamba" },
    })
    assert.matches(
      "^mamba install [^&]* addon %-%-dry%-run && [^&]* uninstall %-y addon && mamba install",
      fix_of(snapshot).command
    )
  end)

  it("does not take from another framework the cuDNN that it needs", function()
    local function need(range, unmet)
      return {
        {
          name = "nvidia-cudnn-cu12",
          range = range,
          installed = "9.29.0",
          unmet = unmet,
          gpu = true,
          nvidia = true,
        },
      }
    end
    local packages = {
      { name = "torch", version = "2.6.0", framework = "pytorch", needs = need("==9.1.0.70", true) },
      { name = "jax-cuda12-plugin", version = "0.10.2", framework = "jax", needs = need ">=9.8" },
    }
    assert.is_nil(fix_of(torch("2.6.0", "cu124", { packages = packages })))
  end)

  it("is NVIDIA's own wheel on a Jetson", function()
    assert.matches(
      "JetPack",
      fix_of(torch("2.6.0", "cpu", { host = { platform = "jetson" }, gpus = { { capability = "8.7" } } })).summary
    )
  end)

  it("is never a release from before the GPU", function()
    local report = cuda.check { framework = "tensorflow=2.19.1", gpus = { "RTX 5090" }, driver = "580.65.06" }
    assert.same({ "jit-only", {} }, { report.findings[1].code, report.findings[1].fixes })
  end)

  it("is sought for each of several", function()
    local report = system.json {
      "check",
      "--framework",
      "pytorch=2.8.0+cu128",
      "--framework",
      "jax=0.8.3+cuda13",
      "--gpu",
      "6.1",
    }
    assert.matches("PyTorch.*JAX", report.stack[2].summary)
    assert.same({ "no-kernel-image", "no-kernel-image" }, reports.alarms(report))
  end)
end)
