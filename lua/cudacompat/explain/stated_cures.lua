-- The cure that a tool's message states itself, as a variable or a flag.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local stated_cures = {}

local ASKING = {
  "set",
  "setting",
  "use",
  "using",
  "try",
  "export",
  "pass",
  "passing",
  "add",
  "specify",
  "with",
  "requires",
  "flag",
}

-- These only make the program say more. A log is anybody's text, so it may not choose what gets loaded or run either.
-- stylua: ignore
local PASSED_OVER = {
  "DEBUG", "LOG", "TRACE", "VERBOSE", "BLOCKING", "_DSA", "FULL_ERROR", "WARN", "^%-%-verbose", "^%-%-help", "^%-%-debug", "^%-%-upgrade",
  "^%-%-log", "^%-%-trace", "^%-%-stacktrace", "^LD_", "PATH=", "^BASH", "^ENV=", "PYTHON", "PROXY", "INDEX", "COMMAND", "_URL",
}

-- These go round the fault, and so come after a fix that mends it.
local WORKAROUNDS = { "=off$", "unsupported", "disable", "ignore", "skip", "_conf=", "cpu" }

---@param word string
---@param patterns string[]
---@return boolean
local function has_any(word, patterns)
  return lists.any(patterns, function(pattern)
    return word:find(pattern)
  end)
end

---@param word string
---@param line string in lower case
---@param command string[]?
---@return cudacompat.Fix?
local function fix_for(word, line, command)
  local name, value = word:match "^(%u[%u%d]*_[%u%d_]+)=([%w_.,:=+-]+)$"
  if name then
    local is_flags = name:find "FLAGS$"
    return {
      summary = ("Set %s, as the message says."):format(word),
      cost = "setting",
      [is_flags and "additions" or "variables"] = { [name] = value },
    }
  elseif not word:find "^%-%-?%a[%w_-]+[%w_.=+-]*$" or #word < 6 then
    return nil
  end
  local is_nvccs = (line:find "nvcc" or line:find "%.cuh?%(%d+%)")
    and not word:find "^%-D"
    and not word:find "ccbin"
  local is_cmakes = command and word:find "^%-D" and command[1]:find "cmake$"
  return {
    summary = ("Give %s %s, as the message says."):format(
      is_nvccs and "nvcc" or word:find "^%-D" and "CMake" or "it",
      word
    ),
    cost = "setting",
    additions = is_nvccs and { NVCC_APPEND_FLAGS = word } or nil,
    steps = is_cmakes and { lists.join(command, { word }) } or nil,
  }
end

---@param text string
---@param command string[]?
---@return cudacompat.Fix?
local function cure_in(text, command)
  local words = lists.words(text)
  for index, spelled in ipairs(words) do
    local word = spelled:gsub("^['\"`(]+", ""):gsub("['\"`).,;]+$", "")
    local is_asked_for = false
    for before = math.max(1, index - 4), index - 1 do
      is_asked_for = is_asked_for or lists.position(ASKING, core.lower(words[before])) ~= nil
    end
    local fix = is_asked_for and not has_any(word, PASSED_OVER) and fix_for(word, core.lower(text), command)
    if fix then
      return maps.merged(fix, { is_last_resort = has_any(core.lower(word), WORKAROUNDS) })
    end
  end
end

---@param lines cudacompat.LogLine[]
---@param quote string of the message that failed the run; its cure may be on the lines below
---@param command? string[]
---@return cudacompat.Fix?
function stated_cures.of(lines, quote, command)
  local line = lists.find(lines, function(line)
    return line.text:find(quote:sub(1, 40), 1, true)
  end)
  return line and cure_in(line.text .. line.rest:match "^\n?[^\n]*\n*[^\n]*", command)
end

return stated_cures
