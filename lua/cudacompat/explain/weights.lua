-- What the facts say for and against each cause. They overrule the order in which a message lists its causes.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local lists = require "cudacompat.base.lists"

local weights = {}

---@class cudacompat.Situation
---@field snapshot cudacompat.Snapshot
---@field notes cudacompat.Notes
---@field ceiling? string the driver's
---@field framework cudacompat.KnownFramework|{}
---@field cuda? string that the program was built with, as far as is known

---@alias cudacompat.Sign fun(situation: cudacompat.Situation): any

---@param name string
---@return cudacompat.Sign
local function noted(name)
  return function(situation)
    return situation.notes[name]
  end
end

---@type cudacompat.Sign
local function has_driver(situation)
  return situation.ceiling
end

---@type cudacompat.Sign
local function driver_runs_its_major(situation)
  return situation.ceiling
    and situation.cuda
    and not facts.older(situation.ceiling, situation.cuda:match "^%d+")
end

---@type cudacompat.Sign
local function driver_runs_all_of_it(situation)
  return situation.ceiling
    and facts.release(situation.cuda)
    and core.satisfies(situation.cuda, "<=" .. situation.ceiling)
end

---By a cause's key, or else its code. `instead` takes its place where it is ruled out and no other cause is left.
---@type table<string, { ruled_out?: cudacompat.Sign, likely?: cudacompat.Sign, unlikely?: cudacompat.Sign, instead?: string }>
local signs = {
  ["no-gpu"] = {
    ruled_out = function(situation)
      return facts.has_gpu(situation.snapshot)
    end,
    likely = noted "other_vendor",
  },
  ["driver-too-old"] = { ruled_out = driver_runs_its_major, instead = "library-shadowed/driver" },
  ["driver-too-old/call"] = { ruled_out = driver_runs_all_of_it, instead = "program-too-old" },
  ["ptx-too-new"] = { unlikely = driver_runs_all_of_it },
  ["framework-cpu-only"] = {
    ruled_out = function(situation)
      return situation.framework.cuda
    end,
  },
  ["no-toolkit"] = { ruled_out = noted "toolkit", instead = "toolkit-ambiguous/unfound" },
  ["driver-stub-loaded"] = { likely = noted "stubs" },
  ["gpus-hidden"] = { likely = noted "masked" },
  ["driver-missing"] = { unlikely = has_driver },
  ["out-of-memory"] = { unlikely = noted "roomy" },
  ["forked"] = { likely = noted "forks" },
  ["driver-failed/uvm"] = {
    ruled_out = function(situation)
      local host = facts.host(situation.snapshot)
      return host.os == "windows" or host.platform == "wsl"
    end,
    instead = "driver-failed",
  },
}

-- The rules find each of these wherever it holds on a machine that has been examined.
-- stylua: ignore
local EXAMINABLE = lists.words [[
  driver-stub-loaded compat-driver-misused driver-dropped-gpu driver-library-mismatch driver-missing driver-needs-reload
  gpus-hidden no-gpu driver-failed framework-cpu-only host-compiler-missing
]]

---What the machine shows outranks the order of a message's causes.
---@param keys string[]
---@param ruled cudacompat.Finding[] of the machine on which the message was printed, root cause first
---@return string[] keys only the one that the machine shows, or else those that it could not have shown
function weights.narrowed(keys, ruled)
  for _, finding in ipairs(keys[2] and ruled or {}) do
    local shown = lists.find(keys, function(key)
      return key:match "^[^/]*" == finding.code
    end)
    local is_noted_only = finding.severity == "info"
      and finding.code ~= "no-gpu"
      and finding.code ~= "framework-cpu-only"
    if shown and not is_noted_only and finding.code ~= "toolkit-ambiguous" then
      return { shown }
    end
  end
  local left = lists.filter(keys, function(key)
    return not lists.position(EXAMINABLE, key)
  end)
  return left[1] and left or keys
end

---A message's causes, without any that the facts rule out. Causes that the facts point to come first.
---@param causes string
---@param snapshot cudacompat.Snapshot
---@param notes cudacompat.Notes
---@return string[] keys
function weights.plausible(causes, snapshot, notes)
  local framework = snapshot.frameworks and frameworks.of(snapshot)[1] or {}
  local situation =
    { snapshot = snapshot, notes = notes, ceiling = facts.ceiling(snapshot), framework = framework }
  situation.cuda = framework.cuda
    or not snapshot.frameworks and (facts.toolkits_in_use(snapshot)[1] or {}).version
    or nil
  local function shows(key, name)
    local sign = (signs[key] or signs[key:match "^[^/]*"] or {})[name]
    return sign and sign(situation)
  end
  local keys = lists.words(causes)
  local left = lists.filter(keys, function(key)
    return not shows(key, "ruled_out")
  end)
  if not left[1] then
    return { (signs[keys[1]] or {}).instead or keys[1] }
  end
  return lists.ranked(left, function(key)
    return shows(key, "likely") and -1 or shows(key, "unlikely") and 1 or 0
  end)
end

return weights
