-- The types of kernels' parameters and of variables, as the compiler's debug information has them.
local debug_builds = require "cudacompat.compile.debug_builds"
local dwarf = require "cudacompat.compile.dwarf"
local lists = require "cudacompat.base.lists"
local mangled = require "cudacompat.compile.mangled"
local maps = require "cudacompat.base.maps"
local types = require "cudacompat.compile.types"

local debug_types = {}

local stems =
  { [2] = "bool", [4] = "float", [5] = "int", [6] = "int", [7] = "uint", [8] = "uint", [16] = "uint" }

---@class cudacompat.DebugTypes
---@field package entries table<integer, cudacompat.DebugEntry>
---@field package by_symbol table<string, cudacompat.DebugEntry>
---@field package made table<cudacompat.DebugEntry, cudacompat.Type>
local DebugTypes = {}
DebugTypes.__index = DebugTypes

---@param entry cudacompat.DebugEntry
---@return cudacompat.Type
local function base_type(entry)
  local size, stem = entry.size or 0, stems[entry.encoding] or "?"
  local name = entry.name == "char" and "char" or stem == "bool" and "bool" or stem .. 8 * size
  return types.scalar(name) or types.opaque(size)
end

---The underlying type is not recorded, so its sign is taken from the enumerators.
---@param entry cudacompat.DebugEntry
---@return cudacompat.Type
local function enum_type(entry)
  local is_signed = lists.any(entry.children, function(enumerator)
    return (enumerator.value or 0) < 0
  end)
  return types.scalar((is_signed and "int" or "uint") .. 8 * (entry.size or 0))
    or types.opaque(entry.size or 0)
end

---@param item cudacompat.Type
---@param ranges cudacompat.DebugEntry[]
---@return cudacompat.Type
local function array_type(item, ranges)
  for index = #ranges, 1, -1 do
    local count = math.max(ranges[index].count or (ranges[index].last_index or -1) + 1, 0)
    item = maps.merged(types.array(item, count), { alignment = item.alignment, is_plain_array = true })
  end
  return item
end

---@param member cudacompat.DebugEntry
---@param type cudacompat.Type
---@param previous_end integer the bit after the member before it
---@return integer first_bit
---@return integer? bits of a bit-field
local function position_of(member, type, previous_end)
  local first = member.first_bit or (8 * (member.offset or 0))
  if member.bit_offset then
    return first + 8 * (member.size or type.size) - member.bit_offset - member.bit_size, member.bit_size
  elseif type.kind == "scalar" and first < previous_end and previous_end - first < 8 then
    return previous_end, 8 * type.size -- a packed bit-field that is as wide as its type is recorded without its bits
  end
  return first, member.bit_size
end

---A base's fields go by their own names, unless something later has the same.
---@param struct cudacompat.Type
---@param taken table<string, boolean>
---@param prefix string
---@return cudacompat.Field[]
local function unshadowed(struct, taken, prefix)
  local fields = {}
  for index = #struct.fields, 1, -1 do
    local field = maps.copy(struct.fields[index])
    if field.name then
      field.name = taken[field.name] and prefix .. field.name or field.name
      taken[field.name] = true
    elseif field.type.fields then
      local inner = unshadowed(field.type, taken, field.type.tag and field.type.tag .. "::" or prefix)
      field.type = maps.merged(field.type, { fields = inner })
    end
    fields[index] = field
  end
  return fields
end

---The least that its fields need, since alignment is not recorded.
---@param struct cudacompat.Type
---@return integer
local function alignment_of(struct)
  local most = 1
  for _, field in ipairs(struct.fields) do
    local own = field.bits and 1 or field.type.alignment
    if field.offset % own ~= 0 or struct.size % own ~= 0 then
      return 1
    end
    most = math.max(most, own)
  end
  return most
end

---Some releases record a symbol in the place of a name.
---@param entry cudacompat.DebugEntry of a struct
---@return string name empty if it has none
local function name_of(entry)
  local name = entry.name or ""
  local encoded = name:match "^__SO__(.*)" or name:match "^_Z(.*)" -- the first is a base without its padding
  if name:find "^__C%d+$" or encoded and encoded:find "Ut%d*_E$" then
    return ""
  end
  return encoded and mangled.type_name(encoded) or name
end

---A source for NVRTC may have a __half of its own.
---@param entry cudacompat.DebugEntry
---@param known cudacompat.Type CUDA's of that name
---@return boolean
local function is_namesake(entry, known)
  return known.kind == "scalar" and entry.children[1] ~= nil and entry.children[1].name ~= "__x"
end

---@param entry cudacompat.DebugEntry
---@return cudacompat.Type
function DebugTypes:struct_type(entry)
  local struct = maps.merged(
    types.opaque(entry.size or 0),
    { tag = name_of(entry):gsub("<.*", ""):match "[%a_][%w_]*$", is_union = entry.tag == "union" }
  )
  self.made[entry] = struct -- a field may point to it
  local fields, previous_end = {}, 0
  for _, member in ipairs(entry.children) do
    local name = member.name or ""
    if name:find "^__vptr" or name:find "^__v_" then
      return struct -- only a constructor can fill it
    elseif member.tag == "member" and (member.offset or member.first_bit or struct.is_union) then
      local type = self:type_at(member.type)
      local first, bits = position_of(member, type, struct.is_union and 0 or previous_end)
      local is_named = name ~= "" and not name:find "^__b_"
      previous_end = first + (bits or (8 * type.size))
      if type.size > 0 and (is_named or type.kind == "struct") then
        local offset = math.floor(first / 8)
        fields[#fields + 1] = {
          type = type,
          name = is_named and name or nil,
          offset = offset,
          bit = bits and first % 8,
          bits = bits,
        }
      end
    end
  end
  struct.fields = fields
  struct.fields, struct.alignment = unshadowed(struct, {}, ""), alignment_of(struct)
  return struct
end

---@param entry cudacompat.DebugEntry
---@return cudacompat.Type
function DebugTypes:type_of(entry)
  local tag, known = entry.tag, types.of_cuda(name_of(entry))
  if tag == "alias" then
    return self:type_at(entry.type)
  elseif tag == "base" then
    return base_type(entry)
  elseif tag == "enum" then
    return enum_type(entry)
  elseif tag == "array" then
    return array_type(self:type_at(entry.type), entry.children)
  elseif tag == "pointer" then
    local target = self:type_at(entry.type)
    return target == types.FUNCTION and types.scalar "uint64" or types.pointer(types.innermost(target))
  elseif
    tag == "struct"
    and known
    and (known.size == entry.size or entry.size == 0)
    and not is_namesake(entry, known)
  then
    return known
  elseif tag == "struct" or tag == "union" then
    return (entry.size or 0) > 0 and self:struct_type(entry) or types.VOID -- no code needed more than its name
  end
  return tag == "function type" and types.FUNCTION
    or entry.type and types.opaque(entry.size or 8)
    or types.VOID
end

---@param place integer?
---@return cudacompat.Type
function DebugTypes:type_at(place)
  local entry = self.entries[place]
  if not entry then
    return types.VOID
  end
  self.made[entry] = self.made[entry] or self:type_of(entry)
  return self.made[entry]
end

---@param kernel cudacompat.Entry
---@return cudacompat.Type[] parameters none if the record lacks some, since their places are then not known
function DebugTypes:parameters(kernel)
  local symbol = mangled.without_file(kernel.symbol)
  local function listed(entry)
    local list = lists.filter_map(entry and entry.children, function(child)
      return child.tag == "parameter" and self:type_at(child.type)
    end)
    return entry and #list == #kernel.sizes and list
  end
  local keeper = self.by_symbol[debug_builds.KEEPER .. symbol]
  while keeper and keeper.tag ~= "function type" do
    keeper = self.entries[keeper.type]
  end
  return listed(self.by_symbol[symbol]) or listed(keeper) or {}
end

---@param symbol string
---@return cudacompat.Type? type of the variable, or of its items if it is an array
function DebugTypes:variable(symbol)
  local entry = self.by_symbol[mangled.without_file(symbol)]
  return entry and types.innermost(self:type_at(entry.type))
end

---@return cudacompat.Type[] structs that the parameters and variables asked for so far lead to
function DebugTypes:structs()
  local structs = {}
  for entry, type in pairs(self.made) do
    local is_whole = entry.tag ~= "alias" and not (entry.name or ""):find "^__SO__"
    structs[#structs + 1] = is_whole and type.tag and type.fields and type or nil
  end
  return structs
end

---@param code string PTX of a debug build
---@return cudacompat.DebugTypes
function debug_types.read(code)
  local entries, by_symbol = dwarf.entries(code), {}
  for _, entry in pairs(entries) do
    if entry.symbol and (entry.tag == "function" or entry.tag == "variable") then
      by_symbol[mangled.without_file(entry.symbol)] = entry
    end
  end
  return setmetatable({ entries = entries, by_symbol = by_symbol, made = {} }, DebugTypes)
end

return debug_types
