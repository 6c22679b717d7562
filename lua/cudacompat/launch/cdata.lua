-- LuaJIT's arrays and 64-bit numbers in buffers. Its pointers and its numbers as arguments are read in C.
local arguments = require "cudacompat.base.arguments"

local cdata = {}

---@type any
local ffi = rawget(_G, "jit") and package.preload.ffi and require "ffi"

-- stylua: ignore
local elements = {
  char = "int8", ["unsigned char"] = "uint8", short = "int16", ["unsigned short"] = "uint16", int = "int32",
  ["unsigned int"] = "uint32", int64_t = "int64", uint64_t = "uint64", float = "float", double = "double",
  bool = "bool", ["complex float"] = "complex64", complex = "complex128",
}

---An array as its bytes, and a 64-bit length as a number. Any other value stays as it is.
---@param caller string
---@param value any
---@param held string the buffer's type
---@return any
function cdata.plain(caller, value, held)
  if not ffi or type(value) ~= "cdata" then
    return value
  elseif tostring(value):find "LL$" then
    return tonumber(value)
  end
  local name = tostring(ffi.typeof(value)):gsub("const ", ""):match "^ctype<(.-) ?%["
  if not name then
    arguments.refuse(caller, "%s is no array, so its length is not known", tostring(ffi.typeof(value)))
  elseif elements[name] and elements[name] ~= held and not (name == "char" and held == "uint8") then
    arguments.refuse(
      caller,
      "an array of %s does not fit a buffer of %s; x:as gives another type",
      name,
      held
    )
  end
  return ffi.string(value, ffi.sizeof(value))
end

---@param methods table those of buffers, which each Lua state has once
function cdata.extend(methods)
  if not ffi or debug.getinfo(methods.write, "S").what ~= "C" then
    return
  end
  local write, totable = methods.write, methods.totable

  function methods.write(self, contents, ...)
    arguments.check_handle("buffer", self, methods.type)
    return write(
      self,
      type(contents) == "cdata" and cdata.plain("buffer", contents, tostring(methods.type(self))) or contents,
      ...
    )
  end

  function methods.totable(self, ...)
    local survived, values, message, code = pcall(totable, self, ...)
    if not survived then
      error(values, 2) -- at the caller, as from C
    elseif not values then
      return nil, message, code
    end
    local held = tostring(methods.type(self))
    for index, value in ipairs(held:find "int64$" and values or {}) do
      if type(value) == "string" then -- past 2^53
        local bits = ffi.new("uint64_t", tonumber(value:sub(1, 10))) * 2 ^ 32 + tonumber(value:sub(11), 16)
        values[index] = ffi.cast(held .. "_t", bits)
      end
    end
    return values
  end
end

return cdata
