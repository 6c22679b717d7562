-- Takes a snapshot of this machine. model/schema.lua gives its shape.
local catalogue = require "cudacompat.frameworks.catalogue"
local compilers = require "cudacompat.discover.compilers"
local core = require "cudacompat.base.core"
local environment = require "cudacompat.python.environment"
local facts = require "cudacompat.model.facts"
local hardware = require "cudacompat.snapshot.hardware"
local installed_frameworks = require "cudacompat.python.installed_frameworks"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local overrides = require "cudacompat.snapshot.overrides"
local paths = require "cudacompat.base.paths"
local redact = require "cudacompat.snapshot.redact"
local schema = require "cudacompat.model.schema"
local survey = require "cudacompat.discover.survey"
local toolkits = require "cudacompat.discover.toolkits"
local trial_build = require "cudacompat.snapshot.trial_build"
local trial_compile = require "cudacompat.snapshot.trial_compile"
local trust = require "cudacompat.snapshot.trust"
local variables = require "cudacompat.snapshot.variables"

local snapshots = {}

---@class cudacompat.SnapshotOptions: cudacompat.Places
---@field cmake_build? string a build folder, or its CMakeCache.txt
---@field timeout? number seconds that the driver gets to answer
---@field untrusted? boolean load nothing from the environment
---@field import? boolean also import the GPU packages, with the environment's Python
---@field redact? boolean remove user names, host names and UUIDs

---@class cudacompat.SnapshotScope: cudacompat.SnapshotOptions
---@field build? "read"|"tried" also look at what a build would get; and have its nvcc compile
---@field nvcc? string the one that a build is known to have run
---@field nvcc_release? string its release, where only that is known

---The places named; or else the first that holds a toolkit proper, with any loose libraries above it.
---@param all cudacompat.StoredToolkit[]
---@param places cudacompat.Place[]
local function mark_in_use(all, places)
  local named = lists.filter(places, survey.is_named)
  for _, toolkit in ipairs(all) do
    toolkit.in_use = false
  end
  -- The copies that auditwheel bundles have names of their own, so no other package can load them.
  local usable = lists.filter(all, function(toolkit)
    return toolkit.layout ~= "auditwheel"
      or not lists.any(all, function(other)
        return other.layout ~= "auditwheel" and other.source == toolkit.source
      end)
  end)
  for _, place in ipairs(named[1] and named or places) do
    local complete = false
    for _, toolkit in ipairs(usable) do
      if lists.position(place.roots, toolkit.root) then
        toolkit.in_use = true
        complete = complete or (toolkit.version or ""):find(".", 1, true) ~= nil
      end
    end
    if complete and not named[1] then
      return
    end
  end
end

---NVRTC opens its builtins by a bare name, through the loader.
---@param nvrtc cudacompat.Component
---@param off_path string[]
---@return cudacompat.Binding?
local function builtins_binding(nvrtc, off_path)
  local release = (nvrtc.version or ""):match "^%d+%.%d+"
  if release then
    local name = core.builtins_name(release)
    return core.resolve(name, nvrtc.path, lists.join({ nvrtc.path:match "^.*/" .. name }, off_path))
  end
end

---Wheels that are whole, at the versions that a framework pins, and that its import was followed through, have
---nothing more to show. That ends once LD_LIBRARY_PATH can put other libraries among them.
---@param toolkit cudacompat.StoredToolkit
---@param snapshot cudacompat.Snapshot
---@return boolean
local function is_vouched_for(toolkit, snapshot)
  local has_flaw = lists.any(snapshot.packages, function(package)
    return (package.nvidia or package.framework)
      and (
        package.damage
        or package.unreadable
        or lists.any(package.needs, function(need)
          return need.unmet
        end)
      )
  end)
  local is_followed = lists.any(snapshot.frameworks, function(framework)
    return framework.started and framework.cuda and catalogue.module(framework.name).runtime == "own"
  end)
  return toolkit.origin == "wheel" and is_followed and not has_flaw and not facts.library_path(snapshot)[1]
end

---@param examined cudacompat.StoredToolkit[]
---@param in_use cudacompat.StoredToolkit[] those, and others whose libraries may serve them
local function examine_links(examined, in_use)
  local libraries, off_path = {}, {}
  for _, toolkit in ipairs(in_use) do
    libraries[toolkit] = lists.filter_map(maps.sorted_keys(toolkit.components), function(name)
      return core.component(name).kind == "library" and toolkit.components[name].path or nil
    end)
    off_path = lists.join(off_path, libraries[toolkit])
  end
  for _, toolkit in ipairs(examined) do
    toolkit.links = {}
    for index, bindings in ipairs(core.bindings(libraries[toolkit], off_path)) do
      for _, binding in ipairs(bindings) do
        if
          binding.requester == libraries[toolkit][index]
          and core.component(binding.component).kind == "library"
        then
          table.insert(toolkit.links, binding)
        end
      end
    end
    toolkit.builtins = toolkit.components.nvrtc and builtins_binding(toolkit.components.nvrtc, off_path)
  end
end

---@param path string?
---@return string? cache
---@return string? problem
local function cmake_cache(path)
  local cache = path and (core.file_kind(path) == "folder" and path .. "/CMakeCache.txt" or path)
  if cache and core.file_kind(cache) ~= "file" then
    return nil, ("there is no CMake cache at %s"):format(cache)
  end
  return cache and core.real_path(cache)
end

---@param snapshot cudacompat.Snapshot
---@param options cudacompat.SnapshotScope
---@return cudacompat.StoredToolkit? toolkit whose nvcc a build is known to have run; it joins the snapshot's
local function known_builder(snapshot, options)
  local named = options.nvcc and (toolkits.list { toolkit = options.nvcc } or {})[1] --[[@as cudacompat.StoredToolkit?]]
  local known = lists.find(snapshot.toolkits, function(toolkit)
    local is_alike = options.nvcc_release and facts.release(toolkit.version) == options.nvcc_release
    return toolkit.components.nvcc and (named and toolkit.root == named.root or not named and is_alike)
  end)
  if named and named.components.nvcc and not known then
    known, named.in_use = compilers.with_limits(named), false
    table.insert(snapshot.toolkits, known)
  end
  return known
end

---Marks the nvcc that the build would run, unless the caller has named a toolkit.
---@param snapshot cudacompat.Snapshot
---@param options cudacompat.SnapshotScope
local function mark_builder(snapshot, options)
  local known = known_builder(snapshot, options)
  if known then
    local nvcc = known.components.nvcc
    local pick =
      { tool = "the log", path = nvcc.path, real_path = core.real_path(nvcc.path), version = nvcc.version }
    table.insert(snapshot.picks, maps.merged(pick, { builds = true }))
    return
  end
  -- A conda environment that is named would have its own nvcc on PATH once it is activated.
  local has_own = lists.any(facts.toolkits_in_use(snapshot), function(toolkit)
    return toolkit.source == "env" and toolkit.origin == "conda" and toolkit.components.nvcc
  end)
  local builder = not options.toolkit and (trial_build.extensions_of(snapshot) or {}).builder
  for _, pick in ipairs(snapshot.picks) do
    pick.builds = pick.tool == builder and (not has_own or pick.via:find "^CUDA_" ~= nil) or nil
  end
end

---The machine and its installs, without the slow looks at what their libraries need of each other.
---@param options cudacompat.SnapshotScope
---@param machine? cudacompat.Snapshot in the place of this one's hardware, which is then not asked
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function snapshots.take_files(options, machine)
  local cache, problem = cmake_cache(options.cmake_build)
  if problem then
    return nil, problem, "bad-input"
  end
  local found, message, code = toolkits.survey(options, true)
  if not found then
    return nil, message, code
  end
  local all, places = found.toolkits, found.places
  ---@cast all cudacompat.StoredToolkit[]
  mark_in_use(all, places)
  for _, toolkit in ipairs(all) do
    toolkit.chosen = trust.is_chosen(toolkit, places) or nil
    compilers.with_limits(toolkit).targets = toolkits.target_hints(toolkit.components["nvrtc-builtins"])
  end

  local snapshot = machine and maps.merged(machine, { variables = variables.read(), host = core.host() })
    or options.untrusted and trust.reaches_driver(options.env) and hardware.describe()
    or hardware.probe(options.timeout)
  snapshot.format, snapshot.version = schema.FORMAT, schema.VERSION
  snapshot.toolkits, snapshot.picks = all, toolkits.nvcc_choices(cache)
  snapshot.empty_choices = lists.filter_map(places, function(place)
    local chosen = survey.is_named(place) or place.source == "CUDA_HOME" or place.source == "CUDA_PATH"
    local used = lists.find(all, function(toolkit)
      return lists.position(place.roots, toolkit.root)
    end)
    return chosen
        and place.path
        and not used
        and { source = place.source, path = place.path, reason = place.outcome }
      or nil
  end)
  if options.env or not options.toolkit then
    snapshot.frameworks = installed_frameworks.list(options.env)
  end
  snapshot.conda = lists.find({ "micromamba", "mamba", "conda" }, paths.program) or false
  if options.build then
    snapshot.build = {}
    mark_builder(snapshot, options)
  end
  return snapshot
end

---@param snapshot cudacompat.Snapshot
---@param builder cudacompat.StoredToolkit
---@param options cudacompat.SnapshotScope
local function examine_build(snapshot, builder, options)
  local named = trial_build.extensions_of(snapshot) and (os.getenv "CC" or ""):match "^%S+$"
  snapshot.compiler = named and compilers.named(named) or snapshot.compiler
  snapshot.build = trial_build.look(snapshot, builder)
  local nvcc = builder.components.nvcc.path
  local may_run = not options.untrusted
    and (builder.chosen or not trust.strangers_on_way_to(nvcc, builder.root))
  if options.build == "tried" and may_run and core.os == "linux" then
    snapshot.build = maps.merged(snapshot.build, trial_build.compile(nvcc, named))
  end
end

---The slow looks at an environment, and at what the installs' libraries need of each other.
---@param snapshot cudacompat.Snapshot
---@param options cudacompat.SnapshotScope
---@return cudacompat.Snapshot
local function completed(snapshot, options)
  if snapshot.frameworks then
    environment.examine(snapshot, options)
  end
  local builder = facts.build_toolkit(snapshot)
  local in_use = lists.filter(facts.toolkits_in_use(snapshot), function(toolkit)
    return not is_vouched_for(toolkit, snapshot)
  end)
  examine_links(in_use, facts.toolkits_in_use(snapshot))
  for _, toolkit in ipairs(not options.untrusted and in_use or {}) do
    local nvrtc = trial_compile.nvrtc_of(toolkit)
    local is_asked_for = toolkit.chosen or options.import
    toolkit.untrusted = nvrtc and not is_asked_for and trust.strangers_part(nvrtc, toolkit) or nil
    toolkit.trial = nvrtc
        and not toolkit.untrusted
        and trial_compile.compile(nvrtc, snapshot, options.timeout)
      or nil
  end
  if builder or options.build then
    snapshot.compilers = compilers.installed()
  end
  if builder then
    snapshot.compiler = compilers.of(builder)
  end
  if builder and builder.components and options.build then
    examine_build(snapshot, builder, options)
  end
  return options.redact and redact.apply(snapshot) or snapshot
end

---@param options cudacompat.SnapshotScope
---@param hardware_stated? cudacompat.Overrides GPUs and a driver in the place of this machine's
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function snapshots.take(options, hardware_stated)
  local snapshot, message, code = snapshots.take_files(options)
  if snapshot and hardware_stated then
    snapshot, message, code = overrides.apply(snapshot, hardware_stated)
  end
  return snapshot and completed(snapshot, options), message, code
end

---This machine's software, examined for the GPUs and the driver of another.
---@param machine cudacompat.Snapshot
---@param options cudacompat.SnapshotScope
---@return cudacompat.Snapshot? snapshot
---@return string? message
function snapshots.take_on(machine, options)
  local snapshot, message = snapshots.take_files(options, machine)
  return snapshot and completed(snapshot, options), message
end

return snapshots
