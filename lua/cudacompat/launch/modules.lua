-- Modules: source that is compiled for a GPU, or code that is ready, with its kernels and globals.
local arguments = require "cudacompat.base.arguments"
local builds = require "cudacompat.compile.builds"
local contexts = require "cudacompat.launch.contexts"
local core = require "cudacompat.base.core"
local declarations = require "cudacompat.compile.declarations"
local images = require "cudacompat.launch.images"
local items = require "cudacompat.launch.items"
local kernel_names = require "cudacompat.compile.kernel_names"
local link = require "cudacompat.compile.link"
local lists = require "cudacompat.base.lists"
local mangled = require "cudacompat.compile.mangled"
local maps = require "cudacompat.base.maps"
local ptx = require "cudacompat.compile.ptx"
local requests = require "cudacompat.compile.requests"
local results = require "cudacompat.compile.results"
local shapes = require "cudacompat.launch.shapes"
local source_questions = require "cudacompat.launch.source_questions"
local suggest = require "cudacompat.base.suggest"

local modules = {}

---@class cudacompat.ModuleOptions: cudacompat.CompileOptions
---@field signatures? table<string, string> by kernel; the code is then a cubin, PTX or a fatbin

---@class cudacompat.KernelOptions: cudacompat.CompileOptions
---@field signature? string the code is then a cubin, PTX or a fatbin

---@class cudacompat.Module
---@field log string the compiler's warnings
---@field ptx? string
---@field compiler? "nvrtc"|"nvcc"
---@field package handle cudacompat.Handle
---@field package holds cudacompat.Description
---@field package compilation? cudacompat.Compilation
---@field package is_image boolean its bytes came from elsewhere
local Module = {}
Module.__index = Module

function Module:close()
  self.handle:close()
end
Module.__close = Module.close

---@return integer
function Module:device()
  return self.handle:device()
end

---@return { name: string, symbol: string, signature: string? }[]
function Module:kernels()
  arguments.check_handle("module", self.handle, self.handle.device)
  return lists.map(maps.sorted_keys(self.holds.kernels), function(name)
    local kernel = self.holds.kernels[name]
    return { name = name, symbol = kernel.symbol, signature = kernel.signature }
  end)
end

---@return string
function Module:__tostring()
  local is_open, device = pcall(self.handle.device, self.handle)
  local names = maps.sorted_keys(self.holds.kernels)
  local held = #names == 1 and names[1] or ("%d kernels"):format(#names)
  return ("cudacompat.module (%s)"):format(is_open and ("%s, on GPU %d"):format(held, device) or "closed")
end

---A compressed fatbin shows no kernels, so there any symbol is worth asking the driver for.
---@param kernels table<string, cudacompat.KernelFacts>
---@param name string
---@param is_image boolean
---@return cudacompat.KernelFacts? kernel
---@return string? problem
local function find_kernel(kernels, name, is_image)
  local kernel, problem = kernel_names.find(kernels, name)
  return kernel or is_image and not next(kernels) and images.facts_of(name) or nil, problem
end

---@param module cudacompat.Module
---@param name string
---@param owns_module? boolean
---@return cudacompat.Kernel? kernel
---@return string? message
---@return string? code
local function open_kernel(module, name, owns_module)
  local caller = owns_module and "kernel" or "module"
  local kernel, problem = find_kernel(module.holds.kernels, name, module.is_image)
  if not kernel then
    return arguments.refuse(caller, "%s", problem)
  elseif not kernel.declaration then
    local option = owns_module and "signature" or "signatures"
    arguments.refuse(
      caller,
      "the symbol %s does not tell its parameters, so it needs the option %s",
      kernel.symbol,
      option
    )
  end
  local list = images.parsed("module", name, kernel.declaration)
  problem = module.is_image and images.contradiction(kernel.symbol, list) or nil
  if problem then
    return nil, problem, "bad-input"
  end
  local flat, bytes = shapes.of_parameters(list)
  local options = maps.merged(kernel, { declared = not module.compilation, owns_module = owns_module })
  return core.kernel(module.handle, kernel.symbol, name, flat, options, #list, bytes)
end

---@param name string
---@return cudacompat.Kernel? kernel
---@return string? message
---@return string? code
function Module:kernel(name)
  arguments.check("module", "the kernel's name", name, "text")
  return open_kernel(self, name)
end

---@param module cudacompat.Module
---@param name string
---@return cudacompat.Global?
local function find_global(module, name)
  local globals = module.holds.globals
  local found = globals[name:gsub("%s*::%s*", "::"):gsub("^::", "")]
  local symbol = not found
      and module.compilation
      and name:find "<"
      and source_questions.symbol(module.compilation, name)
    or nil
  for _, global in pairs(symbol and globals or {}) do
    found = mangled.without_file(global.symbol) == mangled.without_file(symbol or "") and global or found
  end
  return found
end

---A buffer over a __device__ or __constant__ variable.
---@param name string
---@param type? string|cudacompat.StructType by default the variable's own; bytes in a ready image
---@return cudacompat.Buffer? buffer
---@return string? message
---@return string? code
function Module:global(name, type)
  arguments.check("module", "the global's name", name, "path")
  local item = type ~= nil and items.of("module", type)
  local variable = find_global(self, name) or { symbol = name, type = "uint8" }
  local buffer, message, code = core.global(
    self.handle,
    variable.symbol,
    item or items.of("module", variable.declaration or variable.type)
  )
  if not buffer then
    local hint = suggest.hint(name:match "[^:]*$", maps.sorted_keys(self.holds.globals), function(whole)
      return core.lower(whole:match "[^:]*$")
    end)
    return nil, message .. (code == "not-found" and hint or ""), code
  end
  return buffer
end

---A type of the source's, as cuda.buffer takes it.
---@param name string
---@return cudacompat.StructType|string
function Module:type(name)
  arguments.check_handle("module", self.handle, self.handle.device)
  arguments.check("module", "the type's name", name, "path")
  if name:find "[\r\n;{}#]" then
    arguments.refuse("module", "a type's name must be a C++ name on one line")
  end
  local known = self.holds.types
  local spelling = self.compilation and source_questions.type(self.compilation, name)
    or known[name:match "[^:]*$"]
  if type(spelling) ~= "string" then
    local hint = suggest.hint(name, maps.sorted_keys(known))
    local where = self.compilation and "the source has no type"
      or "no kernel or global of this code uses the type"
    arguments.refuse("module", "%s '%s'%s", where, name, hint)
  end
  local item = items.of("module", spelling)
  return item.type or item.name
end

arguments.guard_methods("module", Module)

---@param caller string
---@param ready cudacompat.Compiled
---@param declared table? signatures, by kernel
local function declare_kernels(caller, ready, declared)
  local found = ready.kernels
  ready.kernels = maps.copy(found)
  for name, signature in pairs(declared or {}) do
    arguments.check(caller, "a kernel's symbol", name, "path")
    arguments.check(caller, "the signature of " .. name, signature, "text")
    local list, kernel = images.parsed(caller, name, signature), kernel_names.find(found, name)
    local key = lists.find(maps.sorted_keys(found), function(each)
      return found[each] == kernel
    end)
    local own = { declaration = signature, signature = declarations.signature(list) }
    ready.kernels[key or name] = maps.merged(kernel or { symbol = name }, own)
  end
end

---@param caller string
---@param code string|cudacompat.Compiled
---@param options cudacompat.ModuleOptions
---@return cudacompat.Compiled? ready nil if the code is source
local function ready_code(caller, code, options)
  local is_text = type(code) == "string"
  local kind = is_text and results.kind_of(code --[[@as string]]) or nil
  if is_text and not kind and not options.signatures then
    return nil
  elseif not is_text then
    results.check(caller, "the code", code)
  end
  for name in pairs(options) do
    if name ~= "signatures" and name ~= "device" then
      arguments.refuse(caller, "%s is for source, and this code is compiled already", name)
    end
  end
  ---@cast code any
  local ready = is_text
      and {
        log = "",
        image = code,
        ptx = kind == "ptx" and code or nil,
        kernels = images.kernels_in(code, kind),
      }
    or maps.copy(code)
  declare_kernels(caller, ready, options.signatures)
  return ready
end

---@param compiled cudacompat.Compiled
---@param options cudacompat.ModuleOptions
---@param job cudacompat.CompileJob
---@return cudacompat.Compiled? loadable
---@return string? message
---@return string? code
local function linked(compiled, options, job)
  local places =
    { env = options.env, toolkit = options.toolkit, cache = options.cache, policy = options.policy }
  local whole, message, code = link.build({ compiled }, places, job)
  local lacks_nothing = compiled.ptx and not ptx.undefined(compiled.ptx)[1]
  local compiler = compiled.nvrtc or compiled.nvcc
  local is_readable = compiler and job.ceiling and core.driver_reads_ptx(job.ceiling, compiler.version)
  if not whole and code ~= "link-failed" and lacks_nothing and is_readable then
    return maps.without(compiled, "cubin") -- the driver finishes PTX by itself, and takes no unlinked cubin
  end
  return whole, message, code
end

---@param caller string
---@param code string|cudacompat.Compiled
---@param options cudacompat.ModuleOptions
---@return cudacompat.Module? module
---@return string? message
---@return string? code
local function load(caller, code, options)
  local compiled, compilation = ready_code(caller, code, options), nil
  local gpu, message, failure = contexts.open(options.device)
  if not gpu then
    return nil, message, failure
  end
  local job = { goal = gpu.capability, ceiling = gpu.ceiling }
  if not compiled then
    compiled, message, failure, compilation = builds.build(caller, code --[[@as string]], options, job)
    if not compiled then
      return nil, message, failure
    end
  end
  local module = {
    log = compiled.log,
    ptx = compiled.ptx,
    compilation = compilation,
    compiler = compiled.compiler,
    is_image = compiled.image ~= nil,
  }
  if compiled.relocatable then
    compiled, message, failure = linked(compiled, options, job)
    if not compiled then
      return nil, message, failure
    end
  end
  module.holds =
    { kernels = compiled.kernels, globals = compiled.globals or {}, types = compiled.types or {} }
  module.handle, message, failure =
    contexts.make(core.module, options.device, compiled.image or compiled.cubin or compiled.ptx)
  if not module.handle then
    return nil, message, failure
  end
  return (setmetatable(module, Module))
end

local module_options = maps.merged(requests.options, { signatures = "table" })
local kernel_options = maps.merged(maps.without(requests.options, "kernels"), { signature = "text" })

---@param code string|cudacompat.Compiled
---@param options? cudacompat.ModuleOptions
---@return cudacompat.Module? module
---@return string? message
---@return string? code
function modules.new(code, options)
  return load("module", code, arguments.options("module", options, module_options))
end

---@param code string|cudacompat.Compiled
---@param name string
---@param options? cudacompat.KernelOptions
---@return cudacompat.Kernel? kernel
---@return string? message
---@return string? code
function modules.kernel(code, name, options)
  arguments.check("kernel", "the name", name, "path")
  options = arguments.options("kernel", options, kernel_options)
  local naming = options.signature and { signatures = { [name] = options.signature } }
    or type(code) == "string" and not results.kind_of(code) and { kernels = { name } }
  local module, message, failure =
    load("kernel", code, maps.merged(maps.without(options, "signature"), naming))
  if not module then
    return nil, message, failure
  end
  return open_kernel(module, name, true)
end

return modules
