-- What a job's own installing makes of the environment that it then runs in.
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local wrappers = require "cudacompat.jobs.wrappers"

local catalogue = lazy "cudacompat.frameworks.catalogue"

local installs_in_jobs = {}

---@class cudacompat.InstalledInJob
---@field line integer
---@field is_open? boolean it may bring any version of anything
---@field path? cudacompat.PathEntry[] of the shell that installed it
---@field framework? string that it pins, as `check` takes one

local INSTALLERS = lists.words "pip pip3 uv conda mamba micromamba poetry pixi pipenv"
local VERBS = lists.words "install uninstall sync add create update upgrade remove develop"
local HARMLESS = lists.words "pip setuptools wheel"

---@param words string[]
---@return integer? position of the verb, if the command installs packages
local function verb_in(words)
  local is_installer = lists.position(INSTALLERS, paths.name(words[1]))
    or words[2] == "-m" and words[3] == "pip"
    or words[2] == "setup.py"
  for index = 2, is_installer and words[2] ~= "run" and math.min(#words, 6) or 0 do
    if lists.position(VERBS, words[index]) then
      return index
    end
  end
end

---@param command cudacompat.ScriptCommand
---@param before cudacompat.InstalledInJob?
---@return cudacompat.InstalledInJob? installed all that the job has, if this command installs
function installs_in_jobs.after(command, before)
  local words, verb = command.words, verb_in(command.words)
  if not verb then
    return nil
  end
  local index = wrappers.option(words, "--index-url", "--extra-index-url", "-i", "-f", "--find-links")
  local is_pips = words[verb] == "install" and words[verb - 1]:find "pip3?$"
  local installed = {
    line = command.line,
    is_open = not is_pips or (before or {}).is_open,
    framework = (before or {}).framework,
  }
  for at = verb + 1, #words do
    local name, version = words[at]:match "^([%w._-]+)==(%d[%w.+]*)$"
    if name and catalogue.framework_of(name) then
      local build = not version:find "+" and index and index:match "/(c[%l%d]+)/?$"
      installed.framework = ("%s==%s%s"):format(name, version, build and "+" .. build or "")
      installed.is_open = installed.is_open
        or command.is_conditional
        or index and not build and not version:find "+"
    elseif not name and words[at] ~= index and not lists.position(HARMLESS, words[at]) then
      installed.is_open = installed.is_open or not words[at]:find "^%-"
    end
  end
  return installed
end

return installs_in_jobs
