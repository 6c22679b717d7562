-- How compilers and linkers word a failure: in which file, and which header, name, symbol or library is lacking.
local lists = require "cudacompat.base.lists"

local compiler_errors = {}

---@class cudacompat.CompilerWording: cudacompat.Wording
---@field lacks "header"|"name"|"symbol"|"library"

local QUOTED_BEFORE = { "['\"]([^'\"]*)['\"]$" }

---gcc, clang, nvcc, NVRTC and MSVC; then GNU ld, lld, MSVC's link and cgo.
---@type cudacompat.CompilerWording[]
-- stylua: ignore
compiler_errors.wordings = {
  { ": No such file", lacks = "header", before = { "error:([%w_/.]+)$" }, left = { "^([%w_./]+)$" } },
  {
    "cannot open source file", "could not open source file", "Cannot open include file", lacks = "header",
    after = { "^:?([%w_/]+%.cuh)", "^:?([%w_/]+%.h)", "^:?(nv/target)" }, right = { "^:? ['\"]([^'\"]*)" },
  },
  { " file not found", lacks = "header", before = { "error:([%w_/]+%.h)$" }, left = QUOTED_BEFORE },
  { " is undefined", lacks = "name", before = { "identifier([%w_]+)$" } },

  { "undefined reference to ", lacks = "symbol", right = { "^[`'](.*)" } },
  { ": error: undefined symbol: ", "determine kind of name for c.", lacks = "symbol", right = { "^(.*)" } },
  { "unresolved external symbol ", lacks = "symbol", right = { '^"?(.*)' } },
  { "cannot find -l", "unable to find library -l", lacks = "library", right = { "^[%w_]+" } },
  { "LNK1181: cannot open input file", "LNK1104: cannot open file", lacks = "library", after = { "^([%w_]+%.lib)" } },
}

-- gcc and clang; nvcc; MSVC. Each gives the file and the message.
local diagnostics = {
  { "^(.-):%d+:%d*:? ?f?a?t?a?l? ?error: (.*)" },
  { "^(.-)%(%d+%): ?%a* ?error ?#?[%d%-d]*: (.*)", is_nvcc = true },
  { "^(.-)%([%d,]+%) ?: ?%a* ?error %l+%d+: (.*)" },
  { "^(.-)%([%d,]+%) ?: ?%a* ?error ?: (.*)", is_nvcc = true },
  { "^(%s*)fatal error: (%S+%.c?u?h:.*)" },
  { "^(%s*)error: ([\"'][%w_]+[\"'] %a* ?%a* ?%a*declared.*)" },
}

---@param line string in lower case
---@return { file: string, message: string, is_device_code: boolean }?
function compiler_errors.diagnostic_in(line)
  for _, form in ipairs(diagnostics) do
    local file, message = line:match(form[1])
    -- OpenCV and Meson word their errors as a compiler would.
    local is_at_run_time = file and (message:find "^cuda kernel" or message:find "^%(%-%d+[:)]")
    if file and not is_at_run_time and not file:find "meson%.build$" then
      return {
        file = file:gsub("\\+", "/"),
        message = message,
        is_device_code = form.is_nvcc or file:find "%.cuh?$" ~= nil,
      }
    end
  end
end

-- stylua: ignore
local cuda_headers = {
  "^cuda%.h", "^cuda_runtime", "^cuda_[bf][fp]%d", "^cuda_profiler_api", "^cuda_gl_interop", "^cuda/std/", "^cudnn", "^cublas",
  "^cufft", "^curand", "^cusolver", "^cusparse", "^cutensor%.", "^cupti", "^cufile%.", "^nccl%.", "^nvrtc%.", "^nvml%.",
  "^nvtoolsext", "^nvtx3/", "^nvjpeg%.", "^npp%l?%.", "^crt/", "^thrust/", "^cub/", "^nv/target", "^vector_types%.",
  "^device_launch_parameters",
}

---@param header string in lower case
---@return boolean
function compiler_errors.is_cuda_header(header)
  return lists.any(cuda_headers, function(pattern)
    return header:find(pattern)
  end)
end

return compiler_errors
