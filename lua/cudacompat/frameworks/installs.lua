-- The changes to an environment that install a framework's build, and keep what goes with it in step.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local installers = require "cudacompat.packaging.installers"
local lists = require "cudacompat.base.lists"
local origins = require "cudacompat.frameworks.origins"
local pep440 = require "cudacompat.packaging.pep440"

local installs = {}

---@param snapshot cudacompat.Snapshot
---@param framework cudacompat.Framework?
---@return cudacompat.Environment
function installs.environment(snapshot, framework)
  return snapshot.environment or { python = framework and framework.python }
end

---@param snapshot cudacompat.Snapshot
---@param name string a framework's
---@return cudacompat.Package[] packages that it consists of
function installs.parts_of(snapshot, name)
  return lists.filter(snapshot.packages, function(package)
    return package.framework == name
  end)
end

---@param package cudacompat.Package
---@return string requirement for exactly that version
function installs.pin(package)
  if package.conda then
    return table.concat(lists.present(package.name, package.version, package.build), "=")
  end
  return package.name .. "==" .. package.version
end

---@param package cudacompat.Package
---@return string[]? options that name its index, if it is a build that PyPI cannot have
function installs.index_of(package)
  local build, index =
    package.version:match "%+(%w+)$", frameworks.module(package.framework or package.extends or "").index
  return build and index and { "--extra-index-url", index(build) } or nil
end

---@param snapshot cudacompat.Snapshot
---@param except string? a framework that is to change
---@return string[] pins that hold the installed frameworks where they are
function installs.framework_pins(snapshot, except)
  return lists.filter_map(snapshot.packages, function(package)
    local is_held = package.framework and package.framework ~= except and package.module and not package.conda
    return is_held
      and not (package.damage or {}).by
      and package.name .. "==" .. pep440.public(package.version)
  end)
end

---@param package cudacompat.Package
---@param parts cudacompat.Package[]
---@return boolean
local function pins_any(package, parts)
  return lists.any(package.needs, function(need)
    return need.range:find "[=<]=?%d"
      and not need.range:find "^>=[^,]*$"
      and lists.any(parts, function(part)
        return part.name == need.name
      end)
  end)
end

---@param snapshot cudacompat.Snapshot
---@param framework cudacompat.Framework that is installed
---@param offer cudacompat.Offer
---@param arguments string[] pip's, for the framework alone
---@return cudacompat.Change
local function change_for(snapshot, framework, offer, arguments)
  local module, parts = frameworks.module(framework.name), installs.parts_of(snapshot, framework.name)
  local is_default = module.default_build
    and module.default_build(offer.version, facts.host(snapshot)) == offer.row.build
  local is_plain = is_default and framework.version ~= offer.version
  local change =
    { install = is_plain and { pep440.public(arguments[1]) } or arguments, upgrade = {} }
  local strangers = installs.framework_pins(snapshot, framework.name)
  for _, package in ipairs(snapshot.packages or {}) do
    if package.extends == framework.name and (module.companions or {})[package.name] then
      local requirement = frameworks.companion(
        module,
        package.name,
        offer.version,
        not is_plain and offer.row.build or nil,
        facts.host(snapshot)
      )
      table.insert(change.install, requirement)
    elseif package.extends == framework.name and pins_any(package, parts) and not package.origin then
      strangers[#strangers + 1] = package.name -- the resolver finds its release for the new version
    end
  end
  change.install = lists.map(lists.join(change.install, strangers), function(word)
    return strangers[1] and word == "--index-url" and "--extra-index-url" or word
  end)
  local rivals = lists.filter_map(parts, function(part)
    return (part.damage or {}).by and part.name
  end)
  local conflicts = module.conflicts and module.conflicts(framework)
  local is_replaced_in_place = parts[1] and not parts[2] and arguments[1]:match "^[%w-]+" == parts[1].name
  change.remove = lists.unique(lists.join(not is_replaced_in_place and conflicts, rivals))
  return change
end

---@param snapshot cudacompat.Snapshot
---@param framework cudacompat.Framework
---@param offer cudacompat.Offer
---@return string? command
---@return string? language
---@return string? risk because of which there is no command
function installs.command(snapshot, framework, offer)
  local module = frameworks.module(framework.name)
  local arguments = module.install(offer.version, offer.row)
  if type(arguments) == "string" then
    return arguments, module.language
  end
  for index, name in ipairs(framework.companions or {}) do
    local requirement =
      frameworks.companion(module, name, offer.version, offer.row.build, facts.host(snapshot))
    table.insert(arguments, 1 + index, requirement)
  end
  local index_option = (snapshot.environment or {}).requirements and lists.position(arguments, "--index-url")
  if index_option then -- the file's other packages still come from PyPI
    arguments[index_option] = "--extra-index-url"
  end
  local change = framework.path and change_for(snapshot, framework, offer, arguments)
    or { install = arguments }
  local safe, risk = origins.made_safe(snapshot.packages, { change })
  return safe and installers.command(installs.environment(snapshot, framework), change), nil, risk
end

---conda-forge's builds are not in the tables, so its solver is told only which releases of CUDA would do.
---@param snapshot cudacompat.Snapshot
---@param name string the framework's
---@param capabilities string[]
---@param ceiling string?
---@return string? command
function installs.conda_command(snapshot, name, capabilities, ceiling)
  local fitting = lists.filter(core.releases(), function(release)
    local lacks_gpu = lists.any(capabilities, function(capability)
      return not select(2, core.best_target(release.version, capability))
    end)
    return not lacks_gpu and (not ceiling or core.satisfies(release.version, "<=" .. ceiling:match "^%d+"))
  end)
  local package = frameworks.module(name).in_conda
  if not fitting[1] or not package then
    return nil
  end
  local range = ("cuda-version>=%s,<=%s"):format(fitting[1].version, fitting[#fitting].version)
  return installers.command(snapshot.environment, { conda = true, install = { package, range } })
end

return installs
