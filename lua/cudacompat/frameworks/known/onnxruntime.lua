-- ONNX Runtime. Its rows are the builds of onnxruntime-gpu on PyPI. Sources: the page of its CUDA provider, and
-- the wheels.
local message_rows = require "cudacompat.frameworks.message_rows"

local BUILD_INFO = "onnxruntime/capi/build_and_package_info.py"

---@param site cudacompat.PackageFolder
---@return cudacompat.Detection?
local function detect(site)
  local cpu, gpu = site:distribution "onnxruntime", site:distribution "onnxruntime_gpu"
  if not (cpu or gpu) or not site:file "onnxruntime/capi/*" then
    return nil
  end
  local overwritten = gpu and site:assigned(BUILD_INFO, "package_name") == "onnxruntime" or nil
  local provider = not overwritten and site:file "onnxruntime/capi/libonnxruntime_providers_cuda.so" or nil
  return {
    path = site.path .. "/onnxruntime",
    version = gpu or cpu,
    build = not provider and "cpu" or nil,
    cuda = site:assigned(BUILD_INFO, "cuda_version"),
    overwritten = overwritten,
    kernels = provider,
  }
end

---@type cudacompat.MessageRow[]
local messages = {
  {
    { causes = "library-missing", vague = true },
    "Failed to create CUDAExecutionProvider",
    "CUDA_PATH is set but CUDA wasnt able to be loaded",
  },
  { { causes = "out-of-memory", vague = true }, "Failed to allocate memory for requested buffer of size" },
  {
    message_rows.from("onnxruntime", "framework-cpu-only", { build = "cpu" }),
    "'CUDAExecutionProvider' is not in available provider names",
  },
  {
    function(hit)
      return hit.after:find "onnxruntime_providers_cuda" and "library-missing"
    end,
    "LoadLibrary failed with error 126",
  },
  message_rows.no_distribution "onnxruntime%-gpu",
}

---@type cudacompat.FrameworkRelease[]
-- stylua: ignore
local releases = {
  { "1.1.2", pythons = "<3.10", builds = {
    { build = "cuda10", cuda = "10.0", cudnn = ">=7.6, <8" },
  } },
  { "1.4.0", pythons = "<3.10", builds = {
    { build = "cuda10", cuda = "10.1", cudnn = ">=7.6, <8" },
  } },
  { "1.6.0", pythons = "<3.10", builds = {
    { build = "cuda10", cuda = "10.2", cudnn = "8" },
  } },
  { "1.8.1", pythons = "<3.10", builds = {
    { build = "cuda11", cuda = "11.0", cudnn = "8" },
  } },
  { "1.11.1", pythons = "<3.10", builds = {
    { build = "cuda11", cuda = "11.4", cudnn = "8" },
  } },
  { "1.12.1", pythons = ">=3.7, <=3.10", builds = {
    { build = "cuda11", cuda = "11.4", cudnn = "8", cubin = "37 50 52 60 61 70 75 80", ptx = "37 50 52 60 61 70 75 80" },
  } },
  { "1.14.1", pythons = ">=3.7, <=3.10", builds = {
    { build = "cuda11", cuda = "11.6", cudnn = "8", cubin = "37 50 52 60 61 70 75 80", ptx = "37 50 52 60 61 70 75 80" },
  } },
  { "1.16.3", pythons = ">=3.8, <=3.11", builds = {
    { build = "cuda11", cuda = "11.8", cudnn = "8", cubin = "52 60 61 70 75 80", ptx = "52 60 61 70 75 80" },
  } },
  { "1.17", is_offered = false, pythons = ">=3.8, <=3.12", builds = "unchanged" },
  { "1.18.1", pythons = ">=3.8, <=3.12", builds = "unchanged" },
  { "1.19.2", pythons = ">=3.8, <=3.12", builds = {
    { build = "cuda12", cuda = "12.2", cudnn = "9", cubin = "52 60 61 70 75 80", ptx = "52 60 61 70 75 80" },
  } },
  { "1.20.2", pythons = ">=3.10, <=3.13", builds = "unchanged" },
  { "1.22.0", pythons = ">=3.10, <=3.13", builds = {
    { build = "cuda12", cuda = "12.2", cudnn = "9", cubin = "60 70 75 80 86 90", ptx = "90", runtime = "optional" },
  } },
  { "1.23.2", pythons = ">=3.10, <=3.13", builds = {
    { build = "cuda12", cuda = "12.2", cudnn = "9", cubin = "60 70 75 80 86 90a", ptx = "90", runtime = "optional" },
  } },
  { "1.25.1", pythons = ">=3.11, <=3.14", builds = {
    { build = "cuda12", cuda = "12.8", cudnn = "9", cubin = "60 70 75 80 86 90a", ptx = "90", runtime = "optional" },
  } },
  { "1.26.0", pythons = ">=3.11, <=3.14", builds = "unchanged" },
  { "1.27.0", pythons = ">=3.11, <=3.14", builds = {
    { build = "cuda13", cuda = "13.0", cudnn = "9", cubin = "75 80 86 89 90a 100a 120a", ptx = "120", runtime = "optional" },
  } },
  { "1.28", is_offered = false, pythons = ">=3.11, <=3.14", builds = "unchanged" },
  { "1.30.0", pythons = ">=3.11, <=3.14", builds = {
    { build = "cuda13", cuda = "13.0", cudnn = "9", cubin = "75 80 86 89 90a 120a", ptx = "", runtime = "optional" },
  } },
  { "1.31.1", pythons = ">=3.11, <=3.14", builds = {
    { build = "cuda13", cuda = "13.0", cudnn = "9", cubin = "75 80 86 89 90a 120a", ptx = "", arm = "89 90a 120a 121a", runtime = "optional" },
  } },
  { "1.32.0", pythons = ">=3.11, <=3.14", builds = {
    { build = "cuda13", cuda = "13.0", cudnn = "9", cubin = "75 80 86 89 90a 120a", ptx = "", arm = "87 89 90a 100f 110a 120f", runtime = "optional" },
  } },
}

---@type cudacompat.FrameworkModule
return {
  title = "ONNX Runtime",
  rank = 5,
  aliases = { "ort" },
  runtime = "toolkit",
  oldest = "1.0",
  releases = releases,
  install = function(version, row)
    return ("onnxruntime-gpu%s==%s"):format(row.runtime == "optional" and "[cuda,cudnn]" or "", version)
  end,
  conflicts = function()
    return { "onnxruntime", "onnxruntime-gpu" }
  end,
  in_conda = "onnxruntime=*=*cuda",
  distributions = { "onnxruntime", "onnxruntime-gpu" },
  cpu_distributions = { "onnxruntime" },
  cpu_overwrites_gpu = true,
  arm_from = "1.29",
  import = "onnxruntime",
  start = function(process)
    process:load "onnxruntime/capi/onnxruntime_pybind11_state*.so"
    process:load_for_gpu "onnxruntime/capi/libonnxruntime_providers_shared.so"
  end,
  detect = detect,
  folders = { "onnxruntime" },
  settings = {
    component = "cudart",
    variables = function(case)
      return case:library_path()
    end,
  },
  packages = { ["onnxruntime-gpu"] = false },
  messages = messages,
  finds_libraries = "loader",
  cpu_build_is_common = true,
}
