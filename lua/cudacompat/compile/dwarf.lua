-- The debug information in PTX, as a tree of DWARF's entries. PTX spells those sections as text with symbols in it, which
-- no library reads; and a cubin would not do, since NVRTC makes none before 11.1 and a debug build may not fit a GPU.
local dwarf = {}

---@class cudacompat.DebugEntry
---@field tag string?
---@field children cudacompat.DebugEntry[]
---@field name? string
---@field symbol? string
---@field type? integer the place of another entry
---@field size? integer
---@field encoding? integer
---@field offset? integer of a member
---@field bit_size? integer
---@field bit_offset? integer from the highest bit of the `size` bytes at `offset`
---@field first_bit? integer from the start of the struct, in the place of the two offsets
---@field count? integer
---@field last_index? integer
---@field value? number of an enumerator

-- stylua: ignore
local tags = {
  [0x01] = "array", [0x02] = "struct", [0x04] = "enum", [0x05] = "parameter", [0x0d] = "member", [0x0f] = "pointer",
  [0x10] = "pointer", [0x13] = "struct", [0x15] = "function type", [0x16] = "alias", [0x17] = "union", [0x1c] = "member",
  [0x21] = "range", [0x24] = "base", [0x26] = "alias", [0x28] = "enumerator", [0x2e] = "function", [0x34] = "variable",
  [0x35] = "alias", [0x37] = "alias", [0x42] = "pointer",
}

-- stylua: ignore
local attributes = {
  [0x03] = "name", [0x0b] = "size", [0x0c] = "bit_offset", [0x0d] = "bit_size", [0x1c] = "value", [0x2f] = "last_index",
  [0x37] = "count", [0x38] = "offset", [0x3e] = "encoding", [0x49] = "type", [0x6b] = "first_bit", [0x6e] = "symbol",
  [0x2007] = "symbol",
}

-- The forms of values: the bytes of a number, or those of a block's length.
-- stylua: ignore
local number_sizes = {
  [0x01] = 8, [0x05] = 2, [0x06] = 4, [0x07] = 8, [0x0b] = 1, [0x0c] = 1, [0x0e] = 4, [0x10] = 8, [0x11] = 1, [0x12] = 2,
  [0x13] = 4, [0x14] = 8, [0x17] = 4, [0x19] = 0,
}
local length_sizes = { [0x03] = 2, [0x04] = 4, [0x0a] = 1 }
local STRING, BLOCK, SIGNED, EXPRESSION = 0x08, 0x09, 0x0d, 0x18
local UNIT_HEADER = 11

---@param line string such as ".b8 1,2" or ".b64 symbol"
---@return string bytes with zeroes for a symbol's address
local function assembled(line)
  local bits, values = line:match "^%s*%.b(%d+)%s+([^/]*)"
  local bytes = {}
  for value in (values or ""):gmatch "[^,]+" do
    local number = value:find "^%s*[%d-]" and tonumber(value) or 0
    for _ = 1, bits / 8 do
      bytes[#bytes + 1], number = string.char(number % 256), math.floor(number / 256)
    end
  end
  return table.concat(bytes)
end

---@param code string PTX
---@param name string
---@return string bytes
local function section(code, name)
  local _, start = code:find("%.section%s+%.debug_" .. name .. "%s*{")
  local lines = start and code:sub(start + 1, (code:find("}", start, true) or 0) - 1) or ""
  local by_line = setmetatable({}, {
    __index = function(known, line)
      known[line] = assembled(line)
      return known[line]
    end,
  })
  return (lines:gsub("[^\n]*\n?", by_line))
end

---@param bytes string
---@param at integer
---@param size integer
---@return integer number eight bytes are taken as signed
local function fixed(bytes, at, size)
  local number = size == 8 and bytes:byte(at + 7) >= 128 and -1 or 0
  for index = at + size - 1, at, -1 do
    number = number * 256 + bytes:byte(index)
  end
  return number
end

---Reads LEB128. A negative number may have been written as 64 unsigned bits.
---@param bytes string
---@param at integer
---@param is_signed? boolean
---@return integer number
---@return integer next
local function variable(bytes, at, is_signed)
  local last = at
  while bytes:byte(last) >= 128 do
    last = last + 1
  end
  local top = bytes:byte(last)
  local number = is_signed and top >= 64 and top - 128 or last - at == 9 and -top or top
  for index = last - 1, at, -1 do
    number = number * 128 + bytes:byte(index) - 128
  end
  return number, last + 1
end

---@param bytes string
---@param at integer
---@param form integer
---@return any value of a block, the operand of its first operation, which for a member is its offset
---@return integer next
local function read_value(bytes, at, form)
  if number_sizes[form] then
    return fixed(bytes, at, number_sizes[form]), at + number_sizes[form]
  elseif form == STRING then
    local zero = assert(bytes:find("\0", at, true))
    return bytes:sub(at, zero - 1), zero + 1
  elseif not length_sizes[form] and form ~= BLOCK and form ~= EXPRESSION then
    return variable(bytes, at, form == SIGNED)
  end
  local length, start = variable(bytes, at)
  if length_sizes[form] then
    length, start = fixed(bytes, at, length_sizes[form]), at + length_sizes[form]
  end
  return length > 1 and variable(bytes, start + 1) or nil, start + length
end

---@alias cudacompat.Abbreviation { tag: string?, has_children: boolean, names: table, forms: integer[] }

---@param bytes string
---@return table<integer, cudacompat.Abbreviation> by their codes
local function abbreviations_in(bytes)
  local all, code, at = {}, variable(bytes, 1)
  while code ~= 0 do
    local tag, attribute, form
    tag, at = variable(bytes, at)
    local kind = { tag = tags[tag], has_children = bytes:byte(at) == 1, names = {}, forms = {} }
    attribute, at = variable(bytes, at + 1)
    form, at = variable(bytes, at)
    while attribute ~= 0 do
      kind.forms[#kind.forms + 1] = form
      kind.names[#kind.forms] = attributes[attribute]
      attribute, at = variable(bytes, at)
      form, at = variable(bytes, at)
    end
    all[code] = kind
    code, at = variable(bytes, at)
  end
  return all
end

---@param code string PTX
---@return table<integer, cudacompat.DebugEntry> entries by their places; none if it has no debug information
function dwarf.entries(code)
  local bytes, entries = section(code, "info"), {}
  local abbreviations = bytes ~= "" and abbreviations_in(section(code, "abbrev")) or {}
  local parents, at = { { children = {} } }, UNIT_HEADER + 1
  while parents[1] and at <= #bytes do
    local place = at - 1
    local number
    number, at = variable(bytes, at)
    local kind = abbreviations[number]
    if kind then
      local entry = { tag = kind.tag, children = {} }
      for index, form in ipairs(kind.forms) do
        local value
        value, at = read_value(bytes, at, form)
        if kind.names[index] then
          entry[kind.names[index]] = value
        end
      end
      table.insert(parents[#parents].children, entry)
      entries[place], parents[#parents + 1] = entry, kind.has_children and entry or nil
    else
      parents[#parents] = nil
    end
  end
  return entries
end

return dwarf
