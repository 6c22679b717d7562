-- Reads requirements files as pip does. Nothing is fetched, and no variable is expanded.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local requirements = require "cudacompat.packaging.requirements"

local requirement_files = {}

local LIMIT_MEGABYTES, MOST_FILES = 4, 100

---@class cudacompat.RequirementLine
---@field place string such as "requirements.txt:3"
---@field text string
---@field requirement? cudacompat.Requirement
---@field kind? "location"|"file"|"invalid" where there is none: a path or URL, a file that is not here, or a mistake
---@field is_constraint? boolean it only bounds what another line asks for

---@class cudacompat.RequirementList
---@field lines cudacompat.RequirementLine[]
---@field index? string in the place of PyPI
---@field extra_indexes string[] and pages of links
---@field is_offline? boolean no index is asked
---@field package opened string[]

-- Those that take a value, by each of their spellings.
-- stylua: ignore
local valued = {
  ["-r"] = "requirement", ["--requirement"] = "requirement", ["-c"] = "constraint", ["--constraint"] = "constraint",
  ["-e"] = "editable", ["--editable"] = "editable", ["-i"] = "index", ["--index-url"] = "index", ["--pypi-url"] = "index",
  ["--extra-index-url"] = "extra", ["-f"] = "extra", ["--find-links"] = "extra",
  ["--no-binary"] = "other", ["--only-binary"] = "other", ["--trusted-host"] = "other", ["--use-feature"] = "other",
  ["--hash"] = "other", ["--index-strategy"] = "other", ["--all-releases"] = "other", ["--only-final"] = "other",
}
local flags = lists.words "--no-index --pre --prefer-binary --require-hashes"

---@param text string
---@return { number: integer, text: string }[] lines joined at their backslashes, without their comments
local function logical_lines(text)
  local lines, pieces, number, first = {}, {}, 0, 1
  for line in (text .. "\n\n"):gsub("\r\n?", "\n"):gmatch "([^\n]*)\n" do
    number = number + 1
    local is_comment = line:find "^%s*#"
    local goes_on = not is_comment and line:sub(-1) == "\\"
    pieces[#pieces + 1] = is_comment and "" or goes_on and line:sub(1, -2) or line
    if not goes_on then
      local whole = table.concat(pieces)
      whole = whole:sub(1, (whole:find "%s#" or 0) - 1):match "%S.*%S" or whole:match "^%s*([^%s#])%s*$"
      lines[#lines + 1] = whole and { number = first, text = whole }
      pieces, first = {}, number + 1
    end
  end
  return lines
end

---@param text string
---@return string[] words without their quotes
local function shell_words(text)
  local function guarded(quoted)
    return (quoted:gsub("%s", "\1"))
  end
  return lists.map(lists.words((text:gsub('"([^"]*)"', guarded):gsub("'([^']*)'", guarded))), function(word)
    return (word:gsub("\1", " "))
  end)
end

---@param text string
---@return { role: string, value?: string }[]? options nil if pip would refuse one
local function options_in(text)
  local options, words, at = {}, shell_words(text), 1
  while words[at] do
    local name, value = words[at]:match "^(%-%-[^=]*)=?(.*)"
    if not name then
      name, value = words[at]:match "^(%-.)(.*)"
    end
    if valued[name] and value == "" then
      at, value = at + 1, words[at + 1]
    end
    if not value or not (valued[name] or lists.position(flags, name)) then
      return nil
    end
    options[#options + 1], at = { role = valued[name] or name, value = value }, at + 1
  end
  return options
end

---A wheel's name says what it is, wherever it lies.
---@param location string
---@return cudacompat.Requirement?
local function of_wheel(location)
  local file = location:match("^[^#?]*"):reverse():match("^[^/\\]*"):reverse():gsub("%%2[bB]", "+")
  local name, version = file:match "^([%w_.]+)%-([%w_.+!]+)%-.*%.whl$"
  local requirement = name and requirements.parse(name .. "==" .. version)
  if requirement then
    requirement.url = location
  end
  return requirement
end

---@param text string without its options
---@return cudacompat.Requirement?
---@return "location"|"invalid"|nil kind
local function requirement_in(text)
  local first = text:match "^[^%s;]*"
  local is_location = first:find "^%." or first:match("^[^@]*"):find "[/\\]" or first:find "%.whl$"
  local requirement = not is_location and requirements.parse(text) or nil
  if is_location then
    local egg = first:match "#egg=([%w._-]+)"
    requirement = egg and requirements.parse(egg .. " @ " .. text) or of_wheel(first)
  end
  local wheel = requirement and requirement.url and of_wheel(requirement.url)
  if requirement and wheel then
    requirement.range, requirement.marker = wheel.range, requirement.marker or text:match ";(.*)"
  end
  return requirement, not requirement and (is_location and "location" or "invalid") or nil
end

local read_into

---@param list cudacompat.RequirementList
---@param line cudacompat.RequirementLine
---@param path string of the file that has the line
---@return string? problem
local function follow_options(list, line, path)
  local options = options_in(line.text)
  line.kind = not options and "invalid" or nil
  for _, option in ipairs(options or {}) do
    local role, value = option.role, option.value or ""
    if role == "editable" then
      line.kind = "location"
    elseif (role == "requirement" or role == "constraint") and (value:find "://" or value:find "%${") then
      line.kind = "file"
    elseif role == "requirement" or role == "constraint" then
      local problem = read_into(list, paths.beside(path, value), role == "constraint")
      return problem and ("%s: %s"):format(line.place, problem)
    elseif role == "index" then
      list.index, list.extra_indexes = value, {}
    elseif role == "extra" then
      table.insert(list.extra_indexes, value)
    end
    list.is_offline = list.is_offline or role == "--no-index"
  end
end

---@param list cudacompat.RequirementList
---@param path string
---@param is_constraint? boolean
---@return string? problem
function read_into(list, path, is_constraint)
  local text, problem = files.read_text(path, LIMIT_MEGABYTES)
  local identity = core.real_path(path) or path
  if not text then
    return problem
  elseif text:find("\0", 1, true) then
    return path .. " is not text"
  elseif lists.position(list.opened, identity) then
    return path .. " includes itself"
  elseif #list.opened == MOST_FILES then
    return ("the files are over the limit of %d"):format(MOST_FILES)
  end
  local own = #list.opened + 1
  list.opened[own] = identity
  for _, logical in ipairs(logical_lines(text)) do
    local place = ("%s:%d"):format(path == "-" and "standard input" or path, logical.number)
    local line = { place = place, text = logical.text, is_constraint = is_constraint }
    if line.text:find "^%-" then
      problem = follow_options(list, line, path)
    else
      line.text = line.text:sub(1, (line.text:find "%s%-" or 0) - 1):match ".*%S"
      line.requirement, line.kind = requirement_in(line.text)
    end
    if problem then
      return problem
    end
    line.text = core.strip_secrets(line.text):sub(1, 200)
    list.lines[#list.lines + 1] = (line.requirement or line.kind) and line or nil
  end
  list.opened[own] = "" -- two files may both include it
end

---@param named string[] "-" is standard input
---@return cudacompat.RequirementList? list
---@return string? problem
function requirement_files.read(named)
  local list = { lines = {}, extra_indexes = {}, opened = {} }
  for _, path in ipairs(named) do
    local problem = read_into(list, path)
    if problem then
      return nil, problem
    end
  end
  return list
end

return requirement_files
