-- A site's map of modules, kept in the user's cache with a line for each entry. A job needs a few of its entries,
-- and to decode them all takes ten times as long as sbatch does.
local job_memories = require "cudacompat.jobs.job_memories"
local json = require "cudacompat.base.json"
local module_maps = require "cudacompat.jobs.module_maps"

local map_indexes = {}

local SECTIONS = { "modules", "corrections", "defaults" }

---@param path string
---@return string? index
---@return string[]? sources
local function index_of(path)
  local map, lines = module_maps.open(path), { "" }
  for _, section in ipairs(map and SECTIONS or {}) do
    for name, value in pairs(map and map[section] or {}) do
      lines[#lines + 1] = ("%s\t%s\t%s"):format(section, name, (json.encode(value):gsub("\n *", "")))
    end
  end
  return map and table.concat(lines, "\n"), { path }
end

---@param path string
---@return cudacompat.ModuleMap? map whose entries can be looked up, and not listed
function map_indexes.open(path)
  local index, map = job_memories.recall("modules " .. path, function()
    return index_of(path)
  end), {}
  for _, section in ipairs(SECTIONS) do
    map[section] = setmetatable({}, {
      __index = function(_, name)
        local _, last = (index or ""):find(("\n%s\t%s\t"):format(section, name), 1, true)
        return index and last and json.decode(index:match("[^\n]*", last + 1))
      end,
    })
  end
  return index and map
end

return map_indexes
