-- Reads the GPU code of binaries, wheels and rocks.
local binaries = require "cudacompat.discover.binaries"
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local lists = require "cudacompat.base.lists"

local binary_files = { title = "a binary, a wheel or a rock" }

---@param binary cudacompat.Binary
---@return { name: string, path?: string, problem?: string }[]
function binary_files.libraries_of(binary)
  local names = lists.filter(not binary.in_wheel and binary.needed, cuda_packages.component_of)
  local bindings = names[1] and binary.is_native and core.bindings({ core.real_path(binary.path) })[1]
  return lists.map(names, function(name)
    local bound = ((lists.find(bindings, function(binding)
      return binding.name == name
    end) or {}).candidates or {})[1] or {}
    local lacking = (bound.missing or {})[1]
    return { name = name, path = bound.path, problem = bound.problem or lacking and "lacks " .. lacking }
  end)
end

---@param path string
---@return boolean
local function is_zipped(path)
  local ending = core.lower(path):match "%.(%l+)$"
  return ending == "whl" or ending == "rock"
end

---@param binary cudacompat.Binary
---@return boolean
local function is_telling(binary)
  return binary.problem ~= nil or binaries.has_code(binary)
end

-- Software comes in these, so a folder that holds one cannot be said to have no GPU code.
local PACKED_SOFTWARE =
  lists.words "*.sif *.simg *.sqsh *.squashfs *.tar *.deb *.rpm *.conda */blobs/sha256/*"

---@param path string
---@return boolean
local function is_packed_software(path)
  return lists.any(PACKED_SOFTWARE, function(pattern)
    return core.matches(pattern, path)
  end)
end

---@param named_paths string[]
---@param snapshot cudacompat.Snapshot
---@param progress? fun(done: integer, total: integer)
---@return cudacompat.Binary[] kept those that were named, have GPU code, or cannot be read
---@return integer examined
local function examine_all(named_paths, snapshot, progress)
  local found, unreadable = binaries.files(named_paths, "*")
  local kept, examined = {}, 0
  for index, path in ipairs(found) do
    local named = lists.position(named_paths, path)
    if core.lower(path):find "%.src%.rock$" then
      kept[#kept + 1] = { path = path, format = "other", problem = "holds only source; build the rock first" }
    elseif is_zipped(path) then
      local members, problem = binaries.examine_wheel(path, snapshot)
      kept = lists.join(
        kept,
        lists.filter(members or { { path = path, format = "other", problem = problem } }, is_telling)
      )
      examined = examined + #(members or {})
    elseif named or is_packed_software(path) or core.may_hold_code(path) then
      local binary = binaries.examine(path, snapshot, true)
      if not named then
        binaries.assign(binary)
      end
      kept[#kept + 1], examined = (named or is_telling(binary)) and binary or nil, examined + 1
    end
    if progress then
      progress(index, #found)
    end
  end
  for _, path in ipairs(unreadable) do
    kept[#kept + 1] = { path = path, format = "other", problem = "cannot be read" }
  end
  return kept, examined
end

---@param path string
---@param kind string?
---@return any
function binary_files.accepts(path, kind)
  return kind == "file" and (is_zipped(path) or is_packed_software(path) or core.may_hold_code(path))
end

---@param named_paths string[] files or folders
---@param context cudacompat.ReadingContext
---@return cudacompat.Software? software
---@return string|integer problem_or_examined how many files were read
function binary_files.read_all(named_paths, context)
  local kept, examined = examine_all(named_paths, context.machine, context.progress)
  if not named_paths[2] and kept[1] and kept[1].path == named_paths[1] and kept[1].problem then
    return nil, ("%s %s"):format(named_paths[1], kept[1].problem)
  end
  for _, binary in ipairs(context.is_here and kept or {}) do -- another machine has other libraries
    binary.libraries = binary.is_native and binary_files.libraries_of(binary) or nil
  end
  return { facts = { binaries = kept }, question = { inspecting = true } }, examined
end

---@param path string
---@param context cudacompat.ReadingContext
---@return cudacompat.Software? software
---@return string? problem
function binary_files.read(path, context)
  local software, problem = binary_files.read_all({ path }, context)
  return software, not software and tostring(problem) or nil
end

return binary_files
