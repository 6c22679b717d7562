-- Decides on many past jobs, and adds up what would have become of them.
local core = require "cudacompat.base.core"
local decisions = require "cudacompat.admission.decisions"
local lists = require "cudacompat.base.lists"

local replays = {}

---@class cudacompat.Replay
---@field jobs { script: string, outcome: string, code?: string, message?: string }[]
---@field totals { outcome: string, count: integer, reasons: { code: string, count: integer }[] }[]

local OUTCOMES = { "admitted", "steered", "refused", "unknown", "no GPU", "unread" }

---@param jobs table[]
---@return { code: string, count: integer }[] reasons the commonest first
local function reasons_of(jobs)
  local codes = lists.filter_map(jobs, function(job)
    return job.code
  end)
  local by_code = lists.grouped(codes, tostring)
  table.sort(codes)
  return lists.ranked(
    lists.map(lists.unique(codes), function(code)
      return { code = code, count = #by_code[code] }
    end),
    function(reason)
      return -reason.count
    end
  )
end

---@param named string[] scripts, or folders of them
---@param progress? fun(done: integer, total: integer)
---@param decide fun(path: string): cudacompat.Decision|false|nil, string?, string?
---@return cudacompat.Replay
function replays.run(named, progress, decide)
  local scripts, jobs = {}, {}
  for _, path in ipairs(named) do
    for _, script in ipairs(core.file_kind(path) == "folder" and core.walk(path, "*") or { path }) do
      scripts[#scripts + 1] = script
    end
  end
  for index, script in ipairs(scripts) do
    local made, message, code = decide(script)
    ---@type string, table?
    local outcome, reason = made == false and "no GPU" or "unread", { code = code, message = message }
    if made then
      outcome, reason = decisions.outcome(made)
    end
    jobs[index] =
      { script = script, outcome = outcome, code = (reason or {}).code, message = (reason or {}).message }
    if progress then
      progress(index, #scripts)
    end
  end
  local by_outcome = lists.grouped(jobs, function(job)
    return job.outcome
  end)
  local totals = lists.map(OUTCOMES, function(outcome)
    return {
      outcome = outcome,
      count = #(by_outcome[outcome] or {}),
      reasons = reasons_of(by_outcome[outcome]),
    }
  end)
  return { jobs = jobs, totals = totals }
end

return replays
