-- Helpers for the rows in which a framework's module says what its messages mean. explain/reader.lua describes rows.
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"

local message_rows = {}

---The causes of "there is no GPU to use", the likeliest first.
message_rows.UNAVAILABLE = "framework-cpu-only driver-missing gpus-hidden driver-too-old no-gpu"

---@param name string the framework that prints it
---@param said string|cudacompat.Symptom
---@param fields table what it shows of that framework
---@return fun(hit: cudacompat.Hit, notes: cudacompat.Notes): string|cudacompat.Symptom|false
function message_rows.from(name, said, fields)
  return function(hit, notes)
    if hit.left:find "%f[%w]raise [%w.]*%(.?$" then -- a traceback's line of source
      return false
    end
    notes:add_framework(name, fields)
    return said
  end
end

---For a message that is also printed on a machine that has no GPU and wants none.
---@param causes string
---@param vague? boolean
---@return cudacompat.Symptom
function message_rows.beside_gpu(causes, vague)
  return {
    causes = causes,
    vague = vague,
    decide = function(snapshot)
      return { causes = causes, weak = not facts.has_gpu(snapshot) and not snapshot.driver }
    end,
  }
end

---The row for pip's failure to find one of a framework's GPU packages.
---@param ... string patterns for the start of the requirement
---@return cudacompat.MessageRow
function message_rows.no_distribution(...)
  local patterns = { ... }
  return {
    function(hit)
      return lists.find(patterns, function(pattern)
        return hit.after:find("^" .. pattern)
      end) and "framework-no-build"
    end,
    "No matching distribution found for",
  }
end

return message_rows
