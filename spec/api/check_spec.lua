local cuda = require "cudacompat"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local function check(text)
  local options = {}
  for key, value in text:gmatch "(%a+):([^;]+)" do
    options[key == "gpu" and "gpus" or key] = key == "gpu" and { value } or value
  end
  return assert(cuda.check(options))
end

local function fixes(report, field)
  return table.concat(
    lists.filter_map(report.findings[1].fixes, function(fix)
      return fix[field or "summary"]
    end),
    "\n"
  )
end

describe("check", function()
  for _, case in ipairs {
    { "gpu:H100", "ok" },
    { "driver:550.54;toolkit:12.8", "limited", "minor-version-compat" },
    { "driver:525.60;toolkit:12.8", "limited", "minor-version-compat" },
    { "driver:12.4;toolkit:13.0", "broken", "driver-too-old" },
    { "driver:526.98;toolkit:12.1;os:windows", "broken", "driver-too-old" },
    { "driver:528.33;toolkit:12.1;os:windows", "limited", "minor-version-compat" },
    { "driver:999.1;toolkit:12.1", "unknown", "driver-unknown" },
    { "gpu:GTX 1060;driver:590.44", "broken", "driver-dropped-gpu" },
    { "toolkit:12.4;compiler:gcc-13", "ok" },
    { "toolkit:12.4;compiler:gcc-14", "broken", "host-compiler-unsupported" },
    { "toolkit:12.4;compiler:gcc-14;goal:run", "ok" },
    { "toolkit:12.4;compiler:clang-18", "broken", "host-compiler-unsupported" },
    { "toolkit:12.1;compiler:msvc-14.36", "ok" },
    { "toolkit:12.1;compiler:msvc-19.40", "broken", "host-compiler-unsupported" },
    { "toolkit:11.5;compiler:gcc-11", "ok", "toolchain-known-bad" },
    { "toolkit:13.4;compiler:msvc-19.50", "ok" },
    { "gpu:Jetson Orin;driver:540.4.0;toolkit:12.6", "ok" },
    { "gpu:Jetson Orin;driver:35.3.1;toolkit:11.4", "ok" },
    { "gpu:Jetson Orin;driver:35.3.1;toolkit:12.2", "broken", "driver-too-old" },
    { "gpu:GB10;driver:575.57", "broken", "driver-too-old" },
    { "gpu:B300;driver:575.57", "broken", "driver-too-old" },
    { "gpu:B300;driver:580.65", "ok" },
    { "gpu:T4;framework:cupy=14.9+cuda14x", "unknown", "framework-unknown" },
    { "gpu:T4;framework:cupy=16.0.0+cuda14x", "unknown", "framework-unknown" },
    { "gpu:T4;framework:jax=0.11.9+cuda14", "unknown", "framework-unknown" },
    { "gpu:T4G;os:linux-aarch64;framework:pytorch=2.6.0+cu126", "broken", "no-kernel-image" },
    { "gpu:T4G;framework:pytorch=2.6.0+cu126", "broken", "no-kernel-image" },
    { "gpu:H100;framework:pytorch=2.12.1+cu129", "ok" },
    { "gpu:H100;framework:pytorch=2.13.0+cu129", "ok" },
    { "gpu:H100;framework:r-torch=0.17.0+cu129", "ok" },
    { "gpu:A100;framework:jax=0.4.23+cuda12.cudnn89", "ok" },
    { "toolkit:11.5;compiler:gcc-11.1", "ok" },
    { "toolkit:13.9;compiler:gcc-13", "unknown", "compiler-unknown" },
    { "compiler:gcc-13", "unknown", "toolkit-unknown" },
    { "gpu:RTX 4090;driver:570.26;toolkit:11.8;framework:pytorch=2.8.0+cu128", "ok", "framework-own-cuda" },
    { "gpu:GTX 1060;driver:570.26;toolkit:13.0;framework:torch==2.8.0+cu126", "ok", "framework-own-cuda" },
    { "toolkit:11.8;framework:pytorch=2.8.0+cu128;goal:build", "broken", "toolkit-framework-mismatch" },
    { "toolkit:12.6;framework:pytorch=2.8.0+cu128;goal:build", "ok", "toolkit-framework-mismatch" },
    { "gpu:RTX 5090;framework:pytorch=2.6.0+cu124", "broken", "no-kernel-image" },
    { "gpu:RTX 5090;framework:pytorch=2.5", "broken", "framework-no-build" },
    { "gpu:RTX 3090;driver:550.54;framework:pytorch=2.9.0+cu130", "broken", "driver-too-old" },
    { "gpu:RTX 3090;framework:pytorch=2.8.0+cpu", "broken", "framework-cpu-only" },
    { "gpu:RTX 3090;framework:pytorch=2.8.0+cu118", "broken", "framework-no-build" },
    { "gpu:RTX 3090;framework:pytorch=3.4.0+cu150", "unknown", "framework-unknown" },
    { "gpu:GTX 1070;framework:pytorch=2.8.0+cu128;os:windows", "ok" },
    { "gpu:GTX 1070;framework:pytorch=2.8.0+cu129;os:windows", "broken", "no-kernel-image" },
    { "gpu:RTX 5090;driver:575.57;framework:tensorflow=2.19", "limited", "jit-only" },
    { "gpu:T4;toolkit:12.1;framework:tensorflow=2.10", "broken", "toolkit-framework-mismatch" },
    { "gpu:T4;framework:tensorflow=2.15;os:windows", "broken", "framework-no-build" },
    { "gpu:V100;framework:jax[cuda13]==0.8.1", "broken", "no-kernel-image" },
    { "gpu:V100;driver:550.54;toolkit:12.4;framework:cupy-cuda12x=13.6", "ok" },
    { "gpu:V100;toolkit:12.4;framework:cupy-cuda11x=13.6", "broken", "toolkit-framework-mismatch" },
    { "gpu:T4;toolkit:12.4;framework:onnxruntime=1.18.1", "broken", "toolkit-framework-mismatch" },
    { "gpu:RTX 3090;toolkit:11.8;framework:r-torch=0.13", "ok" },
  } do
    it(("finds %s %s"):format(case[1], case[2]), function()
      local report = check(case[1])
      assert.same({ case[2], case[3] }, { report.verdict, (report.findings[1] or {}).code })
    end)
  end

  it("keeps the owner of a GTX 1060 on builds that have it", function()
    local report = check "gpu:GTX 1060;driver:550.54;framework:pytorch=2.8.0+cu128"
    assert.matches("^python %-m pip install torch==2%.8%.0%+cu126 ", fixes(report, "command"))
    assert.not_matches("cu12[89]", fixes(report))
    assert.not_matches("cu13", fixes(report))
  end)

  it("lists the builds that fit, for a framework without one", function()
    local report = check "gpu:RTX 5090;driver:570.86;framework:pytorch=2.9"
    assert.same(
      { "ok", "The newest builds of PyTorch 2.9 that fit: 2.9.1+cu129, 2.9.1+cu128." },
      { report.verdict, report.findings[1].summary }
    )
    assert.matches("cupy%-cuda11x==13%.6%.0", fixes(check "gpu:T4;toolkit:11.8;framework:cupy", "command"))
    for _, name in ipairs(require("cudacompat.frameworks.catalogue").names()) do
      assert.equal("framework-builds", check("gpu:A100;driver:580.65;framework:" .. name).findings[1].code)
    end
  end)

  it("tells the user of R torch 0.13 on CUDA 12.6, in R, that the driver can stay", function()
    local report = check "gpu:RTX 3090;driver:560.35;toolkit:12.6;framework:r-torch=0.13"
    local first = report.findings[1].fixes[1]
    assert.same(
      { "framework-no-build", "r", true },
      { report.findings[1].code, first.language, first.confirmed }
    )
    assert.matches("packages/cu118/0.13.0/", first.command, 1, true)
    assert.matches("CUDA 11.8 toolkit beside this one", fixes(report))
    assert.not_matches("driver %d", fixes(report))
    assert.not_matches("cu118", fixes(check "gpu:RTX 5090;driver:580.65;toolkit:12.6;framework:r-torch=0.13"))
  end)

  it("does not offer another MSVC for the bug in nvcc 11.6", function()
    local report = check "toolkit:11.6;compiler:msvc-14.29;framework:pytorch=1.13.1+cu116"
    assert.equal("toolchain-known-bad", report.findings[1].code)
    assert.matches("^Install NVIDIA's CUDA 11.8 toolkit", fixes(report))
    assert.not_matches("MSVC toolset", fixes(report))
  end)

  it("writes PowerShell for Windows", function()
    local fix = check("gpu:RTX 2080;toolkit:9.0;os:windows").findings[1].fixes[1]
    assert.same(
      { "powershell", "$env:CUDAARCHS = '70'; $env:TORCH_CUDA_ARCH_LIST = '7.0+PTX'" },
      { fix.language, fix.command }
    )
  end)

  it("fills in the rest from this machine or a saved one", function()
    local options = { env = needs.driver { gpus = "NVIDIA GeForce GTX 1060:6.1:6144" } }
    assert.equal(
      "no-kernel-image",
      system.json({ "check", "--here", "--framework", "pytorch=2.9.0+cu130" }, options).findings[1].code
    )
    assert.equal(
      "ok",
      system.json({ "check", "--here", "--framework", "pytorch=2.9.0+cu126" }, options).verdict
    )
    assert.equal(
      "ok",
      cuda.check({ snapshot = "spec/formats/snapshot-1.json", driver = "580.65.06" }).verdict
    )
  end)

  it("names a fact that it cannot read", function()
    for words, message in pairs {
      [{}] = "nothing to check",
      [{ "--framework", "pytroch" }] = "did you mean pytorch",
      [{ "--compiler", "gcc" }] = "no compiler",
      [{ "--toolkit", "12.7" }] = "no CUDA 12.7",
      [{ "--framework", "pytorch=2.8+fast" }] = "no build",
      [{ "--gpu", "T4", "--os", "beos" }] = "the OS must",
    } do
      local result = system.cli(lists.join({ "check" }, words))
      assert.same({ 2, message }, { result.status, result.err:match(message) })
    end
  end)
end)

describe("the tables of knowledge", function()
  local core, compilers = require "cudacompat.base.core", require "cudacompat.data.host_compilers"

  it("give each framework's build a CUDA that has its targets", function()
    for _, name in ipairs(require("cudacompat.frameworks.catalogue").names()) do
      for _, offer in ipairs(require("cudacompat.frameworks").offers(name, nil, {})) do
        local row = offer.row
        assert.is_true(
          cuda.satisfies(row.cuda, row.accepts and row.cuda:find "%." and row.accepts or row.cuda)
        )
        -- JAX is built with a newer toolkit than the oldest that it takes.
        local built_with = name == "jax" and row.cuda:find "^12" and "12.9" or row.cuda:find "%." and row.cuda
        for target in (built_with and (row.cubin or "") .. " " .. (row.arm or "") or ""):gmatch "%S+" do
          assert.equal(
            "sm_" .. target,
            core.nvrtc_target(built_with, "sm_" .. target)
              or cuda.satisfies(built_with, "<11.1") and "sm_" .. target,
            name .. offer.version
          )
        end
      end
    end
  end)

  it("give each toolkit a gcc, and never take one back", function()
    local newest = "4"
    for _, release in ipairs(core.releases()) do
      local limit = compilers.limits(release.version).gcc:match "[%d.]+"
      assert.is_true(core.compare_versions(limit, newest) >= 0)
      newest = limit
    end
  end)

  it("give each cause in a log a code", function()
    local codes = lists.map(require "cudacompat.data.finding_rows", function(row)
      return row[1]
    end)
    for key in pairs(require "cudacompat.explain.causes") do
      assert(lists.position(codes, key:match "^[^/]*"), key)
    end
  end)

  for _, name in ipairs { "conda-12.9", "conda-12.0", "conda-12.4", "conda-12.8", "conda-13.0", "wheel-13.5" } do
    it("agree with the host_config.h of " .. name .. (name == "conda-12.9" and "" or " #full"), function()
      local toolkit =
        require("cudacompat.discover.compilers").with_limits(cuda.toolkits({ env = needs.toolkit(name) })[1])
      local limits = compilers.limits(toolkit.version)
      assert.same({ gcc = limits.gcc, clang = limits.clang, msvc = limits.msvc }, toolkit.compiler_limits)
      assert.same(
        cuda.satisfies(toolkit.version, "<13") and {}
          or { "sinpi", cuda.satisfies(toolkit.version, ">=13.2") and "rsqrt" or nil },
        toolkit.noexcept
      )
    end)
  end

  for name, stated in pairs {
    ["jax-0.10"] = "jax=0.10.2+cuda12",
    ["torch-1.10"] = "pytorch=1.10.2+cu102",
    ["torch-1.13"] = "pytorch=1.13.1+cu117",
    ["torch-2.8"] = "pytorch=2.8.0+cu128",
    ["torch-2.14"] = "pytorch=2.14.1+cu130",
    ["tensorflow-2.15"] = "tensorflow=2.15.1",
    ["onnxruntime-1.23"] = "onnxruntime=1.23.2",
    ["cupy-13.6"] = "cupy=13.6.0+cuda13x",
    ["paddle-2.4"] = "paddlepaddle=2.4.2+cu102",
    ["paddle-2.5"] = "paddlepaddle=2.5.2+cu118",
    ["paddle-2.6"] = "paddlepaddle=2.6.2+cu118",
  } do
    it("agree with the real wheel of " .. stated .. (name == "jax-0.10" and "" or " #full"), function()
      local frameworks = require "cudacompat.frameworks"
      local real = frameworks.of(cuda.snapshot { env = needs.toolkit(name), untrusted = true })[1]
      local tabled = frameworks.of({ frameworks = { (frameworks.parse(stated)) } })[1]
      assert.same({ tabled.label, tabled.cubin, tabled.ptx }, { real.label, real.cubin, real.ptx })
    end)
  end
end)
