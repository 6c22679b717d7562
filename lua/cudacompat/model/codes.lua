-- Looks codes up in their registry, data/finding_rows.lua.
local finding_rows = require "cudacompat.data.finding_rows"

local codes = {}

local by_code, order = {}, {}
for index, row in ipairs(finding_rows) do
  by_code[row[1]], order[row[1]] = row, index
end

local severity_rank = { error = 1, warning = 2, info = 3 }

---Lower comes first.
---@param finding { severity: string, code: string }
---@return integer
function codes.rank(finding)
  return 1000 * severity_rank[finding.severity] + order[finding.code]
end

---@param code string
---@return string
function codes.layer(code)
  return by_code[code][2]
end

---@param code string
---@return boolean
function codes.lacks_fact(code)
  return by_code[code].lacks_fact == true
end

---@return string[] codes that a policy may raise or waive
function codes.for_policies()
  local names = {}
  for _, row in ipairs(finding_rows) do
    if not row.of_policy then
      names[#names + 1] = row[1]
    end
  end
  return names
end

return codes
