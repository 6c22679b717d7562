-- The types of buffers' items and kernels' parameters: their names, sizes and layout.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"

local types = {}

---@class cudacompat.Type
---@field kind "scalar"|"pointer"|"array"|"struct"|"void"
---@field size integer
---@field alignment integer
---@field name? string of a scalar or a complex number
---@field element? string of a scalar, or of a vector's lanes
---@field any_byte? boolean
---@field target? cudacompat.Type of a pointer, or an array's item
---@field count? integer of an array
---@field is_plain_array? boolean and so no vector
---@field fields? cudacompat.Field[] of a struct, if they are known
---@field tag? string a struct's own name
---@field is_union? boolean

---@class cudacompat.Field
---@field type cudacompat.Type
---@field name? string a base has none, nor has an anonymous struct or union
---@field offset integer
---@field bit? integer where a bit-field starts in the byte at its offset
---@field bits? integer

---What a buffer holds.
---@class cudacompat.Item
---@field name string
---@field size integer
---@field element? string unless it is a struct
---@field lanes? integer
---@field shapes? userdata of a struct or a pointer
---@field type? cudacompat.StructType

-- Our name, the size, the stem of CUDA's vectors of it, and other spellings.
-- stylua: ignore
local rows = {
  { "int8",   1, "char",      "signed char" },
  { "uint8",  1, "uchar",     "unsigned char", "char", "byte" },
  { "int16",  2, "short",     "short" },
  { "uint16", 2, "ushort",    "unsigned short" },
  { "int32",  4, "int",       "int" },
  { "uint32", 4, "uint",      "unsigned int", "unsigned", "uint" },
  { "int64",  8, "longlong",  "long long", "long", "ptrdiff_t" },
  { "uint64", 8, "ulonglong", "unsigned long long", "unsigned long", "size_t" },
  { "half",   2, "half",      "float16", "__half" },
  { "float",  4, "float",     "float32" },
  { "double", 8, "double",    "float64" },
  { "bool",   1 },
  { "bfloat16",    2, "bfloat16",     "__nv_bfloat16", "nv_bfloat16" },
  { "float8_e4m3", 1, "float8_e4m3x", "__nv_fp8_e4m3", "float8_e4m3fn", "fp8_e4m3" },
  { "float8_e5m2", 1, "float8_e5m2x", "__nv_fp8_e5m2", "fp8_e5m2" },
}

-- stylua: ignore
local other_names = {
  __half2 = "half2", __nv_bfloat162 = "bfloat162", nv_bfloat162 = "bfloat162",
  long2 = "longlong2", long3 = "longlong3", long4 = "longlong4",
  ulong2 = "ulonglong2", ulong3 = "ulonglong3", ulong4 = "ulonglong4",
  cuComplex = "complex64", cuFloatComplex = "complex64", ["complex<float>"] = "complex64",
  cuDoubleComplex = "complex128", ["complex<double>"] = "complex128",
}

local complex_parts = { complex64 = "float", complex128 = "double" }

local by_name, by_stem = {}, {}
for _, row in ipairs(rows) do
  by_name[row[1]], by_name[row[1] .. "_t"] = row, row[1]:find "int" and row or nil
  by_stem[row[3] or ""] = row[3] and row
  for index = 4, #row do
    by_name[row[index]] = row
  end
end

types.names = lists.join(
  lists.map(rows, function(row)
    return row[1]
  end),
  { "complex64", "complex128", "pointer", "a vector such as float4" }
)

types.VOID = { kind = "void", size = 1, alignment = 1 }
types.FUNCTION = { kind = "void", size = 1, alignment = 1 }

---@param size integer
---@return cudacompat.Type struct whose fields are not known
function types.opaque(size)
  return { kind = "struct", size = size, alignment = 1 }
end

---@param spelling string ours, or C's
---@return cudacompat.Type?
function types.scalar(spelling)
  local row, is_char = by_name[spelling], spelling == "char"
  return row
    and {
      kind = "scalar",
      name = is_char and "char" or row[1],
      element = is_char and core.host().arch == "x86_64" and "int8" or row[1], -- char has the host's sign
      size = row[2],
      alignment = row[2],
      any_byte = is_char or spelling == "bool",
    }
end

---@param target cudacompat.Type
---@return cudacompat.Type
function types.pointer(target)
  return { kind = "pointer", size = 8, alignment = 8, element = "pointer", target = target }
end

---Up to four scalars are a vector, and are aligned as CUDA's are.
---@param item cudacompat.Type
---@param count integer
---@return cudacompat.Type
function types.array(item, count)
  local size, is_vector = item.size * count, item.kind == "scalar" and count <= 4
  return {
    kind = "array",
    target = item,
    count = count,
    size = size,
    element = is_vector and item.element or nil,
    alignment = is_vector and count ~= 3 and math.min(size, 16) or item.alignment,
  }
end

---A scalar, a vector or a complex number.
---@param spelling string
---@return cudacompat.Type?
function types.named(spelling)
  spelling = other_names[spelling] or spelling
  local stem, lanes = spelling:match "^(.+)([2-4])$"
  local row = by_stem[stem] or by_name[complex_parts[spelling]]
  if by_name[spelling] or not row then
    return types.scalar(spelling)
  end
  local part = types.scalar(row[1]) --[[@as cudacompat.Type]]
  local vector = types.array(part, complex_parts[spelling] and 2 or tonumber(lanes) --[[@as integer]])
  vector.name = complex_parts[spelling] and spelling
  return vector
end

---@param name string a struct's, as C++ has it
---@return cudacompat.Type? type if it is one of CUDA's vectors or narrow floats, or a complex number
function types.of_cuda(name)
  local wide, alignment = name:match "^(%l+4)_([13][62])a$"
  local lanes, format = name:match "^__nv_fp8x?([24]?)_(e%dm%d)$"
  local complex = ("::" .. name):match "::(complex<%l+>)$"
  local type = nil
  if format then
    type = types.named(("float8_%s%s"):format(format, lanes ~= "" and "x" .. lanes or ""))
  elseif complex or wide or name:find "^__half2?$" or name:find "^__nv_bfloat162?$" then
    type = types.named(complex or wide or name)
  elseif
    name:find "^%l+[234]$"
    and not name:find "^half"
    and not (name:find "^u?long%d" and core.os == "windows")
  then
    type = types.named(name)
  end
  if type and (complex or wide) then -- not every library aligns a complex number as a whole
    type.alignment = tonumber(alignment or "") or type.target.alignment
  end
  return type
end

---@param type cudacompat.Type
---@return cudacompat.Type item of an array, however many dimensions that has
function types.innermost(type)
  return type.is_plain_array and types.innermost(type.target) or type
end

---What a buffer of that type holds; nil for a struct.
---@param type cudacompat.Type
---@return cudacompat.Item?
function types.item(type)
  local element, lanes = type.element, type.count or 1
  if not element then
    return nil
  end
  local name = lanes > 1 and (type.name or (by_name[element][3] or element) .. lanes) or element
  return { element = element, lanes = lanes, name = name, size = type.size }
end

---Where C puts these one after another: a kernel's arguments, or the fields of a declaration that gives no offsets.
---@param list cudacompat.Type[]
---@return integer[] offsets
---@return integer end_offset
function types.layout(list)
  local offsets, at = {}, 0
  for index, type in ipairs(list) do
    offsets[index] = at + -at % type.alignment
    at = offsets[index] + type.size
  end
  return offsets, at
end

return types
