-- The commands that install a part of CUDA from PyPI or conda-forge.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local installers = require "cudacompat.packaging.installers"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_names = require "cudacompat.data.package_names"
local paths = require "cudacompat.base.paths"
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
---@param framework cudacompat.KnownFramework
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
---@return string
function cuda_packages.conda_release(release)
  return (core.satisfies(release, "<12") and package_names.conda_before_12 or "cuda-version") .. "=" .. release
end

---With a root, the command installs it there again.
---@param toolkit { origin?: string, version?: string, root?: string }
---@param name string a component's
---@param environment? cudacompat.Environment whose installer to use, if the toolkit lies in it
---@return string? command nil where the package manager or the release is not known
function cuda_packages.command(toolkit, name, environment)
  local release, component, root = facts.release(toolkit.version), core.component(name), toolkit.root
  local home = root and (environment or {}).path
  environment = home and (root .. "/"):sub(1, #home + 1) == home .. "/" and environment or nil
  if not release or not component then
    return nil
  elseif toolkit.origin == "wheel" then
    local wheel = cuda_packages.wheel(name, release)
      .. (component.toolkit_version and ("==%s.*"):format(release) or "")
    local prefix = root and root:match "^(.*)/lib[^/]*/python[^/]*/site%-packages/"
    environment = maps.merged({ python = prefix and prefix .. "/bin/python" }, environment)
    return installers.command(environment, root and { reinstall = { wheel } } or { install = { wheel } })
  elseif toolkit.origin == "conda" then
    local package = cuda_packages.in_conda(name) .. (component.toolkit_version and "=" .. release or "")
    if core.satisfies(release, "<12") then
      package = cuda_packages.conda_release(release)
    end
    if environment and environment.conda ~= "conda" then
      return installers.command(environment, { conda = true, reinstall = { package } })
    end
    local place = root and { "-p", root, "--force-reinstall" }
    return shell.command(lists.join({ "conda", "install" }, place, { "-c", "conda-forge", package }))
  end
end

return cuda_packages
