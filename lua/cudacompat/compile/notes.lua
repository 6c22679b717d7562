-- A description as a list of strings, which the cache keeps beside the code. A hit then has nothing to work out.
local notes = {}

local ROW = 7

---@param description cudacompat.Description
---@return string[]
function notes.of(description)
  local list = {}
  local function add(row)
    for index = 1, ROW do
      list[#list + 1] = row[index] or ""
    end
  end
  for name, kernel in pairs(description.kernels) do
    local shared = kernel.dynamic_shared and "shared"
    add { "kernel", name, kernel.symbol, kernel.signature, kernel.declaration, kernel.cooperation, shared }
  end
  for name, global in pairs(description.globals) do
    add { "global", name, global.symbol, global.type, global.declaration }
  end
  for name, declaration in pairs(description.types) do
    add { "type", name, declaration }
  end
  if description.has_demands then
    add { "demands" }
  end
  return list
end

---@param list string[]
---@param into cudacompat.Description
function notes.read(list, into)
  into.kernels, into.globals, into.types = {}, {}, {}
  for at = 1, #list, ROW do
    local kind, name, symbol = list[at], list[at + 1], list[at + 2]
    if kind == "kernel" then
      into.kernels[name] = {
        symbol = symbol,
        signature = list[at + 3],
        declaration = list[at + 4],
        cooperation = list[at + 5]:match ".+",
        dynamic_shared = list[at + 6] ~= "" or nil,
      }
    elseif kind == "global" then
      into.globals[name] = { symbol = symbol, type = list[at + 3], declaration = list[at + 4]:match ".+" }
    elseif kind == "type" then
      into.types[name] = list[at + 2]
    else
      into.has_demands = true
    end
  end
end

return notes
