-- Types in the form that C checks values against; src/bind/shapes.h describes it.
local core = require "cudacompat.base.core"
local declarations = require "cudacompat.compile.declarations"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local types = require "cudacompat.compile.types"

local shapes = {}

---@param type cudacompat.Type
---@return boolean
local function has_names(type)
  return type.fields ~= nil
    and not lists.any(type.fields, function(field)
      return not field.name and not has_names(field.type)
    end)
end

---@param flat table[] gets a shape for the field, and then those of its parts
---@param field cudacompat.Field
local function flatten(flat, field)
  local type, before = field.type, #flat
  local shape = maps.merged(maps.without(type, "target", "fields", "name"), maps.without(field, "type"))
  flat[before + 1] = shape
  for _, part in ipairs(type.fields or { type.target and { type = type.target, offset = 0 } }) do
    flatten(flat, part)
  end
  shape.label, shape.is_opaque = declarations.signature { type }, type.kind == "struct" and not type.fields
  shape.has_names = has_names(type)
  shape.parts, shape.span = type.count or #(type.fields or {}), #flat - before
end

---@param type cudacompat.Type
---@return integer[] offsets of the pointers in it
local function pointers_in(type)
  if type.kind == "pointer" then
    return { 0 }
  end
  local offsets = {}
  for _, field in ipairs(type.fields or {}) do
    for _, offset in ipairs(pointers_in(field.type)) do
      offsets[#offsets + 1] = field.offset + offset
    end
  end
  for _, offset in ipairs(type.kind == "array" and pointers_in(type.target) or {}) do
    for index = 0, type.count - 1 do
      offsets[#offsets + 1] = index * type.target.size + offset
    end
  end
  return lists.unique(offsets)
end

---@param list cudacompat.Type[]
---@return userdata shapes
---@return integer bytes of all the arguments
function shapes.of_parameters(list)
  local flat, offsets, bytes = {}, types.layout(list)
  for index, type in ipairs(list) do
    flatten(flat, { type = type, offset = offsets[index] })
  end
  return core.shapes(flat, {}), bytes
end

---@param type cudacompat.Type
---@return userdata shapes
function shapes.of_item(type)
  local flat = {}
  flatten(flat, { type = type, offset = 0 })
  return core.shapes(flat, pointers_in(type))
end

return shapes
