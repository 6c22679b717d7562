-- Examines a Python environment: its installer, its GPU packages, and what importing each would load.
local compilers = require "cudacompat.discover.compilers"
local conda_records = require "cudacompat.packaging.conda_records"
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local facts = require "cudacompat.model.facts"
local files = require "cudacompat.base.files"
local framework_links = require "cudacompat.python.framework_links"
local frameworks = require "cudacompat.frameworks"
local gpu_packages = require "cudacompat.python.gpu_packages"
local lists = require "cudacompat.base.lists"
local package_binaries = require "cudacompat.python.package_binaries"
local package_loading = require "cudacompat.python.package_loading"
local package_names = require "cudacompat.data.package_names"
local package_needs = require "cudacompat.python.package_needs"
local paths = require "cudacompat.base.paths"
local process_model = require "cudacompat.python.process_model"
local real_imports = require "cudacompat.python.real_imports"
local requirements = require "cudacompat.packaging.requirements"
local sites = require "cudacompat.python.sites"
local wheel_records = require "cudacompat.packaging.wheel_records"

local environment = {}

local MOST_SUSPECTS = 32 -- the import is followed again without each

---@class cudacompat.Examination
---@field snapshot cudacompat.Snapshot
---@field sites cudacompat.PackageFolder[]
---@field python? string
---@field installed cudacompat.Installed
---@field packages cudacompat.InstalledPackage[]
---@field objects string[] the shared objects of those, as their records have them
---@field by_stamp? table<string, string[]> the same, once something has failed
---@field owners table<string, cudacompat.InstalledPackage> by such a path
---@field essential table<cudacompat.InstalledPackage, string[]> the files that each must load

---@param folders cudacompat.PackageFolder[]
---@param python string?
---@param prefix string?
---@return string? version
local function python_version(folders, python, prefix)
  if core.os == "windows" and prefix then
    local settings = "\n" .. (wheel_records.text(prefix .. "/pyvenv.cfg") or "")
    local minor = (core.list(prefix, "python3[0-9]*.dll")[1] or ""):match "3(%d+)"
    return settings:match "\nversion[%w_]*%s*=%s*(%d%.%d+)" or minor and "3." .. minor
  end
  local of_program = python and (core.real_path(python) or ""):match "python(%d%.%d+)t?$"
  return of_program
    or lists.filter_map(folders, function(site)
      return site.path:match "/python(%d%.%d+)t?/[%a-]+$"
    end)[1]
end

---@param prefix string
---@param packages cudacompat.InstalledPackage[]
---@param pip string? its version, if it is installed
---@return "pip"|"uv"|"outside-pip"
local function installer_of(prefix, packages, pip)
  local settings = wheel_records.text(prefix .. "/pyvenv.cfg")
  local by_uv = lists.any(packages, function(package)
    return package.stored.installer == "uv"
  end)
  if by_uv or not pip and ("\n" .. (settings or "")):find "\nuv%s*=" then
    return "uv"
  end
  local is_bare = settings and not pip and not settings:find "include%-system%-site%-packages%s*=%s*true"
  return is_bare and "outside-pip" or "pip"
end

---@param prefix string
---@return string? folder whose lock file the environment is made from
local function project_of(prefix)
  local parent = prefix:match "^(.*)/%.venv$"
  return prefix:match "^(.*)/%.pixi/envs/[^/]*$"
    or parent and core.file_kind(parent .. "/uv.lock") and parent
    or nil
end

---@param prefix string
---@param python string?
---@param version string?
---@param packages cudacompat.InstalledPackage[]
---@param pip string?
---@return cudacompat.Environment
local function described(prefix, python, version, packages, pip)
  return {
    path = prefix,
    python = python,
    python_version = version,
    installer = installer_of(prefix, packages, pip),
    pip_version = pip,
    conda = conda_records.manager(prefix),
    project = project_of(prefix),
  }
end

---Only what a command that installs into the environment depends on.
---@param env string? by default the active one
---@return cudacompat.Environment?
function environment.outline(env)
  local folders, python, prefix = sites.of(env)
  local pip = lists.filter_map(folders, function(site)
    return (core.list(site.path, "pip-[0-9]*.dist-info")[1] or ""):match "%-(.*)%.dist"
  end)[1]
  return prefix and described(prefix, python, python_version(folders, python, prefix), {}, pip)
end

---As Triton looks for one.
---@return string|false path
local function c_compiler()
  local named = (os.getenv "CC" or ""):match "%S+"
  local found = named and compilers.named(named)
    or not named and (compilers.named "gcc" or compilers.named "clang")
  return found and found.path or named ~= nil and named:find "cache" ~= nil and named or false
end

---@param python string
---@param version string
---@return string|false|nil path of Python.h; nil where the program is only a script that starts another
local function python_headers(python, version)
  local program = core.real_path(python)
  local base = program and files.starts_with(program, "\127ELF") and program:match "^(.*)/bin/[^/]*$"
  if base then
    local folder = core.list(base .. "/include", ("python%s*"):format(version))[1]
    local path = folder and ("%s/include/%s/Python.h"):format(base, folder)
    return path and core.file_kind(path) == "file" and path or false
  end
end

local GONE = "gone"

---@param examination cudacompat.Examination
---@param stamp string a file's, or GONE
---@return string[]?
local function objects_with(examination, stamp)
  examination.by_stamp = examination.by_stamp
    or lists.grouped(examination.objects, function(object)
      return core.file_stamp(object) or GONE
    end)
  return examination.by_stamp[stamp]
end

---@param examination cudacompat.Examination
---@param path string?
---@return string? package that installed this file
local function owner_of(examination, path)
  local stamp = path and core.file_stamp(path)
  local own = lists.find(stamp and objects_with(examination, stamp), function(object)
    return paths.name(object) == paths.name(path or "")
  end)
  return own and examination.owners[own].stored.name
end

---@param failure cudacompat.PackageFailure
---@return string[]?
local function also_missing(failure)
  local needed = failure.kind == "library" and failure.requester and core.needed(failure.requester)
  local missing = lists.filter(needed, function(name)
    return name ~= failure.library
      and (cuda_packages.component_of(name) or {}).kind == "library"
      and not core.resolve(name, failure.requester, {}).candidates[1]
  end)
  return missing[1] and missing
end

---Adds whose files the failure lies between, and whether LD_LIBRARY_PATH is to blame.
---@param examination cudacompat.Examination
---@param failure cudacompat.PackageFailure
---@param fails_with fun(library_path: string): any
---@return cudacompat.PackageFailure
local function attribute(examination, failure, fails_with)
  local lost = failure.kind == "library"
    and lists.find(objects_with(examination, GONE), function(object)
      return paths.name(object) == failure.library
    end)
  failure.source = lost and examination.owners[lost].stored.name or owner_of(examination, failure.path)
  local source = failure.kind == "file"
    and (lists.find(examination.packages, function(package)
      return package.stored.name == failure.source
    end) or {}).stored
  if source and not source.damage then -- conda records no sizes to hold it against
    source.damage = { gone = 0, changed = 1, files = { failure.path } }
  end
  failure.user, failure.also = owner_of(examination, failure.requester), also_missing(failure)
  local entries = facts.library_path(examination.snapshot)
  for _, suspect in ipairs(lists.first(lists.unique(entries), MOST_SUSPECTS)) do
    local others = lists.filter(entries, function(entry)
      return entry ~= suspect
    end)
    if core.list(suspect, "lib*.so*")[1] and not fails_with(table.concat(others, ":")) then
      failure.intruder = suspect
      break
    end
  end
  return failure
end

---@param examination cudacompat.Examination
---@param accept fun(package: cudacompat.Package): any
---@return cudacompat.InstalledPackage[]
local function packages_where(examination, accept)
  return lists.filter(examination.packages, function(package)
    return accept(package.stored)
  end)
end

---@param examination cudacompat.Examination
---@param members cudacompat.InstalledPackage[]
---@param start fun(library_path: string?): cudacompat.Process
---@param process cudacompat.Process one that `start` gave
---@param framework cudacompat.Framework? that the process holds
local function load_extensions(examination, members, start, process, framework)
  for _, package in ipairs(members) do
    local failure = package_loading.failure(package, examination, process, framework)
    package.stored.failure = failure
      and attribute(examination, failure, function(library_path)
        local other = start(library_path)
        local again = other.failure or package_loading.failure(package, examination, other, framework)
        other:close()
        return again
      end)
  end
end

---@param examination cudacompat.Examination
---@param framework cudacompat.Framework
local function examine_framework(examination, framework)
  local module, site, detection = frameworks.module(framework.name), nil, nil
  for _, candidate in ipairs(examination.sites) do
    if not detection then
      site, detection = candidate, module.detect(candidate)
    end
  end
  ---@cast site cudacompat.PackageFolder
  ---@cast detection cudacompat.Detection
  local function start(library_path)
    local process = process_model.new(site, examination.python, examination.objects, library_path)
    if module.start then
      module.start(process, site, detection)
    end
    return process
  end
  local process = start(os.getenv "LD_LIBRARY_PATH")
  framework.started = process.started and not process.failure or nil
  framework.failure = process.failure
    and attribute(examination, process.failure, function(library_path)
      local other = start(library_path)
      other:close()
      return other.failure
    end)
  if framework.build ~= "cpu" and (not process.failure or process.failure.gpu_only) then
    framework_links.add(framework, detection, site, process, examination.snapshot)
  end
  local members = packages_where(examination, function(package)
    return framework.started and package.extends == framework.name
  end)
  load_extensions(examination, members, start, process, framework)
  process:close()
end

---@param examination cudacompat.Examination
local function examine_standalone(examination)
  local standalone = packages_where(examination, function(package)
    local has_framework = lists.any(examination.snapshot.frameworks, function(framework)
      return framework.name == package.extends
    end)
    return not package.nvidia and not package.framework and not has_framework
  end)
  if not standalone[1] then
    return
  end
  local function start(library_path)
    local process =
      process_model.new(standalone[1].site, examination.python, examination.objects, library_path)
    process:add_folder(paths.from_variable("CUDA_PATH", "/bin")) -- on Windows most packages do so
    return process
  end
  local process = start(os.getenv "LD_LIBRARY_PATH")
  load_extensions(examination, standalone, start, process)
  process:close()
  for _, package in ipairs(standalone) do
    package.stored.links = package_loading.opened(package, examination)
  end
end

---An extension is not tried once its framework has failed.
---@param examination cudacompat.Examination
---@param seconds number?
local function try_imports(examination, seconds)
  local python, failed = examination.python or "python", {}
  for _, framework in ipairs(examination.snapshot.frameworks) do
    local module = frameworks.module(framework.name)
    local statement = framework.build ~= "cpu" and module.opening_code or nil
    framework.import = module.import and real_imports.run(python, { module.import }, statement, seconds)
    failed[framework.name] = framework.import and not framework.import.passed
  end
  for _, package in ipairs(examination.packages) do
    local stored = package.stored
    local is_only_required = lists.position(package_names.unlinked, stored.name) -- a framework does without them
    if stored.module and not stored.framework and not is_only_required and not failed[stored.extends] then
      local before = stored.extends and frameworks.module(stored.extends).import
      local words = lists.join(lists.present(before, stored.module), examination.essential[package])
      stored.import = real_imports.run(python, words, nil, seconds)
    end
  end
end

---Adds the environment and its packages to a snapshot that has its toolkits and frameworks.
---@param snapshot cudacompat.Snapshot
---@param options cudacompat.SnapshotOptions
function environment.examine(snapshot, options)
  local folders, python, prefix = sites.of(options.env)
  local version = python_version(folders, python, prefix)
  local installed = gpu_packages.list(folders, prefix, requirements.variables(facts.host(snapshot), version))
  local packages, wheels = installed.packages, installed.versions[false]
  local examination = {
    snapshot = snapshot,
    sites = folders,
    python = python,
    installed = installed,
    packages = packages,
    objects = {},
    owners = {},
    essential = {},
  }
  for _, package in ipairs(packages) do
    for _, object in ipairs(package.record:objects()) do
      local path = package.record.root .. "/" .. object
      examination.objects[#examination.objects + 1], examination.owners[path] = path, package
    end
    local tag = package.stored.extends
      and package.stored.module
      and package.site:assigned(package.stored.module .. "/version.py", "__version__")
    package.stored.cuda = frameworks.cuda_of((tag or ""):match "%+(cu%d+)" or "") or package.stored.cuda
  end
  for _, framework in ipairs(snapshot.frameworks) do
    if framework.path then
      examine_framework(examination, framework)
    end
  end
  examine_standalone(examination)
  for _, package in ipairs(packages) do
    local stored = package.stored
    local can_fail = package.with_code[1] or stored.failure or stored.compiles or stored.cuda
    stored.spare = can_fail and package_needs.is_spare(package, installed) or nil
  end
  if options.import then
    try_imports(examination, options.timeout)
  end
  snapshot.packages = lists.map(packages, function(package)
    return package.stored
  end)
  snapshot.environment = prefix and described(prefix, python, version, packages, wheels.pip)
  local found = package_binaries.of(packages, snapshot)
  snapshot.binaries = (options.env or found[1]) and found or nil
  local compiles = lists.any(snapshot.packages, function(package)
    return package.compiles
  end)
  if compiles and snapshot.environment and core.os == "linux" then
    snapshot.environment.c_compiler = c_compiler()
    snapshot.environment.python_headers = python and version and python_headers(python, version)
  end
end

return environment
