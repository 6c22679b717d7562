-- A framework's table of releases. One record holds all that is known of a release.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"

local release_records = {}

---A record also stands for the versions between it and the one before, and for later patches of its series.
---@class cudacompat.FrameworkRelease
---@field [1] string its version
---@field builds cudacompat.FrameworkBuild[]|"unchanged" since the record before
---@field pythons? string the range that it has wheels for; a Python package must give it
---@field day? string on which PyPI got its series
---@field on_pypi? string the build that needs no index
---@field has_other_builds? boolean beyond those that are listed
---@field is_offered? false it only marks where something changed, and no fix installs it

---@param module cudacompat.FrameworkModule
---@param version string
---@return integer? index of the record that stands for it; nil outside the table
local function index_of(module, version)
  local records = module.releases
  for index = facts.older(version, module.oldest) and #records + 1 or 1, #records do
    local own, following = records[index][1], (records[index + 1] or {})[1]
    local last = facts.release(following) == facts.release(own) and own or facts.release(own)
    if core.satisfies(version, "<=" .. last) then
      return index
    end
  end
end

---@param module cudacompat.FrameworkModule
---@param version string
---@return cudacompat.FrameworkRelease?
function release_records.of(module, version)
  return module.releases[index_of(module, version)]
end

---@param module cudacompat.FrameworkModule
---@param version string
---@return cudacompat.FrameworkBuild[]
function release_records.builds_of(module, version)
  for index = index_of(module, version) or 0, 1, -1 do
    local builds = module.releases[index].builds
    if type(builds) == "table" then
      return builds
    end
  end
  return {}
end

---@param module cudacompat.FrameworkModule
---@return string[] versions that a fix may install, oldest first
function release_records.offered(module)
  return lists.filter_map(module.releases, function(record)
    return record.is_offered ~= false and record[1]
  end)
end

---@param module cudacompat.FrameworkModule
---@param version string
---@return string? day on which PyPI got the next series
function release_records.superseded_on(module, version)
  local index = index_of(module, version)
  return index and (module.releases[index + 1] or {}).day
end

return release_records
