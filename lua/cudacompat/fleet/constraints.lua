-- A job's constraint, in Slurm's syntax.
local constraints = {}

---With counts or brackets, Slurm has no way to add a feature that every node must have.
---@param constraint string?
---@return boolean
function constraints.is_counted(constraint)
  return (constraint or ""):find "[*[]" ~= nil
end

---Slurm reads a constraint from left to right.
---@param constraint string
---@param has fun(feature: string): boolean
---@return boolean
function constraints.admit(constraint, has)
  local outer, value, operator = {}, true, "&"
  local function apply(next_value)
    if operator == "|" then
      value = value or next_value
    else
      value = value and next_value
    end
  end
  for name, sign in constraint:gsub("%*%d+", ""):gmatch "([^][()&|,]*)([][()&|,]?)" do
    if name ~= "" then
      apply(has(name))
    end
    if sign == "(" or sign == "[" then
      outer[#outer + 1], value, operator = { value, operator }, true, "&"
    elseif (sign == ")" or sign == "]") and outer[1] then
      local inner, saved = value, table.remove(outer)
      value, operator = saved[1], saved[2]
      apply(inner)
    elseif sign ~= "" then
      operator = sign
    end
  end
  return value
end

---@param own string? with no counts or brackets
---@param features string[]
---@return string constraint that also asks for one of the features
function constraints.joined(own, features)
  local added = "(" .. table.concat(features, "|") .. ")"
  if not own then
    return added
  end
  return (own:find "|" and not own:find "[()]" and "(" .. own .. ")" or own) .. "&" .. added
end

---@param constraint string?
---@return string? own what is left without an ending such as `joined` gives
---@return boolean has_ending
function constraints.without_ours(constraint)
  local own, added = (constraint or ""):match "^(.-)&?%((sm_[%w_.|]*)%)$"
  if not added or ("|" .. added):gsub("|sm_%d[%w_.]*", "") ~= "" or own:find "|$" then
    return constraint, false
  end
  return own ~= "" and own or nil, true
end

return constraints
