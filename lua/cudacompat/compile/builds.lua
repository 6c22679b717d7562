-- Compiles a source with NVRTC, or with nvcc where only that can, by way of the cache.
local arguments = require "cudacompat.base.arguments"
local cache = require "cudacompat.compile.cache"
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local notes = require "cudacompat.compile.notes"
local nvrtc = require "cudacompat.compile.nvrtc"
local orders = require "cudacompat.compile.orders"
local requests = require "cudacompat.compile.requests"

local attempts = lazy "cudacompat.compile.attempts"
local hints = lazy "cudacompat.compile.hints"
local kernel_names = lazy "cudacompat.compile.kernel_names"
local nvcc_choice = lazy "cudacompat.compile.nvcc_choice"

local builds = {}

-- The cache has this for a source that NVRTC failed on and nvcc took, so that the failure is not repeated.
local LEFT_TO_NVCC = "nvcc"

-- With this warning, an older NVRTC leaves an anonymous struct out of the one around it.
local DROPPED_STRUCT = "declaration does not declare anything"

---@alias cudacompat.CompilerUsed { path: string, version: string }

---@class cudacompat.Compiled: cudacompat.Description
---@field ptx? string
---@field cubin? string absent for a compute_ target
---@field lto? string intermediate code, in place of both
---@field relocatable? boolean
---@field log string the compiler's warnings
---@field target string
---@field compiler? "nvrtc"|"nvcc"
---@field nvrtc? cudacompat.CompilerUsed
---@field nvcc? cudacompat.CompilerUsed
---@field nvjitlink? cudacompat.CompilerUsed
---@field cached boolean
---@field image? string internal

---@class cudacompat.BuildOutcome
---@field job? cudacompat.Compilation
---@field output? cudacompat.Output
---@field message? string
---@field code? string

---@param job cudacompat.Compilation
---@param make fun(job: cudacompat.Compilation): cudacompat.Output?, string?, string?
---@return cudacompat.BuildOutcome
local function cached(job, make)
  local folder, limit = cache.place()
  local order = orders.new(job)
  order.expressions =
    lists.join(job.kernels, { job.interest.only_named and "only" or job.interest.pointees and "all" or "" })
  local output, message, code = core.cached(
    order,
    job.request.cacheable and limit > 0 and folder or nil,
    limit,
    function()
      return make(job)
    end
  )
  return { job = job, output = output, message = message, code = code }
end

---Calls `work` with a job that has a folder for nvcc's files, if it is nvcc's.
---@generic T
---@param job cudacompat.Compilation
---@param work fun(job: cudacompat.Compilation): T?, string?, string?
---@return T? result
---@return string? message
---@return string? code
function builds.in_workshop(job, work)
  if not job.chosen.nvcc then
    return work(job)
  end
  local folder, problem = core.temporary_folder()
  if not folder then
    return nil, problem, "nvcc-failed"
  end
  local survived, result, message, code = pcall(work, maps.merged(job, { workshop = folder.path }))
  folder.close()
  if not survived then
    error(result, 0)
  end
  return result, message, code
end

---@param job cudacompat.Compilation
---@return cudacompat.Output? output
---@return string? message
---@return string? code
local function compile(job)
  return builds.in_workshop(job, attempts.compile)
end

---@param outcome cudacompat.BuildOutcome that has an output
---@return cudacompat.Compiled
local function result_of(outcome)
  local job, compiled = outcome.job, outcome.output
  ---@cast job cudacompat.Compilation
  ---@cast compiled any
  local name = job.chosen.nvcc and "nvcc" or "nvrtc"
  notes.read(compiled.notes, compiled)
  compiled.notes, compiled.target, compiled.relocatable =
    nil, job.chosen.target, job.request.is_relocatable or nil
  compiled.compiler, compiled[name] =
    name, { path = job.chosen[name].path, version = job.chosen[name].version }
  return compiled
end

---With the compiler that the job has chosen.
---@param job cudacompat.Compilation
---@return cudacompat.Compiled? compiled
---@return string? message
function builds.again(job)
  local outcome = cached(job, compile)
  return outcome.output and result_of(outcome), outcome.message
end

---@param task cudacompat.Compilation with no compiler yet
---@param options cudacompat.CompileOptions
---@param goal cudacompat.CompileJob
---@return cudacompat.BuildOutcome outcome with no job if no nvcc suits
local function with_nvcc(task, options, goal)
  local chosen, message, code = nvcc_choice.choose(options, goal)
  return chosen and cached(maps.merged(task, { chosen = chosen }), compile)
    or { message = message, code = code }
end

---One compiler's errors: nvcc's where NVRTC stumbled over what it never takes.
---@param own cudacompat.BuildOutcome NVRTC's
---@param other cudacompat.BuildOutcome nvcc's
---@return cudacompat.BuildOutcome
local function likelier(own, other)
  local needs_nvcc = hints.why_nvcc(own.message or "")
  if not other.job then
    local advice = needs_nvcc and ("\n%s; but %s"):format(needs_nvcc, other.message)
    return maps.merged(own, { message = own.message .. (advice or "") })
  end
  local header = own.message:match 'open source file "([^"]*)"'
  if header and other.message:find(header .. ": No such file", 1, true) then
    return own
  end
  local is_shorter = other.code == "compile-failed"
    and attempts.errors_in(other.message) < attempts.errors_in(own.message)
  return (needs_nvcc or other.code == "not-found" or is_shorter and not other.message:find "nvcc fatal")
      and other
    or own
end

---@param task cudacompat.Compilation with no compiler yet
---@param options cudacompat.CompileOptions
---@param goal cudacompat.CompileJob
---@return cudacompat.BuildOutcome
local function with_either(task, options, goal)
  local may_use_nvcc = not options.compiler and not options.nvrtc
  local choices, message, code = nvrtc.choices(options, goal)
  local outcome, other = { message = message, code = code }, nil
  local function compile_or_leave(job)
    local output, log, failure = compile(job)
    local is_beyond_nvrtc = failure == "compile-failed" or output and output.log:find(DROPPED_STRUCT, 1, true)
    other = may_use_nvcc and is_beyond_nvrtc and with_nvcc(task, options, goal) or nil
    return other and other.output and { log = "", notes = { LEFT_TO_NVCC } } or output, log, failure
  end
  for _, chosen in ipairs(choices or {}) do
    task.chosen = chosen
    outcome = cached(task, compile_or_leave)
    if outcome.output and outcome.output.notes[1] == LEFT_TO_NVCC then
      other = other or may_use_nvcc and with_nvcc(task, options, goal) or {}
      if other.output then
        return other
      end
      outcome.output, outcome.message, outcome.code = compile(task)
    end
    if outcome.output or outcome.code == "not-found" then
      return outcome
    elseif outcome.code == "compile-failed" then -- any other failure is this NVRTC's, and the next may do
      return may_use_nvcc and other and likelier(outcome, other) or outcome
    end
  end
  other = may_use_nvcc and code ~= "policy-failed" and code ~= "bad-input" and with_nvcc(task, options, goal)
    or {}
  return other.job and other or { message = outcome.message, code = outcome.code }
end

---@param caller string the public function's name
---@param source string
---@param options cudacompat.CompileOptions
---@param goal cudacompat.CompileJob for the GPU and driver at hand; `options.arch` outranks its goal
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
---@return cudacompat.Compilation? compilation
function builds.build(caller, source, options, goal)
  local names = lists.unique(options.kernels)
  for _, name in ipairs(names) do
    if not name:find "%S" or name:find "[\r\n]" then
      arguments.refuse(caller, "a kernel's name must be a C++ name on one line")
    end
  end
  if options.compiler == "nvcc" and options.nvrtc then
    arguments.refuse(caller, "the option nvrtc names a library, and the compiler is to be nvcc")
  end
  local request, message, code = requests.new(caller, source, options)
  if not request then
    return nil, message, code
  end
  goal.headers, goal.needs_lto = request.toolkit_headers, options.lto
  if options.arch then
    goal.goal, message = nvrtc.goal(options.arch)
    if not goal.goal then
      return nil, message, "bad-input"
    end
  end

  local kernels = lists.filter(names, function(name)
    return kernel_names.is_expression(name)
  end)
  local interest = { only_named = caller == "kernel" and kernels[1] ~= nil, pointees = caller == "compile" }
  local task = { request = request, kernels = kernels, interest = interest }
  local outcome = (options.compiler == "nvcc" and with_nvcc or with_either)(task, options, goal)
  if outcome.output then
    return result_of(outcome), nil, nil, outcome.job
  elseif outcome.job and (outcome.code == "compile-failed" or outcome.code == "not-found") then
    return nil, hints.added_to(outcome.message, outcome.job), "compile-failed"
  end
  return nil, outcome.message, outcome.code
end

---@param source string
---@param options? cudacompat.CompileOptions
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
function builds.compile(source, options)
  options = arguments.options("compile", options, requests.options)
  ---@type cudacompat.CompileJob?, string?
  local goal, problem = {}, nil
  if not options.arch then
    goal, problem = nvrtc.local_job(options.device)
  end
  if not goal then
    return nil, problem, "no-gpu"
  end
  local compiled, message, code = builds.build("compile", source, options, goal)
  if not compiled then
    return nil, message, code
  end
  return compiled
end

return builds
