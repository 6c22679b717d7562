-- The changes that rules propose. Each is only a candidate until fixes/search.lua has tried it.
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local drivers = require "cudacompat.data.drivers"
local facts = require "cudacompat.model.facts"
local installers = require "cudacompat.packaging.installers"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local nvcc_flags = require "cudacompat.model.nvcc_flags"
local paths = require "cudacompat.base.paths"
local search = require "cudacompat.fixes.search"
local shell = require "cudacompat.base.shell"

local machine_fixes = {}

---Two ways to make the loader take another candidate: drop the folder of the one it takes now, or
---put the folder of a sound one first.
---@param snapshot cudacompat.Snapshot
---@param binding cudacompat.Binding?
---@param is_sound fun(candidate: cudacompat.LoaderCandidate): any
---@return cudacompat.Remedy[]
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
---@return cudacompat.Remedy[]
function machine_fixes.driver_path(snapshot, is_sound)
  local binding = facts.driver_library(snapshot, "cuda")
  local found = machine_fixes.library_path(snapshot, binding, is_sound or function(candidate)
    return not facts.compat_branches(candidate)
  end)
  for _, remedy in ipairs(found) do
    local bound = facts.bound(search.apply(snapshot, remedy), binding)
    local driver = bound and maps.without(bound, "via", "soname")
    remedy.edits = { { path = { "driver" }, value = driver or false }, { path = { "gpus" } } }
  end
  return found
end

local driver_places =
  { wsl = " Install it in Windows, never inside WSL.", jetson = " A Jetson's driver comes with that." }

---@param snapshot cudacompat.Snapshot
---@param branch cudacompat.Branch
---@param summary string
---@return cudacompat.Remedy
local function driver_remedy(snapshot, branch, summary)
  local host = facts.host(snapshot)
  local version = drivers.first(branch, host.os)
  if facts.has_jetson_driver(snapshot) then
    summary = ("Install a JetPack that has CUDA %s or later."):format(branch.cuda)
  end
  local where = driver_places[facts.has_jetson_driver(snapshot) and "jetson" or host.platform]
    or host.container and " Install it on the host, not in the container."
  local cards = lists.map(facts.cards(snapshot), function(card)
    return { pci = card.pci, device_id = card.device_id, name = card.name, kernel_driver = "nvidia" }
  end)
  return {
    summary = summary .. (where or ""),
    cost = "driver",
    group = "driver",
    -- It picks the newest driver that supports the cards.
    command = not where and host.distribution == "ubuntu" and "sudo ubuntu-drivers install" or nil,
    edits = {
      { path = { "driver" }, value = { version = version, max_cuda = branch.cuda } },
      { path = { "kernel_module" }, value = { version = version } },
      { path = { "cards" }, value = snapshot.cards and cards },
      { path = { "gpus" }, value = facts.driver_lists_gpus(snapshot) and snapshot.gpus or nil },
      { path = { "driver_libraries" } },
    },
  }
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
---@return cudacompat.Remedy[]
function machine_fixes.drivers(snapshot, newer_than)
  local last = last_branch(snapshot)
  if last and not newer_than then
    return {
      driver_remedy(
        snapshot,
        last,
        ("Install a driver of the R%d branch, the last for this GPU."):format(last.number)
      ),
    }
  end
  return lists.filter_map(drivers.branches, function(branch)
    if not newer_than or facts.older(newer_than, branch.cuda) then
      local limit = last and (", up to the R%d branch, the last for this GPU"):format(last.number) or ""
      return driver_remedy(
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
---@return cudacompat.Remedy?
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
      or { tool = choice.tool, path = nvcc.path, real_path = nvcc.path, version = nvcc.version }
  end)
  return {
    summary = ("Use %s, which is already installed."):format(facts.toolkit_label(toolkit)),
    cost = "installed",
    group = "installed toolkit",
    variables = variables,
    edits = {
      { path = { "picks" }, value = choices },
      { path = { "empty_choices" } },
    },
  }
end

---A toolset needs its own headers and libraries, which only Visual Studio's scripts set up.
---@param compiler cudacompat.Compiler
---@return cudacompat.Remedy
local function enter_toolset(compiler)
  local studio, choice = compiler.studio, "-vcvars_ver=14." .. compiler.version:sub(4)
  local module =
    shell.command { "Import-Module", studio .. "/Common7/Tools/Microsoft.VisualStudio.DevShell.dll" }
  local entry = shell.command {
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
    command = module .. "; " .. entry,
    in_cmd = shell.command { studio .. "/VC/Auxiliary/Build/vcvarsall.bat", "x64", choice },
    portable = true,
    variables = { DISTUTILS_USE_SDK = "1" }, -- or else setuptools sets up the newest again
    edits = { { path = { "compiler" }, value = compiler } },
  }
end

---Makes a remedy put a flag at the end of a variable, where it outranks the user's own and leaves those there.
---@param snapshot cudacompat.Snapshot
---@param remedy cudacompat.Remedy
---@param name string
---@param flag string
---@return cudacompat.Remedy
function machine_fixes.adding_flag(snapshot, remedy, name, flag)
  local field = facts.variable(snapshot, name) and "additions" or "variables"
  return maps.merged(remedy, { [field] = maps.merged(remedy[field], { [name] = flag }) })
end

---Points nvcc, CMake and PyTorch's extension builder at a host compiler.
---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param compiler cudacompat.Compiler
---@return cudacompat.Remedy
function machine_fixes.use_compiler(snapshot, toolkit, compiler)
  if compiler.studio then
    return enter_toolset(compiler)
  end
  local remedy = {
    summary = ("Use %s, which is already installed."):format(facts.compiler_label(compiler)),
    cost = "installed",
    group = "installed compiler",
    variables = { CUDAHOSTCXX = compiler.path },
    edits = { { path = { "compiler" }, value = compiler } },
  }
  local is_named_by_flags = nvcc_flags.host_compiler(facts.variable(snapshot, "NVCC_APPEND_FLAGS"))
    or nvcc_flags.host_compiler(facts.variable(snapshot, "NVCC_PREPEND_FLAGS"))
  if core.satisfies(toolkit.version, ">=12.8") and not is_named_by_flags then
    remedy.variables.NVCC_CCBIN = compiler.path
  elseif core.satisfies(toolkit.version, ">=11.5") and not compiler.path:find "[%s\"']" then
    return machine_fixes.adding_flag(snapshot, remedy, "NVCC_APPEND_FLAGS", "-ccbin=" .. compiler.path)
  else
    remedy.summary = remedy.summary .. " Outside CMake, give it to nvcc with -ccbin."
  end
  return remedy
end

local in_environments = { wheel = true, conda = true, bundled = true }

---@param snapshot cudacompat.Snapshot
---@param current cudacompat.StoredToolkit
---@param release string
---@return string summary
---@return string? command
local function toolkit_install(snapshot, current, release)
  local distribution = facts.host(snapshot).distribution
  if current.origin == "conda" and current.root then
    return ("Move this environment to CUDA %s."):format(release),
      shell.command {
        "conda",
        "install",
        "-p",
        current.root,
        "-c",
        "conda-forge",
        cuda_packages.conda_release(release),
      }
  elseif in_environments[current.origin] then
    return ("Install builds of these packages that are made for CUDA %s."):format(release)
  end
  local manager = (distribution == "ubuntu" or distribution == "debian") and "apt-get"
    or lists.position({ "rhel", "rocky", "almalinux", "fedora" }, distribution) and "dnf"
  local summary = ("Install NVIDIA's CUDA %s toolkit%s, and use that. The driver can stay."):format(
    release,
    current.version and " beside this one" or ""
  )
  return summary,
    manager and ("sudo %s install cuda-toolkit-%s"):format(manager, (release:gsub("%.", "-"))) or nil
end

---Another toolkit in the place of `current`: one that is installed, or any release, newest first.
---@param snapshot cudacompat.Snapshot
---@param current? cudacompat.StoredToolkit
---@return cudacompat.Remedy[]
function machine_fixes.toolkits(snapshot, current)
  current = current or {}
  local function replacing(remedy, toolkit)
    local value = {
      version = toolkit.version,
      targets = toolkit.targets,
      compiler_limits = toolkit.compiler_limits,
      noexcept = toolkit.noexcept,
      in_use = true,
    }
    remedy.edits = lists.join(
      remedy.edits,
      { { path = { "toolkits", lists.position(snapshot.toolkits, current) or 1 }, value = value } }
    )
    return remedy
  end
  -- No variable outranks the libraries that an environment brings.
  local seen = {} -- of several installs of one version, the rules would say the same
  local found = lists.filter_map(not in_environments[current.origin] and snapshot.toolkits, function(toolkit)
    local is_new = toolkit ~= current and toolkit.version and not seen[toolkit.version]
    local remedy = is_new and not (toolkit.damaged or {})[1] and machine_fixes.use_toolkit(snapshot, toolkit)
    if remedy then
      seen[toolkit.version] = true
      return replacing(remedy, toolkit)
    end
  end)
  local releases = lists.filter(core.releases(), function(release)
    return not release.driver_only
  end)
  for _, release in
    ipairs(lists.ranked(releases, function(release) -- another major asks more of the code
      local same_major = release.version:match "^%d+" == (current.version or ""):match "^%d+"
      return -lists.position(releases, release) - (same_major and #releases or 0)
    end))
  do
    local summary, command = toolkit_install(snapshot, current, release.version)
    found[#found + 1] = replacing({
      summary = summary,
      command = command,
      portable = current.origin == "conda",
      cost = "toolkit",
      group = "new toolkit",
      redundant = nil ~= lists.find(snapshot.toolkits, function(toolkit)
        return facts.release(toolkit.version) == release.version
      end),
      edits = { { path = { "picks" } } },
    }, release)
  end
  return found
end

---The version of a wheel that is installed, or that another package requires, outranks any other of its release.
---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param name string a component's
---@return string? command
local function pinned_command(snapshot, toolkit, name)
  local wheel = toolkit.origin == "wheel" and toolkit.version and cuda_packages.wheel(name, toolkit.version)
  for _, package in ipairs(snapshot.packages or {}) do
    local need = lists.find(package.needs, function(need)
      return need.name == wheel and need.range:find "^=="
    end)
    if need then
      return installers.command(snapshot.environment, { reinstall = { wheel .. need.range } })
    end
  end
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param name string a component's
---@param edits? cudacompat.Edit[]
---@return cudacompat.Remedy
function machine_fixes.reinstall(snapshot, toolkit, name, edits)
  return {
    summary = ("Install the package that holds %s for %s."):format(name, facts.toolkit_label(toolkit)),
    cost = "package",
    command = toolkit.root and pinned_command(snapshot, toolkit, name)
      or toolkit.root and cuda_packages.command(toolkit, name, snapshot.environment),
    portable = true,
    edits = edits,
  }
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
