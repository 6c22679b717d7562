-- Chooses among installed toolkits, or their parts: which suit a job and the site's policy, and why not the rest.
local lists = require "cudacompat.base.lists"

local choice = {}

---@class cudacompat.Criteria
---@field judge fun(candidate: any): any, string?, string? how it would serve; or nothing, a reason and a code
---@field release_of? fun(candidate: any): string? for the policy
---@field penalty? fun(use: any): number the lowest is best, after the policy's preference
---@field policy? cudacompat.Policy

---@class cudacompat.Contender
---@field candidate any
---@field use any how it would serve, if it suits
---@field reason? string why it does not
---@field code? string
---@field warning? string the objection of a policy that only warns

---@param candidate any
---@param criteria cudacompat.Criteria
---@return cudacompat.Contender
local function judged(candidate, criteria)
  local use, reason, code = criteria.judge(candidate)
  if not use then
    return { candidate = candidate, reason = reason, code = code }
  elseif not criteria.policy then
    return { candidate = candidate, use = use }
  end
  local objection, is_soft = criteria.policy:objection(criteria.release_of(candidate))
  if objection and not is_soft then
    return { candidate = candidate, reason = objection, code = "policy-denied" }
  end
  return { candidate = candidate, use = use, warning = objection }
end

---@param candidates any[] in the order of precedence
---@param criteria cudacompat.Criteria
---@return cudacompat.Contender[] contenders all of them; the first that has a `use` is the best
---@return string? preference a note, if the policy changed the first
function choice.weigh(candidates, criteria)
  local contenders = lists.map(candidates, function(candidate)
    return judged(candidate, criteria)
  end)
  if criteria.penalty then
    contenders = lists.ranked(contenders, function(contender)
      return contender.use and criteria.penalty(contender.use) or math.huge
    end)
  end
  if not criteria.policy then
    return contenders
  end
  return criteria.policy:preferred(contenders, function(contender)
    return contender.use and not contender.warning and criteria.release_of(contender.candidate) or nil
  end)
end

---@param contenders cudacompat.Contender[]
---@return any[] uses of those that suit, best first
function choice.uses(contenders)
  return lists.filter_map(contenders, function(contender)
    return contender.use
  end)
end

---@param contender cudacompat.Contender of a candidate with a path
---@return string
local function path_and_reason(contender)
  local candidate = contender.candidate
  return ("%s (%s) %s."):format(candidate.path, candidate.version or "version unknown", contender.reason)
end

---@class cudacompat.RefusalWords
---@field none_suits string
---@field none_found string
---@field fix? string
---@field line_of? fun(contender: cudacompat.Contender): string

---@param contenders cudacompat.Contender[] none of which suits
---@param words cudacompat.RefusalWords
---@return nil
---@return string message
---@return string code
function choice.refusal(contenders, words)
  local lines = { contenders[1] and words.none_suits or words.none_found }
  for _, contender in ipairs(contenders) do
    lines[#lines + 1] = "  " .. (words.line_of or path_and_reason)(contender)
  end
  lines[#lines + 1] = words.fix
  return nil, table.concat(lines, "\n"), contenders[1] and contenders[1].code or "not-found"
end

return choice
