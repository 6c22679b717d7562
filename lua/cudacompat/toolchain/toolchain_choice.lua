-- Chooses, among what is installed, a toolkit and host compiler that the rules find nothing wrong with.
local choice = require "cudacompat.discover.choice"
local commands = require "cudacompat.fixes.commands"
local compilers = require "cudacompat.discover.compilers"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"
local maps = require "cudacompat.base.maps"
local package_names = require "cudacompat.data.package_names"
local rules = require "cudacompat.rules"
local user_installs = require "cudacompat.fixes.user_installs"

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
---@field policy? cudacompat.Policy
---@field preferred? string the root of a toolkit that is taken if it suits at all
---@field libraries? string[] that a toolkit is to be installed with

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
  local alone = maps.without(snapshot, "picks", "empty_choices", "binaries", "build")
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
    ipairs(request.component == "nvcc" and compilers.candidates(toolkit) or { { replaced = false } })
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
---@return cudacompat.Fix[] fixes that would each give the request what it lacks, with a release
local function candidates_for(snapshot, request)
  local for_installed = lists.filter_map(request.component == "nvcc" and snapshot.toolkits, function(toolkit)
    local compiler = facts.has_nvcc(toolkit)
      and facts.release(toolkit.version)
      and user_installs.compiler_for(snapshot, toolkit.version)
    local fix = compiler and not compiler.path and user_installs.compiler(snapshot, compiler)
    return fix and maps.merged(fix, { toolkit = { new = toolkit, replaced = toolkit, is_installed = true } })
  end)
  local toolkits = lists.filter_map(not request.named and machine_fixes.releases_near {}, function(release)
    if request.component == "nvcc" then
      return user_installs.toolkit(snapshot, {}, release, request.libraries)
    end
    local is_last = package_names.last_in_conda[release.version:match "^%d+"] == release.version
    local fix = is_last and user_installs.libraries(snapshot, release.version, { request.component }, false)
    return fix and maps.merged(fix, { toolkit = { new = release } })
  end)
  return lists.join(for_installed, toolkits)
end

---What this user can install so that the request is met.
---@param snapshot cudacompat.Snapshot
---@param request cudacompat.ToolchainRequest
---@return cudacompat.Fix?
function toolchain_choice.to_install(snapshot, request)
  snapshot = maps.merged(snapshot, { compilers = snapshot.compilers or compilers.installed() })
  local best, least = nil, math.huge
  for _, fix in ipairs(candidates_for(snapshot, request)) do
    local drafts = judge_choice(snapshot, fix.toolkit.new, fix.compiler, request)
    local is_allowed = not request.policy or not request.policy:objection(fix.toolkit.new.version)
    if (drafts[1] or {}).severity ~= "error" and is_allowed and #drafts < least then
      best, least = fix, #drafts
    end
  end
  return best
end

---@param snapshot cudacompat.Snapshot
---@param request cudacompat.ToolchainRequest
---@return string
local function way_out(snapshot, request)
  local fix = toolchain_choice.to_install(snapshot, request)
  local command = fix and commands.reported(snapshot, fix, false).command
  if fix and command then
    return ("%s\n    %s"):format(fix.summary, command)
  end
  local release = lists.find(machine_fixes.releases_near {}, function(release)
    return (judge_choice(snapshot, release, nil, request)[1] or {}).severity ~= "error"
  end)
  return release
      and ("CUDA %s would suit. NVIDIA's installer has it, and the driver can stay."):format(release.version)
    or "No release of CUDA suits all of that."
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
      return toolchain.toolkit.root == request.preferred and -1 or #toolchain.notes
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
    fix = way_out(snapshot, request),
    line_of = function(contender)
      return contender.reason --[[@as string]]
    end,
  })
end

return toolchain_choice
