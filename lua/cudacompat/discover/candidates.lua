-- The files that could answer a search, each with the reason if it cannot.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local candidates = {}

---@class cudacompat.Candidate: cudacompat.Part
---@field install { root: string, origin: string, source: string }
---@field lost? string why it is not the answer
---@field note? string

---@class cudacompat.Wanted
---@field asked string
---@field name string
---@field component? cudacompat.CoreComponent
---@field soname? string
---@field range? string

---@param candidate cudacompat.Candidate
---@param wanted cudacompat.Wanted
---@return string?
function candidates.objection(candidate, wanted)
  if candidate.problem then
    return candidate.problem
  elseif
    wanted.soname
    and wanted.soname ~= candidate.soname
    and wanted.soname ~= paths.name(candidate.real_path)
  then
    return "is not " .. wanted.soname
  elseif wanted.range and not candidate.version then
    return "has no version to hold against " .. wanted.range
  elseif wanted.range and not core.satisfies(candidate.version, wanted.range) then
    return "is outside " .. wanted.range
  end
end

---@param installs cudacompat.Install[]
---@param wanted cudacompat.Wanted
---@return cudacompat.Candidate[]
function candidates.installed(installs, wanted)
  local found = {}
  for _, install in ipairs(installs) do
    for _, part in ipairs(install.parts) do
      ---@cast part cudacompat.Candidate
      if part.name == wanted.name then
        part.install, part.lost = install, candidates.objection(part, wanted)
        found[#found + 1] = part
      end
    end
  end
  return lists.unique(found, function(candidate)
    return candidate.real_path
  end)
end

---The candidate to go with `leader`: of its release, and from its install where that has one.
---@param leader cudacompat.Candidate
---@param others cudacompat.Candidate[]
---@return cudacompat.Candidate?
function candidates.companion(leader, others)
  local fitting = lists.filter(others, function(other)
    local a, b = leader.release or "", other.release or ""
    local exact = a:find(".", 1, true) and b:find(".", 1, true)
    if exact then
      return not other.lost and a == b
    end
    local same_major = a == "" or b == "" or a:match "^%d+" == b:match "^%d+"
    return not other.lost and other.install == leader.install and same_major
  end)
  return lists.find(fitting, function(other)
    return other.install == leader.install
  end) or fitting[1]
end

---@param binding cudacompat.Binding
---@param wanted cudacompat.Wanted
---@return cudacompat.Candidate[]
function candidates.bound(binding, wanted)
  local blocker
  return lists.map(
    lists.unique(binding.candidates, function(candidate)
      return candidate.real_path
    end),
    function(part)
      local candidate = part --[[@as cudacompat.Candidate]]
      local source = part.via or "a driver's folder"
      candidate.name, candidate.lost = wanted.name, candidates.objection(candidate, wanted)
      candidate.install = { root = part.path:match "^(.*)/", origin = "system", source = source }
      if not paths.is_absolute(part.path) then
        candidate.lost = "is reached through the current directory"
      elseif not part.via then
        candidate.note = "the loader does not look in its folder"
      elseif blocker then
        candidate.note = ("the loader takes %s first"):format(blocker)
      end
      blocker = blocker or part.via and part.path
      return candidate
    end
  )
end

---@param candidate cudacompat.Candidate
---@return cudacompat.Found
function candidates.public(candidate)
  local install = candidate.install
  return {
    name = candidate.name,
    path = candidate.path,
    version = candidate.version,
    origin = install.origin,
    root = install.root,
    source = install.source,
    note = candidate.note,
  }
end

return candidates
