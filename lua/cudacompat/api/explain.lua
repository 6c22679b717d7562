-- Diagnoses a log: its messages say what failed, and the rules, run on its facts, say why.
local arguments = require "cudacompat.base.arguments"
local causes = require "cudacompat.explain.causes"
local check = require "cudacompat.api.check"
local conclusion = require "cudacompat.explain.conclusion"
local lists = require "cudacompat.base.lists"
local log_notes = require "cudacompat.explain.log_notes"
local log_symptoms = require "cudacompat.explain.log_symptoms"
local overrides = require "cudacompat.snapshot.overrides"
local reader = require "cudacompat.explain.reader"
local rules = require "cudacompat.rules"

local explain = {}

---@param log string|file*
---@param options? cudacompat.StatedOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function explain.run(log, options)
  arguments.check("explain", "the log", log, "bytes|file")
  options = check.read_options("explain", options)
  if options.env and options.snapshot then
    arguments.refuse("explain", "env applies to this machine, and cannot go with a saved snapshot")
  end
  local base, message, code = check.base(options)
  if not base then
    return nil, message, code
  end
  local reading, problem = reader.read(log)
  if not reading then
    return nil, problem, "bad-input"
  end
  local snapshot
  snapshot, message, code = overrides.apply(log_notes.snapshot(reading.notes, base), options)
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
  local building = lists.find(symptoms, function(symptom)
    return causes[symptom.causes:match "%S+"].build
  end)
  local report =
    rules.report(snapshot, { goal = options.goal or (building or options.compiler) and "build" or "run" })
  conclusion.draw(
    report,
    symptoms,
    snapshot,
    reading.notes,
    (options.here or options.snapshot or options.env) ~= nil and symptoms[1] ~= nil
  )
  for index, framework in ipairs(snapshot.frameworks or {}) do
    local is_given = options.framework or framework.path or lists.position(base.frameworks, framework)
    report.parts[index].known_from = not is_given and framework.cubin and "log"
      or report.parts[index].known_from
  end
  return report
end

return explain
