-- Turns the installs that the C side lists into toolkits: one CUDA major each, with its components.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local survey = require "cudacompat.discover.survey"

local toolkits = {}

---@class cudacompat.Component
---@field path string
---@field version? string

---@class cudacompat.Toolkit
---@field root string
---@field version? string its nvcc's, else its NVRTC's or runtime's; only a major if no file says more
---@field origin string
---@field layout string
---@field source string how it was found
---@field components table<string, cudacompat.Component>
---@field damaged { path: string, fault?: cudacompat.Fault, problem: string }[]

---@param version string?
---@return string?
local function major_of(version)
  return version and version:match "^%d+"
end

---One folder can hold two CUDAs, as when cu11 and cu12 wheels meet.
---@param install cudacompat.Install
---@return cudacompat.Part[][]
local function by_major(install)
  local groups, order = {}, {}
  for _, part in ipairs(install.parts) do
    local major = major_of(part.release) or major_of(install.version) or "any"
    if not groups[major] then
      groups[major] = {}
      order[#order + 1] = groups[major]
    end
    table.insert(groups[major], part)
  end
  return order
end

---@param install cudacompat.Install
---@param parts cudacompat.Part[]
---@return cudacompat.Toolkit
local function describe(install, parts)
  local toolkit = {
    root = install.root,
    origin = install.origin,
    layout = install.layout,
    source = install.source,
    components = {},
    damaged = {},
  }
  local release
  for _, part in ipairs(parts) do
    if not part.problem then
      toolkit.components[part.name] = toolkit.components[part.name]
        or { path = part.path, version = part.version }
    elseif part.fault ~= "stub" and part.fault ~= "foreign" then
      table.insert(toolkit.damaged, { path = part.path, fault = part.fault, problem = part.problem })
    end
    if core.component(part.name).toolkit_version and (part.version or ""):find(".", 1, true) then
      toolkit.version = toolkit.version or part.version
    end
    release = release or part.release
  end
  toolkit.version = toolkit.version or release or install.version
  return toolkit
end

---@param places cudacompat.Places
---@param machine? boolean also search past the places named
---@return { toolkits: cudacompat.Toolkit[], places: cudacompat.Place[] }? found
---@return string? message
---@return string? code
function toolkits.survey(places, machine)
  local names = lists.filter_map(core.components(), function(component)
    return component.kind ~= "driver" and component.name or nil
  end)
  local found, message, code = survey.run(names, places, { machine = machine, versions = true })
  if not found then
    return nil, message, code
  end
  local all = {}
  for _, install in ipairs(found.installs) do
    for _, parts in ipairs(by_major(install)) do
      all[#all + 1] = describe(install, parts)
    end
  end
  return { toolkits = all, places = found.places }
end

---@param options cudacompat.Places
---@return cudacompat.Toolkit[]? toolkits
---@return string? message
---@return string? code
function toolkits.list(options)
  local found, message, code = toolkits.survey(options)
  if not found then
    return nil, message, code
  elseif not found.toolkits[1] and (options.toolkit or options.env) then
    return nil, ("there is no CUDA in %s"):format(options.toolkit or options.env), "not-found"
  end
  return found.toolkits
end

---What a toolkit that is newer than the tables says that it compiles for.
---@param builtins { path: string, version?: string }? its NVRTC's
---@return string[]?
function toolkits.target_hints(builtins)
  local releases = core.releases()
  if
    builtins
    and builtins.version
    and core.satisfies(builtins.version, ">" .. releases[#releases].version)
  then
    return core.builtins_targets(builtins.path)
  end
end

---Which nvcc each build tool would run.
---@param cmake_cache? string
---@return cudacompat.NvccChoice[]
function toolkits.nvcc_choices(cmake_cache)
  local choices, versions = core.nvcc_choices(cmake_cache), {}
  for _, choice in ipairs(choices) do
    if choice.real_path then
      versions[choice.real_path] = versions[choice.real_path] or core.banner_version(choice.real_path)
      choice.version = versions[choice.real_path]
    end
  end
  return choices
end

return toolkits
