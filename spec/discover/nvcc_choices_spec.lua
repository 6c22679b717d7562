local fixtures = require "spec.support.fixtures"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

describe("the nvcc that each build tool picks #once", function()
  local a, b
  lazy_setup(function()
    a, b = fixtures.toolkit(system.folder "a", "12.1.105"), fixtures.toolkit(system.folder "b", "12.4.131")
  end)

  local function picks(options, ...)
    local by_tool = {}
    for _, pick in ipairs(system.json({ "snapshot", ... }, options).picks) do
      by_tool[pick.tool] = pick.path
    end
    return by_tool
  end

  -- Real CMake is the oracle. The double cannot compile, but by then the choice is in the cache.
  local function cmake_pick(statement, entry, options)
    local project = system.folder()
    system.write(
      project .. "/CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.18)\nproject(p CXX)\n" .. statement .. "\n"
    )
    system.run({ needs.program "cmake", "-S", project, "-B", project .. "/build" }, options)
    return system.read(project .. "/build/CMakeCache.txt"):match("\n" .. entry .. ":%u+=(/[^\n]*)"),
      project .. "/build"
  end

  local function agrees_with_cmake(options)
    needs.program "c++"
    local predicted = picks(options)
    assert.equal((cmake_pick("enable_language(CUDA)", "CMAKE_CUDA_COMPILER", options)), predicted.CMake)
    assert.equal(
      (cmake_pick("find_package(CUDAToolkit)", "CUDAToolkit_NVCC_EXECUTABLE", options)),
      predicted.FindCUDAToolkit
    )
    assert.equal((cmake_pick("find_package(CUDA)", "CUDA_NVCC_EXECUTABLE", options)), predicted.FindCUDA)
    return predicted
  end

  it("with CUDA_HOME set, which only PyTorch reads", function()
    local predicted =
      agrees_with_cmake { machine = needs.machine(), env = { CUDA_HOME = a, PATH = b .. "/bin:/usr/bin" } }
    assert.same(
      { a .. "/bin/nvcc", b .. "/bin/nvcc", b .. "/bin/nvcc" },
      { predicted.PyTorch, predicted.CMake, predicted.PATH }
    )
  end)

  it("with CUDA_PATH set, which the old FindCUDA prefers to PATH", function()
    local predicted =
      agrees_with_cmake { machine = needs.machine(), env = { CUDA_PATH = a, PATH = b .. "/bin:/usr/bin" } }
    assert.same({ a .. "/bin/nvcc", b .. "/bin/nvcc" }, { predicted.FindCUDA, predicted.CMake })
  end)

  it("with CUDACXX and CUDAToolkit_ROOT set", function()
    local predicted = agrees_with_cmake {
      machine = needs.machine(),
      env = { CUDACXX = a .. "/bin/nvcc", CUDAToolkit_ROOT = b, CMAKE_PREFIX_PATH = a },
    }
    assert.same({ a .. "/bin/nvcc", b .. "/bin/nvcc" }, { predicted.CMake, predicted.FindCUDAToolkit })
  end)

  it("with a distribution's nvcc beside the C++ compiler, which CMake prefers to PATH", function()
    local machine = needs.machine()
    fixtures.nvcc(machine .. "/usr/bin/nvcc", "11.5.119")
    assert.equal(
      "/usr/bin/nvcc",
      agrees_with_cmake({ machine = machine, env = { PATH = b .. "/bin:/usr/bin" } }).CMake
    )
  end)

  it("with only the default toolkit", function()
    local machine = needs.machine()
    fixtures.toolkit(machine .. "/usr/local/cuda", "12.4.131")
    local predicted = agrees_with_cmake { machine = machine }
    assert.same({ "/usr/local/cuda/bin/nvcc", nil }, { predicted.PyTorch, predicted.CMake })
  end)

  it("is reported when they differ, and the fix makes them agree", function()
    local options = { machine = needs.machine(), env = { CUDA_HOME = a, PATH = b .. "/bin:/usr/bin" } }
    local report = system.json({ "doctor" }, options)
    assert.same({ "toolkit-ambiguous" }, reports.alarms(report))
    assert.matches("12.1.105: PyTorch (by CUDA_HOME)", report.findings[1].evidence[2], 1, true)
    assert.matches("PyTorch +12.1.105", system.cli({ "toolkits" }, options).out)
    options.env = report.findings[1].fixes[1].env
    assert.same({}, reports.alarms(system.json({ "doctor" }, options)))
  end)

  it("stays in an existing CMakeCache.txt", function()
    local machine = needs.machine()
    local _, build = cmake_pick(
      "enable_language(CUDA)",
      "CMAKE_CUDA_COMPILER",
      { machine = machine, env = { PATH = a .. "/bin:/usr/bin" } }
    )
    local finding = system.json(
      { "doctor", "--cmake-build", build },
      { machine = machine, env = { PATH = b .. "/bin:/usr/bin" } }
    ).findings[1]
    assert.matches("12.1.105: CMakeCache.txt", finding.evidence[2], 1, true)
    assert.equal("rm -- " .. build .. "/CMakeCache.txt", finding.fixes[1].command)
  end)

  it("is the same behind a wrapper script or ccache", function()
    local wrappers, cache = system.folder(), system.folder()
    fixtures.script(wrappers .. "/nvcc", ('#!/bin/sh\nexec "%s/bin/nvcc" "$@"\n'):format(b))
    system.link(fixtures.script(cache .. "/ccache", "exit 1"), cache .. "/nvcc")
    local report = system.json(
      { "doctor" },
      { machine = needs.machine(), env = { CUDA_HOME = b, PATH = cache .. ":" .. wrappers } }
    )
    assert.is_nil(reports.finding(report, "toolkit-ambiguous"))
  end)

  it("is the one that PyTorch's own function picks #full", function()
    local oracle = [[
import ast, glob, os, shutil, sys, types
tree = ast.parse(open(sys.argv[1]).read())
tree.body = [node for node in tree.body if getattr(node, "name", "") == "_find_cuda_home"]
torch = types.SimpleNamespace(cuda=types.SimpleNamespace(is_available=lambda: True))
IS_WINDOWS, Optional = False, {str: str}
exec(compile(tree, "cpp_extension", "exec"))
print(_find_cuda_home())]]
    local source = needs.toolkit "torch-2.8" .. "/torch/utils/cpp_extension.py"
    for _, env in ipairs {
      { CUDA_HOME = "/gone", CUDA_PATH = a },
      { CUDA_PATH = a, PATH = b .. "/bin" },
      { CUDA_HOME = "", PATH = b .. "/bin" },
    } do
      local home = system.output(
        { needs.toolkit "wheel-12.4" .. "/bin/python", "-c", oracle, source },
        { env = env }
      )
      assert.equal(home .. "/bin/nvcc", picks({ env = env }).PyTorch)
    end
  end)
end)
