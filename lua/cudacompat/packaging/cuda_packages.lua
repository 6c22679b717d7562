-- The packages of PyPI and conda-forge that hold each part of CUDA.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local installers = require "cudacompat.packaging.installers"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_names = require "cudacompat.data.package_names"
local paths = require "cudacompat.base.paths"
local requirements = require "cudacompat.packaging.requirements"
local shell = require "cudacompat.base.shell"

local cuda_packages = {}

---@param name string a component's
---@return string[] stems of the packages that ship it: conda's first and pip's last
local function stems_of(name)
  local listed = ((core.component(name) or {}).packages or ""):gsub("_", "-")
  local stems = lists.filter(lists.words(listed), function(stem)
    return stem ~= package_names.conda_before_12
  end)
  return stems[1] and stems or { name }
end

---@param name string a component's
---@param cuda string a major, or a release
---@return string
function cuda_packages.wheel(name, cuda)
  local stems, before_13 = stems_of(name), core.satisfies(cuda, "<13")
  local stem = stems[#stems]
  if not before_13 and lists.position(stems, package_names.split_off_in_13) then
    stem = package_names.split_off_in_13
  end
  local tag = (before_13 or package_names.separate[stem]) and "-cu" .. cuda:match "^%d+" or ""
  return (package_names.plain_in_pip[stem] and "" or "nvidia-") .. stem .. tag
end

---@param name string a component's
---@param cuda string
---@param system string
---@return string folder of its libraries, under site-packages
function cuda_packages.wheel_folder(name, cuda, system)
  local own = cuda_packages.wheel(name, cuda):match "^nvidia%-(.*)%-cu%d+$"
  if own then
    return ("nvidia/%s/%s"):format(own:gsub("%-", "_"), system == "windows" and "bin" or "lib")
  end
  return ("nvidia/cu%s/%s"):format(cuda:match "^%d+", system == "windows" and "bin/x86_64" or "lib")
end

---@param library string? a name that one binary needs another by
---@return cudacompat.CoreComponent?
function cuda_packages.component_of(library)
  return library and (library:find "^lib" or paths.is_dll(library)) and core.component(library) or nil
end

---@param name string a component's
---@return string
function cuda_packages.in_conda(name)
  local stem = stems_of(name)[1]
  return (stem:find "^cuda%-" or package_names.plain_in_conda[stem]) and stem or "lib" .. stem
end

---@param name string a component's
---@param framework cudacompat.KnownFramework|{ cuda: string }
---@param system? string
---@return string? soname of the release of it that the framework was built for
function cuda_packages.soname(name, framework, system)
  local major = (framework.cuda or ""):match "^%d+"
  local number = (package_names.sonames[name] or {})[major] ---@type string?
  if name == "cudnn" then
    number = ((framework.row or {}).cudnn or ""):match "%d+"
  elseif major == "11" and name == "nvrtc" then -- CUDA 11.0 and 11.1 each have one of their own name
    number = framework.accepts and not core.satisfies("11.1", framework.accepts) and "11.2" or nil
  elseif not number and major and tonumber(major) >= 12 then
    number = major
  end
  if number and system == "windows" then
    local odd = package_names.dlls[name] or {}
    return odd[number] or (odd[1] or core.component(name).file .. "64_%s.dll"):format(number)
  end
  return number and ("lib%s.so.%s"):format(core.component(name).file, number) or nil
end

---What holds a conda environment to one release.
---@param release string
---@return cudacompat.Requirement
function cuda_packages.conda_release(release)
  local name = core.satisfies(release, "<12") and package_names.conda_before_12 or "cuda-version"
  return requirements.on(name, "=" .. release)
end

---@param name string a component's
---@param cuda string a major, or a release
---@param conda? boolean
---@param is_exact? boolean the component has to be of that very release
---@return cudacompat.Requirement package that holds the component
function cuda_packages.holder(name, cuda, conda, is_exact)
  local release = is_exact and (core.component(name) or {}).toolkit_version and facts.release(cuda)
  if not conda then
    return requirements.on(cuda_packages.wheel(name, cuda), release and ("==%s.*"):format(release) or nil)
  elseif is_exact and core.satisfies(cuda, "<12") then
    return cuda_packages.conda_release(facts.release(cuda) or cuda)
  end
  return requirements.on(cuda_packages.in_conda(name), release and "=" .. release or nil)
end

---@param toolkit { origin?: string, root?: string }
---@param environment? cudacompat.Environment
---@return cudacompat.Environment environment that one, if the toolkit lies in it; else the toolkit's own
function cuda_packages.environment_of(toolkit, environment)
  local root = toolkit.root
  local home = root and (environment or {}).path
  local prefix = root and root:match "^(.*)/lib[^/]*/python[^/]*/site%-packages/"
  local own = toolkit.origin == "conda" and { path = root } or { python = prefix and prefix .. "/bin/python" }
  return maps.merged(own, home and (root .. "/"):sub(1, #home + 1) == home .. "/" and environment)
end

---For a message that is no part of a report.
---@param toolkit { origin?: string, version?: string, root?: string }
---@param name string a component's
---@return string? command nil where the package manager or the release is not known
function cuda_packages.command(toolkit, name)
  local conda = toolkit.origin == "conda"
  if
    not (facts.release(toolkit.version) and core.component(name) and (conda or toolkit.origin == "wheel"))
  then
    return nil
  end
  local wanted = { cuda_packages.holder(name, toolkit.version, conda, true) }
  local change = toolkit.root and { conda = conda, reinstall = wanted } or { conda = conda, install = wanted }
  return shell.sequence(installers.steps(cuda_packages.environment_of(toolkit), change))
end

return cuda_packages
