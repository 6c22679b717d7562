-- Reads the GPU code of files, for a snapshot.
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local coverage = require "cudacompat.model.coverage"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local extension_names = require "cudacompat.packaging.extension_names"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local wheel_records = require "cudacompat.packaging.wheel_records"

local binaries = {}

---The runtime that it links to, and the PTX beside its cubins, tell which CUDA built it.
---@param binary cudacompat.Binary
---@return string?
local function oldest_cuda(binary)
  local oldest = binary.cuda
  local function raise(release)
    release = release and (core.satisfies(release, ">=11") and release:match "^%d+" or release)
    oldest = facts.newer_of(oldest, release)
  end
  for _, name in ipairs(binary.needed or {}) do
    raise(name:match "^libcudart[^.]*%.so%.(%d%d?%.%d)$" or name:match "^libcudart[^.]*%.so%.(%d%d)$")
    raise(core.lower(name):match "^cudart64_(1[1-9])0?%.dll$")
  end
  for _, unit in ipairs(binary.code or {}) do
    for _, isa in pairs(unit.cubin[1] and unit.isa or {}) do
      raise(coverage.release_for(isa))
    end
  end
  return oldest
end

---@param path string
---@param copy string the file to read in its place
---@return cudacompat.Binary
local function read(path, copy)
  local binary = core.inspect(copy)
  local name = paths.name(path)
  binary.path, binary.cuda = path, oldest_cuda(binary)
  binary.dispatches = cuda_packages.component_of((name:gsub("_static%.a$", ".so"))) ~= nil or nil
  if not lists.position({ "elf", "pe", "archive", "other" }, binary.format) then
    binary.elsewhere = not binary.problem and {} or nil -- it is all code
  end
  return binary
end

---@param binary cudacompat.Binary
---@return boolean
function binaries.has_code(binary)
  return lists.join(binary.code, binary.relocatable, binary.elsewhere)[1] ~= nil
end

---The tag alone does not tell: PyTorch's own wheels have that of a local build.
---@param path string
---@return boolean
local function is_published(path)
  local wheel = wheel_records.wheel_with(core.real_path(path) or path)
  if not wheel then
    return false
  end
  return wheel:is_portable() or not wheel:installer() or catalogue.name_of(wheel.name) ~= nil
end

---Reads the headers; and all the rest only where they leave one of the snapshot's GPUs with nothing.
---@param path string
---@param snapshot cudacompat.Snapshot
---@param thorough? boolean also search a file with no code in the usual place, or with no GPU to decide for
---@param copy? string where the contents are, if the path is that of a wheel's member
---@return cudacompat.Binary
function binaries.examine(path, snapshot, thorough, copy)
  local binary, gpus = read(path, copy or path), facts.gpus(snapshot)
  local undecided = thorough and not gpus[1]
    or (thorough or binary.is_uncharted or binaries.has_code(binary))
      and lists.find(gpus, function(gpu)
        return gpu.capability and coverage.of(binary, gpu.capability, facts.ceiling(snapshot)).running == 0
      end)
  if undecided and not binary.elsewhere and not binary.problem then
    local searched = core.inspect(copy or path, true)
    binary.elsewhere, binary.problem = searched.elsewhere, searched.problem
  end
  if binary.has_unread_part and not binary.problem and not binaries.has_code(binary) then
    binary.problem = "holds data in a format that cudacompat does not read; if it is packed, unpack it first"
  end
  binary.is_uncharted, binary.has_unread_part = nil, nil
  local may_need_fix = binaries.has_code(binary)
    and lists.any(gpus, function(gpu)
      return gpu.capability
        and coverage.of(binary, gpu.capability, facts.ceiling(snapshot)).status ~= "native"
    end)
  binary.published = may_need_fix and not copy and is_published(path) or nil
  return binary
end

---Marks which package a file is part of: one of CUDA's, or one under site-packages.
---@param binary cudacompat.Binary
---@param site? string by default the one that its path shows
function binaries.assign(binary, site)
  local inside = site and binary.path:sub(#site + 2) or binary.path:match ".*/[%a]+%-packages/(.*)"
  local component = binary.dispatches and core.component((paths.name(binary.path):gsub("_static%.a$", ".so")))
  if component then
    binary.package = lists.words(component.packages)[1]
  elseif inside then
    binary.package = inside:match "^[^/.]*"
    binary.main = extension_names.is_main(binary.path, binary.package)
        and not extension_names.variant_of(binary.path)
      or nil
  end
end

---Unpacks one file at a time, so that it needs little room and leaves nothing behind.
---@param path string
---@param snapshot cudacompat.Snapshot
---@return cudacompat.Binary[]? members those that may hold code
---@return string? problem
function binaries.examine_wheel(path, snapshot)
  local zip, members = core.zip(path), {}
  local name, copy_or_problem = zip.next()
  while name do
    local binary = binaries.examine(path .. "/" .. name, snapshot, true, copy_or_problem)
    binaries.assign(binary, path)
    binary.in_wheel, members[#members + 1] = true, binary
    name, copy_or_problem = zip.next()
  end
  zip.close()
  return not copy_or_problem and members or nil, copy_or_problem
end

---The files that match under the folders, and the other paths themselves; each file once.
---@param places string[]
---@param pattern string
---@return string[] files
---@return string[] unreadable
function binaries.files(places, pattern)
  local files, unreadable = {}, {}
  for _, path in ipairs(places) do
    local found, refused = { path }, {}
    if core.file_kind(path) == "folder" then
      found, refused = core.walk((path:gsub("(.)/+$", "%1")), pattern)
    end
    for _, file in ipairs(found) do
      files[#files + 1] = file
    end
    unreadable = refused[1] and lists.join(unreadable, refused) or unreadable
  end
  return lists.unique(files, core.file_stamp), unreadable
end

return binaries
