-- Chooses, among what is installed, a toolkit and host compiler that the rules find nothing wrong with.
local choice = require "cudacompat.discover.choice"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local rules = require "cudacompat.rules"

local toolchain_choice = {}

---@class cudacompat.Toolchain
---@field toolkit cudacompat.StoredToolkit
---@field compiler? cudacompat.Compiler
---@field replaced boolean the compiler is not the one that nvcc would run by itself
---@field notes string[] what the rules and the policy say of it

---@class cudacompat.ToolchainRequest
---@field component string that the toolkit must have
---@field what string for a message
---@field named? boolean only the toolkits in use may serve
---@field objection? fun(toolkit: cudacompat.StoredToolkit, compiler: cudacompat.Compiler|false|nil): string?, string? a reason and its code
---@field compilers fun(toolkit: cudacompat.StoredToolkit): cudacompat.CompilerCandidate[] that its nvcc could run
---@field policy? cudacompat.Policy

-- The rest, such as a driver that does not start, is no reason for another toolkit.
local deciding = {
  "arch-dropped",
  "driver-too-old",
  "ptx-too-new",
  "toolkit-framework-mismatch",
  "framework-no-build",
  "toolkit-incomplete",
  "libdevice-not-found",
  "host-compiler-unsupported",
  "host-compiler-missing",
  "toolchain-known-bad",
  "policy-denied",
  "policy-failed",
}

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param compiler cudacompat.Compiler|false|nil
---@param request cudacompat.ToolchainRequest
---@return cudacompat.Draft[] drafts that the choice has a part in
local function judge_choice(snapshot, toolkit, compiler, request)
  local alone = maps.without(snapshot, "picks", "empty_choices", "binaries")
  alone.toolkits, alone.compiler =
    { maps.merged(maps.without(toolkit, "links", "builtins"), { in_use = true }) }, compiler
  alone.frameworks = lists.map(snapshot.frameworks, function(framework)
    return maps.without(framework, "links", "libdevice")
  end)
  local drafts = rules.findings(
    alone,
    { goal = request.component == "nvcc" and "build" or "run", policy = request.policy }
  )
  local own = rules.findings(maps.without(alone, "toolkits"), { goal = "run" })
  drafts = lists.filter(drafts, function(draft)
    return (lists.position(deciding, draft.code) or draft.verdict == "limited")
      and not lists.find(own, function(other)
        return other.summary == draft.summary
      end)
  end)
  local reason, code = (request.objection or function() end)(toolkit, compiler)
  return lists.join(lists.present(reason and { code = code, severity = "error", summary = reason }), drafts)
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param request cudacompat.ToolchainRequest
---@return cudacompat.Toolchain? toolchain with the first host compiler that suits
---@return string? reason
---@return string? code
local function toolchain_of(snapshot, toolkit, request)
  local first_error = {}
  for _, candidate in
    ipairs(request.component == "nvcc" and request.compilers(toolkit) or { { replaced = false } })
  do
    local drafts = judge_choice(snapshot, toolkit, candidate.compiler, request)
    if (drafts[1] or {}).severity ~= "error" then
      local notes = lists.map(drafts, function(draft)
        return draft.summary
      end)
      return maps.merged(candidate, { toolkit = toolkit, notes = notes })
    end
    first_error = first_error.code and first_error or drafts[1]
  end
  return nil, first_error.summary, first_error.code
end

---@param snapshot cudacompat.Snapshot
---@param request cudacompat.ToolchainRequest
---@return cudacompat.Toolchain? toolchain
---@return string? message
---@return string? code
function toolchain_choice.choose(snapshot, request)
  local toolkits = lists.filter(
    request.named and facts.toolkits_in_use(snapshot) or snapshot.toolkits,
    function(toolkit)
      return (toolkit.components or {})[request.component] and facts.release(toolkit.version)
    end
  )
  local contenders, preference = choice.weigh(toolkits, {
    policy = request.policy,
    release_of = function(toolkit)
      return toolkit.version
    end,
    judge = function(toolkit)
      return toolchain_of(snapshot, toolkit, request)
    end,
    penalty = function(toolchain)
      return #toolchain.notes
    end,
  })
  local best = choice.uses(contenders)[1]
  if best then
    best.notes[#best.notes + 1] = preference
    return best
  end
  return choice.refusal(contenders, {
    none_suits = ("no installed toolkit suits %s:"):format(request.what),
    none_found = ("found no toolkit with %s."):format(request.component),
    fix = "`cudacompat doctor` says what to install.",
    line_of = function(contender)
      return contender.reason --[[@as string]]
    end,
  })
end

return toolchain_choice
