-- One run of a compiler, which also tells the types of the kernels and globals that it is asked about.
local core = require "cudacompat.base.core"
local debug_builds = require "cudacompat.compile.debug_builds"
local descriptions = require "cudacompat.compile.descriptions"
local guesses = require "cudacompat.compile.guesses"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local notes = require "cudacompat.compile.notes"
local nvcc = require "cudacompat.compile.nvcc"
local orders = require "cudacompat.compile.orders"
local signatures = require "cudacompat.compile.signatures"
local type_probe = require "cudacompat.compile.type_probe"

local program = {}

---What the compiler is asked beside the source.
---@class cudacompat.Questions
---@field kernels string[] whose symbols are wanted
---@field probes? boolean their types are wanted too
---@field guessed_kernels string[]
---@field guessed_variables string[]

---@param job cudacompat.Compilation
---@param order cudacompat.Order
---@return cudacompat.Output? output
---@return string? message
---@return string? code
local function run(job, order)
  if job.chosen.nvcc then
    return nvcc.compile(job, order)
  end
  return core.compile(order)
end

---@param job cudacompat.Compilation
---@param questions cudacompat.Questions
---@return cudacompat.Order
local function order_for(job, questions)
  local order = orders.new(job)
  order.expressions = lists.join(
    questions.kernels,
    lists.map(questions.probes and questions.kernels, type_probe.of_kernel),
    lists.map(questions.guessed_variables, type_probe.of_variable)
  )
  for index in ipairs(questions.guessed_kernels) do
    order.expressions[#order.expressions + 1] = type_probe.of_guessed_kernel(index)
  end
  if questions.probes and order.expressions[1] then
    order.before, order.after =
      type_probe.BEFORE, type_probe.after(questions.guessed_variables, questions.guessed_kernels)
  end
  return order
end

---@param output cudacompat.Output
---@param questions cudacompat.Questions
---@return cudacompat.Told
local function answers_in(output, questions)
  local answers, taken = { ptx = output.ptx, symbols = {}, kernels = {}, variables = {} }, 0
  local function next_symbol()
    taken = taken + 1
    return output.symbols[taken]
  end
  for _, name in ipairs(questions.kernels) do
    answers.symbols[name] = next_symbol()
  end
  for _, name in ipairs(questions.probes and questions.kernels or {}) do
    answers.kernels[name] = signatures.read(next_symbol())
  end
  for _, name in ipairs(questions.guessed_variables) do
    answers.variables[name] = (signatures.read(next_symbol()) or {})[1]
  end
  for _, name in ipairs(questions.guessed_kernels) do
    answers.kernels[name] = signatures.read(next_symbol())
  end
  return answers
end

---@param job cudacompat.Compilation
---@param kernels table<string, string> C++ names, by symbol
---@return string? ptx with debug information
local function compile_for_debugging(job, kernels)
  for _, order in ipairs(debug_builds.orders(job, kernels)) do
    local output = run(job, order)
    if output then
      return output.ptx
    end
  end
end

---@param job cudacompat.Compilation
---@return cudacompat.Questions[] questions the fullest first; some sources make an error of those
function program.questions_for(job)
  local bare = { kernels = job.kernels, guessed_kernels = {}, guessed_variables = {} }
  local probing, variables, kernels = maps.merged(bare, { probes = true }), {}, {}
  if not job.interest.only_named then
    variables, kernels = guesses.names_in(job.request.source)
  end
  kernels = lists.filter(kernels, function(name)
    return not lists.position(job.kernels, name)
  end)
  local guessing = maps.merged(probing, { guessed_kernels = kernels, guessed_variables = variables })
  return lists.present((variables[1] or kernels[1]) and guessing, job.kernels[1] and probing, bare)
end

---@param job cudacompat.Compilation
---@param questions cudacompat.Questions
---@return cudacompat.Output? output with its notes
---@return string? message
---@return string? code
function program.compile(job, questions)
  local output, message, code = run(job, order_for(job, questions))
  if not output then
    return nil, message, code
  end
  output.notes = notes.of(descriptions.make(answers_in(output, questions), job.interest, function(kernels)
    return compile_for_debugging(job, kernels)
  end))
  return output
end

---The source with no code of ours.
---@param job cudacompat.Compilation
---@param expressions string[]
---@return cudacompat.Output? output
---@return string? log
function program.compile_alone(job, expressions)
  return run(job, maps.merged(orders.new(job), { expressions = expressions }))
end

return program
