-- Asks the driver, in this process or in the probe, and reads its answers into tables.
local core = require "cudacompat.base.core"
local drivers = require "cudacompat.data.drivers"
local facts = require "cudacompat.model.facts"
local maps = require "cudacompat.base.maps"

local driver_query = {}

---@class cudacompat.Failure
---@field call string the driver's function, or "dlopen"
---@field code? integer its CUresult
---@field error? string
---@field finding? string its code, from a trial compile
---@field stage? "compile"|"run" how far that had come
---@field ending? "timed-out"|"killed"|"exited"|"not-started" if the probe did not finish

---@class cudacompat.Answers
---@field path? string
---@field max_cuda? string
---@field failure? cudacompat.Failure
---@field devices table[] with their attributes as fields

-- Starting a driver for many GPUs with no persistence daemon takes several seconds.
driver_query.TIME_LIMIT = 20

local texts = { name = true, capability = true, uuid = true, pci = true }

---@param words string[] keys and values in turn
---@return cudacompat.Answers answers
---@return cudacompat.Failure? unfinished the call that never returned
local function read(words)
  local answers, progress, device = { devices = {} }, { call = "dlopen" }, nil
  for index = 1, #words - 1, 2 do
    local key, value = words[index], words[index + 1]
    if key == "done" then
      return answers
    elseif key == "call" or key == "stage" or key == "finding" then
      progress[key] = value
    elseif key == "error_code" then
      progress.code = tonumber(value)
    elseif key == "error" then
      answers.failure = maps.merged(progress, { error = value })
    elseif key == "path" then
      answers.path = value
    elseif key == "max_cuda" then
      local number = tonumber(value) or 0
      answers.max_cuda = number > 0 and facts.release_numbered(number) or nil
    elseif key == "index" then
      device = { index = tonumber(value) }
      table.insert(answers.devices, device)
    elseif device and key == "prohibited" then
      device.prohibited = true
    elseif device then
      device[key] = key == "pci" and core.lower(value) or texts[key] and value or tonumber(value)
    end
  end
  return answers, { call = progress.call, stage = progress.stage }
end

---@return cudacompat.Binding binding the files that could be the driver's library
function driver_query.library()
  return core.resolve(drivers.libraries[core.os].cuda)
end

---Opening a stub would pin it for the whole process, and opening a truncated file raises SIGBUS.
---@return cudacompat.Answers? refusal
local function refuse_bad_library()
  local bound = driver_query.library().candidates[1]
  if bound and bound.via and bound.problem then
    return { devices = {}, failure = { call = "dlopen", error = ("%s %s"):format(bound.path, bound.problem) } }
  end
end

---@return cudacompat.Answers
function driver_query.driver()
  return refuse_bad_library() or read(core.query_driver())
end

---@param arguments string[]
---@param seconds number
---@param without? string
---@return cudacompat.Answers
local function run_probe(arguments, seconds, without)
  local words, ending, reason = core.probe(arguments, seconds, without)
  local answers, unfinished = read(words)
  if unfinished then
    local waited = ending == "timed-out" and ("no answer in %.3g s"):format(seconds)
    answers.failure =
      maps.merged(unfinished, { ending = ending, error = reason or waited or "the process ended" })
  end
  return answers
end

---@param attributes string[]
---@param seconds? number with which the probe is asked
---@return cudacompat.Answers
function driver_query.devices(attributes, seconds)
  if seconds then
    return refuse_bad_library() or run_probe({ table.concat(attributes, ",") }, seconds)
  end
  return refuse_bad_library() or read(core.query_devices(attributes))
end

---@param seconds? number
---@param without? string a variable to hide from the driver
---@return cudacompat.Answers
function driver_query.probe(seconds, without)
  return run_probe({}, seconds or driver_query.TIME_LIMIT, without)
end

---Has the probe compile a kernel, and run it if a GPU is given.
---@param nvrtc cudacompat.Nvrtc
---@param target string
---@param seconds? number
---@param gpu? integer
---@return cudacompat.Failure?
function driver_query.trial(nvrtc, target, seconds, gpu)
  return run_probe(
    { nvrtc.path, nvrtc.builtins, target, gpu and ("%d"):format(gpu) },
    seconds or driver_query.TIME_LIMIT
  ).failure
end

return driver_query
