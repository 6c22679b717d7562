-- Where conda, mamba or micromamba would find an environment that a job names.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local shells = require "cudacompat.jobs.shells"

local conda_prefixes = {}

-- Where the installers put themselves, under a user's home.
local USUAL_BASES =
  lists.words "miniconda3 anaconda3 miniforge3 mambaforge micromamba miniconda anaconda .local/share/mamba"

---@param shell cudacompat.Shell
---@return string[] bases the one in force first
local function bases_of(shell)
  local programs = lists.present(shell:program "conda", shell:program "mamba", shell:variable "CONDA_EXE")
  local of_programs = lists.map(programs, function(program)
    return paths.folder(paths.folder(program) or "")
  end)
  local active = (shell:variable "CONDA_PREFIX" or ""):match "^(.*)/envs/[^/]*$"
  return lists.join(shell.bases, of_programs, lists.present(shell:variable "MAMBA_ROOT_PREFIX", active))
end

---@param shell cudacompat.Shell
---@param home string
---@return string[] folders that the user's settings name
local function configured_folders(shell, home)
  local text = files.read_text(shell:variable "CONDARC" or home .. "/.condarc", 1)
  local settings = text and core.yaml(text)
  local listed = type(settings) == "table" and type(settings.envs_dirs) == "table" and settings.envs_dirs
  return lists.join(
    paths.split(shell:variable "CONDA_ENVS_PATH" or shell:variable "CONDA_ENVS_DIRS"),
    lists.filter_map(listed, function(folder)
      return type(folder) == "string" and shell:path_from(folder) or nil
    end)
  )
end

---@param prefix string
---@return boolean
local function is_environment(prefix)
  return core.file_kind(prefix .. "/conda-meta") == "folder"
end

---A script may reach conda in a way that was not read.
---@param name string
---@param home string
---@return string? prefix if the user has just one environment of that name
local function only_one_called(name, home)
  local registered = lists.filter(
    lists.words(files.read_text(home .. "/.conda/environments.txt", 1)),
    function(prefix)
      return paths.name(prefix) == name
    end
  )
  local usual = lists.map(USUAL_BASES, function(base)
    return ("%s/%s/envs/%s"):format(home, base, name)
  end)
  local found = lists.unique(lists.filter(lists.join(registered, usual), is_environment), core.real_path)
  return not found[2] and found[1] or nil
end

---@param shell cudacompat.Shell
---@param name string? a name or a path; by default the base
---@param folder string? the working one
---@return string? prefix
function conda_prefixes.find(shell, name, folder)
  if not name or name == "base" then
    return bases_of(shell)[1]
  elseif name:find "/" or not shells.known(name) then
    return shells.absolute(name, folder)
  end
  local home = shell:variable "HOME" or "/nowhere"
  local of_bases = lists.map(bases_of(shell), function(base)
    return base .. "/envs"
  end)
  local folders = lists.join(configured_folders(shell, home), of_bases, { home .. "/.conda/envs" })
  return lists.find(
    lists.map(folders, function(each)
      return each .. "/" .. name
    end),
    is_environment
  ) or only_one_called(name, home)
end

return conda_prefixes
