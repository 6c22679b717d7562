-- What is tried, and in which order, until a source compiles. Each failure's log says what is worth trying next.
local headers = require "cudacompat.compile.headers"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local program = require "cudacompat.compile.program"
local stand_ins = require "cudacompat.compile.stand_ins"
local type_probe = require "cudacompat.compile.type_probe"

local attempts = {}

local NAMES_FILE = "__nv_name_map" -- where NVRTC reports on the names that it was asked for

---@class cudacompat.Attempt: cudacompat.HeaderChoices
---@field prelude? boolean with what nvcc declares unasked
---@field own_complex? boolean
---@field questions integer which of them to ask

---@param log string
---@return boolean
local function lacks_prelude(log)
  for name in log:gmatch 'identifier "([%w_]+)" is undefined' do
    if stand_ins.is_in_prelude(name) then
      return true
    end
  end
  return lists.any(
    { 'namespace "std"', "namespace name", "more than one instance", '"register"' },
    function(sign)
      return log:find(sign, 1, true)
    end
  )
end

---@class cudacompat.Amendment
---@field name string the field of an attempt that turns it on
---@field is_wanted fun(log: string, attempt: cudacompat.Attempt): any
---@field needs? string a pattern, without which in the source it is never tried
---@field option? string

local USING_STD = "using%s+namespace%s+std"

-- Source that is written for NVRTC may declare such names itself, so each addition waits until a log asks.
---@type cudacompat.Amendment[]
local amendments = {
  {
    name = "long_long",
    option = "-DCUDACOMPAT_LONG_LONG",
    is_wanted = function(log)
      return log:find 'invalid redeclaration of type name "[%w_:]*int[%w_]*_t"'
    end,
  },
  {
    name = "own_complex",
    needs = USING_STD,
    option = "-DCUDACOMPAT_OWN_COMPLEX",
    is_wanted = function(log)
      return log:find '"complex" is ambiguous'
    end,
  },
  { name = "prelude", is_wanted = lacks_prelude },
  -- Such a source most often includes <algorithm> and the like for its host code alone.
  {
    name = "without_math",
    needs = USING_STD,
    is_wanted = function(log, attempt)
      return attempt.prelude and lacks_prelude(log)
    end,
  },
}

---@param job cudacompat.Compilation
---@return cudacompat.Amendment[]
local function amendments_for(job)
  return lists.filter(amendments, function(amendment)
    return not amendment.needs or job.request.source:find(amendment.needs)
  end)
end

---@param job cudacompat.Compilation
---@param attempt cudacompat.Attempt
---@return cudacompat.Compilation
local function amended(job, attempt)
  local options = lists.filter_map(amendments, function(amendment)
    return attempt[amendment.name] and amendment.option
  end)
  if not attempt.prelude and not options[1] then
    return job
  end
  local request = maps.merged(job.request, { stand_ins = headers.stand_ins_for(job.request, attempt) })
  request.source = (attempt.prelude and stand_ins.PRELUDE or "") .. request.source
  request.options = lists.join(request.options, options)
  return { request = request, chosen = job.chosen }
end

---@param job cudacompat.Compilation
---@param attempt cudacompat.Attempt
---@param log string
---@return cudacompat.Attempt? next
local function amendment_after(job, attempt, log)
  local wanted = lists.find(amendments_for(job), function(amendment)
    return not attempt[amendment.name] and amendment.is_wanted(log, attempt)
  end)
  return wanted and maps.merged(attempt, { [wanted.name] = true })
end

---@param log string
---@return integer
local function errors_in(log)
  return (select(2, log:gsub("error[^\n]*", "")))
end

---@param log string
---@return boolean
local function involves_reader(log)
  return log:find(type_probe.FILE, 1, true) ~= nil
    or log:find "cudacompat_" ~= nil
    or log:find(NAMES_FILE, 1, true) ~= nil
end

---The user sees only what is theirs to mend.
---@param job cudacompat.Compilation
---@param kernels string[]
---@return string? log nil if the fault is the reader's
local function users_errors(job, kernels)
  local log = program.own_errors(job, kernels)
  local has_both = log
    and log:find(NAMES_FILE, 1, true)
    and ("\n" .. log):gsub("\n" .. NAMES_FILE .. "[^\n]*", ""):find "%): error"
  return has_both and program.own_errors(job, {}) or log
end

---Failures are not cached, so every attempt is looked for before any is made.
---@param job cudacompat.Compilation
---@param questions cudacompat.Questions[]
---@param with_globals boolean
---@return cudacompat.Compiled?
---@return cudacompat.Compilation?
local function from_cache(job, questions, with_globals)
  local pending = { { last = 0 } }
  for _, choices in ipairs(pending) do
    local tried = amended(job, choices)
    for _, asked in ipairs(questions) do
      local compiled = program.compile(tried, asked, with_globals, true)
      if compiled then
        return compiled, tried
      end
    end
    for index, amendment in ipairs(amendments_for(job)) do
      pending[#pending + 1] = index > choices.last
          and maps.merged(choices, { [amendment.name] = true, last = index })
        or nil
    end
  end
end

---@param job cudacompat.Compilation
---@param kernels string[]
---@param with_globals boolean
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
---@return cudacompat.Compilation job that it came from
function attempts.compile(job, kernels, with_globals)
  local questions = program.questions_for(job, kernels, with_globals)
  local cached, its_job = from_cache(job, job.request.cacheable and questions or {}, with_globals)
  if cached then
    return cached, nil, nil, its_job --[[@as cudacompat.Compilation]]
  end
  local attempt, best_log, is_readers_fault = { questions = 1 }, nil, false
  local best = attempt
  while questions[attempt.questions] do
    local tried = amended(job, attempt)
    local compiled, log, code = program.compile(tried, questions[attempt.questions], with_globals)
    if code ~= "compile-failed" then
      return compiled, log, code, tried
    end
    ---@cast log string
    if not best_log or is_readers_fault or errors_in(log) < errors_in(best_log) then
      best, best_log = attempt, log
    end
    local amendment = not is_readers_fault and amendment_after(job, attempt, log)
    if not amendment and not is_readers_fault then
      local own = not involves_reader(best_log) and best_log or users_errors(amended(job, best), kernels)
      if own then
        return nil, own, code, job
      end
      is_readers_fault = true
    end
    attempt = amendment or maps.merged(best, { questions = best.questions + 1 })
  end
  return nil,
    "the kernels' signatures cannot be read; that needs C++11 or later:\n" .. best_log,
    "compile-failed",
    job
end

return attempts
