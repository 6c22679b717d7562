-- The commands by which a job's script changes its shell: activating, sourcing and loading modules.
local conda_prefixes = require "cudacompat.jobs.conda_prefixes"
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local loads = require "cudacompat.jobs.loads"
local module_names = require "cudacompat.jobs.module_names"
local paths = require "cudacompat.base.paths"
local shells = require "cudacompat.jobs.shells"

---By a command's name.
---@type table<string, fun(shell: cudacompat.Shell, command: cudacompat.ScriptCommand, modules: cudacompat.Modules)>
local preparations = {}

local MOST_DEPTH = 16

-- A module with one of these in its name most likely brings a Python of its own.
local OF_PYTHON = lists.words "python conda mamba forge torch tensor jax py%- env"

---@param words string[]
---@param from integer
---@return string? word the first from there that is no option
local function operand(words, from)
  for index = from, #words do
    if not words[index]:find "^%-" then
      return words[index]
    end
  end
end

---@param shell cudacompat.Shell
---@param base string?
local function add_base(shell, base)
  shell.bases = lists.join(lists.present(base), shell.bases)
end

function preparations.export(shell, command)
  local name, value = command.words[2], command.words[3]
  if name == "PATH" then
    return shell:set_path(value, command)
  end
  shell.exported[name] = command.is_conditional and shells.HOLE or value
  shell.is_unsure = shell.is_unsure or name == "PYTHONPATH" and value:find "site%-packages" ~= nil
end

preparations["="] = function(shell, command, modules)
  local name = command.words[2]
  if name == "PATH" or shell.exported[name] or shell:variable(name) then
    preparations.export(shell, command, modules)
  end
end

function preparations.source(shell, command)
  local file, argument = command.words[2] or "", operand(command.words, 3)
  local path = shells.absolute(file, command.folder)
  if file == "activate" and not core.file_kind(path or "") then
    path = shell:program "activate" or "/bin/activate"
  end
  local prefix = path and paths.folder(paths.folder(path) or "")
  if paths.name(file):find "^activate%f[^%w_]" then
    local is_venv = prefix and core.file_kind(prefix .. "/pyvenv.cfg")
    add_base(shell, not is_venv and file ~= "activate" and prefix or nil)
    local is_named = not is_venv and (argument or file == "activate")
    return shell:activate(
      is_named and conda_prefixes.find(shell, argument, command.folder) or not is_named and prefix or nil,
      command
    )
  elseif file == "deactivate" then
    return shell:deactivate()
  end
  add_base(shell, path and path:match "^(.*)/etc/profile%.d/%l+a%.sh$")
  local is_systems = file:find "/etc/profile" or file:find "/init/"
  shell.is_unsure = shell.is_unsure or not (command.is_followed or is_systems)
end

preparations["."] = preparations.source

function preparations.eval(shell, command)
  local written = command.written or ""
  local program = written:match "([~$/][^%s(\"']*)/%l*bin/conda"
  add_base(shell, shells.known(program and shell:path_from(program)))
  local is_condas = written:find "conda" or written:find "mamba"
  shell.is_unsure = shell.is_unsure or not is_condas
end

function preparations.conda(shell, command)
  if command.words[2] == "activate" then
    shell:activate(conda_prefixes.find(shell, operand(command.words, 3), command.folder), command)
  elseif command.words[2] == "deactivate" then
    shell:deactivate()
  end
end

preparations.mamba, preparations.micromamba = preparations.conda, preparations.conda

function preparations.deactivate(shell)
  shell:deactivate()
end

function preparations.workon(shell, command)
  local home = shell:variable "WORKON_HOME" or (shell:variable "HOME" or "") .. "/.virtualenvs"
  shell:activate(shells.absolute(operand(command.words, 2), home), command)
end

function preparations.pyenv(shell, command)
  if lists.position({ "activate", "shell", "local" }, command.words[2]) then
    local root = shell:variable "PYENV_ROOT" or (shell:variable "HOME" or "") .. "/.pyenv"
    shell:activate(shells.absolute(operand(command.words, 3), root .. "/versions"), command)
  end
end

function preparations.spack(shell, command)
  local specs = table.concat(command.words, " ")
  local toolkit = not command.is_conditional
    and module_names.release(specs:match " load .-%f[%w^]cuda@=?([%d.]+)")
  if specs:find " activate" or specs:find " load .*py" then
    shell:put_first { origin = "activation" }
  end
  if specs:find "load " or specs:find " activate" then
    shell.toolkit = toolkit or nil
  end
end

---@param shell cudacompat.Shell
---@param name string
---@param cause { modules: cudacompat.Modules, command: cudacompat.ScriptCommand, seen: table<string, boolean> }
---@param depth integer
local function load_module(shell, name, cause, depth)
  name = cause.modules:default(name) or name
  if cause.seen[name] or depth > MOST_DEPTH then
    return
  end
  cause.seen[name] = true
  local entry = cause.modules:entry(name)
  for _, other in ipairs(entry.loads or {}) do
    load_module(shell, other, cause, depth + 1)
  end
  local may_have_python = not entry.path
    and lists.any(OF_PYTHON, function(word)
      return core.lower(name):find(word)
    end)
  local folders = entry.path or may_have_python and { false } or {}
  for index = #folders, 1, -1 do
    shell:put_first {
      folder = folders[index] or nil,
      origin = "module",
      is_doubtful = cause.command.is_conditional,
    }
  end
  shell.is_unsure = shell.is_unsure or entry.is_foreign or not shells.known(name)
end

function preparations.module(shell, command, modules)
  local action, names, dropped = loads.parse(command.words)
  local is_purge = lists.any({ "purge", "reset", "restore" }, function(verb)
    return lists.position(command.words, verb)
  end)
  if is_purge then
    shell.modules, shell.path =
      {}, lists.filter(shell.path, function(entry)
        return entry.origin ~= "module"
      end)
  end
  -- It may have taken away a Python that an earlier module brought.
  shell.is_unsure = shell.is_unsure or dropped[1] ~= nil or is_purge and shell:variable "LOADEDMODULES" ~= nil
  for _, name in ipairs((action == "load" or action == "swap") and names or {}) do
    shell.modules = lists.join(shell.modules, { name })
    load_module(shell, name, { modules = modules, command = command, seen = {} }, 0)
  end
end

preparations.ml = preparations.module

return preparations
