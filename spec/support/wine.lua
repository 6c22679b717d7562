-- The Windows package under Wine. Paths that start with "C:/" lie in a prefix that is made once in a run.
local dkjson = require "dkjson"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local distributions = require "spec.support.distributions"
local system = require "spec.support.system"

local wine = {
  PROGRAM = "C:/cudacompat/cudacompat.exe",
  TOOLKITS = "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA",
}

local prefix, COMPILER = system.scratch .. "/wine", "x86_64-w64-mingw32-gcc"

-- Where a path of Windows is on this machine.
function wine.here(path)
  return (
    path:gsub("\\", "/"):gsub("^[Cc]:", { ["C:"] = prefix .. "/drive_c", ["c:"] = prefix .. "/drive_c" })
  )
end

local function run(words, options)
  options = options or {}
  local own =
    { WINEPREFIX = prefix, WINEDEBUG = "-all", LC_ALL = "C.UTF-8", WINEDLLOVERRIDES = "mscoree,mshtml=" }
  local result = system.run(
    lists.join({ needs.program "wine" }, words),
    { env = maps.merged(own, options.env), cwd = wine.here(options.cwd or "C:/"), input = options.input }
  )
  result.out = result.out:gsub("\r\n", "\n")
  return result
end

-- The version is that of NVIDIA's driver 560.94.
local function build_driver()
  local folder = system.folder()
  system.write(folder .. "/version.rc", "1 VERSIONINFO FILEVERSION 32,0,15,6094 BEGIN END\n")
  system.link("/usr/include/elf.h", folder .. "/elf.h")
  system.write(folder .. "/bits/auxv.h", "") -- all that glibc's elf.h includes of Linux
  local script = [[x86_64-w64-mingw32-windres version.rc version.o &&
    "$0" -std=gnu11 -O2 -shared -static -I. -isystem "$1" -o "$2" "$3"/*.c "$3"/windows/*.c version.o -pthread]]
  local built = wine.here "C:/windows/system32/nvcuda.dll"
  os.remove(built)
  system.output(
    { "sh", "-c", script, needs.program(COMPILER), needs.headers(), built, system.checkout .. "/spec/driver" },
    { cwd = folder }
  )
end

local function prepare()
  if not system.exists(wine.here(wine.PROGRAM)) then
    system.make_folder(prefix .. "/drive_c")
    system.run(
      { "sh", "-c", '"$0" -p20 >/dev/null 2>&1', needs.program "wineserver" },
      { env = { WINEPREFIX = prefix } }
    )
    run { "wineboot", "--init" }
    build_driver()
    system.output { "mv", distributions.unpacked "windows", wine.here "C:/cudacompat" }
    local built = system.checkout .. "/build/package-windows/cmake/"
    system.output { "cp", built .. "lua.exe", built .. "lua54.dll", wine.here "C:/cudacompat" }
  end
end

-- Options: env, cwd and input. The test driver plays an RTX 3090 unless the variables say otherwise.
function wine.run(words, options)
  prepare()
  local driver = { TEST_DRIVER_GPUS = "NVIDIA GeForce RTX 3090:8.6:24576", TEST_DRIVER_CUDA = "12060" }
  return run(words, maps.merged(options, { env = maps.merged(driver, (options or {}).env) }))
end

function wine.cli(words, options)
  local result = wine.run(lists.join({ wine.PROGRAM }, words), options)
  assert(result.status <= 3, result.err)
  return result
end

function wine.json(words, options)
  local result = wine.cli(lists.join(words, { "--json" }), options)
  return assert(dkjson.decode(result.out), result.out .. result.err)
end

function wine.write(path, contents)
  prepare()
  os.remove(wine.here(path))
  system.write(wine.here(path), contents)
  return path
end

-- What a script prints that has the module as `cuda`.
function wine.lua(code, options)
  local script = wine.write(
    "C:/script.lua",
    'dofile "C:/cudacompat/setup.lua"; local cuda = require "cudacompat"\n' .. code
  )
  local result = wine.run({ "C:/cudacompat/lua.exe", script }, options)
  assert(result.status == 0, result.err)
  return result.out
end

-- The folder's files become hard links, which may be removed. Wine would see through symbolic ones.
function wine.install(folder, path)
  prepare()
  system.output { "cp", "-rlf", folder .. "/.", system.make_folder(wine.here(path)) }
  return path
end

-- A virtual environment with some folders of spec/toolkits.txt.
function wine.environment(path, ...)
  wine.write(path .. "/pyvenv.cfg", "home = C:\\Python311\r\nversion = 3.11.9\r\n")
  wine.write(path .. "/Lib/site-packages/pip-25.0.dist-info/RECORD", "")
  for _, python in ipairs { path .. "/Scripts/python.exe", "C:/Python311/python.exe" } do
    wine.write(python, system.read(wine.here(wine.PROGRAM)))
  end
  for _, name in ipairs { ... } do
    wine.install(needs.toolkit(name), path .. "/Lib/site-packages")
  end
  return path
end

-- Builds a DLL or a program from C.
function wine.compile(path, source, ...)
  local file = system.write(system.folder() .. "/source.c", source)
  os.remove(wine.here(path))
  wine.write(path, "")
  system.output { needs.program(COMPILER), "-o", wine.here(path), file, ... }
  return path
end

return wine
