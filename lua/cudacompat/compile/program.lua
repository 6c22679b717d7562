-- Compiles a request with one NVRTC, and learns the types of its kernels and globals on the way.
local cache = require "cudacompat.compile.cache"
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local parameters = require "cudacompat.compile.parameters"
local ptx = require "cudacompat.compile.ptx"
local signatures = require "cudacompat.compile.signatures"
local stand_ins = require "cudacompat.compile.stand_ins"
local type_probe = require "cudacompat.compile.type_probe"
local types = require "cudacompat.compile.types"

local program = {}

-- In a source with none of these words, structs have C's plain layout.
local ALIGNING_WORDS = { "alignas", "__align__", "aligned", "align(", "pack(", "packed", "no_unique_address" }
local GRID_WORD = "this_grid"
local SPACES = { "__device__", "__constant__", "__managed__" }
local WORDS = lists.join(ALIGNING_WORDS, { GRID_WORD })

---What is to be described.
---@class cudacompat.Questions
---@field kernels string[]
---@field globals string[]
---@field are_guesses? boolean the globals may not exist
---@field reads_fields? boolean
---@field extra? string[] more expressions

---@class cudacompat.Compilation
---@field request cudacompat.Request
---@field chosen cudacompat.Choice

---@param job cudacompat.Compilation
---@return string[]
local function options_for(job)
  local request, release = job.request, job.chosen.nvrtc.release --[[@as string]]
  local options = { "--gpu-architecture=" .. job.chosen.target }
  if not request.has_standard then -- up to 11.8 it is C++03, which neither CUB nor the signature reader can use
    options[2] = core.satisfies(release, ">=11") and "--std=c++17" or "--std=c++14"
  end
  if request.lacks_int128 and core.os == "linux" and core.satisfies(release, ">=11.5") then
    options[#options + 1] = "--device-int128"
  end
  return lists.join(options, request.options)
end

---@param job cudacompat.Compilation
---@param fields? table more of the C side's request
---@param only_cached? boolean
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
local function run(job, fields, only_cached)
  local request, compiler = job.request, job.chosen.nvrtc
  local folder, limit = cache.place()
  folder = request.cacheable and limit > 0 and folder or nil
  if only_cached and not folder then
    return nil
  end
  fields = fields or {}
  local asked = {
    nvrtc = compiler.path,
    builtins = compiler.builtins,
    versions = compiler.versions,
    toolkit_folders = compiler.folders,
    source = request.source,
    name = request.name,
    folder = request.folder,
    implicit_macros = stand_ins.IMPLICIT_MACROS,
    options = options_for(job),
    given_names = request.given_names,
    given_texts = request.given_texts,
    stand_ins = request.stand_ins,
    user_folders = request.user_folders,
    words = WORDS,
    expressions = fields.expressions,
    before = fields.before,
    after = fields.after,
  }
  return core.compile(asked, folder, limit, only_cached)
end

---@param job cudacompat.Compilation
---@param questions cudacompat.Questions
---@param only_cached? boolean
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
local function ask(job, questions, only_cached)
  local expressions = lists.join(
    questions.kernels,
    lists.map(questions.kernels, type_probe.of_kernel),
    lists.map(questions.globals, type_probe.of_variable),
    questions.extra
  )
  local fields = { expressions = expressions }
  if expressions[1] then
    fields.before = type_probe.before(questions.reads_fields or false)
    fields.after = type_probe.after(questions.are_guesses and questions.globals or {})
  end
  local compiled, message, code = run(job, fields, only_cached)
  if compiled then
    compiled.questions = questions
  end
  return compiled, message, code
end

---Many times faster than gmatch on a long source, since the pattern is tried only where a plain search stops.
---@param source string
---@param space string such as "__device__"
---@return string[] declarations what follows each use of the space, up to a value or a body
local function declarations_in(source, space)
  local declarations = {}
  local _, last = source:find(space, 1, true)
  while last do
    declarations[#declarations + 1] = source:match("^([^;(){}=#]*)[;={]", last + 1)
    _, last = source:find(space, last + 1, true)
  end
  return declarations
end

---The names that look as if they were declared as globals. A right guess saves a second compile.
---@param request cudacompat.Request
---@return string[]
local function guessed_globals(request)
  local names = {}
  for _, space in ipairs(SPACES) do
    for _, declaration in ipairs(declarations_in(request.source, space)) do
      local declarators = declaration:gsub("%b<>", ""):gsub("%b[]", ""):gsub("struct%s*$", "") .. ","
      for name in declarators:gmatch "([%a_][%w_]*)%s*," do
        names[#names + 1] = name
      end
    end
  end
  return lists.unique(names)
end

---@param compiled cudacompat.Compiled
---@return table<string, string> item_names of the globals that were asked about and exist
local function types_of_globals(compiled)
  local questions, found = compiled.questions, {} ---@cast questions cudacompat.Questions
  for index, name in ipairs(questions.globals) do
    local type = signatures.read(compiled.symbols[2 * #questions.kernels + index], false)[1]
    found[name] = type and (types.item(type) or { name = "uint8" }).name
  end
  return found
end

---@param job cudacompat.Compilation
---@param compiled cudacompat.Compiled
---@return table<string, cudacompat.Global>
local function describe_globals(job, compiled)
  if compiled.ptx and not compiled.variables[1] then
    return {}
  end
  local found, symbols = types_of_globals(compiled), {}
  for index = 1, #compiled.variables, 2 do
    symbols[compiled.variables[index]] = compiled.variables[index + 1]
  end
  local missed = lists.filter(maps.sorted_keys(symbols), function(name)
    return not found[name]
  end)
  local again = missed[1] and ask(job, { kernels = {}, globals = missed })
  local globals = {}
  for name, type in pairs(maps.merged(found, again and types_of_globals(again))) do
    globals[name] = (symbols[name] or not compiled.ptx) and { symbol = symbols[name] or name, type = type }
      or nil
  end
  for _, name in ipairs(again and {} or missed) do
    globals[name] = { symbol = symbols[name], type = "uint8" }
  end
  return globals
end

---@param compiled cudacompat.Compiled
---@return table<string, cudacompat.KernelFacts>
local function describe_kernels(compiled)
  local names, kernels = compiled.questions.kernels, {}
  local may_be_moved = lists.any(compiled.words, function(word)
    return word ~= GRID_WORD
  end)
  for index, name in ipairs(names) do
    local symbol, list =
      compiled.symbols[index], signatures.read(compiled.symbols[#names + index], may_be_moved)
    kernels[name] = {
      symbol = symbol,
      signature = parameters.text(list),
      declaration = parameters.text(list, true),
      cooperation = compiled.reads_launch and ptx.cooperation(compiled.ptx, symbol) or nil,
    }
  end
  return kernels
end

---@param job cudacompat.Compilation
---@param kernels string[]
---@param with_globals boolean
---@return cudacompat.Questions[] questions the fullest first; some sources make an error of those
function program.questions_for(job, kernels, with_globals)
  local guesses = with_globals and guessed_globals(job.request) or {}
  local attempts = { { kernels = kernels, globals = guesses, are_guesses = true, reads_fields = true } }
  attempts[2] = guesses[1] and { kernels = kernels, globals = {}, reads_fields = true }
  attempts[#attempts + 1] = kernels[1] and { kernels = kernels, globals = {} }
  return attempts
end

---@param job cudacompat.Compilation
---@param compiled cudacompat.Compiled
---@param with_globals boolean
---@return cudacompat.Compiled
local function described(job, compiled, with_globals)
  local compiler = job.chosen.nvrtc
  compiled.target, compiled.nvrtc = job.chosen.target, { path = compiler.path, version = compiler.version }
  compiled.kernels = describe_kernels(compiled)
  compiled.globals = with_globals and describe_globals(job, compiled) or nil
  compiled.names_grid = compiled.lto and lists.position(compiled.words, GRID_WORD) and true
  compiled.relocatable = job.request.is_relocatable or nil
  compiled.questions, compiled.symbols, compiled.words = nil, nil, nil
  compiled.variables, compiled.reads_launch = nil, nil
  return compiled
end

---@param job cudacompat.Compilation
---@param questions cudacompat.Questions
---@param with_globals boolean
---@param only_cached? boolean
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
function program.compile(job, questions, with_globals, only_cached)
  local compiled, message, code = ask(job, questions, only_cached)
  return compiled and described(job, compiled, with_globals), message, code
end

---@param job cudacompat.Compilation
---@param kernels string[]
---@return string? log if the source, with no code of ours and only those names, does not compile
function program.own_errors(job, kernels)
  local compiled, log = run(job, { expressions = kernels })
  return not compiled and log or nil
end

---An instance of a variable template, whose name cannot be known before it is asked for.
---@param job cudacompat.Compilation
---@param name string such as "table<float>"
---@return cudacompat.Global?
function program.instance(job, name)
  local compiled = ask(job, { kernels = {}, globals = { (name:gsub("^::", "")) }, extra = { "&" .. name } })
  return compiled and { symbol = compiled.symbols[2], type = select(2, next(types_of_globals(compiled))) }
end

return program
