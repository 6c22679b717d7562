-- Which stand-ins for standard headers a request gets.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local stand_ins = require "cudacompat.compile.stand_ins"

local headers = {}

local standard = stand_ins.standard

-- libcu++'s <cmath> brings CUDA's __half and functions of its own, which clash with much that nvcc accepts. But
-- where another header brings <cmath> anyway, <cmath> has to come first. The headers below do bring it.
local WITH_MATH =
  "algorithm array chrono complex concepts functional iterator numbers numeric optional span variant"
local may_bring_math = {}
for name in WITH_MATH:gmatch "%S+" do
  may_bring_math[name] = true
end

---@param name string as #include gives it
---@return boolean
local function does_without_math(name)
  return standard[name] and not may_bring_math[name] or name:find "^cuda_%w+%.h$" ~= nil
end

---@param name string as #include gives it
---@return boolean
function headers.is_standard(name)
  return standard[name] ~= nil
end

---The order of the stand-ins is part of a cache key, and Lua's `<` follows the host's locale.
---@param a string
---@param b string
---@return boolean
local function precedes_bytewise(a, b)
  local index = 1
  while index <= #a and a:byte(index) == b:byte(index) do
    index = index + 1
  end
  return (a:byte(index) or 0) < (b:byte(index) or 0)
end

local all = maps.merged(standard, stand_ins.pieces, stand_ins.of_nvidia)
local names = maps.sorted_keys(all)
table.sort(names, precedes_bytewise)

---@param request cudacompat.Request
---@return table<string, boolean> supplied those of these names that the user has a header of
local function supplied_by(request)
  local supplied = {}
  for _, name in ipairs(request.given_names) do
    supplied[name] = all[name] and true
  end
  for _, folder in ipairs(request.user_folders) do
    for name in pairs(standard) do
      supplied[name] = supplied[name] or core.file_kind(folder .. "/" .. name) == "file" or nil
    end
  end
  supplied["cuda.h"] = supplied["cuda.h"] or supplied["stdlib.h"] -- with which the real one compiles
  return supplied
end

---How a request's stand-ins differ from the usual ones.
---@class cudacompat.HeaderChoices
---@field without_math? boolean those whose math functions are ambiguous under `using namespace std` are empty
---@field long_long? boolean NVIDIA's headers keep their own 64-bit types

---@param supplied table<string, boolean>
---@param choices cudacompat.HeaderChoices
---@param is_math_alone boolean
---@return string
local function packed(supplied, choices, is_math_alone)
  local fields = {}
  for _, name in ipairs(names) do
    if not supplied[name] and not (choices.long_long and stand_ins.of_nvidia[name]) then
      local text = name == "cmath" and is_math_alone and stand_ins.MATH_ALONE
        or choices.without_math and may_bring_math[name] and stand_ins.EMPTY
        or all[name]
      fields[#fields + 1] = name .. "\0" .. text .. "\0"
    end
  end
  return table.concat(fields)
end

-- Packing takes as long as the rest of a cache hit.
---@type table<boolean, string>
local usual = {}

---@param request cudacompat.Request
---@param choices cudacompat.HeaderChoices
---@return string stand_ins each that the user does not supply
function headers.stand_ins_for(request, choices)
  local supplied = supplied_by(request)
  local is_math_alone = choices.without_math
    or not lists.any(request.included, function(name)
      return not does_without_math(name) and not lists.position(request.given_names, name)
    end)
  if next(supplied) or choices.without_math or choices.long_long then
    return packed(supplied, choices, is_math_alone)
  end
  usual[is_math_alone] = usual[is_math_alone] or packed(supplied, choices, is_math_alone)
  return usual[is_math_alone]
end

return headers
