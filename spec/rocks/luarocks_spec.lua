local cuda = require "cudacompat"
local hosts = require "spec.support.hosts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

describe("a rock of the type cuda #once", function()
  local source, tree

  before_each(function()
    source, tree = system.folder "my rock", system.folder()
    system.output { "cp", "-R", system.checkout .. "/examples/rock/.", source }
  end)

  -- Debian's luarocks runs on Lua 5.1, whatever it builds for.
  local function make(words, options)
    local prefix = select(2, hosts.preamble "5.1")
    options = maps.merged({ cwd = source }, options)
    options.env = maps.merged({
      USER = "root",
      CUDA_HOME = needs.toolkit "conda-12.9",
      LUA_PATH = ("%s/share/lua/5.1/?.lua;%s/share/lua/5.1/?/init.lua;;"):format(prefix, prefix),
      LUA_CPATH = prefix .. "/lib/lua/5.1/?.so;;",
    }, options.env)
    local command = {
      "lua5.1",
      needs.program "luarocks",
      "--lua-version",
      "5.4",
      "--tree",
      tree,
      "make",
      "--deps-mode",
      "none",
    }
    local result = system.run(lists.join(command, words), options)
    return result.out .. result.err, result.status
  end

  local function built(name)
    return ("%s/lib/lua/5.4/%s.so"):format(tree, name or "saxpy")
  end

  local function call()
    return system.output(
      { "lua5.4", "-e", 'print(require "saxpy"(2, 3, 4))' },
      { env = { LUA_CPATH = built "?" } }
    )
  end

  local function rockspec(build)
    system.write(
      source .. "/saxpy-scm-1.rockspec",
      'rockspec_format = "3.0"\npackage = "saxpy"\nversion = "scm-1"\nsource = { url = "git+file:///saxpy" }\nexternal_dependencies = {}\nbuild = '
        .. build
    )
  end

  it("builds with no GPU, for every major from its least, and loads", function()
    local printed, status = make {}
    assert.equal(0, status, printed)
    local report = cuda.inspect(built(), { gpus = { "8.6", "H100", "B200", "12.0" } })
    assert.same({ "ok", { "80", "90", "100", "120" } }, { report.verdict, report.files[1].cubin })
    assert.same({ "120" }, report.files[1].relocatable.ptx)
    assert.matches("^10.0", call())
  end)

  it(
    "takes its targets from the site's lock, the command line, the environment, the rockspec, the site",
    function()
      local config = system.folder()
      local function targets(locked, words, env, arch)
        system.write(
          config .. "/cudacompat/policy.lua",
          ('return { version = 1, arch = "75", locked = { %s } }'):format(locked)
        )
        rockspec(
          ('{ type = "cuda", cuda = { wrap = "command", arch = %s }, build_command = [[echo "got $CUDAARCHS."]] }'):format(
            arch
          )
        )
        local printed = make(words, { env = { XDG_CONFIG_HOME = config, CUDAARCHS = env } })
        return printed:match "got ([^$]%S*)%." or printed
      end
      assert.same({ "75", "80", "86", "90", "75" }, {
        targets('"arch"', { "CUDA_ARCHS=80" }, "86", '"90"'),
        targets("", { "CUDA_ARCHS=80" }, "86", '"90"'),
        targets("", {}, "86", '"90"'),
        targets("", {}, nil, '"90"'),
        targets("", {}, nil, "nil"),
      })
    end
  )

  it("links CUDA's libraries with a run path, and the driver's stub without one", function()
    system.write(
      source .. "/uses.c",
      "#include <cuda.h>\nint nvrtcVersion(int *, int *);\nint f(int *v) { return cuInit(0) + nvrtcVersion(v, v); }\n"
    )
    rockspec '{ type = "cuda", modules = { ["a.b"] = { sources = "uses.c", libraries = { "cuda", "nvrtc" } } } }'
    local printed, status = make {}
    assert.equal(0, status, printed)
    local dynamic = system.output { "readelf", "-d", built "a/b" }
    assert.matches("libcuda.so.1.*libnvrtc.so.12.*conda%-12.9", dynamic)
    assert.not_matches("stubs", dynamic)
  end)

  it("picks a host compiler that the toolkit takes", function()
    local folder = system.folder()
    system.link(
      system.output { "sh", "-c", 'ls "$0"/bin/*-conda-linux-gnu-gcc', needs.toolkit "gcc-15" },
      folder .. "/gcc"
    )
    rockspec '{ type = "cuda", modules = { step = "step.cu" }, cuda = { arch = "80" } }'
    local printed, status = make(
      { "CUDA_DIR=" .. needs.toolkit "conda-12.9", "CC=/usr/bin/gcc" },
      { env = { PATH = folder .. ":/usr/bin:/bin" } }
    )
    assert.same({ 0, "-ccbin /usr/bin/g++" }, { status, printed:match "%-ccbin %S+" })
  end)

  it("stops before compiling, with the reason", function()
    local named = "CUDA_DIR=" .. needs.toolkit "conda-12.9"
    for settings, reason in pairs {
      ['toolkit = ">=13"'] = "is outside the rock's >=13",
      ['arch = "35"'] = "arch%-dropped",
      ['toolkit = "11.8,12.4", optional = true'] = "no version is in the range",
      ['tolkit = "12"'] = "did you mean toolkit",
    } do
      rockspec(('{ type = "cuda", modules = { step = "step.cu" }, cuda = { %s } }'):format(settings))
      local printed, status = make { named }
      assert.same({ 1, true }, { status, printed:find(reason) ~= nil }, printed)
      assert.not_matches("%-c step.cu", printed)
    end
    rockspec '{ type = "cuda", modules = { step = "step.cu" } }'
    assert.matches(
      "driver%-too%-old",
      (make({ named }, { env = needs.driver { cuda = "11040", version = "470.82.01" } }))
    )
  end)

  it("builds without CUDA where that is optional", function()
    local printed = make({}, { machine = needs.machine(), env = { CUDA_HOME = false } })
    assert.matches("building without CUDA, since found no toolkit", printed)
    assert.equal("10.0\tit was built without CUDA", call())
  end)

  it("packs all its modules, C++ without CUDA too", function()
    system.write(
      source .. "/own.cpp",
      '#include <span>\n#include <string>\nextern "C" int luaopen_own(void *) { return std::stoi("0"); }\n'
    )
    system.write(source .. "/myinit.lua", "")
    rockspec '{ type = "cuda", modules = { own = { "step.cu", "own.cpp", defines = "A" }, ["own.my"] = "myinit.lua" }, cuda = { toolkit = "<9", std = "c++20", optional = true } }'
    local printed = make { "--pack-binary-rock" }
    assert.matches(
      "lib/own.so.*lua/own/my.lua",
      system.output({ "sh", "-c", "unzip -Z1 *.rock | sort; unzip -q *.rock lib/own.so" }, { cwd = source }),
      printed
    )
    system.output({ "lua5.4", "-e", 'require "own"' }, { env = { LUA_CPATH = source .. "/lib/?.so" } })
  end)

  it("takes from the site's list what the toolkit has, and a capability without its dot", function()
    local config = system.folder()
    system.write(config .. "/cudacompat/policy.lua", 'return { version = 1, arch = "35;75;80" }')
    rockspec '{ type = "cuda", cuda = { wrap = "command", min_capability = "80" }, build_command = [[echo "got $CUDAARCHS."]] }'
    assert.matches("got 80%.", (make({}, { env = { XDG_CONFIG_HOME = config } })))
  end)

  it("builds as the manual says, for another Lua and into a tree of its own", function()
    local home, prefix = system.folder(), system.folder()
    local env = {
      HOME = home,
      USER = "root",
      CUDA_HOME = needs.toolkit "conda-12.9",
      CUDA_ARCHS = "86",
      CI = os.getenv "CI",
    }
    env.PATH = needs.program("cmake"):match "^(.*)/" .. ":/usr/bin:/bin"
    system.output({ system.checkout .. "/scripts/install", "luarocks", prefix }, { env = env })
    env.LUA_PATH_5_4, env.LUA_CPATH_5_4 = ";;", ";;"
    env.LUA_PATH = ("%s/share/lua/5.1/?.lua;%s/share/lua/5.1/?/init.lua;;"):format(prefix, prefix)
    env.LUA_CPATH = prefix .. "/lib/lua/5.1/?.so;;"
    system.output({ "luarocks", "--lua-version", "5.4", "--tree", tree, "make" }, { cwd = source, env = env })
    assert.matches("^10.0", call())
  end)

  it("builds with CMake's old FindCUDA, which reads no capability from 10.0 up", function()
    system.write(
      source .. "/CMakeLists.txt",
      [[
      cmake_minimum_required(VERSION 3.10)
      project(k C CXX)
      find_package(CUDA REQUIRED)
      CUDA_SELECT_NVCC_ARCH_FLAGS(flags $ENV{TORCH_CUDA_ARCH_LIST})
      cuda_add_library(k MODULE k.cu OPTIONS ${flags})
      install(TARGETS k DESTINATION ${LIBDIR})
    ]]
    )
    system.write(source .. "/k.cu", "__global__ void k() {}\n")
    rockspec '{ type = "cuda", cuda = { wrap = "cmake", min_capability = "8.0" }, variables = { LIBDIR = "$(LIBDIR)" } }'
    local printed = make({}, { env = { PATH = needs.program("cmake"):match "^(.*)/" .. ":/usr/bin:/bin" } })
    local report = assert(cuda.inspect(built "libk", { gpus = { "B200" } }), printed)
    assert.same({ { "80", "90" }, "jit-only" }, { report.files[1].cubin, report.files[1].gpus[1].status })
    assert.matches("building with [^\n]* for 8.0;9.0%+PTX", printed)
  end)

  it("builds the wrapped example, and warns that this machine's GPU cannot run it", function()
    local env = needs.driver { gpus = "Tesla T4:7.5:15360" }
    env.PATH, env.CUDA_ARCHS = needs.program("cmake"):match "^(.*)/" .. ":/usr/bin:/bin", "90"
    system.output {
      "sh",
      "-c",
      'rm "$1"/* && cp "$0"/* "$1"',
      system.checkout .. "/examples/wrapped_rock",
      source,
    }
    local printed = make({}, { env = env })
    assert.same(
      { "90" },
      assert(cuda.inspect(built "libscale", { gpus = { "H100" } }), printed).files[1].cubin
    )
    assert.matches("warning: it will not run on this machine's [^\n]*capability 7.5", printed)
  end)

  it("wraps a CMake build and a Makefile", function()
    system.write(
      source .. "/CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.20)\nproject(k CUDA)\nadd_library(k MODULE step.cu k.cu)\ninstall(TARGETS k DESTINATION ${LIBDIR})\n"
    )
    system.write(source .. "/k.cu", "__global__ void k() {}\n")
    rockspec '{ type = "cuda", cuda = { wrap = "cmake", arch = "86" }, variables = { LIBDIR = "$(LIBDIR)" } }'
    local printed = make({}, { env = { PATH = needs.program("cmake"):match "^(.*)/" .. ":/usr/bin:/bin" } })
    assert.same({ "86" }, assert(cuda.inspect(built "libk", { gpus = { "8.6" } }), printed).files[1].cubin)

    system.write(
      source .. "/Makefile",
      "k.so:\n\t$(NVCC) $(NVCCFLAGS) -shared -Xcompiler -fPIC k.cu -o k.so\ninstall:\n\tcp k.so $(LIBDIR)\n"
    )
    rockspec '{ type = "cuda", cuda = { wrap = "make", arch = "75" }, install_variables = { LIBDIR = "$(LIBDIR)" } }'
    printed = make {}
    assert.same({ "75" }, assert(cuda.inspect(built "k", { gpus = { "T4" } }), printed).files[1].cubin)
  end)
end)
