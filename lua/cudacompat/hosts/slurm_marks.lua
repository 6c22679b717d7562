-- What sbatch's hook leaves at the end of a job's comment, and the controller's takes off again.
local lists = require "cudacompat.base.lists"
local uses = require "cudacompat.jobs.uses"

local slurm_marks = {}

-- A job that declares cuda=unknown gets this variable, which Lmod's hook reads.
slurm_marks.OVERRIDE = "CUDACOMPAT_CUDA"

local MARK, MOST_MARKS = "cudacompat:", 5

---@class cudacompat.Marks
---@field found? cudacompat.Use[]
---@field was_steered? boolean
---@field was_told? boolean

---@param comment string? the user's own
---@param marks cudacompat.Marks
---@return string comment
function slurm_marks.added(comment, marks)
  local items = lists.map(marks.found, function(use)
    return ("%s%s,in=%s"):format(MARK, uses.text(use), ((use.place or ""):sub(-120):gsub("[^%w./:@+-]", "_")))
  end)
  local traits = lists.present(marks.was_steered and "steered", marks.was_told and "told")
  return table.concat(
    lists.join({ comment }, items, { traits[1] and MARK .. table.concat(traits, ",") }),
    " "
  )
end

---@param comment string?
---@return string? own
---@return cudacompat.Marks? marks
function slurm_marks.removed(comment)
  local start = comment and (" " .. comment):find(" " .. MARK, 1, true)
  if not comment or not start then
    return comment, nil
  end
  local marks, found = {}, {}
  for _, item in ipairs(lists.first(lists.words(comment:sub(start, start + 8192)), MOST_MARKS)) do
    local use, traits = uses.parse(item), item:match("^" .. MARK .. "([%l,]+)$")
    if item:sub(1, #MARK) ~= MARK or not use and not traits then -- the user's own words
      return comment, nil
    elseif use then
      use.evidence = item:match ",in=(.+)" or "the script"
      found[#found + 1] = use
    else
      marks.was_steered, marks.was_told = traits:find "steered" ~= nil, traits:find "told" ~= nil
    end
  end
  marks.found = found[1] and found
  return start > 1 and comment:sub(1, start - 2) or nil, marks
end

return slurm_marks
