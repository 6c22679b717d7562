local active_policy = require "cudacompat.policy.active_policy"
local common = require "cudacompat.cli.common"
local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local flags = require "cudacompat.toolchain.flags"
local fleet_views = require "cudacompat.cli.fleet_views"
local hostlist = require "cudacompat.base.hostlist"
local lists = require "cudacompat.base.lists"
local output = require "cudacompat.cli.output"
local plans = require "cudacompat.cli.plans"

---@param options table
---@return integer status
local function merge(options)
  local expected = hostlist.expand(options.expect or "")
  local fleet, message, code = cuda.fleet(core.file_kind(options.output) and options.output or nil)
  if not fleet or not expected then
    return output.failure(
      message or "--expect takes a list of nodes, such as v[01-40]",
      code or "bad-input",
      options.json
    )
  end
  fleet:remove(options.remove or "")
  local merged, count, problems = {}, 0, {}
  for _, path in ipairs(options.snapshots) do
    local files = core.file_kind(path) == "folder" and core.walk(path, "*.json") or { path }
    for _, file in ipairs(files) do
      if core.real_path(file) ~= (core.real_path(options.output) or "") then
        local name, problem = fleet:merge(file)
        if name and merged[name] then
          output.note(
            ("%s and %s are both of the node %s; the second is kept"):format(merged[name], file, name)
          )
        elseif name then
          count = count + 1
        end
        merged[name or ""], problems[#problems + 1] = file, problem
      end
    end
  end
  local missing = lists.filter(expected, function(name)
    return not merged[name]
  end)
  problems[#problems + 1] = missing[1] and "there is no snapshot of " .. hostlist.compress(missing)
  for _, problem in ipairs(problems) do
    output.note(problem)
  end
  if count == 0 and not options.remove then
    return output.failure("there is no snapshot to merge", "bad-input", options.json)
  end
  message, code = select(2, fleet:save(options.output))
  if message then
    return output.failure(message, code, options.json)
  elseif options.json then
    output.json { output = options.output, merged = count, problems = problems }
  else
    output.line(output.printable(("merged %s into %s"):format(output.counted(count, "node"), options.output)))
  end
  return problems[1] and 1 or 0
end

---Several may run at once, as from a prolog on each node.
---@param options table
---@return integer status
local function merge_alone(options)
  local lock, message, code = core.lock(options.output)
  if not lock then
    return output.failure(("cannot write %s: %s"):format(options.output, message), code, options.json)
  end
  local status = merge(options)
  lock.close()
  return status
end

---@param options table
---@return integer status
local function answer(options)
  local form = options.scontrol and "scontrol" or options.prometheus and "prometheus"
  if form and options.json then
    return output.failure(("--%s and --json cannot go together"):format(form), "bad-input", true)
  end
  local passed = common.passed(options, "task", options.task, "inventory", "scontrol", "prometheus")
  passed.mended = options.task == "change" and (options.mended or not options.json) or nil
  local policy = not options.inventory and active_policy.load(passed.policy)
  local path = options.inventory or policy and policy:path_of "inventory"
  if not path then
    return output.failure(
      policy and policy.problem or "name an inventory, since no policy does",
      "bad-input",
      options.json
    )
  end
  local fleet, message, code = cuda.fleet(path)
  local result
  if fleet then
    result, message, code = fleet[options.task](fleet, passed)
  end
  if options.task == "flags" or not result then
    return plans.show(options, result, message, code)
  end
  local show = options.json and output.json or fleet_views[form or options.task]
  show(result)
  local breaks = options.task == "change"
    and lists.any(result, function(row)
      return row.verdict == "broken"
    end)
  return output.statuses[breaks and "broken" or result.verdict or "ok"]
end

---@type cudacompat.Command
return {
  declare = function(parser)
    parser:command_target "task"
    local merging = common.declare_task(
      parser,
      "merge",
      "Add nodes' snapshots to an inventory. Exits with 1 if one was bad or missing."
    )
    merging:argument("snapshots", "Files, or folders of .json files."):args "*"
    merging:option("-o --output", "The inventory; its other nodes stay."):argname("FILE"):count(1)
    merging:option("--expect", "Name those of these nodes that have no snapshot."):argname "NODES"
    merging:option("--remove", "Take these nodes out first."):argname "NODES"

    local function question(name, summary)
      local task = common.declare_task(parser, name, summary)
      task:argument("inventory", "By default the policy's."):args "?"
      task:option("--partition", "Only this partition of the policy's."):argname "NAME"
      common.declare_policy(task)
      return task
    end
    local function with_frameworks(task)
      task:option("--framework", "Repeat it for several."):target("frameworks"):argname("F"):count "*"
      return task
    end
    with_frameworks(question("table", "Groups of nodes against toolkits or frameworks."))
      :option("--toolkit", "Repeat it for several; by default those installed.")
      :target("toolkits")
      :argname("V")
      :count "*"
    local for_flags = question("flags", "One list of architectures for all the GPUs.")
    for_flags:option("--toolkit", "A version or a folder."):argname "V|DIR"
    for_flags:option("--format", "Whose spelling to print (nvcc)."):choices(flags.formats)
    question("features", "Slurm's Features= lines."):flag(
      "--scontrol",
      "Print a script for sh that updates Slurm, and keeps the site's own features."
    )
    local verify = common.declare_task(
      parser,
      "verify",
      "Compare this node with the inventory. Exits with 1 if it differs."
    )
    verify:argument("inventory", "By default the policy's."):args "?"
    verify:flag("--prometheus", "Write Prometheus' text format.")
    verify:option("--node", "Its name; by default Slurm's or the host's."):argname "NAME"
    verify:option("--snapshot", "A saved node in the place of this one."):argname "FILE"
    verify
      :option("--timeout", "Seconds that the driver gets to answer (20).")
      :argname("SECONDS")
      :convert(tonumber)
    common.declare_policy(verify)
    question("odd", "Nodes that are faulty, or differ from their kind.")
    local change = with_frameworks(
      question("change", "What a new driver or toolkit would break. Exits with 1 if anything.")
    )
    change:option("--driver", "The new driver."):argname "V"
    change:option("--toolkit", "The new toolkit."):argname "V"
    change:flag("--mended", "With --json, also list the modules that it mends.")
  end,

  run = function(options)
    return options.task == "merge" and merge_alone(options) or answer(options)
  end,
}
