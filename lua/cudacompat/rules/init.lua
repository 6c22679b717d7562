-- Runs the rules on a snapshot and makes the report. A rule is a pure function: it reads the
-- snapshot, touches no file, and calls `found` for each finding.
local codes = require "cudacompat.model.codes"
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local rule_list = require "cudacompat.rules.rule_list"

local search = lazy "cudacompat.fixes.search"
local stack = lazy "cudacompat.rules.stack"

local rules = {}

---@class cudacompat.Question
---@field whole_machine? boolean a layer that was not examined then makes the verdict unknown
---@field require_gpu? boolean
---@field policy? cudacompat.Policy
---@field explain? fun(log: string): cudacompat.Finding? the cause that a failed import's output shows
---@field python? string the version that the frameworks are yet to be installed for
---@field remarks? cudacompat.RequirementRemark[] on the requirements that they come from
---@field inspecting? boolean the files are what is asked about
---@field goal? "run"|"build" without one, a fault that stops only builds is no error beside a framework

---@class cudacompat.Finding
---@field code string
---@field severity "error"|"warning"|"info"
---@field summary string
---@field evidence string[]
---@field fixes cudacompat.Fix[]

---What a rule hands over. Fixes are made on demand, since trying one runs the rules again.
---@class cudacompat.Draft
---@field code string
---@field severity "error"|"warning"|"info"
---@field summary string
---@field evidence? string[]
---@field verdict? "limited"|"unknown" what it makes of the verdict, if it is no error
---@field stops_builds? boolean a warning that would be an error if the goal were to build
---@field subject? string tells it from others of its code
---@field layer? string in the place of its code's
---@field also? string another code that a policy may know it by
---@field cure? string a change by hand, beside its remedies
---@field remedies? fun(): cudacompat.Remedy[]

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

---@param snapshot cudacompat.Snapshot
---@param question cudacompat.Question
---@return cudacompat.Draft[] drafts root cause first
function rules.findings(snapshot, question)
  local drafts = {}
  local function found(draft)
    drafts[#drafts + 1] = draft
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
    local verdict = rules.verdict(own)
    if verdict ~= "ok" then
      layer.status = verdict
    elseif own[1] and own[1].severity == "warning" then
      layer.status = "warning"
    end
  end
  return layers
end

---@param snapshot cudacompat.Snapshot
---@param question cudacompat.Question
---@return cudacompat.Report
function rules.report(snapshot, question)
  local drafts = rules.findings(snapshot, question)
  local effort = 0
  local try = drafts[1]
    and search.trials(snapshot, function(edited)
      return rules.findings(edited, question)
    end)
  local function counted(remedy)
    effort = effort + #drafts
    return try(remedy)
  end
  return {
    verdict = rules.verdict(drafts),
    stack = lists.filter(rules.mark(stack.describe(snapshot), drafts), function(layer)
      return question.whole_machine and not layer_is_optional[layer.layer] or stack.has_facts(layer)
    end),
    findings = lists.map(drafts, function(draft)
      local searched = effort <= FIX_EFFORT and draft or maps.without(draft, "remedies")
      local remedies, confirmed = search.search(searched, drafts, counted)
      effort = effort + (searched.remedies and #drafts or 0)
      return {
        code = draft.code,
        severity = draft.severity,
        summary = core.strip_secrets(draft.summary),
        evidence = lists.map(draft.evidence, core.strip_secrets),
        fixes = lists.map(remedies, function(remedy)
          return search.as_fix(remedy, confirmed[remedy], (snapshot.host or {}).os)
        end),
      }
    end),
  }
end

return rules
