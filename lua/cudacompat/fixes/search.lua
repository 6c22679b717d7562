-- Tries each fix on a copy of the snapshot, and keeps those that remove their finding and add no error.
-- A fix is confirmed only if the finding's part then works.
local commands = require "cudacompat.fixes.commands"
local effects = require "cudacompat.fixes.effects"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_effects = require "cudacompat.fixes.package_effects"

local search = {}

local costs = { setting = 1, installed = 2, tools = 3, package = 4, version = 5, toolkit = 6, driver = 7 }
local weights = { error = 100, warning = 10, info = 1 }

---What is known of a fix that is worth offering.
---@class cudacompat.Outcome
---@field fix cudacompat.Fix
---@field weight integer of the findings that remain
---@field confirmed? boolean
---@field left? cudacompat.Draft an error that still stops the part
---@field harm? string a sentence on other nodes, where it would add an error
---@field conflict? string a sentence on an installed package whose requirement it would break
---@field is_partial? boolean a package that extends its part is still broken
---@field is_untried? boolean a snapshot cannot show whether it helps

---@param drafts cudacompat.Draft[]
---@return fun(like: cudacompat.Draft): boolean has one of the same kind and at least as severe
local function counterparts(drafts)
  local heaviest = {}
  local function kind(draft)
    return ("%s %s"):format(draft.code, tostring(draft.subject))
  end
  for _, draft in ipairs(drafts) do
    heaviest[kind(draft)] = math.max(heaviest[kind(draft)] or 0, weights[draft.severity])
  end
  return function(like)
    return (heaviest[kind(like)] or 0) >= weights[like.severity]
  end
end

---@param before cudacompat.Draft[]
---@param after cudacompat.Draft[]
---@return cudacompat.Draft?
function search.new_error(before, after)
  local was_there = counterparts(before)
  return lists.find(after, function(draft)
    return draft.severity == "error" and not was_there(draft)
  end)
end

---A fault of the machine stops every part.
---@param other cudacompat.Draft
---@param draft cudacompat.Draft
---@return boolean stops `other` is an error, and would keep the part of `draft` from working
local function stops(other, draft)
  return other.severity == "error"
    and (
      not other.parts
      or not draft.parts
      or lists.any(other.parts, function(name)
        return name == draft.rests_on or lists.position(draft.parts, name)
      end)
    )
end

---@param fix cudacompat.Fix
---@param draft cudacompat.Draft
---@param before cudacompat.Draft[]
---@param after cudacompat.Draft[]
---@return cudacompat.Outcome? outcome nil if the fix failed
local function outcome_of(fix, draft, before, after)
  if search.new_error(before, after) or counterparts(after)(draft) then
    return nil
  end
  local weight, is_doubtful, was_there = 0, false, counterparts(before)
  for _, other in ipairs(after) do
    if draft.severity ~= "error" and other.stops_builds and not was_there(other) then
      return nil -- only a fix for an error is worth that
    end
    is_doubtful = is_doubtful or other.verdict == "unknown" and not was_there(other)
    weight = weight + weights[other.severity]
  end
  local left = lists.find(after, function(other)
    return stops(other, draft)
  end)
  return {
    fix = fix,
    weight = weight + (is_doubtful and weights.error / 2 or 0),
    confirmed = not (is_doubtful or fix.doubtful or left),
    left = left,
    is_partial = lists.any(after, function(other)
      return other.severity == "error" and lists.position(draft.parts, other.rests_on)
    end),
  }
end

---@param value any
---@param depth integer below which a table is known by its identity
---@return string text that is the same only for equal values
local function fingerprint(value, depth)
  if type(value) ~= "table" or depth == 0 then
    return tostring(value)
  end
  local fields = {}
  for key, field in pairs(value) do
    fields[#fields + 1] = tostring(key) .. "=" .. fingerprint(field, depth - 1)
  end
  table.sort(fields)
  return "{" .. table.concat(fields, "\0") .. "}"
end

---@param fix cudacompat.Fix
---@return string key that is the same only for fixes with the same effect
local function effect_key(fix)
  local flat = { fix.variables, fix.driver, fix.compiler, fix.framework }
  return fingerprint(flat, 2)
    .. fingerprint(fix.toolkit, 2)
    .. fingerprint(fix.libraries, 2)
    .. fingerprint({ fix.packages, fix.is_edit and tostring(fix) or fix.edits }, 6)
end

---@class cudacompat.Search
---@field judged integer how many times it has gone over the whole snapshot
---@field package snapshot cudacompat.Snapshot
---@field package before cudacompat.Draft[]
---@field package judge fun(snapshot: cudacompat.Snapshot): cudacompat.Draft[]
---@field package elsewhere { nodes: string, machine: cudacompat.Snapshot }[]
---@field package adapt? fun(fix: cudacompat.Fix): cudacompat.Fix[]
---@field package tried table<string, { fix: cudacompat.Fix, drafts: cudacompat.Draft[] }>
local Search = {}
Search.__index = Search

---Many findings have fixes in common, such as a newer driver, so each is tried only once.
---@param self cudacompat.Search
---@param fix cudacompat.Fix
---@return cudacompat.Draft[]
local function findings_after(self, fix)
  local key = effect_key(fix)
  self.judged = self.judged + 1
  -- The fix is kept, so that no other table takes the address of one of its own.
  self.tried[key] = self.tried[key] or { fix = fix, drafts = self.judge(effects.apply(self.snapshot, fix)) }
  return self.tried[key].drafts
end

---A cluster's nodes share their software, so a change of that reaches them all.
---@param self cudacompat.Search
---@param fix cudacompat.Fix
---@return string? harm
local function harm_elsewhere(self, fix)
  for _, other in ipairs(fix.driver and {} or self.elsewhere) do
    local there = maps.merged(maps.without(self.snapshot, "driver"), other.machine)
    self.judged = self.judged + 2
    local added = search.new_error(self.judge(there), self.judge(effects.apply(there, fix)))
    if added then
      return ("It would break %s: %s"):format(other.nodes:sub(1, 200), added.summary)
    end
  end
end

---@param self cudacompat.Search
---@param fix cudacompat.Fix
---@param draft cudacompat.Draft
---@return cudacompat.Outcome?
local function try(self, fix, draft)
  local untried = { fix = fix, weight = 0, is_untried = true }
  if not effects.are_known(fix) then
    return untried
  end
  -- What another release of a GPU package holds, or brings along, is not known until it is installed.
  local may_help = fix.packages
    and not (fix.framework or fix.toolkit or fix.is_edit)
    and package_effects.reach_gpu_packages(self.snapshot, fix.packages)
  local outcome = outcome_of(fix, draft, self.before, findings_after(self, fix))
  outcome = outcome or may_help and untried or nil
  if outcome then
    outcome.conflict = fix.packages and package_effects.broken_pin(self.snapshot, fix.packages)
    outcome.harm = outcome.confirmed and not outcome.conflict and harm_elsewhere(self, fix) or nil
    outcome.confirmed = outcome.confirmed and not outcome.conflict and not outcome.harm
  end
  return outcome
end

---@param outcomes cudacompat.Outcome[]
---@return cudacompat.Outcome[] best those that mend the whole part first, and the least invasive first among them
local function best_of(outcomes)
  local has_whole = lists.any(outcomes, function(outcome)
    return not outcome.is_untried and not outcome.left
  end)
  local function shortfall(outcome)
    return outcome.conflict and 3 or has_whole and outcome.left and 2 or outcome.is_partial and 1 or 0
  end
  local ranked = lists.ranked(outcomes, function(outcome)
    local fix = outcome.fix
    local rest = fix.group and outcome.weight or 0
    if fix.distance then -- a warning that remains counts for more than the distance, and a mere note for less
      rest = 1000 * math.floor(rest / weights.warning) + 10 * fix.distance + rest % weights.warning
    end
    local is_sure = outcome.confirmed or outcome.left and not fix.doubtful
    return 1e11 * shortfall(outcome) + 1e9 * costs[fix.cost] + (is_sure and 0 or 5e8) + rest
  end)
  local best = lists.unique(ranked, function(outcome)
    return outcome.fix.group or outcome.fix.summary
  end)
  local has_tried = lists.any(best, function(outcome)
    return not outcome.is_untried
  end)
  return lists.filter(best, function(outcome)
    return not (
      outcome.fix.redundant and best[1].fix.cost == "installed" or outcome.fix.is_last_resort and has_tried
    )
  end)
end

---@param draft cudacompat.Draft
---@return cudacompat.ReportedFix[]
function Search:fixes_for(draft)
  self.judged = self.judged + 1
  local outcomes, is_settled = {}, {}
  local nearest_first = self.adapt
    and lists.ranked(draft.fixes(), function(fix)
      return fix.distance or 0
    end)
  for _, candidate in ipairs(nearest_first or draft.fixes()) do
    for _, fix in
      ipairs(
        not self.adapt and { candidate } or not is_settled[candidate.group] and self.adapt(candidate) or {}
      )
    do
      local outcome = not is_settled[fix.group] and try(self, fix, draft) or nil
      outcomes[#outcomes + 1] = outcome
      if self.adapt and fix.group and outcome and outcome.confirmed and outcome.weight < weights.warning then
        is_settled[fix.group] = fix.is_edit -- each edit is a whole resolution, so none is tried past the nearest that works
      end
    end
  end
  return lists.map(best_of(outcomes), function(outcome)
    local reported = commands.reported(self.snapshot, outcome.fix, outcome.confirmed or false)
    reported.summary = table.concat(
      lists.present(
        reported.summary,
        outcome.left and "This is left: " .. outcome.left.summary,
        outcome.conflict,
        outcome.harm
      ),
      " "
    )
    return reported
  end)
end

---@param snapshot cudacompat.Snapshot
---@param before cudacompat.Draft[] its findings
---@param judge fun(snapshot: cudacompat.Snapshot): cudacompat.Draft[]
---@param question cudacompat.Question
---@return cudacompat.Search
function search.new(snapshot, before, judge, question)
  local self = {
    snapshot = snapshot,
    before = before,
    judge = judge,
    elsewhere = question.elsewhere or {},
    adapt = question.adapt,
    tried = {},
    judged = 0,
  }
  return (setmetatable(self, Search))
end

return search
