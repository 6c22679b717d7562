-- Makes one report of several.
local codes = require "cudacompat.model.codes"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local reports = {}

local gravity = { none = 0, ok = 1, warning = 2, limited = 3, unknown = 4, broken = 5 }

---@param a string
---@param b string
---@return string status the graver
function reports.graver(a, b)
  return gravity[a] < gravity[b] and b or a
end

---@generic T
---@param lines T[] layers or parts
---@param key_of fun(line: T): string
---@return T[] lines one for each key, with the gravest status
local function folded(lines, key_of)
  local groups = lists.grouped(lines, key_of)
  return lists.map(lists.unique(lines, key_of), function(first)
    local line = maps.copy(first)
    for _, other in ipairs(groups[key_of(first)]) do
      line.status = reports.graver(line.status, other.status)
    end
    return line
  end)
end

---@param all cudacompat.Report[]
---@param field string
---@return any[]
local function gathered(all, field)
  local items = {}
  for _, report in ipairs(all) do
    for _, item in ipairs(report[field]) do
      items[#items + 1] = item
    end
  end
  return items
end

local layer_ranks = { gpu = 1, driver = 2, toolkit = 3, compiler = 4, framework = 5, code = 6 }

---@param all cudacompat.Report[]
---@return cudacompat.Report report with the worst verdict, and each line and finding once
function reports.joined(all)
  local verdict = "ok"
  for _, report in ipairs(all) do
    verdict = reports.graver(verdict, report.verdict)
  end
  local layers = folded(gathered(all, "stack"), function(layer)
    return layer.layer .. layer.summary
  end)
  local findings = lists.unique(gathered(all, "findings"), function(finding)
    return finding.summary .. table.concat(finding.evidence)
  end)
  return {
    verdict = verdict --[[@as "ok"]],
    stack = lists.ranked(layers, function(layer)
      return layer_ranks[layer.layer]
    end),
    parts = folded(gathered(all, "parts"), function(part)
      return table.concat(lists.present(part.name, part.version, part.cuda), " ")
    end),
    findings = lists.ranked(findings, codes.rank),
  }
end

return reports
