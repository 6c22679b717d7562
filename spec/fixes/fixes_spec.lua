local cuda = require "cudacompat"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

describe("a confirmed fix", function()
  -- Reads the change out of the fix's own words, as a user would.
  local function followed(options, fix)
    local title, version, build = fix.summary:match "^Install ([%a ]+) ([%d.]+) %((%w+)%)"
    local names = {
      PyTorch = "pytorch",
      TensorFlow = "tensorflow",
      JAX = "jax",
      CuPy = "cupy",
      ["ONNX Runtime"] = "onnxruntime",
      ["R torch"] = "r-torch",
    }
    local family, compiler = fix.summary:match "^Install (%l+) ([%d.]+) beside"
    local change = {
      framework = title and ("%s=%s+%s"):format(names[title], version, build),
      toolkit = fix.summary:match "CUDA ([%d.]+) toolkit",
      driver = fix.summary:match "driver ([%d.]+) or later"
        or fix.summary:match "the R(%d+) branch, the last for this GPU%.$",
      compiler = family and family .. "-" .. compiler,
    }
    return next(change) and maps.merged(options, change)
  end

  local function follow_fixes(stacks)
    local random, followed_count = require "spec.support.random"(6), 0
    for _ = 1, stacks do
      local options = {
        gpus = { random.pick { "3.7", "5.2", "6.1", "7.0", "7.5", "8.6", "8.9", "9.0", "12.0" } },
        driver = random.pick { "470.82.01", "525.60.13", "550.54.14", "570.26", "580.65.06", "590.44.01" },
        toolkit = random.pick { "10.2", "11.5", "11.8", "12.1", "12.8", "13.0" },
        compiler = random.pick { false, false, "gcc-11", "gcc-14", "clang-19" } or nil,
        framework = random.pick {
          false,
          "pytorch=2.8.0+cu128",
          "pytorch=1.13.1+cu117",
          "tensorflow=2.10",
          "jax=0.8.3+cuda13",
          "cupy=13.6+cuda11x",
          "r-torch=0.13",
        } or nil,
      }
      local before = cuda.check(options)
      for _, finding in ipairs(before.findings) do
        for _, fix in ipairs(finding.severity == "error" and finding.fixes or {}) do
          local changed = fix.confirmed and assert(followed(options, fix), fix.summary)
          for _, left in ipairs(changed and cuda.check(changed).findings or {}) do
            local was = reports.finding(before, left.code) or {}
            assert(
              left.severity ~= "error" or was.severity == "error" and left.summary ~= finding.summary,
              fix.summary .. "\n" .. left.summary
            )
          end
          assert(not changed or cuda.check(changed).verdict ~= "broken", fix.summary)
          assert(
            not changed
              or finding.code == "driver-dropped-gpu"
              or cuda.satisfies(changed.driver, ">=" .. options.driver),
            fix.summary
          )
          followed_count = followed_count + (changed and 1 or 0)
        end
      end
    end
    assert.is_true(followed_count > stacks / 2)
  end

  it("leaves nothing broken, and never lowers a driver that supports the GPU #once", function()
    follow_fixes(40)
  end)

  it("does so for many more stacks #full", function()
    follow_fixes(300)
  end)

  it("is a toolkit that builds, also beside a framework that does not need one", function()
    local random, followed_count = require "spec.support.random"(7), 0
    for _ = 1, 40 do
      local gpu, gcc = random.pick { "6.1", "7.0", "8.6", "9.0" }, random.pick { "11", "14", "15" }
      local driver = random.pick { "535.104.05", "550.54.14", "580.65.06" }
      local toolkit = random.pick { "11.8", "12.1", "12.8", "13.0" }
      local options = { gpus = { gpu }, driver = driver, toolkit = toolkit, compiler = "gcc-" .. gcc }
      local before = cuda.check(options)
      local snapshot = {
        version = 1,
        gpus = { { capability = gpu } },
        driver = { version = driver },
        toolkits = { { version = toolkit } },
        compiler = { family = "gcc", version = gcc },
        frameworks = { { name = "pytorch", version = "2.6.0", build = "cu124" } },
      }
      for _, finding in ipairs(cuda.doctor({ snapshot = snapshot }).findings) do
        for _, fix in ipairs(finding.fixes) do
          local changed = fix.confirmed and fix.summary:find " toolkit" and followed(options, fix)
          for _, left in ipairs(changed and cuda.check(changed).findings or {}) do
            local is_old = left.code ~= finding.code and reports.finding(before, left.code)
            assert(left.severity ~= "error" or is_old, fix.summary .. "\n" .. left.summary)
          end
          followed_count = followed_count + (changed and 1 or 0)
        end
      end
    end
    assert.is_true(followed_count > 10)
  end)
end)

describe("a fix that leaves its part broken", function()
  it("is not confirmed, says what is left, and comes after one that mends all", function()
    local report = cuda.check { framework = "pytorch=2.9.0+cu130", gpus = { "7.0" }, driver = "550.54.14" }
    local fixes = reports.finding(report, "driver-too-old").fixes
    assert.same({ true, false }, { fixes[1].confirmed, fixes[#fixes].confirmed })
    assert.matches("^Install NVIDIA driver 580.* This is left: .* has no kernels for", fixes[#fixes].summary)
  end)
end)

describe("with real parts #once", function()
  local source =
    system.write(system.folder() .. "/k.cu", "#include <functional>\n__global__ void k() {}\nint main() {}\n")

  -- A PATH on which gcc is too new for CUDA 12.9.
  local function with_new_gcc()
    local folder, bin = system.folder(), needs.toolkit "gcc-15" .. "/bin/"
    for _, name in ipairs { "gcc", "g++" } do
      system.link(
        system.output { "sh", "-c", 'ls "$0"*-conda-linux-gnu-"$1"', bin, name },
        folder .. "/" .. name
      )
    end
    return { PATH = ("%s:%s/bin:/usr/bin:/bin"):format(folder, needs.toolkit "conda-12.9") }
  end

  it("the fix for a host compiler that is too new makes nvcc compile", function()
    local options = { env = with_new_gcc() }
    local failed = system.run({ "nvcc", "-c", source }, options)
    assert.equal("host-compiler-unsupported", cuda.explain(failed.err).findings[1].code)
    local finding = system.json({ "doctor" }, options).findings[1]
    assert.same({ "host-compiler-unsupported", true }, { finding.code, finding.fixes[1].confirmed })
    assert.equal(
      0,
      system.run({ "sh", "-c", finding.fixes[1].command .. '; nvcc -c "$0"', source }, options).status
    )
  end)

  it("that fix keeps the flags that the user has set, which no report shows", function()
    local options = { env = with_new_gcc() }
    options.env.NVCC_APPEND_FLAGS = "-DOWN=hunter2 -ccbin gcc"
    local fix = system.json({ "doctor" }, options).findings[1].fixes[1]
    assert.matches("^%-ccbin=", fix.append.NVCC_APPEND_FLAGS)
    assert.not_matches("hunter2", fix.command)
    local needs_flag =
      system.write(system.folder() .. "/k.cu", "#ifndef OWN\n#error\n#endif\n" .. system.read(source))
    assert.equal(0, system.run({ "sh", "-c", fix.command .. '; nvcc -c "$0"', needs_flag }, options).status)
  end)

  it("the fix for a target that is too new makes nvcc compile", function()
    local nvcc = needs.toolkit "conda-12.9" .. "/bin/nvcc"
    local log = system.output { nvcc, "--version" }
      .. "\n"
      .. system.run({ nvcc, "-c", "-arch=sm_107", source }).err
    local finding = cuda.explain(log).findings[1]
    assert.equal("arch-too-new", finding.code)
    assert.equal(
      0,
      system.run({ nvcc, "-c", "-arch=sm_" .. finding.fixes[1].env.CUDAARCHS:match "%d+", source }).status
    )
  end)

  it("CMake builds a CUDA project after env, past a gcc that is too new", function()
    local project, options =
      system.folder "my project", { env = maps.merged(needs.driver {}, with_new_gcc()) }
    system.write(
      project .. "/CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.20)\nproject(k CUDA)\nadd_executable(k " .. source .. ")\n"
    )
    local settings =
      system.cli({ "env", "--for", "cmake", "--toolkit", needs.toolkit "conda-12.9" }, options).out
    options.cwd = project
    system.output(
      { "sh", "-c", settings .. '"$0" -B build && "$0" --build build', needs.program "cmake" },
      options
    )
    assert.same({ "86" }, cuda.inspect(project .. "/build/k", { gpus = { "8.6" } }).files[1].cubin)
  end)
end)
