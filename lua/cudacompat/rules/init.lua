-- Runs the rules on a snapshot and makes the report. A rule is a pure function: it reads the
-- snapshot, touches no file, and calls `found` for each finding.
local codes = require "cudacompat.model.codes"
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local rule_list = require "cudacompat.rules.rule_list"

local search = lazy "cudacompat.fixes.search"
local demands = lazy "cudacompat.rules.demands"
local parts = lazy "cudacompat.rules.parts"
local stack = lazy "cudacompat.rules.stack"

local rules = {}

---@class cudacompat.Question
---@field whole_machine? boolean a layer that was not examined then makes the verdict unknown
---@field require_gpu? boolean
---@field policy? cudacompat.Policy
---@field explain? fun(log: string): cudacompat.Finding? the cause that a failed import's output shows
---@field python? string the version that the frameworks are yet to be installed for
---@field adapt? fun(fix: cudacompat.Fix): cudacompat.Fix[] makes of a fix the edits of a project's files that would bring it about
---@field ignore? string[] codes and parts that shall not decide the verdict
---@field elsewhere? { nodes: string, machine: cudacompat.Snapshot }[] the other nodes that share the software
---@field built_on? cudacompat.Host where the software is installed, if it is judged for another machine
---@field inspecting? boolean the files are what is asked about
---@field goal? "run"|"build" without one, a fault that stops only builds is no error beside a framework

---@class cudacompat.Finding
---@field code string
---@field severity "error"|"warning"|"info"
---@field summary string
---@field evidence string[]
---@field part? string the one that it is about
---@field step? string the command that would decide between this cause and its rivals
---@field fixes cudacompat.ReportedFix[]

---What a rule hands over. Fixes are made on demand, since trying one runs the rules again.
---@class cudacompat.Draft
---@field code string
---@field severity "error"|"warning"|"info"
---@field summary string
---@field evidence? string[]
---@field verdict? "limited"|"unknown" what it makes of the verdict, if it is no error
---@field stops_builds? boolean a warning that would be an error if the goal were to build
---@field depends_on_build? string the framework of which only some builds fit
---@field subject? string tells it from others of its code
---@field parts? string[] that it is about; without them, it is about the machine
---@field rests_on? string a framework that those need
---@field layer? string in the place of its code's
---@field also? string another code that a policy may know it by
---@field fix_by_hand? string a change by hand, beside its fixes
---@field fixes? fun(): cudacompat.Fix[]

---Runs all the rules, for one that asks what they would say of another machine.
---@alias cudacompat.Judge fun(snapshot: cudacompat.Snapshot, question: cudacompat.Question): cudacompat.Draft[]

---@alias cudacompat.Rule fun(snapshot: cudacompat.Snapshot, found: fun(draft: cudacompat.Draft), question: cudacompat.Question, judge: cudacompat.Judge)

---@class cudacompat.Layer
---@field layer string
---@field status "ok"|"limited"|"warning"|"broken"|"unknown"|"none"
---@field summary string

---@class cudacompat.Report
---@field verdict "ok"|"limited"|"broken"|"unknown"
---@field findings cudacompat.Finding[]
---@field stack cudacompat.Layer[] from the GPU up
---@field parts cudacompat.SubjectPart[]
---@field needs? cudacompat.Demands
---@field ways? { name: string, verdict: string, code?: string }[] to install a project; the report is of the first

-- Making a fix, or trying one, goes over the whole snapshot. Once that count times the findings passes this,
-- later findings get no fix.
local FIX_EFFORT = 20000
local layer_is_optional = { compiler = true, framework = true }
local verdicts_from_worst = { "broken", "unknown", "limited" }

---@param drafts cudacompat.Draft[]
---@return "ok"|"limited"|"broken"|"unknown"
function rules.verdict(drafts)
  local seen = {}
  for _, draft in ipairs(drafts) do
    seen[draft.severity == "error" and "broken" or draft.verdict or "ok"] = true
  end
  return lists.find(verdicts_from_worst, function(verdict)
    return seen[verdict]
  end) or "ok"
end

---@param draft cudacompat.Draft
---@param ignored string[]
---@return cudacompat.Draft draft as a mere note, if its code is ignored, or all its parts are
local function unless_ignored(draft, ignored)
  local is_heeded = not draft.parts
    or lists.any(draft.parts, function(name)
      return not lists.position(ignored, name)
    end)
  if is_heeded and not lists.position(ignored, draft.code) then
    return draft
  end
  local evidence = lists.join(draft.evidence, { "You have asked that this not decide the verdict." })
  return maps.merged(maps.without(draft, "verdict", "fixes"), { severity = "info", evidence = evidence })
end

---@param snapshot cudacompat.Snapshot
---@param question cudacompat.Question
---@return cudacompat.Draft[] drafts root cause first
function rules.findings(snapshot, question)
  local drafts = {}
  local function found(draft)
    drafts[#drafts + 1] = question.ignore and unless_ignored(draft, question.ignore) or draft
  end
  for _, rule in ipairs(rule_list.rules_for(snapshot, question)) do
    rule(snapshot, found, question, rules.findings)
  end
  drafts = lists.unique(drafts, function(draft)
    return draft.summary
  end)
  if question.policy then
    drafts = question.policy:amend(snapshot, drafts, question.goal == "build" and "build" or "load")
  end
  return lists.ranked(drafts, codes.rank)
end

---@param line { status: string }
---@param drafts (cudacompat.Draft|cudacompat.Finding)[] about it, the gravest first
local function mark(line, drafts)
  local verdict = rules.verdict(drafts)
  if verdict ~= "ok" then
    line.status = verdict
  elseif drafts[1] and drafts[1].severity == "warning" then
    line.status = "warning"
  end
end

---@param listed cudacompat.SubjectPart[]
---@param drafts (cudacompat.Draft|cudacompat.Finding)[]
---@return cudacompat.SubjectPart[] parts with the status that their findings make
function rules.mark_parts(listed, drafts)
  local by_part = {}
  for _, draft in ipairs(drafts) do
    for _, name in ipairs(draft.parts or { draft.part }) do
      by_part[name] = by_part[name] or {}
      table.insert(by_part[name], draft)
    end
  end
  for _, part in ipairs(listed) do
    mark(part, by_part[part.name] or {})
  end
  return listed
end

---Gives each layer the status that its findings make.
---@param layers cudacompat.Layer[]
---@param drafts (cudacompat.Draft|cudacompat.Finding)[]
---@return cudacompat.Layer[]
function rules.mark(layers, drafts)
  local has_framework = lists.any(layers, function(layer)
    return layer.layer == "framework" and stack.has_facts(layer)
  end)
  for _, layer in ipairs(layers) do
    local own = lists.filter(drafts, function(draft)
      local name = draft.layer or codes.layer(draft.code)
      return layer.layer == (has_framework and name == "code" and "framework" or name)
    end)
    mark(layer, own)
  end
  return layers
end

---@param question cudacompat.Question
---@return cudacompat.Question
local function spelled_out(question)
  return question.ignore and maps.merged(question, { ignore = parts.spellings(question.ignore) }) or question
end

---A report's verdict alone, which costs far less than its fixes.
---@param snapshot cudacompat.Snapshot
---@param question cudacompat.Question
---@return string verdict
---@return string? code of the first finding that decides it
---@return string key that is the same where the parts and that finding are
function rules.outline(snapshot, question)
  local drafts = rules.findings(snapshot, spelled_out(question))
  local verdict = rules.verdict(drafts)
  local first = lists.find(verdict ~= "ok" and drafts, function(draft)
    return rules.verdict { draft } == verdict
  end) or {}
  local names = lists.map(parts.of(snapshot), function(part)
    return table.concat(lists.present(part.name, part.version, part.cuda), " ")
  end)
  return verdict, first.code, table.concat(names, ",") .. (first.summary or "")
end

---@param snapshot cudacompat.Snapshot
---@param question cudacompat.Question
---@return cudacompat.Report
function rules.report(snapshot, question)
  question = spelled_out(question)
  local drafts = rules.findings(snapshot, question)
  local fixes = lists.any(drafts, function(draft)
    return draft.fixes
  end) and search.new(snapshot, drafts, function(edited)
    return rules.findings(edited, question)
  end, question)
  local has_software = (snapshot.frameworks or {})[1]
    or (snapshot.packages or {})[1]
    or (snapshot.binaries or {})[1]
  local listed = has_software and rules.mark_parts(parts.of(snapshot), drafts) or {}
  local heeded = lists.filter(listed, function(part)
    return not lists.position(question.ignore, part.name)
  end)
  return {
    verdict = rules.verdict(drafts),
    stack = lists.filter(rules.mark(stack.describe(snapshot), drafts), function(layer)
      return question.whole_machine and not layer_is_optional[layer.layer] or stack.has_facts(layer)
    end),
    parts = listed,
    needs = heeded[1] and demands.of(heeded, snapshot),
    findings = lists.map(drafts, function(draft)
      return {
        code = draft.code,
        severity = draft.severity,
        part = draft.parts and not draft.parts[2] and draft.parts[1] or nil,
        summary = core.strip_secrets(draft.summary),
        evidence = lists.map(draft.evidence, core.strip_secrets),
        fixes = fixes and draft.fixes and fixes.judged * #drafts <= FIX_EFFORT and fixes:fixes_for(draft)
          or {},
      }
    end),
  }
end

return rules
