-- Every rule, in the order in which they run, with the facts that it needs. A rule is called only where those are
-- there, and does not check for them again. Its module is loaded only then, since loading takes longer than running.
local lists = require "cudacompat.base.lists"

local rule_list = {}

---@class cudacompat.RuleEntry
---@field [1] string its module, under rules/
---@field [2] string its name there
---@field needs? string[] paths in the snapshot, or from "question"; "a|b" is either. A list needs one item that has it.
---@field not_for? "run"|"build" a goal that it has no say in

---@type cudacompat.RuleEntry[]
-- stylua: ignore
rule_list.entries = {
  { "gpu",              "presence" },
  { "platform",         "processor",          needs = { "question.built_on" } },
  { "gpu",              "masking",            needs = { "variables.CUDA_VISIBLE_DEVICES" } },
  { "gpu",              "fabric",             needs = { "driver.failure" } },
  { "gpu",              "compute_mode",       needs = { "gpus.prohibited" } },
  { "driver.libraries", "stubs",              needs = { "driver_libraries|driver.failure" } },
  { "driver.libraries", "management_library", needs = { "driver_libraries", "kernel_module.version" } },
  { "driver.startup",   "startup" },
  { "versions",         "agreement",          needs = { "toolkits" } },
  { "versions",         "gaps" },
  { "toolkit",          "empty_toolkit",      needs = { "toolkits", "empty_choices" } },
  { "toolkit",          "absence",            needs = { "toolkits", "question.whole_machine" } },
  { "toolkit",          "stale_variables",    needs = { "toolkits", "empty_choices" } },
  { "toolkit",          "completeness",       needs = { "toolkits.components" } },
  { "toolkit",          "build_headers",      needs = { "build.headers" }, not_for = "run" },
  { "toolkit",          "damage",             needs = { "toolkits.damaged" } },
  { "toolkit",          "ambiguity",          needs = { "toolkits", "picks" } },
  { "libraries",        "links",              needs = { "toolkits.links" } },
  { "libraries",        "builtins",           needs = { "toolkits.builtins" } },
  { "libraries",        "trial_compile",      needs = { "toolkits.trial.error" } },
  { "libraries",        "untrusted",          needs = { "toolkits.untrusted" } },
  { "compiler",         "toolchain",          not_for = "run" },
  { "compiler",         "integration",        not_for = "run" },
  { "frameworks",       "builds",             needs = { "frameworks" } },
  { "requirement_lines", "lines",              needs = { "remarks" } },
  { "containers",       "refusal",            needs = { "remarks" } },
  { "python.importing", "importing",          needs = { "packages" } },
  { "python.opened_libraries", "opened",            needs = { "packages.links" } },
  { "python.run_time_compilers", "compilers",       needs = { "packages.compiles" } },
  { "python.framework_needs", "needs",              needs = { "frameworks" } },
  { "python.framework_needs", "cudnn_gpus",         needs = { "toolkits.components.cudnn" } },
  { "python.framework_needs", "majors",             needs = { "frameworks.path" } },
  { "python.framework_needs", "extension_majors",   needs = { "frameworks", "binaries" } },
  { "binaries",         "code",               needs = { "binaries" } },
  { "binaries",         "damage",             needs = { "binaries.problem" } },
  { "binaries",         "libraries",          needs = { "binaries.program" } },
  { "binaries",         "absence",            needs = { "binaries", "question.inspecting" } },
}

---@param value any
---@param path string
---@return boolean
local function has(value, path)
  if path == "" or not value then
    return value and true or false
  elseif value[1] then
    return lists.any(value, function(item)
      return has(item, path)
    end)
  end
  local key, rest = path:match "^([^.]*)%.?(.*)"
  return has(value[key], rest)
end

---@param need string
---@param snapshot cudacompat.Snapshot
---@param question cudacompat.Question
---@return boolean
local function is_met(need, snapshot, question)
  for path in need:gmatch "[^|]+" do
    local of_question = path:match "^question%.(.*)"
    if has(of_question and question or snapshot, of_question or path) then
      return true
    end
  end
  return false
end

---@param entry cudacompat.RuleEntry
---@param snapshot cudacompat.Snapshot
---@param question cudacompat.Question
---@return boolean
local function applies(entry, snapshot, question)
  for _, need in ipairs(entry.needs or {}) do
    if not is_met(need, snapshot, question) then
      return false
    end
  end
  return not entry.not_for or entry.not_for ~= question.goal
end

---@param snapshot cudacompat.Snapshot
---@param question cudacompat.Question
---@return cudacompat.Rule[] rules that have what they need
function rule_list.rules_for(snapshot, question)
  return lists.filter_map(rule_list.entries, function(entry)
    return applies(entry, snapshot, question) and require("cudacompat.rules." .. entry[1])[entry[2]]
  end)
end

return rule_list
