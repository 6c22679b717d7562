-- Writes commands for a POSIX shell, and settings for others too. Every piece of a user's text goes through `quote`.
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local windows_shells = require "cudacompat.base.windows_shells"

local shell = {}

---@param text string
---@return string
function shell.quote(text)
  return text:find "^[%w_@%%+=:,./-]+$" and text or "'" .. text:gsub("'", [['\'']]) .. "'"
end

---@param path string in which a leading tilde stands for the home folder
---@return string
function shell.path(path)
  return path:find "^~/" and "~/" .. shell.quote(path:sub(3)) or shell.quote(path)
end

---@param words string[]
---@return string
function shell.command(words)
  return table.concat(lists.map(words, shell.quote), " ")
end

---A program and its arguments. The next step runs only if this one passes, unless it `may_fail`.
---@class cudacompat.Step
---@field [integer] string
---@field may_fail? boolean

---@param steps cudacompat.Step[]
---@param name? "sh"|"powershell"|"cmd"
---@return string line that runs them in turn
function shell.sequence(steps, name)
  if name == "powershell" then
    return windows_shells.powershell(steps)
  end
  local text = ""
  for index, step in ipairs(steps) do
    local joint = not step.may_fail and " && " or name == "cmd" and " & " or "; "
    local command = name == "cmd" and windows_shells.cmd_command(step) or shell.command(step)
    text = text .. command .. (steps[index + 1] and joint or "")
  end
  return text
end

-- How each shell sets a variable, or removes it.
---@type table<string, fun(name: string, value: string|false): string>
local settings = {
  sh = function(name, value)
    return value and ("export %s=%s"):format(name, shell.quote(value)) or "unset " .. name
  end,
  fish = function(name, value)
    return value and ("set -gx %s '%s'"):format(name, (value:gsub("['\\]", "\\%0"))) or "set -e " .. name
  end,
  powershell = windows_shells.powershell_setting,
  cmd = function(name, value)
    return windows_shells.cmd_setting(name, value, "^%")
  end,
  batch = function(name, value)
    return windows_shells.cmd_setting(name, value, "%%")
  end,
}

-- How each shell adds words to a variable, whatever that holds.
---@type table<string, fun(name: string, words: string): string>
local additions = {
  sh = function(name, words)
    return ('export %s="$%s "%s'):format(name, name, shell.quote(words))
  end,
  powershell = windows_shells.powershell_addition,
  cmd = function(name, words)
    return (windows_shells.cmd_setting(name, words, "^%"):gsub("=", "=%%" .. name .. "%% ", 1))
  end,
}

---@param words_by_variable table<string, string>
---@param name? "sh"|"powershell"|"cmd"
---@return string[] commands
function shell.additions(words_by_variable, name)
  return lists.map(maps.sorted_keys(words_by_variable), function(variable)
    return additions[name or "sh"](variable, words_by_variable[variable])
  end)
end

---@param variables table<string, string|false> false unsets one
---@param name? string the shell's
---@param separator? string
---@return string
function shell.settings(variables, name, separator)
  local commands = lists.map(maps.sorted_keys(variables), function(variable)
    return settings[name or "sh"](variable, variables[variable])
  end)
  return table.concat(commands, separator or "; ")
end

return shell
