-- The command that changes an environment's packages, in the words of the installer that manages them.
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local pep440 = require "cudacompat.packaging.pep440"
local shell = require "cudacompat.base.shell"

local installers = {}

---A Python environment.
---@class cudacompat.Environment
---@field path? string
---@field python? string its program
---@field python_version? string
---@field installer? "pip"|"uv"|"outside-pip" what installs wheels there; the last is another Python's pip
---@field pip_version? string
---@field conda? "conda"|"mamba"|"micromamba"|"pixi" what installs conda's packages there, if it has any
---@field requirements? string the file that it is yet to be made from
---@field project? string the folder whose lock file the environment is made from

---@class cudacompat.Change
---@field conda? boolean these are conda's packages, and not wheels
---@field remove? string[] names, to be removed first
---@field reinstall? string[] exact requirements, whose files are written again
---@field spoilt? boolean some of those were changed, and not merely removed
---@field install? string[] requirements, and options among them
---@field upgrade? string[] names among those, to be moved even if they already satisfy them
---@field index? string[] options that say where to look
---@field dry_run? boolean conda only says whether it could install them

---@param prefix string[]
---@param items string[]?
---@param suffix string[]?
---@return string? command unless there are no items
local function step(prefix, items, suffix)
  return items and items[1] and shell.command(lists.join(prefix, items, suffix)) or nil
end

---@param requirement string
---@return string
local function name_of(requirement)
  return requirement:match "^[%w._-]*"
end

---@alias cudacompat.Installer fun(environment: cudacompat.Environment, change: cudacompat.Change): string?, string?, string?

---@type cudacompat.Installer
local function with_pip(environment, change)
  local python = environment.python or "python"
  local pip = environment.installer == "outside-pip" and { "pip", "--python", python }
    or { python, "-m", "pip" }
  return step(lists.join(pip, { "uninstall", "-y" }), change.remove),
    step(lists.join(pip, { "install", "--force-reinstall", "--no-deps" }), change.reinstall, change.index),
    step(
      lists.join(pip, { "install", (change.upgrade or {})[1] and "--upgrade" }),
      change.install,
      change.index
    )
end

---uv links files from its cache, so a file that was edited in place is spoilt there too.
---@type cudacompat.Installer
local function with_uv(environment, change)
  local function uv(verb, ...)
    return { "uv", "pip", verb, "--python", environment.python or environment.path, ... }
  end
  local upgrades = lists.map(change.upgrade, function(name)
    return "--upgrade-package=" .. name
  end)
  return step(uv "uninstall", change.remove),
    step(
      uv("install", "--reinstall", "--no-deps", change.spoilt and "--no-cache" or nil),
      change.reinstall,
      change.index
    ),
    step(lists.join(uv "install", upgrades), change.install, change.index)
end

---@type cudacompat.Installer
local function with_conda(environment, change)
  local function conda(verb, ...)
    return { environment.conda or "conda", verb, "-y", "-p", environment.path, ... }
  end
  return step(conda("remove", "--force"), change.remove),
    step(conda("install", "-c", "conda-forge", "--force-reinstall"), change.reinstall),
    step(conda("install", "-c", "conda-forge"), change.install, change.dry_run and { "--dry-run" } or nil)
end

---pixi undoes whatever its manifest does not say, so wheels go through it too.
---@type cudacompat.Installer
local function with_pixi(environment, change)
  local function pixi(verb, ...)
    return { "pixi", verb, "--manifest-path", environment.project, ... }
  end
  local kind = not change.conda and "--pypi" or nil
  local options = lists.filter(change.install, function(word)
    return word:find "^%-"
  end)
  local index = (change.index or options)[2]
    or (change.install or {})[(lists.position(change.install, options[1]) or -1) + 1]
  local packages = lists.filter(change.install, function(word)
    return word ~= index and not word:find "^%-"
  end)
  return step(pixi("remove", kind), change.remove),
    step(pixi("reinstall", "-e", paths.name(environment.path)), lists.map(change.reinstall, name_of)),
    step(pixi("add", kind), packages, index and { "--index", index })
end

---@param environment cudacompat.Environment?
---@param change cudacompat.Change
---@return string
function installers.command(environment, change)
  environment = environment or {}
  local installer = with_pip
  if environment.conda == "pixi" and environment.project and environment.path then
    installer = with_pixi
  elseif change.conda and environment.path then
    installer = with_conda
  elseif environment.installer == "uv" and (environment.python or environment.path) then
    installer = with_uv
  end
  local removal, reinstalling, installing = installer(environment, change)
  -- Removing what is already gone may fail, and does no harm.
  return table.concat(
    lists.present(removal, table.concat(lists.present(reinstalling, installing), " && "):match ".+"),
    "; "
  )
end

---@param environment cudacompat.Environment?
---@param day string such as "2025-04-23"
---@return string? option with which the installer sees only what was published before that day
---@return cudacompat.Change? upgrade of the installer, if it is too old for that
function installers.before(environment, day)
  environment = environment or {}
  local moment, pip = day .. "T00:00:00Z", environment.pip_version
  if environment.conda == "pixi" or environment.installer ~= "uv" and not pip then
    return nil
  elseif environment.installer == "uv" then
    return "--exclude-newer=" .. moment
  end
  local is_able = pep440.satisfies(pip --[[@as string]], ">=26")
  return "--uploaded-prior-to=" .. moment, not is_able and { install = { "pip>=26" } } or nil
end

---@param environment cudacompat.Environment?
---@return string note for the end of a fix's summary
function installers.note(environment)
  if environment and environment.requirements then
    return (" Make the same change in %s."):format(environment.requirements)
  end
  local is_locked = environment and environment.project and environment.installer == "uv"
  return is_locked and " Make the same change in pyproject.toml, or `uv sync` will undo it." or ""
end

return installers
