-- Fixes for the driver, the toolkit, the compiler and the library path. Each is only a candidate until fixes/search.lua has tried it.
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local drivers = require "cudacompat.data.drivers"
local effects = require "cudacompat.fixes.effects"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local nvcc_flags = require "cudacompat.model.nvcc_flags"
local paths = require "cudacompat.base.paths"
local user_installs = require "cudacompat.fixes.user_installs"

local machine_fixes = {}

---Two ways to make the loader take another candidate: drop the folder of the one it takes now, or
---put the folder of a sound one first.
---@param snapshot cudacompat.Snapshot
---@param binding cudacompat.Binding?
---@param is_sound fun(candidate: cudacompat.LoaderCandidate): any
---@return cudacompat.Fix[]
function machine_fixes.library_path(snapshot, binding, is_sound)
  local bound, entries = facts.bound(snapshot, binding), facts.library_path(snapshot)
  local variable, system = facts.library_variable(snapshot), facts.os(snapshot)
  local function setting(summary, kept)
    return {
      summary = summary,
      cost = "setting",
      group = "library path",
      variables = facts.library_path_of(snapshot, kept),
      edits = {},
    }
  end
  local others = lists.filter(entries, function(entry)
    return not (bound and facts.lies_in(bound, entry))
  end)
  local found = {}
  if bound and #others < #entries then
    found[1] = setting(("Take %s off %s."):format(paths.folder(bound.path) or ".", variable), others)
  end
  for _, candidate in ipairs(binding and binding.candidates or {}) do
    local folder = paths.is_absolute(candidate.path, system) and paths.folder(candidate.path) or nil
    if paths.is_listable(folder, system) and not candidate.problem and is_sound(candidate) then
      found[#found + 1] =
        setting(("Put %s first on %s."):format(folder, variable), lists.join({ folder }, entries))
    end
  end
  return found
end

---The same for libcuda, where the change also replaces what the driver said.
---@param snapshot cudacompat.Snapshot
---@param is_sound? fun(candidate: cudacompat.LoaderCandidate): any
---@return cudacompat.Fix[]
function machine_fixes.driver_path(snapshot, is_sound)
  local binding = facts.driver_library(snapshot, "cuda")
  local found = machine_fixes.library_path(snapshot, binding, is_sound or function(candidate)
    return not facts.compat_branches(candidate)
  end)
  for _, fix in ipairs(found) do
    local bound = facts.bound(effects.apply(snapshot, fix), binding)
    local driver = bound and maps.without(bound, "via", "soname")
    fix.edits = { { path = { "driver" }, value = driver or false }, { path = { "gpus" } } }
  end
  return found
end

local driver_places =
  { wsl = " Install it in Windows, never inside WSL.", jetson = " A Jetson's driver comes with that." }

---@param snapshot cudacompat.Snapshot
---@param branch cudacompat.Branch
---@param summary string
---@return cudacompat.Fix
local function driver_fix(snapshot, branch, summary)
  local host = facts.host(snapshot)
  if facts.has_jetson_driver(snapshot) then
    summary = ("Install a JetPack that has CUDA %s or later."):format(branch.cuda)
  end
  local where = driver_places[facts.has_jetson_driver(snapshot) and "jetson" or host.platform]
    or host.container and " Install it on the host, not in the container."
  return { summary = summary .. (where or ""), cost = "driver", group = "driver", driver = branch }
end

---@param snapshot cudacompat.Snapshot
---@return cudacompat.Branch? last the newest branch for these GPUs, if later ones dropped one
local function last_branch(snapshot)
  local last
  for _, branch in ipairs(drivers.branches) do
    if
      lists.find(facts.gpus(snapshot), function(gpu)
        return facts.older(gpu.capability, branch.oldest_gpu)
      end)
    then
      return last
    end
    last = branch
  end
end

---A driver of each branch, oldest first.
---@param snapshot cudacompat.Snapshot
---@param newer_than? string a CUDA ceiling
---@return cudacompat.Fix[]
function machine_fixes.drivers(snapshot, newer_than)
  local last = last_branch(snapshot)
  if last and not newer_than then
    return {
      driver_fix(
        snapshot,
        last,
        ("Install a driver of the R%d branch, the last for this GPU."):format(last.number)
      ),
    }
  end
  return lists.filter_map(drivers.branches, function(branch)
    if not newer_than or facts.older(newer_than, branch.cuda) then
      local limit = last and (", up to the R%d branch, the last for this GPU"):format(last.number) or ""
      return driver_fix(
        snapshot,
        branch,
        ("Install NVIDIA driver %s or later%s."):format(drivers.first(branch, facts.host(snapshot).os), limit)
      )
    end
  end)
end

---Points every build tool at one nvcc.
---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@return cudacompat.Fix?
function machine_fixes.use_toolkit(snapshot, toolkit)
  local nvcc = (toolkit.components or {}).nvcc
  if not nvcc or not paths.is_listable(toolkit.root, facts.os(snapshot)) then
    return nil
  end
  local folder, path = paths.folder(nvcc.path), facts.variable(snapshot, "PATH")
  local variables = {
    CUDA_HOME = toolkit.root,
    CUDA_PATH = toolkit.root,
    CUDACXX = nvcc.path,
    PATH = path and paths.join({ folder, path }, facts.os(snapshot)),
  }
  variables.CUDAToolkit_ROOT = facts.variable(snapshot, "CUDAToolkit_ROOT") and toolkit.root
  local choices = lists.map(snapshot.picks, function(choice)
    return choice.tool == "CMakeCache.txt" and choice
      or maps.merged(
        maps.without(choice, "via"),
        { path = nvcc.path, real_path = nvcc.path, version = nvcc.version }
      )
  end)
  -- Such a toolkit keeps its headers and libraries where no build looks by itself.
  local needs_more = facts.is_in_environment(toolkit) and facts.os(snapshot) == "linux"
  return {
    summary = ("Use %s, which is already installed."):format(facts.toolkit_label(toolkit)),
    cost = "installed",
    group = "installed toolkit",
    variables = variables,
    sh = needs_more and user_installs.settings(snapshot, toolkit.root) or nil,
    edits = {
      { path = { "picks" }, value = choices },
      { path = { "build" } },
      { path = { "empty_choices" } },
    },
  }
end

---A toolset needs its own headers and libraries, which only Visual Studio's scripts set up.
---@param compiler cudacompat.Compiler
---@return cudacompat.Fix
local function enter_toolset(compiler)
  local studio, choice = compiler.studio, "-vcvars_ver=14." .. compiler.version:sub(4)
  local module =
    { "Import-Module", studio .. "/Common7/Tools/Microsoft.VisualStudio.DevShell.dll", may_fail = true }
  local entry = {
    "Enter-VsDevShell",
    "-VsInstallPath",
    studio,
    "-SkipAutomaticLocation",
    "-DevCmdArguments",
    "-arch=x64 " .. choice,
  }
  return {
    summary = ("Build from a prompt that is set up for %s, which is already installed."):format(
      facts.compiler_label(compiler)
    ),
    cost = "installed",
    group = "installed compiler",
    steps = { module, entry },
    cmd_steps = { { studio .. "/VC/Auxiliary/Build/vcvarsall.bat", "x64", choice } },
    variables = { DISTUTILS_USE_SDK = "1" }, -- or else setuptools sets up the newest again
    compiler = compiler,
  }
end

---Makes a fix put a flag at the end of a variable, where the flag outranks the user's flags and keeps them.
---@param snapshot cudacompat.Snapshot
---@param fix cudacompat.Fix
---@param name string
---@param flag string
---@return cudacompat.Fix
function machine_fixes.adding_flag(snapshot, fix, name, flag)
  local field = facts.variable(snapshot, name) and "additions" or "variables"
  return maps.merged(fix, { [field] = maps.merged(fix[field], { [name] = flag }) })
end

---Points nvcc, CMake and PyTorch's extension builder at a host compiler.
---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param compiler cudacompat.Compiler
---@return cudacompat.Fix
function machine_fixes.use_compiler(snapshot, toolkit, compiler)
  if compiler.studio then
    return enter_toolset(compiler)
  end
  local fix = {
    summary = ("Use %s, which is already installed."):format(facts.compiler_label(compiler)),
    cost = "installed",
    group = "installed compiler",
    variables = { CUDAHOSTCXX = compiler.path },
    compiler = compiler,
  }
  local is_named_by_flags = nvcc_flags.host_compiler(facts.variable(snapshot, "NVCC_APPEND_FLAGS"))
    or nvcc_flags.host_compiler(facts.variable(snapshot, "NVCC_PREPEND_FLAGS"))
  if core.satisfies(toolkit.version, ">=12.8") and not is_named_by_flags then
    fix.variables.NVCC_CCBIN = compiler.path
  elseif core.satisfies(toolkit.version, ">=11.5") and not compiler.path:find "[%s\"']" then
    return machine_fixes.adding_flag(snapshot, fix, "NVCC_APPEND_FLAGS", "-ccbin=" .. compiler.path)
  else
    fix.summary = fix.summary .. " Outside CMake, give it to nvcc with -ccbin."
  end
  return fix
end

---@param toolkit cudacompat.StoredToolkit
---@return boolean is_one and not a folder that a fix has made for one release
local function is_conda_environment(toolkit)
  return toolkit.origin == "conda"
    and toolkit.root ~= nil
    and not toolkit.root:find "/cudacompat/cuda%-[%d.]+$"
end

---@param current cudacompat.StoredToolkit
---@param release { version: string }
---@return cudacompat.Fix
local function new_toolkit(current, release)
  local version = release.version
  local fix = { cost = "toolkit", group = "new toolkit", toolkit = { new = release, replaced = current } }
  if is_conda_environment(current) then
    fix.summary = ("Move this environment to CUDA %s."):format(version)
    fix.packages = { { conda = true, install = { cuda_packages.conda_release(version) } } }
    fix.environment = { path = current.root }
  elseif facts.is_in_environment(current) then
    fix.summary = ("Install builds of these packages that are made for CUDA %s."):format(version)
  else
    local place = current.version and " beside this one" or ""
    fix.summary = ("Install NVIDIA's CUDA %s toolkit%s, from NVIDIA's installer or repository. The driver can stay."):format(
      version,
      place
    )
  end
  return fix --[[@as cudacompat.Fix]]
end

---@param current { version: string? }
---@return { version: string }[] releases the newest of its major first, since another major asks more of the code
function machine_fixes.releases_near(current)
  local releases = lists.filter(core.releases(), function(release)
    return not release.driver_only
  end)
  return lists.ranked(releases, function(release)
    local same_major = release.version:match "^%d+" == (current.version or ""):match "^%d+"
    return -lists.position(releases, release) - (same_major and #releases or 0)
  end)
end

---Another toolkit in the place of `current`: one that is installed, or any release, newest first.
---@param snapshot cudacompat.Snapshot
---@param current? cudacompat.StoredToolkit
---@return cudacompat.Fix[]
function machine_fixes.toolkits(snapshot, current)
  current = current or {}
  local seen = {} -- of several installs of one version, the rules would say the same
  local installed = lists.filter_map(
    not facts.is_in_environment(current) and snapshot.toolkits,
    function(toolkit)
      local is_new = toolkit ~= current and toolkit.version and not seen[toolkit.version]
      local fix = is_new and not (toolkit.damaged or {})[1] and machine_fixes.use_toolkit(snapshot, toolkit)
      if fix then
        seen[toolkit.version], fix.toolkit = true, { new = toolkit, replaced = current, is_installed = true }
        return fix
      end
    end
  )
  local releases = machine_fixes.releases_near(current)
  -- Beside a framework, or without nvcc, a toolkit may be there for its libraries, which a new nvcc would not replace.
  local is_for_builds = (snapshot.build or not facts.has_cuda_framework(snapshot))
    and facts.has_nvcc(current)
    and not is_conda_environment(current)
  local new = lists.join(
    lists.filter_map(is_for_builds and snapshot.format and releases, function(release)
      return user_installs.toolkit(snapshot, current, release)
    end),
    lists.map(releases, function(release)
      return new_toolkit(current, release)
    end)
  )
  for _, fix in ipairs(new) do
    fix.redundant = lists.any(snapshot.toolkits, function(toolkit)
      return facts.release(toolkit.version) == fix.toolkit.new.version and facts.has_nvcc(toolkit)
    end)
  end
  return lists.join(installed, new)
end

---The path of a field of one toolkit, for an edit.
---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param ... string|integer
---@return (string|integer)[]
function machine_fixes.path_in(snapshot, toolkit, ...)
  return { "toolkits", lists.position(snapshot.toolkits, toolkit), ... }
end

return machine_fixes
