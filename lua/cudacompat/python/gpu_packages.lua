-- Finds the GPU packages of an environment, and holds each against its installer's records.
local catalogue = require "cudacompat.frameworks.catalogue"
local conda_records = require "cudacompat.packaging.conda_records"
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local import_statements = require "cudacompat.python.import_statements"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_names = require "cudacompat.data.package_names"
local paths = require "cudacompat.base.paths"
local pep440 = require "cudacompat.packaging.pep440"
local requirements = require "cudacompat.packaging.requirements"
local sites = require "cudacompat.python.sites"
local unlisted = require "cudacompat.python.unlisted"
local wheel_records = require "cudacompat.packaging.wheel_records"

local gpu_packages = {}

local MOST_FILES_NAMED = 5

---A GPU package, with what is needed to examine it further.
---@class cudacompat.InstalledPackage
---@field stored cudacompat.Package
---@field record cudacompat.Record
---@field site cudacompat.PackageFolder that its Python code is in
---@field requires cudacompat.Requirement[]

---@param patterns string[]?
---@param name string
---@return boolean
local function is_among(patterns, name)
  return lists.any(patterns, function(pattern)
    return core.matches(pattern, name)
  end)
end

---@param name string a package's
---@param conda boolean?
---@return boolean
local function is_nvidia(name, conda)
  if not conda then
    return is_among(package_names.nvidia, name)
  end
  return name:find "^cuda%-" ~= nil
    or name == package_names.conda_before_12
    or core.component((name:gsub("^lib", ""):gsub("%-dev$", ""))) ~= nil
end

---@param name string a package's
---@return string? framework that it is a part of
local function framework_of(name)
  return lists.find(catalogue.names(), function(framework)
    return is_among(catalogue.module(framework).distributions, name)
  end)
end

---@param record cudacompat.Record
---@return string? framework whose libraries it links to
---@return boolean links_to_cuda
---@return boolean has_unreadable an object is gone or damaged, so it may have linked to anything
local function links_of(record)
  local framework, links_to_cuda, has_unreadable = nil, false, false
  local function note(needed)
    has_unreadable = has_unreadable or not needed[1]
    for _, library in ipairs(needed) do
      links_to_cuda = links_to_cuda or cuda_packages.component_of(library) ~= nil
      framework = framework or catalogue.framework_linked_by(library)
    end
  end
  for _, object in ipairs(record:objects()) do
    note(core.needed(record.root .. "/" .. object))
  end
  if record.zipped_needs then
    note(record.zipped_needs)
  end
  return framework, links_to_cuda, has_unreadable
end

---@param record cudacompat.Record
---@return cudacompat.Package? package if it is one for GPUs
local function identify(record)
  local package = {
    name = record.name,
    version = record.version,
    conda = record.conda,
    framework = framework_of(record.name),
  }
  package.nvidia, package.build = is_nvidia(record.name, record.conda) or nil, record.build
  if package.framework or package.nvidia or is_among(package_names.unlinked, record.name) then
    return package
  end
  local linked, links_to_cuda, has_unreadable = links_of(record)
  package.extends = linked or catalogue.framework_with_companion(record.name)
  local is_in_doubt = links_to_cuda or has_unreadable and record:harm()[1]
  for _, requirement in ipairs(is_in_doubt and record:requirements() or {}) do
    local required = not requirement.marker and framework_of(requirement.name)
    package.extends = package.extends
      or required and catalogue.module(required).extensions and required
      or nil
  end
  return (package.extends or links_to_cuda) and package or nil
end

---@param package cudacompat.InstalledPackage
---@return string? name that it is imported by
local function module_of(package)
  local modules, own = package.record:modules(), package.record.name:gsub("%-", "_")
  local framework = package.stored.framework and catalogue.module(package.stored.framework)
  local main = framework and lists.position(modules, framework.import) and framework.import
  return main or lists.position(modules, own) and own or not framework and modules[1] or nil
end

---@param package cudacompat.InstalledPackage
---@return string? module that its users import
local function top_of(package)
  local framework = package.stored.framework and catalogue.module(package.stored.framework)
  return framework and framework.import or package.stored.module
end

---@param package cudacompat.InstalledPackage
---@param all cudacompat.InstalledPackage[]
---@return table<string, true> modules that its import is certain to reach
local function certain_imports(package, all)
  local framework, top, followed = package.stored.framework, top_of(package), {}
  for _, other in ipairs(all) do
    local is_kin = other == package or framework and other.stored.framework == framework
    for _, name in ipairs(is_kin and other.record:modules() or {}) do
      followed[name] = true
    end
  end
  return top and import_statements.certain(package.site, top, followed) or {}
end

---For a package whose records do not name the framework that it is for.
---@param package cudacompat.InstalledPackage
---@return string? framework that its import is certain to import
local function framework_imported_by(package)
  local certain = certain_imports(package, { package })
  return lists.find(catalogue.names(), function(name)
    local module = catalogue.module(name) --[[@as cudacompat.FrameworkModule]]
    return module.extensions and certain[module.import]
  end)
end

---@param package cudacompat.InstalledPackage
---@param all cudacompat.InstalledPackage[]
---@return cudacompat.Damage?
local function damage_of(package, all)
  local harm = lists.ranked(package.record:harm(), function(file)
    return paths.is_library(file.path) and 0 or file.path:find "%.py$" and 1 or 2
  end)
  if not harm[1] then
    return nil
  end
  local gone = lists.filter(harm, function(file)
    return file.gone
  end)
  local certain = gone[1] and not package.stored.nvidia and certain_imports(package, all) or {}
  local fatal = lists.find(gone, function(file)
    return import_statements.needs(package.site, certain, file.path, top_of(package))
  end)
  local rival = lists.find(not harm[1].gone and all, function(other)
    return other ~= package and other.record.root == package.record.root and other.record:lists(harm[1].path)
  end)
  return {
    gone = #gone,
    changed = #harm - #gone,
    files = lists.map(lists.first(harm, MOST_FILES_NAMED), function(file)
      return file.path
    end),
    imported = fatal and fatal.path,
    by = rival and rival.stored.name,
    by_version = rival and rival.stored.version,
  }
end

---@param packages cudacompat.InstalledPackage[]
---@return table<string, string[]> extras that other packages ask of each
local function extras_asked(packages, variables)
  local asked = {}
  for _, package in ipairs(packages) do
    for _, requirement in ipairs(package.requires) do
      if requirement.extras[1] and requirements.applies(requirement, variables) then
        asked[requirement.name] = lists.join(asked[requirement.name], requirement.extras)
      end
    end
  end
  return asked
end

---@param requirement cudacompat.Requirement
---@param extras string[]
---@param variables table<string, string>
---@return boolean
local function applies_with(requirement, extras, variables)
  return lists.any(extras, function(extra)
    return requirements.applies(requirement, maps.merged(variables, { extra = extra }))
  end)
end

---@class cudacompat.Installed
---@field packages cudacompat.InstalledPackage[]
---@field versions table<boolean, table<string, string>> of all packages by name: conda's under true
---@field wheels table<string, cudacompat.Record> by name
---@field is_gpu table<string, boolean>
---@field variables table<string, string> of markers

---@param package cudacompat.InstalledPackage
---@param installed cudacompat.Installed
---@param extras string[]?
---@return cudacompat.Need[] needs on GPU packages, and those on others that are not met
local function needs_of(package, installed, extras)
  local conda, certain = package.record.conda, nil
  return lists.filter_map(package.requires, function(requirement)
    local version = installed.versions[conda or false][requirement.name]
    local need = {
      name = requirement.name,
      range = requirement.range,
      extras = requirement.extras[1] and requirement.extras,
      url = requirement.url and core.strip_secrets(requirement.url),
      installed = version,
    }
    need.nvidia = is_nvidia(need.name, conda) or nil
    need.gpu = need.nvidia
      or installed.is_gpu[need.name]
      or framework_of(need.name) ~= nil
      or is_among(package_names.unlinked, need.name)
    if not applies_with(requirement, lists.join({ "" }, extras), installed.variables) then
      local extra = (requirement.marker or ""):match "extra%s*==%s*['\"]([^'\"]*)" or ""
      extra = requirements.normal_name(extra)
      need.optional = need.nvidia
        and is_among(package_names.cuda_extras, extra)
        and applies_with(requirement, { extra }, installed.variables)
      if not need.optional then
        return nil
      end
    end
    need.unmet = not version and not need.optional or version and pep440.matches(version, need.range) == false
    if need.unmet and not version and not need.gpu then
      certain = certain or certain_imports(package, installed.packages)
      need.imported = certain[need.name:gsub("%-", "_")]
    end
    return (need.gpu or need.unmet) and need
  end)
end

---A framework's import also runs the packages that it requires, and theirs in turn.
---@param package cudacompat.InstalledPackage
---@param installed cudacompat.Installed
---@return cudacompat.Need[] unmet
local function indirect_needs(package, installed)
  local unmet, pending, seen = {}, { { requires = package.requires } }, {}
  for _, user in ipairs(pending) do
    for _, requirement in ipairs(user.requires) do
      local name, record = requirement.name, installed.wheels[requirement.name]
      local applies = not installed.is_gpu[name] and requirements.applies(requirement, installed.variables)
      if
        applies
        and user.name
        and (not record or pep440.matches(record.version, requirement.range) == false)
      then
        unmet[#unmet + 1] = {
          name = name,
          range = requirement.range,
          installed = record and record.version,
          unmet = true,
          through = user.name,
        }
      end
      if applies and record and not seen[name] then
        seen[name], pending[#pending + 1] = true, { name = name, requires = record:requirements() }
      end
    end
  end
  return unmet
end

---pip never removes a record that it set aside. Such a record counts only while the package's modules are
---still there, and no newer record describes the package.
---@param record cudacompat.Record
---@param wheels cudacompat.Record[]
---@return boolean
local function is_litter(record, wheels)
  local is_replaced = lists.any(wheels, function(other)
    return other.name == record.name and not other.is_set_aside
  end)
  return is_replaced
    or not lists.any(record:modules(), function(module)
      return core.file_kind(record.root .. "/" .. module)
    end)
end

---conda's records speak for the wheels that it installed.
---@param folders cudacompat.PackageFolder[]
---@param prefix string?
---@return cudacompat.Installed
local function read_records(folders, prefix)
  local installed = { packages = {}, versions = { [false] = {}, [true] = {} }, wheels = {}, is_gpu = {} }
  local of_conda = prefix and conda_records.of(prefix) or {}
  local function add(record, site)
    site = (record.conda or record.root == site.path) and site or sites.new(record.root)
    local versions = installed.versions[record.conda or false]
    versions[record.name] = versions[record.name] or record.version
    installed.wheels[record.name] = installed.wheels[record.name] or not record.conda and record or nil
    local is_covered = of_conda[1] and not record.conda and record:installer() == "conda"
    local stored = not is_covered and identify(record)
    if stored then
      installed.is_gpu[record.name] = true
      table.insert(
        installed.packages,
        { stored = stored, record = record, site = site, requires = record:requirements() }
      )
    end
  end
  for _, site in ipairs(folders) do
    local shadowing = maps.copy(installed.versions[false])
    local wheels = wheel_records.of_wheels(site.path)
    for _, record in ipairs(wheels) do
      if not shadowing[record.name] and not (record.is_set_aside and is_litter(record, wheels)) then
        unlisted.complete(record)
        add(record, site)
      end
    end
    for _, name in ipairs(catalogue.companions()) do
      local record = not installed.wheels[name]
        and not of_conda[1]
        and wheel_records.of_unrecorded(site.path, name)
      if record then
        add(record, site)
        wheels[#wheels + 1] = record
      end
    end
    local holds_packages = wheels[1] or site.path:find "%-packages$" -- the last may be the prefix, or R's
    for _, record in
      ipairs(holds_packages and unlisted.in_site(site.path, lists.join(wheels, of_conda)) or {})
    do
      if not installed.wheels[record.name] then
        add(record, site)
      end
    end
  end
  for _, record in ipairs(folders[1] and of_conda or {}) do
    add(record, folders[1])
  end
  return installed
end

---@param folders cudacompat.PackageFolder[]
---@param prefix string?
---@param variables table<string, string> of markers
---@return cudacompat.InstalledPackage[]
---@return table<string, string> versions of all wheels
function gpu_packages.list(folders, prefix, variables)
  local installed = read_records(folders, prefix)
  installed.variables = variables
  local extras = extras_asked(installed.packages, variables)
  for _, package in ipairs(installed.packages) do
    local stored, lacking = package.stored, package.record:lacking()
    stored.module, stored.installer =
      not stored.nvidia and module_of(package) or nil, package.record:installer()
    local is_standalone = stored.module
      and not stored.framework
      and not is_among(package_names.unlinked, stored.name)
    stored.extends = stored.extends or is_standalone and framework_imported_by(package) or nil
    stored.unreadable, stored.zipped = lacking[1] and lacking, package.record.zipped_needs and true
    if package.record.is_absent then
      stored.module, stored.unrecorded = stored.module or stored.name, true
    end
    stored.origin = package.record.origin and package.record:origin()
    stored.damage = damage_of(package, installed.packages)
    local is_imported = stored.framework and stored.module and not stored.conda
    stored.needs = lists.join(
      needs_of(package, installed, extras[stored.name]),
      is_imported and indirect_needs(package, installed)
    )
  end
  return installed.packages, installed.versions[false]
end

return gpu_packages
