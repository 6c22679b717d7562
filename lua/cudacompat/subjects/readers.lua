-- A subject is what someone wants to run. Its reader turns it into parts, and knows nothing of the rules.
local binary_files = require "cudacompat.subjects.binary_files"
local core = require "cudacompat.base.core"
local environments = require "cudacompat.subjects.environments"
local image_files = require "cudacompat.subjects.image_files"
local lists = require "cudacompat.base.lists"
local projects = require "cudacompat.subjects.projects"

local readers = {}

---What a reader found.
---@class cudacompat.Software
---@field facts cudacompat.Snapshot fields that take the place of a machine's own
---@field question cudacompat.Question what the rules have to know beside those
---@field ways_on? fun(machine: cudacompat.Snapshot): cudacompat.Software[] where it can be installed in several ways
---@field name? string of such a way
---@field is_aside? boolean that way is for work on the project, or for another kind of machine
---@field is_for_gpus? boolean that way installs something for GPUs

---What a reader may go by.
---@class cudacompat.ReadingContext
---@field machine cudacompat.Snapshot its platform selects files, and its GPUs say how deeply to search them
---@field builds? boolean the goal is to build
---@field is_here? boolean the machine is this one
---@field python? string the version to install for
---@field extras? string[] a project's
---@field resolve? boolean ask uv or pip
---@field progress? fun(done: integer, total: integer)

---@class cudacompat.Reader
---@field title string for the list of what can be read
---@field is_yet_to_be_installed? boolean it may need the machine's toolkits and its Python
---@field accepts fun(path: string, kind: string?): any
---@field read fun(path: string, context: cudacompat.ReadingContext): cudacompat.Software?, string?

---The first that accepts a path reads it.
---@type cudacompat.Reader[]
local all = { image_files, environments, projects, binary_files }

---@param path string
---@return cudacompat.Reader? reader
---@return string? problem
function readers.for_path(path)
  local kind = core.file_kind(path)
  local reader = lists.find(all, function(reader)
    return reader.accepts(path, kind)
  end)
  if reader then
    return reader
  elseif not kind then
    return nil, path .. " does not exist"
  end
  local titles = lists.map(all, function(each)
    return each.title
  end)
  local hint = kind == "folder" and ". `cudacompat inspect` reads the binaries in any folder" or ""
  return nil, ("%s is none of these: %s%s"):format(path, table.concat(titles, "; "), hint)
end

return readers
