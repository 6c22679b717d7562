local cuda = require "cudacompat"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

describe("require", function()
  it("sets no global, prints nothing and loads no CUDA library", function()
    local added, mapped = system.lua [[
      package.loaded.cudacompat, package.loaded["cudacompat.base.core"], package.loaded["cudacompat.core"] = nil
      local before, added = {}, {}
      for name in pairs(_G) do before[name] = true end
      assert(require("cudacompat").satisfies("1", "1"))
      for name in pairs(_G) do added[#added + 1] = not before[name] and name or nil end
      return added, io.open("/proc/self/maps"):read "*a"
    ]]
    assert.same({}, added)
    assert.is_nil(mapped:match "libcuda%.so" or mapped:match "libnvrtc")
  end)

  it("exports only its opener", function()
    local listed =
      system.output { "sh", "-c", 'nm -D --defined-only "$0"/lib/lua/*/cudacompat/core.so', system.prefix }
    assert.equal("luaopen_cudacompat_core", listed:match "^%x+ T (.*)$")
  end)

  for _, host in ipairs { "lua5.1", "lua5.3", "lua5.4" } do
    if _VERSION ~= "Lua " .. host:sub(4) then
      it("says so in the wrong Lua, " .. host, function()
        local result = system.run({ needs.program(host), "-e", 'require "cudacompat"' }, { product = true })
        assert.matches("built for another Lua, and this is Lua " .. host:sub(4), result.err, 1, true)
      end)
    end
  end
end)

describe("satisfies", function()
  for _, case in ipairs {
    { "12.4.131", "12.4", true },
    { "12.4.131", "<=12.4", true },
    { "12.4.131", ">12.4", false },
    { "12.4.131", "!=12.4", false },
    { "12.4.131", "12.*", true },
    { "12.0", ">=8.0, <13", true },
    { "12.0", ">= 8.0 < 12", false },
    { "13.0", "<13", false },
    { "12.10", ">12.9", true },
    { "525.60.13", ">=525.105", false },
    { "450.080.02", "==450.80.2", true },
    { "2.8.0+cu128", ">=2.8", true },
  } do
    it(("%s in '%s' is %s"):format(case[1], case[2], tostring(case[3])), function()
      assert.equal(case[3], cuda.satisfies(case[1], case[2]))
    end)
  end

  it("raises for what is no version or no range", function()
    for _, range in ipairs { "", ">=", "twelve", "12 4", "=>12", "12,,13", "12.", ("9"):rep(30) } do
      assert.error_matches(function()
        cuda.satisfies("12.4", range)
      end, "range must be a range of versions")
    end
    assert.error_matches(function()
      cuda.satisfies(12.4, "12")
    end, "version must be a version in a string")
  end)
end)

describe("options", function()
  for _, name in ipairs { "devices", "toolkits", "snapshot", "doctor", "flags" } do
    it("of " .. name .. " must be a table of known keys", function()
      assert.error_matches(function()
        cuda[name] { surplus = true }
      end, "cuda." .. name .. ": unknown option 'surplus'")
      assert.error_matches(function()
        cuda[name] "text"
      end, "options must be a table")
    end)
  end

  it("name the mistake", function()
    assert.error_matches(function()
      cuda.find("nvrtc", { verison = "12" })
    end, "did you mean version%?")
    assert.error_matches(function()
      cuda.find("nvrtc", { env = "a\0b" })
    end, "env must be a path")
    assert.error_matches(function()
      cuda.find "nvrct"
    end, "did you mean nvrtc")
  end)
end)

describe("the command", function()
  it("exits with 2 on bad usage, and writes no result", function()
    for _, words in ipairs {
      { "doktor" },
      { "find" },
      { "find", "nvrtc", "--version", "x" },
      { "--timeout", "0" },
      { "find", "nope" },
    } do
      local result = system.cli(words)
      assert.same({ 2, "" }, { result.status, result.out })
      assert.not_matches("traceback", result.err)
    end
  end)

  it("fails when its result cannot be written", function()
    for _, words in ipairs { "snapshot", "--completion bash", "flags --help", "fleet merge --help" } do
      local script = '"$0"/bin/cudacompat $1 >/dev/full'
      local result = system.run({ "sh", "-c", script, system.prefix, words }, { product = true })
      assert.equal(2, result.status)
      assert.matches("No space left", result.err)
    end
  end)

  it("loads no module from the current directory", function()
    local folder = system.folder()
    system.write(folder .. "/argparse.lua", "os.exit(3)")
    local result = system.cli(
      { "--version" },
      { cwd = folder, env = { LUA_PATH = "./?.lua;" .. os.getenv "LUA_PATH" } }
    )
    assert.equal("cudacompat " .. cuda._VERSION .. "\n", result.out)
  end)
end)
