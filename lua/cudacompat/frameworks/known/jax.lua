-- JAX. Sources: its install guide, .bazelrc and package requirements at each release, and the wheels on PyPI.
local core = require "cudacompat.base.core"
local message_rows = require "cudacompat.frameworks.message_rows"

local UNAVAILABLE = message_rows.UNAVAILABLE
local FROM_12_1, TO_HOPPER = ">=12.1, <13", "50 60 70 80 90"
local OF_12, THOR_12 = "50 60 70 80 90 100 120", "50 60 70 80 90 100 101 120"
local OF_13, THOR_13 = "75 80 90 100 120", "75 80 90 100 110 120"

---Its GPU code is in a plugin, or up to 0.4.25 inside jaxlib.
---@param site cudacompat.PackageFolder
---@return cudacompat.Detection?
local function detect(site)
  local version, plugin = site:distribution "jax_cuda1[0-9]_plugin"
  version = version or site:distribution "jaxlib"
  if not version then
    return nil
  end
  local build = (plugin or version):match "cuda%d%d"
  if not build and not site:file "jaxlib/cuda/*.so" then
    build = "cpu"
  end
  return {
    path = site.path .. "/jax",
    version = version,
    build = build,
    kernels = plugin and site:file(plugin .. "/_linalg.so") or site:file "jaxlib/cuda/_linalg.so",
    opens = { "cudart", "cublas", "cudnn", "cufft", "cupti", "cusparse" }, -- it checks each as it starts
    stand_ins = { cupti = { name = "libcupti.so", versions = ">=11.8" } },
  }
end

---@param process cudacompat.Process
---@param site cudacompat.PackageFolder
---@param detection cudacompat.Detection
local function start(process, site, detection)
  process:load "jaxlib/_jax.so"
  process:load "jaxlib/xla_extension.so"
  local plugin = "jax_plugins/xla_" .. (detection.build or "cpu")
  for folder, names in site:text(plugin .. "/__init__.py"):gmatch '\n%s+_load%("([%w_]+)", (%b[])' do
    for name in names:gmatch '"([^"]+)"' do
      process:try(("nvidia/%s/lib/%s"):format(folder, name))
    end
  end
  process:load_for_gpu(plugin .. "/xla_cuda_plugin.so")
end

---@type cudacompat.MessageRow[]
local messages = {
  {
    "abi-mismatch/plugin",
    "The plugin is likely built with a later version than the framework",
    "is not compatible with the installed jaxlib version",
    "Mismatched PJRT plugin PJRT API version",
  },
  {
    { causes = "abi-mismatch/plugin library-missing", vague = true },
    "Exception when calling jax_plugins.xla_cuda",
  },
  {
    message_rows.from("jax", "framework-cpu-only", { build = "cpu" }),
    "but a CUDA-enabled jaxlib is not installed",
  },
  {
    { causes = UNAVAILABLE, vague = true },
    "No GPU/TPU found, falling back to CPU",
    "Unknown backend: 'gpu' requested",
    "Unknown backend cuda",
  },
  {
    function(hit)
      -- Older releases log it at each start; newer ones raise it.
      return hit.before:find "error:$" and { causes = UNAVAILABLE, vague = true }
        or message_rows.beside_gpu(UNAVAILABLE, true)
    end,
    "Unable to initialize backend 'cuda'",
  },
  { "gpus-hidden no-gpu", "No visible GPU devices" },
  {
    function(hit)
      return hit.before:sub(-40):find "cudnn" and "cudnn-mismatch" or "library-shadowed"
    end,
    "but JAX was built against version",
  },
  { "cudnn-mismatch", "Outdated cuDNN installation found" },
  {
    "library-shadowed",
    "Outdated cuFFT installation found",
    "Outdated cuSOLVER installation found",
    "Outdated cuPTI installation found",
    "Outdated CUDA installation found",
    "Outdated cuBLAS installation found",
    "Outdated cuSPARSE installation found",
  },
  {
    function(hit)
      return (hit.after:find "^cu%a+%.isitinstalled" or hit.before:find "cudabackendfailedtoinitialize:$")
        and "library-missing"
    end,
    "Unable to load",
  },
  message_rows.no_distribution("jaxlib[%w=.]*%+cuda", "jax%-cuda"),
}

---@type cudacompat.FrameworkRelease[]
-- stylua: ignore
local releases = {
  { "0.4.16", is_offered = false, pythons = ">=3.9, <=3.12", builds = {
    { build = "cuda11", cuda = "11.8", cudnn = ">=8.6, <9", cubin = TO_HOPPER, ptx = "90", os = "linux" },
    { build = "cuda12", cuda = "12.0", cudnn = ">=8.9, <9", cubin = "52 60 70 80 90", ptx = "90", os = "linux" },
  } },
  { "0.4.25", pythons = ">=3.9, <=3.12", builds = {
    { build = "cuda11", cuda = "11.8", cudnn = ">=8.6, <9", cubin = TO_HOPPER, ptx = "90", os = "linux" },
    { build = "cuda12", cuda = "12.2", cudnn = ">=8.9, <9", cubin = TO_HOPPER, ptx = "90", os = "linux" },
  } },
  { "0.4.28", pythons = ">=3.9, <=3.12", builds = {
    { build = "cuda12", cuda = "12.3", cudnn = ">=8.9, <9", accepts = FROM_12_1, cubin = TO_HOPPER, ptx = "90", arm = TO_HOPPER, os = "linux" },
  } },
  { "0.4.30", is_offered = false, pythons = ">=3.9, <=3.12", builds = {
    { build = "cuda12", cuda = "12.3", cudnn = ">=9.1, <10", accepts = FROM_12_1, cubin = TO_HOPPER, ptx = "90", arm = TO_HOPPER, os = "linux" },
  } },
  { "0.4.33", is_offered = false, pythons = ">=3.10, <=3.12", builds = "unchanged" },
  { "0.4.38", pythons = ">=3.10, <=3.13", builds = "unchanged" },
  { "0.5.3", pythons = ">=3.10, <=3.13", builds = "unchanged" },
  { "0.6.2", pythons = ">=3.10, <=3.13", builds = {
    { build = "cuda12", cuda = "12.8", cudnn = ">=9.8, <10", accepts = FROM_12_1, cubin = OF_12, ptx = "120", arm = OF_12, os = "linux" },
  } },
  { "0.7.1", is_offered = false, pythons = ">=3.11, <=3.14", builds = "unchanged" },
  { "0.7.2", pythons = ">=3.11, <=3.14", builds = {
    { build = "cuda12", cuda = "12.8", cudnn = ">=9.8, <10", accepts = FROM_12_1, cubin = OF_12, ptx = "120", arm = OF_12, os = "linux" },
    { build = "cuda13", cuda = "13.0", cudnn = ">=9.12, <10", cubin = OF_13, ptx = "120", arm = OF_13, os = "linux" },
  } },
  { "0.8.3", pythons = ">=3.11, <=3.14", builds = "unchanged" },
  { "0.9.2", pythons = ">=3.11, <=3.14", builds = "unchanged" },
  { "0.10.1", is_offered = false, pythons = ">=3.11, <=3.14", builds = "unchanged" },
  { "0.10.2", pythons = ">=3.11, <=3.14", builds = {
    { build = "cuda12", cuda = "12.8", cudnn = ">=9.8, <10", accepts = FROM_12_1, cubin = THOR_12, ptx = "120", arm = THOR_12, os = "linux" },
    { build = "cuda13", cuda = "13.0", cudnn = ">=9.12, <10", cubin = THOR_13, ptx = "120", arm = THOR_13, os = "linux" },
  } },
  { "0.11.0", is_offered = false, pythons = ">=3.12, <=3.14", builds = "unchanged" },
  { "0.11.2", pythons = ">=3.12, <=3.15", builds = "unchanged" },
  { "0.12.1", pythons = ">=3.12, <=3.15", builds = {
    { build = "cuda12", cuda = "12.8", cudnn = ">=9.10, <10", accepts = FROM_12_1, cubin = THOR_12, ptx = "120", arm = THOR_12, os = "linux" },
    { build = "cuda13", cuda = "13.0", cudnn = ">=9.12, <10", cubin = THOR_13, ptx = "120", arm = THOR_13, os = "linux" },
  } },
}

---@type cudacompat.FrameworkModule
return {
  title = "JAX",
  rank = 3,
  aliases = { "jaxlib" },
  runtime = "optional",
  oldest = "0.4.14",
  releases = releases,
  install = function(version, row)
    if core.satisfies(version, "<0.4.26") then
      return ("jax[%s_pip]==%s"):format(row.build, version),
        { "-f", "https://storage.googleapis.com/jax-releases/jax_cuda_releases.html" }
    end
    return ("jax[%s]==%s"):format(row.build, version)
  end,
  in_conda = "jaxlib=*=cuda*",
  distributions = { "jax", "jaxlib", "jax-cuda*" },
  lockstep = { "jaxlib", "jax-cuda*" },
  cpu_distributions = { "jax", "jaxlib" },
  build_of = function(spelling)
    return spelling == "cuda" and "cuda12" or nil
  end,
  import = "jax",
  start = start,
  detect = detect,
  folders = { "jaxlib", "jax_*" },
  settings = {
    component = "libdevice",
    variables = function(case)
      return case:xla_flags()
    end,
  },
  packages = { ["jax-cuda12-plugin"] = "cuda12", ["jax-cuda13-plugin"] = "cuda13" },
  messages = messages,
  xla = { searches_more_from = "0.7" },
}
