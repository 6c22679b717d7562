-- Versions against ranges, for callers and for policies.
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"

local versions = {}

---@param version string
---@param range string
---@return boolean
function versions.satisfies(version, range)
  arguments.check("satisfies", "version", version, "version")
  arguments.check("satisfies", "range", range, "range")
  return core.satisfies(version, range) == true
end

---The least version in a range is one of its bounds, or the one after a bound.
---@param range string
---@return boolean
function versions.can_be_met(range)
  for stem, last in ("0," .. range):gsub("%.[*x]", ""):gmatch "([%d.]-)(%d+)%f[^%d.]" do
    if core.satisfies(stem .. last, range) or core.satisfies(("%s%d"):format(stem, last + 1), range) then
      return true
    end
  end
  return false
end

return versions
