-- What a fix would make of a snapshot. The same data gives the fix's command, in fixes/commands.lua.
local drivers = require "cudacompat.data.drivers"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_effects = require "cudacompat.fixes.package_effects"

local effects = {}

---A new value for the field at a path; no value makes the field not examined.
---@alias cudacompat.Edit { path: (string|integer)[], value?: any }

---A fix is plain data: what it sets, installs and removes.
---@class cudacompat.Fix
---@field summary string
---@field cost "setting"|"installed"|"tools"|"package"|"version"|"toolkit"|"driver"
---@field variables? table<string, string|false> that it sets
---@field additions? table<string, string> flags that it adds to variables, of which a snapshot has only a part
---@field is_build? boolean its variables are for its install, which builds from source
---@field packages? cudacompat.Change[]
---@field environment? cudacompat.Environment that those are for, if it is not the snapshot's
---@field libraries? cudacompat.RestoredLibraries
---@field framework? { index: integer, version: string, row: cudacompat.FrameworkBuild } that replaces the one at that index
---@field driver? cudacompat.Branch
---@field toolkit? { new: table, replaced: cudacompat.StoredToolkit, is_installed?: boolean }
---@field compiler? cudacompat.Compiler installed already, if it has a path
---@field system_packages? table<string, string> what it installs, by the system's package manager
---@field steps? cudacompat.Step[] other programs to run, in any shell
---@field cmd_steps? cudacompat.Step[] what cmd runs in their place
---@field sh? string a command that only Linux has
---@field script? { language: string, text: string } a command that is no shell's
---@field is_last_resort? boolean it is given only where no other fix helps
---@field edits? cudacompat.Edit[] what else it brings about; with an empty list, its variables are its whole effect
---@field line? { old: cudacompat.RequirementLine, new?: cudacompat.Requirement } a project's line that it changes or removes
---@field is_edit? boolean it changes a project's files, and its `edits` are all that those would then install
---@field diff? string of those files
---@field doubtful? boolean it takes a further step, so its effect cannot confirm it
---@field distance? integer releases from the version that is installed; the nearest that works is the best
---@field redundant? boolean if it is the best of its group, a cheaper fix says the same
---@field group? string of the fixes that share one, only the best is offered

---Parts of CUDA that a fix installs, for a toolkit, or for the framework or the package at an index.
---@alias cudacompat.RestoredLibraries { components: string[], toolkit?: cudacompat.StoredToolkit, framework?: integer, package?: integer }

---@param value any
---@param edit cudacompat.Edit
---@param depth integer
---@return any copy that shares whatever the edit leaves alone
local function edited(value, edit, depth)
  local key = edit.path[depth]
  if key == nil then
    return edit.value
  end
  local copy = maps.copy(value)
  copy[key] = edited(copy[key], edit, depth + 1)
  return copy
end

---@type table<string, fun(snapshot: cudacompat.Snapshot, installed: any): cudacompat.Edit[]>
local edits_of = {}

function edits_of.driver(snapshot, branch)
  local version = drivers.first(branch, facts.host(snapshot).os)
  local cards = lists.map(facts.cards(snapshot), function(card)
    return { pci = card.pci, device_id = card.device_id, name = card.name, kernel_driver = "nvidia" }
  end)
  return {
    { path = { "driver" }, value = { version = version, max_cuda = branch.cuda } },
    { path = { "kernel_module" }, value = { version = version } },
    { path = { "cards" }, value = snapshot.cards and cards },
    { path = { "gpus" }, value = facts.driver_lists_gpus(snapshot) and snapshot.gpus or nil },
    { path = { "driver_libraries" } },
  }
end

function edits_of.compiler(_, compiler)
  return { { path = { "compiler" }, value = compiler }, { path = { "build" } } }
end

function edits_of.toolkit(snapshot, toolkit)
  local new = toolkit.new
  local value = {
    version = new.version,
    targets = new.targets,
    compiler_limits = new.compiler_limits,
    noexcept = new.noexcept,
    in_use = true,
  }
  return lists.present(
    { path = { "toolkits", lists.position(snapshot.toolkits, toolkit.replaced) or 1 }, value = value },
    { path = { "build" }, value = snapshot.build and {} },
    not toolkit.is_installed and { path = { "picks" } }
  )
end

function edits_of.framework(snapshot, new)
  local name = snapshot.frameworks[new.index].name
  local companions, gone = frameworks.module(name).companions or {}, {}
  local staying = lists.filter(snapshot.packages, function(package)
    gone[package.name] = package.framework == name or companions[package.name] ~= nil or package.nvidia
    return not gone[package.name]
  end)
  local their_binaries = lists.filter(snapshot.binaries, function(binary)
    return not gone[binary.distribution]
  end)
  return {
    {
      path = { "frameworks", new.index },
      value = { name = name, version = new.version, build = new.row.build },
    },
    { path = { "build" } },
    { path = { "packages" }, value = snapshot.packages and staying },
    { path = { "binaries" }, value = snapshot.binaries and their_binaries },
  }
end

function edits_of.libraries(snapshot, libraries)
  local function is_restored(component)
    return lists.position(libraries.components, component) ~= nil
  end
  if libraries.package then
    local links = package_effects.bindings_with(snapshot.packages[libraries.package].links, is_restored)
    return { { path = { "packages", libraries.package, "links" }, value = links } }
  elseif libraries.framework then
    local framework = snapshot.frameworks[libraries.framework]
    return {
      {
        path = { "frameworks", libraries.framework },
        value = package_effects.framework_with(framework, is_restored),
      },
    }
  end
  local index = lists.position(snapshot.toolkits, libraries.toolkit)
  local toolkit = package_effects.toolkit_with(libraries.toolkit, is_restored)
  toolkit.components = maps.copy(toolkit.components)
  for _, name in ipairs(libraries.components) do
    toolkit.components[name] = toolkit.components[name] or { path = name }
  end
  return { { path = { "toolkits", index }, value = toolkit } }
end

local KINDS = { "driver", "compiler", "toolkit", "framework", "libraries" }

---@param fix cudacompat.Fix
---@return boolean can_be_tried a snapshot can show what the fix does
function effects.are_known(fix)
  return (fix.edits or fix.packages) ~= nil or lists.any(KINDS, function(kind)
    return fix[kind]
  end)
end

---@param snapshot cudacompat.Snapshot
---@param edits cudacompat.Edit[]?
---@return cudacompat.Snapshot
function effects.edited(snapshot, edits)
  for _, edit in ipairs(edits or {}) do
    snapshot = edited(snapshot, edit, 1)
  end
  return snapshot
end

---@param snapshot cudacompat.Snapshot
---@param fix cudacompat.Fix
---@return cudacompat.Snapshot
function effects.apply(snapshot, fix)
  for name, value in pairs(fix.variables or {}) do
    snapshot = edited(snapshot, { path = { "variables", name }, value = value or nil }, 1)
  end
  if fix.packages and fix.framework then -- its extensions stay, and meet the new version
    snapshot = package_effects.after(snapshot, fix.packages)
  end
  for _, kind in ipairs(KINDS) do
    snapshot = fix[kind] and effects.edited(snapshot, edits_of[kind](snapshot, fix[kind])) or snapshot
  end
  if fix.packages and not (fix.framework or fix.toolkit) then
    snapshot = package_effects.after(snapshot, fix.packages)
  end
  return effects.edited(snapshot, fix.edits)
end

return effects
