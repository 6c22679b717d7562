-- `check` with subjects or nodes: chooses the machines, reads each subject, and judges the one on the other.
local facts = require "cudacompat.model.facts"
local fleets = require "cudacompat.fleet.fleets"
local hardware = require "cudacompat.snapshot.hardware"
local inventories = require "cudacompat.fleet.inventories"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local node_reports = require "cudacompat.fleet.node_reports"
local overrides = require "cudacompat.snapshot.overrides"
local placing = require "cudacompat.subjects.placing"
local projects = require "cudacompat.subjects.projects"
local readers = require "cudacompat.subjects.readers"
local reports = require "cudacompat.rules.reports"
local rules = require "cudacompat.rules"
local snapshots = require "cudacompat.snapshot.snapshots"
local stored = require "cudacompat.snapshot.stored"

local subject_checks = {}

---@class cudacompat.Subject
---@field name? string
---@field is_yet_to_be_installed? boolean
---@field read fun(context: cudacompat.ReadingContext): cudacompat.Software?, string?

---@param options cudacompat.CheckOptions
---@return cudacompat.Subject[]? subjects with none named, one that is only the stated facts
---@return string? problem
local function subjects_of(options)
  local subjects = {}
  for _, path in
    ipairs(lists.unique(lists.join(options.subjects --[[@as string[] ]], { options.env })))
  do
    local reader, problem = readers.for_path(path)
    if not reader then
      return nil, problem
    end
    subjects[#subjects + 1] = {
      name = path,
      is_yet_to_be_installed = reader.is_yet_to_be_installed,
      read = function(context)
        return reader.read(path, context)
      end,
    }
  end
  local files = options.requirements --[[@as string[]?]]
  subjects[#subjects + 1] = files
    and {
      name = files[1],
      is_yet_to_be_installed = true,
      read = function(context)
        return projects.read_requirements(files, context)
      end,
    }
  subjects[1] = subjects[1]
    or {
      read = function()
        return { facts = {}, question = { goal = "run" } }
      end,
    }
  return subjects
end

---@param subject cudacompat.Subject
---@param software cudacompat.Software
---@param machine cudacompat.Snapshot with the facts that were stated
---@param options cudacompat.CheckOptions
---@param where { is_here: boolean, elsewhere?: table[] }
---@return cudacompat.Snapshot? snapshot
---@return cudacompat.Question|string question_or_problem
local function placed_on(subject, software, machine, options, where)
  local goal = options.goal or options.compiler and "build" or software.question.goal
  local placed = placing.on(software, machine, where.is_here)
  if subject.is_yet_to_be_installed and goal == "build" then -- they are built with the machine's own tools
    placed =
      maps.merged(placed, { toolkits = machine.toolkits, picks = machine.picks, compiler = machine.compiler })
  end
  local snapshot, problem = overrides.apply(placed, {
    toolkit = not subject.is_yet_to_be_installed and options.toolkit or nil,
    compiler = options.compiler,
  })
  if not snapshot then
    return nil, problem --[[@as string]]
  elseif options.framework then
    snapshot.frameworks = lists.join(machine.frameworks, snapshot.frameworks)
  end
  local own = { goal = goal, ignore = options.ignore, python = options.python, elsewhere = where.elsewhere }
  return snapshot, maps.merged(own, software.question, { goal = goal })
end

local verdict_ranks = { ok = 1, limited = 2, unknown = 3, broken = 4 }

---@class cudacompat.JudgedWay
---@field software cudacompat.Software
---@field snapshot cudacompat.Snapshot
---@field question cudacompat.Question
---@field name string
---@field verdict? string
---@field code? string
---@field key? string the same for ways that come to the same

---@param way cudacompat.JudgedWay
---@return integer rank the ways that stand for the project's work on a GPU first, and the one that runs best among those
local function rank_of(way)
  local found, software = way.software.facts, way.software
  local distance = not software.is_for_gpus and 4
    or found.frameworks[1] and not facts.has_cuda_framework(found) and 3
    or software.is_aside and 2
    or not found.frameworks[1] and not lists.any(found.remarks, function(remark)
      return remark.framework
    end) and 1
    or 0
  return 10 * distance + verdict_ranks[way.verdict]
end

---Of several ways to install a subject, the report is on the one that suits the machine best.
---@param subject cudacompat.Subject
---@param software cudacompat.Software
---@param machine cudacompat.Snapshot
---@param options cudacompat.CheckOptions
---@param where { is_here: boolean, elsewhere?: table[] }
---@return cudacompat.Report? report
---@return string? problem
local function judged(subject, software, machine, options, where)
  local all = {}
  for index, each in ipairs(software.ways_on and software.ways_on(machine) or { software }) do
    local snapshot, question = placed_on(subject, each, machine, options, where)
    if not snapshot then
      return nil, question --[[@as string]]
    end
    all[index] = { software = each, snapshot = snapshot, question = question, name = each.name }
  end
  if not software.ways_on then
    return rules.report(all[1].snapshot, all[1].question)
  end
  for _, way in ipairs(all) do
    way.verdict, way.code, way.key = rules.outline(way.snapshot, way.question)
  end
  local listed = lists.unique(
    lists.ranked(all, rank_of),
    function(way) -- most extras change nothing for a GPU
      return way.name:match "^[^,]*" .. way.key
    end
  )
  local report = rules.report(listed[1].snapshot, listed[1].question)
  report.ways = lists.filter_map(listed, function(way)
    return (way == listed[1] or way.software.is_for_gpus)
      and { name = way.name, verdict = way.verdict, code = way.code }
  end)
  return report
end

---@param subjects cudacompat.Subject[]
---@param all cudacompat.Report[] one for each
---@return cudacompat.Report
local function together(subjects, all)
  if not all[2] then
    return all[1]
  end
  for index, report in ipairs(all) do
    for _, finding in ipairs(report.findings) do
      finding.evidence =
        lists.join(finding.evidence, { finding.part and ("That is in %s."):format(subjects[index].name) })
    end
  end
  return reports.joined(all)
end

---A subject is read once for each platform, since that is all that its reading can depend on.
---@param subjects cudacompat.Subject[]
---@param options cudacompat.CheckOptions
---@param is_here boolean
---@param all_gpus? cudacompat.Snapshot that has the GPUs of every machine that is to come, and the oldest driver
---@return fun(machine: cudacompat.Snapshot, elsewhere: table[]?): cudacompat.Report?, string?
local function new_judge(subjects, options, is_here, all_gpus)
  local read = {}
  return function(base, elsewhere)
    local machine, problem = overrides.apply(base, options)
    if not machine then
      return nil, problem
    end
    local all = {}
    for index, subject in ipairs(subjects) do
      local key = index .. (subject.is_yet_to_be_installed and facts.host(machine).arch or "")
      if not read[key] then
        read[key], problem = subject.read {
          machine = maps.merged(machine, all_gpus),
          is_here = is_here,
          builds = options.goal == "build" and not (options.toolkit or options.compiler),
          python = options.python,
          extras = options.extras --[[@as string[]?]],
          resolve = options.resolve,
          progress = options.progress,
        }
      end
      if read[key] then
        all[index], problem =
          judged(subject, read[key], machine, options, { is_here = is_here, elsewhere = elsewhere })
      end
      if not all[index] then
        return nil, problem
      end
    end
    return together(subjects, all)
  end
end

---@param groups cudacompat.NodeGroup[]
---@return cudacompat.Snapshot
local function all_gpus_of(groups)
  local gpus, oldest = {}, nil
  for _, group in ipairs(groups) do
    local ceiling = facts.ceiling(inventories.snapshot_of(group))
    oldest = facts.older_of(oldest, ceiling)
    for _, gpu in ipairs(group.gpus) do
      gpus[#gpus + 1] = { name = gpu.name, capability = gpu.capability }
    end
  end
  return { gpus = gpus, driver = { max_cuda = oldest } }
end

---Requirements may need this machine's toolkits and its Python; other subjects bring their own.
---@param subjects cudacompat.Subject[]
---@return cudacompat.Snapshot? snapshot
---@return string? problem
local function this_machine(subjects)
  local needs_software = lists.any(subjects, function(subject)
    return subject.is_yet_to_be_installed
  end)
  if needs_software then
    return snapshots.take {}
  end
  return hardware.probe()
end

---@param subjects cudacompat.Subject[]
---@param options cudacompat.CheckOptions
---@return cudacompat.Report? report
---@return string? problem
local function on_machines(subjects, options)
  if options.inventory or options.partition then
    local groups, problem = fleets.groups(options.inventory, options)
    if not groups then
      return nil, problem
    end
    return node_reports.of(groups, new_judge(subjects, options, false, all_gpus_of(groups)))
  end
  local is_named = options.snapshot or options.gpus or options.os
  local is_here = options.here or (options.subjects or options.env) ~= nil and not is_named
  local machine, problem = {}, nil ---@type cudacompat.Snapshot?, string?
  if options.snapshot then
    machine, problem = stored.open(options.snapshot)
  elseif is_here then
    machine, problem = this_machine(subjects)
  end
  if not machine then
    return nil, problem
  end
  return new_judge(subjects, options, is_here)(machine)
end

---@param options cudacompat.CheckOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function subject_checks.run(options)
  local subjects, problem = subjects_of(options)
  local report
  if subjects then
    report, problem = on_machines(subjects, options)
  end
  return report, problem, problem and "bad-input"
end

return subject_checks
