local clusters = require "cudacompat.admission.clusters"
local common = require "cudacompat.cli.common"
local cuda = require "cudacompat"
local decisions = require "cudacompat.admission.decisions"
local evaluation = require "cudacompat.admission.evaluation"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local output = require "cudacompat.cli.output"

---@type table<string, fun(policy: cudacompat.PublicPolicy, options: table): integer>
local tasks = {}

function tasks.show(policy, options)
  local rows = policy:settings()
  if options.json then
    output.json(rows)
  elseif not rows[1] then
    output.note "no policy sets anything"
  else
    output.table(lists.map(rows, function(row)
      local value = json.encode(row.value):gsub("%s*\n%s*", " ")
      return {
        row.key,
        ("%s:%d"):format(row.file, row.line),
        row.ignored and "ignored" or row.locked and "locked" or "",
        value,
      }
    end))
  end
  return 0
end

---@param replay cudacompat.Replay
local function show_totals(replay)
  local rows = { { "OUTCOME", "JOBS", "REASONS" } }
  for _, total in ipairs(replay.totals) do
    local reasons = lists.map(total.reasons, function(reason)
      return ("%s %d"):format(reason.code, reason.count)
    end)
    rows[#rows + 1] = total.count > 0
        and { total.outcome, tostring(total.count), table.concat(reasons, ", ") }
      or nil
  end
  output.table(rows)
  for _, job in ipairs(replay.jobs) do
    if job.outcome == "refused" or job.outcome == "unread" then
      output.line(output.printable(("%s: %s: %s"):format(job.outcome, job.script, job.message)))
    end
  end
end

function tasks.evaluate(policy, options)
  local request = {}
  for name in pairs(evaluation.request) do
    request[name] = options[name]
  end
  request.partitions = options.partitions[1] and options.partitions
  request.script = options.script[2] and options.script or options.script[1]
  request.progress = output.progress_line "scripts"
  request.action = request.action or request.script and "submit" or "load"
  local has_inventory = lists.find(policy:settings(), function(row)
    return row.key == "inventory" and not row.ignored
  end)
  local subject = options.snapshot or options.inventory or not has_inventory and cuda.snapshot() or nil
  local decision, message, code = policy:evaluate(subject, request)
  if not decision then
    return output.failure(message, code, options.json)
  elseif options.json then
    output.json(decision)
  elseif decision.totals then
    show_totals(decision --[[@as cudacompat.Replay]])
  else
    ---@cast decision cudacompat.Decision
    local steering = lists.present(
      decision.would and "if enforced: " .. decision.would,
      decision.features and "features: " .. table.concat(decision.features, "|"),
      decision.excluded and "excluded: " .. decision.excluded,
      decision.partitions and "partitions: " .. table.concat(decision.partitions, ",")
    )
    local lines = request.script and clusters.explanation(decision) or decisions.lines(decision)
    output.line(output.printable(table.concat(lists.join({ decision.action }, lines, steering), "\n  ")))
  end
  return decision.action == "deny" and 1 or 0
end

function tasks.modules(policy, options)
  local map, message, code =
    policy:modules { output = options.output, progress = output.progress_line "modules" }
  if not map then
    return output.failure(message, code, options.json)
  elseif options.json or not options.output then
    output.json(map)
    return 0
  end
  local rows, count = { { "MODULE", "CUDA", "KNOWN FROM" } }, 0
  for _, name in ipairs(maps.sorted_keys(map.modules)) do
    local corrected = map.corrections[name]
    local entry = corrected or map.modules[name]
    local part = (entry.parts or {})[1]
    local version = entry.variants and "several"
      or entry.toolkit
      or part and (part.cuda or "some")
      or entry.unknown and "unknown"
      or corrected and "none"
    rows[#rows + 1] = version and { name, version, corrected and "a correction" or entry.evidence or "" }
      or nil
    count = count + 1
  end
  output.table(rows)
  output.line(output.printable(("wrote %s to %s"):format(output.counted(count, "module"), options.output)))
  return 0
end

function tasks.test(policy, options)
  local results, message, code = policy:test(options.cases)
  if not results then
    return output.failure(message, code, options.json)
  elseif options.json then
    output.json(results)
  end
  for _, result in ipairs(not options.json and results or {}) do
    local reasons = not result.passed and result.decision and decisions.lines(result.decision)
    output.line(
      output.printable(
        table.concat(
          lists.join({ (result.passed and "ok      " or "FAILED  ") .. result.name, result.problem }, reasons),
          "\n  "
        )
      )
    )
  end
  return lists.find(results, function(result)
    return not result.passed
  end) and 1 or 0
end

---@type cudacompat.Command
return {
  declare = function(parser)
    parser:command_target "task"
    local function task(name, summary)
      return common.declare_task(parser, name, summary)
    end
    local about = "A policy file, alone. By default the site's and the user's, in layers."
    task("show", "Check a policy, and list its settings with their lines."):argument("file", about):args "?"

    local evaluate = task("evaluate", "Decide on one request. Exits with 1 if it is denied.")
    evaluate:argument("file", about):args "?"
    evaluate:mutex(
      evaluate:option("--snapshot", "A saved machine."):argname "FILE",
      evaluate:option("--inventory", "By default the policy's, or else this machine."):argname "FILE"
    )
    evaluate
      :option("--action", "What is asked for (load; with a script, submit).")
      :choices { "build", "load", "submit" }
    evaluate:mutex(
      evaluate
        :option("--script", "A job's script. Repeat it, or name a folder, for a replay.")
        :argname("FILE")
        :count "*",
      evaluate:option("--module", "A module to load."):argname "NAME"
    )
    evaluate:option("--loaded", "The submitting shell's modules, as in LOADEDMODULES."):argname "LIST"
    evaluate:option("--partition", "Repeat it for several."):target("partitions"):argname("NAME"):count "*"
    for _, name in ipairs {
      "toolkit",
      "framework",
      "user",
      "account",
      "gres",
      "constraint",
      "prefer",
      "nodes",
      "excluded",
    } do
      evaluate:option("--" .. name, "The request's.")
    end

    task("modules", "Map which CUDA each module of MODULEPATH brings.")
      :option("-o --output", "The map; its corrections stay. By default it is printed.")
      :argname "FILE"

    local test = task("test", "Run a policy against saved machines and expected decisions.")
    test:argument("file", "A policy file.")
    test:argument("cases", "A file of cases.")
  end,

  run = function(options)
    local policy, message, code = cuda.policy(options.task == "modules" and {} or options.file)
    if not policy then
      return output.failure(message, code, options.json)
    end
    local status = tasks[options.task](policy, options)
    for _, row in ipairs(policy:settings()) do
      if row.mistake then
        output.note(row.mistake)
        status = options.task == "show" and output.statuses["policy-failed"] or status
      end
    end
    return status
  end,
}
