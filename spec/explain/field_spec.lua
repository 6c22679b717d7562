-- The samples behind the manual's figures. A change may move single cases, and may not lower the totals.
local cuda = require "cudacompat"
local field_messages = require "spec.support.field_messages"
local lists = require "cudacompat.base.lists"

describe("on failures from the field, explain #once", function()
  it("names the cause as often as before, and is seldom wrong and certain", function()
    local right, wrong = 0, {}
    for _, case in ipairs(field_messages) do
      local first = assert(cuda.explain(case[2])).findings[1] or {}
      if lists.position(lists.words(case[1]), first.code) then
        right = right + 1
      elseif first.severity == "error" and not first.summary:find "^Most likely" then
        wrong[#wrong + 1] = first.code .. ": " .. case[2]
      end
    end
    assert.is_true(right >= 119, right)
    assert.is_true(#wrong <= 0.02 * #field_messages, table.concat(wrong, "\n\n"))
  end)
end)
