-- Puts facts that a caller states in the place of a snapshot's own.
local core = require "cudacompat.base.core"
local drivers = require "cudacompat.data.drivers"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local compilers = lazy "cudacompat.discover.compilers"
local frameworks = lazy "cudacompat.frameworks"
local gpu_names = lazy "cudacompat.model.gpu_names"
local host_compilers = lazy "cudacompat.data.host_compilers"
local target_toolkit = lazy "cudacompat.discover.target_toolkit"
local toolkits = lazy "cudacompat.discover.toolkits"

local overrides = {}

---@class cudacompat.Overrides
---@field gpus? string[] names or capabilities
---@field driver? string a driver's version, or its CUDA ceiling
---@field toolkit? string a version, or a folder
---@field compiler? string such as "gcc-13" or "msvc-14.36"
---@field framework? string|string[] such as "pytorch=2.8.0+cu128"
---@field os? string

overrides.options = {
  gpus = "texts",
  driver = "version",
  toolkit = "path",
  compiler = "path",
  framework = "path|texts",
  os = "path",
}

-- In the names of the GPUs that come only with an Arm processor.
local ARM_ONLY = { "jetson", "tegra", "orin", "thor", "t4g", "gh200", "gb10", "gb[23]00", "spark" }

---Each changes the snapshot, or returns why it cannot.
---@type table<string, fun(snapshot: cudacompat.Snapshot, value: any): string?>
local setters = {}

---@param snapshot cudacompat.Snapshot
---@param gpus cudacompat.Gpu[]
local function replace_gpus(snapshot, gpus)
  snapshot.gpus, snapshot.unmasked_gpus, snapshot.cards = gpus, nil, nil
  snapshot.variables = maps.without(snapshot.variables, "CUDA_VISIBLE_DEVICES")
  snapshot.driver = snapshot.driver and maps.without(snapshot.driver, "failure")
end

---@param gpu cudacompat.Gpu
---@return boolean
local function is_only_on_arm(gpu)
  local name = core.lower(gpu.name or "")
  return lists.any(ARM_ONLY, function(word)
    return name:find(word) ~= nil
  end)
end

---Jetson Thor takes the builds for Arm servers.
---@param gpu cudacompat.Gpu
---@return boolean
local function needs_jetpack(gpu)
  return core.lower(gpu.name or ""):find "jetson" ~= nil and facts.older(gpu.capability, "10")
end

function setters.gpus(snapshot, names)
  local gpus = {}
  for index, name in ipairs(names) do
    local gpu, problem = gpu_names.resolve(name)
    if not gpu then
      return problem
    end
    gpus[index] = { name = gpu.name, capability = gpu.capability:match "[%d.]+" }
  end
  if gpus[1] then
    if facts.has_gpu(snapshot) == false then -- a login node's lack of a driver says nothing of the GPU's host
      snapshot.driver, snapshot.kernel_module, snapshot.driver_libraries = nil, nil, nil
    end
    replace_gpus(snapshot, gpus)
    if not facts.host(snapshot).arch and lists.any(gpus, is_only_on_arm) then
      local platform = lists.any(gpus, needs_jetpack) and "jetson" or nil
      snapshot.host = maps.merged(snapshot.host, { os = "linux", arch = "aarch64", platform = platform })
    end
  end
end

function setters.driver(snapshot, version)
  local gpus = lists.map(facts.gpus(snapshot), function(gpu)
    return { name = gpu.name, capability = gpu.capability }
  end)
  if gpus[1] then
    replace_gpus(snapshot, gpus)
  end
  version = version:match "%d[%d.]*"
  snapshot.driver = not drivers.is_ceiling(version) and { version = version }
    or { max_cuda = version:find "%.%d" and version or version .. ".0" }
  snapshot.kernel_module, snapshot.driver_libraries = nil, nil
end

function setters.toolkit(snapshot, text)
  local version = target_toolkit.version_in(text)
  local toolkit = { version = version }
  if not version then
    local found, problem = toolkits.list { toolkit = text }
    if not found then
      return problem
    end
    toolkit = compilers.with_limits(found[1] --[[@as cudacompat.StoredToolkit]])
  elseif not facts.release(version) then
    return ("CUDA %s is ambiguous; give its minor too"):format(version)
  elseif select(3, target_toolkit.choose { toolkit = version }) == "bad-input" then
    return ("there is no CUDA %s toolkit"):format(version)
  end
  toolkit.in_use = true
  local others = lists.map(snapshot.toolkits, function(other)
    local copy = maps.copy(other)
    copy.in_use = false
    return copy
  end)
  snapshot.toolkits, snapshot.picks, snapshot.empty_choices = lists.join({ toolkit }, others), nil, nil
  snapshot.build = nil
end

function setters.compiler(snapshot, text)
  local compiler = host_compilers.parse(text)
  if not compiler then
    return ("'%s' is no compiler; write such as gcc-13, clang-17, msvc-14.36 or msvc-19.36"):format(text)
  end
  snapshot.compiler, snapshot.build = compiler, nil
  if compiler.family == "msvc" then
    snapshot.host = { os = "windows" }
  end
end

function setters.framework(snapshot, texts)
  local stated = {}
  for index, text in ipairs(type(texts) == "table" and texts or { texts }) do
    local framework, problem = frameworks.parse(text)
    if not framework then
      return problem
    end
    if text:find "==" and framework.version then -- pip's spelling means what pip would install
      framework.build = framework.build
        or frameworks.default_build(framework.name, framework.version, facts.host(snapshot))
    end
    stated[index] = framework
  end
  if stated[1] then
    snapshot.frameworks, snapshot.binaries, snapshot.packages = stated, nil, nil
  end
end

local systems = {
  linux = { os = "linux" },
  windows = { os = "windows" },
  wsl = { os = "linux", platform = "wsl" },
  ["linux-x86_64"] = { os = "linux", arch = "x86_64" },
  ["linux-aarch64"] = { os = "linux", arch = "aarch64" },
}

function setters.os(snapshot, text)
  local system = systems[core.lower(text)]
  if not system then
    return ("the OS must be one of %s, not '%s'"):format(table.concat(maps.sorted_keys(systems), ", "), text)
  elseif system.os ~= "windows" and (snapshot.compiler or {}).family == "msvc" then
    return "msvc is a compiler for Windows"
  end
  snapshot.host = maps.merged(facts.host(snapshot).os == system.os and snapshot.host or nil, system)
end

---@param base cudacompat.Snapshot is left as it is
---@param stated cudacompat.Overrides
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function overrides.apply(base, stated)
  local snapshot = maps.copy(base)
  for _, name in ipairs { "gpus", "driver", "toolkit", "compiler", "os", "framework" } do
    local problem = stated[name] and setters[name](snapshot, stated[name])
    if problem then
      return nil, problem, "bad-input"
    end
  end
  return snapshot
end

return overrides
