-- Chooses among the candidates that discovery lists, and can say why each of the others lost.
local active_policy = require "cudacompat.policy.active_policy"
local arguments = require "cudacompat.base.arguments"
local candidates = require "cudacompat.discover.candidates"
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local survey = require "cudacompat.discover.survey"

local choice = lazy "cudacompat.discover.choice"
local needed = lazy "cudacompat.discover.needed"
local suggest = lazy "cudacompat.base.suggest"
local why = lazy "cudacompat.discover.why"

local find = {}

---@class cudacompat.FindOptions: cudacompat.Places, cudacompat.Governed
---@field version? string a range for the part's own version; with several names, for the first's
---@field all? boolean
---@field why? boolean add `why`, a line for each place and candidate, to the result or the message
---@field needed_by? string a program or library: give the file that the loader would bind for it

---@class cudacompat.Found
---@field name string
---@field path string
---@field version? string
---@field origin string
---@field root string
---@field source string how it was found
---@field note? string
---@field missing? string[] with `needed_by`: the symbols that it lacks
---@field why? string[]

---@param asked string
---@return cudacompat.Wanted
local function wanted_by(asked)
  local component = core.component(asked)
  if component then
    return {
      asked = asked,
      name = component.name,
      component = component,
      soname = asked:match "^lib.*%.so%..*" or paths.is_dll(asked) and asked or nil,
    }
  elseif not (asked:find "%.h$" or asked:find "%.hpp$" or asked:find "%.cuh$" or asked:find "^[%w_]+/") then
    local names = lists.map(core.components(), function(known)
      return known.name
    end)
    local hint = suggest.hint(asked, names)
    arguments.refuse("find", "'%s' is no CUDA library, tool or header%s", asked, hint)
  elseif paths.is_absolute(asked) or asked:find("..", 1, true) then
    arguments.refuse("find", "'%s' is not a name that #include would take", asked)
  end
  return { asked = asked, name = asked }
end

---Each answer is a list with one candidate for each name.
---@param wants cudacompat.Wanted[]
---@param listed cudacompat.Candidate[][]
---@return cudacompat.Candidate[][]
local function answers_among(wants, listed)
  return lists.filter_map(listed[1], function(leader)
    local answer = { leader }
    for index = 2, #wants do
      answer[index] = candidates.companion(leader, listed[index])
      if not answer[index] and not leader.lost then
        leader.lost = ("has no %s of its release (%s)"):format(
          wants[index].asked,
          leader.release or "unknown"
        )
      end
    end
    return not leader.lost and answer or nil
  end)
end

---CUDA_HOME is a choice too. If it names no CUDA at all, what lies past it is not the answer.
---@param places cudacompat.Place[]
---@param chosen cudacompat.Candidate
---@return string? problem
local function check_variables(places, chosen)
  for _, place in ipairs(places) do
    if lists.position(place.roots, chosen.install.root) then
      return nil
    elseif place.path and (place.source == "CUDA_HOME" or place.source == "CUDA_PATH") then
      if place.outcome then
        return ("%s is %s (%s); correct it or unset it"):format(place.source, place.path, place.outcome)
      end
      chosen.note = chosen.note
        or ("%s (%s) has no %s that fits, so this one is from elsewhere"):format(
          place.source,
          place.path,
          chosen.name
        )
    end
  end
end

---@param wants cudacompat.Wanted[]
---@param listed cudacompat.Candidate[]
---@param options cudacompat.FindOptions
---@return string
local function not_found(wants, listed, options)
  local names = lists.map(wants, function(wanted)
    return wanted.asked
  end)
  local message = ("found no %s%s%s%s"):format(
    table.concat(names, " with "),
    options.version and " " .. options.version or "",
    wants[2] and " of one release" or "",
    (options.toolkit or options.env) and " in " .. (options.toolkit or options.env) or ""
  )
  for index = 1, math.min(#listed, 3) do
    local candidate = listed[index]
    local version = candidate.version and (" (%s)"):format(candidate.version) or ""
    message = ("%s; %s%s %s"):format(message, candidate.path, version, candidate.lost)
  end
  return message
end

local allowed = {
  env = "path",
  toolkit = "path",
  version = "range",
  all = "boolean",
  why = "boolean",
  needed_by = "path",
  policy = "path|off",
}

---@param name string|string[]
---@param options cudacompat.FindOptions
---@return cudacompat.Wanted[]
local function read_request(name, options)
  arguments.check("find", "name", name, "text|texts")
  local wants = lists.map(type(name) == "table" and name or { name }, wanted_by)
  if not wants[1] then
    arguments.refuse("find", "the list of names is empty")
  elseif options.needed_by and (wants[2] or options.all or options.env or options.toolkit) then
    arguments.refuse("find", "needed_by takes one library, and no all, env or toolkit")
  elseif
    wants[2]
    and lists.find(wants, function(wanted)
      return wanted.component and wanted.component.kind == "driver"
    end)
  then
    arguments.refuse("find", "the driver belongs to no release; ask for it alone")
  end
  wants[1].range = options.version
  return wants
end

---@param wants cudacompat.Wanted[]
---@param options cudacompat.FindOptions
---@return { candidates: cudacompat.Candidate[][], places: cudacompat.Place[] }? gathered candidates for each name
---@return string? message
---@return string? code
local function gather(wants, options)
  local component = wants[1].component
  if component and component.kind == "driver" and not (options.toolkit or options.env) then
    local binding = core.resolve(("lib%s.so.1"):format(component.file))
    return { candidates = { candidates.bound(binding, wants[1]) }, places = {} }
  end
  local names = lists.map(wants, function(wanted)
    return wanted.name
  end)
  local found, message, code = survey.run(lists.unique(names), options)
  if not found then
    return nil, message, code
  end
  local listed = lists.map(wants, function(wanted)
    return candidates.installed(found.installs, wanted)
  end)
  return { candidates = listed, places = found.places }
end

---@param found cudacompat.Candidate[]
---@param policy cudacompat.Policy
---@param warning string?
---@return cudacompat.Candidate[]
local function governed(found, policy, warning)
  local contenders, preference = choice.weigh(found, {
    policy = policy,
    release_of = function(candidate)
      return candidate.release
    end,
    judge = function(candidate)
      return not candidate.lost, candidate.lost
    end,
  })
  local passed_over
  return lists.map(contenders, function(contender)
    local candidate, objection = contender.candidate, contender.warning and "it " .. contender.warning
    candidate.note = lists.present(candidate.note, warning, objection, preference, passed_over)[1]
    candidate.lost = contender.reason
    if contender.code == "policy-denied" then
      passed_over = passed_over or ("%s %s"):format(candidate.path, contender.reason)
    end
    return candidate
  end)
end

---@param name string|string[]
---@param options? cudacompat.FindOptions
---@return any found
---@return string? message
---@return string? code
function find.find(name, options)
  options = arguments.options("find", options, allowed)
  local wants = read_request(name, options)
  if options.needed_by then
    return needed.find(wants[1], options)
  end
  local gathered, message, code = gather(wants, options)
  if not gathered then
    return nil, message, code
  end
  local listed, places = gathered.candidates, gathered.places
  local policy, fault, warning = active_policy.obeyed(options.policy)
  if fault then
    return nil, fault, "policy-failed"
  elseif policy then
    listed[1] = governed(listed[1], policy, warning)
  end
  local answers = answers_among(wants, listed)
  local problem = not answers[1] and not_found(wants, listed[1], options)
    or not options.all and check_variables(places, answers[1][1])
  local story = options.why and why.lines(places, listed, not problem and answers[1] or {})
  if problem then
    return nil, table.concat(lists.join({ problem }, story), "\n"), "not-found"
  end

  local results = lists.filter_map(answers, function(answer)
    local by_name = {}
    for index, wanted in ipairs(wants) do
      by_name[wanted.asked] = candidates.public(answer[index])
    end
    by_name[wants[1].asked].why = answer == answers[1] and story or nil
    return type(name) == "table" and by_name or by_name[name]
  end)
  return options.all and results or results[1]
end

return find
