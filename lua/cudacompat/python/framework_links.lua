-- The CUDA libraries that a framework needs once it meets a GPU, and which files it would get for them.
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local frameworks = require "cudacompat.frameworks"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"
local xla = require "cudacompat.model.xla"

local framework_links = {}

---A library that the process already holds is never searched for. One that came through the library path stays a
---mere candidate, so that a fix can change it.
---@param binding cudacompat.Binding
---@param process cudacompat.Process
---@param versions table<string, string> by real path
local function settle(binding, process, versions)
  local held = process:held(binding.name)
  if held and held.via ~= paths.library_variable() then
    local candidate = core.resolve(binding.name, nil, { held.path }).candidates
    binding.candidates = { maps.merged(candidate[#candidate], { via = "preloaded" }) }
  end
  for _, candidate in ipairs(binding.candidates) do
    candidate.version = versions[candidate.real_path] or candidate.version -- a wheel's file names give only the major
  end
end

---@param detection cudacompat.Detection
---@param component string
---@return boolean
local function has_stand_in(detection, component)
  local stand_in = (detection.stand_ins or {})[component]
  local found = stand_in and core.resolve(stand_in.name, detection.kernels, {}).candidates[1]
  local version = found and not found.problem and (found.soname or ""):match "%.so%.(%d+%.?%d*)"
  return version and core.satisfies(version, stand_in.versions) or false
end

---@param known cudacompat.KnownFramework
---@param detection cudacompat.Detection
---@param process cudacompat.Process
---@param toolkits cudacompat.StoredToolkit[]
---@return cudacompat.Binding[]
local function links_of(known, detection, process, toolkits)
  local off_path, versions = {}, {}
  for _, toolkit in ipairs(toolkits) do
    for _, name in ipairs(maps.sorted_keys((toolkit.in_use or known.runtime ~= "own") and toolkit.components)) do
      local component = toolkit.components[name]
      if core.component(name).kind == "library" then
        off_path[#off_path + 1], versions[core.real_path(component.path) or ""] =
          component.path, component.version
      end
    end
  end
  local requester, bindings = detection.kernels and (detection.links_from or detection.kernels), {}
  if requester and process:held(paths.name(requester)) then
    bindings = lists.filter_map(core.needed(requester), function(name)
      local is_library = (cuda_packages.component_of(name) or {}).kind == "library"
      return is_library and core.resolve(name, requester, off_path) or nil
    end)
  elseif requester then
    bindings = lists.filter(core.bindings({ requester }, off_path)[1], function(binding)
      return binding.requester == requester and core.component(binding.component).kind == "library"
    end)
  end
  for _, name in ipairs(detection.opens or {}) do
    local soname = paths.is_library(name) and name or cuda_packages.soname(name, known, core.os)
    if soname and paths.native_library(soname) == soname then
      local binding = core.resolve(soname, detection.kernels, off_path)
      if binding.candidates[1] or not has_stand_in(detection, name) then
        bindings[#bindings + 1] = binding
      end
    end
  end
  for _, binding in ipairs(bindings) do
    settle(binding, process, versions)
  end
  return bindings
end

---@param known cudacompat.KnownFramework
---@param site string
---@return boolean
local function xla_finds_libdevice(known, site)
  local places = lists.present(
    xla.named_folder(os.getenv "XLA_FLAGS"),
    site .. "/nvidia/cuda_nvcc",
    site .. "/nvidia/cu13",
    site .. "/jaxlib/cuda",
    "/usr/local/cuda",
    "/opt/cuda",
    known.cuda and "/usr/local/cuda-" .. known.cuda:match "^%d+%.?%d*"
  )
  return lists.any(places, function(place)
    return core.file_kind(place .. "/nvvm/libdevice/libdevice.10.bc")
  end)
end

---@param framework cudacompat.Framework
---@param detection cudacompat.Detection
---@param site cudacompat.PackageFolder
---@param process cudacompat.Process as its import leaves it
---@param snapshot cudacompat.Snapshot
function framework_links.add(framework, detection, site, process, snapshot)
  local known = frameworks.of({ frameworks = { framework } })[1]
  framework.links = links_of(known, detection, process, snapshot.toolkits)
  if known.module.xla then
    framework.libdevice = xla_finds_libdevice(known, site.path)
  end
end

return framework_links
