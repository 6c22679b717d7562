-- What the modules that are loaded mean for one program. A module's toolkit is not the CUDA of a Python environment,
-- and its GPU code matters only to its own programs.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local uses = require "cudacompat.jobs.uses"

local module_uses = {}

---@param loaded cudacompat.Loaded[]
---@param cause cudacompat.Loaded
---@return string name of the module that was asked for, and brought that one
local function asked_for(loaded, cause)
  for index = #loaded, 1, -1 do
    if loaded[index].stem == cause.owner then
      return loaded[index].name
    end
  end
  return cause.name
end

---@param loaded cudacompat.Loaded[]
---@param with_parts cudacompat.Loaded[] those of them whose GPU code counts
---@param takes_toolkit boolean
---@return cudacompat.Use? use unless several could be the one
local function use_of(loaded, with_parts, takes_toolkit)
  local use, cause, toolkit_owner, parts = {}, nil, nil, {}
  for _, module in ipairs(loaded) do
    local entry = module.entry
    local toolkit = takes_toolkit and entry.toolkit
    local is_other = use.toolkit and toolkit and use.toolkit:match "^%d+%.?%d*" ~= toolkit:match "^%d+%.?%d*"
    if entry.unknown or is_other or use.framework and entry.framework then
      return nil
    end
    use.toolkit, use.framework = toolkit or use.toolkit, entry.framework or use.framework
    use.compat, use.is_soft = use.compat or entry.compat, use.is_soft or entry.is_soft
    toolkit_owner = toolkit and module.owner or toolkit_owner
    cause = (toolkit or entry.framework) and module or cause
  end
  for _, module in ipairs(with_parts) do
    parts, cause = lists.join(parts, module.entry.parts), module
  end
  if not cause then
    return nil
  end
  use.parts, use.module = uses.encoded(parts), asked_for(loaded, cause)
  use.toolkit = (not use.parts or toolkit_owner == cause.owner) and use.toolkit or nil
  if cause.step.line then
    local command = core.strip_secrets(table.concat(cause.step.words, " ")):sub(1, 200)
    use.evidence = ("line %d of the script: %s"):format(cause.step.line, command)
  end
  return use
end

---@param loaded cudacompat.Loaded[]
---@param step cudacompat.ScriptStep of work
---@param modules cudacompat.Modules
---@param job cudacompat.Job
---@return cudacompat.Use?
function module_uses.of_work(loaded, step, modules, job)
  if not loaded[1] then
    return nil
  end
  local program = step.program or ""
  local is_python, is_on_path = modules:is_python(program), not program:find "[/$]"
  local has_other_python = step.preparation or not is_on_path and not program:find "%.py[\"']?$"
  local is_in_environment = is_python and (has_other_python or job.has_environment)
    or step.preparation == "environment" and is_on_path
  local with_parts = lists.filter(loaded, function(module)
    local own = module.entry.programs
    return (module.entry.parts or {})[1]
      and (not own or lists.position(own, is_python and "python" or program))
  end)
  local use = use_of(loaded, with_parts, not is_in_environment)
  if use and is_in_environment then
    local goes_first = not has_other_python and with_parts[1] and with_parts[1].entry.path
    use.is_soft = use.is_soft or not goes_first or nil
  end
  return use
end

---A module's programs may be a few tools among its libraries, so those never keep it from loading.
---@param loaded cudacompat.Loaded[]
---@return cudacompat.Use?
function module_uses.of_loading(loaded)
  local with_parts = lists.filter(loaded, function(module)
    return (module.entry.parts or {})[1] and module.owner == module.stem
  end)
  local use, programs = use_of(loaded, with_parts, true), with_parts[1] and with_parts[1].entry.programs
  if use and programs and not use.toolkit and not lists.position(programs, "python") then
    use.is_soft = true
  end
  return use
end

return module_uses
