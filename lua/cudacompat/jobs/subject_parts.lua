-- Reads the GPU software of an environment, an image or a program, as far as a decision on a job needs it.
local binaries = require "cudacompat.discover.binaries"
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local facts = require "cudacompat.model.facts"
local image_files = require "cudacompat.subjects.image_files"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local parts = require "cudacompat.rules.parts"
local paths = require "cudacompat.base.paths"
local references = require "cudacompat.images.references"
local sites = require "cudacompat.python.sites"
local snapshots = require "cudacompat.snapshot.snapshots"
local uses = require "cudacompat.jobs.uses"

local subject_parts = {}

---@class cudacompat.SubjectContents
---@field parts cudacompat.SubjectPart[] that have CUDA
---@field toolkit? string an image's
---@field is_partial? boolean it has other GPU software, which may run where those do not
---@field has_framework? boolean even one without CUDA
---@field sources string[] files and folders, one of which changes when it does

---@param snapshot cudacompat.Snapshot
---@return cudacompat.SubjectContents
local function contents_of(snapshot)
  local packages, kept, is_partial = {}, {}, false
  for _, package in ipairs(snapshot.packages or {}) do
    packages[package.name] = package
  end
  local least_cuda = {} -- that a driver needs, which may be older than what a package was built with
  for _, binary in ipairs(snapshot.binaries or {}) do
    local name = parts.name_of(snapshot, binary)
    least_cuda[name] = facts.older_of(least_cuda[name], binary.cuda)
  end
  for _, part in ipairs(parts.of(snapshot)) do
    local package, is_framework = packages[part.name] or {}, catalogue.module(part.name) ~= nil
    local is_judged = is_framework and part.cuda or lists.join(part.cubin, part.ptx)[1]
    if is_judged and not package.spare then
      part.cuda = is_framework and part.cuda or least_cuda[part.name]
      kept[#kept + 1] = maps.merged(
        maps.without(part, "status", "known_from"),
        { name = paths.name(part.name), extends = package.extends }
      )
    else
      is_partial = is_partial or not (is_framework or package.extends or package.dependents)
    end
  end
  local is_opaque = lists.any(snapshot.binaries, function(binary)
    return binary.problem
      or (binary.code or {})[1] and (binary.elsewhere or {})[1]
      or lists.any(binary.code, function(unit)
        return unit.opaque
      end)
  end)
  return {
    parts = kept,
    is_partial = is_partial or is_opaque or #kept > uses.MOST_PARTS,
    has_framework = (snapshot.frameworks or {})[1] ~= nil,
    sources = lists.map(snapshot.binaries, function(binary)
      return binary.path
    end),
  }
end

---@type table<string, fun(path: string, library_folders: string[]?): cudacompat.SubjectContents?>
local readers = {}

function readers.environment(prefix)
  local folders = lists.map(sites.of(prefix), function(site)
    return site.path
  end)
  local snapshot = folders[1] and snapshots.take_on({}, { env = prefix, untrusted = true })
  local contents = contents_of(snapshot or {})
  contents.sources = lists.join(contents.sources, folders, { prefix .. "/conda-meta", prefix .. "/lib" })
  return contents
end

---A program's kernels often lie in a library of its own.
function readers.program(path, library_folders)
  local real = core.real_path(path) or path
  local folders = lists.join(
    { paths.folder(real), paths.beside(real, "../lib"), paths.beside(real, "../lib64") },
    library_folders
  )
  local libraries = lists.filter_map(core.needed(real), function(name)
    return not cuda_packages.component_of(name)
        and lists.find(
          lists.map(folders, function(folder)
            return folder .. "/" .. name
          end),
          core.file_kind
        )
      or nil
  end)
  local with_code = lists.filter(core.has_gpu_code(real) and { real } or libraries, core.has_gpu_code)
  local contents = contents_of {
    binaries = lists.map(with_code, function(file)
      return binaries.examine(file --[[@as string]], {}, true)
    end),
  }
  contents.is_partial = contents.is_partial or with_code[1] ~= real
  return contents
end

function readers.image(path)
  local software = image_files.accepts(path, core.file_kind(path))
    and image_files.read(path, { machine = {} })
  local ways = software and software.ways_on and software.ways_on {}
  if not ways then
    return nil
  end
  local contents, toolkits = contents_of(ways[1].facts), ways[1].facts.toolkits or {}
  for index = 2, #ways do
    contents.parts, contents.is_partial =
      lists.join(contents.parts, contents_of(ways[index].facts).parts), true
  end
  return maps.merged(
    contents,
    { sources = {}, toolkit = not toolkits[2] and (toolkits[1] or {}).version or nil }
  )
end

function readers.reference(reference)
  local image = references.describe(reference, { text = reference, file = "the script" })
  return maps.merged(contents_of { frameworks = { image.framework } }, { toolkit = image.cuda })
end

---@param subject cudacompat.JobSubject
---@param library_folders? string[] that a program's libraries may also lie in
---@return cudacompat.SubjectContents? contents unless it cannot be read
function subject_parts.read(subject, library_folders)
  return readers[subject.kind](subject.path, library_folders)
end

return subject_parts
