-- Rules on what the loader would bind when one CUDA library needs another, and on whether NVRTC works.
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local installs = require "cudacompat.frameworks.installs"
local library_fixes = require "cudacompat.fixes.library_fixes"
local links = require "cudacompat.rules.links"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"
local maps = require "cudacompat.base.maps"
local package_fixes = require "cudacompat.fixes.package_fixes"
local paths = require "cudacompat.base.paths"

---An environment's libraries are there for its frameworks. A framework with its own CUDA has loaded everything
---by the end of its import, except for the parts of cuDNN, which cuDNN opens in a way that is not known.
---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param draft cudacompat.Draft
---@return boolean
local function is_spoken_for(snapshot, toolkit, draft)
  return facts.is_in_environment(toolkit)
    and lists.any(snapshot.frameworks, function(framework)
      local brings_all = frameworks.module(framework.name).runtime == "own" and framework.build ~= "cpu"
      return (framework.started or framework.failure) and (brings_all or draft.code == "cudnn-mismatch")
    end)
end

---Whether a framework that opens CUDA once it meets a GPU would fail on this link at that moment.
---@param snapshot cudacompat.Snapshot
---@param framework cudacompat.Framework
---@param binding cudacompat.Binding
---@return boolean
local function stops_start(snapshot, framework, binding)
  local loaded = facts.bound(snapshot, binding) or binding.candidates[1]
  local lacks_core = binding.component == "cudnn_graph" and (not loaded or loaded.problem ~= nil)
  return lists.any(framework.links, function(link)
    return link.name == paths.name(binding.requester or "") or lacks_core and link.component == "cudnn"
  end)
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param binding cudacompat.Binding
---@return boolean late only some operations of the environment's frameworks come to need it
local function is_needed_late(snapshot, toolkit, binding)
  local started = lists.filter(snapshot.frameworks, function(framework)
    return framework.started and framework.links
  end)
  return facts.is_in_environment(toolkit)
    and started[1] ~= nil
    and not lists.any(started, function(framework)
      return stops_start(snapshot, framework, binding)
    end)
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param index integer of a link
---@return cudacompat.Fix
local function reinstall_linked(snapshot, toolkit, index)
  local binding = toolkit.links[index]
  local damaged = installs.owner_of_damaged(snapshot.packages, binding.name)
  return damaged and package_fixes.restore(snapshot, { damaged })
    or library_fixes.for_toolkit(snapshot, toolkit, binding.component or binding.name)
end

---@type cudacompat.Rule
local function toolkit_links(snapshot, found)
  for _, toolkit in ipairs(facts.toolkits_in_use(snapshot)) do
    local told = {} -- a damaged file is one cause, however many libraries need it
    for index, binding in ipairs(toolkit.links or {}) do
      local draft = links.judge(snapshot, binding, function()
        return reinstall_linked(snapshot, toolkit, index)
      end)
      if draft and is_spoken_for(snapshot, toolkit, draft) then
        draft.severity, draft.verdict = draft.code == "cudnn-mismatch" and "warning" or "info", nil
        draft.evidence =
          lists.join(draft.evidence, { "What the framework itself loads was examined apart from this." })
      elseif draft and draft.severity == "error" and is_needed_late(snapshot, toolkit, binding) then
        draft.severity, draft.verdict = "warning", "limited"
        draft.evidence = lists.join(
          draft.evidence,
          { "The framework starts without it, and the operations that use it fail." }
        )
      end
      if draft and not told[binding.name .. draft.severity] then
        told[binding.name .. draft.severity] = installs.owner_of_damaged(snapshot.packages, binding.name)
        found(draft)
      end
    end
  end
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param release string
---@return cudacompat.Fix[]
local function builtins_fixes(snapshot, toolkit, release)
  local binding = toolkit.builtins --[[@as cudacompat.Binding]]
  local found = { library_fixes.for_toolkit(snapshot, toolkit, "nvrtc-builtins") }
  local misnamed = (toolkit.components or {})["nvrtc-builtins"]
  -- Only ever a second name for the same release: a link across versions compiles wrongly.
  if misnamed and facts.release(misnamed.version) == release and facts.os(snapshot) == "linux" then
    local folder = misnamed.path:match "^(.*)/"
    found[2] = {
      summary = ("Give its own builtins, %s, the name that NVRTC asks for."):format(
        paths.name(misnamed.path)
      ),
      cost = "setting",
      steps = { { "ln", "-s", "--", paths.name(misnamed.path), folder .. "/" .. binding.name } },
      variables = library_fixes.library_path_with(snapshot, { folder }),
      libraries = found[1].libraries,
    }
  end
  return found
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param release string
---@return cudacompat.Draft?
local function judge_builtins(snapshot, toolkit, release)
  local binding = toolkit.builtins --[[@as cudacompat.Binding]]
  local function fits(candidate)
    local version = facts.release(candidate.version or (candidate.soname or ""):match "%.so%.(.*)")
    return not candidate.problem and (version or release) == release
  end
  local bound, own = facts.bound(snapshot, binding), lists.find(binding.candidates, fits)
  if bound and fits(bound) then
    return nil
  end
  local draft = { code = "nvrtc-builtins-missing", subject = binding.requester }
  local taken = bound
    and ("The loader takes %s, which %s."):format(bound.path, bound.problem or "belongs to another release")
  if own then
    draft.code = "nvrtc-builtins-off-path"
    draft.severity = bound and bound.via == "LD_LIBRARY_PATH" and "warning" or "info"
    draft.summary = ("NVRTC %s finds its builtins only if the program loads them first or has their folder on its search path."):format(
      release
    )
    draft.evidence =
      lists.present(("They are %s, and NVRTC has no run path that leads there."):format(own.path), taken)
    draft.fixes = function()
      return machine_fixes.library_path(snapshot, binding, fits)
    end
  else
    local other = (toolkit.components or {})["nvrtc-builtins"]
    draft.severity = "error"
    draft.summary = ("NVRTC %s cannot open %s, so its first compile fails."):format(release, binding.name)
    draft.evidence = lists.present(
      binding.requester and ("It is %s."):format(binding.requester),
      taken,
      other and ("The install has only %s."):format(other.path)
    )
    draft.fixes = function()
      return builtins_fixes(snapshot, toolkit, release)
    end
  end
  return draft --[[@as cudacompat.Draft]]
end

---NVIDIA's libraries bring NVRTC along for a fast path. Only some frameworks cannot do without it.
---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param draft cudacompat.Draft
---@return cudacompat.Draft
local function weighed_by_use(snapshot, toolkit, draft)
  local is_needed = lists.any(snapshot.frameworks, function(framework)
    local module = frameworks.module(framework.name)
    return module.compiles
  end)
  local is_spare = facts.is_in_environment(toolkit) and facts.has_cuda_framework(snapshot) and not is_needed
  if is_spare and draft.severity == "error" then
    draft.severity, draft.verdict = "warning", "limited"
  end
  return draft
end

---@type cudacompat.Rule
local function builtins(snapshot, found)
  for _, toolkit in ipairs(facts.toolkits_in_use(snapshot)) do
    local release = facts.release(((toolkit.components or {}).nvrtc or toolkit).version)
    local draft = toolkit.builtins and release and judge_builtins(snapshot, toolkit, release)
    if draft then
      found(weighed_by_use(snapshot, toolkit, draft))
    end
  end
end

---@type cudacompat.Rule
local function trial_compile(snapshot, found)
  for _, toolkit in ipairs(facts.toolkits_in_use(snapshot)) do
    local trial = toolkit.trial
    if trial and trial.error then
      found(weighed_by_use(snapshot, toolkit, {
        code = "nvrtc-failed",
        subject = toolkit.root,
        severity = "error",
        summary = ("The NVRTC of %s cannot compile a trivial kernel for %s."):format(
          facts.toolkit_label(toolkit),
          trial.target
        ),
        evidence = { (trial.error:gsub("%s+$", "")) },
        fixes = function()
          return { maps.without(library_fixes.for_toolkit(snapshot, toolkit, "nvrtc"), "libraries") }
        end,
      }))
    end
  end
end

---@type cudacompat.Rule
local function untrusted(snapshot, found)
  for _, toolkit in ipairs(facts.toolkits_in_use(snapshot)) do
    if toolkit.untrusted then
      found {
        code = "install-untrusted",
        subject = toolkit.root,
        severity = "info",
        summary = ("%s is another user's and is untrusted, so it was judged by its files alone."):format(
          facts.toolkit_label(toolkit)
        ),
        evidence = {
          ("%s belongs to neither this user nor root."):format(toolkit.untrusted),
          "If you trust its owner, activate it or give --import, and its NVRTC is tried too.",
        },
      }
    end
  end
end

return { links = toolkit_links, builtins = builtins, trial_compile = trial_compile, untrusted = untrusted }
