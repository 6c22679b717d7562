-- Asks the C side for installs, and holds callers to the places that they name.
local core = require "cudacompat.base.core"

local survey = {}

---@class cudacompat.Places
---@field toolkit? string a toolkit's root or its nvcc; nothing else is searched
---@field env? string a virtual environment, conda prefix, site-packages or R library; likewise

---@class cudacompat.Survey
---@field installs cudacompat.Install[]
---@field places cudacompat.Place[]

---@param place cudacompat.Place
---@return boolean
function survey.is_named(place)
  return place.source == "toolkit" or place.source == "env"
end

---@param names string[] the components and headers to list
---@param places cudacompat.Places
---@param extent? { machine?: boolean, versions?: boolean } `machine` also searches past named places
---@return cudacompat.Survey? survey
---@return string? message
---@return string? code
function survey.run(names, places, extent)
  extent = extent or {}
  for _, option in ipairs { "toolkit", "env" } do
    local path = places[option]
    local kind = path and core.file_kind(path)
    if path and kind ~= "folder" and (option == "env" or kind ~= "file") then
      return nil, ("the %s %s is not a folder that exists"):format(option, path), "bad-input"
    end
  end
  local installs, tried = core.survey {
    names = names,
    toolkit = places.toolkit,
    env = places.env,
    machine = extent.machine or not (places.toolkit or places.env),
    versions = extent.versions,
  }
  return { installs = installs, places = tried }
end

return survey
