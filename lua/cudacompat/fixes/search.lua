-- Tries each remedy on a copy of the snapshot, and keeps those that remove their finding and add no
-- error. A remedy whose effect no edit can express is kept, and marked as not confirmed.
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local shell = lazy "cudacompat.base.shell"
local windows_shells = lazy "cudacompat.base.windows_shells"

local search = {}

---@class cudacompat.Fix
---@field summary string
---@field command? string
---@field language? string the command's
---@field cmd? string on Windows, the same for the prompt of cmd
---@field env? table<string, string> variables that the command sets
---@field append? table<string, string> words that it adds to the end of a variable, after a blank
---@field unset? string[] variables that it removes
---@field confirmed boolean the rules were run again with this change, and the finding was gone

---A new value for the field at a path; no value makes the field not examined.
---@alias cudacompat.Edit { path: (string|integer)[], value?: any }

---@class cudacompat.Remedy
---@field summary string
---@field cost "setting"|"installed"|"package"|"version"|"toolkit"|"driver"
---@field command? string with `variables`, it comes before they are set
---@field language? string the command's, if it is no shell's
---@field portable? boolean the command's programs are on Windows too
---@field in_cmd? string what cmd runs in its place, if that is another program
---@field variables? table<string, string|false>
---@field additions? table<string, string> flags to add to variables, of which a snapshot has only a part
---@field edits? cudacompat.Edit[]
---@field runtime? cudacompat.Runtime of the framework's build that it installs
---@field doubtful? boolean it takes a further step, so its edits cannot confirm it
---@field distance? integer releases from the version that is installed; the nearest that works is the best
---@field redundant? boolean if it is the best of its group, a cheaper remedy says the same
---@field group? string of the remedies that share one, only the best is offered

local costs = { setting = 1, installed = 2, package = 3, version = 4, toolkit = 5, driver = 6 }
local weights = { error = 100, warning = 10, info = 1 }

---@param value any
---@param edit cudacompat.Edit
---@param depth integer
---@return any copy that shares whatever the edit leaves alone
local function edited(value, edit, depth)
  local key = edit.path[depth]
  if key == nil then
    return edit.value
  end
  local copy = {}
  for name, field in pairs(value or {}) do
    copy[name] = field
  end
  copy[key] = edited(copy[key], edit, depth + 1)
  return copy
end

---@param snapshot cudacompat.Snapshot
---@param remedy cudacompat.Remedy
---@return cudacompat.Snapshot
function search.apply(snapshot, remedy)
  for name, value in pairs(remedy.variables or {}) do
    snapshot = edited(snapshot, { path = { "variables", name }, value = value or nil }, 1)
  end
  for _, edit in ipairs(remedy.edits or {}) do
    snapshot = edited(snapshot, edit, 1)
  end
  return snapshot
end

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

---@param draft cudacompat.Draft
---@param before cudacompat.Draft[]
---@param after cudacompat.Draft[]
---@return integer? weight of what remains; nil if the remedy failed
---@return boolean? doubtful it leads to what the facts do not decide
local function remainder(draft, before, after)
  if search.new_error(before, after) or counterparts(after)(draft) then
    return nil
  end
  local weight, doubtful, was_there = 0, false, counterparts(before)
  for _, other in ipairs(after) do
    if draft.severity ~= "error" and other.stops_builds and not was_there(other) then
      return nil -- only a fix for an error is worth that
    end
    doubtful = doubtful or other.verdict == "unknown" and not was_there(other)
    weight = weight + weights[other.severity]
  end
  return weight + (doubtful and weights.error / 2 or 0), doubtful
end

---@param remedy cudacompat.Remedy
---@param dialect "sh"|"powershell"|"cmd"
---@param separator string
---@return string? commands that change the variables
local function settings_of(remedy, dialect, separator)
  local set = remedy.variables
    and next(remedy.variables)
    and shell.settings(remedy.variables, dialect, separator)
  local added = remedy.additions and shell.additions(remedy.additions, dialect)
  return table.concat(lists.join(lists.present(set), added), separator):match ".+"
end

---@param remedy cudacompat.Remedy
---@return string? powershell
---@return string? cmd
local function windows_commands(remedy)
  local command = remedy.portable and remedy.command or nil
  local powershell =
    lists.present(command and windows_shells.powershell(command), settings_of(remedy, "powershell", "; "))
  local cmd =
    lists.present(command and windows_shells.cmd(remedy.in_cmd or command), settings_of(remedy, "cmd", " & "))
  return table.concat(powershell, "; "):match ".+", table.concat(cmd, " & "):match ".+"
end

---@param remedy cudacompat.Remedy
---@param confirmed boolean
---@param os string?
---@return cudacompat.Fix
function search.as_fix(remedy, confirmed, os)
  local fix, language = { summary = remedy.summary, confirmed = confirmed }, remedy.language
  if os == "windows" and not language then
    language, fix.command, fix.cmd = "powershell", windows_commands(remedy)
  else
    fix.command =
      table.concat(lists.present(remedy.command, settings_of(remedy, "sh", "; ")), " && "):match ".+"
  end
  fix.env, fix.append = remedy.variables and {}, remedy.additions
  for _, name in ipairs(maps.sorted_keys(remedy.variables)) do
    fix.env[name] = remedy.variables[name] or nil
    fix.unset = not fix.env[name] and lists.join(fix.unset, { name }) or fix.unset
  end
  fix.language = fix.command and (language or "sh")
  return fix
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

---Many findings have remedies in common, such as a newer driver, so each is tried only once.
---@param snapshot cudacompat.Snapshot
---@param judge fun(snapshot: cudacompat.Snapshot): cudacompat.Draft[]
---@return fun(remedy: cudacompat.Remedy): cudacompat.Draft[] findings after it
function search.trials(snapshot, judge)
  local tried = {}
  return function(remedy)
    local key = fingerprint({ remedy.variables, remedy.edits }, 6)
    -- The remedy is kept, so that no other table takes the address of one of its own.
    tried[key] = tried[key] or { remedy = remedy, drafts = judge(search.apply(snapshot, remedy)) }
    return tried[key].drafts
  end
end

---@param draft cudacompat.Draft
---@param before cudacompat.Draft[]
---@param try fun(remedy: cudacompat.Remedy): cudacompat.Draft[]
---@return cudacompat.Remedy[] remedies that work, least invasive first
---@return table<cudacompat.Remedy, boolean> confirmed
function search.search(draft, before, try)
  local left, confirmed = {}, {}
  local working = lists.filter(draft.remedies and draft.remedies(), function(remedy)
    local weight, doubtful = 0, true ---@type integer?, boolean?
    if remedy.edits then
      weight, doubtful = remainder(draft, before, try(remedy))
    end
    left[remedy], confirmed[remedy] = weight, not doubtful and not remedy.doubtful
    return weight
  end)
  local ranked = lists.ranked(working, function(remedy)
    local rest = remedy.group and left[remedy] or 0
    if remedy.distance then -- a warning that remains counts for more than the distance, and a mere note for less
      rest = 1000 * math.floor(rest / weights.warning) + 10 * remedy.distance + rest % weights.warning
    end
    return 1e9 * costs[remedy.cost] + (confirmed[remedy] and 0 or 5e8) + rest
  end)
  local best = lists.unique(ranked, function(remedy)
    return remedy.group or remedy.summary
  end)
  return lists.filter(best, function(remedy)
    return not (remedy.redundant and best[1].cost == "installed")
  end),
    confirmed
end

return search
