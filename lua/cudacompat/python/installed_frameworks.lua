-- Finds the frameworks and compiled extensions of an environment from their files. None is run.
local binaries = require "cudacompat.discover.binaries"
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local coverage = require "cudacompat.model.coverage"
local facts = require "cudacompat.model.facts"
local files = require "cudacompat.base.files"
local frameworks = require "cudacompat.frameworks"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local requirements = require "cudacompat.packaging.requirements"
local sites = require "cudacompat.python.sites"
local wheel_records = require "cudacompat.packaging.wheel_records"

local installed_frameworks = {}

---Adds what a GPU build's binaries say.
---@param framework cudacompat.Framework
---@param detection cudacompat.Detection
local function examine(framework, detection)
  local binary = detection.kernels and binaries.examine(detection.kernels, {})
  local typical = binary and coverage.typical(binary.code, detection.stated_cubin)
  if typical then
    framework.cubin, framework.ptx, framework.isa = typical.cubin, typical.ptx, typical.isa
  end
  if binary and not framework.build then
    framework.cuda = framework.cuda or binary.cuda
  end
end

---@param env string? by default the active one
---@return cudacompat.Framework[]
function installed_frameworks.list(env)
  local folders, python = sites.of(env)
  return lists.filter_map(catalogue.ranked_names(), function(name)
    local module = frameworks.module(name)
    for _, site in ipairs(folders) do
      local detection = module.detect(site)
      if detection then
        local framework = {
          name = name,
          version = facts.leading_version(detection.version),
          build = detection.build,
          cuda = facts.release(detection.cuda),
          path = detection.path,
          overwritten = detection.overwritten,
          python = not module.language and python or nil,
        }
        if framework.build ~= "cpu" and framework.path then
          examine(framework, detection)
        end
        return framework
      end
    end
  end)
end

-- NVIDIA's wheels are judged as toolkits.
local no_extensions = { "nvidia", "cutensor", "cusparselt", "*.dist-info", "__pycache__" }

---@param site string
---@param snapshot cudacompat.Snapshot
---@return cudacompat.Binary[]
local function extensions_in(site, snapshot)
  local patterns, skipped = no_extensions, {}
  for _, name in ipairs(catalogue.names()) do
    patterns = lists.join(patterns, frameworks.module(name).folders)
  end
  for _, pattern in ipairs(patterns) do
    for _, name in ipairs(core.list(site, pattern)) do
      skipped[name] = true
    end
  end
  local recorded = {} -- a wheel's own list is far quicker than a walk through its folder
  for _, record in ipairs(wheel_records.of_wheels(site)) do
    recorded[record.name] = record
  end
  local places = {}
  for _, name in ipairs(core.list(site, "*")) do
    local path, record = site .. "/" .. name, recorded[requirements.normal_name(name)]
    if not skipped[name] and record and record:installer() then
      for _, object in ipairs(record:objects()) do
        places[#places + 1] = core.file_kind(site .. "/" .. object) and site .. "/" .. object
      end
    elseif not skipped[name] and (paths.is_library(name) or core.file_kind(path) == "folder") then
      places[#places + 1] = path
    end
  end
  return lists.filter_map(binaries.files(places, paths.LIBRARY_PATTERN), function(path)
    local binary = files.starts_with(path, "\127ELF") and binaries.examine(path, snapshot)
    if binary and not binary.dispatches and (binary.code or {})[1] then
      binaries.assign(binary, site)
      return binary
    end
  end)
end

---The other files with GPU code in an environment's packages.
---@param snapshot cudacompat.Snapshot
---@param env string
---@return cudacompat.Binary[]
function installed_frameworks.extensions(snapshot, env)
  local folders, found = sites.of(env), {}
  for _, site in ipairs(folders) do
    local is_prefix = site == folders[#folders] and (folders[2] or core.file_kind(site.path .. "/conda-meta"))
    found = lists.join(found, not is_prefix and extensions_in(site.path, snapshot))
  end
  return found
end

return installed_frameworks
