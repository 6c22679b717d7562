-- Which CUDA is certain to be loaded when a script's work runs. It replays the script's steps as Lmod would.
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local module_names = require "cudacompat.jobs.module_names"
local module_uses = require "cudacompat.jobs.module_uses"
local uses = require "cudacompat.jobs.uses"

local loads = {}

---@alias cudacompat.Loaded { name: string, stem: string, entry: cudacompat.ModuleEntry, owner: string, step: cudacompat.ScriptStep }

---What holds after one step. Later steps share the table, which therefore never changes.
---@class cudacompat.ShellState
---@field loaded cudacompat.Loaded[]
---@field uses cudacompat.Use[] of the work so far
---@field worked? boolean
---@field has_stages? boolean work has run with several CUDAs
---@field level integer
---@field outer? cudacompat.ShellState as it was before this subshell changed it
---@field has_own_path? boolean the site's defaults may no longer hold

local MOST_DEPTH, NONE = 16, {}

local verbs = {}
for action, spellings in pairs {
  load = "load lo loa add try-load try-add try_load tryload",
  unload = "unload unlo unloa rm del delete remove erase",
  swap = "swap sw swa switch",
  use = "use unuse",
  keep = "refresh reload update",
  purge = "purge reset restore r load_any load-any",
} do
  for _, spelling in ipairs(lists.words(spellings)) do
    verbs[spelling] = action
  end
end

---@param loaded cudacompat.Loaded[]
---@param name string
---@param modules cudacompat.Modules
---@return cudacompat.Loaded[] rest without any version of it, or what it brought
local function without(loaded, name, modules)
  local full = modules:default(name) or name
  local stem = modules:entry(full).stem or module_names.stem(full)
  return lists.filter(loaded, function(module)
    return module.stem ~= stem and module.owner ~= stem and module.stem ~= name and module.owner ~= name
  end)
end

---In a hierarchy, one name stands for a build under each compiler.
---@param entry cudacompat.ModuleEntry
---@param loaded cudacompat.Loaded[]
---@return cudacompat.ModuleEntry
local function variant_of(entry, loaded)
  if not entry.variants then
    return entry
  end
  local names = lists.map(loaded, function(module)
    return module.name
  end)
  return lists.find(entry.variants, function(variant)
    return not lists.any(variant.under, function(parent)
      return not lists.position(names, parent)
    end)
  end) or entry
end

---@param loaded cudacompat.Loaded[]
---@param name string a full name, or one whose version is not known
---@param cause { modules: cudacompat.Modules, step: cudacompat.ScriptStep, owner?: string, depth: integer }
---@return cudacompat.Loaded[]
local function with(loaded, name, cause)
  local entry = variant_of(cause.modules:entry(name), loaded)
  local stem = entry.stem or module_names.stem(name)
  local reloads_others = entry.opens_branch
    and lists.any(loaded, function(module)
      return module.entry.under and not lists.position(module.entry.under, name) and not entry.under
    end)
  loaded = reloads_others and {} or loaded
  if entry.is_foreign or cause.depth > MOST_DEPTH then
    return {}
  end
  loaded = loaded[1] and without(loaded, name, cause.modules) or {}
  for _, other in ipairs(entry.unloads or NONE) do
    loaded = without(loaded, other, cause.modules)
  end
  local inner = entry.loads and maps.merged(cause, { owner = cause.owner or stem, depth = cause.depth + 1 })
  for _, other in ipairs(entry.loads or NONE) do
    -- Any version that the submitting shell had loaded meets a dependency with no version.
    local default = cause.modules:default(other)
    local default_entry = default and cause.modules:entry(default)
    local is_unrelated = default_entry
      and not (default_entry.toolkit or default_entry.loads or default_entry.unknown or default_entry.parts)
    local is_met = lists.any(loaded, function(module)
      return module.stem == other
    end)
    loaded = (is_unrelated or is_met) and loaded or with(loaded, other, inner)
  end
  if
    entry.toolkit
    or entry.framework
    or entry.parts
    or entry.compat
    or entry.unknown
    or entry.opens_branch
    or not cause.owner and entry.loads
  then
    loaded[#loaded + 1] =
      { name = name, stem = stem, entry = entry, owner = cause.owner or stem, step = cause.step }
  end
  return loaded
end

---@param words string[] a command of `module` or `ml`
---@return string action
---@return string[] names
---@return string[] dropped as by `ml -NAME`
function loads.parse(words)
  local is_short, action, names, dropped = words[1] == "ml", nil, {}, {}
  for index = 2, #words do
    local word = words[index]
    if word == "--latest" then
      return "purge", {}, {}
    elseif word:sub(1, 1) == "-" then
      dropped[#dropped + 1] = word:match "^%-([^-].+)"
    elseif not action and verbs[word] then
      action = verbs[word]
    else
      action = action or is_short and word ~= "" and "load" or "purge"
      names[#names + 1] = word
    end
  end
  if action == "swap" and names[2] then
    dropped[#dropped + 1] = table.remove(names, 1)
  elseif action == "unload" then
    names, dropped = {}, names
  end
  return action or "keep", names, dropped
end

---@param state cudacompat.ShellState
---@param step cudacompat.ScriptStep
---@param modules cudacompat.Modules
---@return cudacompat.ShellState
local function changed_by(state, step, modules)
  local after = {
    loaded = {},
    uses = state.uses,
    worked = state.worked,
    has_stages = state.has_stages,
    level = step.level,
    outer = step.level > state.level and state or state.outer,
    has_own_path = state.has_own_path,
  }
  if step.kind == "unknown" then
    return after
  end
  local action, names, dropped = loads.parse(step.words)
  after.loaded = action == "purge" and {} or state.loaded
  after.has_own_path = after.has_own_path or action == "use"
  for _, name in ipairs(dropped) do
    after.loaded = name == "" and {} or without(after.loaded, name, modules)
  end
  local cause = { modules = modules, step = step, depth = 0 }
  for _, name in ipairs((action == "load" or action == "swap") and names or {}) do
    local full = not after.has_own_path and modules:default(name) or name
    after.loaded = name == "" and {} or with(after.loaded, full, cause)
  end
  return after
end

---@param step cudacompat.ScriptStep of work
---@param part integer of a heterogeneous job. The script itself runs on the first.
---@return boolean
local function runs_on(step, part)
  if not step.words[1] then
    return part == 0
  end
  for first, last in step.words[1]:gsub("%f[%d-](%d+)%f[^%d-]", "%1-%1"):gmatch "(%d+)%-(%d+)" do
    if tonumber(first) <= part and part <= tonumber(last) then
      return true
    end
  end
  return false
end

---@param state cudacompat.ShellState
---@param step cudacompat.ScriptStep
---@param modules cudacompat.Modules
---@param job cudacompat.Job
---@return cudacompat.ShellState
local function after_step(state, step, modules, job)
  if step.kind == "module" or step.kind == "unknown" then
    return changed_by(state, step, modules)
  elseif step.kind == "leave" then
    local outer = state
    while outer.level >= step.level do
      outer = outer.outer --[[@as cudacompat.ShellState]]
    end
    return maps.merged(outer, { uses = state.uses, worked = state.worked, has_stages = state.has_stages })
  end
  local use = step.kind == "work"
    and runs_on(step, job.part or 0)
    and module_uses.of_work(state.loaded, step, modules, job)
  if not use then
    return state.worked and state or maps.merged(state, { worked = true })
  end
  use.is_fatal, use.evidence = step.is_fatal, ("%s, for the work on line %d"):format(use.evidence, step.line)
  -- Of stages that may fail without ending the script, any may be a fallback, or may not use the GPU.
  local has_stages = state.has_stages
    or lists.any(state.uses, function(earlier)
      return uses.text(earlier) ~= uses.text(use)
    end)
  local standing = lists.filter(state.uses, function(earlier)
    return earlier.is_fatal
  end)
  standing[#standing + 1] = (use.is_fatal or not has_stages) and use or nil
  return maps.merged(state, { worked = true, has_stages = has_stages, uses = standing })
end

---@param some cudacompat.Use[]
---@param others cudacompat.Use[]
---@return cudacompat.Use[] uses of `some` that are among `others`
local function shared(some, others)
  local texts = lists.map(others, uses.text)
  return lists.filter(some, function(use)
    return lists.position(texts, uses.text(use))
  end)
end

---@param steps cudacompat.ScriptSteps
---@param modules cudacompat.Modules
---@param job cudacompat.Job
---@return cudacompat.Use[] uses that every path of the script has
function loads.certain(steps, modules, job)
  local states, certain = {}, nil
  for index, step in ipairs(steps) do
    local state = index == 1 and { loaded = {}, uses = {}, level = 0 }
      or after_step(states[step.before], step, modules, job)
    states[index] = state
    if step.ends_path then
      -- A path that runs no program says nothing against what it has loaded.
      local is_idle = not state.worked and not steps.is_incomplete and (job.part or 0) == 0
      local own = is_idle and { module_uses.of_loading(state.loaded) } or state.uses
      certain = certain and shared(certain, own) or lists.unique(own, uses.text)
    end
  end
  return certain or {}
end

---@param names string[]
---@param modules cudacompat.Modules
---@return cudacompat.Use? use of loading those
function loads.of_names(names, modules)
  ---@type table, table
  local loaded, no_step = {}, {}
  for _, name in ipairs(names) do
    loaded = with(loaded, modules:default(name) or name, { modules = modules, step = no_step, depth = 0 })
  end
  return module_uses.of_loading(loaded)
end

return loads
