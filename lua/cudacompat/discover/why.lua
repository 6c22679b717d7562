-- Tells the story of a search: each place tried, and what became of each candidate.
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local why = {}

---@param candidate cudacompat.Candidate
---@param chosen cudacompat.Candidate[]
---@return string
local function fate(candidate, chosen)
  local version = candidate.version and (" (%s)"):format(candidate.version) or ""
  local outcome = lists.position(chosen, candidate) and "is chosen" or candidate.lost or "is outranked"
  return ("%s%s %s"):format(candidate.path, version, outcome)
end

---@param places cudacompat.Place[] none where the loader was asked
---@param candidates cudacompat.Candidate[][] for each name
---@param chosen cudacompat.Candidate[]
---@return string[]
function why.lines(places, candidates, chosen)
  local all = {}
  for _, of_one_name in ipairs(candidates) do
    all = lists.join(all, of_one_name)
  end
  if not places[1] then
    local lines = lists.map(all, function(candidate)
      return ("%s: %s"):format(candidate.install.source, fate(candidate, chosen))
    end)
    return lines[1] and lines
      or { paths.library_variable() .. ", the loader's cache and folders, and drivers' folders: nothing" }
  end

  local lines, told = {}, {}
  for _, place in ipairs(places) do
    local heading = place.path and ("%s %s"):format(place.source, place.path) or place.source
    lines[#lines + 1] = place.outcome and ("%s: %s"):format(heading, place.outcome) or heading
    for _, root in ipairs(lists.unique(place.roots)) do
      local here = lists.filter_map(all, function(candidate)
        return candidate.install.root == root and "  " .. fate(candidate, chosen) or nil
      end)
      if told[root] or not here[1] then
        here = { ("  %s %s"):format(root, told[root] and "was tried above" or "does not have it") }
      end
      lines, told[root] = lists.join(lines, here), true
    end
  end
  return lines
end

return why
