-- What kernels are called, and which one a caller means.
local core = require "cudacompat.base.core"
local declarations = require "cudacompat.compile.declarations"
local lists = require "cudacompat.base.lists"
local mangled = require "cudacompat.compile.mangled"
local maps = require "cudacompat.base.maps"
local parameters = require "cudacompat.compile.parameters"
local suggest = require "cudacompat.base.suggest"

local kernel_names = {}

local MOST_LISTED = 12

---@param name string
---@return string name in the one spelling that is compared
local function plain(name)
  local stem, list = name:match "^([^(].-)(%b())%s*$"
  local parsed = list and parameters.parse(list)
  name = parsed and ("%s(%s)"):format(stem, declarations.signature(parsed)) or name
  return (name:gsub("%s+", ""):gsub("^::", ""))
end

---@param name string
---@return boolean is_expression whether a compiler takes it, which it does not "scale(float *)" or a symbol
function kernel_names.is_expression(name)
  return not name:find "^%s*[%a_:][^(]*%b()%s*$" and not name:find "^_Z[%dNL]"
end

---@param symbol string
---@return string[] names without its parameters, and with them if the symbol tells those
local function spellings(symbol)
  local read = mangled.read(symbol)
  return lists.present(
    read.name,
    read.parameters and ("%s(%s)"):format(read.name, mangled.listed(read.parameters))
  )
end

---Gives kernels their own names. Overloads go by their parameters, or failing that by their symbols.
---@param unnamed cudacompat.KernelFacts[]
---@param named table<string, cudacompat.KernelFacts> as a caller listed them
---@return table<string, cudacompat.KernelFacts> all
function kernel_names.apart(unnamed, named)
  local all, uses, choices = maps.copy(named), {}, {}
  local function count(kernel)
    choices[kernel] = spellings(kernel.symbol)
    for _, name in ipairs(choices[kernel]) do
      uses[name] = (uses[name] or 0) + 1
    end
  end
  for _, kernel in pairs(named) do
    count(kernel)
  end
  for _, kernel in ipairs(unnamed) do
    count(kernel)
  end
  for _, kernel in ipairs(unnamed) do
    all[lists.find(choices[kernel], function(name)
      return uses[name] == 1 and not all[name]
    end) or kernel.symbol] =
      kernel
  end
  return all
end

---@param names string[]
---@return string
local function listed(names)
  local more = #names > MOST_LISTED and (" and %d more"):format(#names - MOST_LISTED) or ""
  return table.concat(lists.first(names, MOST_LISTED), ", ") .. more
end

---@param kernels table<string, cudacompat.KernelFacts>
---@param name string
---@return cudacompat.KernelFacts? kernel
---@return string? problem
---@return boolean? is_shared several kernels have that name
function kernel_names.find(kernels, name)
  if kernels[name] then
    return kernels[name]
  end
  local wanted, names, stems, family = plain(name), maps.sorted_keys(kernels), {}, {}
  for _, key in ipairs(names) do
    local kernel = kernels[key]
    local spelt = spellings(kernel.symbol)
    local own, full = spelt[1], spelt[2]
    if wanted == plain(key) or name == kernel.symbol or full and wanted == plain(full) then
      return kernel
    end
    stems[key] = own:gsub("<.*", "")
    family[#family + 1] = (wanted == plain(own) or wanted == stems[key]) and key or nil
  end
  if #family == 1 then
    return kernels[family[1]]
  elseif family[1] then
    return nil, ("'%s' names %d kernels; take one of %s"):format(name, #family, listed(family)), true
  end
  local hint = suggest.hint(wanted:gsub("[<(].*", ""):match "[%w_]*$", names, function(key)
    return core.lower(stems[key]:match "[%w_]*$")
  end)
  if name:find "<" then
    hint = "; a template's instance has to be listed in the option kernels"
      .. (hint ~= "" and ", or" .. hint:sub(2) or "")
  end
  return nil,
    ("there is no kernel '%s'%s"):format(
      name,
      hint ~= "" and hint or names[1] and "; there are " .. listed(names) or ""
    )
end

return kernel_names
