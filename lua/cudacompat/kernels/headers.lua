-- Which stand-ins for standard headers a request gets.
local core = require "cudacompat.base.native"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local stand_ins = require "cudacompat.kernels.stand_ins"

local headers = {}

local texts = stand_ins.texts

-- libcu++'s <cmath> brings CUDA's __half and functions of its own, which clash with much that nvcc accepts. But
-- it has to come first in a program that has it anyway, so it is left out only beside headers that do without it.
local WITH_MATH =
  "algorithm array chrono complex concepts functional iterator numbers numeric optional span variant"
local may_bring_math = {}
for name in WITH_MATH:gmatch "%S+" do
  may_bring_math[name] = true
end

---@param name string as #include gives it
---@return boolean
local function does_without_math(name)
  return texts[name] and not may_bring_math[name] or name:find "^cuda_%w+%.h$" ~= nil
end

---@param name string as #include gives it
---@return boolean
function headers.is_standard(name)
  return texts[name] ~= nil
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

local names = maps.sorted_keys(texts)
table.sort(names, precedes_bytewise)

---@param request cudacompat.Request
---@return table<string, boolean> supplied those of these names that the user has a header of
local function supplied_by(request)
  local supplied = {}
  for _, name in ipairs(request.header_names) do
    supplied[name] = true
  end
  for _, folder in ipairs(request.user_folders) do
    for _, name in ipairs(names) do
      supplied[name] = supplied[name] or core.file_kind(folder .. "/" .. name) == "file"
    end
  end
  return supplied
end

---Adds each stand-in that the user does not supply.
---@param request cudacompat.Request
function headers.add_standard(request)
  local supplied = supplied_by(request)
  local is_math_alone = not lists.any(request.included, function(name)
    return not does_without_math(name) and not lists.position(request.given_names, name)
  end)
  supplied["cuda.h"] = supplied["cuda.h"] or supplied["stdlib.h"] -- with which the real one compiles
  for _, name in ipairs(names) do
    if not supplied[name] then
      local index = #request.header_names + 1
      request.header_names[index] = name
      request.header_texts[index] = name == "cmath" and is_math_alone and stand_ins.MATH_ALONE or texts[name]
    end
  end
end

---Empties the stand-ins whose math functions are ambiguous under `using namespace std`.
---@param request cudacompat.Request
function headers.drop_those_with_math(request)
  for index, name in ipairs(request.header_names) do
    if request.header_texts[index] == texts[name] then
      request.header_texts[index] = name == "cmath" and stand_ins.MATH_ALONE
        or may_bring_math[name] and stand_ins.EMPTY
        or texts[name]
    end
  end
end

return headers
