-- Finds the file that the dynamic loader would bind for a given program or library.
local candidates = require "cudacompat.discover.candidates"
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local survey = require "cudacompat.discover.survey"
local why = require "cudacompat.discover.why"

local needed = {}

---The loader knows a file by its folder alone; its install knows its version and origin.
---@param candidate cudacompat.Candidate
---@param wanted cudacompat.Wanted
local function adopt_install(candidate, wanted)
  local root = candidate.real_path:match "^(.*)/lib[^/]*/" or candidate.install.root
  local found = survey.run({ wanted.name }, { toolkit = root })
  for _, owned in ipairs(candidates.installed(found and found.installs or {}, wanted)) do
    if owned.real_path == candidate.real_path then
      candidate.version = owned.version
      candidate.install.root, candidate.install.origin = owned.install.root, owned.install.origin
    end
  end
end

---@param wanted cudacompat.Wanted
---@param options cudacompat.FindOptions
---@return cudacompat.Found? found
---@return string? message
---@return string? code
function needed.find(wanted, options)
  local path = options.needed_by --[[@as string]]
  local bindings =
    core.bindings({ paths.is_absolute(path) and path or ("%s/%s"):format(core.real_path ".", path) })[1]
  if bindings.problem then
    return nil, ("%s %s"):format(path, bindings.problem), "bad-input"
  end
  local binding = lists.find(bindings, function(binding)
    return binding.component == wanted.name and (wanted.soname or binding.name) == binding.name
  end)
  if not binding then
    return nil, ("%s does not link to %s"):format(path, wanted.asked), "not-found"
  elseif not binding.candidates[1] then
    return nil,
      ("the loader would not find %s, which %s needs"):format(binding.name, binding.requester),
      "library-missing"
  end

  local tried = candidates.bound(binding, wanted)
  local first = tried[1]
  adopt_install(first, wanted)
  first.lost = candidates.objection(first, wanted)
  if first.lost then
    return nil, ("the loader would bind %s, which %s"):format(first.path, first.lost), "library-shadowed"
  end
  local found = candidates.public(first)
  found.missing = binding.candidates[1].missing
  found.why = options.why and why.lines({}, { tried }, { first }) or nil
  return found
end

return needed
