-- Compiled code as callers hand it back: as bytes, or as what compile or link returned.
local arguments = require "cudacompat.base.arguments"

local results = {}

local CUDA_MACHINE = "\190\0"

local by_magic = {
  ["\80\237\85\186"] = "fatbin",
  ["\237\67\78\127"] = "lto",
  ["BC\192\222"] = "lto",
  ["!<ar"] = "archive",
}

---@param bytes string
---@return "cubin"|"ptx"|"fatbin"|"lto"|"object"|"archive"|nil
function results.kind_of(bytes)
  local start = bytes:sub(1, 4096)
  if start:find "^\127ELF" then
    return start:sub(19, 20) == CUDA_MACHINE and "cubin" or "object"
  elseif start:find "^\100\134.%z" then -- COFF, for x86-64
    return "object"
  end
  return by_magic[start:sub(1, 4)] or start:find "%f[^\n%z]%.version %d" and "ptx"
end

---@param value any
---@param fields string[]
---@return boolean
local function has_texts(value, fields)
  for _, field in ipairs(fields) do
    if type(value) ~= "table" or type(value[field]) ~= "string" then
      return false
    end
  end
  return true
end

---@param map any
---@param fields string[]
---@return boolean
local function all_have_texts(map, fields)
  for name, value in pairs(type(map) == "table" and map or { false }) do
    if type(name) ~= "string" or not has_texts(value, fields) then
      return false
    end
  end
  return true
end

---@param caller string
---@param what string
---@param result any
function results.check(caller, what, result)
  local is_result = has_texts(result, { "target", "log" }) and result.target:find "^%l+_%d+[af]?$"
  is_result = is_result and type(result.lto or result.cubin or result.ptx) == "string"
  is_result = is_result and all_have_texts(result.kernels, { "symbol", "declaration" })
  is_result = is_result and all_have_texts(result.globals or {}, { "symbol", "type" })
  local compiler = is_result and (result.nvrtc or result.nvcc)
  is_result = is_result and type(result.types or {}) == "table"
  if not is_result or compiler and not has_texts(compiler, { "version" }) then
    arguments.refuse(
      caller,
      "%s must be a string, or what cuda.compile or cuda.link returned, not %s",
      what,
      type(result)
    )
  end
end

return results
