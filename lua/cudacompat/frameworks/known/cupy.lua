-- CuPy. Source: its install guide at each release. A wheel takes later minors than its guide lists.
local core = require "cudacompat.base.core"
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

---@type cudacompat.FrameworkModule
return {
  title = "CuPy",
  rank = 4,
  runtime = "toolkit",
  releases = "8.6.0 9.6.0 10.6.0 11.6.0 12.3.0 13.6.0 14.3.0",
  -- stylua: ignore
  builds = {
    { versions = "8",              build = "cuda90",  cuda = "9.0" },
    { versions = ">=8, <=9",       build = "cuda92",  cuda = "9.2" },
    { versions = ">=8, <=9",       build = "cuda100", cuda = "10.0" },
    { versions = ">=8, <=9",       build = "cuda101", cuda = "10.1" },
    { versions = ">=8, <=12",      build = "cuda102", cuda = "10.2" },
    { versions = ">=8, <=12",      build = "cuda110", cuda = "11.0", accepts = "11.0" },
    { versions = ">=8.2, <=12",    build = "cuda111", cuda = "11.1", accepts = "11.1" },
    { versions = ">=8.6, <=10",    build = "cuda112", cuda = "11.2", accepts = "11.2" },
    { versions = ">=9.2, <=10",    build = "cuda113", cuda = "11.3", accepts = "11.3" },
    { versions = ">=9.3, <=10",    build = "cuda114", cuda = "11.4", accepts = "11.4" },
    { versions = ">=9.6, <=10",    build = "cuda115", cuda = "11.5", accepts = "11.5" },
    { versions = ">=10.3, <=10",   build = "cuda116", cuda = "11.6", accepts = "11.6" },
    { versions = "10.6",           build = "cuda117", cuda = "11.7", accepts = "11.7" },
    { versions = ">=11, <=13",     build = "cuda11x", cuda = "11",   accepts = ">=11.2, <12" },
    { versions = ">=11.5, <=13",   build = "cuda12x", cuda = "12" },
    { versions = "13.6",           build = "cuda13x", cuda = "13" },
    { versions = "14",             build = "cuda12x", cuda = "12",   runtime = "optional", finds_libraries = "wheels" },
    { versions = "14",             build = "cuda13x", cuda = "13",   runtime = "optional", finds_libraries = "wheels" },
  },
  install = function(version, row)
    return { ("cupy-%s%s==%s"):format(row.build, row.runtime == "optional" and "[ctk]" or "", version) }
  end,
  conflicts = function(installed)
    return { installed.build and "cupy-" .. installed.build }
  end,
  pythons = {
    { "11", ">=3.7, <=3.11" },
    { "12", ">=3.8, <=3.12" },
    { "13", ">=3.9, <=3.13" },
    { ">=14.0, <=14.2", ">=3.10, <=3.14" },
    { "14.3", ">=3.11, <=3.15" },
  },
  in_conda = "cupy",
  distributions = { "cupy", "cupy-cuda*", "cupy-core" },
  unlisted_distributions = { "cupy" },
  arm_from = "12",
  import = "cupy",
  start = start,
  dlls_under = "CUDA_PATH",
  trial = "import cupy; cupy.cuda.nvrtc.getVersion()",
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
  compiles = true,
}
