-- The lines that back a finding about the driver.
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"

local evidence = {}

---@param snapshot cudacompat.Snapshot
---@return string?
function evidence.failure(snapshot)
  local failure = facts.failure(snapshot)
  local number = failure.code and (" (%d)"):format(failure.code) or ""
  return failure.call and ("%s: %s%s"):format(failure.call, failure.error or "failed", number)
end

---@param snapshot cudacompat.Snapshot
---@return string[]
function evidence.machine(snapshot)
  local module = snapshot.kernel_module
  local cards = lists.map(snapshot.cards, function(card)
    local holder = card.kernel_driver == "none" and "no kernel driver" or card.kernel_driver
    return ("%s is at %s%s."):format(
      facts.models({ card })[1].label,
      card.pci or "an unknown address",
      holder and ", with " .. holder or ""
    )
  end)
  return lists.join(
    lists.present(
      evidence.failure(snapshot),
      module and module.version and ("The kernel module is %s."):format(module.version),
      module and module.answers and "No PCI bus can be seen, but /dev/nvidiactl opens."
    ),
    cards
  )
end

return evidence
