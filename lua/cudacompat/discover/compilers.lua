-- The host compilers, and what a toolkit's headers ask of one. No compiler is run.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local host_compilers = require "cudacompat.data.host_compilers"
local lists = require "cudacompat.base.lists"
local nvcc_flags = require "cudacompat.model.nvcc_flags"
local paths = require "cudacompat.base.paths"
local visual_studio = require "cudacompat.discover.visual_studio"

local compilers = {}

local USUAL = core.os == "windows" and "cl.exe" or "gcc"

---@param path string
---@return cudacompat.Compiler? compiler nil for a cache such as ccache, which hands over to the next on PATH
local function describe(path)
  if core.os == "windows" then
    return visual_studio.describe(path)
  end
  local real = core.real_path(path) or path
  local name, prefix = paths.name(real), real:match "^(.*)/[^/]*/[^/]*$" or ""
  if name:find "cache" or name == "distcc" or name == "icecc" then
    return nil
  end
  local family = name:find "clang" and "clang" or "gcc"
  local version = name:match "%-(%d+%.?%d*)$"
  -- A compiler keeps its own headers in a folder named after its version.
  local folders = family == "clang" and core.list(prefix .. "/lib/clang", "[0-9]*") or {}
  for _, target in ipairs(family == "gcc" and core.list(prefix .. "/lib/gcc", "*-linux*") or {}) do
    folders = lists.join(folders, core.list(prefix .. "/lib/gcc/" .. target, "[0-9]*"))
  end
  local majors = lists.unique(folders, function(folder)
    return folder:match "^%d+"
  end)
  local is_known = name:find "clang" or name:find "g[c+][c+]" or name:find "c[c+]%+?$"
  version = version
    or not majors[2] and files.starts_with(real, "\127ELF") and (majors[1] or ""):match "^%d+%.?%d*"
  local sysroot = name:find "%-conda" and core.list(prefix .. "/conda-meta", "sysroot_linux-*.json")[1]
  return {
    family = family,
    path = path,
    version = is_known and version or nil,
    glibc = sysroot and sysroot:match "%-(2%.%d+)%-",
  }
end

---@return string[]
local function path_folders()
  return lists.filter(lists.map(paths.split(os.getenv "PATH"), paths.forward), paths.is_absolute)
end

---@param name string a program's, or a path
---@param first? string a folder to try before PATH
---@return cudacompat.Compiler?
function compilers.named(name, first)
  name = paths.forward(name)
  local places = name:find "/" and { core.file_kind(name) == "folder" and name .. "/" .. USUAL or name }
    or lists.map(lists.join({ first }, path_folders()), function(folder)
      return folder .. "/" .. name
    end)
  return lists.filter_map(places, function(path)
    return core.file_kind(path) == "file" and describe(path) or nil
  end)[1]
end

---The one that this toolkit's nvcc would run.
---@param toolkit cudacompat.Toolkit
---@return cudacompat.Compiler|false|nil
function compilers.of(toolkit)
  if toolkit.layout == "debian" or toolkit.layout == "nix" then -- their wrappers bring a compiler that fits
    return nil
  end
  local name = nvcc_flags.host_compiler(os.getenv "NVCC_APPEND_FLAGS")
    or nvcc_flags.host_compiler(os.getenv "NVCC_PREPEND_FLAGS")
  name = name and name:gsub("[\"']", "")
    or core.satisfies(toolkit.version or "0", ">=12.5") and (os.getenv "NVCC_CCBIN" or ""):match ".+"
  local named = compilers.named(name or USUAL, paths.folder(toolkit.components.nvcc.path))
  -- With no cl.exe on PATH, CMake and setuptools set up the newest Visual Studio by themselves.
  return named or core.os == "windows" and visual_studio.compilers()[1] or false
end

---@return cudacompat.Compiler[] compilers for C++, gcc before clang and the newest first
function compilers.installed()
  if core.os == "windows" then
    return visual_studio.compilers()
  end
  local found, folders, own = {}, path_folders(), paths.user_installs(os.getenv)
  for _, name in ipairs(core.list(own, "*-[0-9]*")) do
    folders[#folders + 1] = ("%s/%s/bin"):format(own, name)
  end
  for _, pattern in ipairs { "g++", "*g++", "g++-[0-9]*", "clang++-[0-9]*", "clang++" } do
    for _, folder in ipairs(folders) do
      for _, name in ipairs(core.list(folder, pattern)) do
        local is_native = pattern ~= "*g++" or name:find("^" .. core.host().arch .. "%-conda")
        local compiler = is_native and describe(folder .. "/" .. name)
        found[#found + 1] = compiler and compiler.version and compiler or nil
      end
    end
  end
  return lists.unique(found, function(compiler)
    return core.real_path(compiler.path)
  end)
end

---@alias cudacompat.CompilerCandidate { compiler: cudacompat.Compiler|false|nil, replaced: boolean }

---The one that this toolkit's nvcc would run, and then all that it could be told to run.
---@param toolkit cudacompat.Toolkit
---@return cudacompat.CompilerCandidate[]
function compilers.candidates(toolkit)
  local others = lists.map(compilers.installed(), function(compiler)
    return { compiler = compiler, replaced = true }
  end)
  return lists.join({ { compiler = compilers.of(toolkit), replaced = false } }, others)
end

---Adds what the toolkit's own headers say, which outranks the tables.
---@param toolkit cudacompat.StoredToolkit
---@return cudacompat.StoredToolkit
function compilers.with_limits(toolkit)
  local folder = toolkit.components.nvcc
    and toolkit.components.headers
    and toolkit.components.headers.path:gsub("/cuda_runtime%.h$", "")
  local config = folder and files.read(folder .. "/crt/host_config.h", 1)
  if config then
    local gcc, clang =
      config:match "\n#if __GNUC__ > (%d+)%s", config:match ".*\n#if %(__clang_major__ >= (%d+)%)" -- the first is for another OS
    local least, past = config:match "\n#if _MSC_VER < 19(%d%d) || _MSC_VER >= 19(%d%d)%s"
    toolkit.compiler_limits = {
      gcc = gcc and "<=" .. gcc,
      clang = clang and ("<=%d"):format(clang - 1),
      msvc = least and (">=19.%s, <=19.%02d"):format(least, past - 1),
    }
    local maths = files.read(folder .. "/crt/math_functions.h", 4) or ""
    toolkit.noexcept = lists.filter_map(host_compilers.known_bad, function(bad)
      local at = bad.declared and maths:find(" " .. bad.declared .. "(double x)", 1, true)
      return at and maths:find("^[^)]*%)%s*[%a_]", at) and bad.declared
    end)
  end
  return toolkit
end

return compilers
