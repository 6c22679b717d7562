-- The messages of the toolchains that data/host_compilers.lua knows to fail.
local host_compilers = require "cudacompat.data.host_compilers"
local lists = require "cudacompat.base.lists"

---@param bad cudacompat.KnownBad
---@return cudacompat.MessageRow
local function row_of(bad)
  local symptom = {
    causes = "toolchain-known-bad",
    subject = bad.reason,
    summary = bad.in_log or bad.reason,
    fixes = lists.map(lists.present(bad.general_fix, bad.fix_by_hand), function(summary)
      return { summary = summary, cost = "toolkit" }
    end),
  }
  local function read(hit)
    return (not bad.near or (hit.before .. "|" .. hit.after):find(bad.near)) and symptom
  end
  return lists.join({ read }, bad.message)
end

return lists.filter_map(host_compilers.known_bad, function(bad)
  return bad.message and row_of(bad)
end)
