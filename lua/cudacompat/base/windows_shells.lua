-- Writes commands and settings for PowerShell and for cmd, so that a user's text stays text there too.
local lists = require "cudacompat.base.lists"

local windows_shells = {}

---@param text string
---@return string text with backslashes, if it starts as a path from a drive
local function native(text)
  return text:find "^%a:[/\\]" and text:gsub("/", "\\") or text
end

---PowerShell also takes curly quotes for quotes.
---@param text string
---@return string
local function powershell_text(text)
  return "'" .. native(text):gsub("'", "''"):gsub("\226\128[\152-\155]", "%0%0") .. "'"
end

---PowerShell would split -a=1.2 at the dot, and read 1.10 as a number.
---@param word string
---@return string
local function powershell_word(word)
  local is_plain = word:find "^[%w_+=:./\\-]+$" and not word:find "^%-[^-].*[.:]" and not word:find "^%d.*%D"
  return is_plain and native(word) or powershell_text(word)
end

---At a prompt, cmd expands a %NAME% even inside quotes, and the caret that stops it counts only outside them.
---@param word string
---@return string
local function cmd_word(word)
  if word:find "^[%w_+=:./\\-]+$" then
    return native(word)
  end
  local inner = native(word):gsub('(\\*)"', '%1%1""'):gsub("(\\*)%%", '%1%1"^%%"'):gsub("\\+$", "%0%0")
  return '"' .. inner .. '"'
end

---Windows PowerShell has no "&&".
---@param steps cudacompat.Step[]
---@return string
function windows_shells.powershell(steps)
  local text, depth = "", 0
  for index, step in ipairs(steps) do
    local line = table.concat(lists.map(step, powershell_word), " "):gsub("^'", "& '")
    if index > 1 and not steps[index - 1].may_fail then
      text, depth = text .. "; if ($?) { " .. line, depth + 1
    else
      text, depth = text .. (" }"):rep(depth) .. (index > 1 and "; " or "") .. line, 0
    end
  end
  return text .. (" }"):rep(depth)
end

---@param step cudacompat.Step
---@return string
function windows_shells.cmd_command(step)
  return table.concat(lists.map(step, cmd_word), " ")
end

---@param name string
---@param value string|false
---@return string
function windows_shells.powershell_setting(name, value)
  return ("$env:%s = %s"):format(name, value and powershell_text(value) or "$null")
end

---@param name string
---@param words string
---@return string
function windows_shells.powershell_addition(name, words)
  return ("$env:%s += %s"):format(name, powershell_text(" " .. words))
end

---@param name string
---@param value string|false
---@param percent string how a percent sign is written: "^%" at a prompt, and "%%" in a batch file
---@return string
function windows_shells.cmd_setting(name, value, percent)
  local setting = ('"%s=%s"'):format(name, native(value or ""):gsub("[\r\n]", " "))
  if (value or ""):find '[%%"]' then
    setting = setting:gsub('[&|<>()^"]', "^%0"):gsub("%%", { ["%"] = percent })
  end
  return "set " .. setting
end

return windows_shells
