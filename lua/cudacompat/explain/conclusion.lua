-- Weighs a log's symptoms against what the rules found in its facts.
local causes = require "cudacompat.explain.causes"
local codes = require "cudacompat.model.codes"
local commands = require "cudacompat.fixes.commands"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local log_notes = require "cudacompat.explain.log_notes"
local owners = require "cudacompat.explain.owners"
local rules = require "cudacompat.rules"
local stated_cures = require "cudacompat.explain.stated_cures"
local weights = require "cudacompat.explain.weights"

local cures = lazy "cudacompat.explain.cures"

local conclusion = {}

-- With no message to back them, only these follow from a log's facts firmly enough to be errors.
local firm = {
  "driver-too-old",
  "driver-dropped-gpu",
  "arch-dropped",
  "no-kernel-image",
  "ptx-too-new",
  "framework-cpu-only",
}

local OF_IMPORTS =
  { "abi-mismatch", "package-mismatch", "package-damaged", "library-missing", "library-shadowed" }

---@class cudacompat.Case
---@field snapshot cudacompat.Snapshot
---@field reading cudacompat.Reading
---@field is_examined boolean the snapshot is of the machine that printed the log
---@field is_stated boolean the caller gave the machine
---@field command? string[] that printed the log

---@param key string
---@return string
local function code_of(key)
  return key:match "^[^/]*"
end

---@param symptom cudacompat.Symptom
---@return string
local function quotation(symptom)
  return ("The log says%s: %s"):format(
    symptom.count > 1 and (", %d times"):format(symptom.count) or "",
    symptom.quote
  )
end

---@param cause cudacompat.LogCause
---@param host cudacompat.Host
---@return cudacompat.Fix[]
local function fixes_of(cause, host)
  local own = host.os == "windows" and cause.windows or host.platform == "wsl" and cause.wsl
  local steps = (cause.run or ""):find "^cudacompat" and { lists.words(cause.run) }
  return lists.present(
    own and { summary = own }
      or cause.try and { summary = cause.try, steps = steps, sh = not steps and cause.run or nil }
  )
end

---@param symptom cudacompat.Symptom
---@param keys string[]
---@param key string
---@return "error"|"warning"|"info"
local function severity_of(symptom, keys, key)
  if lists.position({ "minor-version-compat", "harmless-message", "not-cuda" }, code_of(key)) then
    return "info"
  end
  return not symptom.weak and key == keys[1] and "error" or "warning"
end

---@param symptom cudacompat.Symptom
---@param case cudacompat.Case
---@return cudacompat.Failed
local function failure_of(symptom, case)
  return {
    snapshot = case.snapshot,
    notes = case.reading.notes,
    needs = symptom.needs or {},
    quote = core.lower(symptom.quote or ""),
    command = case.command,
  }
end

---@param fixes cudacompat.Fix[]
---@param case cudacompat.Case
---@return cudacompat.ReportedFix[]
local function reported(fixes, case)
  return lists.map(fixes, function(fix)
    return commands.reported(case.snapshot, fix, false)
  end)
end

---@param symptom cudacompat.Symptom
---@param keys string[]
---@param case cudacompat.Case
---@return cudacompat.Finding[] findings one for each cause, the likeliest first
local function findings_for(symptom, keys, case)
  local host, failed = facts.host(case.snapshot), failure_of(symptom, case)
  return lists.map(keys, function(key)
    local cause, is_own = causes[key], key == symptom.causes:match "%S+"
    local hedge = (keys[2] or symptom.guessed) and (key == keys[1] and "Most likely: " or "Or else: ") or ""
    local step = keys[2] and key == keys[1] and owners.deciding_step(key, failed, cause.build) or nil
    step = step and not (case.is_examined and step:find "doctor") and step or nil
    local decider = hedge ~= ""
      and not step
      and cause[2]
      and not (host.os == "windows" and cause[2]:find "[/_]")
      and cause[2]
    local general = is_own and symptom.fixes or fixes_of(cause, host)
    local by_owner = owners.fixes(key, failed)
    local is_cheaper = general[1] and general[1].variables
    return {
      code = code_of(key),
      severity = severity_of(symptom, keys, key),
      summary = hedge .. (is_own and symptom.summary or cause[1]),
      evidence = lists.present(quotation(symptom), decider and ("To decide it, look at %s."):format(decider)),
      step = step,
      fixes = reported(
        is_cheaper and lists.join(general, by_owner)
          or lists.join(by_owner, (is_own and symptom.fixes or not by_owner[1]) and general),
        case
      ),
    }
  end)
end

---Puts first what this machine, or the message itself, says would cure the root cause.
---@param finding cudacompat.Finding
---@param symptom cudacompat.Symptom that backs it
---@param case cudacompat.Case
local function add_cures(finding, symptom, case)
  local key = lists.find(lists.words(symptom.causes), function(key)
    return code_of(key) == finding.code
  end) or finding.code
  local leads, first, last = case.reading.notes.leads, {}, {}
  local is_of_toolchain = (causes[key] or {}).build
    and (symptom.needs or not key:find "^compile%-failed")
    and not lists.position({ "relocatable-code", "build-tool-too-old" }, key)
  if key == "toolkit-framework-mismatch" and leads.isolated and case.is_examined then
    first = owners.fixes(key, failure_of(symptom, case))
  elseif
    case.is_examined
    and is_of_toolchain
    and not (finding.code == "headers-mixed" and (case.snapshot.build or {}).headers)
  then
    first = lists.present(cures.for_build(case.snapshot, symptom.needs or {}, leads, case.command))
  end
  local stated = (not symptom.subject or not symptom.fixes)
    and stated_cures.of(case.reading.lines, symptom.quote or "", case.command)
  if stated then
    table.insert((stated.is_last_resort or (finding.fixes[1] or {}).confirmed) and last or first, stated)
  end
  finding.fixes = lists.unique(
    lists.join(reported(first, case), finding.fixes, reported(last, case)),
    function(fix)
      return fix.command or fix.summary
    end
  )
end

---@param findings cudacompat.Finding[]
---@param keys string[]
---@param accept fun(finding: cudacompat.Finding): any
---@return cudacompat.Finding?
local function first_of(findings, keys, accept)
  return lists.filter_map(keys, function(key)
    return lists.find(findings, function(finding)
      return finding.code == code_of(key) and accept(finding)
    end)
  end)[1]
end

---@param ruled cudacompat.Finding[]
---@param symptom cudacompat.Symptom
---@param leads cudacompat.Leads
---@return cudacompat.Finding? error that the rules find in the very package whose import the message ends
local function of_failing_part(ruled, symptom, leads)
  local is_import = lists.position(OF_IMPORTS, code_of(symptom.causes:match "%S+"))
  return lists.find(is_import and ruled, function(finding)
    local name = (finding.part or ""):gsub("%-", "_")
    return finding.severity == "error" and (name == leads.package or name == leads.framework)
  end)
end

---Lower is more telling.
---@param symptom cudacompat.Symptom
---@return integer
local function vagueness(symptom)
  local has_rivals = symptom.causes:find " "
  if symptom.vague then
    return has_rivals and not symptom.weak and 3 or 4
  elseif symptom.weak then
    return 2
  end
  return has_rivals and 1 or 0
end

---Joins each symptom to the finding that explains it, or makes findings of its causes.
---@param ruled cudacompat.Finding[] from the rules
---@param symptoms cudacompat.Symptom[]
---@param case cudacompat.Case
---@return cudacompat.Finding[] findings
---@return table<cudacompat.Finding, cudacompat.Symptom> backed by the first message that does so
local function merge(ruled, symptoms, case)
  local snapshot, notes = case.snapshot, case.reading.notes
  local findings, backed, certain = lists.join(ruled), {}, {}
  for _, symptom in ipairs(lists.ranked(symptoms, vagueness)) do
    local keys = weights.plausible(symptom.causes, snapshot, notes)
    local narrowed = case.is_examined and weights.narrowed(keys, ruled) or keys
    local is_shown = #narrowed < #keys and not narrowed[2]
    keys = narrowed
    local known = first_of(findings, is_shown and keys or lists.words(symptom.causes), function(finding)
      local is_error = finding.severity == "error"
      if lists.position(ruled, finding) then -- a message that names a target is about that one, and not the GPU's
        local has_fix = finding.severity ~= "info" and finding.fixes[1]
        local is_about_header = symptom.needs and symptom.needs.component and finding.code ~= "headers-mixed"
        return is_shown
          or is_error and not symptom.fixes and not symptom.needs
          or has_fix and not keys[2] and not symptom.decide and not is_about_header
      elseif keys[2] then
        return certain[finding] or is_error and lists.position(lists.map(keys, code_of), finding.code)
      end
      return certain[finding] and not symptom.subject
    end)
    known = known or case.is_examined and of_failing_part(ruled, symptom, notes.leads) or nil
    local is_explained = lists.find(findings, function(finding)
      return backed[finding] and finding.severity == "error"
    end)
    -- Whatever keeps the driver from starting also explains why a GPU seems to be missing.
    local root_cause = symptom.causes:find "no%-gpu"
      and lists.find(findings, function(finding)
        return certain[finding]
          and codes.rank(finding) < codes.rank { severity = "error", code = "gpu-unknown" }
      end)
    if known then
      known.severity = symptom.weak and known.severity or "error"
      table.insert(known.evidence, backed[known] and #known.evidence + 1 or 1, quotation(symptom))
      known.fixes = known.fixes[1] and known.fixes or findings_for(symptom, { keys[1] }, case)[1].fixes
      backed[known] = backed[known] or symptom
    elseif keys[2] and root_cause then
      table.insert(root_cause.evidence, quotation(symptom))
    elseif
      not (
        symptom.vague and is_explained
        or symptom.weak and notes.succeeded and not symptom.survivable and keys[1] ~= "harmless-message"
      )
    then
      for _, finding in ipairs(findings_for(symptom, keys, case)) do
        local is_repeat = keys[2]
          and finding.severity ~= "error"
          and lists.find(findings, function(other)
            return backed[other] and other.code == finding.code
          end)
        if not is_repeat then
          findings[#findings + 1], backed[finding], certain[finding] =
            finding, symptom, not keys[2] and not symptom.weak
        end
      end
    end
    for _, code in ipairs(lists.words(not symptom.weak and causes[keys[1]].roots or nil)) do
      local root = first_of(ruled, { code }, function(finding)
        return finding.severity == "error"
      end)
      backed[root or false] = backed[root or false] or symptom
    end
  end
  return findings, backed
end

---@param finding cudacompat.Finding
---@param snapshot cudacompat.Snapshot
---@param notes cudacompat.Notes
---@return any
local function follows_from_facts(finding, snapshot, notes)
  if finding.code == "framework-cpu-only" and not snapshot.gpus and not snapshot.driver then
    return false -- on a machine with no GPU, a build without CUDA is the right one
  end
  return lists.position(firm, finding.code)
    and (notes.toolkit or snapshot.frameworks or not snapshot.toolkits)
end

---The rules have tried a fix only against the facts that they had.
---@param report cudacompat.Report
---@param snapshot cudacompat.Snapshot
local function qualify_fixes(report, snapshot)
  local lacking =
    lists.present(not facts.gpus(snapshot)[1] and "the GPU", not facts.ceiling(snapshot) and "the driver")
  for _, finding in ipairs(lacking[1] and report.findings or {}) do
    for _, fix in ipairs(finding.fixes) do
      if fix.confirmed then
        fix.confirmed, fix.summary =
          false,
          ("%s It must also suit %s, which %s."):format(
            fix.summary,
            table.concat(lacking, " and "),
            snapshot.format and "this machine lacks" or "the log does not show"
          )
      end
    end
  end
end

---@param report cudacompat.Report of the rules
---@param symptoms cudacompat.Symptom[]
---@param case cudacompat.Case
function conclusion.draw(report, symptoms, case)
  local snapshot, notes, stated = case.snapshot, case.reading.notes, case.is_stated and symptoms[1] ~= nil
  local failing = lists.find(symptoms, function(symptom)
    return not symptom.weak
  end)
  local ruled = lists.filter(report.findings, function(finding)
    return finding.code ~= "framework-builds"
      and not ((symptoms[1] or notes.succeeded and not notes.failed) and codes.lacks_fact(finding.code))
  end)
  local findings, backed = merge(ruled, symptoms, case)
  local is_open = not failing and not notes.succeeded
  for _, finding in ipairs(ruled) do
    local is_firm = stated or is_open and follows_from_facts(finding, snapshot, notes)
    if finding.severity == "error" and not backed[finding] and not is_firm then
      finding.severity = "warning"
    end
  end
  local broken = lists.find(findings, function(finding)
    return finding.severity == "error"
  end)
  local shown = log_notes.snapshot(notes, {}) -- a sound machine says nothing of how the log would have ended
  local judged = (shown.gpus or shown.driver) and (shown.toolkits or shown.frameworks)
  local is_troubled = notes.failed or lists.any(symptoms, function(symptom)
    return symptom.guessed
  end)
  local healthy = not is_troubled
    and report.verdict ~= "broken"
    and (notes.succeeded or judged and not symptoms[1])
  local survived = lists.find(symptoms, function(symptom)
    return symptom.survivable
  end)
  if broken then
    report.verdict = "broken"
  elseif not healthy then
    report.verdict = "unknown"
  elseif survived then
    report.verdict = "limited"
  elseif notes.succeeded and report.verdict == "unknown" then
    report.verdict = "ok"
  end
  local is_accounted_for = lists.any(findings, function(finding)
    return finding.code == "not-cuda"
  end)
  if not broken and not healthy and not is_accounted_for then
    local summary = "Nothing in the log is a failure that cudacompat knows."
    findings[#findings + 1] = {
      code = "log-unrecognised",
      severity = "info",
      summary = summary,
      evidence = { "`cudacompat doctor` on that machine would say whether CUDA works there." },
      fixes = {},
    }
  end
  local is_backed = lists.any(findings, function(finding)
    return backed[finding]
      and (finding.severity == "error" or finding.fixes[1] and finding.code == "not-cuda")
  end)
  report.findings = lists.ranked(findings, function(finding)
    -- Rival causes keep their ranking, and come before what no message backs.
    local is_aside = case.is_examined
      and not backed[finding]
      and finding.code ~= "log-unrecognised"
      and (finding.severity ~= "error" or is_backed)
    if finding.severity == "warning" and backed[finding] then
      return codes.rank { severity = "error", code = "log-unrecognised" }
    end
    return codes.rank(finding) + (is_aside and 10000 or 0)
  end)
  if backed[report.findings[1] or false] then
    add_cures(report.findings[1], backed[report.findings[1]], case)
  end
  qualify_fixes(report, snapshot)
  rules.mark(report.stack, report.findings)
  for _, part in ipairs(report.parts) do
    part.status = "ok" -- the log has changed what the findings weigh
  end
  rules.mark_parts(report.parts, report.findings)
end

return conclusion
