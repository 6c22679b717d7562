-- Whether the loader gives a file the CUDA library that it needs.
local facts = require "cudacompat.model.facts"
local installs = require "cudacompat.frameworks.installs"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"
local paths = require "cudacompat.base.paths"

local links = {}

---@param candidate cudacompat.LoaderCandidate
---@return boolean
local function is_sound(candidate)
  return not candidate.problem and not (candidate.missing or {})[1]
end

---@param path string?
---@return string
local function name_of(path)
  return paths.name(path or "a library")
end

---The copy that came with the install; the loader may or may not reach it.
---@param binding cudacompat.Binding
---@return cudacompat.LoaderCandidate?
local function own_copy(binding)
  return lists.find(binding.candidates, function(candidate)
    return not candidate.via
  end)
end

---@param a cudacompat.LoaderCandidate
---@param b cudacompat.LoaderCandidate
---@return boolean
local function same_file(a, b)
  return (a.real_path or a.path) == (b.real_path or b.path)
end

---@param bound cudacompat.LoaderCandidate
---@return string
local function fault_of(bound)
  local missing = bound.missing or {}
  local more = #missing > 1 and (" and %d more symbols"):format(#missing - 1) or ""
  return bound.problem or missing[1] and ("lacks %s%s"):format(missing[1], more) or "is another version"
end

---@param snapshot cudacompat.Snapshot
---@param binding cudacompat.Binding
---@param install fun(): cudacompat.Fix installs a sound copy
---@return cudacompat.Draft?
function links.judge(snapshot, binding, install)
  local bound = facts.bound(snapshot, binding)
  -- A damaged file that the requester's run path leads to has displaced nothing.
  local is_own_and_damaged = bound and bound.problem and (bound.via == "RUNPATH" or bound.via == "RPATH")
  local own = is_own_and_damaged and bound or own_copy(binding)
  local requester = name_of(binding.requester)
  local is_cudnn = (binding.component or ""):find "^cudnn"
  -- cuDNN's parts check each other's version as they start, so no symbol need be missing.
  local displaced, mixed = false, false
  if bound and own and not same_file(bound, own) then
    displaced = is_sound(own)
    mixed = is_cudnn ~= nil and (not own.version or bound.version ~= own.version)
  end
  -- Frameworks open an install's libraries by path, in order, so one that is off the path is found.
  local loaded = bound or own
  if loaded and is_sound(loaded) and not mixed then
    return nil
  end

  local draft = { subject = requester .. binding.name, severity = "error" }
  if bound and own and displaced then
    draft.code = is_cudnn and "cudnn-mismatch" or "library-shadowed"
    if bound.via ~= facts.library_variable(snapshot) and bound.via ~= "LD_PRELOAD" then
      draft.severity = "info"
    elseif is_sound(bound) and not facts.older(facts.release(bound.version), facts.release(own.version)) then
      draft.severity = "warning"
    end
    draft.summary = ("%s gets another %s than its own, and that one %s."):format(
      requester,
      binding.name,
      fault_of(bound)
    )
    draft.evidence = {
      ("The loader takes %s, through %s."):format(bound.path, bound.via or facts.library_variable(snapshot)),
      ("Its own is %s."):format(own.path),
    }
    draft.fixes = function()
      return machine_fixes.library_path(snapshot, binding, function(candidate)
        return candidate == own
      end)
    end
  else
    local present = bound or own
    draft.code = "library-missing"
    local wanted = present and not present.problem and "a newer " .. binding.name or binding.name
    draft.summary = present
        and ("%s needs %s: %s %s."):format(requester, wanted, present.path, fault_of(present))
      or ("%s needs %s, which is not installed."):format(requester, binding.name)
    draft.fixes = function()
      local is_damaged = installs.owner_of_damaged(snapshot.packages, binding.name)
      -- Another install's copy mends no package, and cuDNN's parts work only with their own.
      local may_borrow = not is_damaged and not (is_cudnn and requester:find "cudnn")
      return lists.join(may_borrow and machine_fixes.library_path(snapshot, binding, is_sound), { install() })
    end
  end
  return draft --[[@as cudacompat.Draft]]
end

return links
