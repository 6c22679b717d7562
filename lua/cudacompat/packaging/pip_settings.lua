-- What pip is told by its variables and its files. pip is not run.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local pip_settings = {}

---@param prefix string? of the environment
---@return string[] paths each of which outranks those before it
local function files_of(prefix)
  local named = os.getenv "PIP_CONFIG_FILE"
  local name = core.os == "windows" and "pip.ini" or "pip.conf"
  local of_machine = core.os == "windows" and { paths.from_variable("ProgramData", "/pip") }
    or lists.join(
      lists.map(paths.split(os.getenv "XDG_CONFIG_DIRS" or "/etc/xdg"), function(folder)
        return folder .. "/pip"
      end),
      { "/etc" }
    )
  local of_user = core.file_kind(named or "") ~= "file"
    and lists.present(
      paths.from_variable("HOME", "/.pip"),
      paths.user_settings() and paths.user_settings() .. "/pip"
    )
  local found = lists.map(lists.join(of_machine, of_user, { prefix }), function(folder)
    return folder .. "/" .. name
  end)
  return named ~= "/dev/null" and named ~= "nul" and lists.join(found, { named }) or {}
end

---@param text string of a file
---@param wanted string an option
---@param values table<string, string> gets its value in each section
local function read_into(text, wanted, values)
  local section, key = "", nil
  for line in text:gmatch "[^\r\n]+" do
    local heading, name, value = line:match "^%[(.-)%]", line:match "^([%w_-]+)%s*[=:](.*)"
    if heading or name then
      section, key = heading or section, name and core.lower(name):gsub("_", "-")
      values[section] = key == wanted and value or values[section]
    elseif key == wanted and line:find "^%s+[^%s#;]" then
      values[section] = values[section] .. line
    end
  end
end

---A variable replaces what the files say, and does not add to it.
---@param prefix string? of the environment; by default the active one
---@return string[] urls that `pip install` takes as extra indexes
function pip_settings.extra_indexes(prefix)
  local values = {}
  for _, path in
    ipairs(files_of(prefix or paths.from_variable "VIRTUAL_ENV" or paths.from_variable "CONDA_PREFIX"))
  do
    read_into(core.file_kind(path) == "file" and files.read_text(path, 1) or "", "extra-index-url", values)
  end
  return lists.words((os.getenv "PIP_EXTRA_INDEX_URL" or ""):match ".+" or values.install or values.global)
end

return pip_settings
