-- Reads an installed environment, which is named by its folder or by its Python.
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"
local sites = require "cudacompat.python.sites"
local snapshots = require "cudacompat.snapshot.snapshots"

local environments = { title = "an environment's folder or its Python" }

local OF_SOFTWARE =
  lists.words "toolkits picks empty_choices compiler compilers build conda frameworks environment packages binaries"

---@param path string
---@return boolean
local function is_python(path)
  local name = core.lower(paths.name(path)):gsub("%.exe$", "")
  return name:find "^python[%d.]*t?$" ~= nil and core.file_kind(path) == "file"
end

---A virtual environment's Python is a link to its base's, so the link's own place counts first.
---@param python string
---@return string
local function prefix_of(python)
  local function above(program)
    local folder = core.real_path(paths.folder(program) or ".") or ""
    local name = core.lower(paths.name(folder))
    return (name == "bin" or name == "scripts") and paths.folder(folder) or folder
  end
  local own = above(python)
  return core.file_kind(own .. "/pyvenv.cfg") and own or above(core.real_path(python) or python)
end

---@param program string a path
---@return string? folder of the environment that has it among its programs
function environments.of_program(program)
  local prefix = core.file_kind(program) == "file" and prefix_of(program)
  local is_one = prefix
    and (core.file_kind(prefix .. "/pyvenv.cfg") or core.file_kind(prefix .. "/conda-meta"))
  return is_one and prefix or nil
end

---@param folder string
---@return boolean
function environments.has_framework(folder)
  return lists.any(sites.of(folder), function(site)
    return lists.any(catalogue.names(), function(name)
      return catalogue.module(name).detect(site)
    end)
  end)
end

---@param path string
---@param kind string?
---@return any
function environments.accepts(path, kind)
  if kind ~= "folder" then
    return is_python(path)
  end
  return sites.of(path)[2]
    or core.file_kind(path .. "/conda-meta")
    or core.list(path, "*.dist-info")[1]
    or environments.has_framework(path)
end

---@param path string
---@param context cudacompat.ReadingContext
---@return cudacompat.Software? software
---@return string? problem
function environments.read(path, context)
  local prefix = is_python(path) and prefix_of(path) or path
  local found, problem =
    snapshots.take_on(context.machine, { env = prefix, build = context.builds and "tried" or nil })
  if not found then
    return nil, problem
  end
  local software = { variables = found.variables }
  for _, field in ipairs(OF_SOFTWARE) do
    software[field] = found[field]
  end
  return {
    facts = software,
    question = { whole_machine = context.is_here, built_on = maps.copy(core.host()) },
  }
end

return environments
