-- What buffers hold: a number, a vector, a pointer or a struct.
local arguments = require "cudacompat.base.arguments"
local memo = require "cudacompat.base.memo"
local parameters = require "cudacompat.compile.parameters"
local shapes = require "cudacompat.launch.shapes"
local types = require "cudacompat.compile.types"

local items = {}

---What `module:type` gives for a struct.
---@class cudacompat.StructType
---@field name string
---@field size integer
---@field declaration string
local StructType = {}

---@return string
function StructType:__tostring()
  return self.name
end

---@param other cudacompat.StructType
---@return boolean
function StructType:__eq(other)
  return self.declaration == other.declaration
end

---@param spelling string
---@return cudacompat.Item?
local spelt = memo(function(spelling)
  local list = spelling:find "[%[*(]" and parameters.parse(spelling)
  local type = list and not list[2] and list[1] or types.named(spelling == "char" and "uint8" or spelling)
  if spelling == "pointer" or type and type.kind == "pointer" then
    return {
      name = "pointer",
      size = 8,
      element = "pointer",
      lanes = 1,
      shapes = shapes.of_item(types.pointer(types.VOID)),
    }
  elseif type and type.kind == "struct" then
    local struct =
      { name = type.tag or ("struct(%d)"):format(type.size), size = type.size, declaration = spelling }
    return {
      name = struct.name,
      size = type.size,
      shapes = shapes.of_item(type),
      type = setmetatable(struct, StructType),
    }
  end
  return type and types.item(type)
end)

---@param caller string
---@param given any a type's name, a declaration, or what `module:type` gives
---@return cudacompat.Item
function items.of(caller, given)
  local spelling = getmetatable(given) == StructType and given.declaration or given
  local item = type(spelling) == "string" and spelt(spelling)
  if not item then
    arguments.refuse(
      caller,
      "the type must be %s or a struct from module:type, not %s",
      table.concat(types.names, " or "),
      arguments.described(given)
    )
  end
  return item --[[@as cudacompat.Item]]
end

return items
