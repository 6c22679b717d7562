-- What follows from a snapshot, for all the rules to share.
local core = require "cudacompat.base.core"
local drivers = require "cudacompat.data.drivers"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"

local gpu_names = lazy "cudacompat.model.gpu_names"
local pci = lazy "cudacompat.data.pci"

local facts = {}

-- The first snapshots of version 1 give only a fault's wording. That is frozen here, so C is free to reword.
local stored_faults = { ["is a link-time stub"] = "stub", ["is a link that leads nowhere"] = "dangling" }

---@param file { fault?: cudacompat.Fault, problem?: string }?
---@return cudacompat.Fault?
function facts.fault(file)
  return file and (file.fault or stored_faults[file.problem])
end

---@param text string?
---@return string? version that it starts with, if that has a minor
function facts.leading_version(text)
  local version = (text or ""):match "^%d+%.[%d.]*%d"
  return version and core.satisfies(version, "0") ~= nil and version or nil
end

---@param number number as the driver gives a release: 12040
---@return string release "12.4"
function facts.release_numbered(number)
  return ("%d.%d"):format(math.floor(number / 1000), math.floor(number % 1000 / 10))
end

---@param version string?
---@return string? release its major and minor, if it has both
function facts.release(version)
  return version and version:match "^%d+%.%d+"
end

---@param a string?
---@param b string?
---@return boolean
function facts.older(a, b)
  return a ~= nil and b ~= nil and core.compare_versions(a, b) < 0
end

---@param a string?
---@param b string?
---@return string? version the newer, or the one that is known
function facts.newer_of(a, b)
  return (not a or facts.older(a, b)) and b or a
end

---@param a string?
---@param b string?
---@return string? version the older, or the one that is known
function facts.older_of(a, b)
  return (not a or facts.older(b, a)) and b or a
end

---@param snapshot cudacompat.Snapshot
---@param name string
---@return string?
function facts.variable(snapshot, name)
  return (snapshot.variables or {})[name]
end

---@param snapshot cudacompat.Snapshot
---@return cudacompat.Host
function facts.host(snapshot)
  return snapshot.host or {}
end

---@param snapshot cudacompat.Snapshot
---@return cudacompat.Failure|{}
function facts.failure(snapshot)
  return (snapshot.driver or {}).failure or {}
end

---@param snapshot cudacompat.Snapshot
---@return boolean
function facts.driver_lists_gpus(snapshot)
  return (snapshot.gpus or {})[1] ~= nil or (snapshot.unmasked_gpus or {})[1] ~= nil
end

---@param gpu cudacompat.Gpu|cudacompat.Card
---@return string?
local function capability_of(gpu)
  local known = gpu.capability or pci.capability(gpu.device_id)
  local named = not known and gpu.name and gpu_names.resolve(gpu.name, true)
  return known or named and named.capability:match "[%d.]+" or nil
end

---@alias cudacompat.KnownGpu { label: string, name?: string, capability?: string, count: integer, memory?: integer }

---@param listed (cudacompat.Gpu|cudacompat.Card)[]?
---@return cudacompat.KnownGpu[] models one for each
function facts.models(listed)
  local models, by_label = {}, {}
  for _, gpu in ipairs(listed or {}) do
    local capability = capability_of(gpu)
    local name = gpu.name or gpu.device_id and "NVIDIA card 10de:" .. gpu.device_id or "a GPU"
    local label = capability and ("%s (%s)"):format(name, capability) or name
    if not by_label[label] then
      by_label[label] =
        { label = label, name = gpu.name, capability = capability, count = 0, memory = gpu.memory }
      models[#models + 1] = by_label[label]
    end
    by_label[label].count = by_label[label].count + 1
  end
  return models
end

---Cards that are not set aside for a virtual machine.
---@param snapshot cudacompat.Snapshot
---@return cudacompat.Card[]
function facts.cards(snapshot)
  return lists.filter(snapshot.cards, function(card)
    return card.kernel_driver ~= "vfio-pci" and card.kernel_driver ~= "pci-stub"
  end)
end

---The GPUs to judge: those in use, else those hidden, else the cards that the driver did not list.
---@param snapshot cudacompat.Snapshot
---@return cudacompat.KnownGpu[]
function facts.gpus(snapshot)
  local listed = lists.find(
    { snapshot.gpus or {}, snapshot.unmasked_gpus or {}, facts.cards(snapshot) },
    function(list)
      return list[1]
    end
  )
  return facts.models(listed)
end

---Windows puts this library there only if it has NVIDIA's driver.
---@param snapshot cudacompat.Snapshot
---@return cudacompat.LoaderCandidate? library WSL's libcuda, if it is not the one loaded
function facts.hidden_wsl_driver(snapshot)
  local loaded = (snapshot.driver or {}).path or ""
  return lists.find(
    not loaded:find "^/usr/lib/wsl/" and facts.driver_candidates(snapshot),
    function(candidate)
      return not candidate.problem and candidate.path:find "^/usr/lib/wsl/"
    end
  )
end

---@param snapshot cudacompat.Snapshot
---@return boolean? present nil if the facts do not say
function facts.has_gpu(snapshot)
  if
    facts.gpus(snapshot)[1]
    or facts.host(snapshot).platform == "jetson"
    or facts.hidden_wsl_driver(snapshot)
    or (snapshot.kernel_module or {}).answers
  then
    return true
  end
  -- A driver that fails in any other way has met something.
  local failure, results = facts.failure(snapshot), core.results
  if failure.ending or failure.code and failure.code ~= results.NO_DEVICE and not facts.stub(snapshot) then
    return nil
  end
  if
    snapshot.cards
    or snapshot.gpus and (snapshot.unmasked_gpus or not facts.variable(snapshot, "CUDA_VISIBLE_DEVICES"))
  then
    return false
  end
end

---@param snapshot cudacompat.Snapshot
---@return "linux"|"windows"
function facts.os(snapshot)
  return facts.host(snapshot).os == "windows" and "windows" or "linux"
end

---@param snapshot cudacompat.Snapshot
---@return string variable LD_LIBRARY_PATH, or on Windows PATH
function facts.library_variable(snapshot)
  return paths.library_variable(facts.os(snapshot))
end

---@param snapshot cudacompat.Snapshot
---@return string? reason if a driver is there and did not list its GPUs, so that there may be some
function facts.why_unlisted(snapshot)
  local failure = snapshot.driver and snapshot.driver.failure
  local is_telling = failure
    and (failure.ending or failure.call ~= "dlopen" and failure.code ~= core.results.NO_DEVICE)
  return failure
      and is_telling
      and ("the driver did not list the GPUs (%s: %s)"):format(failure.call, failure.error)
    or nil
end

---@param snapshot cudacompat.Snapshot
---@param entries string[]
---@return table<string, string|false> variables that make those the library path
function facts.library_path_of(snapshot, entries)
  return {
    [facts.library_variable(snapshot)] = entries[1] and paths.join(entries, facts.os(snapshot)) or false,
  }
end

---The entries of the library path as they are written.
---@param snapshot cudacompat.Snapshot
---@return string[]
function facts.library_path(snapshot)
  if facts.os(snapshot) == "windows" then
    return paths.split(facts.variable(snapshot, "PATH"), "windows")
  end
  local entries, value = {}, facts.variable(snapshot, "LD_LIBRARY_PATH") or ""
  for entry in (value == "" and "" or value .. ":"):gmatch "([^:;]*)[:;]" do
    entries[#entries + 1] = entry
  end
  return entries
end

---@param candidate { path: string }
---@param entry string of the library path
---@return boolean
function facts.lies_in(candidate, entry)
  local system = paths.is_dll(candidate.path) and "windows" or "linux"
  local folder = candidate.path:match "^(.-)/*[^/]*$"
  return paths.comparable(entry == "" and "." or entry, system) == paths.comparable(folder, system)
end

---@param snapshot cudacompat.Snapshot
---@param candidates cudacompat.LoaderCandidate[]
---@return cudacompat.LoaderCandidate?
local function on_library_path(snapshot, candidates)
  for _, entry in ipairs(facts.library_path(snapshot)) do
    for _, candidate in ipairs(candidates) do
      if
        facts.lies_in(candidate, entry) or entry:find("$", 1, true) and candidate.via == "LD_LIBRARY_PATH"
      then
        return candidate
      end
    end
  end
end

---What the loader takes under the snapshot's library path, which a fix may have changed.
---@param snapshot cudacompat.Snapshot
---@param binding cudacompat.Binding?
---@return cudacompat.LoaderCandidate?
function facts.bound(snapshot, binding)
  local candidates = binding and binding.candidates or {}
  for _, step in ipairs(candidates[1] and core.search_steps or {}) do
    local found
    if step == facts.library_variable(snapshot) then
      found = on_library_path(snapshot, candidates)
    else
      found = lists.find(candidates, function(candidate)
        return candidate.via == step
      end)
    end
    if found then
      return found
    end
  end
end

---@param snapshot cudacompat.Snapshot
---@param which "cuda"|"bare"|"nvml"
---@return cudacompat.Binding?
function facts.driver_library(snapshot, which)
  local name = drivers.libraries[facts.os(snapshot)][which]
  return lists.find(snapshot.driver_libraries, function(binding)
    return binding.name == name
  end)
end

---@param snapshot cudacompat.Snapshot
---@return cudacompat.LoaderCandidate[]? files that could be the driver's library
function facts.driver_candidates(snapshot)
  return (facts.driver_library(snapshot, "cuda") or {}).candidates
end

---Ordinary drivers may carry the note that gives the branches too, so the library's place decides.
---@param library? { path?: string, real_path?: string, compat_branches?: integer[], displaces?: string }
---@return integer[]? branches of the kernel module that it accepts, if it is a forward-compatibility library
function facts.compat_branches(library)
  local is_compat = library
    and (
      not library.path
      or library.displaces
      or lists.any(lists.present(library.path, library.real_path), facts.is_in_compat_folder)
    )
  return library and is_compat and library.compat_branches or nil
end

---As in cuda/compat, cuda/compat/lib.real and conda's cuda-compat.
---@param path string a library's
---@return boolean
function facts.is_in_compat_folder(path)
  return path:gsub("/lib[^/]*(/[^/]*)$", "%1"):find "%f[%a]compat%f[%A][^/]*/[^/]*$" ~= nil
end

---The stub that stands in the driver's place, if one does.
---@param snapshot cudacompat.Snapshot
---@return { path?: string, via?: string }?
function facts.stub(snapshot)
  local bound = facts.bound(snapshot, facts.driver_library(snapshot, "cuda"))
  if bound and facts.fault(bound) == "stub" and not facts.driver_lists_gpus(snapshot) then
    return bound
  elseif facts.failure(snapshot).code == core.results.STUB_LIBRARY then
    return bound or { path = (snapshot.driver or {}).path }
  end
end

---@param snapshot cudacompat.Snapshot
---@return string? version
function facts.driver_version(snapshot)
  return (snapshot.driver or {}).version or (snapshot.kernel_module or {}).version
end

---@param snapshot cudacompat.Snapshot
---@return boolean
function facts.has_jetson_driver(snapshot)
  local branch = drivers.branch_of(facts.driver_version(snapshot))
  return facts.host(snapshot).platform == "jetson" or branch ~= nil and branch.is_jetson == true
end

---The newest CUDA that the driver runs in full.
---@param snapshot cudacompat.Snapshot
---@return string?
function facts.ceiling(snapshot)
  local branch = drivers.branch_of(facts.driver_version(snapshot))
  return facts.release((snapshot.driver or {}).max_cuda) or branch and branch.cuda
end

---@param snapshot cudacompat.Snapshot
---@return cudacompat.StoredToolkit[]
function facts.toolkits_in_use(snapshot)
  local first = (snapshot.toolkits or {})[1]
  return lists.filter(snapshot.toolkits, function(toolkit)
    return toolkit.in_use or toolkit.in_use == nil and toolkit == first
  end)
end

---A toolkit's own faults do not bear on a framework that is yet to be installed.
---@param toolkits cudacompat.StoredToolkit[]?
---@return cudacompat.StoredToolkit[]?
function facts.without_faults(toolkits)
  return toolkits
    and lists.map(toolkits, function(toolkit)
      return maps.without(toolkit, "links", "builtins", "trial", "damaged")
    end)
end

---@param toolkit { origin?: string }
---@return boolean is_in_environment so no variable outranks it, and no system package replaces it
function facts.is_in_environment(toolkit)
  return toolkit.origin == "wheel" or toolkit.origin == "conda" or toolkit.origin == "bundled"
end

---A toolkit that is known only by its version, as after a fix, is taken to be whole.
---@param toolkit cudacompat.StoredToolkit
---@return boolean
function facts.has_nvcc(toolkit)
  return not toolkit.components or toolkit.components.nvcc ~= nil
end

---The toolkit whose nvcc a build would run.
---@param snapshot cudacompat.Snapshot
---@return cudacompat.StoredToolkit?
function facts.build_toolkit(snapshot)
  local builder = lists.find(snapshot.picks, function(pick)
    return pick.builds
  end)
  if builder then
    local alike = lists.filter(builder.real_path and snapshot.toolkits, function(toolkit)
      return ((toolkit.components or {}).nvcc or { version = false }).version == builder.version
    end)
    return lists.find(alike, function(toolkit)
      return builder.real_path:sub(1, #toolkit.root + 1) == toolkit.root .. "/"
    end) or alike[1]
  end
  local named = lists.find(snapshot.toolkits, function(toolkit)
    return toolkit.source == "env" or toolkit.source == "toolkit"
  end)
  return lists.find(facts.toolkits_in_use(snapshot), facts.has_nvcc)
    or lists.find(not named and snapshot.picks and snapshot.picks[1] and snapshot.toolkits, function(toolkit)
      return ((toolkit.components or {}).nvcc or { version = false }).version == snapshot.picks[1].version
    end)
end

---@param header string in any case, as an #include names it
---@return cudacompat.CoreComponent? library that comes with that header
function facts.component_with_header(header)
  return lists.find(core.components(), function(component)
    return component.headers and core.matches(core.lower(component.headers), core.lower(header))
  end)
end

---@param snapshot cudacompat.Snapshot
---@return boolean
function facts.has_cuda_framework(snapshot)
  return lists.any(snapshot.frameworks, function(framework)
    return framework.build ~= "cpu"
  end)
end

---@param compiler cudacompat.Compiler
---@return string
function facts.compiler_label(compiler)
  local name = compiler.family == "msvc" and "MSVC" or compiler.family
  return table.concat(
    lists.present(
      compiler.version and name,
      compiler.version,
      compiler.path and (compiler.version and "(%s)" or "%s"):format(compiler.path)
    ),
    " "
  )
end

---@param toolkit cudacompat.StoredToolkit
---@return string
function facts.toolkit_label(toolkit)
  return ("CUDA %s%s"):format(toolkit.version or "libraries", toolkit.root and " in " .. toolkit.root or "")
end

return facts
