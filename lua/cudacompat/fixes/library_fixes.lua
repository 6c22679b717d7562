-- Fixes that install one of CUDA's libraries, or lead the loader to it.
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local installs = require "cudacompat.frameworks.installs"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_fixes = require "cudacompat.fixes.package_fixes"
local paths = require "cudacompat.base.paths"
local pep440 = require "cudacompat.packaging.pep440"
local requirements = require "cudacompat.packaging.requirements"
local shell = require "cudacompat.base.shell"
local user_installs = require "cudacompat.fixes.user_installs"

local library_fixes = {}

---@param snapshot cudacompat.Snapshot
---@param subject cudacompat.Importable
---@param name string a package's
---@return boolean
local function lacks(snapshot, subject, name)
  return lists.any(snapshot.packages, function(package)
    return (package.nvidia or lists.position(subject.parts, package))
      and lists.any(installs.unmet(package), function(need)
        return need.name == name
      end)
  end)
end

---@param snapshot cudacompat.Snapshot
---@param folders string[] to put first
---@return table<string, string|false>
function library_fixes.library_path_with(snapshot, folders)
  return facts.library_path_of(snapshot, lists.unique(lists.join(folders, facts.library_path(snapshot))))
end

---On Windows such a framework looks only in the bin folder of the toolkit that a variable names.
---@param snapshot cudacompat.Snapshot
---@param subject cudacompat.Importable
---@param component cudacompat.CoreComponent
---@param variable string
---@return cudacompat.Fix[]
local function toolkit_by_variable(snapshot, subject, component, variable)
  local library = subject.failure.library or ""
  local folder = lists.filter_map(snapshot.toolkits, function(toolkit)
    local path = ((toolkit.components or {})[component.name] or {}).path or ""
    return core.lower(paths.name(path)) == core.lower(library) and paths.folder(path)
  end)[1]
  local root = folder and (folder:match "^(.*)/bin$" or folder:match "^(.*)/bin/x64$")
  local release = (subject.cuda or ""):match "^%d+"
  return lists.present(root and {
    summary = ("Set %s to %s, which has %s, and put its DLLs on PATH."):format(variable, root, library),
    cost = "setting",
    variables = maps.merged(
      { [variable] = root },
      library_fixes.library_path_with(snapshot, lists.present(folder))
    ),
  }, {
    summary = ("Install NVIDIA's CUDA %s toolkit, which has %s and sets %s."):format(
      release or "",
      library,
      variable
    ),
    cost = "toolkit",
  })
end

---Whom some of CUDA's libraries are for.
---@class cudacompat.LibraryUser
---@field cuda string
---@field conda? boolean
---@field framework? cudacompat.KnownFramework
---@field site? string the folder of packages, where the user is a package that looks in no wheel
---@field cudnn? string the major that it needs
---@field is_exact? boolean they have to be of that very release

---NVIDIA's wheels go together only within one release, which a framework pins.
---@param snapshot cudacompat.Snapshot
---@param component string
---@param user cudacompat.LibraryUser
---@return cudacompat.Requirement
local function wanted_for(snapshot, component, user)
  local holder, framework =
    cuda_packages.holder(component, user.cuda, user.conda, user.is_exact), user.framework
  for _, package in
    ipairs(framework and installs.parts_of(snapshot, framework.name) or snapshot.packages or {})
  do
    local pin = not user.conda
      and lists.find(package.needs, function(need)
        return need.name == holder.name and pep440.is_fixed(need.range)
      end)
    if pin then
      return { name = pin.name, range = pin.range, extras = pin.extras }
    end
  end
  local range = not user.conda
    and component:find "^cudnn"
    and (user.cudnn or framework and framework.row and framework.row.cudnn)
  return range
      and requirements.on(holder.name, range:find "^%d" and ("==%s.*"):format(range) or (range:gsub(" ", "")))
    or holder
end

---@param snapshot cudacompat.Snapshot
---@param components string[]
---@param user cudacompat.LibraryUser
---@return cudacompat.Change
local function change_for(snapshot, components, user)
  local change = { conda = user.conda, reinstall = {}, install = {}, upgrade = {} }
  local all = lists.map(components, function(component)
    return wanted_for(snapshot, component, user)
  end)
  for _, wanted in ipairs(lists.unique(all, requirements.text)) do
    local there = installs.package_named(snapshot, wanted.name)
    -- An installer leaves alone a package that has its records, whatever its files lack.
    local is_there = there and wanted.range ~= "" and pep440.matches(there.version, wanted.range)
    table.insert((user.is_exact or is_there) and change.reinstall or change.install, wanted)
    change.upgrade[#change.upgrade + 1] = there and not user.is_exact and wanted.range == "" and wanted.name
      or nil
  end
  return change
end

---Installs the packages that hold some of CUDA's libraries. Their folders go on the library path of a framework
---that would not look there.
---@param snapshot cudacompat.Snapshot
---@param summary string without its full stop
---@param components string[]
---@param user cudacompat.LibraryUser
---@return cudacompat.Fix
function library_fixes.install(snapshot, summary, components, user)
  local framework, system = user.framework, facts.os(snapshot)
  local is_unsearched = not user.conda and (user.site or framework and not frameworks.finds_wheels(framework))
  local site = is_unsearched and (user.site or framework and paths.folder(framework.path or "")) or nil
  local folders = lists.filter_map(paths.is_listable(site, system) and components, function(component)
    return site .. "/" .. cuda_packages.wheel_folder(component, user.cuda, system)
  end)
  folders = lists.unique(folders)
  local setting = (", and put %s on %s."):format(
    folders[2] and "their folders" or "its folder",
    facts.library_variable(snapshot)
  )
  local fix = package_fixes.fix(
    snapshot,
    summary .. (is_unsearched and setting or "."),
    { change_for(snapshot, components, user) }
  )
  fix.environment = installs.environment(snapshot, framework)
  fix.variables = folders[1] and library_fixes.library_path_with(snapshot, folders)
  fix.doubtful = is_unsearched and not folders[1]
  return fix
end

---@param snapshot cudacompat.Snapshot
---@param framework cudacompat.KnownFramework
---@param index integer
---@param binding { name: string, component?: string }
---@return cudacompat.Fix
function library_fixes.for_framework(snapshot, framework, index, binding)
  local damaged = installs.owner_of_damaged(snapshot.packages, binding.name)
  local restoring = damaged and package_fixes.restore(snapshot, { damaged })
  local summary = ("Install the %s for CUDA %s"):format(binding.name, framework.cuda or "")
  local has_wheel = binding.component
    and framework.cuda
    and not framework.module.language
    and core.satisfies(framework.cuda, ">=11")
    and (binding.name:find "%d" or binding.component == "libdevice") -- a wheel has no library without a number
  local libraries = { components = { binding.component }, framework = index }
  if restoring then
    return restoring
  elseif has_wheel then
    local user = { cuda = framework.cuda, framework = framework }
    return maps.merged(
      library_fixes.install(snapshot, summary, libraries.components, user),
      { libraries = libraries }
    )
  elseif frameworks.finds_wheels(framework) then
    return { summary = summary .. ".", cost = "package", libraries = libraries }
  end
  return {
    summary = ("%s, and put its folder on %s."):format(summary, facts.library_variable(snapshot)),
    cost = "package",
  }
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param component string
---@return cudacompat.Fix
function library_fixes.for_toolkit(snapshot, toolkit, component)
  local summary = ("Install the package that holds %s for %s"):format(component, facts.toolkit_label(toolkit))
  local conda = toolkit.origin == "conda"
  local has_package = (conda or toolkit.origin == "wheel")
    and toolkit.root
    and facts.release(toolkit.version)
    and core.component(component)
  local fix = { summary = summary .. ".", cost = "package" }
  if has_package then
    fix = library_fixes.install(
      snapshot,
      summary,
      { component },
      { cuda = toolkit.version, conda = conda, is_exact = true }
    )
    fix.environment = cuda_packages.environment_of(toolkit, snapshot.environment)
  end
  return maps.merged(fix, { libraries = { components = { component }, toolkit = toolkit } })
end

---@param snapshot cudacompat.Snapshot
---@param subject cudacompat.Importable with a failure
---@param component cudacompat.CoreComponent
---@return cudacompat.Fix[]
function library_fixes.for_import(snapshot, subject, component)
  local failure = subject.failure --[[@as cudacompat.PackageFailure]]
  local framework = subject.framework
  local cuda = subject.cuda or (failure.library or ""):match "^libcu[db][al]%a+%.so%.(%d+)"
  local conda = (subject.parts[1] or {}).conda
  local variable = facts.os(snapshot) == "windows" and framework and framework.module.dlls_under
  if variable and not conda then
    return toolkit_by_variable(snapshot, subject, component, variable)
  end
  local restoring = package_fixes.restore(snapshot, subject.parts)
  local wheel = cuda and cuda_packages.wheel(component.name, cuda)
  if restoring and (failure.kind ~= "library" or conda or lacks(snapshot, subject, wheel)) then
    return { restoring }
  end
  local libraries = lists.join({ failure.library }, failure.also)
  local summary = ("Install the %s %s%s"):format(
    libraries[2] and "packages that hold" or "package that holds",
    table.concat(libraries, ", "),
    failure.path and ", in a newer version" or ""
  )
  if not cuda and not conda then
    return lists.present(restoring, { summary = summary .. ".", cost = "package" })
  end
  local components = lists.map(lists.filter_map(libraries, cuda_packages.component_of), function(each)
    return each.name
  end)
  local install = library_fixes.install(snapshot, summary, components, {
    cuda = cuda,
    conda = conda,
    framework = framework,
    site = not framework and paths.site_of(failure.requester) or nil,
  })
  return install.variables and lists.present(install, restoring) or lists.present(restoring, install)
end

---@param snapshot cudacompat.Snapshot
---@param component cudacompat.CoreComponent
---@param name string the library's, with its number
---@return string? cuda that has a library of that name: a major, or before 11 a release
local function cuda_with(snapshot, component, name)
  local number = name:match "%.so%.([%d.]*%d)$" or ""
  local own = lists.filter_map(snapshot.frameworks, function(framework)
    return (framework.cuda or ""):match "^%d+"
  end)
  local head = component.packages == "cublas" and "cublas" or component.name -- its parts have its number
  return lists.find(lists.join(own, { "12", "13", "11" }), function(major)
    return head:find "^cudnn"
      or (cuda_packages.soname(head, { cuda = major }) or ""):match "%.so%.(.*)" == number
  end) or number ~= "" and core.satisfies(number, ">=7, <12") and number or nil
end

---Leads the loader to a library that a program asks for by name, after installing it if need be.
---@param snapshot cudacompat.Snapshot
---@param name string
---@return cudacompat.Fix?
function library_fixes.for_program(snapshot, name)
  local component = cuda_packages.component_of(name) or core.component(name:match "^lib(.-)%.so" or "")
  if not component or facts.os(snapshot) ~= "linux" or paths.is_dll(name) then
    return nil
  end
  local folder = lists.filter_map(snapshot.toolkits, function(toolkit)
    local path = ((toolkit.components or {})[component.name] or {}).path or ""
    return (core.lower(paths.name(path)) .. "."):sub(1, #name + 1) == core.lower(name) .. "."
      and paths.folder(path)
  end)[1] --[[@as string?]]
  local fix = folder and { summary = ("%s has it."):format(folder), cost = "installed" } or nil ---@type cudacompat.Fix?
  local cuda = not fix and cuda_with(snapshot, component, name)
  if cuda then
    local cudnn = component.name:find "^cudnn" and name:match "%.so%.(%d+)"
    fix, folder =
      user_installs.libraries(snapshot, cuda, { cudnn and "cudnn=" .. cudnn or component.name }, false)
  end
  return fix
    and maps.merged(fix, {
      summary = fix.summary .. " Put its folder on LD_LIBRARY_PATH.",
      sh = folder
        and ('export LD_LIBRARY_PATH=%s"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'):format(shell.path(folder)),
    })
end

return library_fixes
