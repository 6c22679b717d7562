-- The programs that run another one: launchers, the `run` of conda, uv and pixi, and container runtimes.
local conda_prefixes = require "cudacompat.jobs.conda_prefixes"
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local shells = require "cudacompat.jobs.shells"

local wrappers = {}

---@type cudacompat.ScriptCommand
local UNCONDITIONAL = { words = {}, line = 0, branch = 0 } -- in the wrapper's own subshell

---Changes a subshell to what the inner program gets, and says from which word on that program is to be sought.
---@alias cudacompat.Wrapper fun(shell: cudacompat.Shell, command: cudacompat.ScriptCommand, trail: cudacompat.Trail): integer?

-- Options whose value may look like a program's name or a file.
local TAKES_VALUE = lists.words [[
  -p -J -o -e -w -x -A -C -D -q -i -n -B -H -v --job-name --output --error --partition --account --constraint --name
  --prefix --cwd --bind --home --overlay --env --env-file --pwd --mount --environment --project --directory --python
  --extra --group --manifest-path --hostfile
]]

---@param words string[]
---@param ... string an option's spellings
---@return string? value
function wrappers.option(words, ...)
  for index, word in ipairs(words) do
    local name, value = word:match "^(%-%-[%w-]+)=(.*)"
    if lists.position({ ... }, name or word) then
      return value or words[index + 1] or ""
    end
  end
end

---@param words string[]
---@param from integer
---@return integer[] positions from there of the words that are neither an option nor its value
function wrappers.operands(words, from)
  local found = {}
  for index = from, #words do
    local is_value = lists.position(TAKES_VALUE, words[index - 1]) and not words[index]:find "python[%d.]*$"
    local is_setting = words[index]:find "^%-" or words[index]:find "^[%w_]+=" or words[index]:find "^%d"
    found[#found + 1] = not is_value and not is_setting and index or nil
  end
  return found
end

---@param command cudacompat.ScriptCommand
---@param from integer
---@return string[] words of the wrapper's own, up to its first operand
local function options_of(command, from)
  return lists.first(command.words, wrappers.operands(command.words, from)[1] or #command.words)
end

---@param shell cudacompat.Shell
---@param image cudacompat.JobSubject?
local function enter(shell, image)
  shell.path, shell.bases, shell.modules, shell.toolkit = { { image = image } }, {}, {}, nil
  shell.is_unsure = image and image.is_changed
end

---@param word string?
---@param folder string?
---@return cudacompat.JobSubject?
local function image_named(word, folder)
  local path = shells.absolute(word, folder)
  if path and core.file_kind(path) then
    return { kind = "image", path = path }
  end
  local reference = shells.known(word) and word and word:gsub("^docker:/*", ""):gsub("#", "/")
  return reference and reference:find "^%w[%w./_-]*:[%w._-]+" and { kind = "reference", path = reference }
    or nil
end

---@type cudacompat.Wrapper
local function launcher(shell, command)
  local words = command.words
  local image, export = wrappers.option(words, "--container-image"), wrappers.option(words, "--export")
  if wrappers.option(words, "--het-group", "--multi-prog") or lists.position(words, ":") then
    return nil
  elseif image or wrappers.option(words, "--container", "--container-name", "--environment") then
    enter(shell, image_named(image, command.folder))
  elseif export == "NONE" then
    shell.path = { {} }
  end
  for _, word in ipairs(options_of(command, 2)) do
    if word:find "^PATH=" then
      shell:set_path(word:sub(6), command)
    end
  end
  return 2
end

---@type cudacompat.Wrapper
local function apptainer(shell, command, trail)
  local operands = wrappers.operands(command.words, 2)
  local verb = command.words[operands[1] or 0]
  local at = operands[verb == "instance" and 3 or 2]
  local word = at and command.words[at]
  if not word or not lists.position({ "exec", "run", "shell", "instance" }, verb) then
    return nil
  end
  local is_instance = word:find "^instance://"
  local image = is_instance and trail.instance or not is_instance and image_named(word, command.folder) or nil
  if image and wrappers.option(lists.first(command.words, at), "--overlay", "-o") then
    image.is_changed = true
  end
  if verb == "instance" then
    trail.instance = trail.instance == nil and image
      or trail.instance ~= nil and not image and trail.instance
      or false
    return #command.words + 1
  end
  enter(shell, image)
  return at + 1
end

---@type cudacompat.Wrapper
local function docker(shell, command)
  local named = wrappers.option(command.words, "--image")
  for _, at in
    ipairs(named and { 1 } or command.words[2] == "run" and wrappers.operands(command.words, 3) or {})
  do
    local image = image_named(named or command.words[at])
    if image and image.kind == "reference" then
      enter(shell, image)
      return at + 1
    end
  end
end

---@param folder string?
---@param name string
---@return string? folder the nearest from there up that has such a file
local function project_with(folder, name)
  while folder and folder ~= "/" and not core.file_kind(folder .. "/" .. name) do
    folder = paths.folder(folder)
  end
  return folder ~= "/" and folder or nil
end

---`uv run` and `pixi run` first install whatever the project has come to need.
---@param prefix string
---@param project string
---@param ... string the files that say what it needs
---@return boolean
local function is_up_to_date(prefix, project, ...)
  local site = core.list(prefix .. "/lib", "python3*")[1]
  local stamp = core.file_stamp(("%s/lib/%s/site-packages"):format(prefix, site or "")) or ""
  local installed = (tonumber(stamp:match "%d+$" or "") or 0) / 1e9
  return not lists.any({ ... }, function(name)
    return (core.file_time(project .. "/" .. name) or 0) > installed + 1
  end)
end

---@type cudacompat.Wrapper
local function uv(shell, command)
  local options = options_of(command, 3)
  local start = shells.absolute(wrappers.option(options, "--project", "--directory") or ".", command.folder)
  local project = start and (project_with(core.real_path(start), "pyproject.toml") or start)
  local prefix = shells.absolute(shell:variable "UV_PROJECT_ENVIRONMENT" or ".venv", project)
  if lists.position(options, "--active") then
    prefix = shell:variable "VIRTUAL_ENV" or prefix
  end
  local script = shells.absolute(options[#options], command.folder)
  local is_isolated = wrappers.option(
    options,
    "--with",
    "--with-requirements",
    "--isolated",
    "--script",
    "--python"
  ) or script and script:find "%.py$" and (files.read(script, 1) or ""):find("# /// script", 1, true)
  local is_kept = prefix
    and project
    and (lists.position(options, "--no-sync") or is_up_to_date(prefix, project, "uv.lock", "pyproject.toml"))
  shell:activate(is_kept and not is_isolated and prefix or nil, UNCONDITIONAL)
  shell.is_unsure = wrappers.option(options, "--extra", "--group", "--all-extras") ~= nil
  return 3
end

---@type cudacompat.Wrapper
local function pixi(shell, command)
  local options = options_of(command, 3)
  local manifest = shells.absolute(wrappers.option(options, "--manifest-path") or ".", command.folder)
  local start = manifest and core.real_path((manifest:gsub("/[%l]+%.toml$", "")))
  local project = project_with(start, ".pixi/envs")
  local prefix = project
    and shells.absolute(
      wrappers.option(options, "-e", "--environment") or "default",
      project .. "/.pixi/envs"
    )
  shell:activate(
    prefix and project and is_up_to_date(prefix, project, "pixi.lock") and prefix or nil,
    UNCONDITIONAL
  )
  return 3
end

---@type cudacompat.Wrapper
local function poetry(shell, command)
  local project = project_with(shells.known(command.folder), "pyproject.toml")
  shell:activate(shell:variable "VIRTUAL_ENV" or project and project .. "/.venv", UNCONDITIONAL)
  return 3
end

---@type cudacompat.Wrapper
local function conda(shell, command)
  local options = options_of(command, 3)
  local prefix = wrappers.option(options, "-p", "--prefix")
  local name = prefix and (shells.absolute(prefix, command.folder) or shells.HOLE)
    or wrappers.option(options, "-n", "--name")
  shell.bases = lists.join({ command.words[1]:match "^(/.*)/%l*bin/conda$" }, shell.bases)
  if name then
    shell:activate(conda_prefixes.find(shell, name, command.folder), UNCONDITIONAL)
  end
  return 3
end

local of_run = { uv = uv, pixi = pixi, poetry = poetry, conda = conda, mamba = conda, micromamba = conda }

local by_name = {
  apptainer = apptainer,
  singularity = apptainer,
  docker = docker,
  podman = docker,
  ["podman-hpc"] = docker,
  shifter = docker,
  exec = launcher,
  command = launcher,
  time = launcher,
  xargs = launcher,
  parallel = launcher,
}

---@param words string[]
---@param modules cudacompat.Modules
---@return cudacompat.Wrapper?
function wrappers.of(words, modules)
  local name = paths.name(words[1])
  local is_question = name == "command" and words[2] == "-v"
  return not is_question
      and (by_name[name] or words[2] == "run" and of_run[name] or modules:kind_of(name) == "launcher" and launcher)
    or nil
end

return wrappers
