-- Packages that came from no public index. Asking an index for one's name may bring a stranger's package, and
-- removing one may lose it for good.
local catalogue = require "cudacompat.frameworks.catalogue"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local pep440 = require "cudacompat.packaging.pep440"
local requirements = require "cudacompat.packaging.requirements"

local origins = {}

---@param package cudacompat.Package
---@return boolean
function origins.has_public_name(package)
  return not package.origin
    or (package.framework or package.nvidia or catalogue.framework_with_companion(package.name)) ~= nil
end

---@param package cudacompat.Package
---@return boolean
function origins.is_built_from_source(package)
  local source = (package.origin or {}).source
  return source ~= nil and not source:match("^[^#?]*"):find "%.whl$"
end

---An installer builds or fetches the new copy before it removes the old one.
---@param package cudacompat.Package that has a source
---@return cudacompat.Change
function origins.from_source(package)
  local origin = package.origin --[[@as cudacompat.PackageOrigin]]
  local needs_framework = package.extends and origins.is_built_from_source(package)
  local options =
    { "--force-reinstall", "--no-deps", "--no-cache-dir", needs_framework and "--no-build-isolation" or nil }
  local source = maps.merged(requirements.on(package.name), { spelling = origin.source })
  return { options = lists.join(options, lists.present(origin.editable and "-e")), install = { source } }
end

---@param packages cudacompat.Package[]?
---@param name string
---@return cudacompat.Package? package of that name, if it came from no public index
local function private(packages, name)
  return lists.find(packages, function(package)
    return package.origin and package.name == name
  end)
end

---@param packages cudacompat.Package[]?
---@param change cudacompat.Change
---@return cudacompat.Package? package that the change would replace, and that might not be had again
local function endangered_by(packages, change)
  local reinstalled = lists.map(change.reinstall, function(wanted)
    return wanted.name
  end)
  for _, name in ipairs(lists.join(change.remove, reinstalled)) do
    local package = private(packages, name)
    if package and not package.origin.source then
      return package
    end
  end
  for _, wanted in ipairs(change.install or {}) do
    local package = private(packages, wanted.name)
    local stays = package and pep440.is_fixed(wanted.range) and pep440.matches(package.version, wanted.range)
    local source = package and package.origin.source
    if
      package
      and not stays
      and not (source and (wanted.spelling == source or origins.has_public_name(package)))
    then
      return package
    end
  end
end

---Takes each package from where it came.
---@param packages cudacompat.Package[]? those that are installed
---@param changes cudacompat.Change[]
---@return cudacompat.Change[]? changes nil if they cannot be made without a risk of loss
---@return string? note on that risk, for the end of a fix's summary
function origins.made_safe(packages, changes)
  local safe = {}
  for _, change in ipairs(changes) do
    local endangered = endangered_by(packages, change)
    if endangered then
      return nil,
        (" No command is given: %s came from no public index, and could be lost. Try it in a new environment."):format(
          endangered.name
        )
    end
    local from_sources = {}
    local from_indexes = lists.filter(change.reinstall, function(wanted)
      local package = private(packages, wanted.name)
      from_sources[#from_sources + 1] = package and origins.from_source(package)
      return not package
    end)
    local rest = maps.merged(change, { reinstall = from_indexes })
    local has_rest = lists.join(rest.remove, rest.reinstall, rest.install)[1]
    safe = lists.join(safe, { has_rest and rest }, from_sources)
  end
  return safe
end

return origins
