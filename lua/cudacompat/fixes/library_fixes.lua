-- Fixes for an import that fails on one of CUDA's libraries.
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_fixes = require "cudacompat.fixes.package_fixes"
local paths = require "cudacompat.base.paths"

local library_fixes = {}

---@param snapshot cudacompat.Snapshot
---@param subject cudacompat.Importable
---@param name string a package's
---@return boolean
local function lacks(snapshot, subject, name)
  return lists.any(snapshot.packages, function(package)
    return (package.nvidia or lists.position(subject.parts, package))
      and lists.any(package_fixes.unmet(package), function(need)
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
---@return cudacompat.Remedy[]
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

---@param snapshot cudacompat.Snapshot
---@param framework cudacompat.KnownFramework?
---@return string? site its own, if it would not look in NVIDIA's wheels there
function library_fixes.unsearched_site(snapshot, framework)
  local site = framework and not frameworks.finds_wheels(framework) and paths.folder(framework.path or "")
    or nil
  return paths.is_listable(site, facts.os(snapshot)) and site or nil
end

---For a framework that leaves all to the loader.
---@param snapshot cudacompat.Snapshot
---@param failure cudacompat.PackageFailure
---@param site string
---@param cuda string
---@return cudacompat.Remedy
local function install_on_path(snapshot, failure, site, cuda)
  local libraries, wheels, folders = lists.join({ failure.library }, failure.also), {}, {}
  for _, component in ipairs(lists.filter_map(libraries, cuda_packages.component_of)) do
    local wheel = cuda_packages.wheel(component.name, cuda)
    wheels[#wheels + 1] = wheel
    folders[#folders + 1] = wheel
      and site .. "/" .. cuda_packages.wheel_folder(component.name, cuda, facts.os(snapshot))
  end
  local summary = ("Install NVIDIA's wheels with %s, and put their folders on %s."):format(
    table.concat(libraries, ", "),
    facts.library_variable(snapshot)
  )
  local change = { install = lists.unique(wheels), upgrade = failure.path and { wheels[1] } }
  local remedy = package_fixes.remedy(snapshot, summary, { change })
  remedy.variables = library_fixes.library_path_with(snapshot, folders)
  return remedy
end

---@param snapshot cudacompat.Snapshot
---@param subject cudacompat.Importable with a failure
---@param component cudacompat.CoreComponent
---@return cudacompat.Remedy[]
function library_fixes.remedies(snapshot, subject, component)
  local failure = subject.failure --[[@as cudacompat.PackageFailure]]
  local cuda = subject.cuda or (failure.library or ""):match "^libcu[db][al]%a+%.so%.(%d+)"
  local conda = (subject.parts[1] or {}).conda
  local name = conda and cuda_packages.in_conda(component.name) or cuda and cuda_packages.wheel(component.name, cuda)
  local variable = facts.os(snapshot) == "windows"
    and subject.framework
    and subject.framework.module.dlls_under
  if variable and not conda then
    return toolkit_by_variable(snapshot, subject, component, variable)
  end
  local restoring = package_fixes.restore(snapshot, subject.parts)
  if restoring and (failure.kind ~= "library" or lacks(snapshot, subject, name) or conda) then
    return { restoring }
  elseif restoring then
    restoring.edits = nil -- nothing says that it brings this library
  end
  local site = name and not conda and library_fixes.unsearched_site(snapshot, subject.framework)
  if site then
    return lists.present(install_on_path(snapshot, failure, site, cuda), restoring)
  end
  local summary = ("Install the package that holds %s%s."):format(
    failure.library,
    failure.path and ", in a newer version" or ""
  )
  local guess = name
    and package_fixes.remedy(snapshot, summary, { { conda = conda, install = { name }, upgrade = { name } } })
  return lists.present(restoring, guess or { summary = summary, cost = "package" })
end

return library_fixes
