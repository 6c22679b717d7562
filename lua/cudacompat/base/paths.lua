-- What differs between Linux and Windows in the names of files. Paths are kept with forward slashes on both.
-- A function that takes `system` serves the rules, which have it from a snapshot; it defaults to this machine's.
local core = require "cudacompat.base.core"

local paths = {}

local is_windows = core.os == "windows"

---@param path string as a person or a variable gives it
---@return string
function paths.forward(path)
  return is_windows and path:gsub("\\", "/") or path
end

---@param path string
---@return string name the last part
function paths.name(path)
  return paths.forward(path):match "[^/]*$"
end

---@param path string
---@return string? folder nil for a bare name
function paths.folder(path)
  return paths.forward(path):match "^(.*)/"
end

---@param path string
---@param system? string
---@return boolean
function paths.is_absolute(path, system)
  return path:find((system or core.os) == "windows" and "^%a?:?[/\\]" or "^/") ~= nil
    and not path:find "^[%a:][/\\]"
end

---@param path string a file that names another
---@param name string
---@return string path of the other
function paths.beside(path, name)
  local folder = paths.folder(path)
  return folder and not paths.is_absolute(name) and folder .. "/" .. name or name
end

---@param path string
---@param system? string
---@return string key that is equal for two spellings of one folder
function paths.comparable(path, system)
  if (system or core.os) == "windows" then
    path = core.lower(path:gsub("\\", "/"))
  end
  return (path:gsub("/+$", ""))
end

---@param path string
---@return boolean
function paths.is_dll(path)
  return path:find "%.[Dd][Ll][Ll]$" ~= nil or path:find "%.pyd$" ~= nil
end

---@param path string
---@return boolean shared whether it is named as a shared library of either system
function paths.is_library(path)
  return path:find "%.so[.%d]*$" ~= nil or paths.is_dll(path)
end

paths.LIBRARY_PATTERN = is_windows and "*.[dp][ly][ld]" or "*.so*"
paths.LIBRARY_ENDINGS = is_windows and { ".dll", ".pyd" } or { ".so" }

---@param path string of a library or a Python extension, as Linux names it
---@return string path that a build for this machine gives it
function paths.native_library(path)
  local folder, stem = path:match "^(.-)([^/]*)%.so[.%d]*$"
  if not is_windows or not stem then
    return path
  end
  return folder .. (stem:find "^lib" and stem:sub(4) .. ".dll" or stem .. ".pyd")
end

---@param system? string
---@return string variable that lists the folders in which libraries are sought
function paths.library_variable(system)
  return (system or core.os) == "windows" and "PATH" or "LD_LIBRARY_PATH"
end

---@param system? string
---@return string
local function separator_of(system)
  return (system or core.os) == "windows" and ";" or ":"
end

---@param value string? of a variable such as PATH
---@param system? string
---@return string[] entries as they are written, without the empty ones
function paths.split(value, system)
  local entries = {}
  for entry in (value or ""):gmatch("[^" .. separator_of(system) .. "]+") do
    entries[#entries + 1] = entry
  end
  return entries
end

---@param entries string[]
---@param system? string
---@return string
function paths.join(entries, system)
  return table.concat(entries, separator_of(system))
end

---@param folder string?
---@param system? string
---@return boolean fits such a variable can hold it
function paths.is_listable(folder, system)
  return folder ~= nil and not folder:find("[;" .. separator_of(system) .. "]")
end

---@param name string
---@param below? string
---@return string? folder if the variable holds an absolute path
function paths.from_variable(name, below)
  local value = os.getenv(name) or ""
  return paths.is_absolute(value) and paths.forward(value) .. (below or "") or nil
end

---@return string? folder for this user's caches
function paths.user_cache()
  if is_windows then
    return paths.from_variable "LOCALAPPDATA"
  end
  return paths.from_variable "XDG_CACHE_HOME" or paths.from_variable("HOME", "/.cache")
end

---@return string? folder for this user's settings
function paths.user_settings()
  if is_windows then
    return paths.from_variable "APPDATA"
  end
  return paths.from_variable "XDG_CONFIG_HOME" or paths.from_variable("HOME", "/.config")
end

---Toolkits and compilers that need no root are installed here. src/discover/linux/layouts.c looks there too.
---@param variable fun(name: string): string?
---@return string folder with "~" in it where the home folder is not known
function paths.user_installs(variable)
  local data = variable "XDG_DATA_HOME" or ""
  return (data:find "^/" and data or (variable "HOME" or "~") .. "/.local/share") .. "/cudacompat"
end

---On Windows any user may make a folder in ProgramData, and so could set a policy for the others.
---@return string folder for the settings of the whole machine
function paths.site_settings()
  return is_windows and (paths.from_variable "ProgramFiles" or "C:/Program Files") or "/etc"
end

---@param path string?
---@return string? folder of Python's packages that it lies in
function paths.site_of(path)
  return path and path:match "^(.*/%a+%-packages)/"
end

---@param name string a program's, without ".exe"
---@return string? path of the first on PATH
function paths.program(name)
  for _, folder in ipairs(paths.split(os.getenv "PATH")) do
    local path = ("%s/%s%s"):format(paths.forward(folder), name, core.os == "windows" and ".exe" or "")
    if paths.is_absolute(path) and core.file_kind(path) == "file" then
      return path
    end
  end
end

---@param key string
---@return string name for a file, which another key has only by a rare chance
function paths.name_for(key)
  local sum = 0
  for index = 1, #key do
    sum = (sum * 131 + key:byte(index)) % 35184372088777
  end
  return ("%.0f"):format(sum)
end

return paths
