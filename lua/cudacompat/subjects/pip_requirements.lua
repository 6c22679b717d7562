-- Reads what pip would install for requirements files.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local paths = require "cudacompat.base.paths"
local requirement_files = require "cudacompat.projects.requirement_files"
local resolution = require "cudacompat.projects.resolution"

local pip_requirements = { title = "a requirements file (*.txt, *.in or -)" }

---@param path string
---@param kind string?
---@return any
function pip_requirements.accepts(path, kind)
  local name = core.lower(paths.name(path))
  local has_its_name = name:find "%.txt$" or name:find "%.in$" or name:find "^requirements"
  return path == "-" or kind == "special" or kind == "file" and has_its_name
end

---As one `pip install` of them all.
---@param files string[]
---@param context cudacompat.ReadingContext
---@return cudacompat.Software? software
---@return string? problem
function pip_requirements.read_all(files, context)
  local list, problem = requirement_files.read(files)
  if not list then
    return nil, problem
  end
  local python = context.python or (context.machine.environment or {}).python_version
  local found, remarks, pin = resolution.of(list, facts.host(context.machine), python)
  local file = pin and pin.place:match "^(.*):" or files[1]
  file = (file == "-" or file == "standard input") and "the project's requirements" or file
  return {
    facts = {
      frameworks = found,
      toolkits = facts.without_faults(context.machine.toolkits),
      environment = { python_version = python, requirements = file },
    },
    question = { goal = "run", python = python, remarks = remarks },
  }
end

---@param path string
---@param context cudacompat.ReadingContext
---@return cudacompat.Software? software
---@return string? problem
function pip_requirements.read(path, context)
  return pip_requirements.read_all({ path }, context)
end

return pip_requirements
