-- Nothing is loaded from the current folder, nor from another user's install that is only being examined.
local fixtures = require "spec.support.fixtures"
local hosts = require "spec.support.hosts"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

describe("in a stranger's folder", function()
  local folder

  before_each(function()
    folder = fixtures.strangers_folder()
  end)

  local function has_run()
    return system.exists(folder .. "/ran")
  end

  it("Lua alone runs what lies there", function()
    system.run({ system.interpreter, "-e", 'require "cudacompat.core"' }, { cwd = folder })
    assert.is_true(has_run())
  end)

  for _, words in ipairs { { "doctor", "--untrusted" }, { "devices", "--json" }, { "--help" } } do
    it("the command loads nothing for " .. words[1], function()
      local env = {
        LUA_PATH = "./?.lua;?.lua;" .. os.getenv "LUA_PATH",
        LUA_CPATH = "./?.so;" .. os.getenv "LUA_CPATH",
      }
      local result = system.cli(words, { cwd = folder, env = env })
      assert.same({ true, false }, { result.out ~= "", has_run() })
    end)
  end

  it("the module takes no Lua file for its C part", function()
    local env = { LUA_PATH = os.getenv "LUA_PATH" .. ";./?.lua" }
    local code = 'print(require("cudacompat").satisfies("12.4", ">=12"))'
    local options = { cwd = folder, env = env, product = true }
    assert.equal("true", system.output({ system.interpreter, "-e", code }, options))
    assert.is_false(has_run())
  end)

  it("scripts/run loads nothing, and still takes paths from there #once", function()
    system.write(folder .. "/log", "CUDA error: no kernel image is available for execution on the device\n")
    local options = { cwd = folder, env = { PATH = os.getenv "PATH" } }
    local result = system.run({ system.checkout .. "/scripts/run", "explain", "log" }, options)
    assert.matches("no-kernel-image", result.out, 1, true)
    assert.is_false(has_run())
  end)

  it("the hook in Lmod loads nothing #once", function()
    local cluster = hosts.cluster()
    system.write(cluster .. "/modules/CUDA/13.0.0.lua", system.read "examples/hosts/modulefile.lua")
    local words, options = hosts.lmod(cluster, "") 'module load CUDA/13.0.0; echo "$CUDAARCHS"'
    options.cwd = folder
    assert.same({ "80;90", false }, { system.output(words, options), has_run() })
  end)

  it("the hook in Slurm loads nothing #once", function()
    local preamble =
      hosts.preamble("slurm"):gsub("(package%.c?path) = (.-) %.%. package%.c?path", "%1 = %1 .. ';' .. %2")
    local script = "slurm = {}\n"
      .. preamble
      .. system.read "examples/hosts/job_submit.lua"
      .. "print(type(slurm_job_submit))"
    local printed = system.output({ needs.program "lua5.1", "-" }, { cwd = folder, input = script })
    assert.same({ "function", false }, { printed, has_run() })
  end)
end)

describe("another user's environment", function()
  local env, mark

  before_each(function()
    env, mark = system.folder "theirs", system.folder() .. "/ran"
    local site = env .. "/lib/python3.12/site-packages"
    local banner = 'const char banner[] = "Cuda compilation tools, release 12.4, V12.4.127";'
    fixtures.marking_library(site .. "/nvidia/cuda_nvrtc/lib/libnvrtc.so.12", mark, banner)
    fixtures.library(site .. "/nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.12.4")
    system.write(site .. "/nvidia_cuda_nvrtc_cu12-12.4.127.dist-info/METADATA", "")
  end)

  local function is_loaded(words, variables)
    local report = system.json(words, { env = variables })
    local finding = reports.finding(report, "install-untrusted")
    assert.equal(system.exists(mark), not finding)
    return system.exists(mark)
  end

  it("is judged by its files alone, and the report says so", function()
    needs.stranger_to_own(env)
    assert.is_false(is_loaded { "doctor", "--env", env })
    assert.matches("another user's and is untrusted", system.cli({ "doctor", "--env", env }).out)
  end)

  it("is one in which only a folder on the way is theirs", function()
    local library = env .. "/lib/python3.12/site-packages/nvidia/cuda_nvrtc"
    needs.stranger_to_own(library)
    system.output { "chown", "-R", "0", library .. "/lib" }
    assert.is_false(is_loaded { "doctor", "--env", env })
  end)

  it("is tried once it is activated", function()
    needs.stranger_to_own(env)
    assert.is_true(is_loaded({ "doctor" }, { VIRTUAL_ENV = env }))
  end)

  it("is not this user's own", function()
    assert.is_true(is_loaded { "doctor", "--env", env })
  end)
end)
