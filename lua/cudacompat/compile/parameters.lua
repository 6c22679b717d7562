-- Kernels' parameters as text, both ways, and as the shapes that launches are checked against.
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local types = require "cudacompat.compile.types"

local parameters = {}

local MOST_CHARACTERS, MOST_BYTES, MOST_DEPTH = 65536, 2 ^ 20, 16

-- A buffer of any usual type is aligned to this much, so a signature says only what is more.
local USUAL_ALIGNMENT = 4

---@param type cudacompat.Type
---@param detail? "alignment"|"fields" how much to say of a struct
---@return string
local function text_of(type, detail)
  local target = type.target --[[@as cudacompat.Type]]
  if type.kind == "pointer" then
    return text_of(target, "alignment") .. (target.kind == "pointer" and "*" or " *")
  elseif type.kind == "void" or type.name then
    -- std::complex is aligned as its parts are, and cuda::std::complex as a vector is.
    local is_loose = detail == "fields" and type.kind == "array" and type.alignment ~= type.size
    return (type.name or "void") .. (is_loose and (" align(%d)"):format(type.alignment) or "")
  end
  local text, is_said
  if type.kind == "array" then
    text = ("%s[%d]"):format(text_of(target, detail), type.count)
    is_said = detail and type.alignment ~= types.array(target, type.count).alignment
  else
    local fields = detail == "fields" and type.fields
    text = ("struct(%d)"):format(type.size)
      .. (fields and " { " .. parameters.text(fields, true) .. " }" or "")
    is_said = detail and type.alignment > (detail == "fields" and 1 or USUAL_ALIGNMENT)
  end
  return is_said and ("%s align(%d)"):format(text, type.alignment) or text
end

---@param list cudacompat.Type[]
---@param with_fields? boolean
---@return string signature which `parse` reads
function parameters.text(list, with_fields)
  local texts = lists.map(list, function(type)
    return text_of(type, with_fields and "fields" or nil)
  end)
  return table.concat(texts, ", ")
end

local qualifiers = { const = "", volatile = "", __restrict__ = "", __restrict = "", __grid_constant__ = "" }

local parse_list

---@param text string
---@param depth integer
---@return cudacompat.Type? type
---@return string? rest
local function parse_base(text, depth)
  local size, rest = text:match "^struct ?%((%d%d?%d?%d?%d?%d?)%) ?(.*)"
  if size then
    local struct = { kind = "struct", size = tonumber(size), alignment = 1 }
    local braced, after = rest:match "^(%b{}) ?(.*)"
    struct.fields = braced and parse_list(braced:sub(2, -2), depth + 1)
    for _, field in ipairs(struct.fields or {}) do
      struct.alignment = math.max(struct.alignment, field.alignment)
    end
    return struct.size > 0 and (struct.fields or not braced) and struct or nil, after or rest
  end
  local words = lists.words(text:match "^[%w_<> ]*")
  for count = math.min(#words, 3), 1, -1 do
    local spelling = table.concat(words, " ", 1, count)
    local type = spelling == "void" and types.VOID or types.named(spelling)
    if type then
      return type, text:sub(#spelling + 1)
    end
  end
end

---@param type cudacompat.Type
---@return boolean
local function is_whole(type)
  return not type.fields or type.fields[1] ~= nil and types.fills(type, type.fields)
end

---Applies one `*`, `[N]` or `align(N)`.
---@param type cudacompat.Type
---@param text string
---@return cudacompat.Type? type
---@return string? rest
local function parse_suffix(type, text)
  local alignment, after_alignment = text:match "^ ?align ?%(([1-9]%d?%d?)%)(.*)"
  local count, after_count = text:match "^ ?%[([1-9]%d?%d?%d?%d?)%](.*)"
  alignment = tonumber(alignment)
  if alignment and 256 % alignment == 0 then
    return maps.merged(type, { alignment = alignment }), after_alignment
  elseif count and type.kind ~= "void" and is_whole(type) then
    return types.array(type, tonumber(count) --[[@as integer]]), after_count
  elseif text:find "^ ?%*" then
    return types.pointer(type), text:match "%*(.*)"
  end
end

---@param text string such as "const float *x"
---@param depth integer
---@return cudacompat.Type?
local function parse_one(text, depth)
  local type, rest = parse_base(table.concat(lists.words((text:gsub("[%w_]+", qualifiers))), " "), depth)
  for _ = 1, MOST_DEPTH do
    if not type or not rest or type.size > MOST_BYTES then
      return nil
    elseif rest == "" or rest:find "^ ?[%a_][%w_]*$" then
      return type.kind ~= "void" and is_whole(type) and type or nil
    end
    type, rest = parse_suffix(type, rest)
  end
end

---@param list string
---@param depth integer
---@return cudacompat.Type[]? parsed
---@return string? unreadable
function parse_list(list, depth)
  local parsed, start = {}, 1
  local outline = list:gsub("%b{}", function(braced)
    return (" "):rep(#braced)
  end)
  for comma in (list:find "%S" and outline .. "," or ""):gmatch "()," do
    local text = list:sub(start, comma - 1)
    local type = depth < MOST_DEPTH and parse_one(text, depth)
    if not type then
      return nil, text
    end
    parsed[#parsed + 1], start = type, comma + 1
  end
  return parsed
end

---@param signature string such as "const float *x, int n, struct(12)"
---@return cudacompat.Type[]? parameters
---@return string? unreadable the part that is no parameter
function parameters.parse(signature)
  if #signature > MOST_CHARACTERS or select(2, signature:gsub("{", "")) > 256 then
    return nil, signature:sub(1, 80) .. "..."
  end
  local list = table.concat(lists.words(signature), " ")
  list = list:match "^%((.*)%)$" or list
  return parse_list(list:find "^ ?void ?$" and "" or list, 0)
end

---@class cudacompat.FlatType
---@field kind string
---@field label string
---@field element? string
---@field any_byte? boolean
---@field size integer
---@field alignment integer
---@field offset integer
---@field parts integer
---@field span integer

---@param flat cudacompat.FlatType[]
---@param list cudacompat.Type[]
---@return integer bytes
local function flatten(flat, list)
  local offsets, bytes = types.layout(list)
  for index, type in ipairs(list) do
    local shape, before = maps.without(type, "target", "fields"), #flat
    flat[before + 1] = shape
    flatten(flat, type.fields or { type.target })
    shape.label, shape.offset = text_of(type), offsets[index]
    shape.parts, shape.span = type.count or #(type.fields or {}), #flat - before
  end
  return bytes
end

---@param list cudacompat.Type[]
---@return cudacompat.FlatType[] shapes each followed by its parts
---@return integer bytes of all the arguments
function parameters.shapes(list)
  local flat = {}
  return flat, flatten(flat, list)
end

return parameters
