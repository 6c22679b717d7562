-- Takes a line of a log apart: its form, how seriously it is meant, what it speaks of, and what it says of that.
local catalogue = require "cudacompat.frameworks.catalogue"
local compiler_errors = require "cudacompat.explain.compiler_errors"
local core = require "cudacompat.base.core"
local lexicon = require "cudacompat.explain.lexicon"
local lists = require "cudacompat.base.lists"
local loader_errors = require "cudacompat.explain.loader_errors"
local wordings = require "cudacompat.explain.wordings"

local statements = {}

---@class cudacompat.Statement
---@field quote string
---@field text string its message in lower case, without paths
---@field tone "error"|"warning"|"plain"|"source"
---@field form? "diagnostic"|"loader"|"linker"|"exception"
---@field file? string that a compiler's diagnostic is about, in lower case
---@field is_device_code? boolean the diagnostic is nvcc's, or is about a .cu file
---@field wanted? string a loader's library, a linker's symbol or a compiler's header, in lower case
---@field fault? "absent"|"symbol"|"damaged"|"other" what the loader found
---@field kind? string an exception's class
---@field things table<string, boolean?>
---@field said table<string, boolean>
---@field library? cudacompat.CoreComponent the first of CUDA's that it names

---@param patterns table<string, string[]>
---@return table<string, string[]>
local function compiled(patterns)
  local all = {}
  for name, list in pairs(patterns) do
    all[name] = lists.map(list, function(pattern)
      return (pattern:gsub("<(%f[%w%%])", "%%f[%%w]"):gsub("([%w?+])>", "%1%%f[%%W]"))
    end)
  end
  return all
end

local things, sayings = compiled(lexicon.things), compiled(lexicon.sayings)

---@param text string
---@param patterns string[]
---@return string? capture of the first that matches
local function first_match(text, patterns)
  for _, pattern in ipairs(patterns) do
    local capture = text:match(pattern)
    if capture then
      return capture
    end
  end
end

---@param text string
---@param patterns table<string, string[]>
---@return table<string, boolean>
local function names_in(text, patterns)
  local found = {}
  for name, list in pairs(patterns) do
    found[name] = first_match(text, list) ~= nil or nil
  end
  return found
end

-- stylua: ignore
local tones = {
  { "source", { "^%s*%d+ | ", "^%s*raise%f[%W]", "^%s*file \"", "^%s*warnings%.warn%(", "^%s*assert ", "^%s*[%w_.]+ = [%w_.]+%(", "^%s*at [%w_.$<>]+%(", "^%s*if .*:$", "^%s*return " } },
  { "warning", { "warning%f[%W]", "%f[%w]warn%f[%W]", "^%s*w%d%d%d%d ", ": w %S+:%d", "^%s*%[w[]:%d ]", "level=info", "level=debug", "%f[%w]info%f[%W]" } },
  { "error", { "error", "exception", "fatal", "panic", "abort", "%f[%w]fail", "nccl warn", "^%s*[ef]%d%d%d%d ", "%[e%]" } },
}

---The marker that stands first decides, as in "UserWarning: CUDA error".
---@param line string
---@return "error"|"warning"|"plain"|"source"
function statements.tone_of(line)
  local tone, earliest = "plain", math.huge
  line = core.lower(line)
  for _, row in ipairs(tones) do
    for _, pattern in ipairs(row[2]) do
      local at = line:find(pattern)
      if at and at < earliest then
        tone, earliest = row[1], at
      end
    end
  end
  return tone
end

---@param statement cudacompat.Statement
---@param line string in lower case
---@return string message
local function read_form(statement, line)
  local diagnostic = compiler_errors.diagnostic_in(line)
  local of_compiler, lacking =
    wordings.in_line(compiler_errors.wordings, diagnostic and diagnostic.message or line)
  local lacks = of_compiler and of_compiler.lacks
  if diagnostic then
    statement.form, statement.file, statement.is_device_code =
      "diagnostic", diagnostic.file, diagnostic.is_device_code
    -- Whatever its language, gcc names a header so only when it cannot open it.
    statement.wanted = lacks == "header" and lacking or diagnostic.message:match "^([%w_./]+%.c?u?h):"
    return diagnostic.message
  elseif lacks == "symbol" then
    statement.form, statement.wanted = "linker", lacking
    return line
  end
  local of_loader, library = wordings.in_line(loader_errors.wordings, line)
  if of_loader then
    statement.form, statement.fault, statement.wanted = "loader", of_loader.fault, library
    return line
  end
  statement.kind = line:match "^error: (%l+error):"
    or line:match "^%W*([%l_.]*error):"
    or line:match "^%W*([%l_.]*exception):"
  statement.form = statement.kind and statement.kind ~= "error" and "exception" or nil
  return line
end

---A CMake error and a sentence that ends in a colon go on in the lines below.
---@param line cudacompat.LogLine
---@return string
local function whole(line)
  local indent, next_line = line.rest:match "^\n( +)(%l[^\n]*)"
  if indent and line.text:find "[%l,] *$" and not line.text:find "CMake Error" then -- a sentence that was wrapped
    return line.text .. " " .. next_line
  elseif not line.text:find "CMake Error" and not line.text:find "[:=]%s*$" then
    return line.text
  end
  local block = line.rest:match "^(.-)\n\n\n" or line.rest
  return line.text
    .. (block:match "^(.-)\nCall Stack" or block:match "^(.-)\n%-%- " or block):gsub("%s+", " ")
end

---@param line cudacompat.LogLine
---@return cudacompat.Statement
function statements.read(line)
  local quote = whole(line):match "%S.*" or ""
  local statement =
    { quote = quote:sub(1, 300), tone = statements.tone_of(quote), text = "", things = {}, said = {} }
  local message = read_form(statement, core.lower(quote))
    :gsub("cmake error at %S*", "")
    :gsub("^%S+: error: (.*: no such file)", "%1")
  -- A path says where something happened, and only its last part what it happened to.
  statement.text = message:gsub("%S+", function(word)
    return word:find "[/\\].*[/\\]" and word:reverse():match("^[^/\\]*"):reverse():gsub("^.*%.py:%d+", "")
      or nil
  end)
  -- An error's name, such as ACME_ERROR_NOT_FOUND, says something too.
  local spelled_out = statement.text:gsub("%l+_error_[%l_]+", function(name)
    return not name:find "^cuda_" and name .. " " .. name:gsub("_", " ") or nil
  end)
  statement.things, statement.said = names_in(spelled_out, things), names_in(spelled_out, sayings)
  for word in statement.text:gmatch "[%w_.-]*%w" do
    local component = word:find "^[lcn]" and word ~= "cuda" and loader_errors.component_of(word)
    statement.library = statement.library or component and component.kind == "library" and component or nil
    local tool = word:find "^nv" and core.component(word)
    if tool and tool.kind == "tool" then
      statement.things.toolkit = true
    end
    if catalogue.name_of(word) then
      statement.things.framework = true
    end
  end
  if statement.library then
    statement.things.library = true
  end
  return statement
end

return statements
