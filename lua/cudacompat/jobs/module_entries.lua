-- What one module brings, by the calls of its modulefile and the files that those point to.
local core = require "cudacompat.base.core"
local coverage = require "cudacompat.model.coverage"
local environments = require "cudacompat.subjects.environments"
local facts = require "cudacompat.model.facts"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local module_names = require "cudacompat.jobs.module_names"
local paths = require "cudacompat.base.paths"
local subject_parts = require "cudacompat.jobs.subject_parts"
local toolkits = require "cudacompat.discover.toolkits"

local module_entries = {}

---@alias cudacompat.ModuleCall { name: string, [integer]: string }

---As Lmod's spider describes it, with what its modulefile called; that is absent if the file failed.
---@class cudacompat.CrawledModule
---@field fullName string
---@field stem string
---@field file string
---@field calls? cudacompat.ModuleCall[]
---@field parentAA? string[][]
---@field wV? string
---@field may_be_hidden? any

local MOST_PROGRAMS = 500 -- in one folder

-- The first release of NVIDIA's HPC SDK that came with each major of CUDA, and where that knowledge ends.
local sdk_majors = { { ">=20.7, <23.1", "11" }, { ">=23.1, <25.9", "12" }, { ">=25.9, <=26.3", "13" } }

local root_variables =
  lists.words "NVHPC_CUDA_HOME CUDA_HOME CUDA_PATH CUDA_ROOT CUDATOOLKIT_HOME EBROOTCUDA NVHPC_ROOT"
local loading = lists.words "load always_load depends_on try_load prereq"

---@param calls cudacompat.ModuleCall[]
---@return string[] roots that may be toolkits, the surest first
---@return boolean compat
local function places_in(calls)
  local variables, programs, compat = {}, {}, false
  for _, call in ipairs(calls) do
    variables[call[1] or ""] = call.name:find "env$" and call[2] or variables[call[1] or ""]
    for _, folder in ipairs(call.name:find "pend_path$" and paths.split(call[2]) or {}) do
      programs[#programs + 1] = call[1] == "PATH"
          and core.file_kind(folder .. "/nvcc")
          and paths.folder(folder)
        or nil
      compat = compat
        or call[1] == "LD_LIBRARY_PATH"
          and (folder:find "/compat" or core.list(folder, "libcuda.so.*")[1]) ~= nil
    end
  end
  local roots = lists.filter_map(root_variables, function(name)
    return variables[name]
  end)
  return lists.filter(lists.join(roots, programs), paths.is_absolute), compat
end

---@param root string
---@return cudacompat.ModuleEntry? entry if there is CUDA there
local function installed_in(root)
  local versions = lists.filter_map(toolkits.list { toolkit = root }, function(toolkit)
    return toolkit.version
  end)
  local majors = lists.unique(versions, function(version)
    return version:match "^%d+"
  end)
  if majors[2] then -- the HPC SDK then chooses by the node's driver
    return { unknown = true, evidence = "several toolkits in " .. root }
  end
  return versions[1] and { toolkit = versions[1], evidence = "the files in " .. root }
end

---@param name string
---@param roots string[]
---@param loads string[]
---@return cudacompat.ModuleEntry
local function toolkit_of(name, roots, loads)
  for _, root in ipairs(roots) do
    local entry = installed_in(root)
    if entry then
      return entry
    end
  end
  local entry = module_names.entry(name)
  local sdk = core.lower(name):match "^nvhpc[^/]*/(%d+%.%d+)$"
  local row = lists.find(entry.unknown and sdk and sdk_majors, function(each)
    return core.satisfies(sdk, each[1])
  end)
  local named = module_names.release(core.lower(roots[1] or ""):match "cuda[-/](%d+%.%d+)")
  if loads[1] and not entry.toolkit then
    return {}
  elseif entry.toolkit or entry.loads then
    return { toolkit = entry.toolkit or entry.loads[1]:match "[^/]*$", evidence = "its name" }
  elseif named or row then
    return {
      toolkit = named or row and row[2],
      evidence = named and "the name of " .. roots[1] or "the SDK's release",
    }
  end
  return entry
end

---@param calls cudacompat.ModuleCall[]
---@param variable string
---@param how? string a pattern for the names of the calls
---@return string[] folders that the calls add to it, in their order there
local function folders_for(calls, variable, how)
  local folders = {}
  for _, call in ipairs(calls) do
    if call[1] == variable and call.name:find(how or "pend_path$") then
      folders = lists.join(lists.filter(paths.split(call[2]), paths.is_absolute), folders)
    end
  end
  return folders
end

---@param calls cudacompat.ModuleCall[]
---@return cudacompat.JobSubject? subject the environment or the image that a module points to
local function python_of(calls)
  for _, call in ipairs(calls) do
    if call.name:find "env$" and (call[2] or ""):find "^/.*%.sif$" and core.file_kind(call[2]) then
      return { kind = "image", path = call[2] }
    end
  end
  local prefixes = lists.filter_map(folders_for(calls, "PATH"), function(folder)
    return (core.file_kind(folder .. "/python") or core.file_kind(folder .. "/python3"))
      and paths.folder(folder)
  end)
  local path = lists.find(lists.join(folders_for(calls, "PYTHONPATH"), prefixes), environments.has_framework)
  return path and { kind = "environment", path = path }
end

---One part stands for all of a module's programs, with any target that one of them has.
---@param module cudacompat.CrawledModule
---@return cudacompat.ModuleEntry
local function code_of_programs(module)
  local programs, all, libraries = {}, {}, folders_for(module.calls, "LD_LIBRARY_PATH")
  for _, folder in ipairs(folders_for(module.calls, "PATH")) do
    for _, name in ipairs(lists.first(core.list(folder, "*"), MOST_PROGRAMS)) do
      local contents = subject_parts.read({ kind = "program", path = folder .. "/" .. name }, libraries) or {}
      programs[#programs + 1], all = contents.parts[1] and name, lists.join(all, contents.parts)
    end
  end
  local part = maps.merged(maps.without(coverage.targets(all), "isa"), { name = module.fullName })
  for _, each in ipairs(all) do
    part.cuda, part.ptx_cuda =
      facts.older_of(part.cuda, each.cuda), facts.older_of(part.ptx_cuda, each.ptx_cuda)
  end
  return all[1] and { parts = { part }, programs = programs, evidence = "its programs" } or {}
end

---@param module cudacompat.CrawledModule
---@return cudacompat.ModuleEntry entry with the GPU software that it points to
local function code_of(module)
  local subject = python_of(module.calls)
  local contents = subject and subject_parts.read(subject)
  if not subject or not contents then
    return code_of_programs(module)
  end
  local wrappers = subject.kind == "image" and core.list(folders_for(module.calls, "PATH")[1] or "", "*")
  return {
    parts = (contents.parts[1] or contents.has_framework) and contents.parts or nil,
    programs = contents.parts[1] and lists.unique(lists.join({ "python" }, wrappers or nil)),
    evidence = contents.parts[1] and "the files in " .. subject.path,
  }
end

---@param module cudacompat.CrawledModule
---@return cudacompat.ModuleEntry
function module_entries.of(module)
  local calls, loads, unloads = module.calls or {}, {}, {}
  for _, call in ipairs(calls) do
    loads = lists.position(loading, call.name) and lists.join(loads, call) or loads
    unloads = call.name == "unload" and lists.join(unloads, call) or unloads
  end
  local roots, compat = places_in(calls)
  local entry = toolkit_of(module.fullName, roots, loads)
  local source = core.lower(files.read(module.file, 1) or "")
  local varies = source:find "slurm_" or source:find "hostname" or source:find 'is%-?loaded[ ("]+cuda["%s%]]'
  if not module.calls or varies and (entry.toolkit or source:find("cuda", 1, true)) then
    entry, loads =
      {
        unknown = true,
        evidence = module.calls and "it depends on where it is loaded" or "its modulefile fails",
      }, {}
  else
    local code = (
      not entry.toolkit
      or python_of(calls)
      or not module_names.entry(module.fullName).toolkit and not roots[1]
    ) and code_of(module)
    entry = maps.merged(entry, code or nil)
    entry.unknown = not entry.parts and entry.unknown or nil
  end
  local path = folders_for(calls, "PATH", "^prepend")
  entry.path, entry.opens_branch = path[1] and path, folders_for(calls, "MODULEPATH")[1] and true
  entry.loads, entry.unloads, entry.compat =
    loads[1] and loads, unloads[1] and unloads, compat or entry.compat
  entry.stem = module.stem ~= module_names.stem(module.fullName) and module.stem or nil
  return entry
end

return module_entries
