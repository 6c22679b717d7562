-- Links relocatable code, LTO code and libraries into one cubin.
local arguments = require "cudacompat.base.arguments"
local cache = require "cudacompat.compile.cache"
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local linkers = require "cudacompat.compile.linkers"
local lists = require "cudacompat.base.lists"
local mangled = require "cudacompat.compile.mangled"
local maps = require "cudacompat.base.maps"
local nvrtc = require "cudacompat.compile.nvrtc"
local ptx = require "cudacompat.compile.ptx"
local results = require "cudacompat.compile.results"

local link = {}

local LIMIT_MEGABYTES = 2000
local RUNTIME_SYMBOL = "'_*cuda%u"

---@class cudacompat.LinkOptions: cudacompat.Places, cudacompat.Governed
---@field arch? string by default the inputs' own, or else the GPU's
---@field device? integer
---@field options? string[] nvJitLink's own
---@field cache? boolean

---@alias cudacompat.LinkInput { kind: string, name: string, bytes: string }

local allowed = {
  arch = "text",
  options = "texts",
  env = "path",
  toolkit = "path",
  device = "index",
  cache = "boolean",
  policy = "path|off",
}

---@param path string
---@return cudacompat.LinkInput? input
---@return string? message
local function read_file(path)
  local bytes, problem = files.read(path, LIMIT_MEGABYTES)
  local kind = bytes and results.kind_of(bytes)
  if not kind then
    return nil, problem or ("%s is no cubin, PTX, fatbin, LTO code, object or static library"):format(path)
  end
  return { kind = kind, name = path, bytes = bytes }
end

---@param given cudacompat.Compiled|string
---@param name string
---@return cudacompat.LinkInput? input
---@return string? message
local function input_of(given, name)
  if type(given) == "string" then
    local kind = results.kind_of(given)
    if kind then
      return { kind = kind, name = name, bytes = given }
    end
    arguments.check("link", name, given, "path")
    return read_file(given)
  elseif not given.relocatable then
    return nil, ("%s was not compiled with relocatable = true or lto = true"):format(name)
  end
  local kind = given.lto and "lto" or given.cubin and "cubin" or "ptx"
  return { kind = kind, name = name, bytes = given[kind] }
end

---The newest of the inputs' targets, since code does not link for an older GPU than its own.
---@param compiled cudacompat.Compiled[]
---@return string?
local function own_target(compiled)
  local ranked = lists.ranked(compiled, function(each)
    return -tonumber(each.target:match "%d+") - (each.target:find "[af]$" and 0.5 or 0)
  end)
  return ranked[1] and ranked[1].target
end

---@param compiled cudacompat.Compiled[]
---@param options cudacompat.LinkOptions
---@param job? cudacompat.CompileJob
---@return cudacompat.LinkJob? job
---@return string? message
---@return string? code
local function job_for(compiled, options, job)
  local own, problem = own_target(compiled), nil
  if not job and not options.arch then
    job, problem = nvrtc.local_job(options.device)
    if not job then
      return nil, problem, "no-gpu"
    end
  end
  local whole = maps.merged(job, { lto_majors = {} })
  if options.arch then
    whole.goal, problem = nvrtc.goal(options.arch)
  elseif own and (own:find "^sm_" or not whole.goal) then
    whole.goal = own
  end
  if not whole.goal then
    return nil, problem or 'there is no GPU, so name a target, such as arch = "sm_90"', "bad-input"
  end
  whole.goal = whole.goal:gsub("^compute_", "sm_")
  for _, each in ipairs(compiled) do
    local compiler = each.nvrtc or each.nvcc
    local release = compiler and compiler.version:match "^%d+%.%d+"
    if release and core.satisfies(release, ">" .. (whole.newest or "0")) then
      whole.newest = release
    end
    whole.lto_majors[#whole.lto_majors + 1] = each.lto and release and release:match "^%d+"
  end
  return whole
end

---@param linker cudacompat.Linker
---@param inputs cudacompat.LinkInput[]
---@param flags string[]
---@param options cudacompat.LinkOptions
---@return cudacompat.Compiled? linked
---@return string? message
---@return string? code
local function run(linker, inputs, flags, options)
  local folder, limit = cache.place()
  local request = {
    library = linker.path,
    version = linker.version,
    inputs = inputs,
    options = lists.join({ "-arch=" .. linker.target }, flags, options.options),
  }
  return core.link(request, options.cache ~= false and limit > 0 and folder or nil, limit)
end

---Each symbol gets its C++ name beside it.
---@param log string
---@return string
local function with_names(log)
  local named = log:gsub("'(_Z[%w_]+)'", function(symbol)
    local name = mangled.read(symbol).name
    return name ~= symbol and ("'%s' (%s)"):format(symbol, name) or nil
  end)
  return named:sub(1, named:find "%S%s*$")
end

---Some releases of nvJitLink only print these faults, or print them and go on, so the PTX is asked.
---@param given (cudacompat.Compiled|string)[]
---@return string[] undefined by any of the compiled inputs
---@return string? clash
local function symbols_across(given)
  local definer, wanted = {}, {}
  for index, each in ipairs(given) do
    local code = type(each) == "table" and each.ptx or ""
    for _, symbol in ipairs(ptx.exported(code)) do
      if definer[symbol] then
        return {}, ("'%s' is defined in both input %d and input %d"):format(symbol, definer[symbol], index)
      end
      definer[symbol] = index
    end
    wanted = lists.join(wanted, ptx.undefined(code))
  end
  return lists.filter(lists.unique(wanted), function(symbol)
    return not definer[symbol]
  end)
end

---Links, with the device runtime if that is called.
---@param linker cudacompat.Linker
---@param inputs cudacompat.LinkInput[] gets the device runtime
---@param undefined string[]
---@param options cudacompat.LinkOptions
---@return cudacompat.Compiled? linked
---@return string? message
---@return string? code
local function run_with_runtime(linker, inputs, undefined, options)
  local flags = lists.present(lists.any(inputs, function(input)
    return input.kind == "lto"
  end) and "-lto")
  local listed = undefined[1] and "'" .. table.concat(undefined, "', '") .. "'" or ""
  local linked, message, code
  if not listed:find(RUNTIME_SYMBOL) then
    linked, message, code = run(linker, inputs, flags, options)
  end
  if not linked and (message or listed):find(RUNTIME_SYMBOL) then
    inputs[#inputs + 1] = linker.runtime and read_file(linker.runtime)
    linked, message, code = run(linker, inputs, flags, options)
  end
  if code ~= "link-failed" or not message then
    return linked, message, code
  elseif undefined[1] and not message:find "'" then
    message = ("%s\nNo compiled input defines %s."):format(message, listed)
  end
  if message:find(RUNTIME_SYMBOL) and not linker.runtime then
    message = message
      .. "\nThe device runtime, libcudadevrt.a, is not installed beside a CUDA runtime of this release."
  end
  return nil, with_names(message), code
end

---@param given (cudacompat.Compiled|string)[]
---@param options cudacompat.LinkOptions
---@param gpu_job? cudacompat.CompileJob for the GPU and driver at hand
---@return cudacompat.Compiled? linked
---@return string? message
---@return string? code
function link.build(given, options, gpu_job)
  local inputs, compiled = {}, {}
  local job, linker, linked, message, code
  for index, each in ipairs(given) do
    inputs[index], message = input_of(each, "input " .. index)
    if not inputs[index] then
      return nil, message, "bad-input"
    end
    compiled[#compiled + 1] = type(each) == "table" and each or nil
  end
  local undefined, clash = symbols_across(given)
  if clash then
    return nil, with_names(clash), "link-failed"
  end
  job, message, code = job_for(compiled, options, gpu_job)
  if job then
    linker, message, code = linkers.choose(options, job)
  end
  if linker then
    linked, message, code = run_with_runtime(linker, inputs, undefined, options)
  end
  if not linker or not linked then
    return nil, message, code
  end

  linked.target, linked.nvjitlink = linker.target, { path = linker.path, version = linker.version }
  linked.kernels, linked.globals, linked.types, linked.notes = {}, {}, {}, nil
  local texts = {}
  for _, each in ipairs(compiled) do
    for _, field in ipairs { "compiler", "nvrtc", "nvcc" } do
      linked[field] = linked[field] or each[field]
    end
    for _, field in ipairs { "kernels", "globals", "types" } do
      linked[field] = maps.merged(linked[field], each[field])
    end
    local optimised = each.has_demands and run(linker, inputs, { "-lto", "-ptx" }, options)
    texts[#texts + 1] = (optimised or each).ptx
  end
  local demands_of = ptx.demands(table.concat(texts, "\n"))
  for name, kernel in pairs(linked.kernels) do
    linked.kernels[name] = maps.merged(kernel, demands_of(kernel.symbol))
  end
  return linked
end

---@param inputs (cudacompat.Compiled|string)[]
---@param options? cudacompat.LinkOptions
---@return cudacompat.Compiled? linked
---@return string? message
---@return string? code
function link.link(inputs, options)
  arguments.check("link", "the inputs", inputs, "sequence")
  if not inputs[1] then
    arguments.refuse(
      "link",
      "the inputs must be a list of cuda.compile's results and files, with one at least"
    )
  end
  for index, input in ipairs(inputs) do
    if type(input) ~= "string" then
      results.check("link", "input " .. index, input)
    end
  end
  return link.build(inputs, arguments.options("link", options, allowed))
end

return link
