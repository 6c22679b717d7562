-- Every NVRTC that is installed, with the builtins and headers of its own release.
local candidates = require "cudacompat.discover.candidates"
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local survey = require "cudacompat.discover.survey"
local toolkits = require "cudacompat.discover.toolkits"

local nvrtcs = {}

---@class cudacompat.Nvrtc
---@field path string
---@field version? string
---@field release? string
---@field builtins? string
---@field hints? string[] its targets, if it is newer than the tables
---@field folders string[] of its headers
---@field has table<string, boolean> which of the telling headers those hold
---@field versions string of all these parts
---@field problem? string
---@field code? string

-- Wheels keep each of these in a folder of its own.
local telling_headers =
  { "cuda_fp16.h", "crt/host_defines.h", "cub/cub.cuh", "cuda/std/type_traits", "curand_kernel.h" }

---@param leader cudacompat.Candidate
---@param installs cudacompat.Install[]
---@param name string
---@return cudacompat.Candidate?
local function companion(leader, installs, name)
  return candidates.companion(leader, candidates.installed(installs, { asked = name, name = name }))
end

---@param part cudacompat.Candidate
---@param installs cudacompat.Install[]
---@return cudacompat.Nvrtc
local function describe(part, installs)
  local release = (part.release or ""):match "^%d+%.%d+"
  local nvrtc = { path = part.real_path, version = part.version, release = release, folders = {}, has = {} }
  local builtins, versions = companion(part, installs, "nvrtc-builtins"), { part.version }
  if part.problem or not release then
    nvrtc.problem, nvrtc.code = part.problem or "is of no version that its files tell", "toolkit-incomplete"
  elseif not builtins or builtins.install ~= part.install and builtins.version ~= part.version then
    nvrtc.problem, nvrtc.code = "has no builtins of its own release", "nvrtc-builtins-missing"
  else
    nvrtc.builtins = builtins.real_path
    nvrtc.hints = toolkits.target_hints(builtins)
  end
  for _, name in ipairs(telling_headers) do
    local header = companion(part, installs, name)
    if header then
      -- An older CUB includes the host's standard library, which NVRTC lacks.
      nvrtc.has[name] = not name:find "^cub/" or release and core.satisfies(release, ">=12.5")
      versions[#versions + 1] = header.version
      table.insert(nvrtc.folders, header.path:sub(1, -#name - 2))
    end
  end
  nvrtc.folders, nvrtc.versions = lists.unique(nvrtc.folders), table.concat(versions, " ")
  return nvrtc
end

---@class cudacompat.NvrtcPlaces: cudacompat.Places, cudacompat.Governed
---@field nvrtc? string the library, or an install that holds it

---@param places cudacompat.NvrtcPlaces
---@return cudacompat.Nvrtc[]? nvrtcs best first
---@return string? message
---@return string? code
function nvrtcs.list(places)
  local named = places.nvrtc
  if named and not core.file_kind(named) then
    return nil, ("the NVRTC %s does not exist"):format(named), "bad-input"
  end
  local names = lists.join({ "nvrtc", "nvrtc-builtins" }, telling_headers)
  local found, message, code = survey.run(names, { toolkit = named or places.toolkit, env = places.env })
  if not found then
    return nil, message, code
  end
  local file = named and core.file_kind(named) == "file" and core.real_path(named)
  return lists.filter_map(
    candidates.installed(found.installs, { asked = "nvrtc", name = "nvrtc" }),
    function(part)
      return (not file or file == part.real_path) and describe(part, found.installs) or nil
    end
  )
end

return nvrtcs
