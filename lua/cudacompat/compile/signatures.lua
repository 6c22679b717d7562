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
---@param may_be_moved boolean whether the source might align a field in a way of its own
---@return cudacompat.Type?
local function read_type(next_number, may_be_moved)
  local kind = type_probe.kinds[tonumber(next_number() or "")]
  if not kind then
    return nil
  end
  local count, size, alignment = tonumber(next_number()), tonumber(next_number()), tonumber(next_number())
  ---@cast count integer
  ---@cast size integer
  if kind == "struct" then
    local struct, fields = { kind = "struct", size = size, alignment = alignment }, {}
    for index = 1, count do
      fields[index] = read_type(next_number, may_be_moved)
    end
    local is_certain = fields[1]
      and types.fills(struct, fields)
      and not (may_be_moved and types.has_slack(struct, fields))
    struct.fields = is_certain and fields or nil
    return struct
  elseif count == 0 then
    return scalar_of(kind, size)
  end
  local part = read_type(next_number, may_be_moved) --[[@as cudacompat.Type]]
  if kind == "pointer" then
    return types.pointer(part)
  end
  local array = types.array(part, count)
  array.alignment = alignment --[[@as integer]]
  array.name = kind == "complex" and "complex" .. 8 * size or nil
  return array
end

---@param symbol string
---@param may_be_moved boolean
---@return cudacompat.Type[] types none for a variable that is not declared
function signatures.read(symbol, may_be_moved)
  local next_number, read = symbol:gmatch "Ly(%d+)E", {}
  for type in
    function()
      return read_type(next_number, may_be_moved)
    end
  do
    read[#read + 1] = type
  end
  return read
end

return signatures
