-- Types as text, which compile/parameters reads back. A signature gives each struct's size, and a declaration also its
-- name and its fields.
local lists = require "cudacompat.base.lists"
local types = require "cudacompat.compile.types"

local declarations = {}

-- A buffer of any usual type is aligned to this much, so only more is said.
local USUAL_ALIGNMENT = 4

---@class cudacompat.Detail
---@field names? boolean
---@field fields? boolean
---@field alignment? boolean

local text_of

---@param field cudacompat.Field
---@return string
local function field_text(field)
  local type = text_of(field.type, { names = true, fields = true })
  local name = field.name and (type:find "%*$" and "" or " ") .. field.name or ""
  if field.bits then
    return ("%s%s:%d @%d.%d"):format(type, name, field.bits, field.offset, field.bit)
  end
  return ("%s%s @%d"):format(type, name, field.offset)
end

---@param struct cudacompat.Type
---@param detail cudacompat.Detail
---@return string
local function struct_text(struct, detail)
  local keyword = detail.names and struct.is_union and "union" or "struct"
  local head = ("%s%s(%d)"):format(
    keyword,
    detail.names and struct.tag and " " .. struct.tag or "",
    struct.size
  )
  if not detail.fields or not struct.fields then
    return head
  end
  return head
    .. (struct.fields[1] and " { %s }" or " {%s}"):format(
      table.concat(lists.map(struct.fields, field_text), ", ")
    )
end

---@param type cudacompat.Type
---@param detail cudacompat.Detail
---@return string
function text_of(type, detail)
  local target = type.target --[[@as cudacompat.Type]]
  if type.kind == "pointer" then
    return text_of(target, { names = detail.names, alignment = true })
      .. (target.kind == "pointer" and "*" or " *")
  elseif type.kind == "void" or type.name then
    return type.name or "void"
  end
  local text, is_unusual
  if type.kind == "array" then
    text = ("%s[%d]"):format(text_of(target, detail), type.count)
    is_unusual = type.alignment ~= types.array(target, type.count).alignment
  else
    text, is_unusual = struct_text(type, detail), type.alignment > USUAL_ALIGNMENT
  end
  return detail.alignment and is_unusual and ("%s align(%d)"):format(text, type.alignment) or text
end

---@param list cudacompat.Type[]
---@param detail cudacompat.Detail
---@return string
local function joined(list, detail)
  return table.concat(
    lists.map(list, function(type)
      return text_of(type, detail)
    end),
    ", "
  )
end

---@param list cudacompat.Type[]
---@return string
function declarations.signature(list)
  return joined(list, {})
end

---@param list cudacompat.Type[]
---@return string
function declarations.full(list)
  return joined(list, { names = true, fields = true })
end

return declarations
