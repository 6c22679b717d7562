-- Reads signatures and declarations, as people write them and as compile/declarations does.
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local types = require "cudacompat.compile.types"

local parameters = {}

local MOST_CHARACTERS, MOST_STRUCTS, MOST_BYTES, MOST_DEPTH = 2 ^ 18, 4096, 2 ^ 31, 32
local NAME = "[%a_$\128-\255][%w_$:\128-\255]*"

local qualifiers = { const = "", volatile = "", __restrict__ = "", __restrict = "", __grid_constant__ = "" }

local parse_list

---@param fields cudacompat.Field[]
---@return cudacompat.Type[]
local function types_of(fields)
  return lists.map(fields, function(field)
    return field.type
  end)
end

---Gives fields that have no offsets those of C's usual layout.
---@param struct cudacompat.Type
---@return boolean fit whether they then make up the struct
local function place_fields(struct)
  local fields = struct.fields or {}
  local offsets, last = types.layout(types_of(fields))
  local is_placed = not fields[1] or fields[1].offset ~= nil or struct.is_union
  local taken = 0 -- a base may lend its padding, so only other fields count
  for index, field in ipairs(fields) do
    local is_unlike_first = is_placed ~= (field.offset ~= nil or struct.is_union)
    if is_unlike_first or not is_placed and field.type.alignment > struct.alignment then
      return false
    end
    field.offset = field.offset or struct.is_union and 0 or offsets[index]
    local first = 8 * field.offset + (field.bit or 0)
    local last_bit = first + (field.bits or (8 * field.type.size))
    if last_bit > 8 * struct.size or field.type.kind ~= "struct" and first < taken then
      return false
    end
    taken = (struct.is_union or field.type.kind == "struct") and taken or last_bit
  end
  return is_placed or last + -last % struct.alignment == struct.size
end

---@param text string
---@param depth integer
---@return cudacompat.Type? struct
---@return string? rest
local function parse_struct(text, depth)
  local keyword, tag, size, rest = text:match "^(%l+) ?([%w_]*) ?%(([1-9]%d*)%) ?(.*)"
  if keyword ~= "struct" and keyword ~= "union" or #size > 10 then
    return nil
  end
  local struct = types.opaque(tonumber(size) --[[@as integer]])
  local braced, after = rest:match "^(%b{}) ?(.*)"
  struct.tag, struct.is_union = tag:match ".+", keyword == "union"
  struct.fields = braced and parse_list(braced:sub(2, -2), depth + 1)
  for _, field in ipairs(struct.fields or {}) do
    struct.alignment = math.max(struct.alignment, field.offset and 1 or field.type.alignment)
  end
  struct.alignment = braced and tonumber(after:match "^align ?%(([1-9]%d?%d?)%)" or "") or struct.alignment
  return (struct.fields or not braced) and place_fields(struct) and struct or nil, after or rest
end

---@param text string
---@param depth integer
---@return cudacompat.Type? type
---@return string? rest
local function parse_base(text, depth)
  local words = lists.words(text:match "^[%w_<> ]*")
  for count = math.min(#words, 3), 1, -1 do
    local spelling = table.concat(words, " ", 1, count)
    local type = spelling == "void" and types.VOID or types.named(spelling)
    if type then
      return type, text:sub(#spelling + 1)
    end
  end
  return parse_struct(text, depth)
end

---Applies one `*`, `[N]` or `align(N)`.
---@param type cudacompat.Type
---@param text string
---@return cudacompat.Type? type
---@return string? rest
local function parse_suffix(type, text)
  local alignment, after_alignment = text:match "^ ?align ?%(([1-9]%d?%d?%d?)%)(.*)"
  local count, after_count = text:match "^ ?%[([1-9]%d*)%](.*)"
  alignment = tonumber(alignment)
  if alignment and 8192 % alignment == 0 then
    return maps.merged(type, { alignment = alignment }), after_alignment
  elseif count and #count < 10 and type.kind ~= "void" then
    return types.array(type, tonumber(count) --[[@as integer]]), after_count
  elseif text:find "^ ?%*" then
    return types.pointer(type), text:match "%*(.*)"
  end
end

---@param type cudacompat.Type
---@param text string what follows the type, such as " flag:3 @4.2"
---@return cudacompat.Field?
local function parse_field(type, text)
  local name, bits, offset, bit = text:match("^ ?(" .. NAME .. "):([1-9]%d?) @(%d+)%.([0-7])$")
  if bits then
    local is_integer = type.kind == "scalar" and (type.element == "bool" or type.element:find "int")
    local field =
      { type = type, name = name, bits = tonumber(bits), offset = tonumber(offset), bit = tonumber(bit) }
    return is_integer and #offset <= 10 and field.bits <= 64 and field or nil
  end
  name, offset = text:match "^ ?([^ @]*) ?@(%d+)$"
  name = name or text:match "^ ?(.*)"
  local is_field = (name == "" or name:find("^" .. NAME .. "$") and not name:find ":%d")
    and #(offset or "") <= 10
  return is_field and { type = type, name = name:match ".+", offset = tonumber(offset or "") } or nil
end

---@param text string such as "const float *x"
---@param depth integer
---@return cudacompat.Field?
local function parse_one(text, depth)
  local type, rest = parse_base(table.concat(lists.words((text:gsub("[%w_]+", qualifiers))), " "), depth)
  for _ = 1, MOST_DEPTH do
    if not type or not rest or type.size > MOST_BYTES then
      return nil
    end
    local field = parse_field(type, rest)
    if field then
      return type.kind ~= "void" and field or nil
    end
    type, rest = parse_suffix(type, rest)
  end
end

---@param list string
---@param depth integer
---@return cudacompat.Field[]? parsed
---@return string? unreadable
function parse_list(list, depth)
  local parsed, start = {}, 1
  local outline = list:gsub("%b{}", function(braced)
    return (" "):rep(#braced)
  end)
  for comma in (list:find "%S" and outline .. "," or ""):gmatch "()," do
    local text = list:sub(start, comma - 1)
    local field = depth < MOST_DEPTH and parse_one(text, depth)
    if not field then
      return nil, text
    end
    parsed[#parsed + 1], start = field, comma + 1
  end
  return parsed
end

---@param signature string such as "const float *x, int n, struct(12)"
---@return cudacompat.Type[]? parameters
---@return string? unreadable the part that is no parameter
function parameters.parse(signature)
  if #signature > MOST_CHARACTERS or select(2, signature:gsub("{", "")) > MOST_STRUCTS then
    return nil, signature:sub(1, 80) .. "..."
  end
  local list = table.concat(lists.words(signature), " ")
  list = list:match "^%((.*)%)$" or list
  local parsed, unreadable = parse_list(list:find "^ ?void ?$" and "" or list, 0)
  return parsed and types_of(parsed), unreadable
end

return parameters
