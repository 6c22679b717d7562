local common = require "cudacompat.cli.common"
local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local files = require "cudacompat.base.files"
local nvrtc = require "cudacompat.compile.nvrtc"
local output = require "cudacompat.cli.output"
local paths = require "cudacompat.base.paths"
local requests = require "cudacompat.compile.requests"

---@param options table the command's
---@param kind string "cubin" or "ptx"
---@return cudacompat.CompileOptions
local function for_compile(options, kind)
  local passed = common.passed(options, "file", "output", "define", "no_cache")
  passed.name, passed.cache, passed.defines =
    options.file == "-" and "stdin" or options.file, not options.no_cache, {}
  for _, definition in ipairs(options.define) do
    local name, value = definition:match "^([^=]*)=(.*)"
    passed.defines[name or definition] = value or true
  end
  passed.folder = options.file ~= "-" and (paths.folder(options.file) or ".") .. "/" or nil
  if kind == "ptx" and options.arch then -- every NVRTC can make that
    passed.arch = options.arch:gsub("^sm_", "compute_")
  end
  return passed
end

---@param options table
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
local function compile(options)
  local kind = options.output:match "%.(cubin)$" or options.output:match "%.(ptx)$"
  if not kind then
    return nil, "the output's name must end in .cubin or .ptx", "bad-input"
  elseif (core.real_path(options.output) or "") == core.real_path(options.file) then
    return nil, "the output would replace the source", "bad-input"
  end
  local source, problem = files.read(options.file, requests.LIMIT_MEGABYTES)
  if not source then
    return nil, problem, "bad-input"
  end
  local compiled, message, code = cuda.compile(source, for_compile(options, kind))
  if nvrtc.why_no_gpu() then
    output.note(nvrtc.why_no_gpu() --[[@as string]])
  end
  if not compiled then
    return nil, message, code
  elseif not compiled[kind] then
    local reason = options.arch
      and ("CUDA %s gives only PTX (%s) for %s"):format(
        (compiled.nvrtc or compiled.nvcc).version,
        compiled.target,
        options.arch
      )
    return nil,
      ("there is no cubin: %s"):format(reason or "name a target with --arch, such as sm_86"),
      "no-kernel-image"
  end
  problem = files.write(options.output, compiled[kind])
  return not problem and compiled or nil, problem, problem and "bad-input"
end

---@type cudacompat.Command
return {
  declare = function(parser)
    parser:argument("file", "CUDA C++ source; - is standard input.")
    parser:option("-o --output", "Ends in .cubin or .ptx."):argname("OUT"):count(1)
    parser:option("--arch", "A target such as sm_90, or a GPU. By default, this machine's first."):argname "A"
    parser:option("--compiler", "By default NVRTC, and nvcc where only that can."):choices { "nvrtc", "nvcc" }
    common.declare_nvrtc(parser)
    parser:option("-I --include", "A folder of headers."):argname("DIR"):count "*"
    parser:option("-D --define", "A macro."):argname("NAME[=VALUE]"):count "*"
    parser
      :option("--kernel", "A kernel or template instance, such as 'reduce<float>'.")
      :target("kernels")
      :argname("NAME")
      :count "*"
    parser
      :option("--option", "One of the compiler's own, as in --option=--use_fast_math.")
      :target("options")
      :argname("OPTION")
      :count "*"
    parser:flag("--no-cache", "Neither read nor write the cache.")
  end,

  run = function(options)
    local compiled, message, code = compile(options)
    if not compiled then
      return output.failure(message, code, options.json)
    elseif compiled.log:find "%S" then
      output.note((compiled.log:gsub("%s+$", "")))
    end
    if not options.arch or compiled.nvcc then
      output.note(
        ("compiled for %s%s"):format(compiled.target, compiled.nvcc and " with " .. compiled.nvcc.path or "")
      )
    end
    if options.json then
      output.json {
        output = options.output,
        target = compiled.target,
        compiler = compiled.compiler,
        nvrtc = compiled.nvrtc,
        nvcc = compiled.nvcc,
        cached = compiled.cached,
        kernels = compiled.kernels,
        log = compiled.log,
      }
    end
    return 0
  end,
}
