-- nvcc includes some of C's headers in every program, and sources lean on that. Here they are added only after a
-- compile has failed for want of a name, since source that is written for NVRTC may declare the same names itself.
local headers = require "cudacompat.kernels.headers"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local program = require "cudacompat.kernels.program"

local like_nvcc = {}

local PRELUDE = [[
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong; typedef ptrdiff_t ssize_t;
]]

local SIGNS_OF_WANT = { '" is undefined', "namespace", 'overloaded function "pow"' }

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

---@param log string
---@return boolean
local function wants_a_name(log)
  return lists.any(SIGNS_OF_WANT, function(sign)
    return log:find(sign, 1, true)
  end)
end

---@param log string
---@return integer
local function errors_in(log)
  return (select(2, log:gsub("error[^\n]*", "")))
end

---@param job cudacompat.Compilation
---@param kernels string[]
---@param with_globals boolean
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
---@return cudacompat.Compilation job that it came from
function like_nvcc.compile(job, kernels, with_globals)
  local compiled = program.cached(job, kernels, with_globals)
  if compiled then
    return compiled, nil, nil, job
  end
  local fuller = with_prelude(job)
  compiled = program.cached(fuller, kernels, with_globals) -- failures are not cached, so this comes first
  if compiled then
    return compiled, nil, nil, fuller
  end
  local message, code
  compiled, message, code = program.compile(job, kernels, with_globals)
  if code ~= "compile-failed" or not wants_a_name(message or "") then
    return compiled, message, code, job
  end
  local again, fuller_message, fuller_code = program.compile(fuller, kernels, with_globals)
  if again then
    return again, nil, nil, fuller
  end
  local is_nearer = fuller_code == code and errors_in(fuller_message or "") < errors_in(message or "")
  return nil, is_nearer and fuller_message or message, code, job
end

return like_nvcc
