-- What conda writes down about each package that it installs, in conda-meta.
local core = require "cudacompat.base.core"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local requirements = require "cudacompat.packaging.requirements"
local wheel_records = require "cudacompat.packaging.wheel_records"

local conda_records = {}

---@class cudacompat.CondaRecord: cudacompat.Record
---@field package path string
---@field package fields table<string, string[]>

local Conda = {}
Conda.__index = Conda

---The file runs to megabytes, most of it checksums, so only the one list is decoded.
---@param record cudacompat.CondaRecord
---@param key string
---@return string[]?
local function list_of(record, key)
  if not record.fields[key] then
    local list = (wheel_records.text(record.path) or ""):match('"' .. key .. '":%s*(%b[])')
    local decoded = list and json.decode(list)
    record.fields[key] = decoded
      and lists.filter(decoded, function(item)
        return type(item) == "string" and not item:find("\0", 1, true)
      end)
  end
  return record.fields[key]
end

function Conda.installer()
  return "conda"
end

function Conda:lacking()
  return list_of(self, "files") and {} or { paths.name(self.path) }
end

function Conda:objects()
  return lists.filter(list_of(self, "files"), function(path)
    return paths.is_library(path)
  end)
end

---A name that starts with two underscores is a property of the machine, and no package.
function Conda:requirements()
  return lists.filter_map(list_of(self, "depends"), function(text)
    return not text:find "^__" and requirements.parse_conda(text)
  end)
end

---conda rewrites paths inside the files that it installs, so their sizes say nothing.
function Conda:harm()
  return lists.filter_map(list_of(self, "files"), function(path)
    local is_code = path:find "%.py$" or paths.is_library(path)
    return is_code and not core.file_kind(self.root .. "/" .. path) and { path = path, gone = true }
  end)
end

function Conda:lists(path)
  return lists.position(list_of(self, "files"), path) ~= nil
end

function Conda:modules()
  return lists.filter_map(list_of(self, "files"), function(path)
    return path:match "site%-packages/([%w_]+)/__init__%.py$"
  end)
end

---@param prefix string
---@return cudacompat.Record[]
function conda_records.of(prefix)
  return lists.filter_map(core.list(prefix .. "/conda-meta", "*-*-*.json"), function(file)
    local name, version, build = file:match "^(.*)%-([^-]*)%-([^-]*)%.json$"
    local path = prefix .. "/conda-meta/" .. file
    return setmetatable(
      { name = name, version = version, build = build, root = prefix, path = path, conda = true, fields = {} },
      Conda
    )
  end)
end

---@param prefix string
---@return "conda"|"mamba"|"micromamba"|"pixi"|nil program that last changed the environment
function conda_records.manager(prefix)
  if core.file_kind(prefix .. "/conda-meta") ~= "folder" then
    return nil
  elseif prefix:find "/%.pixi/envs/[^/]*$" then
    return "pixi"
  end
  local command = (wheel_records.text(prefix .. "/conda-meta/history") or ""):match ".*# cmd: (%S+)" or ""
  return command:match "micromamba" or command:match "mamba$" or "conda"
end

return conda_records
