-- Modules: source that is compiled for a GPU, or code that is ready, with its kernels and globals.
local arguments = require "cudacompat.base.arguments"
local buffers = require "cudacompat.launch.buffers"
local contexts = require "cudacompat.launch.contexts"
local core = require "cudacompat.base.core"
local link = require "cudacompat.compile.link"
local maps = require "cudacompat.base.maps"
local nvrtc = require "cudacompat.compile.nvrtc"
local parameters = require "cudacompat.compile.parameters"
local program = require "cudacompat.compile.program"
local ptx = require "cudacompat.compile.ptx"
local requests = require "cudacompat.compile.requests"
local results = require "cudacompat.compile.results"
local suggest = require "cudacompat.base.suggest"

local modules = {}

---@class cudacompat.ModuleOptions: cudacompat.CompileOptions
---@field signatures? table<string, string> by symbol; the code is then a cubin, PTX or a fatbin

---@class cudacompat.KernelOptions: cudacompat.CompileOptions
---@field signature? string the code is then a cubin, PTX or a fatbin

---@class cudacompat.Module
---@field log string the compiler's warnings
---@field ptx? string
---@field package handle cudacompat.Handle
---@field package kernels table<string, cudacompat.KernelFacts>
---@field package globals table<string, cudacompat.Global>
---@field package compilation? cudacompat.Compilation
---@field package naming_option string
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

---@param caller string
---@param symbol string
---@param signature string
---@return cudacompat.Type[]
local function parsed(caller, symbol, signature)
  local list, unreadable = parameters.parse(signature)
  if not list then
    arguments.refuse(
      caller,
      "in the signature of %s, '%s' is no parameter; write such as float *x, int n, void * or struct(12)",
      symbol,
      unreadable
    )
  end
  return list --[[@as cudacompat.Type[] ]]
end

---@param module cudacompat.Module
---@param name string
---@param owns_module? boolean
---@return cudacompat.Kernel? kernel
---@return string? message
---@return string? code
local function open_kernel(module, name, owns_module)
  local kernel = module.kernels[name]
  if not kernel then
    local hint = suggest.hint(name, maps.sorted_keys(module.kernels))
    local caller = owns_module and "kernel" or "module"
    arguments.refuse(caller, "'%s' is not listed in the option %s%s", name, module.naming_option, hint)
  end
  local list = parsed("module", name, kernel.declaration)
  local shapes, bytes = parameters.shapes(list)
  local options =
    { declared = not module.compilation, owns_module = owns_module, cooperation = kernel.cooperation }
  return core.kernel(module.handle, kernel.symbol, name, shapes, options, #list, bytes)
end

---@param name string
---@return cudacompat.Kernel? kernel
---@return string? message
---@return string? code
function Module:kernel(name)
  arguments.check("module", "the kernel's name", name, "text")
  return open_kernel(self, name)
end

---A buffer over a __device__ or __constant__ variable.
---@param name string
---@param type? string by default the variable's own; bytes for a struct, or in a ready image
---@return cudacompat.Buffer? buffer
---@return string? message
---@return string? code
function Module:global(name, type)
  arguments.check("module", "the global's name", name, "path")
  local item = type ~= nil and buffers.item("module", type)
  local plain = name:gsub("%s*::%s*", "::"):gsub("^::", "")
  if self.compilation and not self.globals[plain] and name:find "<" then
    self.globals[plain] = program.instance(self.compilation, name)
  end
  local variable = self.globals[plain] or { symbol = name, type = "uint8" }
  return core.global(self.handle, variable.symbol, item or buffers.item("module", variable.type))
end

arguments.guard_methods("module", Module)

---@param caller string
---@param declared table?
---@param code string? PTX
---@return table<string, cudacompat.KernelFacts>
local function declared_kernels(caller, declared, code)
  local kernels = {}
  for symbol, signature in pairs(declared or {}) do
    arguments.check(caller, "a kernel's symbol", symbol, "path")
    arguments.check(caller, "the signature of " .. symbol, signature, "text")
    parsed(caller, symbol, signature)
    kernels[symbol] =
      { symbol = symbol, declaration = signature, cooperation = code and ptx.cooperation(code, symbol) }
  end
  return kernels
end

---@param caller string
---@param code string|cudacompat.Compiled
---@param options cudacompat.ModuleOptions
---@return cudacompat.Compiled? ready nil if the code is source
local function ready_code(caller, code, options)
  local is_text = type(code) == "string"
  local kind = is_text and results.kind_of(code --[[@as string]])
  if is_text and not options.signatures then
    if kind then
      local option = caller == "kernel" and "signature" or "signatures"
      arguments.refuse(caller, "a cubin, PTX or fatbin needs the option %s", option)
    end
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
  local ready = is_text and { log = "", image = code, ptx = kind == "ptx" and code or nil } or maps.copy(code)
  ready.kernels = maps.merged(ready.kernels, declared_kernels(caller, options.signatures, ready.ptx))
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
  local is_readable = compiled.nvrtc
    and job.ceiling
    and core.driver_reads_ptx(job.ceiling, compiled.nvrtc.version)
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
    compiled, message, failure, compilation = nvrtc.build(caller, code --[[@as string]], options, job)
    if not compiled then
      return nil, message, failure
    end
  end
  local module = {
    log = compiled.log,
    ptx = compiled.ptx,
    compilation = compilation,
    naming_option = type(code) == "string" and options.signatures and "signatures" or "kernels",
  }
  if compiled.relocatable then
    compiled, message, failure = linked(compiled, options, job)
    if not compiled then
      return nil, message, failure
    end
  end
  module.kernels, module.globals = compiled.kernels, maps.copy(compiled.globals)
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
    or type(code) == "string" and { kernels = { name } }
  local module, message, failure =
    load("kernel", code, maps.merged(maps.without(options, "signature"), naming))
  if not module then
    return nil, message, failure
  end
  return open_kernel(module, name, true)
end

return modules
