-- Sources for nvcc lean on things that NVRTC lacks. Those are made up for only after a compile has failed, since
-- source that is written for NVRTC may declare the same names itself.
local headers = require "cudacompat.kernels.headers"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local program = require "cudacompat.kernels.program"
local stand_ins = require "cudacompat.kernels.stand_ins"

local like_nvcc = {}

-- nvcc includes some of C's headers in every program.
local PRELUDE = [[
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#define register
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
]] .. stand_ins.SYSTEM_TYPES

local SIGNS_OF_WANT = { '" is undefined', "namespace", "more than one instance", '"register"' }

---@param job cudacompat.Compilation
---@return cudacompat.Compilation
local function with_prelude(job)
  local request = maps.merged(job.request, {
    source = PRELUDE .. job.request.source,
    header_names = lists.join(job.request.header_names),
    header_texts = lists.join(job.request.header_texts),
  })
  headers.add_standard(request)
  return { request = request, chosen = job.chosen }
end

---@param job cudacompat.Compilation
---@return cudacompat.Compilation[]
local function amendments_of(job)
  local amended = { with_prelude(job) }
  -- Such a source most often includes <algorithm> and the like for its host code alone.
  if job.request.source:find "using%s+namespace%s+std" then
    amended[2] = with_prelude(job)
    headers.drop_those_with_math(amended[2].request)
  end
  return amended
end

---@param log string
---@return boolean
local function may_be_amended(log)
  return lists.any(SIGNS_OF_WANT, function(sign)
    return log:find(sign, 1, true)
  end)
end

---@param log string?
---@return integer
local function errors_in(log)
  return (select(2, (log or ""):gsub("error[^\n]*", "")))
end

---@param job cudacompat.Compilation
---@param kernels string[]
---@param with_globals boolean
---@return cudacompat.Compiled? compiled
---@return string? message the log with the fewest errors
---@return string? code
---@return cudacompat.Compilation job that it came from
function like_nvcc.compile(job, kernels, with_globals)
  local compiled = program.cached(job, kernels, with_globals)
  if compiled then
    return compiled, nil, nil, job
  end
  local amendments = amendments_of(job)
  for _, amended in ipairs(amendments) do -- failures are not cached, so they must not come before a hit
    compiled = program.cached(amended, kernels, with_globals)
    if compiled then
      return compiled, nil, nil, amended
    end
  end
  local message, code
  compiled, message, code = program.compile(job, kernels, with_globals)
  if code ~= "compile-failed" or not may_be_amended(message or "") then
    return compiled, message, code, job
  end
  for _, amended in ipairs(amendments) do
    local again, log, failure = program.compile(amended, kernels, with_globals)
    if again then
      return again, nil, nil, amended
    elseif failure == code and errors_in(log) < errors_in(message) then
      message = log
    end
  end
  return nil, message, code, job
end

return like_nvcc
