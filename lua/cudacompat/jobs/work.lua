-- Follows a job's script on the machine that has its files, to find what each piece of its work runs in.
-- Nothing of the job's is run.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local installs_in_jobs = require "cudacompat.jobs.installs_in_jobs"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"
local preparations = require "cudacompat.jobs.preparations"
local shells = require "cudacompat.jobs.shells"
local wrappers = require "cudacompat.jobs.wrappers"

local work = {}

---@class cudacompat.JobSubject
---@field kind "environment"|"program"|"image"|"reference"
---@field path string
---@field is_changed? boolean an overlay lies on that image

---One program that a job runs.
---@class cudacompat.Work
---@field line integer
---@field subjects cudacompat.JobSubject[] that it may run in
---@field around cudacompat.JobSubject[] that it may use, if those have nothing for GPUs
---@field is_python boolean
---@field is_sure boolean
---@field modules string[] that the script has loaded for it
---@field toolkit? string that Spack has
---@field installed? cudacompat.InstalledInJob

---@class cudacompat.Trail
---@field modules cudacompat.Modules
---@field works cudacompat.Work[]
---@field budget integer scripts that may yet be read
---@field installed? cudacompat.InstalledInJob
---@field has_built? boolean so a program on the disk may not be the one that runs
---@field instance? cudacompat.JobSubject|false the image of its one instance of a container

local MOST_SCRIPTS, MOST_WORKS = 32, 256
local SHELLS = lists.words "bash sh zsh dash ksh"
local IDLE =
  lists.words "set shift nvidia-smi cudacompat sbatch pip pip3 conda mamba micromamba uv pixi poetry"

local follow_script, run

---@param folder string?
---@return cudacompat.JobSubject? environment that has its programs there
local function environment_at(folder)
  local prefix = folder and paths.name(folder) == "bin" and paths.folder(folder)
  return prefix and { kind = "environment", path = prefix } or nil
end

---@param shell cudacompat.Shell
---@return cudacompat.JobSubject[] subjects that the script itself has put a program in
local function surroundings(shell)
  local entry = lists.find(shell.path, function(entry)
    return entry.image or entry.origin == "activation"
  end)
  return lists.present(entry and (entry.image or environment_at(entry.folder)))
end

---@param trail cudacompat.Trail
---@param shell cudacompat.Shell
---@param command cudacompat.ScriptCommand
---@param found { subjects?: cudacompat.JobSubject[], is_python?: boolean, is_sure?: boolean }
local function add(trail, shell, command, found)
  local installed = trail.installed
  if installed and installed.framework and installed.path ~= shell.path then -- it may have gone elsewhere
    installed = maps.merged(installed, { is_open = true })
  end
  trail.works[math.min(#trail.works + 1, MOST_WORKS)] = {
    line = command.line,
    subjects = found.subjects or {},
    around = surroundings(shell),
    is_python = found.is_python or false,
    is_sure = found.is_sure and not shell.is_unsure and not command.is_fallback and #trail.works < MOST_WORKS
      or false,
    modules = shell.modules,
    toolkit = shell.toolkit,
    installed = installed,
  }
end

---@param command cudacompat.ScriptCommand
---@param from integer
---@param first? string[] words to put before the rest
---@return cudacompat.ScriptCommand command of its words from there on
local function from_word(command, from, first)
  local words = lists.join(first)
  for index = from, #command.words do
    words[#words + 1] = command.words[index]
  end
  return maps.merged(command, { words = words })
end

---@param shell cudacompat.Shell
---@param word string
---@param folder string?
---@return string? path of that file on this machine, unless an image has its own
local function host_file(shell, word, folder)
  local path = shells.absolute(word, folder)
  local is_hidden = (shell.path[#shell.path] or {}).image
    and path
    and (path:find "^/usr/" or path:find "^/bin/" or path:find "^/opt/")
  return path and not is_hidden and core.file_kind(path) == "file" and path or nil
end

---@param trail cudacompat.Trail
---@param shell cudacompat.Shell
---@param command cudacompat.ScriptCommand of a shell
local function run_shell(trail, shell, command)
  local at = 2
  while (command.words[at] or ""):find "^[-+]" and not command.words[at]:find "^%-%a*c%a*$" do
    at = at + (command.words[at]:find "^[-+]%a*o$" and 2 or 1)
  end
  local is_inline = (command.words[at] or ""):find "^%-"
  local path = not is_inline and host_file(shell, command.words[at] or "", command.folder)
  local text = is_inline and command.words[at + 1] or path and files.read_text(path, 1)
  if not text then
    return add(trail, shell, command, {})
  end
  follow_script(
    trail,
    shell:subshell(),
    text,
    from_word(command, is_inline and at + 2 or at + 1, { path or nil })
  )
end

---@param path string
---@return string[]? words of its first line, if that names an interpreter
local function interpreter_of(path)
  local file = io.open(path, "rb")
  local start = file and file:read(256) or ""
  if file then
    file:close()
  end
  local words = lists.words(start:match "^#!([^\n]*)")
  return words[1] and words or not start:find "^\127ELF" and { "sh" } or nil
end

---@param trail cudacompat.Trail
---@param shell cudacompat.Shell
---@param command cudacompat.ScriptCommand
local function run_python(trail, shell, command)
  local program = command.words[1]
  local path = program:find "/" and host_file(shell, program, command.folder)
  path = path
    or program:find "/" and host_file(shell, program:gsub("[^/]*$", "python", 1) .. "", command.folder)
  local places = path and { { folder = paths.folder(path) } }
    or program:find "/" and { { image = (shell.path[#shell.path] or {}).image } }
    or shell:places_of(program:find "^python" and program or "python")
  local subjects = lists.filter_map(places, function(place)
    return place.image or environment_at(place.folder)
  end)
  local is_sure = #places == 1 and not places[1].is_doubtful
  add(trail, shell, command, { subjects = subjects, is_python = true, is_sure = is_sure })
end

---@param trail cudacompat.Trail
---@param shell cudacompat.Shell
---@param command cudacompat.ScriptCommand
local function run_program(trail, shell, command)
  local program = command.words[1]
  local place = not program:find "/" and shell:places_of(program)[1] or {}
  local path = place.folder and place.folder .. "/" .. program
    or program:find "/" and host_file(shell, program, command.folder)
  local interpreter = path and not path:find "%.sif$" and interpreter_of(path)
  local is_installed = place.folder
    and interpreter
    and core.file_kind(place.folder .. "/python")
    and place.folder ~= "/usr/bin"
  if path and path:find "%.sif$" then
    add(trail, shell, command, { subjects = { { kind = "image", path = path } } })
  elseif is_installed or not path and trail.modules:is_python(program) then
    run_python(
      trail,
      shell,
      from_word(
        command,
        2,
        { is_installed and place.folder .. "/python" or program:gsub("^.*%.py$", "python") .. "" }
      )
    )
  elseif interpreter and trail.budget > 0 then
    trail.budget = trail.budget - 1
    run(trail, shell, from_word(command, 2, lists.join(interpreter, { path })))
  elseif path and not trail.has_built then
    add(
      trail,
      shell,
      command,
      { subjects = { { kind = "program", path = path } }, is_sure = not place.is_doubtful }
    )
  else
    add(trail, shell, command, { is_sure = not path and shells.known(program) ~= nil })
  end
end

---A wrapper's options are not all known, so its program is the first word that can be one.
---@param trail cudacompat.Trail
---@param shell cudacompat.Shell
---@param command cudacompat.ScriptCommand
---@param from integer
---@return integer?
local function inner_program(trail, shell, command, from)
  local operands = wrappers.operands(command.words, from)
  return lists.find(operands, function(at)
    local word = command.words[at]
    return word:find "^%.?%.?/"
        and not core.file_kind(shells.absolute(word, command.folder) or "")
        and not command.words[at - 1]:find "^%-%-[%w-]*$"
      or trail.modules:kind_of(word)
      or trail.modules:is_python(word)
      or word:find "/" and host_file(shell, word, command.folder)
      or shell:program(word)
  end) or operands[1]
end

---@param trail cudacompat.Trail
---@param shell cudacompat.Shell
---@param command cudacompat.ScriptCommand
---@param wrapper cudacompat.Wrapper
local function run_wrapped(trail, shell, command, wrapper)
  local inner = shell:subshell()
  local from = wrapper(inner, command, trail)
  local at = from and inner_program(trail, inner, command, from)
  if at then
    run(trail, inner, from_word(command, at))
  elseif not from or inner.path ~= shell.path then
    add(trail, inner, command, {})
  end
end

---@param trail cudacompat.Trail
---@param shell cudacompat.Shell
---@param command cudacompat.ScriptCommand
function run(trail, shell, command)
  local words = command.words
  local name, kind = paths.name(words[1]), trail.modules:kind_of(words[1])
  local wrapper, installed =
    wrappers.of(words, trail.modules), installs_in_jobs.after(command, trail.installed)
  local is_question = #words == 2 and lists.position({ "--version", "-V", "--help" }, words[2])
    or words[3] == "venv"
  if installed then
    trail.installed = maps.merged(installed, { path = shell.path })
  elseif wrapper then
    run_wrapped(trail, shell, command, wrapper)
  elseif name == "eval" and words[2] and not words[2]:find "^%$" and trail.budget > 0 then
    follow_script(trail, shell, table.concat(words, " ", 2), from_word(command, #words + 1))
  elseif preparations[name] then
    preparations[name](shell, command, trail.modules)
  elseif lists.position(SHELLS, name) then
    run_shell(trail, shell, command)
  elseif is_question or kind == "utility" or lists.position(IDLE, name) then
    return
  elseif kind == "unrelated" or kind == "activator" or name:find "singularity" or name:find "apptainer" then
    trail.has_built, shell.is_unsure = true, shell.is_unsure or kind == "activator"
    add(trail, shells.new { folder = "/", inherits = false }, command, {})
  elseif name:find "^python[%d.]*$" then
    run_python(trail, shell, command)
  else
    run_program(trail, shell, command)
  end
end

---@param trail cudacompat.Trail
---@param shell cudacompat.Shell
---@param text string
---@param call cudacompat.ScriptCommand with the script's name and arguments; at line 0 for the job's own
function follow_script(trail, shell, text, call)
  trail.budget = trail.budget - 1
  local variables = { "PWD=" .. (call.folder or shells.HOLE) }
  for name, value in pairs(shell.exported) do
    variables[#variables + 1] = name .. "=" .. value
  end
  local arguments, commands, is_cut = call.words[1] and call.words or { "bash" }, {}, true
  if trail.budget > 0 then
    commands, is_cut = core.script_commands(text, arguments, variables, shells.WATCHED, shell.inherits)
  end
  local outer_shells = {}
  for _, command in ipairs(commands) do
    command.words = lists.map(command.words, function(word)
      return shell:expanded(word)
    end)
    command.line = call.line > 0 and call.line or command.line
    command.is_fallback = command.is_fallback or call.is_fallback
    if command.words[1] == "(" then
      outer_shells[#outer_shells + 1], shell = shell, shell:subshell()
    elseif command.words[1] == ")" then
      shell = table.remove(outer_shells) or shell
    elseif command.words[1] then
      run(trail, shell, command)
    end
  end
  if is_cut then
    add(trail, shell, call, {})
  end
end

---@param job cudacompat.Job with a script or a command
---@param caller cudacompat.Caller
---@param modules cudacompat.Modules
---@return cudacompat.Work[]
function work.of(job, caller, modules)
  local trail, shell = { modules = modules, works = {}, budget = MOST_SCRIPTS }, shells.new(caller)
  local call = {
    words = lists.join(job.command or { shells.HOLE }, caller.arguments),
    line = 0,
    branch = 0,
    folder = shells.absolute(job.folder, caller.folder) or caller.folder,
  }
  local interpreter = lists.words((job.script or ""):match "^#!([^\n]*)")
  if job.command then
    run(trail, shell, call)
  elseif interpreter[1] and not table.concat(interpreter):find "sh" then
    run(trail, shell, maps.merged(call, { words = interpreter, line = 1 }))
  else
    follow_script(trail, shell, job.script, call)
  end
  return trail.works
end

return work
