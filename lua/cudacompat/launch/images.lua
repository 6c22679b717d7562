-- The kernels in a cubin, PTX or a fatbin from elsewhere. A mangled name gives a kernel's signature, or checks the one
-- that the caller declares.
local arguments = require "cudacompat.base.arguments"
local declarations = require "cudacompat.compile.declarations"
local kernel_names = require "cudacompat.compile.kernel_names"
local lists = require "cudacompat.base.lists"
local mangled = require "cudacompat.compile.mangled"
local maps = require "cudacompat.base.maps"
local parameters = require "cudacompat.compile.parameters"
local ptx = require "cudacompat.compile.ptx"
local types = require "cudacompat.compile.types"

local images = {}

---@param caller string
---@param name string
---@param signature string
---@return cudacompat.Type[]
function images.parsed(caller, name, signature)
  local list, unreadable = parameters.parse(signature)
  if not list then
    arguments.refuse(
      caller,
      "in the signature of %s, '%s' is no parameter; write such as float *x, int n, void *, struct(12) or struct(16) { float *p, int n }",
      name,
      unreadable
    )
  end
  return list --[[@as cudacompat.Type[] ]]
end

---@param symbol string
---@param entry? cudacompat.Entry what PTX tells of it
---@return string? signature
local function signature_of(symbol, entry)
  local spelt, sizes = mangled.read(symbol).parameters, entry and entry.sizes
  local list = lists.filter_map(spelt, function(parameter)
    return parameter.type
  end)
  for index, size in ipairs(spelt and sizes and #sizes == #spelt and sizes or {}) do
    local type = (spelt or {})[index].type
    local enum = entry and entry.is_number[index] and types.scalar("int" .. 8 * size)
    list[index] = type and type.size == size and type or enum or types.opaque(size)
  end
  return (spelt and #list == #spelt or sizes and not sizes[1]) and declarations.signature(list) or nil
end

---@param symbol string
---@param entry? cudacompat.Entry
---@return cudacompat.KernelFacts
function images.facts_of(symbol, entry)
  local signature = signature_of(symbol, entry)
  return { symbol = symbol, signature = signature, declaration = signature }
end

---@param image string
---@param kind? string
---@return table<string, cudacompat.KernelFacts> kernels none for a fatbin that is compressed
function images.kernels_in(image, kind)
  local entries = kind ~= "cubin" and ptx.entries(image) or {}
  for symbol in (kind ~= "ptx" and image or ""):gmatch "%.nv%.constant0%.([%w_$]+)" do -- a kernel's parameters lie there
    entries[#entries + 1] = { symbol = symbol } --[[@as any]]
  end
  local demands_of = ptx.demands(kind == "ptx" and image or "")
  return kernel_names.apart(
    lists.map(
      lists.unique(entries, function(entry)
        return entry.symbol
      end),
      function(entry)
        return maps.merged(images.facts_of(entry.symbol, entry.sizes and entry), demands_of(entry.symbol))
      end
    ),
    {}
  )
end

---@param type cudacompat.Type
---@return string? kind the same for integers of one size, since callers mix their signs
local function number_kind(type)
  local element = type.element
  return element and (element == "bool" and "int8" or element:gsub("^u", ""))
end

---@param declared cudacompat.Type
---@param real cudacompat.Type
---@param is_target? boolean a pointer leads to them, so one may be a vector of the other
---@return boolean
local function agree(declared, real, is_target)
  if declared.kind == "void" or real.kind == "void" then
    return true
  elseif declared.kind == "pointer" and real.kind == "pointer" then
    return agree(declared.target, real.target, true)
  elseif not is_target and declared.size ~= real.size then
    return false
  end
  local own, other = number_kind(declared), number_kind(real)
  local is_bits = (declared.element or ""):find "^uint"
    and declared.size == real.size
    and other ~= "float"
    and other ~= "double"
  return not own or own == other or is_bits or false
end

---@param symbol string
---@param declared cudacompat.Type[]
---@return string? problem
function images.contradiction(symbol, declared)
  local spelt = mangled.read(symbol).parameters
  local texts = mangled.listed(spelt or {})
  if spelt and #spelt ~= #declared then
    return ("%s takes (%s), and not the %d parameters declared"):format(symbol, texts, #declared)
  end
  for index, parameter in ipairs(spelt or {}) do
    if parameter.type and not agree(declared[index], parameter.type) then
      return ("%s takes (%s), so parameter %d is not %s"):format(
        symbol,
        texts,
        index,
        declarations.signature { declared[index] }
      )
    end
  end
end

return images
