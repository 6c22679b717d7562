-- CuPy. Source: its install guide at each release. A wheel takes later minors than its guide lists.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local message_rows = require "cudacompat.frameworks.message_rows"
local paths = require "cudacompat.base.paths"

---@param site cudacompat.PackageFolder
---@return cudacompat.Detection?
local function detect(site)
  local version = site:assigned("cupy/_version.py", "__version__")
  local _, package = site:distribution "cupy_cuda*"
  return version
    and {
      path = site.path .. "/cupy",
      version = version,
      build = package and package:match "cuda.*",
      opens = site.os ~= "windows" and { "nvrtc" } or nil,
    }
end

local windows_nvrtcs =
  { cuda11x = "nvrtc64_112_0.dll", cuda12x = "nvrtc64_120_0.dll", cuda13x = "nvrtc64_130_0.dll" }

---@param process cudacompat.Process
---@param site cudacompat.PackageFolder
---@param detection cudacompat.Detection
local function start(process, site, detection)
  local nvrtc = site.os == "windows" and windows_nvrtcs[detection.build]
  if site.os == "windows" then
    local root = site:folder_in "CUDA_PATH" or (site:program "nvcc.exe" or ""):match "^(.*)/[^/]*/"
    process:add_folder(root and root .. "/bin")
    process:add_folder(root and root .. "/bin/x64")
    process:add_folder "cupy/.data/lib"
    process:add_folder "../../Library/bin" -- conda's Python does so
  end
  process:load "cupy_backends/cuda/api/runtime.*.so"
  process:load "cupy/_core/core.*.so"
  if core.satisfies(detection.version, "<13") then -- it then imports all its libraries, and the core links to the rest
    process:load "cupy_backends/cuda/libs/cusolver.*.so"
  end
  -- From 14 it also searches NVIDIA's wheels, by rules of cuda-pathfinder's.
  if nvrtc and core.satisfies(detection.version, "<14") then
    process:open_for_gpu(nvrtc)
    local held = process:held(nvrtc)
    local builtins = held and site:file(paths.beside(held.path, "nvrtc-builtins64_*.dll"))
    local version = held and not builtins and core.banner_version(held.path) or nil
    builtins = builtins or version and core.builtins_name(version)
    if builtins then -- NVRTC opens them by their name, in Windows' older way
      process:with_path(function()
        process:forget_folders()
        process:open_for_gpu(paths.name(builtins))
      end)
    end
  end
end

---@type cudacompat.MessageRow[]
local messages = {
  { "cuda-majors-mixed", "multiple CuPy packages are installed" },
  {
    { causes = "library-missing", vague = true },
    "Failed to import CuPy",
    "CuPy is not correctly installed",
  },
  { "toolkit-incomplete", "Failed to auto-detect CUDA root directory", "Failed to find CUDA headers" },
  { "out-of-memory", "OutOfMemoryError: Out of memory allocating" },
  message_rows.no_distribution "cupy%-cuda",
}

---@param cudas string each a release, or a major for a build that takes its minors
---@return cudacompat.FrameworkBuild[]
local function built_for(cudas)
  return lists.map(lists.words(cudas), function(cuda)
    if not facts.release(cuda) then
      return { build = ("cuda%sx"):format(cuda), cuda = cuda, accepts = cuda == "11" and ">=11.2, <12" or nil }
    end
    return {
      build = "cuda" .. cuda:gsub("%.", ""),
      cuda = cuda,
      accepts = core.satisfies(cuda, "11") and cuda or nil,
    }
  end)
end

---@param cudas string
---@return cudacompat.FrameworkBuild[] builds that can take CUDA from NVIDIA's wheels
local function with_wheels_for(cudas)
  return lists.map(built_for(cudas), function(build)
    return maps.merged(build, { runtime = "optional", finds_libraries = "wheels" })
  end)
end

---@type cudacompat.FrameworkRelease[]
-- stylua: ignore
local releases = {
  { "8.1", is_offered = false, pythons = "<3.11", builds = built_for "9.0 9.2 10.0 10.1 10.2 11.0" },
  { "8.5", is_offered = false, pythons = "<3.11", builds = built_for "9.0 9.2 10.0 10.1 10.2 11.0 11.1" },
  { "8.6.0", pythons = "<3.11", builds = built_for "9.0 9.2 10.0 10.1 10.2 11.0 11.1 11.2" },
  { "9.1", is_offered = false, pythons = "<3.11", builds = built_for "9.2 10.0 10.1 10.2 11.0 11.1 11.2" },
  { "9.2", is_offered = false, pythons = "<3.11", builds = built_for "9.2 10.0 10.1 10.2 11.0 11.1 11.2 11.3" },
  { "9.5", is_offered = false, pythons = "<3.11", builds = built_for "9.2 10.0 10.1 10.2 11.0 11.1 11.2 11.3 11.4" },
  { "9.6.0", pythons = "<3.11", builds = built_for "9.2 10.0 10.1 10.2 11.0 11.1 11.2 11.3 11.4 11.5" },
  { "10.2", is_offered = false, pythons = "<3.11", builds = built_for "10.2 11.0 11.1 11.2 11.3 11.4 11.5" },
  { "10.5", is_offered = false, pythons = "<3.11", builds = built_for "10.2 11.0 11.1 11.2 11.3 11.4 11.5 11.6" },
  { "10.6.0", pythons = "<3.11", builds = built_for "10.2 11.0 11.1 11.2 11.3 11.4 11.5 11.6 11.7" },
  { "11.4", is_offered = false, pythons = ">=3.7, <=3.11", builds = built_for "10.2 11.0 11.1 11" },
  { "11.6.0", pythons = ">=3.7, <=3.11", builds = built_for "10.2 11.0 11.1 11 12" },
  { "12.3.0", pythons = ">=3.8, <=3.12", builds = "unchanged" },
  { "13.5", is_offered = false, pythons = ">=3.9, <=3.13", builds = built_for "11 12" },
  { "13.6.0", pythons = ">=3.9, <=3.13", builds = built_for "11 12 13" },
  { "14.2", is_offered = false, pythons = ">=3.10, <=3.14", builds = with_wheels_for "12 13" },
  { "14.3.0", pythons = ">=3.11, <=3.15", builds = "unchanged" },
}

---@type cudacompat.FrameworkModule
return {
  title = "CuPy",
  rank = 4,
  runtime = "toolkit",
  oldest = "8",
  releases = releases,
  install = function(version, row)
    return ("cupy-%s%s==%s"):format(row.build, row.runtime == "optional" and "[ctk]" or "", version)
  end,
  conflicts = function(installed)
    return { installed.build and "cupy-" .. installed.build }
  end,
  in_conda = "cupy",
  distributions = { "cupy", "cupy-cuda*", "cupy-core" },
  unlisted_distributions = { "cupy" },
  arm_from = "12",
  import = "cupy",
  start = start,
  dlls_under = "CUDA_PATH",
  opening_code = "import cupy; cupy.cuda.nvrtc.getVersion()",
  finds_libraries = "loader",
  detect = detect,
  folders = { "cupy*" },
  settings = {
    component = "nvrtc",
    variables = function(case)
      return maps.merged(case:library_path(), {
        CUDA_PATH = case.toolkit.origin ~= "wheel" and case.root or nil,
        CUPY_NVCC_GENERATE_CODE = case:targets "cupy",
      })
    end,
  },
  packages = { ["cupy-cuda11x"] = "cuda11x", ["cupy-cuda12x"] = "cuda12x", ["cupy-cuda13x"] = "cuda13x" },
  messages = messages,
  compiles = "all",
}
