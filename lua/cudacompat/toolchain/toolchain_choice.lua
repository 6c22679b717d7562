-- Chooses, among what is installed, a toolkit and host compiler that the rules find nothing wrong with.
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
---@param request cudacompat.ToolchainRequest
---@return cudacompat.Toolchain? toolchain
---@return string? message
---@return string? code
function toolchain_choice.choose(snapshot, request)
  local working, objections, first_code = {}, {}, nil
  for _, toolkit in ipairs(request.named and facts.toolkits_in_use(snapshot) or snapshot.toolkits or {}) do
    local has_part = (toolkit.components or {})[request.component] and facts.release(toolkit.version)
    local candidates = has_part and { { replaced = false } } or {}
    if has_part and request.component == "nvcc" then
      candidates = request.compilers(toolkit)
    end
    local first_error
    for _, candidate in ipairs(candidates) do
      local drafts = judge_choice(snapshot, toolkit, candidate.compiler, request)
      if (drafts[1] or {}).severity ~= "error" then
        working[#working + 1], first_error =
          maps.merged(candidate, { toolkit = toolkit, notes = lists.map(drafts, function(draft)
            return draft.summary
          end) }), nil
        break
      end
      first_error = first_error or drafts[1]
    end
    objections[#objections + 1], first_code =
      first_error and "  " .. first_error.summary, first_code or first_error and first_error.code
  end
  if not working[1] then
    local headline = objections[1] and ("no installed toolkit suits %s:"):format(request.what)
      or ("found no toolkit with %s."):format(request.component)
    return nil,
      table.concat(
        lists.join({ headline }, objections, { "`cudacompat doctor` says what to install." }),
        "\n"
      ),
      first_code or "not-found"
  end
  working = lists.ranked(working, function(each)
    return #each.notes
  end)
  if request.policy then
    local note
    working, note = request.policy:preferred(working, function(each)
      return each.toolkit.version
    end)
    working[1].notes[#working[1].notes + 1] = note
  end
  return working[1]
end

return toolchain_choice
