-- Reads the types out of the symbols that the reader's expressions give.
local type_probe = require "cudacompat.compile.type_probe"
local types = require "cudacompat.compile.types"

local signatures = {}

---@alias cudacompat.NextNumber fun(): string?

---@param kind string
---@param size integer
---@return cudacompat.Type?
local function scalar_of(kind, size)
  if kind == "int" or kind == "uint" then
    return types.scalar(kind .. 8 * size)
  end
  return kind == "void" and types.VOID or types.scalar(kind == "float" and size == 8 and "double" or kind)
end

---@param next_number cudacompat.NextNumber
---@return cudacompat.Type|false|nil type false for a name that was a wrong guess
local function read_type(next_number)
  local kind = type_probe.kinds[tonumber(next_number() or "")]
  if not kind then
    return nil
  end
  local count, size, alignment = tonumber(next_number()), tonumber(next_number()), tonumber(next_number())
  ---@cast count integer
  ---@cast size integer
  if kind == "struct" then
    return { kind = "struct", size = size, alignment = alignment }
  elseif count == 0 then
    return kind ~= "absent" and scalar_of(kind, size)
  end
  local part = read_type(next_number) --[[@as cudacompat.Type]]
  if kind == "pointer" then
    return types.pointer(part)
  end
  local array = types.array(part, count)
  array.alignment = alignment --[[@as integer]]
  array.name = kind == "complex" and "complex" .. 8 * size or nil
  return array
end

---@param symbol string
---@return cudacompat.Type[]? types nil for a name that was a wrong guess
function signatures.read(symbol)
  local next_number, read = symbol:gmatch "Ly(%d+)E", {}
  local type = read_type(next_number)
  while type do
    read[#read + 1], type = type, read_type(next_number)
  end
  return type == nil and read or nil
end

return signatures
