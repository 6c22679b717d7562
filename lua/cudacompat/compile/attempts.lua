-- What is tried, and in which order, until a source compiles. Each failure's log says what is worth trying next.
local headers = require "cudacompat.compile.headers"
local hints = require "cudacompat.compile.hints"
local kernel_names = require "cudacompat.compile.kernel_names"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local nvcc = require "cudacompat.compile.nvcc"
local orders = require "cudacompat.compile.orders"
local program = require "cudacompat.compile.program"
local ptx = require "cudacompat.compile.ptx"
local stand_ins = require "cudacompat.compile.stand_ins"
local type_probe = require "cudacompat.compile.type_probe"

local attempts = {}

local NAMES_FILE = nvcc.NAMES_FILE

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
  return lists.filter(job.chosen.nvrtc and amendments, function(amendment)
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
  return maps.merged(job, { request = request })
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
function attempts.errors_in(log)
  return (select(2, log:gsub("error[^\n]*", "")))
end

---@param log string
---@return boolean
local function involves_reader(log)
  return log:find(type_probe.FILE, 1, true) ~= nil
    or log:find "cudacompat_" ~= nil
    or log:find(NAMES_FILE, 1, true) ~= nil
end

---@param code string PTX
---@param names string[]
---@param log string
---@return string? problem with a name that is misspelt, or that several kernels have
local function misnaming(code, names, log)
  local kernels = kernel_names.apart(ptx.entries(code), {})
  local is_unknown = log:find '" is undefined'
    or log:find "has no member"
    or log:find "class or namespace name"
  for _, name in ipairs(names) do
    local _, problem, is_shared = kernel_names.find(kernels, name)
    if name:find "^[%w_:]+$" and problem and (is_shared or is_unknown) then
      return problem
    end
  end
end

---The user sees only what is theirs to mend.
---@param job cudacompat.Compilation
---@param failed string the log of a compile with our own code
---@return string? log nil if the fault is the reader's
---@return string? code "not-found" if it is only in the kernels' names
local function users_errors(job, failed)
  local output, log = program.compile_alone(job, {})
  if not output then
    return log, "compile-failed"
  end
  local problem = output.ptx and misnaming(output.ptx, job.kernels, failed)
  return problem or job.kernels[1] and select(2, program.compile_alone(job, job.kernels)), "not-found"
end

---@param job cudacompat.Compilation
---@return cudacompat.Output? output
---@return string? message
---@return string? code
function attempts.compile(job)
  local questions = program.questions_for(job)
  local attempt, best_log, is_readers_fault = { questions = 1 }, nil, false
  local best = attempt
  while questions[attempt.questions] do
    local tried = amended(job, attempt)
    local output, log, code = program.compile(tried, questions[attempt.questions])
    if code ~= "compile-failed" then
      return output and maps.merged(output, { order = tried ~= job and orders.new(tried) or nil }), log, code
    end
    ---@cast log string
    if not best_log or is_readers_fault or attempts.errors_in(log) < attempts.errors_in(best_log) then
      best, best_log = attempt, log
    end
    if job.chosen.nvrtc and not involves_reader(log) and hints.has_host_function(log) then
      return nil, log, code
    end
    local amendment = not is_readers_fault and amendment_after(job, attempt, log)
    if not amendment and not is_readers_fault then
      if not involves_reader(best_log) then
        return nil, best_log, code
      end
      local own, own_code = users_errors(amended(job, best), best_log)
      if own then
        return nil, own, own_code
      end
      is_readers_fault = true
    end
    attempt = amendment or maps.merged(best, { questions = best.questions + 1 })
  end
  return nil, best_log, "compile-failed"
end

---@param job cudacompat.Compilation
---@param expression string
---@return string? symbol
function attempts.symbol_of(job, expression)
  local attempt = { questions = 1 } ---@type cudacompat.Attempt?
  while attempt do
    local output, log = program.compile_alone(amended(job, attempt), { expression })
    if output then
      return output.symbols[1]
    end
    attempt = amendment_after(job, attempt, log or "")
  end
end

return attempts
