local needs = require "spec.support.needs"
local system = require "spec.support.system"

describe("the cache", function()
  local home, headers, env

  before_each(function()
    home, headers = system.folder(), system.folder()
    env = { XDG_CACHE_HOME = home, VIRTUAL_ENV = needs.nvrtc() }
    system.write(headers .. "/outer.h", '#include "deep/inner.h"\n')
    system.write(headers .. "/deep/inner.h", "#define N 4001\n")
  end)

  local function script(options)
    return ([[
      local options = { arch = "sm_86", kernels = { "k" }, include = { %q, %q }, %s }
      local built = assert(cuda.compile('#include <outer.h>\n__global__ void k(int *x) { *x = N; }', options))
      assert(built.kernels.k.signature == "int32 *" and built.cubin:find "^.ELF")
      assert(built.cached == not io.open("/proc/self/maps"):read("*a"):find "libnvrtc")
      return (built.cached and "hit " or "miss ") .. built.ptx:match " (400%%d)"
    ]]):format(system.make_folder(headers .. "/first"), headers, options or "")
  end

  local function compile(options, settings)
    settings = settings or {}
    settings.env = env
    return system.lua(script(options), settings)
  end

  local function entry()
    return system.output { "find", home, "-name", "*.entry" }
  end

  it("hits without loading NVRTC, and is private", function()
    assert.same({ "miss 4001", "hit 4001", "miss 4001" }, { compile(), compile(), compile "cache = false" })
    assert.equal("700", system.output { "stat", "-c", "%a", home .. "/cudacompat" })
  end)

  it("misses for another option, target, define or NVRTC", function()
    compile()
    for _, options in ipairs {
      'options = { "-lineinfo" }',
      'arch = "sm_90"',
      "defines = { A = 1 }",
      ("env = %q"):format(needs.toolkit "wheel-12.4"),
    } do
      assert.equal("miss 4001", compile(options))
    end
  end)

  it("misses when a header is edited, even with its size and time kept, or is shadowed", function()
    compile()
    system.output { "cp", "-p", headers .. "/deep/inner.h", home .. "/old" }
    system.output {
      "touch",
      "-r",
      home .. "/old",
      system.write(headers .. "/deep/inner.h", "#define N 4002\n"),
    }
    assert.same({ "miss 4002", "hit 4002" }, { compile(), compile() })
    system.write(headers .. "/first/outer.h", "#define N 4003\n")
    assert.equal("miss 4003", compile())
  end)

  it("keeps nothing where a macro names a header", function()
    system.write(headers .. "/outer.h", '#define INNER "deep/inner.h"\n#include INNER\n')
    assert.same({ "miss 4001", "miss 4001" }, { compile(), compile() })
  end)

  it("takes a damaged entry for a miss, and mends it", function()
    compile()
    local whole = system.read(entry())
    for _, damaged in ipairs {
      "",
      whole:sub(1, -2),
      whole:sub(1, 40),
      (whole:gsub("4001", "4009")),
      whole .. "x",
    } do
      system.write(entry(), damaged)
      assert.same({ "miss 4001", "hit 4001" }, { compile(), compile() })
    end
  end)

  it("gives eight processes at once the right code", function()
    local file = system.write(
      home .. "/compile.lua",
      'local cuda = require "cudacompat"\n' .. script():gsub("return (.*)", "print(%1)")
    )
    local printed = system.output(
      { "sh", "-c", 'for i in 1 2 3 4 5 6 7 8; do "$0" "$1" & done; wait', system.interpreter, file },
      { env = env, product = true }
    )
    assert.equal(8, select(2, printed:gsub("4001", "")))
    assert.same({ 1, "hit 4001" }, { system.json({ "cache" }, { env = env }).entries, compile() })
  end)

  it("survives a writer that was killed before it had finished", function()
    local file = system.write(home .. "/compile.lua", 'local cuda = require "cudacompat"\n' .. script())
    local killer = home .. "/killer.so"
    system.output(
      { "cc", "-shared", "-fPIC", "-x", "c", "-", "-o", killer },
      { input = "int raise(int); int rename(const char *a, const char *b) { return raise(9); }" }
    )
    local killed = system.run(
      { "sh", "-c", 'LD_PRELOAD="$LD_PRELOAD $2" "$0" "$1"', system.interpreter, file, killer },
      { env = env, product = true }
    )
    assert.equal(128 + 9, killed.status)
    assert.same({ "miss 4001", "hit 4001" }, { compile(), compile() })
  end)

  it("does not fail a compile on a disk that is read-only or full", function()
    needs.machine()
    for _, mount in ipairs { "ro", "size=4k" } do
      local host = {
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o "$0" tmpfs "$1" && { cat /dev/zero >"$1/filler"; } 2>/dev/null; shift; exec "$@"',
        mount,
        home,
        system.interpreter,
      }
      assert.equal("miss 4001", compile(nil, { host = host }))
    end
  end)

  it("is not used where others can write to it", function()
    compile()
    system.output { "chmod", "777", home .. "/cudacompat" }
    assert.equal("miss 4001", compile())
    assert.matches("others can write", system.json({ "cache" }, { env = env }).problem)
  end)

  it("stays within its limit, and is cleared by the command", function()
    env.CUDACOMPAT_CACHE_MB = "1"
    system.lua(
      [[
      for i = 1, 60 do
        assert(cuda.compile(("__device__ char filler[6000] = { %s1 };"):format((i .. ","):rep(5999)), { arch = "sm_86" }))
      end
    ]],
      { env = env }
    )
    local cache = system.json({ "cache" }, { env = env })
    assert.is_true(cache.entries > 0 and cache.entries < 60 and cache.bytes <= 2 ^ 20)
    assert.equal(0, system.json({ "cache", "--clear" }, { env = env }).entries)
    assert.equal("", entry())
  end)
end)
