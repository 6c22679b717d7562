-- Says a command of base/shell.lua again for PowerShell or for cmd, so that a user's text stays text there too.
local lists = require "cudacompat.base.lists"

local windows_shells = {}

---@alias cudacompat.Step { words: string[], if_passed: boolean } `if_passed` joins it to the step before

---@param command string of quoted words, joined by "&&" and ";"
---@return cudacompat.Step[]
local function steps_of(command)
  local steps, at = { { words = {}, if_passed = false } }, 1
  while at <= #command do
    local joint, after = command:match("^%s*([&;]*)%s*()", at)
    if joint ~= "" then
      steps[#steps + 1] = { words = {}, if_passed = joint == "&&" }
    end
    local word = ""
    at = after
    while at <= #command and not command:find("^[%s&;]", at) do
      local piece, stop = command:match("^'([^']*)'()", at)
      if not piece then
        piece, stop = command:match("^\\?(.)()", at)
      end
      word, at = word .. piece, stop
    end
    table.insert(steps[#steps].words, word)
  end
  return steps
end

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

---It would split a word such as -a=1.2 at the dot, and read one such as 1.10 as a number.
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
---@param command string
---@return string
function windows_shells.powershell(command)
  local steps, text = steps_of(command), ""
  local depth = 0
  for index, step in ipairs(steps) do
    local line = table.concat(lists.map(step.words, powershell_word), " "):gsub("^'", "& '")
    if step.if_passed then
      text, depth = text .. "; if ($?) { " .. line, depth + 1
    else
      text, depth = text .. (" }"):rep(depth) .. (index > 1 and "; " or "") .. line, 0
    end
  end
  return text .. (" }"):rep(depth)
end

---@param command string
---@return string
function windows_shells.cmd(command)
  local text = ""
  for index, step in ipairs(steps_of(command)) do
    local joint = step.if_passed and " && " or " & "
    text = text .. (index > 1 and joint or "") .. table.concat(lists.map(step.words, cmd_word), " ")
  end
  return text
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
