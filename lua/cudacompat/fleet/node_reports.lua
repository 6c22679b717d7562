-- Judges one subject on each kind of node, and says how to keep a job on those where it runs.
local features = require "cudacompat.fleet.features"
local hostlist = require "cudacompat.base.hostlist"
local inventories = require "cudacompat.fleet.inventories"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local reports = require "cudacompat.rules.reports"

local node_reports = {}

---@class cudacompat.NodeVerdict
---@field nodes string
---@field count integer
---@field label string
---@field verdict string
---@field code? string of the first finding, unless the verdict is ok

---@class cudacompat.NodesReport: cudacompat.Report
---@field nodes cudacompat.NodeVerdict[]
---@field constraint? string Slurm's, for the nodes where it runs
---@field exclude? string the other nodes, where features cannot tell them apart

---@param groups cudacompat.NodeGroup[]
---@return string
local function nodes_of(groups)
  local names = {}
  for _, group in ipairs(groups) do
    for _, name in ipairs(hostlist.expand(group.nodes) or {}) do
      names[#names + 1] = name
    end
  end
  return hostlist.compress(names)
end

---@param group cudacompat.NodeGroup
---@return string key that is the same for nodes that would get the same report
local function kind_of(group)
  return json.encode { gpus = group.gpus, driver = group.driver, arch = group.arch, problem = group.problem }
end

---@param problem { code: string, summary: string }
---@return cudacompat.Report
local function of_faulty(problem)
  local finding =
    { code = problem.code, severity = "error", summary = problem.summary, evidence = {}, fixes = {} }
  return { verdict = "broken", stack = {}, parts = {}, findings = { finding } }
end

---@param report cudacompat.Report
---@return boolean
local function runs(report)
  return report.verdict == "ok" or report.verdict == "limited"
end

---@param all cudacompat.Report[]
---@return "ok"|"limited"|"broken"|"unknown"
local function verdict_of(all)
  local by_verdict = lists.grouped(all, function(report)
    return report.verdict
  end)
  if #(by_verdict.ok or {}) == #all then
    return "ok"
  end
  return lists.any(all, runs) and "limited" or by_verdict.unknown and "unknown" or "broken"
end

---@param groups cudacompat.NodeGroup[]
---@param report_on table<cudacompat.NodeGroup, cudacompat.Report>
---@return string? constraint
---@return string? exclude
local function steering(groups, report_on)
  local passing, failing = {}, {}
  for _, group in ipairs(groups) do
    table.insert(runs(report_on[group]) and passing or failing, { group = group })
  end
  if not passing[1] or not failing[1] then
    return nil
  end
  local separating = features.separating(passing, failing)
  if separating then
    return table.concat(separating, "|")
  end
  return nil, nodes_of(lists.map(failing, function(place)
    return place.group
  end))
end

---@param kinds { groups: cudacompat.NodeGroup[], report: cudacompat.Report }[]
---@param is_broken boolean on all of them
---@return cudacompat.Finding[] findings each once, with the nodes that it is about
local function findings_of(kinds, is_broken)
  local all, groups_with = {}, {}
  for _, kind in ipairs(kinds) do
    for _, finding in ipairs(kind.report.findings) do
      all[#all + 1] = not groups_with[finding.summary] and finding or nil
      groups_with[finding.summary] = lists.join(groups_with[finding.summary], kind.groups)
    end
  end
  return lists.map(all, function(finding)
    local place = ("That is on %s."):format(nodes_of(groups_with[finding.summary]):sub(1, 200))
    local severity = finding.severity == "error" and not is_broken and "warning" or finding.severity
    return maps.merged(finding, { severity = severity, evidence = lists.join({ place }, finding.evidence) })
  end)
end

---@param all cudacompat.Report[] one for each kind of node
---@return cudacompat.SubjectPart[] parts of which one that runs on only some nodes is limited
local function parts_of(all)
  local working = lists.filter(all, runs)
  local on_any = reports.joined(working[1] and working or all).parts
  return lists.map(on_any, function(part)
    local fails_somewhere = lists.any(all, function(report)
      return lists.any(report.parts, function(other)
        return other.name == part.name and other.status ~= "ok" and other.status ~= "warning"
      end)
    end)
    return part.status == "ok" and fails_somewhere and maps.merged(part, { status = "limited" }) or part
  end)
end

---@param groups cudacompat.NodeGroup[]
---@return { groups: cudacompat.NodeGroup[], nodes: string, machine: cudacompat.Snapshot, report: cudacompat.Report }[] kinds
local function kinds_of(groups)
  local by_key = lists.grouped(groups, kind_of)
  return lists.map(lists.unique(groups, kind_of), function(first)
    local alike = by_key[kind_of(first)]
    local report = first.problem and of_faulty(first.problem)
    return {
      groups = alike,
      nodes = nodes_of(alike),
      machine = inventories.snapshot_of(first),
      report = report,
    }
  end)
end

---@param groups cudacompat.NodeGroup[] with GPUs, and at least one
---@param judge fun(machine: cudacompat.Snapshot, elsewhere: table[]): cudacompat.Report?, string?
---@return cudacompat.NodesReport? report
---@return string? problem
function node_reports.of(groups, judge)
  local kinds, report_on = kinds_of(groups), {}
  for _, kind in ipairs(kinds) do
    if not kind.report then
      local elsewhere = lists.filter(kinds, function(other)
        return other ~= kind and not other.groups[1].problem
      end)
      local report, problem = judge(kind.machine, elsewhere)
      if not report then
        return nil, problem
      end
      kind.report = report
    end
    for _, group in ipairs(kind.groups) do
      report_on[group] = kind.report
    end
  end
  local all = lists.map(kinds, function(kind)
    return kind.report
  end)
  local verdict = verdict_of(all)
  local findings = findings_of(kinds, verdict == "broken")
  local report = reports.joined { { verdict = verdict, stack = {}, parts = {}, findings = findings } }
  ---@cast report cudacompat.NodesReport
  report.parts = parts_of(all)
  report.needs = (lists.find(all, function(each)
    return each.needs
  end) or {}).needs
  report.constraint, report.exclude = steering(groups, report_on)
  report.nodes = lists.map(kinds, function(kind)
    local nodes, own = kind.nodes, kind.report
    return {
      nodes = nodes,
      count = select(2, hostlist.count_in({}, nodes)),
      label = inventories.label(kind.groups[1]),
      verdict = own.verdict,
      code = own.verdict ~= "ok" and own.findings[1].code or nil,
    }
  end)
  return report
end

return node_reports
