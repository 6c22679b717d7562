-- What compiled code holds: its kernels, its globals and their types. The compile that made it tells most of that; a
-- debug build, which is never run, is asked for the rest.
local debug_types = require "cudacompat.compile.debug_types"
local declarations = require "cudacompat.compile.declarations"
local kernel_names = require "cudacompat.compile.kernel_names"
local lists = require "cudacompat.base.lists"
local mangled = require "cudacompat.compile.mangled"
local maps = require "cudacompat.base.maps"
local parameters = require "cudacompat.compile.parameters"
local ptx = require "cudacompat.compile.ptx"
local types = require "cudacompat.compile.types"

local descriptions = {}

-- CUDA's C++ libraries add hundreds of variables, and kernels that only their host code can launch.
local libraries = { cuda = true, std = true, cub = true, thrust = true, cooperative_groups = true }

---@class cudacompat.KernelFacts: cudacompat.LaunchDemands
---@field symbol string
---@field signature? string
---@field declaration? string the signature, with the fields of its structs

---@class cudacompat.Global
---@field symbol string
---@field type string of its items
---@field declaration? string of a struct

---@class cudacompat.Description
---@field kernels table<string, cudacompat.KernelFacts>
---@field globals table<string, cudacompat.Global>
---@field types table<string, string> the declarations of their structs, by name
---@field has_demands? boolean its LTO code may ask something of a launch

---What the compile itself has told.
---@class cudacompat.Told
---@field ptx? string
---@field symbols table<string, string> of the kernels that the caller named
---@field kernels table<string, cudacompat.Type[]> by name
---@field variables table<string, cudacompat.Type> by name

---@class cudacompat.Interest
---@field only_named? boolean no other kernel is described, and no global
---@field pointees? boolean the fields of structs that kernels only point to are wanted
---@field spells_pointees? boolean a kernel's declaration is to be that of what it points to

---@alias cudacompat.DebugBuild fun(): cudacompat.DebugTypes, string

---@param name string
---@return boolean
local function is_users(name)
  return not libraries[name:match "^([%w_]+)::"] and not name:find "^cudacompat_"
end

---@param type cudacompat.Type
---@param interest cudacompat.Interest
---@return boolean
local function needs_fields(type, interest)
  return type.kind == "struct"
    or interest.pointees and type.kind == "pointer" and needs_fields(type.target, interest)
    or false
end

---@param told cudacompat.Type? by the compile, which knows more of everything but a struct's fields
---@param recorded cudacompat.Type? in the debug information
---@return cudacompat.Type?
local function combined(told, recorded)
  if not told or not recorded then
    return told or recorded
  elseif told.kind == "pointer" and recorded.kind == "pointer" then
    return types.pointer(combined(told.target, recorded.target) --[[@as cudacompat.Type]])
  elseif told.kind == "struct" and recorded.kind == "struct" and told.size == recorded.size then
    return maps.merged(recorded, { alignment = told.alignment })
  end
  return told
end

---@param entry cudacompat.Entry
---@param told cudacompat.Type[]?
---@param interest cudacompat.Interest
---@param debug_build cudacompat.DebugBuild
---@return cudacompat.Type[]
local function parameters_of(entry, told, interest, debug_build)
  local spelt, list = mangled.read(entry.symbol).parameters or {}, {}
  for index, size in ipairs(entry.sizes) do
    local from_name = spelt[index] or {}
    local type = told and told[index] or not from_name.is_vague and from_name.type or nil
    if not type or type.size ~= size or needs_fields(type, interest) then
      local recorded = debug_build():parameters(entry)[index]
      type = combined(type and type.size == size and type or nil, recorded) or from_name.type
    end
    list[index] = type and type.size == size and type.kind ~= "void" and type or types.opaque(size)
    local pointee = list[index].target
    if pointee and pointee.kind == "struct" and not pointee.tag and from_name.text then
      pointee.tag = from_name.text:gsub("%b<>", ""):match "([%a_][%w_]*)[ *&]*$"
    end
  end
  return list
end

---@param list cudacompat.Type[]
---@return string declaration without fields, if there are more of them than can be read back
local function declaration_of(list)
  local full = declarations.full(list)
  return (not full:find "{" or parameters.parse(full)) and full or declarations.signature(list)
end

---@class cudacompat.WantedKernel: cudacompat.Entry
---@field names string[] that the caller gave it
---@field own? string its C++ name, if no other kernel has that

---@param code string PTX
---@param answers cudacompat.Told
---@param interest cudacompat.Interest
---@return cudacompat.WantedKernel[]
local function wanted_in(code, answers, interest)
  local entries, own_names, uses, given = ptx.entries(code), {}, {}, {}
  for _, name in ipairs(maps.sorted_keys(answers.symbols)) do
    local symbol = mangled.without_file(answers.symbols[name])
    given[symbol] = lists.join(given[symbol], { name })
  end
  for _, entry in ipairs(entries) do
    local own = mangled.read(entry.symbol).name
    own_names[entry], uses[own] = own, (uses[own] or 0) + 1
  end
  return lists.filter_map(entries, function(entry)
    local own, names = own_names[entry], given[mangled.without_file(entry.symbol)]
    local is_wanted = names or not interest.only_named and is_users(own)
    return is_wanted
      and maps.merged(
        entry,
        { names = names or {}, own = uses[own] == 1 and not own:find "%.%.%." and own or nil }
      )
  end)
end

---@param wanted cudacompat.WantedKernel[]
---@param answers cudacompat.Told
---@param interest cudacompat.Interest
---@param debug_build cudacompat.DebugBuild
---@return table<string, cudacompat.KernelFacts>
local function kernels_of(wanted, answers, interest, debug_build)
  local named, unnamed, demands_of = {}, {}, ptx.demands(answers.ptx or "")
  for _, kernel in ipairs(wanted) do
    local told = answers.kernels[kernel.names[1] or kernel.own]
    local list = parameters_of(kernel, told and #told == #kernel.sizes and told or nil, interest, debug_build)
    local facts = demands_of(kernel.symbol) --[[@as cudacompat.KernelFacts]]
    facts.symbol, facts.signature =
      answers.symbols[kernel.names[1]] or kernel.symbol, declarations.signature(list)
    facts.declaration = declaration_of(interest.spells_pointees and { list[1].target } or list)
    for _, name in ipairs(kernel.names) do
      named[name] = facts
    end
    unnamed[#unnamed + 1] = not kernel.names[1] and facts or nil
  end
  return kernel_names.apart(unnamed, named)
end

---@param code string PTX
---@param answers cudacompat.Told
---@param debug_build cudacompat.DebugBuild
---@return table<string, cudacompat.Global>
local function globals_in(code, answers, debug_build)
  local globals = {}
  for _, symbol in ipairs(ptx.variables(code)) do
    local name = mangled.read(symbol).name
    if is_users(name) and not name:find "^_[_%u]" and not name:find "%$" then
      local type = answers.variables[name]
      if not type or type.kind == "struct" then
        type = combined(type, debug_build():variable(symbol)) or types.VOID
      end
      globals[name] = type.fields
          and { symbol = symbol, type = type.tag or "struct", declaration = declaration_of { type } }
        or { symbol = symbol, type = (types.item(type) or { name = "uint8" }).name }
    end
  end
  return globals
end

---@param structs cudacompat.Type[]
---@return table<string, string> declarations of those whose names no other has
local function by_tag(structs)
  local found, unique = {}, {}
  for _, struct in ipairs(structs) do
    local declaration = declaration_of { struct }
    found[struct.tag] = (found[struct.tag] == nil or found[struct.tag] == declaration) and declaration
    unique[struct.tag] = found[struct.tag] or nil
  end
  return unique
end

---@param answers cudacompat.Told
---@param interest cudacompat.Interest
---@param compile_for_debugging fun(kernels: table<string, string>): string? given their C++ names by symbol, it gives PTX
---@return cudacompat.Description
function descriptions.make(answers, interest, compile_for_debugging)
  local recorded, debug_code, by_symbol = nil, nil, {}
  local function debug_build()
    debug_code = debug_code or compile_for_debugging(by_symbol) or ""
    recorded = recorded or debug_types.read(debug_code)
    return recorded, debug_code
  end
  local code = answers.ptx or select(2, debug_build()) -- LTO code comes with no PTX
  local wanted = wanted_in(code, answers, interest)
  for _, kernel in ipairs(wanted) do
    by_symbol[mangled.without_file(kernel.symbol)] = kernel.names[1] or kernel.own
  end
  local kernels = kernels_of(wanted, answers, interest, debug_build)
  local globals = not interest.only_named and globals_in(code, answers, debug_build) or {}
  return {
    kernels = kernels,
    globals = globals,
    types = by_tag(recorded and recorded:structs() or {}),
    has_demands = not answers.ptx and ptx.has_demands(code) or nil,
  }
end

return descriptions
