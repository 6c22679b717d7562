-- Variables that hold nvcc's options, such as NVCCFLAGS and NVCC_APPEND_FLAGS.
local lists = require "cudacompat.base.lists"

local nvcc_flags = {}

local TARGET_OPTIONS = lists.words "-gencode --generate-code -arch --gpu-architecture -code --gpu-code"

---@param flags string?
---@return string[] words as they are written, with their quotes
local function words_of(flags)
  local function joined(quoted)
    return (quoted:gsub(" ", "\0"))
  end
  return lists.map(
    lists.words(((flags or ""):gsub('"[^"]*"', joined):gsub("'[^']*'", joined))),
    function(word)
      return (word:gsub("[^\1-\255]", " "))
    end
  )
end

---@param flags string?
---@param names string[] of options that take a value
---@return string[] values of those options
---@return string[] others the remaining words
local function taken_from(flags, names)
  local values, others, awaits_value = {}, {}, false
  for _, word in ipairs(words_of(flags)) do
    local name, value = word:match "^([^=]*)=(.*)"
    if awaits_value or name and lists.position(names, name) then
      values[#values + 1], awaits_value = awaits_value and word or value, false
    elseif lists.position(names, word) then
      awaits_value = true
    else
      others[#others + 1] = word
    end
  end
  return values, others
end

---@param flags string?
---@return string? compiler the last that they name, as it is written
function nvcc_flags.host_compiler(flags)
  local named = taken_from(flags, { "-ccbin", "--compiler-bindir" })
  return named[#named]
end

---@param flags string? the user's
---@param added string
---@return string flags that have the added ones once, at the end
function nvcc_flags.adding(flags, added)
  local ours = words_of(added)
  local theirs = lists.filter(words_of(flags), function(word)
    return not lists.position(ours, word)
  end)
  return table.concat(lists.join(theirs, ours), " ")
end

---@param flags string? the user's
---@param targets string options that choose them
---@return string flags in which only the targets are replaced
function nvcc_flags.with_targets(flags, targets)
  local _, others = taken_from(flags, TARGET_OPTIONS)
  return nvcc_flags.adding(table.concat(others, " "), targets)
end

return nvcc_flags
