-- Shows a plan of architecture flags.
local output = require "cudacompat.cli.output"

local plans = {}

---@param options table
---@param plan cudacompat.Plan?
---@param message string?
---@param code string?
---@return integer status
function plans.show(options, plan, message, code)
  local text
  if plan then
    text, message, code = plan:format()
  end
  if not plan or not text then
    return output.failure(message, code, options.json)
  end
  plan.notes[#plan.notes + 1] = message
    and ("the %s format cannot say it all: %s"):format(options.format, message)
  for _, note in ipairs(plan.notes) do
    output.note(note)
  end
  if options.json then
    output.json {
      flags = text,
      format = options.format or "nvcc",
      toolkit = plan.toolkit,
      cubin = plan.cubin,
      ptx = plan.ptx,
      notes = plan.notes,
    }
  else
    output.line(text)
  end
  return 0
end

return plans
