-- Chooses a fix by who owns the broken part: an installer's isolated build, a build from source, a package that extends
-- a framework, a framework's wheel, a program, or an SDK that is no part of the toolkit.
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local facts = require "cudacompat.model.facts"
local library_fixes = require "cudacompat.fixes.library_fixes"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"
local maps = require "cudacompat.base.maps"
local package_names = require "cudacompat.data.package_names"
local requirements = require "cudacompat.packaging.requirements"
local shell = require "cudacompat.base.shell"
local user_installs = require "cudacompat.fixes.user_installs"

local owners = {}

---@class cudacompat.Failed
---@field snapshot cudacompat.Snapshot
---@field notes cudacompat.Notes
---@field needs cudacompat.Lack
---@field quote string the message, in lower case
---@field command? string[]

---@alias cudacompat.Advice fun(failed: cudacompat.Failed): cudacompat.Fix|false|nil, cudacompat.Fix|false|nil

---@param failed cudacompat.Failed
---@return string? name of the framework that takes part
local function framework_of(failed)
  return failed.notes.leads.framework or next(failed.notes.frameworks)
end

---@param failed cudacompat.Failed
---@return "isolated"|"source"|"extension"|"wheel"|"program"
local function owner_of(failed)
  local leads = failed.notes.leads
  local is_extensions = leads.package and failed.quote:find(core.lower(leads.package), 1, true)
    or failed.quote:find "%f[%w_][%w_]+_cuda%f[^%w_]" and not failed.quote:find "c10_cuda"
  return leads.isolated and "isolated"
    or failed.notes.building and "source"
    or is_extensions and "extension"
    or framework_of(failed) and "wheel"
    or leads.package and "extension"
    or "program"
end

---@param summary string
---@param ... string the words of its command
---@return cudacompat.Fix
local function fix_of(summary, ...)
  return { summary = summary, cost = "package", steps = ... and { { ... } } }
end

---@param failed cudacompat.Failed
---@param summary string
---@return cudacompat.Fix
local function settings(failed, summary)
  local is_posix = facts.os(failed.snapshot) == "linux"
  return {
    summary = summary .. " If nothing that is installed suits, this says what to install.",
    cost = "setting",
    sh = user_installs.settings(failed.snapshot),
    steps = not is_posix and { { "cudacompat", "env", "--for", "all" } } or nil,
  }
end

---@param failed cudacompat.Failed
---@param summary string
---@return cudacompat.Fix?
local function other_build(failed, summary)
  local name = framework_of(failed)
  return name
    and fix_of(
      summary:format(catalogue.module(name).title) .. " This prints the command for one.",
      "cudacompat",
      "check",
      "--here",
      "--framework",
      name
    )
end

---@param failed cudacompat.Failed
---@param summary string with a place for the package
---@return cudacompat.Fix
local function rebuilt_package(failed, summary)
  local name = failed.notes.leads.package
  local options = lists.words "--no-build-isolation --no-cache-dir --force-reinstall --no-deps"
  return {
    summary = summary:format(name or owner_of(failed) == "extension" and "the extension" or "the program")
      .. " If its source is a folder of yours, install from that.",
    cost = "package",
    packages = name
      and { { install = { requirements.on(name) }, options = lists.join(options, { "--no-binary", name }) } },
  }
end

---@param failed cudacompat.Failed
---@return string[]? command that failed, with the option that ends the isolation
local function without_isolation(failed)
  local command, source = failed.command, failed.notes.leads.source
  for index, word in ipairs(command or {}) do
    if lists.position({ "install", "wheel", "sync", "add" }, word) then
      local amended = lists.join(command)
      table.insert(amended, index + 1, "--no-build-isolation")
      return lists.join({ "cudacompat", "run", "--" }, amended)
    end
  end
  local python = (failed.snapshot.environment or {}).python or "python"
  local is_uvs = (failed.snapshot.environment or {}).installer == "uv"
  local pip = is_uvs and { "uv", "pip", "install", "--python", python } or { python, "-m", "pip", "install" }
  return source and lists.join({ "cudacompat", "run", "--" }, pip, { "--no-build-isolation", source })
end

---@type cudacompat.Advice
local function in_own_environment(failed)
  local command = without_isolation(failed)
  local helpers = { requirements.on "setuptools", requirements.on "wheel", requirements.on "ninja" }
  return {
    summary = "Build against the framework that is installed, with --no-build-isolation"
      .. (command and "." or ", which these variables stand for. Install the framework first."),
    cost = "package",
    packages = { { install = helpers } },
    steps = command and { command },
    sh = not command and user_installs.settings(failed.snapshot) or nil,
    variables = not command and { PIP_NO_BUILD_ISOLATION = "0", UV_NO_BUILD_ISOLATION = "1" } or nil, -- pip's is inverted
  }
end

---@param failed cudacompat.Failed
---@param range string
---@return cudacompat.Fix?
local function toolkit_in(failed, range)
  local cuda = ((failed.snapshot.frameworks or {})[1] or {}).cuda
  local releases = lists.filter(machine_fixes.releases_near { version = cuda or "12" }, function(release)
    return core.satisfies(release.version, range)
  end)
  local fix = lists.filter_map(releases, function(release)
    return user_installs.toolkit(maps.without(failed.snapshot, "environment"), {}, release)
  end)[1]
  local root = fix and user_installs.folder(failed.snapshot, "cuda-" .. fix.toolkit.new.version)
  return fix and maps.merged(fix, { sh = user_installs.settings(failed.snapshot, root) })
end

---@param failed cudacompat.Failed
---@return cudacompat.Fix? fix if what is lacking belongs to an SDK of its own
local function sdk_for(failed)
  local sdk = lists.find(package_names.sdks, function(sdk)
    return lists.any(sdk.files, function(pattern)
      return failed.quote:find(pattern)
    end)
  end)
  local is_loaded = sdk and sdk.wheel and not failed.notes.building and owner_of(failed) ~= "program"
  return sdk
    and {
      summary = ("Install %s, of the version that the project names. It is no part of the CUDA toolkit: %s."):format(
        sdk.title,
        sdk.source
      ),
      cost = "package",
      packages = is_loaded and { { install = { requirements.on(sdk.wheel) } } } or nil,
    }
end

---By a cause's key, or else its code. Where there is none, or it gives nothing, the cause's own words stand.
---@type table<string, cudacompat.Advice>
local advice = { ["prerequisite-missing/isolated"] = in_own_environment }

advice["no-kernel-image"] = function(failed)
  local gpu, owner = facts.gpus(failed.snapshot)[1] or {}, owner_of(failed)
  local number = gpu.capability and gpu.capability:gsub("%.", "")
  local target = number and ("sm_%s"):format(number) or "this GPU's capability"
  local of_framework = other_build(
    failed,
    "Install a build of %s for this GPU: one for CUDA 12.8 or later for an RTX 50, or 12.6 for a GTX 10."
  )
  local of_extension = rebuilt_package(
    failed,
    "Build %s again for this GPU, with "
      .. target
      .. " in TORCH_CUDA_ARCH_LIST, or in its setup.py if that has a list."
  )
  if owner == "wheel" then
    return of_framework, of_extension
  elseif owner == "extension" then
    return of_extension, of_framework
  end
  return fix_of(
    ("Build the program again with %s among its targets, in its Makefile, CMAKE_CUDA_ARCHITECTURES or its own option for them; this prints the flags. If it came prebuilt, take a release for this GPU, or a GPU that it names."):format(
      target
    ),
    "cudacompat",
    "flags"
  )
end

advice["driver-too-old"] = function(failed)
  local upgrade =
    fix_of "Upgrade the driver, or take a build of the program for the CUDA version that nvidia-smi shows."
  return other_build(failed, "Install a build of %s for the CUDA version that nvidia-smi shows."), upgrade
end

advice["framework-cpu-only"] = function(failed)
  return other_build(failed, "Install a CUDA build of %s.")
end

advice["library-missing"] = function(failed)
  local library, owner = failed.needs.library, owner_of(failed)
  local rebuilt = library
    and owner ~= "wheel"
    and rebuilt_package(
      failed,
      "Build %s again with the CUDA that is installed, or take its build for that CUDA."
    )
  return sdk_for(failed) or library and library_fixes.for_program(failed.snapshot, library), rebuilt
end

advice["toolkit-incomplete"] = function(failed)
  local component = failed.needs.component
  local sdk = sdk_for(failed)
  if sdk or not component then
    return sdk or settings(failed, "Put a whole toolkit's headers and libraries on the build's paths.")
  end
  local holder = cuda_packages.in_conda(component)
  return settings(
    failed,
    ("Put the headers and the library of %s on the build's paths; a wheel's copy serves."):format(component)
  ),
    fix_of(
      ("Install %s%s for the toolkit's release, from conda-forge or NVIDIA's repository."):format(
        holder,
        package_names.plain_in_conda[holder] and "" or "-dev"
      )
    )
end

advice["no-toolkit"] = function(failed)
  return settings(failed, "Point the build at a toolkit with nvcc.")
end

advice["toolkit-framework-mismatch"] = function(failed)
  local cuda = facts.release(((failed.snapshot.frameworks or {})[1] or {}).cuda)
  return owner_of(failed) == "isolated" and in_own_environment(failed), cuda and toolkit_in(failed, cuda)
end

advice["host-compiler-unsupported"] = function(failed)
  local gcc = failed.needs.gcc
  return gcc and user_installs.compiler(failed.snapshot, { family = "gcc", version = gcc })
end

advice["abi-mismatch"] = function(failed)
  return failed.notes.leads.package
    and not catalogue.framework_with_companion(failed.notes.leads.package)
    and rebuilt_package(failed, "Take the build of %s for exactly this framework, or build it again here.")
end

---@type cudacompat.Advice
local function other_toolkit(failed)
  local fix = failed.needs.cuda and toolkit_in(failed, failed.needs.cuda)
  return fix
    and maps.merged(fix, { summary = ("Build with CUDA %s. %s"):format(failed.needs.cuda, fix.summary) })
end

advice["compile-failed/dialect"], advice["project-rejects-toolkit"] = other_toolkit, other_toolkit

advice["arch-too-new"] = function(failed)
  local is_at_run_time = failed.quote:find "nvrtc" and not failed.notes.building
  local summary =
    "Upgrade the package that brings this NVRTC, such as PyTorch or CuPy, to a build whose CUDA knows the GPU."
  return is_at_run_time
      and (other_build(failed, "Upgrade %s to a build whose NVRTC knows this GPU.") or fix_of(summary))
    or other_toolkit(failed)
end

advice["jit-only"] = function(failed)
  return other_build(failed, "Install a build of %s that covers this GPU, or else wait once for the compile.")
end

advice["framework-no-build"] = function(failed)
  local name = failed.quote:match "distribution found for ([%w_.-]+)"
  return name
    and fix_of(
      ("Install a version of %s that exists for this Python and CUDA; this lists those. If there is none, use an older Python, or the package for a neighbouring CUDA; a version with a + needs its maker's index."):format(
        name
      ),
      "pip",
      "index",
      "versions",
      name
    )
end

for _, key in ipairs { "not-cuda/tool", "build-tool-too-old" } do
  advice[key] = function(failed)
    local tool = failed.needs.tool or "cmake"
    local change = { install = { requirements.on(tool) }, upgrade = { tool } }
    return {
      summary = ("Install the newest %s into the environment that builds."):format(tool),
      cost = "package",
      packages = { change },
    }
  end
end

---@param key string a cause's
---@param failed cudacompat.Failed
---@return cudacompat.Fix[]
function owners.fixes(key, failed)
  return lists.present((advice[key] or function() end)(failed))
end

---@param key string the likeliest of several causes
---@param failed cudacompat.Failed
---@param is_build boolean?
---@return string command that would tell them apart
function owners.deciding_step(key, failed, is_build)
  local python = (failed.snapshot.environment or {}).python or ""
  local prefix = not python:find "/%.local/bin/" and python:match "^(/.*)/bin/python$"
  if key:find "^kernel%-failed" or key:find "^cuda%-call" or key:find "^gpu%-faulty" then
    return "cudacompat selftest"
  end
  return shell.command(
    lists.join({ "cudacompat", "doctor" }, prefix and { "--env", prefix }, is_build and { "--goal", "build" })
  )
end

return owners
