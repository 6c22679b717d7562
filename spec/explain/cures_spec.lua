local cases = require "spec.support.failure_cases"
local failures = require "spec.support.failures"

describe("the commands that are printed for a real failure", function()
  for _, case in ipairs(cases) do
    it(
      ("cure it within two rounds: %s %s"):format(case[1], case.in_ci and "#once" or "#environments"),
      function()
        local result, story = failures.try(case)
        assert(result:find "^cured", story)
      end
    )
  end
end)
