-- Diagnoses a log: its messages say what failed, and the rules, run on its facts, say why.
local arguments = require "cudacompat.base.arguments"
local causes = require "cudacompat.explain.causes"
local check = require "cudacompat.api.check"
local conclusion = require "cudacompat.explain.conclusion"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local log_notes = require "cudacompat.explain.log_notes"
local log_symptoms = require "cudacompat.explain.log_symptoms"
local overrides = require "cudacompat.snapshot.overrides"
local reader = require "cudacompat.explain.reader"
local rules = require "cudacompat.rules"

local evidence = lazy "cudacompat.explain.evidence"

local explain = {}

---@param symptoms cudacompat.Symptom[]
---@return boolean
local function is_about_build(symptoms)
  return lists.any(symptoms, function(symptom)
    return causes[symptom.causes:match "%S+"].build
  end)
end

---@param log string|file*
---@param options? cudacompat.StatedOptions
---@param command? string[] that printed the log
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function explain.run(log, options, command)
  arguments.check("explain", "the log", log, "bytes|file")
  options = check.read_options("explain", options)
  if options.env and options.snapshot then
    arguments.refuse("explain", "env applies to this machine, and cannot go with a saved snapshot")
  end
  local reading, problem = reader.read(log)
  if not reading then
    return nil, problem, "bad-input"
  end
  local is_examined = options.here or options.env ~= nil
  local base, message, code
  if is_examined then
    local is_build = options.goal == "build"
      or reading.notes.building
      or is_about_build(log_symptoms.settle(reading, {}))
    base, message, code = evidence.gather(reading.notes, options, is_build, command)
  else
    base, message, code = check.base(options)
  end
  if not base then
    return nil, message, code
  end
  local snapshot
  snapshot, message, code = overrides.apply(log_notes.snapshot(reading.notes, base, is_examined), options)
  if not snapshot then
    return nil, message, code
  end
  -- A message that only names its framework gives nothing to judge.
  snapshot.frameworks = snapshot.frameworks
    and lists.filter(snapshot.frameworks, function(framework)
      return options.framework or framework.version or framework.build or framework.cuda or framework.cubin
    end)
  snapshot.frameworks = snapshot.frameworks and snapshot.frameworks[1] and snapshot.frameworks
  local symptoms = log_symptoms.settle(reading, snapshot)
  local building = is_about_build(symptoms)
    or (snapshot.build or {}).headers and reading.notes.leads.headers[1]
  local report =
    rules.report(snapshot, { goal = options.goal or (building or options.compiler) and "build" or "run" })
  conclusion.draw(report, symptoms, {
    snapshot = snapshot,
    reading = reading,
    is_examined = is_examined,
    is_stated = is_examined or options.snapshot ~= nil,
    command = command,
  })
  for index, framework in ipairs(snapshot.frameworks or {}) do
    local is_given = options.framework or framework.path or lists.position(base.frameworks, framework)
    report.parts[index].known_from = not is_given and framework.cubin and "log"
      or report.parts[index].known_from
  end
  return report
end

return explain
