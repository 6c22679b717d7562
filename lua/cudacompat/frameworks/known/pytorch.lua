-- PyTorch. Its rows are the wheels of its own index. Sources: the build scripts and RELEASE.md of each release, and the
-- wheels on PyPI.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local message_rows = require "cudacompat.frameworks.message_rows"

local UNAVAILABLE = message_rows.UNAVAILABLE
local KEPLER, MAXWELL, VOLTA, TURING =
  "37 50 60 70 75 80 86", "50 60 70 75 80 86 90", "70 75 80 86 90 100 120", "75 80 86 90 100 120"
local ARM_12, ARM_13 = "80 90 100 120", "80 90 100 110 120"

---Releases 1.x link in NVIDIA's libraries, whose GPU code outnumbers their own. This is what get_arch_list() returns.
---@param site cudacompat.PackageFolder
---@return string[]?
local function stated_cubin(site)
  local path = site:file("torch/lib/libtorch_python.so", "torch/lib/torch_python.dll")
  local bytes = path and site:text(path, 64) or ""
  local at = bytes:find("\0sm_", 1, true)
  return at and lists.words((bytes:match("^[sm_%d ]*", at + 1):gsub("sm_", "")))
end

---@param site cudacompat.PackageFolder
---@return cudacompat.Detection?
local function detect(site)
  local version = site:assigned("torch/version.py", "__version__")
  local cuda = site:assigned("torch/version.py", "cuda")
  return version
    and {
      path = site.path .. "/torch",
      version = version,
      build = cuda and "cu" .. (facts.release(cuda) or cuda):gsub("%.", "") or "cpu",
      cuda = cuda,
      kernels = site:file("torch/lib/libtorch_cuda_cu.so", "torch/lib/libtorch_cuda.so"),
      stated_cubin = cuda and version:find "^1%." and stated_cubin(site) or nil,
      links_from = site:file "torch/lib/libtorch_cuda_cpp.so",
    }
end

---@param site cudacompat.PackageFolder
---@param folder string
---@param name string a pattern
---@param cuda string?
---@return string? path of a library in one of NVIDIA's wheels, as PyTorch looks for it
local function in_wheel(site, folder, name, cuda)
  local shared = ("nvidia/cu%s/lib/%s"):format((cuda or ""):match "^%d*", name)
  return site:file(("nvidia/%s/lib/%s"):format(folder, name), shared, ("%s/lib/%s"):format(folder, name))
end

---PyTorch loads every DLL of its own, and tries PATH for a dependency that is missing.
---@param process cudacompat.Process
---@param site cudacompat.PackageFolder
local function start_on_windows(process, site)
  for _, folder in ipairs { "torch/lib", "../../Library/bin", "../../bin" } do
    process:add_folder(folder)
  end
  for _, dll in ipairs(site:files("torch/lib", "*.dll")) do
    if process:try(dll) then
      process:with_path(function()
        process:load(dll)
      end)
    end
  end
  process:load "torch/_C.*.so"
end

---Each release opens other libraries by path before the loader can choose, so the lists are read from its source.
---@param process cudacompat.Process
---@param site cudacompat.PackageFolder
---@param detection cudacompat.Detection
local function start(process, site, detection)
  if site.os == "windows" then
    return start_on_windows(process, site)
  end
  local source, first = site:text "torch/__init__.py", "torch/lib/libtorch_global_deps.so"
  local listed, named =
    '\n%s+%(?"([%w_]+)"[:,] "(lib[%w_-]+%.so[^"]*)"', '_preload_cuda_deps%("([%w_]+)", "([^"]+)"%)'
  local function preload(pattern, each_required)
    for folder, name in source:gmatch(pattern) do
      local path = in_wheel(site, folder, name, detection.cuda)
      if not path and each_required or path and process:try(path) then
        return false
      end
    end
    return true
  end
  local failure = process:try(first, true)
  if not failure then
    local is_lenient = source:find("_preload_cuda_deps(required=False)", 1, true)
    local takes_all = is_lenient or source:find "_maps.-_preload_cuda_deps%(%)"
    preload(takes_all and listed or named, not is_lenient)
  elseif not preload(listed, true) then
    process.failure = process.failure or failure --[[@as cudacompat.PackageFailure]]
  end
  if process:load(first, true) then
    process:load "torch/_C.*.so"
  end
end

---@param version string PyTorch's
---@param offset integer from its minor to the companion's
---@return string
local function zero_series(version, offset)
  local minor, patch = version:match "^%d+%.(%d+)%.?(%d*)"
  return ("0.%d.%s"):format(minor + offset, patch:match ".+" or "0")
end

-- Each fell one patch release out of step here.
local odd_visions = {
  ["1.7.1"] = "0.8.2",
  ["1.10.0"] = "0.11.1",
  ["1.10.1"] = "0.11.2",
  ["1.10.2"] = "0.11.3",
  ["2.0.0"] = "0.15.1",
  ["2.0.1"] = "0.15.2",
}
local odd_audios = { ["1.7.1"] = "0.7.2", ["2.0.0"] = "2.0.1", ["2.0.1"] = "2.0.2" }

---@type table<string, cudacompat.Companion>
local companions = {
  torchvision = {
    floor = "0.29.1",
    newest_python = { ["1.13"] = "3.10", ["2.5"] = "3.12" },
    version_for = function(version)
      local offset = core.satisfies(version, "1") and 1 or 15
      return core.satisfies(version, "<=2.14") and (odd_visions[version] or zero_series(version, offset))
        or nil
    end,
    same_cuda = function()
      return "major"
    end,
  },
  torchaudio = {
    floor = "2.11.1",
    newest_python = { ["1.13"] = "3.10", ["2.5"] = "3.12" },
    unpinned = "2.11",
    version_for = function(version)
      local own = core.satisfies(version, "1") and zero_series(version, 0) or version
      return core.satisfies(version, "<=2.11") and (odd_audios[version] or own) or nil
    end,
    same_cuda = function(version)
      return core.satisfies(version, ">=2.11.1") and "major" or "release"
    end,
  },
}

---@param build string
---@return string
local function index(build)
  return "https://download.pytorch.org/whl/" .. build
end

---@param hit cudacompat.Hit
---@param notes cudacompat.Notes
---@return cudacompat.Symptom
local function lacks_gpu(hit, notes)
  local cubin = {}
  for digits in (hit.after:match "supportscudacapabilities([smcoput_e%da]*)" or ""):gmatch "sm_(%d%d%d?a?)" do
    cubin[#cubin + 1] = core.capability(digits) and digits or nil
  end
  notes:add_gpu(hit.before:match "cudacapabilitysm_(%d+[af]?)$")
  notes:add_framework("pytorch", { cubin = cubin[1] and cubin, ptx = cubin[1] and {} })
  return { causes = "no-kernel-image" }
end

---@type cudacompat.MessageRow[]
local messages = {
  {
    function(hit, notes)
      local number, build = hit.right:match "^ ?([%d.]+)[%w.]*%+?(%w*)"
      local version = facts.leading_version(number)
      if version then
        notes:add_framework(
          "pytorch",
          { version = version, build = build:match "^cu%d+$" or build:match "^cpu$" }
        )
      end
    end,
    "PyTorch version:",
    "torch.__version__ =",
  },
  {
    function(hit, notes)
      local cuda = facts.leading_version(hit.right:match "^ ?(%d+%.%d+)")
      if cuda or hit.after:find "^none" then
        notes:add_framework("pytorch", { cuda = cuda, build = not cuda and "cpu" or nil })
      end
    end,
    "CUDA used to build PyTorch:",
  },
  { lacks_gpu, "is not compatible with the current PyTorch installation" },
  {
    function(hit, notes)
      notes:add_gpu(hit.after:match "^%(?c?c?%)?(%d%d?%.%d)")
      return (
        hit.after:find "minimum"
        or hit.after:find "nolongersupports"
        or hit.after:find "thefollowinglistshows"
      ) and "no-kernel-image"
    end,
    "which is of cuda capability",
    "which is of compute capability",
  },
  {
    function(hit, notes)
      local number = tonumber(hit.after:match "^%(foundversion(%d%d%d%d%d?)%)" or "")
      notes.ceiling = notes.ceiling or number and facts.release_numbered(number)
      return "driver-too-old"
    end,
    "The NVIDIA driver on your system is too old",
  },
  {
    function(hit, notes)
      local toolkit, built =
        hit.after:match "^%(([%d.]+)%)mismatchestheversionthatwasusedtocompilepytorch%(([%d.]+)%)"
      notes.toolkit = facts.leading_version(toolkit) or notes.toolkit
      return facts.leading_version(built)
        and message_rows.from(
          "pytorch",
          "toolkit-framework-mismatch",
          { cuda = facts.leading_version(built) }
        )(hit, notes)
    end,
    "The detected CUDA version",
  },
  {
    {
      causes = "not-cuda",
      weak = true,
      summary = "The program mixes tensors of two devices. That is a bug in it, and not in the install.",
    },
    "Expected all tensors to be on the same device",
  },
  {
    function(hit, notes)
      local own, theirs = hit.after:match "pytorchhascudaversion=?([%d.]*%d).-hascudaversion=?([%d.]*%d)"
      notes.leads.framework = "pytorch"
      return {
        causes = "package-mismatch/cuda",
        summary = own
          and ("PyTorch was built with CUDA %s, and one of its own packages with %s."):format(own, theirs),
      }
    end,
    "were compiled with different CUDA",
  },
  {
    function(_, notes)
      notes.leads.framework = "pytorch"
    end,
    "TORCH_USE_CUDA_DSA",
    "CUDA kernel errors might be asynchronously reported",
  },
  {
    "toolkit-framework-mismatch",
    "mismatches the version that was used to compile",
    "does not match the version used to compile Pytorch",
    "does not match the version torch was compiled with",
  },
  {
    message_rows.from("pytorch", "framework-cpu-only", { build = "cpu" }),
    "Torch not compiled with CUDA enabled",
    "PyTorch is not linked with support for cuda devices",
    "module 'torch._C' has no attribute '_cuda_",
  },
  {
    {
      causes = UNAVAILABLE,
      survivable = true,
      summary = "PyTorch is a build without CUDA. It prints this whenever it cannot use a GPU, whatever toolkit is installed.",
    },
    "No CUDA runtime is found",
  },
  {
    UNAVAILABLE,
    "Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is False",
    "Torch is not able to use GPU",
    "ProcessGroupNCCL is only supported with GPUs",
  },
  {
    {
      causes = UNAVAILABLE,
      vague = true,
      -- Every bug report has this line; from a machine with no GPU, the bug is another.
      decide = function(snapshot, notes)
        return { causes = UNAVAILABLE, ignored = notes.failed and not snapshot.gpus and not snapshot.driver }
      end,
    },
    "Is CUDA available: False",
  },
  {
    { causes = UNAVAILABLE, vague = true },
    "torch.cuda.is_available() returns False",
    "torch.cuda.is_available() False",
  },
  { "gpus-hidden no-gpu", "No CUDA GPUs are available" },
  {
    function(hit)
      return hit.after:find "^0" and UNAVAILABLE or hit.after:find "^%d" and "gpus-hidden/index"
    end,
    "but torch.cuda.device_count() is",
  },
  { "framework-cpu-only library-missing", "Cannot initialize CUDA without ATen_cuda library" },
  {
    function(hit)
      local space = hit.before:match "couldnotrun([%w_]+)::[%w_.]+$"
      return space and space:find "^torch" and "framework-cpu-only/extension"
    end,
    "with arguments from the 'CUDA' backend",
  },
  { { causes = "abi-mismatch", weak = true }, "xFormers can't load C++/CUDA extensions" },
  {
    "driver-failed driver-library-mismatch no-gpu",
    "CUDA driver initialization failed, you might not have a CUDA gpu",
  },
  { "forked", "Cannot re-initialize CUDA in forked subprocess" },
  { "abi-mismatch", "operator torchvision::nms does not exist", "Couldn't load custom C++ ops" },
  message_rows.no_distribution "torch[%w=.]*%+cu",
}

---@type cudacompat.FrameworkRelease[]
-- stylua: ignore
local releases = {
  { "1.1", is_offered = false, pythons = "<3.8", on_pypi = "cu90", has_other_builds = true, builds = {
    { build = "cu90", cuda = "9.0", cubin = "35 50 60 70", ptx = "50" },
    { build = "cu100", cuda = "10.0", cubin = "35 50 60 70 75" },
  } },
  { "1.2", is_offered = false, pythons = "<3.8", on_pypi = "cu100", builds = {
    { build = "cu92", cuda = "9.2", cubin = "35 50 60 70" },
    { build = "cu100", cuda = "10.0", cubin = "35 50 60 70 75", ptx = "50" },
  } },
  { "1.4", is_offered = false, pythons = "<3.9", on_pypi = "cu101", builds = {
    { build = "cu92", cuda = "9.2", cubin = "37 50 60 70" },
    { build = "cu100", cuda = "10.0", cubin = "37 50 60 70 75" },
    { build = "cu101", cuda = "10.1", cubin = "37 50 60 70 75", ptx = "37" },
  } },
  { "1.6", is_offered = false, pythons = "<3.9", on_pypi = "cu102", builds = {
    { build = "cu92", cuda = "9.2", cubin = "37 50 60 70" },
    { build = "cu101", cuda = "10.1", cubin = "37 50 60 70 75" },
    { build = "cu102", cuda = "10.2", cubin = "37 50 60 70 75" },
  } },
  { "1.7.1", pythons = ">=3.6, <=3.9", on_pypi = "cu102", builds = {
    { build = "cu92", cuda = "9.2", cubin = "37 50 60 70", ptx = "" },
    { build = "cu101", cuda = "10.1", cubin = "37 50 60 70 75", ptx = "" },
    { build = "cu102", cuda = "10.2", cubin = "37 50 60 70 75", ptx = "" },
    { build = "cu110", cuda = "11.0", cubin = "37 50 60 70 75 80", ptx = "" },
  } },
  { "1.8.1", pythons = ">=3.6, <=3.9", on_pypi = "cu102", builds = {
    { build = "cu101", cuda = "10.1", cubin = "37 50 60 70", ptx = "" },
    { build = "cu102", cuda = "10.2", cubin = "37 50 60 70", ptx = "" },
    { build = "cu111", cuda = "11.1", cubin = KEPLER, ptx = "" },
  } },
  { "1.9.1", pythons = ">=3.6, <=3.9", on_pypi = "cu102", builds = {
    { build = "cu102", cuda = "10.2", cubin = "37 50 60 70", ptx = "" },
    { build = "cu111", cuda = "11.1", cubin = KEPLER, ptx = "" },
  } },
  { "1.10.2", pythons = ">=3.6, <=3.9", on_pypi = "cu102", builds = {
    { build = "cu102", cuda = "10.2", cubin = "37 50 60 70", ptx = "" },
    { build = "cu111", cuda = "11.1", cubin = KEPLER, ptx = "" },
    { build = "cu113", cuda = "11.3", cubin = KEPLER, ptx = "" },
  } },
  { "1.11.0", pythons = ">=3.7, <=3.10", on_pypi = "cu102", builds = {
    { build = "cu102", cuda = "10.2", cubin = "37 50 60 70", ptx = "" },
    { build = "cu113", cuda = "11.3", cubin = KEPLER, ptx = "" },
    { build = "cu115", cuda = "11.5", cubin = KEPLER, ptx = "" },
  } },
  { "1.12.1", pythons = ">=3.7, <=3.10", on_pypi = "cu102", builds = {
    { build = "cu102", cuda = "10.2", cubin = "37 50 60 70", ptx = "" },
    { build = "cu113", cuda = "11.3", cubin = KEPLER, ptx = "" },
    { build = "cu116", cuda = "11.6", cubin = KEPLER, ptx = "" },
  } },
  { "1.13.1", day = "2022-10-28", pythons = ">=3.7, <=3.11", on_pypi = "cu117", builds = {
    { build = "cu116", cuda = "11.6", cubin = KEPLER, ptx = "" },
    { build = "cu117", cuda = "11.7", cubin = KEPLER, ptx = "" },
  } },
  { "2.0.1", day = "2023-03-15", pythons = ">=3.8, <=3.11", on_pypi = "cu117", builds = {
    { build = "cu117", cuda = "11.7", cubin = KEPLER, ptx = "" },
    { build = "cu118", cuda = "11.8", cubin = "37 50 60 70 75 80 86 90", ptx = "", arm = false },
  } },
  { "2.1.2", day = "2023-10-04", pythons = ">=3.8, <=3.11", on_pypi = "cu121", builds = {
    { build = "cu118", cuda = "11.8", cubin = "37 50 60 70 75 80 86 90", ptx = "", arm = false },
    { build = "cu121", cuda = "12.1", cubin = MAXWELL, ptx = "", windows = MAXWELL, arm = false },
  } },
  { "2.2.2", day = "2024-01-30", pythons = ">=3.8, <=3.12", on_pypi = "cu121", builds = "unchanged" },
  { "2.3.1", day = "2024-04-24", pythons = ">=3.8, <=3.12", on_pypi = "cu121", builds = "unchanged" },
  { "2.4.1", day = "2024-07-24", pythons = ">=3.8, <=3.12", on_pypi = "cu121", builds = {
    { build = "cu118", cuda = "11.8", cubin = "37 50 60 70 75 80 86 90", ptx = "", arm = false },
    { build = "cu121", cuda = "12.1", cubin = MAXWELL, ptx = "", windows = MAXWELL, arm = false },
    { build = "cu124", cuda = "12.4", cubin = MAXWELL, ptx = "", windows = MAXWELL },
  } },
  { "2.5.1", day = "2024-10-17", pythons = ">=3.9, <=3.13", on_pypi = "cu124", builds = "unchanged" },
  { "2.6.0", day = "2025-01-29", pythons = ">=3.9, <=3.13", on_pypi = "cu124", builds = {
    { build = "cu118", cuda = "11.8", cubin = "37 50 60 70 75 80 86 90", ptx = "", arm = false },
    { build = "cu124", cuda = "12.4", cubin = MAXWELL, ptx = "", windows = MAXWELL },
    { build = "cu126", cuda = "12.6", cubin = MAXWELL, ptx = "", windows = MAXWELL, arm = "90" },
  } },
  { "2.7.1", day = "2025-04-23", pythons = ">=3.9, <=3.13", on_pypi = "cu126", builds = {
    { build = "cu118", cuda = "11.8", cubin = "37 50 60 70 75 80 86 90", arm = false },
    { build = "cu126", cuda = "12.6", cubin = MAXWELL, ptx = "", windows = MAXWELL },
    { build = "cu128", cuda = "12.8", cubin = TURING, ptx = "120", windows = "50 60 70 75 80 86 90 100 120", arm = "90 100 120" },
  } },
  { "2.8.0", day = "2025-08-06", pythons = ">=3.9, <=3.13", on_pypi = "cu128", builds = {
    { build = "cu126", cuda = "12.6", cubin = MAXWELL, ptx = "", windows = MAXWELL },
    { build = "cu128", cuda = "12.8", cubin = VOLTA, ptx = "", windows = "61 70 75 80 86 90 100 120" },
    { build = "cu129", cuda = "12.9", cubin = VOLTA, ptx = "120", windows = VOLTA, arm = ARM_12 },
  } },
  { "2.9.1", day = "2025-10-15", pythons = ">=3.10, <=3.14", on_pypi = "cu128", builds = {
    { build = "cu126", cuda = "12.6", cubin = MAXWELL, ptx = "", windows = MAXWELL, arm = "80 90" },
    { build = "cu128", cuda = "12.8", cubin = VOLTA, ptx = "", windows = VOLTA, arm = ARM_12 },
    { build = "cu129", cuda = "12.9", cubin = VOLTA, ptx = "120", windows = VOLTA, arm = ARM_12 },
    { build = "cu130", cuda = "13.0", cubin = TURING, ptx = "120", windows = TURING, arm = ARM_13 },
  } },
  { "2.10.0", day = "2026-01-21", pythons = ">=3.10, <=3.14", on_pypi = "cu128", builds = "unchanged" },
  { "2.11.0", day = "2026-03-23", pythons = ">=3.10, <=3.14", on_pypi = "cu130", builds = {
    { build = "cu126", cuda = "12.6", cubin = MAXWELL, ptx = "", windows = MAXWELL, arm = "80 90" },
    { build = "cu128", cuda = "12.8", cubin = TURING, ptx = "", windows = TURING, arm = ARM_12 },
    { build = "cu129", cuda = "12.9", cubin = TURING, ptx = "120", windows = TURING, arm = ARM_12 },
    { build = "cu130", cuda = "13.0", cubin = TURING, ptx = "", windows = TURING, arm = ARM_13 },
  } },
  { "2.12.1", day = "2026-05-13", pythons = ">=3.10, <=3.14", on_pypi = "cu130", builds = {
    { build = "cu126", cuda = "12.6", cubin = MAXWELL, ptx = "", windows = MAXWELL, arm = "80 90" },
    { build = "cu129", cuda = "12.9", cubin = TURING, ptx = "120", windows = TURING, arm = ARM_12 },
    { build = "cu130", cuda = "13.0", cubin = TURING, ptx = "", windows = TURING, arm = ARM_13 },
    { build = "cu132", cuda = "13.2", cubin = TURING, ptx = "", arm = ARM_13 },
  } },
  { "2.13.0", day = "2026-07-08", pythons = ">=3.10, <=3.14", on_pypi = "cu130", builds = "unchanged" },
  { "2.14.1", day = "2026-09-02", pythons = ">=3.10, <=3.14", on_pypi = "cu130", builds = {
    { build = "cu126", cuda = "12.6", cubin = MAXWELL, ptx = "", windows = MAXWELL, arm = "80 90" },
    { build = "cu130", cuda = "13.0", cubin = TURING, ptx = "", windows = TURING, arm = ARM_13 },
    { build = "cu132", cuda = "13.2", cubin = TURING, ptx = "", arm = ARM_13 },
  } },
  { "2.15.0", day = "2026-10-28", pythons = ">=3.11, <=3.15", on_pypi = "cu132", builds = {
    { build = "cu130", cuda = "13.0", cubin = TURING, ptx = "", windows = TURING, arm = ARM_13 },
    { build = "cu132", cuda = "13.2", cubin = TURING, ptx = "", arm = ARM_13 },
    { build = "cu134", cuda = "13.4", cubin = TURING, ptx = "", arm = ARM_13 },
  } },
  { "2.16.0", day = "2026-12-17", pythons = ">=3.11, <=3.15", on_pypi = "cu132", has_other_builds = true, builds = {
    { build = "cu132", cuda = "13.2", cubin = TURING, ptx = "", arm = ARM_13 },
  } },
}

---@type cudacompat.FrameworkModule
return {
  title = "PyTorch",
  rank = 1,
  aliases = { "torch" },
  runtime = "own",
  oldest = "1.0",
  releases = releases,
  unlisted_distributions = { "libtorch" },
  placeholders = { pytorch = "" },
  arm_from = "2.4",
  -- With the build in the version, pip also replaces another build of the same release.
  install = function(version, row)
    return ("torch==%s+%s"):format(version, row.build), { "--index-url", index(row.build) }
  end,
  index = {
    url = index,
    uv_variable = "UV_TORCH_BACKEND",
    is_only_source = function(version, host)
      return host.os == "windows" or host.arch == "aarch64" and facts.older(version, "2.11")
    end,
  },
  in_conda = "pytorch=*=cuda*",
  distributions = { "torch", "pytorch", "libtorch", "pytorch-[cg]pu" },
  companions = companions,
  import = "torch",
  start = start,
  detect = detect,
  folders = { "torch" },
  settings = {
    component = "nvcc",
    variables = function(case)
      return maps.merged(
        case:c_compilers(),
        case:search_paths(),
        { CUDA_HOME = case.root, TORCH_CUDA_ARCH_LIST = case:targets "torch" }
      )
    end,
  },
  packages = { torch = false, pytorch = false },
  messages = messages,
  compiles = "some",
  extensions = {
    -- stylua: ignore
    link_to = {
      "libc10", "libtorch.so", "libtorch_", "c10.dll", "c10_cuda.dll", "torch_cpu.dll", "torch_cuda.dll", "torch_python.dll",
    },
    includes = "pybind11",
    builder = "PyTorch",
    headers = { "cuda_runtime_api.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h" },
  },
}
