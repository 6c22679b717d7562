-- What an inventory answers: what runs where, features, odd nodes, and what a change would break.
local arguments = require "cudacompat.base.arguments"
local facts = require "cudacompat.model.facts"
local features = require "cudacompat.fleet.features"
local inventories = require "cudacompat.fleet.inventories"
local lists = require "cudacompat.base.lists"
local loads = require "cudacompat.jobs.loads"
local maps = require "cudacompat.base.maps"
local overrides = require "cudacompat.snapshot.overrides"
local rules = require "cudacompat.rules"
local stagings = require "cudacompat.jobs.stagings"
local uses = require "cudacompat.jobs.uses"

local questions = {}

---@param group cudacompat.NodeGroup
---@param stated cudacompat.Overrides|{ use?: cudacompat.Use }
---@return { verdict: string, code?: string, summary?: string }
local function outcome(group, stated)
  if group.problem and not stated.driver then
    return maps.merged(group.problem, { verdict = "broken" })
  end
  local snapshot, problem = overrides.apply(inventories.snapshot_of(group), stated)
  if not snapshot then
    arguments.refuse("fleet", "%s", problem)
  end
  ---@cast snapshot cudacompat.Snapshot
  local drafts =
    rules.findings(stated.use and stagings.of(snapshot, stated.use) or snapshot, { goal = "run" })
  local verdict = rules.verdict(drafts)
  local first = verdict ~= "ok" and drafts[1] or {}
  return { verdict = verdict, code = first.code, summary = first.summary }
end

---@param groups cudacompat.NodeGroup[]
---@param options { toolkits?: string[], frameworks?: string[] }
---@return cudacompat.Overrides[] software that was named; by default the toolkits that are installed
local function software_of(groups, options)
  local named = lists.join(options.toolkits, options.frameworks)[1]
  local installed = {}
  for _, group in ipairs(groups) do
    installed = lists.unique(lists.join(installed, lists.filter_map(group.toolkits, facts.release)))
  end
  table.sort(installed, facts.older)
  return lists.join(
    lists.map(named and (options.toolkits or {}) or installed, function(version)
      return { toolkit = version }
    end),
    lists.map(options.frameworks, function(text)
      return { framework = text }
    end)
  )
end

---Each group against each toolkit or framework.
---@param groups cudacompat.NodeGroup[]
---@param options { toolkits?: string[], frameworks?: string[] }
---@return { nodes: string, count: integer, label: string, results: table[] }[]
function questions.table(groups, options)
  local software = software_of(groups, options)
  return lists.map(groups, function(group)
    return {
      nodes = group.nodes,
      count = group.count,
      label = inventories.label(group),
      results = lists.map(software, function(stated)
        return maps.merged(stated, outcome(group, stated))
      end),
    }
  end)
end

---@param groups cudacompat.NodeGroup[]
---@return { nodes: string, features: string[] }[]
function questions.features(groups)
  return lists.map(groups, function(group)
    return { nodes = group.nodes, features = features.of(group) }
  end)
end

local aspects = {
  {
    "GPUs",
    inventories.gpus_label,
  },
  {
    "driver",
    function(group)
      return (group.driver or {}).version or "none"
    end,
  },
  {
    "toolkits",
    function(group)
      return (group.toolkits or {})[1] and table.concat(group.toolkits, " ") or "none"
    end,
  },
  {
    "memory",
    function(group)
      return ("%.0f GiB"):format((group.gpus[1].memory or 0) / 2 ^ 30)
    end,
  },
}

---Groups that are faulty, or differ from a larger one with the same model of GPU.
---@param groups cudacompat.NodeGroup[] with GPUs
---@param all cudacompat.NodeGroup[]? among which to look for nodes that have lost theirs
---@return { nodes: string, count: integer, reasons: string[] }[]
function questions.odd(groups, all)
  local emptied = lists.filter_map(all, function(group)
    local reason = group.problem and group.problem.summary
      or group.driver and "It has NVIDIA's driver, and no GPU."
    return not group.gpus[1] and reason and { nodes = group.nodes, count = group.count, reasons = { reason } }
      or nil
  end)
  local differing = lists.filter_map(groups, function(group)
    local usual = lists.find(groups, function(other)
      return not other.problem
        and other.gpus[1].name == group.gpus[1].name
        and other.gpus[1].capability == group.gpus[1].capability
    end) or group
    local reasons = lists.join(
      { group.problem and group.problem.summary },
      lists.filter_map(aspects, function(aspect)
        local own, theirs = aspect[2](group), aspect[2](usual)
        return own ~= theirs
            and ("%s: %s, where %d of its kind have %s"):format(aspect[1], own, usual.count, theirs)
          or nil
      end)
    )
    return reasons[1] and { nodes = group.nodes, count = group.count, reasons = reasons }
  end)
  return lists.join(emptied, differing)
end

local ranks = { ok = 1, limited = 2, unknown = 3, broken = 4 }

---@alias cudacompat.Comparison { before: cudacompat.Overrides, after: cudacompat.Overrides, named: cudacompat.Overrides }

---@param group cudacompat.NodeGroup
---@param options { driver?: string, toolkit?: string, frameworks?: string[] }
---@param offered string[] the toolkits of the site's modules
---@return cudacompat.Comparison[]
local function comparisons(group, options, offered)
  local toolkits = software_of({ group, maps.merged(group, { toolkits = offered }) }, {})
  local frameworks = software_of({}, { frameworks = options.frameworks or {} })
  local driver, newest = { driver = options.driver }, toolkits[#toolkits] or {}
  local all = lists.map(options.driver and lists.join({ {} }, toolkits), function(stated)
    return { before = stated, after = maps.merged(stated, driver), named = stated }
  end)
  local new = { toolkit = options.toolkit }
  local is_there = lists.any(toolkits, function(stated)
    return stated.toolkit == facts.release(options.toolkit)
  end)
  if options.toolkit and not is_there then
    all[#all + 1] = { before = newest, after = maps.merged(new, driver), named = new }
  end
  for _, stated in ipairs(frameworks) do
    local before = options.toolkit and maps.merged(stated, newest) or stated
    all[#all + 1] = { before = before, after = maps.merged(stated, new, driver), named = stated }
  end
  return all
end

---@param modules cudacompat.Modules?
---@return { use: cudacompat.Use, names: string[] }[] kinds of module, of which all come to the same
local function kinds_of(modules)
  local kinds, by_text = {}, {}
  for _, name in ipairs(modules and modules:names() or {}) do
    local use = modules and loads.of_names({ name }, modules)
    local text = use and uses.text(use)
    if text then
      kinds[#kinds + 1] = not by_text[text] and { use = use, names = {} } or nil
      by_text[text] = by_text[text] or kinds[#kinds]
      table.insert(by_text[text].names, name)
    end
  end
  return kinds
end

---What gets worse with another driver, or with another toolkit in the place of the newest.
---@param groups cudacompat.NodeGroup[]
---@param options { driver?: string, toolkit?: string, frameworks?: string[], mended?: boolean }
---@param modules cudacompat.Modules? the site's
---@return table[] changes
function questions.change(groups, options, modules)
  local changes, of_modules =
    {}, lists.map(options.driver and kinds_of(modules), function(kind)
      local named = { modules = kind.names, toolkit = kind.use.toolkit }
      return { before = { use = kind.use }, after = { use = kind.use, driver = options.driver }, named = named }
    end)
  for _, group in ipairs(groups) do
    for _, change in
      ipairs(lists.join(comparisons(group, options, modules and modules:toolkits() or {}), of_modules))
    do
      local before, after = outcome(group, change.before), outcome(group, change.after)
      local is_mended = options.mended
        and change.named.modules
        and before.verdict == "broken"
        and ranks[after.verdict] < ranks.unknown
      if ranks[after.verdict] > ranks[before.verdict] or is_mended then
        changes[#changes + 1] = maps.merged(
          change.named,
          after,
          { nodes = group.nodes, count = group.count, before = before.verdict, mended = is_mended or nil }
        )
        if not next(change.named) and after.verdict == "broken" then
          break -- the driver alone breaks all that follows
        end
      end
    end
  end
  return changes
end

return questions
