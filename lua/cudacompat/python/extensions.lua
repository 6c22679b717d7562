-- Which compiled files of a package its import loads, and whether they would load.
local core = require "cudacompat.base.core"
local extension_names = require "cudacompat.packaging.extension_names"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local package_names = require "cudacompat.data.package_names"
local paths = require "cudacompat.base.paths"
local pep440 = require "cudacompat.packaging.pep440"

local extensions = {}

---Those that no other file of the package links to, and that are not bundled from elsewhere.
---@param record cudacompat.Record
---@param module string?
---@return string[] objects
local function entries_of(record, module)
  local objects, linked = {}, {}
  for _, object in ipairs(record:objects()) do
    local path = record.root .. "/" .. object
    local is_bundled = object:find "%.libs/"
      or object:find "%.dll$"
        and not extension_names.is_main(path, module)
        and not extension_names.variant_of(path)
    if not is_bundled and (not record.conda or object:find "site%-packages/") then
      objects[#objects + 1] = path
      for _, name in ipairs(core.needed(path)) do
        linked[name] = true
      end
    end
  end
  return lists.filter(objects, function(path)
    return extension_names.is_main(path, module) or not linked[paths.name(path)]
  end)
end

---Of a package's builds for several CUDAs, only the one for the framework's is loaded.
---@param objects string[]
---@param stored cudacompat.Package gets the releases that it has, if none of them will do
---@param cuda string?
---@return string[] objects
local function without_other_variants(objects, stored, cuda)
  local variants = lists.filter(objects, extension_names.variant_of)
  local before = package_names.exact_release_before[stored.name]
  local is_exact = before and pep440.matches(stored.version, "<" .. before)
  local fitting = lists.filter(cuda and variants, function(path)
    ---@cast cuda string
    local release = extension_names.variant_of(path) --[[@as string]]
    return release == facts.release(cuda) or not is_exact and core.satisfies(release, cuda:match "^%d+")
  end)
  local chosen = lists.find(fitting, function(path)
    return extension_names.variant_of(path) == facts.release(cuda)
  end) or fitting[1]
  if cuda and variants[1] and not chosen then
    stored.only_for = lists.unique(lists.map(variants, extension_names.variant_of))
    table.sort(stored.only_for, facts.older)
  end
  return lists.filter(objects, function(path)
    return path == chosen or not lists.position(variants, path)
  end)
end

---@param record cudacompat.Record
---@return table<string, string> paths by name
local function own_libraries(record)
  local own = {}
  for _, object in ipairs(record:objects()) do
    local path = record.root .. "/" .. object
    own[paths.name(path)] = core.file_kind(path) and path
  end
  return own
end

---A package finds its own libraries by its own code, and so does one with no framework find NVIDIA's wheels. That
---code is given the benefit of the doubt.
---@param process cudacompat.Process
---@param path string
---@param at_hand table<string, string>? libraries by their names
---@return cudacompat.LoadFailure?
local function try_with(process, path, at_hand)
  local failure, tried = process:try(path), {}
  while
    failure
    and failure.kind == "library"
    and (at_hand or {})[failure.library]
    and not tried[failure.library]
  do
    tried[failure.library] = true
    local own = try_with(process, (at_hand or {})[failure.library], at_hand)
    failure = own or process:try(path)
  end
  return failure
end

---A package may look for its module before it imports it, so its import statements decide what the loss means.
---@param path string
---@return boolean
local function is_lost_module(path)
  local name = paths.name(path)
  return not name:find "^lib"
    and not name:find "^_C[._]"
    and not name:find "%.dll$"
    and not core.file_kind(path)
end

---The main files must load. A package with none is broken only if nothing of it loads.
---@param package cudacompat.InstalledPackage
---@param process cudacompat.Process that holds its framework, if it has one
---@param cuda string? the framework's
---@param at_hand table<string, string>?
---@return cudacompat.PackageFailure?
---@return string[] essential files
function extensions.load(package, process, cuda, at_hand)
  local stored = package.stored
  local entries = lists.filter(entries_of(package.record, stored.module), function(path)
    return not is_lost_module(path)
  end)
  entries = without_other_variants(entries, stored, cuda)
  local main = lists.filter(entries, function(path)
    return extension_names.is_main(path, stored.module)
  end)
  local tried = main[1] and main or entries
  at_hand = at_hand or own_libraries(package.record)
  -- A main library is loaded before the Python module that links to it.
  local failures = lists.filter_map(
    lists.ranked(tried, function(path)
      return paths.name(path):find "^lib" and 0 or 1
    end),
    function(path)
      process:add_folder(paths.folder(path))
      return try_with(process, path, at_hand)
    end
  ) --[[@as cudacompat.PackageFailure[] ]]
  if main[1] or #failures == #tried then
    return failures[1], main[1] and main or lists.first(tried, not tried[2] and 1 or 0)
  end
  local of_abi = lists.find(stored.extends and failures, function(failure)
    return failure.kind == "symbol"
  end)
  if of_abi then
    of_abi.optional = true
  end
  return of_abi, {}
end

return extensions
