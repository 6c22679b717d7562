-- PaddlePaddle. Its rows are the builds of paddlepaddle-gpu on PyPI, and the wheels are their source. Other builds,
-- and all from 3.0, are only on its own index; an install of one is judged by its files.
local message_rows = require "cudacompat.frameworks.message_rows"

local VERSION_FILE = "paddle/version/__init__.py"

---@param site cudacompat.PackageFolder
---@return cudacompat.Detection?
local function detect(site)
  local version = site:assigned(VERSION_FILE, "full_version")
  if not version then
    return nil
  end
  local cuda = (site:assigned(VERSION_FILE, "cuda_version") or ""):match "^%d.*" -- a CPU build says 'False'
  return {
    path = site.path .. "/paddle",
    version = version,
    build = cuda and "cu" .. cuda:gsub("%.", "") or "cpu",
    cuda = cuda,
    kernels = site:file("paddle/libs/libphi_gpu.so", "paddle/base/libpaddle.so", "paddle/fluid/libpaddle.so"),
    opens = { "libcublas.so", "libcudnn.so" }, -- by the names that only a toolkit has, and no wheel
  }
end

---@type cudacompat.MessageRow[]
local messages = {
  {
    message_rows.from("paddlepaddle", "framework-cpu-only", { build = "cpu" }),
    "Cannot use GPU because you have installed CPU version PaddlePaddle",
    "Paddle is not compiled with CUDA",
  },
  {
    { causes = "no-kernel-image", survivable = true }, -- it also says so of a GPU that an older cubin serves
    "which is not compatible with Paddle installation with arch:",
  },
  { "gpus-hidden driver-missing no-gpu", "Cannot use GPU because there is no GPU detected" },
  {
    { causes = "library-missing", vague = true },
    "Cannot load cudnn shared library",
    "that Paddle depends on is not configured correctly",
  },
  message_rows.no_distribution "paddlepaddle%-gpu",
}

---@type cudacompat.FrameworkRelease[]
-- stylua: ignore
local releases = {
  { "2.4.2", pythons = ">=3.6, <=3.10", builds = {
    { build = "cu102", cuda = "10.2", cudnn = ">=7.6, <8", cubin = "35 50 52 60 61 70 75", ptx = "" },
  } },
  { "2.5.2", pythons = ">=3.7, <=3.11", builds = {
    { build = "cu118", cuda = "11.8", cudnn = ">=8.6, <9", cubin = "70 75 80 86", ptx = "" },
  } },
  { "2.6.2", pythons = ">=3.8, <=3.12", builds = {
    { build = "cu118", cuda = "11.8", cudnn = ">=8.6, <9", cubin = "61 70 75 80 86", ptx = "" },
  } },
}

---@type cudacompat.FrameworkModule
return {
  title = "PaddlePaddle",
  aliases = { "paddle" },
  runtime = "toolkit",
  oldest = "2.4",
  releases = releases,
  other_builds = "PaddlePaddle's own package index",
  build_of = function(version) -- on that index, 2.6.1.post120 is for CUDA 12.0
    local digits = version:match "%.post(1%d%d)$"
    return digits and "cu" .. digits
  end,
  distributions = { "paddlepaddle", "paddlepaddle-gpu" },
  cpu_distributions = { "paddlepaddle" },
  cpu_overwrites_gpu = true,
  arm_from = false,
  import = "paddle",
  install = function(version)
    return "paddlepaddle-gpu==" .. version
  end,
  conflicts = function()
    return { "paddlepaddle", "paddlepaddle-gpu" }
  end,
  detect = detect,
  folders = { "paddle" },
  settings = {
    component = "cudart",
    variables = function(case)
      return case:library_path()
    end,
  },
  packages = { ["paddlepaddle-gpu"] = false },
  messages = messages,
  finds_libraries = "loader",
}
