-- One folder of installed packages, as a framework's module reads it. Paths are relative to it, or absolute.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local wheel_records = require "cudacompat.packaging.wheel_records"

local sites = {}

---@class cudacompat.PackageFolder
---@field path string
---@field os string this machine's
local Site = {}
Site.__index = Site

---@param site cudacompat.PackageFolder
---@param path string
---@return string
local function absolute(site, path)
  return paths.is_absolute(path) and path or site.path .. "/" .. path
end

---@param path string
---@param megabytes? integer the limit, by default 1
---@return string text empty if it cannot be read
function Site:text(path, megabytes)
  path = absolute(self, path)
  return core.file_kind(path) == "file" and files.read(path, megabytes or 1) or ""
end

---The string that a file of Python assigns to a name at its top level. The file is not run.
---@param path string
---@param name string
---@return string?
function Site:assigned(path, name)
  return ("\n" .. self:text(path)):match("\n" .. name .. "%f[^%w_][^=\n]*=%s*['\"]([^'\"]*)")
end

---@param pattern string a distribution's name, as its folder of records spells it
---@return string? version
---@return string? name
function Site:distribution(pattern)
  local found = wheel_records.of_wheels(self.path, pattern)
  local intact = lists.find(found[2] and found, function(record) -- one has been installed over another
    return not record:harm()[1]
  end)
  local record = intact or found[1]
  return record and record.version, record and record.name:gsub("%-", "_")
end

---@param ... string paths whose last part may be a pattern; a library is named as on Linux
---@return string? path of the first that exists
function Site:file(...)
  for _, path in ipairs { ... } do
    local folder, pattern = absolute(self, paths.native_library(path)):match "^(.*)/([^/]*)$"
    local name = core.list(folder, pattern)[1]
    if name then
      return folder .. "/" .. name
    end
  end
end

---@param folder string
---@param pattern string
---@return string[] paths
function Site:files(folder, pattern)
  return lists.map(core.list(absolute(self, folder), pattern), function(name)
    return absolute(self, folder) .. "/" .. name
  end)
end

---@param name string a variable
---@return string? folder that it names
function Site.folder_in(_, name)
  return paths.from_variable(name)
end

---@param name string a program's
---@return string? path of the first on PATH
function Site:program(name)
  return lists.filter_map(paths.split(os.getenv "PATH"), function(folder)
    return paths.is_absolute(folder) and self:file(paths.forward(folder) .. "/" .. name) or nil
  end)[1]
end

---@param path string
---@return cudacompat.PackageFolder
function sites.new(path)
  return (setmetatable({ path = path, os = core.os }, Site))
end

---Each folder once, though a virtual environment also has it under lib64.
---@param env string? by default the active one
---@return cudacompat.PackageFolder[] sites in the order of the import path
---@return string? python
---@return string? prefix
function sites.of(env)
  local folders, python, prefix = core.python_sites(env)
  return lists.map(lists.unique(folders, core.real_path), sites.new), python, prefix
end

return sites
