-- What a job's shell has on its PATH and among its variables, as its script goes on.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"

local shells = {}

---Where a job is submitted from.
---@class cudacompat.Caller
---@field folder string
---@field arguments? string[] the script's
---@field variables? table<string, string> that the job is given
---@field inherits boolean it gets this process's variables too

---One stretch of PATH. With neither a folder nor an image, it is not known what it holds.
---@class cudacompat.PathEntry
---@field folder? string
---@field image? cudacompat.JobSubject
---@field origin? "activation"|"module"|"caller"
---@field is_doubtful? boolean it is there on only some of the script's paths

---@class cudacompat.Shell
---@field path cudacompat.PathEntry[] never changed in place, since a subshell shares it
---@field exported table<string, string>
---@field inherits boolean
---@field bases string[] installs of conda that the script has named, the latest first
---@field modules string[] that the script has loaded
---@field toolkit? string that Spack has loaded
---@field is_unsure? boolean something that was not read may have changed all this
local Shell = {}
Shell.__index = Shell

shells.HOLE = "${?}" -- as in src/shell/script.h

-- Activating changes these, so they are kept here and not by the script's reader.
shells.WATCHED = { "PATH", "CONDA_PREFIX", "VIRTUAL_ENV" }

---@param word string?
---@return string? word unless a piece of it is not known
function shells.known(word)
  return word and not word:find("$", 1, true) and word or nil
end

---@param word string?
---@param folder string?
---@return string? path from the root
function shells.absolute(word, folder)
  word = shells.known(word)
  return word and (paths.is_absolute(word) and word or shells.known(folder) and folder .. "/" .. word) or nil
end

---@return cudacompat.Shell
function Shell:subshell()
  return setmetatable(maps.merged(self, { exported = maps.copy(self.exported) }), Shell)
end

---@param name string
---@return string?
function Shell:variable(name)
  local value = shells.known(self.exported[name] or self.inherits and os.getenv(name) or nil)
  return value ~= "" and value or nil
end

---@param word string
---@return string word with the prefix of the active environment filled in
function Shell:expanded(word)
  return (
    word:gsub("%${([%u_]+)}", function(name)
      return name ~= "PATH" and self:variable(name) or nil
    end)
  )
end

---@param written string a path that the script's reader has not expanded
---@return string path with ~ and the variables that are known filled in
function Shell:path_from(written)
  return (
    written:gsub("^~", "$HOME"):gsub("%${?([%w_]+)}?", function(name)
      return self:variable(name)
    end)
  )
end

---@param entry cudacompat.PathEntry
function Shell:put_first(entry)
  self.path = lists.join({ entry }, self.path)
end

---@param value string with ${PATH} for what it was
---@param command cudacompat.ScriptCommand
function Shell:set_path(value, command)
  local path = {}
  for folder in value:gmatch "[^:]+" do
    local entry = { folder = shells.absolute(folder, command.folder), is_doubtful = command.is_conditional }
    local is_environments = entry.folder
      and not entry.folder:find "^/usr/"
      and core.file_kind(entry.folder .. "/python")
    entry.origin = is_environments and "activation" or nil
    -- A folder that is not known seldom has a Python, unless its name says so.
    if folder == "${PATH}" then
      path = lists.join(path, self.path)
    elseif entry.folder or core.lower(folder .. (command.written or "")):find "env" then
      path[#path + 1] = entry
    else
      self.is_unsure = true
    end
  end
  self.path = command.is_conditional and lists.join(path, self.path) or path
end

---@param prefix string? nil for an environment that cannot be found
---@param command cudacompat.ScriptCommand
function Shell:activate(prefix, command)
  local is_found = prefix and core.file_kind(prefix .. "/bin") == "folder"
  local is_guarded = prefix and not is_found and command.is_conditional -- by a test that it exists, most likely
  local first = self.path[1] or {}
  if is_guarded or command.is_fallback and first.origin == "activation" and first.folder then
    return
  end
  local stands_in = command.is_fallback and first.origin == "activation" -- for one that was not found
  self.path = stands_in and lists.filter(self.path, function(entry)
    return entry ~= first
  end) or self.path
  self:put_first {
    folder = is_found and prefix .. "/bin" or nil,
    origin = "activation",
    is_doubtful = command.is_conditional and not stands_in,
  }
  self.is_unsure = stands_in
  local is_venv = is_found and core.file_kind(prefix .. "/pyvenv.cfg")
  self.exported[is_venv and "VIRTUAL_ENV" or "CONDA_PREFIX"] = is_found and prefix or shells.HOLE
end

function Shell:deactivate()
  local active = lists.find(self.path, function(entry)
    return entry.origin == "activation" or entry.folder and entry.folder == self:active_folder()
  end)
  self.path = lists.filter(self.path, function(entry)
    return entry ~= active
  end)
  self.exported.VIRTUAL_ENV, self.exported.CONDA_PREFIX = shells.HOLE, shells.HOLE
end

---@return string? folder of the active environment's programs
function Shell:active_folder()
  local prefix = self:variable "VIRTUAL_ENV" or self:variable "CONDA_PREFIX"
  return prefix and prefix .. "/bin"
end

---@param name string a program's
---@return cudacompat.PathEntry[] entries that may be the first to have it; an unknown one ends them
function Shell:places_of(name)
  local found = {}
  for _, entry in ipairs(self.path) do
    if not entry.folder or core.file_kind(entry.folder .. "/" .. name) == "file" then
      found[#found + 1] = entry
      if not entry.is_doubtful then
        break
      end
    end
  end
  return found
end

---@param name string
---@return string? path of that program, wherever PATH is known
function Shell:program(name)
  local entry = lists.find(self.path, function(entry)
    return entry.folder and core.file_kind(entry.folder .. "/" .. name) == "file"
  end)
  return entry and entry.folder .. "/" .. name
end

---@param caller cudacompat.Caller
---@return cudacompat.Shell
function shells.new(caller)
  local shell = setmetatable(
    { exported = maps.copy(caller.variables), inherits = caller.inherits, bases = {}, modules = {} },
    Shell
  )
  shell.exported.SLURM_SUBMIT_DIR = caller.folder
  shell.path = lists.filter_map(paths.split(shell:variable "PATH"), function(folder)
    return paths.is_absolute(folder) and { folder = (folder:gsub("/+$", "")), origin = "caller" } or nil
  end)
  shell.path[1] = shell.path[1] or {}
  return shell
end

return shells
