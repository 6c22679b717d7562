-- Runs a policy against saved machines and the decisions that are expected of it.
local arguments = require "cudacompat.base.arguments"
local evaluation = require "cudacompat.admission.evaluation"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"
local policy_file = require "cudacompat.policy.policy_file"

local cases = {}

---@alias cudacompat.CaseResult { name: string, passed: boolean, problem?: string, decision?: cudacompat.Decision }

local tests = policy_file.tests
local case_fields = {
  name = tests.text,
  snapshot = tests.text,
  inventory = tests.text,
  request = tests.table,
  expect = tests.action,
  code = tests.text,
}
local shape = { fields = { version = tests.number, cases = { each = { fields = case_fields } } } }

---@param policy cudacompat.Policy
---@param case table
---@param folder string that its paths are relative to
---@return string? problem
---@return cudacompat.Decision?
local function try(policy, case, folder)
  local subject = case.snapshot or case.inventory
  local function beside(path)
    local is_relative = path and not paths.is_absolute(path) and not path:find "\n"
    return is_relative and folder .. path or path
  end
  local request = maps.copy(case.request)
  request.script = type(request.script) == "string" and beside(request.script) or request.script
  local survived, decision, message = pcall(evaluation.evaluate, policy, beside(subject), request, true)
  if not survived or not decision then
    return message or arguments.refusal(decision) or tostring(decision)
  elseif not decision.action then
    return "a case has one script"
  end
  ---@cast decision cudacompat.Decision
  if decision.action ~= case.expect then
    return ("expected %s, and got %s"):format(case.expect or "nothing", decision.action), decision
  end
  local has_code = not case.code
    or lists.find(decision.reasons, function(reason)
      return reason.code == case.code
    end)
  return not has_code and ("expected the reason %s"):format(case.code) or nil, decision
end

---@param policy cudacompat.Policy
---@param path string
---@return cudacompat.CaseResult[]? results
---@return string? message
---@return string? code
function cases.run(policy, path)
  local read, problem = policy_file.read_as(path, shape)
  if not read or not (read.settings.cases or {})[1] then
    return nil, problem or path .. " has no cases", "bad-input"
  end
  local results = {}
  for index, case in ipairs(read.settings.cases) do
    local failure, decision = try(policy, case, path:match "^.*/" or "")
    results[index] =
      { name = case.name or ("case " .. index), passed = not failure, problem = failure, decision = decision }
  end
  return results
end

return cases
