local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

describe("find", function()
  local old, new
  lazy_setup(function()
    old, new =
      fixtures.toolkit(system.folder "old", "11.8.89"),
      fixtures.toolkit(system.folder "it's new, ünï [x]*", "12.4.131")
  end)

  it("follows the order of precedence", function()
    local machine, env = needs.machine(), { PATH = "/usr/bin:/bin" }
    fixtures.toolkit(machine .. "/usr/local/cuda", "12.0.1")
    local sources = { "standard place" }
    for index, source in ipairs {
      "LD_LIBRARY_PATH",
      "nvcc on PATH",
      "CUDA_PATH",
      "CUDA_HOME",
      "CONDA_PREFIX",
      "VIRTUAL_ENV",
    } do
      local root = fixtures.toolkit(system.folder(), ("12.%d.1"):format(index))
      env[source == "nvcc on PATH" and "PATH" or source] = root .. (({ "/lib64", "/bin" })[index] or "")
      table.insert(sources, 1, source)
    end
    assert.same(
      sources,
      lists.map(system.json({ "find", "nvrtc", "--all" }, { machine = machine, env = env }), function(found)
        return found.source
      end)
    )
  end)

  it("takes any spelling of a name", function()
    for _, name in ipairs { "nvrtc", "NVRTC", "libnvrtc", "libnvrtc.so", "libnvrtc.so.12" } do
      assert.equal(new .. "/lib64/libnvrtc.so.12", cuda.find(name, { toolkit = new }).path)
    end
    assert.is_nil(cuda.find("libnvrtc.so.13", { toolkit = new }))
  end)

  it("never falls back from a place that was named", function()
    local options = { env = { CUDA_HOME = new } }
    for words, status in pairs {
      [{ "find", "nvrtc", "--toolkit", old, "--version", ">=12" }] = 1,
      [{ "find", "nvrtc", "--env", system.folder() }] = 1,
      [{ "toolkits", "--toolkit", system.folder() }] = 1,
      [{ "find", "nvrtc", "--toolkit", "/no/such/toolkit" }] = 2,
      [{ "doctor", "--env", "/no/such/env" }] = 2,
    } do
      local result = system.cli(words, options)
      assert.same({ status, "" }, { result.status, result.out })
    end
  end)

  it(
    "refuses to look past a CUDA_HOME that holds no CUDA, and says when it looks past one that does",
    function()
      local stale = system.cli({ "find", "nvcc" }, { env = { CUDA_HOME = "/gone", PATH = new .. "/bin" } })
      assert.same({ 1, "" }, { stale.status, stale.out })
      assert.matches("CUDA_HOME is /gone", stale.err)
      local past = system.cli(
        { "find", "nvcc", "--version", "12.4" },
        { env = { CUDA_HOME = old, PATH = new .. "/bin" } }
      )
      assert.equal(new .. "/bin/nvcc\n", past.out)
      assert.matches("has no nvcc that fits", past.err)
    end
  )

  it("says why each candidate lost", function()
    local result = system.cli(
      { "find", "nvrtc", "--version", ">=12", "--why" },
      { env = { CUDA_HOME = old, CUDA_PATH = new, CUDA_ROOT = "/gone" } }
    )
    for _, line in ipairs {
      "VIRTUAL_ENV: none",
      "(11.8.89) is outside >=12",
      "(12.4.131) is chosen",
      "CUDA_ROOT /gone: No such file",
    } do
      assert.matches(line, result.err, 1, true)
    end
    assert.equal(new .. "/lib64/libnvrtc.so.12\n", result.out)
  end)

  it("takes parts that are asked for together from one release", function()
    local partial = system.folder()
    fixtures.libraries(partial .. "/lib", "12.9.86")
    local options = { env = { CUDA_HOME = partial, CUDA_PATH = new } }
    assert.equal("12.9.86", system.json({ "find", "nvrtc" }, options).version)
    local found = system.json({ "find", "nvrtc", "headers", "libdevice" }, options)
    assert.same({ new, new, new }, { found.nvrtc.root, found.headers.root, found.libdevice.root })
    local _, message = cuda.find({ "nvrtc", "libdevice" }, { toolkit = partial })
    assert.matches("has no libdevice of its release (12.9)", message, 1, true)
  end)

  it("never searches the current directory", function()
    local env = { PATH = ".:bin::/usr/bin", LD_LIBRARY_PATH = ".:lib64:", CUDA_ROOT = ".", VIRTUAL_ENV = "." }
    local result = system.cli({ "toolkits", "--json" }, { cwd = old, env = env })
    assert.not_matches(old, result.out, 1, true)
  end)

  it("runs nothing that it finds", function()
    local root = system.folder()
    for _, name in ipairs { "nvcc", "python3" } do
      fixtures.script(("%s/bin/%s"):format(root, name), ("#!/bin/sh\n: >%s/ran\n"):format(root))
    end
    assert.matches(root, system.cli({ "snapshot" }, { env = { PATH = root .. "/bin" } }).out, 1, true)
    assert.is_false(system.exists(root .. "/ran"))
  end)

  describe("among damage", function()
    for problem, damage in pairs {
      ["is empty"] = function(path)
        system.write(path, "")
      end,
      ["is truncated"] = function(path)
        system.write(path, system.read(fixtures.library(path)):sub(1, 2000))
      end,
      ["is not an ELF file"] = function(path)
        system.write(path, "version https://git-lfs.example/spec\n")
      end,
      ["is a link that leads nowhere"] = function(path)
        system.link(path, path)
      end,
      ["cannot be read"] = function(path)
        system.output { "mkfifo", path }
      end,
    } do
      it("passes over a library that " .. problem, function()
        local root = system.folder()
        damage(system.make_folder(root .. "/lib") .. "/libnvrtc.so.12.9.86")
        local options = { env = { CUDA_HOME = root, CUDA_PATH = new } }
        local found = system.json({ "find", "nvrtc", "--why" }, options)
        assert.equal("12.4.131", found.version)
        assert.matches(problem, table.concat(found.why, "\n"), 1, true)
        assert.matches(
          problem,
          reports.finding(system.json({ "doctor" }, options), "toolkit-incomplete").summary,
          1,
          true
        )
      end)
    end

    it("survives links that go round", function()
      local root = fixtures.toolkit(system.folder "sdk/cuda/12.4", "12.4.131")
      system.link("..", root .. "/lib")
      system.link("loop", root .. "/loop")
      system.link("cuda", root .. "/../../compilers")
      assert.equal(
        "12.4.131",
        system.json({ "find", "nvrtc" }, { env = { CUDA_ROOT = root .. "/loop", CUDA_HOME = root .. "/.." } }).version
      )
    end)

    it("names a folder that it may not read", function()
      needs.user_namespace()
      local closed = fixtures.toolkit(system.folder(), "12.9.86")
      system.output { "chmod", "000", closed }
      local found = system.json(
        { "find", "nvrtc", "--why" },
        { unprivileged = true, env = { CONDA_PREFIX = closed, CUDA_HOME = new } }
      )
      assert.equal("12.4.131", found.version)
      assert.matches("Permission denied", table.concat(found.why))
    end)

    it("survives any corruption of a library's bytes", function()
      local root = system.folder()
      local dependency = fixtures.library(
        root .. "/lib/libnvJitLink.so.12",
        { exports = { "nvJitLinkCreate" }, versioned = true }
      )
      local path = fixtures.library(
        root .. "/lib/libcusparse.so.12",
        { needs = { dependency }, imports = { "nvJitLinkCreate" }, runpath = "$ORIGIN" }
      )
      local whole = system.read(path)
      math.randomseed(7)
      for _ = 1, 400 do
        local bytes = whole
        for _ = 1, 20 do
          local at = math.random(2) == 1 and math.random(1500) or #whole - math.random(4000)
          bytes = bytes:sub(1, at - 1)
            .. string.char(math.random(2) == 1 and 255 or math.random(0, 255))
            .. bytes:sub(at + 1)
        end
        system.write(path, bytes)
        local found, message = cuda.find("nvjitlink", { needed_by = path })
        assert.is_string(found and found.path or message)
      end
    end)
  end)
end)
