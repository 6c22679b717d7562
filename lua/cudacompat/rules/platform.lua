-- The rule on whether software that is installed on one machine can run on another at all.
local facts = require "cudacompat.model.facts"

---@type cudacompat.Rule
local function processor(snapshot, found, question)
  local theirs, ours = facts.host(snapshot), question.built_on --[[@as cudacompat.Host]]
  local differs = theirs.arch and theirs.arch ~= ours.arch or theirs.os and theirs.os ~= ours.os
  if differs then
    found {
      code = "platform-mismatch",
      severity = "error",
      summary = ("It is installed for %s on %s, and the machine has %s on %s."):format(
        ours.os,
        ours.arch,
        theirs.os or ours.os,
        theirs.arch or ours.arch
      ),
      fixes = function()
        return { { summary = "Install it again on a machine of that kind.", cost = "package" } }
      end,
    }
  end
end

return { processor = processor }
