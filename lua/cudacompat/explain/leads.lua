-- What a log points to on its machine: the nvcc and the headers of a build, its folder, the programs and the package
-- that failed. explain/evidence.lua follows these, and explain/owners.lua reads them for whose the failure is.
local catalogue = require "cudacompat.frameworks.catalogue"
local compiler_errors = require "cudacompat.explain.compiler_errors"
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"

local leads = {}

---@class cudacompat.Leads
---@field nvcc? string the last that a command or a build tool named by its path
---@field cmake_build? string
---@field headers string[] CUDA's, by the paths at which a compiler found them
---@field binaries string[] as the log names them
---@field public package? string the last in a traceback that is no framework and no build tool
---@field framework? string one whose files, or whose own wording, take part
---@field source? string what an installer was building, as it could be asked for again
---@field isolated? boolean the build ran in an environment of the installer's making

local MOST = 16
local INSTALLERS =
  lists.words "pip setuptools wheel pkg_resources pyproject_hooks _distutils_hack build nvidia"

---@param list string[]
---@param path string?
local function add(list, path)
  if path and #list < MOST and not lists.position(list, path) then
    table.insert(list, path)
  end
end

---@param hit cudacompat.Hit
---@return string start of the word that the phrase lies in, up to the phrase
local function word_before(hit)
  return hit.line:reverse():match("^[^%s\"'`=:;(]*"):reverse()
end

---@param hit cudacompat.Hit
---@return string
local function phrase_of(hit)
  return hit.text:sub(hit.first, hit.last)
end

---@return cudacompat.Leads
function leads.new()
  return { headers = {}, binaries = {} }
end

---@type cudacompat.MessageRow[]
leads.rows = {
  {
    function(hit, notes)
      local path = word_before(hit) .. phrase_of(hit)
      notes.leads.nvcc = path:find "^/" and not hit.right:find "^[%w._-]" and path or notes.leads.nvcc
    end,
    "/bin/nvcc",
  },
  {
    function(hit, notes)
      local path = word_before(hit) .. phrase_of(hit) .. hit.right:match "^[%w_./-]*"
      local name = path:match "^/.*/include/([^/]*%.h)$"
      add(notes.leads.headers, name and compiler_errors.is_cuda_header(core.lower(name)) and path or nil)
    end,
    "/include/cu",
  },
  {
    function(hit, notes)
      notes.leads.cmake_build = hit.right:match "^ (/%S+)" or notes.leads.cmake_build
    end,
    "Build files have been written to:",
  },
  {
    function(hit, notes)
      notes.leads.cmake_build = hit.right:match '^ "(/[^"]*)/CMakeFiles/' or notes.leads.cmake_build
    end,
    "See also",
  },
  {
    function(hit, notes)
      add(notes.leads.binaries, hit.line:match "(%S+)$")
    end,
    ": error while loading shared libraries",
    ": symbol lookup error",
  },
  {
    function(hit, notes)
      local path = word_before(hit) .. ".so"
      add(notes.leads.binaries, path:find "^%.?/" and not path:find "%-packages/" and path or nil)
    end,
    ".so(",
    ".so:",
  },
  {
    function(hit, notes)
      local folder = hit.right:match "^[/\\]([%w_]+)[/\\]"
      local framework = folder and catalogue.name_of(folder)
      notes.leads.framework = framework or notes.leads.framework
      notes.leads.package = not framework and not lists.position(INSTALLERS, folder) and folder
        or notes.leads.package
    end,
    "site-packages",
    "dist-packages",
  },
  {
    function(hit, notes)
      local source = hit.line:find "^%s*$" and hit.right:match "^ ([%w./][%w_./-]*)"
      notes.leads.source = source and not source:find "%.whl$" and source or notes.leads.source
    end,
    "Collecting",
    "Processing",
  },
  {
    function(hit, notes)
      local quoted = hit.right:match "^ [`']([^`']*)[`']" or ""
      notes.leads.source = quoted:match "file://(/%S*)$" or quoted:match "^%w[%w_.=-]*$" or notes.leads.source
    end,
    "Failed to build",
  },
  {
    function(_, notes)
      notes.leads.isolated = true
    end,
    "pip-build-env-",
    "Installing build dependencies",
    "Getting requirements to build",
    "/builds-v0/",
    "\\builds-v0\\",
    "get_requires_for_build_",
  },
}

return leads
