-- The frameworks that cudacompat knows. Each is one module in known/, found by its file's name, and no
-- other code names it. docs/development.md has a recipe for a new one.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local name_patterns = require "cudacompat.packaging.name_patterns"

local catalogue = {}

---One build of a framework's release.
---@class cudacompat.FrameworkBuild
---@field build string
---@field cuda string the release that it was built with; a major alone where any minor may have been
---@field cubin? string targets, joined by blanks; absent where they are not known
---@field ptx? string likewise; empty for none
---@field arm? string|false the cubins of its aarch64 build; false if there is none
---@field windows? string the cubins of its Windows build; without them, it is taken to have at least Linux's
---@field accepts? string the range of CUDA that it runs with; by default its major, or before 11 its release
---@field cudnn? string the range of cuDNN that it needs
---@field runtime? cudacompat.Runtime by default the framework's
---@field os? string the only one
---@field finds_libraries? "loader"|"wheels" by default the framework's

---Where CUDA's libraries come from: with the framework, with it if that is asked for, or from a toolkit.
---@alias cudacompat.Runtime "own"|"optional"|"toolkit"

---What a framework's files say of it.
---@class cudacompat.Detection
---@field path? string its folder; absent while its libraries are yet to be downloaded
---@field version? string
---@field build? string "cpu" for one without CUDA
---@field cuda? string
---@field overwritten? boolean its CPU package lies over its GPU package
---@field kernels? string the file that holds its GPU code
---@field stated_cubin? string[] the targets that it says it was built for
---@field links_from? string the file that links to CUDA's libraries, if that is another
---@field opens? string[] the components, or the file names, of libraries that it opens by name
---@field stand_ins? table<string, { name: string, versions: string }> by component, what it opens if that is absent

---A package that is released together with a framework, and moves with it.
---@class cudacompat.Companion
---@field version_for fun(version: string): string? its release for that of the framework; nil where any from `floor` serves
---@field floor string
---@field newest_python? table<string, string> by the framework's series, where its own wheels go further
---@field unpinned? string the first release that pins no framework, if that is before `floor`
---@field same_cuda fun(version: string): "major"|"release" what its import checks against the framework's

---A framework's own package indexes, one for each build.
---@class cudacompat.OwnIndex
---@field url fun(build: string): string
---@field uv_variable string that tells uv which of them to use
---@field is_only_source fun(version: string, host: cudacompat.Host): boolean PyPI has only a build without CUDA

---How compiled extensions are built against a framework.
---@class cudacompat.Extensions
---@field link_to string[] the starts of the names of the framework's libraries
---@field includes? string what they include, if the framework builds them itself
---@field builder? string the tool among a snapshot's picks that chooses their nvcc; it takes the host compiler from CC
---@field headers? string[] CUDA's headers that the framework's own include

---The contract: a framework's builds, its detection, its settings, its messages, and its habits.
---@class cudacompat.FrameworkModule
---@field title string
---@field rank? integer its place in reports; those without one come last
---@field aliases? string[] other names that people call it by
---@field runtime cudacompat.Runtime
---@field oldest? string the first version that the records stand for
---@field releases cudacompat.FrameworkRelease[] oldest first
---@field other_builds? string where the builds are that its rows lack
---@field build_of? fun(spelling: string): string? the build that a version or an extra stands for, where no "+" says
---@field install fun(version: string, build: cudacompat.FrameworkBuild): string, string[]? a requirement and pip's options for its index; or a command in `language`
---@field index? cudacompat.OwnIndex
---@field arm_from? string|false the first version with a GPU build for aarch64; false if there is none
---@field cpu_distributions? string[] requirements on those of its wheels that by themselves give a build without CUDA
---@field placeholders? table<string, string> those whose newest release on PyPI refuses to be installed, with its version if others do not
---@field unlisted_distributions? string[] those that on PyPI are none of its rows, such as its source or a nightly
---@field in_conda? string conda-forge's name for its CUDA build
---@field distributions? string[] patterns for the names of its wheels and conda packages
---@field lockstep? string[] patterns for those that work only at one and the same version
---@field companions? table<string, cudacompat.Companion>
---@field import? string its Python module
---@field start? fun(process: cudacompat.Process, site: cudacompat.PackageFolder, detection: cudacompat.Detection) loads what its import loads
---@field opening_code? string Python that, after the import, opens all of its `opens` without a GPU
---@field conflicts? fun(installed: cudacompat.Framework): string[] packages to remove first, since they share a folder
---@field language? string of its commands, if it is no Python package
---@field detect fun(site: cudacompat.PackageFolder): cudacompat.Detection?
---@field folders? string[] patterns for its folders in a site, whose files are then no extensions
---@field settings? cudacompat.ToolSettings for `env`
---@field packages? table<string, string|false> its packages as a log lists them, with the build that each implies
---@field messages? cudacompat.MessageRow[] for `explain`
---@field compiles? "all"|"some" of its kernels, with NVRTC; with all, the toolkit decides which GPUs work
---@field xla? { searches_more_from: string } it needs libdevice, and from that version looks in places unknown to us
---@field dlls_under? string the variable whose toolkit alone gives it CUDA's DLLs, on Windows
---@field finds_libraries? "loader"|"wheels" only by the loader, or also in NVIDIA's wheels; by default it opens them by path
---@field build_follows_toolkit? boolean its installer takes the build for the toolkit that it finds
---@field cpu_overwrites_gpu? boolean its two packages have the same files
---@field cpu_build_is_common? boolean other packages pull in its CPU build for work of their own
---@field extensions? cudacompat.Extensions

local PREFIX = "cudacompat.frameworks.known."

---The packaged command has its modules inside, and no folder.
---@return string[]
local function list_names()
  local own_folder = debug.getinfo(1, "S").source:match "^@(.*)[/\\]"
  local found = lists.filter_map(own_folder and core.list(own_folder .. "/known", "*.lua"), function(file)
    return file:match "^([%l%d_-]+)%.lua$"
  end)
  for name in pairs(own_folder and {} or package.preload) do
    found[#found + 1] = name:sub(1, #PREFIX) == PREFIX and name:sub(#PREFIX + 1) or nil
  end
  table.sort(found)
  return found
end

local names = list_names()

---Loads no framework.
---@return string[] names in alphabetical order
function catalogue.names()
  return names
end

---@param name string?
---@return cudacompat.FrameworkModule? module nil for a framework that only a later release knows
function catalogue.module(name)
  return lists.position(names, name) and require(PREFIX .. name) or nil
end

---@return string[] names in the order of reports
function catalogue.ranked_names()
  return lists.ranked(names, function(name)
    return catalogue.module(name).rank or math.huge
  end)
end

---@param spelling string a framework's name, or an alias of it
---@return string? name
function catalogue.name_of(spelling)
  if lists.position(names, spelling) then
    return spelling
  end
  return lists.find(names, function(name)
    return lists.position(catalogue.module(name).aliases, spelling)
  end)
end

---@param library string a file's name
---@return string? name of the framework that it belongs to, if extensions link to it
function catalogue.framework_linked_by(library)
  return lists.find(names, function(name)
    return lists.any((catalogue.module(name).extensions or {}).link_to, function(start)
      return library:sub(1, #start) == start
    end)
  end)
end

---@param package string
---@return string? name of the framework that the package is a part of
function catalogue.framework_of(package)
  return lists.find(names, function(name)
    return name_patterns.has(catalogue.module(name).distributions, package)
  end)
end

---@return string[] packages the companions of all frameworks
function catalogue.companions()
  local companions = {}
  for _, name in ipairs(names) do
    for package in pairs(catalogue.module(name).companions or {}) do
      companions[#companions + 1] = package
    end
  end
  table.sort(companions)
  return companions
end

---@param package string
---@return string? name
function catalogue.framework_with_companion(package)
  return lists.find(names, function(name)
    return (catalogue.module(name).companions or {})[package]
  end)
end

return catalogue
