-- What a symbol says of a kernel or a variable. CUDA mangles device code by the Itanium ABI on every system. What kernels
-- seldom have, such as an expression in a type, is left unread.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local types = require "cudacompat.compile.types"

local mangled = {}

local LONGEST_TEXT = 4096
local LONG = core.os == "windows" and "int32" or "int64"

-- stylua: ignore
local builtins = {
  v = { "void" }, b = { "bool", "bool" }, c = { "char", "char" }, a = { "signed char", "int8" },
  h = { "unsigned char", "uint8" }, s = { "short", "int16" }, t = { "unsigned short", "uint16" }, i = { "int", "int32" },
  j = { "unsigned int", "uint32" }, l = { "long", LONG }, m = { "unsigned long", "u" .. LONG }, x = { "long long", "int64" },
  y = { "unsigned long long", "uint64" }, f = { "float", "float" }, d = { "double", "double" }, e = { "long double" },
  n = { "__int128" }, o = { "unsigned __int128" }, w = { "wchar_t" },
  Ds = { "char16_t", "uint16" }, Di = { "char32_t", "uint32" }, Dn = { "nullptr_t" },
}

-- stylua: ignore
local of_std = {
  t = "std", a = "std::allocator", b = "std::basic_string", s = "std::string", i = "std::istream", o = "std::ostream",
  d = "std::iostream",
}
local qualifiers = { K = "const ", V = "volatile ", r = "" }
local indirections = { P = "*", R = "&", O = "&&" }

---@class cudacompat.Spelt
---@field text string as C++ has it
---@field type? cudacompat.Type unless only the compiler knows it
---@field is_vague? boolean it points to something of that kind
---@field pack? cudacompat.Spelt[]
---@field arguments? cudacompat.Spelt[] of a name that ends in a template's

---Its methods raise at what they cannot read.
---@class cudacompat.SymbolReader
---@field symbol string
---@field at integer
---@field seen cudacompat.Spelt[] what a substitution can stand for
---@field bound cudacompat.Spelt[] the kernel's template arguments
---@field stem? string the first name, up to its template arguments
local Reader = {}
Reader.__index = Reader

---@param pattern string with one capture
---@return string?
function Reader:take(pattern)
  local taken, next = self.symbol:match("^" .. pattern .. "()", self.at)
  self.at = next or self.at
  return taken
end

---@param spelt cudacompat.Spelt
---@return cudacompat.Spelt
function Reader:remembered(spelt)
  assert(#spelt.text < LONGEST_TEXT)
  self.seen[#self.seen + 1] = spelt
  return spelt
end

---@param list cudacompat.Spelt[]
---@return string
function mangled.listed(list)
  return table.concat(
    lists.filter_map(list, function(each)
      return each.text ~= "" and each.text
    end),
    ", "
  )
end

---@param read fun(self: cudacompat.SymbolReader): cudacompat.Spelt
---@return cudacompat.Spelt[]
function Reader:until_end(read)
  local list = {}
  while not self:take "(E)" do
    list[#list + 1] = read(self)
  end
  return list
end

---@return cudacompat.Spelt
function Reader:argument()
  if self:take "(J)" then
    local pack = self:until_end(self.argument)
    return { text = mangled.listed(pack), pack = pack }
  elseif not self:take "(L)" then
    return self:type()
  end
  local type = self:type().text
  local value = assert(self:take "(n?%d+)E"):gsub("n", "-")
  local is_cast = type ~= "bool" and not types.scalar(type)
  return {
    text = type == "bool" and tostring(value ~= "0") or is_cast and ("(%s)%s"):format(type, value) or value,
  }
end

---@return cudacompat.Spelt? earlier a substitution, or a template's parameter
function Reader:reference()
  local letter = self:take "S(%l)"
  if letter then
    return { text = assert(of_std[letter]) }
  end
  local digits = self:take "S([%d%u]*)_"
  if digits then
    return assert(self.seen[digits == "" and 1 or tonumber(digits, 36) + 2])
  end
  digits = self:take "T(%d*)_"
  return digits and self:remembered(assert(self.bound[(tonumber(digits) or -1) + 2])) or nil
end

---@return string identifier empty for a scope that only stands for the file
function Reader:identifier()
  local length = assert(tonumber(self:take "L?(%d%d?%d?%d?)" or ""))
  local text = self.symbol:sub(self.at, self.at + length - 1)
  assert(#text == length)
  self.at = self.at + length
  return (text:find "^_GLOBAL__N" or text:find "^_INTERNAL_") and "" or text
end

---@param is_type? boolean which a substitution can then stand for
---@return cudacompat.Spelt
function Reader:name(is_type)
  local is_nested, is_first = self:take "(N)", not self.stem
  local is_in_std = self.symbol:find("^St", self.at)
  local name, is_new = self:reference(), false
  local wants_identifier = not name or is_in_std
  self.stem = self.stem or ""
  while
    is_nested and not self:take "(E)"
    or not is_nested and (wants_identifier or self.symbol:find("^I", self.at))
  do
    name = name and is_new and self:remembered(name) or name
    local text = name and name.text or ""
    if self:take "(I)" then
      local arguments = self:until_end(self.argument)
      name = { text = ("%s<%s>"):format(text, mangled.listed(arguments)), arguments = arguments }
    else
      local identifier = self:identifier()
      name = { text = text .. (text ~= "" and identifier ~= "" and "::" or "") .. identifier }
      self.stem = is_first and name.text or self.stem
    end
    name.type, is_new, wants_identifier = types.of_cuda(name.text), true, false
  end
  return is_new and is_type and self:remembered(assert(name)) or assert(name)
end

---@param target cudacompat.Spelt
---@param sign string
---@return cudacompat.Spelt
local function pointer_to(target, sign)
  assert(not target.pack)
  return {
    text = target.text .. (target.text:find "%*$" and "" or " ") .. sign,
    type = target.type == types.FUNCTION and types.scalar "uint64"
      or types.pointer(target.type or types.VOID),
    is_vague = target.is_vague or not target.type,
  }
end

---@return cudacompat.Spelt
function Reader:type()
  local letter = self:take "(%l)" or self:take "(D[sin])"
  if letter and letter ~= "r" then
    local builtin = assert(builtins[letter])
    return { text = builtin[1], type = letter == "v" and types.VOID or types.scalar(builtin[2] or "") }
  end
  local qualified = letter and (self:take "(V?K?)" or "") or self:take "(VK?)" or self:take "(K)"
  if qualified then
    local plain = self:type()
    local text = qualified:gsub(".", qualifiers) .. plain.text
    return self:remembered { text = text, type = plain.type, is_vague = plain.is_vague, pack = plain.pack }
  end
  local sign = indirections[self:take "([PRO])"]
  local count = not sign and self:take "A(%d*)_" or nil
  if sign then
    return self:remembered(pointer_to(self:type(), sign))
  elseif count then -- only a pointer leads to an array, and it is then one to the items
    local item = self:type()
    return self:remembered {
      text = ("%s[%s]"):format(item.text, count),
      type = item.type,
      is_vague = item.is_vague,
    }
  elseif self:take "(FY?)" then
    return self:remembered {
      text = ("(%s)"):format(mangled.listed(self:until_end(self.type))),
      type = types.FUNCTION,
    }
  elseif self:take "(Dp)" then
    return self:remembered(self:type())
  end
  return self:name(true)
end

---@return cudacompat.Spelt[]
function Reader:parameters()
  local list = {}
  while self.at <= #self.symbol do
    local spelt = self:type()
    list = lists.join(list, spelt.pack or spelt.type ~= types.VOID and { spelt } or {})
  end
  return list
end

---@param symbol string
---@return cudacompat.SymbolReader
local function reader_of(symbol)
  return setmetatable({ symbol = symbol, at = 1, seen = {}, bound = {} }, Reader)
end

---@param symbol string
---@return string symbol without what relocatable code puts before that of something static
local function unprefixed(symbol)
  local length, rest = symbol:match "^__nv_static_(%d+)_(.*)"
  return length and rest:sub(length + 2) or symbol
end

---@class cudacompat.Demangled
---@field name string with its namespaces and template arguments, as far as they can be read
---@field parameters? cudacompat.Spelt[] of a C++ function, if they can all be read

---@param symbol string
---@return cudacompat.Demangled
function mangled.read(symbol)
  local reader = reader_of(unprefixed(symbol))
  if not reader:take "(_Z)" then
    return { name = reader.symbol }
  end
  local is_named, name = pcall(reader.name, reader)
  if not is_named then
    return { name = (reader.stem or "") ~= "" and reader.stem .. "<...>" or symbol }
  end
  reader.bound = name.arguments or {}
  local has_result = not name.arguments or pcall(reader.type, reader)
  local is_read, parameters = pcall(reader.parameters, reader)
  return { name = name.text, parameters = has_result and is_read and parameters or nil }
end

---@param encoded string such as "N4demo4BodyE"
---@return string?
function mangled.type_name(encoded)
  local reader = reader_of(encoded)
  local is_read, spelt = pcall(reader.type, reader)
  return is_read and spelt.text or reader.stem
end

---What is local to a file has a hash in its symbol, which two compiles of one source need not share.
---@param symbol string
---@return string
function mangled.without_file(symbol)
  symbol = unprefixed(symbol)
  for _, scope in ipairs { "_GLOBAL__N", "_INTERNAL_" } do
    local before, length, rest = symbol:match("^(.-)(%d%d)(" .. scope .. ".*)")
    symbol = before and before .. mangled.without_file(rest:sub(length + 1)) or symbol
  end
  return symbol
end

return mangled
