-- Fixes that install nvcc, a host compiler or a library without root: from NVIDIA's wheels into the environment, or
-- from conda-forge into the environment or a folder of the user's that discovery knows.
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local facts = require "cudacompat.model.facts"
local host_compilers = require "cudacompat.data.host_compilers"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_names = require "cudacompat.data.package_names"
local paths = require "cudacompat.base.paths"
local requirements = require "cudacompat.packaging.requirements"
local shell = require "cudacompat.base.shell"

local user_installs = {}

local GCC = package_names.gcc_in_conda

---@param snapshot cudacompat.Snapshot
---@return boolean
local function is_served(snapshot)
  return facts.os(snapshot) == "linux" and facts.host(snapshot).platform ~= "jetson"
end

---@param snapshot cudacompat.Snapshot
---@param name string
---@return string
function user_installs.folder(snapshot, name)
  return paths.user_installs(function(variable)
    return facts.variable(snapshot, variable)
  end) .. "/" .. name
end

---@param snapshot cudacompat.Snapshot
---@param toolkit? string a toolkit's root, where `env` might choose another
---@return string command that gives this shell the settings for a build
function user_installs.settings(snapshot, toolkit)
  local environment = (snapshot.frameworks or {})[1] and (snapshot.environment or {}).path
  local words = lists.join({ "cudacompat", "env", "--for", "all" }, environment and { "--env", environment })
  return ('eval "$(%s%s)"'):format(
    shell.command(words),
    toolkit and " --toolkit " .. shell.path(toolkit) or ""
  )
end

---@param snapshot cudacompat.Snapshot
---@param name string the folder's
---@param wanted string[]
---@return cudacompat.Step
local function conda_step(snapshot, name, wanted)
  local is_there = lists.any(snapshot.toolkits, function(toolkit)
    return (toolkit.root or ""):sub(-#name - 12) == "/cudacompat/" .. name
  end)
  return lists.join({
    snapshot.conda or snapshot.conda == false and "micromamba" or "conda",
    is_there and "install" or "create",
  }, { "-y", "-p", user_installs.folder(snapshot, name), "--override-channels", "-c", "conda-forge" }, wanted)
end

---@param snapshot cudacompat.Snapshot
---@param what string
---@return string
local function from_conda(snapshot, what)
  local first = snapshot.conda == false and " First get micromamba, which is one file and needs none either."
  return ("Install conda-forge's %s, which needs no root.%s"):format(what, first or "")
end

---@param snapshot cudacompat.Snapshot
---@param release string
---@return cudacompat.Compiler? compiler that the release takes: an installed one, or else conda-forge's
function user_installs.compiler_for(snapshot, release)
  local limits = host_compilers.limits(release)
  local function suits(compiler)
    local glibc = compiler.glibc or facts.host(snapshot).glibc
    local clashes = lists.any(glibc and host_compilers.known_bad, function(bad)
      return bad.glibc and core.satisfies(release, bad.cuda) and core.satisfies(glibc or "", bad.glibc)
    end)
    local limit = limits[compiler.family]
    return limit and compiler.version and core.satisfies(compiler.version, limit) and not clashes
  end
  local new = lists.filter_map(host_compilers.versions.gcc, function(version)
    return core.satisfies(version, GCC.range) and { family = "gcc", version = version, glibc = GCC.glibc }
  end)
  local is_examined = snapshot.compiler ~= nil or snapshot.compilers
  return lists.find(is_examined and lists.join({ snapshot.compiler or nil }, snapshot.compilers, new), suits)
end

---@param snapshot cudacompat.Snapshot
---@param compiler cudacompat.Compiler
---@return cudacompat.Step
local function compiler_step(snapshot, compiler)
  local sysroot = ("sysroot_linux-%s=%s"):format(
    facts.host(snapshot).arch == "aarch64" and "aarch64" or "64",
    GCC.glibc
  )
  return conda_step(snapshot, "gcc-" .. compiler.version, { GCC[1] .. "=" .. compiler.version, sysroot })
end

---@param snapshot cudacompat.Snapshot
---@param compiler cudacompat.Compiler
---@return cudacompat.Fix?
function user_installs.compiler(snapshot, compiler)
  return is_served(snapshot)
      and compiler.family == "gcc"
      and core.satisfies(compiler.version, GCC.range)
      and {
        summary = from_conda(snapshot, "gcc " .. compiler.version),
        cost = "tools",
        group = "compiler without root",
        compiler = maps.merged(compiler, { glibc = GCC.glibc }),
        steps = { compiler_step(snapshot, compiler) },
        sh = user_installs.settings(snapshot),
      }
    or nil
end

---@param snapshot cudacompat.Snapshot
---@return boolean
local function takes_wheels(snapshot)
  local environment = snapshot.environment or {}
  local is_systems = (environment.path or ""):find "^/usr%f[^%w]" -- only root may change that one
  return (environment.python or environment.path) ~= nil
    and not (environment.conda or environment.requirements or is_systems)
end

---@param snapshot cudacompat.Snapshot
---@param release string
---@param what string
---@param names string[] conda's packages
---@return cudacompat.Fix
local function conda_fix(snapshot, release, what, names)
  local pin = cuda_packages.conda_release(release)
  local fix = { summary = from_conda(snapshot, what), cost = "package" }
  if (snapshot.environment or {}).conda then
    fix.summary = ("Install conda-forge's %s into this environment."):format(what)
    fix.packages = {
      {
        conda = true,
        install = lists.join(
          { pin },
          lists.map(names, function(name)
            return requirements.on(name)
          end)
        ),
      },
    }
  else
    fix.steps =
      { conda_step(snapshot, "cuda-" .. release, lists.join({ requirements.text(pin, true) }, names)) }
  end
  return fix --[[@as cudacompat.Fix]]
end

---@param components string[]? each with any version after "="
---@param release string
---@param for_builds boolean
---@return string[] packages of conda's; before CUDA 12, the one that fixes the release has the toolkit's own
local function conda_holders(components, release, for_builds)
  return lists.unique(lists.filter_map(components, function(component)
    local name, version = component:match "^([^=]*)(.*)"
    local holder = name == "driver" and "cuda-driver" or cuda_packages.in_conda(name)
    if package_names.plain_in_conda[holder] then
      return holder .. version
    end
    return core.satisfies(release, ">=12")
      and holder .. (for_builds and not holder:find "%-dev$" and "-dev" or "")
  end))
end

---@param snapshot cudacompat.Snapshot
---@param release string
---@param components string[]?
---@return cudacompat.Fix
local function wheel_fix(snapshot, release, components)
  local wanted = lists.map(package_names.nvcc_in_wheels, function(name)
    local installed = lists.any(snapshot.packages, function(package) -- a framework has pinned that one
      return package.name == name and package.dependents
    end)
    return requirements.on(name, not installed and ("==%s.*"):format(release) or nil)
  end)
  local major, minor = release:match "(%d+)%.(%d+)"
  wanted[#wanted + 1] = requirements.on(package_names.cccl_in_wheels, ("<%s.%d"):format(major, minor + 1))
  for _, name in ipairs(components or {}) do
    wanted[#wanted + 1] = name ~= "driver" and cuda_packages.holder(name, release, false, true) or nil
  end
  return {
    summary = ("Install NVIDIA's wheels of nvcc %s into this environment."):format(release),
    cost = "tools",
    packages = { { install = wanted } },
  }
end

---nvcc, with a host compiler if none that is installed suits it.
---@param snapshot cudacompat.Snapshot
---@param current cudacompat.StoredToolkit|{} that it takes the place of
---@param release { version: string }
---@param components? string[] libraries to build against
---@return cudacompat.Fix?
function user_installs.toolkit(snapshot, current, release, components)
  local version = release.version
  local fix
  if not is_served(snapshot) then
    return nil
  elseif takes_wheels(snapshot) and core.satisfies(version, package_names.nvcc_in_wheels.range) then
    fix = wheel_fix(snapshot, version, components)
  elseif core.satisfies(version, package_names.nvcc_in_conda.range) then
    local names = lists.join(package_names.nvcc_in_conda, conda_holders(components, version, true))
    fix = conda_fix(snapshot, version, "nvcc " .. version, names)
  else
    return nil
  end
  local compiler = user_installs.compiler_for(snapshot, version)
  if compiler and not lists.position(snapshot.compilers, compiler) and compiler ~= snapshot.compiler then
    fix.steps = lists.join(fix.steps, { compiler_step(snapshot, compiler) })
    fix.summary = ("%s It gets gcc %s as its host compiler."):format(fix.summary, compiler.version)
  end
  return maps.merged(fix, {
    summary = fix.summary .. (snapshot.format and " The driver can stay." or ""),
    cost = "tools",
    group = "toolkit without root",
    toolkit = { new = release, replaced = current },
    compiler = compiler,
    sh = user_installs.settings(snapshot),
  })
end

---Libraries to build against, or only to load.
---@param snapshot cudacompat.Snapshot
---@param cuda string a release; or a major, of which the last release is taken
---@param components string[] each with any version after "="
---@param for_builds boolean
---@return cudacompat.Fix? fix
---@return string? folder of the libraries, if it is known
function user_installs.libraries(snapshot, cuda, components, for_builds)
  local release = facts.release(cuda) or package_names.last_in_conda[cuda]
  local what = table.concat(components, " and "):gsub("=", " "):gsub("driver", "link-time stub of libcuda")
  -- No wheel has the driver's stub, and another version of a wheel would replace the one that a framework pins.
  local suits_wheels = not lists.any(components, function(name)
    return name == "driver" or name:find "="
  end)
  if not is_served(snapshot) or not release or core.satisfies(release, for_builds and "<11" or "<9.2") then
    return nil
  elseif not suits_wheels then
    snapshot = maps.without(snapshot, "environment")
  end
  if takes_wheels(snapshot) and core.satisfies(release, ">=11") then
    local wanted = lists.map(components, function(name)
      return cuda_packages.holder(name, cuda, false, true)
    end)
    local environment = snapshot.environment --[[@as cudacompat.Environment]]
    local site = environment.path
      and environment.python_version
      and ("%s/lib/python%s/site-packages/"):format(
        environment.path,
        facts.release(environment.python_version)
      )
    return {
      summary = ("Install NVIDIA's wheel of %s for CUDA %s into this environment."):format(what, cuda),
      cost = "package",
      packages = { { install = lists.unique(wanted, requirements.text) } },
    },
      site and site .. cuda_packages.wheel_folder(components[1], release, "linux")
  end
  if for_builds and core.satisfies(release, "<12") then -- cudatoolkit has no headers
    return nil
  end
  -- With the runtime, discovery knows a new folder for a toolkit of that release.
  local names = conda_holders(lists.join(components, { "cudart" }), release, for_builds)
  local fix = conda_fix(snapshot, release, ("%s for CUDA %s"):format(what, cuda), names)
  local prefix = fix.steps and user_installs.folder(snapshot, "cuda-" .. release)
    or (snapshot.environment or {}).path
  return fix, prefix and prefix .. "/lib"
end

return user_installs
