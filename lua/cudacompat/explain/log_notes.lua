-- The facts that a log gives about its machine, and the snapshot that they make.
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local host_compilers = require "cudacompat.data.host_compilers"
local lazy = require "cudacompat.base.lazy"
local leads = require "cudacompat.explain.leads"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local gpu_names = lazy "cudacompat.model.gpu_names"

local log_notes = {}

---@class cudacompat.Notes
---@field leads cudacompat.Leads
---@field gpus cudacompat.Gpu[]
---@field names string[] where a GPU's name starts; resolving one is slow, so that is done last
---@field frameworks table<string, cudacompat.Framework>
---@field driver? string
---@field ceiling? string
---@field toolkit? string as nvcc or CMake stated it
---@field toolkit_path? string as a path suggests it
---@field runtime? string the release of NVIDIA's wheels
---@field compiler? cudacompat.Compiler
---@field glibc? string
---@field os? string
---@field arch? string
---@field roomy? boolean XLA saw a gigabyte free when it failed
---@field masked? boolean CUDA_VISIBLE_DEVICES is set
---@field stubs? boolean a folder of stubs is on LD_LIBRARY_PATH
---@field platform? "wsl"
---@field container? boolean
---@field python? string the interpreter, as a traceback's paths show it
---@field python_version? string
---@field building? boolean it is the log of a build
---@field gpu_package? boolean a GPU package takes part
---@field mentions_cuda? boolean
---@field inside_gpu_code? boolean a traceback passes through a file that is named after CUDA
---@field forks? boolean the program has worker processes
---@field other_vendor? boolean it speaks of another maker's GPU
---@field installed? boolean pip built or installed something, which shows nothing about the GPU
---@field succeeded? boolean something says that a build or a GPU worked
---@field failed? boolean something says that something failed
local Notes = {}
Notes.__index = Notes

local MOST_GPUS = 16

---@return cudacompat.Notes
function log_notes.new()
  return (setmetatable({ leads = leads.new(), gpus = {}, names = {}, frameworks = {} }, Notes))
end

---@param capability string? such as "86" or "8.6"
function Notes:add_gpu(capability)
  local dotted = (core.capability(capability or "") or ""):match "[%d.]+"
  local is_known = lists.any(self.gpus, function(gpu)
    return gpu.capability == dotted
  end)
  if dotted and not is_known and #self.gpus < MOST_GPUS then
    table.insert(self.gpus, { capability = dotted })
  end
end

---@param name string
---@param fields table
function Notes:add_framework(name, fields)
  self.frameworks[name] = maps.merged(self.frameworks[name], { name = name }, fields)
end

---@param found cudacompat.Notes
---@param text string?
local function add_name(found, text)
  if text and #found.names < MOST_GPUS and not lists.position(found.names, text) then
    table.insert(found.names, text)
  end
end

---@param field string
---@param pattern string for the version, in what follows
---@return fun(hit: cudacompat.Hit, found: cudacompat.Notes)
local function version_into(field, pattern)
  return function(hit, found)
    found[field] = facts.leading_version(hit.right:match(pattern)) or found[field]
  end
end

---@param field string
---@param value any
---@return fun(hit: cudacompat.Hit, found: cudacompat.Notes)
local function setting(field, value)
  return function(_, found)
    found[field] = value
  end
end

---A line of pip list, pip freeze or conda list.
---@param name string the framework's
---@param spelled string the package's
---@param fields? table what that package implies
---@return cudacompat.MessageRow
local function package_row(name, spelled, fields)
  local function read(hit, found)
    local text = core.lower(hit.text:sub(hit.first, hit.last + 120)):gsub("%s+", " ")
    local version, rest = text:match("^" .. spelled:gsub("%-", "[-_]") .. "[ =]=? ?(%d+%.[%d.]*%d)(%S* ?%S*)")
    if
      facts.leading_version(version)
      and not hit.left:find "[%w_./-]$"
      and not hit.left:find "[rR]equires $"
    then
      local build = rest:match "^[%w.]*%+(cu%d+)"
        or (rest:find "^[%w.]*%+cpu" or rest:find "^ py[%d.]*_cpu" or rest:find "^ cpu_") and "cpu"
      found:add_framework(
        name,
        maps.merged(
          fields,
          { version = version, build = build or nil, cuda = rest:match "^ py[%d.]*_cuda(%d+%.%d+)" }
        )
      )
    end
  end
  return lists.join(
    { read, spelled .. "==" },
    lists.map({ "0.", "1.", "2.", "10.", "11.", "12.", "13.", "14." }, function(start)
      return spelled .. start
    end)
  )
end

---@param family string
---@param pattern string
---@return fun(hit: cudacompat.Hit, found: cudacompat.Notes)
local function compiler_row(family, pattern)
  return function(hit, found)
    local version = facts.leading_version(hit.right:match(pattern))
    found.compiler = version and host_compilers.parse(family .. "-" .. version) or found.compiler
  end
end

---@type cudacompat.MessageRow[]
log_notes.rows = {
  {
    function(hit, found)
      local version = facts.leading_version(hit.right:match "^ ?([%d.]+)")
      found.driver = version and core.satisfies(version, ">=100") and version or found.driver
      found.ceiling = facts.leading_version(
        hit.after:match "^[%d.]+cudaversion:([%d.]+)" or hit.after:match "^[%d.]+cudaumdversion:([%d.]+)"
      ) or found.ceiling
    end,
    "Driver Version:",
    "KMD Version:",
  },
  {
    function(hit, found)
      local text = hit.after:gsub("^/runtimeversion", ""):gsub("^[:=]", "")
      local major, minor = text:match "^(%d%d?)0(%d)0%f[%D]" -- as CuPy and Numba print it: 12040
      found.ceiling = found.ceiling or major and major .. "." .. minor or text:match "^(%d%d?%.%d)%f[%D]"
    end,
    "CUDA Driver Version",
  },
  {
    function(hit, found)
      found:add_gpu(hit.after:match "^%d%d?%.%d")
    end,
    "CUDA Capability Major/Minor version number:",
    "Capability:",
  },
  {
    function(hit, found)
      found.succeeded = found.succeeded or hit.after:find "^id=[^=]*=?[^=]*library=cuda" ~= nil
    end,
    'msg="inference compute"',
  },
  {
    function(hit, found)
      found.succeeded = found.succeeded or hit.after:find "^[1-9]%d*cudadevice" ~= nil
    end,
    "ggml_cuda_init: found",
    "ggml_init_cublas: found",
  },
  {
    version_into("driver", "^ ?(%d%d%d%.[%d.]+)"),
    "NVIDIA UNIX x86_64 Kernel Module",
    "Open Kernel Module for x86_64",
    "kernel reported version is:",
  },
  {
    function(hit, found)
      local left = hit.left:match "^(.*)| %x+:%x%x$" or ""
      add_name(found, left:match "| %d+ ([^|]-) O[nf]+ $" or left:match "| %d+ ([^|]-) [WT][DC][DC]M? $")
    end,
    ":00.0 On",
    ":00.0 Off",
    ":00.0 N/A",
  },
  {
    function(hit, found)
      add_name(found, hit.right:match "^ ?([%w][%w -]+)")
    end,
    "GPU 0:",
    "GPU 1:",
    "GPU model:",
    "Device 0:",
    "GPU models and configuration:",
    "GPU model and memory:",
    "Cuda device:",
  },
  {
    function(hit, found)
      found:add_gpu(
        (hit.left:find ", $" or hit.after:find "^:[%d.]+coreclock") and hit.after:match "^:?(%d%d?%.%d)"
      )
    end,
    "compute capability",
  },
  { version_into("toolkit", "^ ?[%d.]+, V([%d.]+)"), "Cuda compilation tools, release" },
  {
    version_into("toolkit", "^ ?([%d.]+)"),
    "The CUDA compiler identification is NVIDIA",
    "CUDA runtime version:",
    "Caffe2: CUDA detected:",
    "PyTorch: CUDA detected:",
  },
  {
    version_into("toolkit", '^.-%(found [%a ]*version "([%d.]+)"'),
    "-- Found CUDA:",
    "-- Found CUDAToolkit:",
  },
  { version_into("toolkit_path", "^([%d.]+)"), "/cuda-", "/cuda/", "\\CUDA\\v", "/CUDA/v" },
  { compiler_row("gcc", "^ ?([%d.]+)"), "with host compiler GNU", "The CXX compiler identification is GNU" },
  { compiler_row("gcc", "^[^)]*%) ([%d.]+)"), "GCC version: (", "gcc (", "g++ (" },
  {
    function(hit, found)
      local major = hit.right:match "^(%d+)%d%d%d%d%f[%D]"
      found.compiler = major and host_compilers.parse("gcc-" .. major) or found.compiler
    end,
    "--gnu_version=",
  },
  { compiler_row("clang", "^ ?([%d.]+)"), "with host compiler Clang" },
  {
    compiler_row("msvc", "^ ?(%d+%.%d+)"),
    "compiler identification is MSVC",
    "with host compiler MSVC",
    "Optimizing Compiler Version",
    "\\VC\\Tools\\MSVC\\",
    "/VC/Tools/MSVC/",
  },
  { version_into("glibc", "^([%d.]+)"), "Libc version: glibc-" },
  {
    version_into("runtime", "^[ =]*([%d.]+)"),
    "nvidia-cuda-runtime",
    "nvidia-cuda-runtime-cu11",
    "nvidia-cuda-runtime-cu12",
  },

  {
    setting("os", "windows"),
    ":\\Program Files",
    ":/Program Files",
    ":\\Users\\",
    "\\site-packages\\",
    "OS: Microsoft Windows",
    "cl.exe",
    "64_8.dll",
    "64_9.dll",
    "64_10.dll",
    "64_11.dll",
    "64_12.dll",
    "64_13.dll",
  },
  { setting("installed", true), "Successfully built", "Successfully installed" },
  { setting("platform", "wsl"), "/usr/lib/wsl/", "microsoft-standard-WSL", "/mnt/c/" },
  {
    setting("container", true),
    "Dockerfile:",
    "docker run",
    "nvidia-container-cli",
    "ERROR: failed to solve",
  },
  {
    setting("building", true),
    "CMake Error",
    "setup.py",
    "Building wheel",
    "configure: error",
    "make: ***",
    "make[",
    "build.rs",
    "bazel",
    "ninja:",
    "egg_info",
    "Failed to build",
    "The build backend",
    "from source",
    "LDFLAGS",
    "Building ",
    "Compiling ",
    "-- Configuring",
  },
  {
    function(hit, found)
      found.inside_gpu_code = found.inside_gpu_code
        or core.lower(hit.line):find "cuda[^/\\]*$" ~= nil
        or hit.line:find "cpp_extension$" ~= nil
        or core.lower(hit.right):find "^ %d+, in [%w_]*cuda" ~= nil
    end,
    '.py", line',
  },
  {
    setting("mentions_cuda", true),
    "cuda",
    "nvidia",
    "nvcc",
    "gpu",
    "cudnn",
    "nccl",
    "nvenc",
    "optix",
    "tensorrt",
    "[TRT]",
    "NvInfer",
    "cutlass",
    "triton",
  },
  {
    setting("forks", true),
    "multiprocessing",
    "DataLoader worker",
    "ForkPool",
    "fork(",
    "gunicorn",
    "celery",
  },
  { setting("other_vendor", true), "Radeon", "amdgpu", "directml", "Intel(R) Arc" },
  {
    function(hit, found)
      local prefix, version = hit.line:match "([^%s\"']*)/lib/python(3%.%d+)/$"
      local folder = not prefix and hit.line:match "(%a:\\[^\"']*)\\[Ll]ib\\$"
      if prefix and prefix:find "^/" and not prefix:find "^/tmp/" then -- pip builds in an environment of its own
        found.python, found.python_version = prefix .. "/bin/python", version
      elseif folder and not folder:find "\\Temp\\" then
        found.python = folder
          .. (core.lower(folder):find "[\\.]v?env$" and "\\Scripts" or "")
          .. "\\python.exe"
      end
    end,
    "site-packages",
  },
  {
    function(hit, found) -- as Warp and Numba print them
      local toolkit, ceiling = hit.after:match "^(%d%d%.%d),driver(%d%d%.%d)"
      found.toolkit, found.ceiling = toolkit or found.toolkit, ceiling or found.ceiling
    end,
    "CUDA Toolkit",
  },
  { setting("arch", "aarch64"), "-aarch64-with-glibc", "/targets/sbsa-linux" },
  {
    function(hit, found)
      found.roomy = hit.before:find "memoryusage:%d%d%d%d%d%d%d%d%d%d+$" ~= nil
    end,
    "bytes free,",
  },
  { setting("masked", true), "CUDA_VISIBLE_DEVICES=" },
  {
    function(hit, found)
      found.stubs = found.stubs or hit.right:match("^ ?%S*"):find "/stubs" ~= nil
    end,
    "LD_LIBRARY_PATH=",
    "LD_LIBRARY_PATH:",
  },
  {
    setting("succeeded", true),
    "Created device /job:",
    "Created device /device:GPU",
    "Created TensorFlow device",
    "Is CUDA available: True",
    "Result = PASS",
    "[100%] Built target",

    "Build succeeded",
    "Build files have been written",
    "Test PASSED",
  },
  {
    function(hit, found)
      found.failed = found.failed or not hit.text:find("^ no error", hit.last + 1)
    end,
    "error:",
    "Traceback (most recent call last)",
    "FAILED:",
    "fatal:",
    "] Error ",
    "Segmentation fault",
    "CMake Error",
    "Exception:",
  },
}

for _, name in ipairs(catalogue.ranked_names()) do
  local packages = catalogue.module(name).packages or {}
  local module = catalogue.module(name).import
  log_notes.rows[#log_notes.rows + 1] = module and { setting("gpu_package", true), module }
  for _, spelled in ipairs(maps.sorted_keys(packages)) do
    table.insert(log_notes.rows, package_row(name, spelled, { build = packages[spelled] or nil }))
  end
end

---@param text string that starts with a GPU's name
---@return cudacompat.Gpu?
local function gpu_named(text)
  local name = text:sub(1, 60):gsub("%s+$", "")
  while name:find " " or name:find "%a" do
    local gpu = gpu_names.resolve(name, true)
    if gpu and gpu.name then
      return gpu
    end
    name = name:match "^(.*) " or ""
  end
end

---@param found cudacompat.Notes
---@param base cudacompat.Snapshot for what the log does not say
---@param is_examined? boolean its software is the log's own, and its files outrank what the log says of them
---@return cudacompat.Snapshot
function log_notes.snapshot(found, base, is_examined)
  local gpus = lists.unique(lists.join(lists.filter_map(found.names, gpu_named), found.gpus), function(gpu)
    return gpu.capability
  end)
  local frameworks = lists.map(maps.sorted_keys(found.frameworks), function(name)
    local framework = found.frameworks[name]
    return maps.merged({
      cuda = catalogue.module(name).runtime == "own" and not framework.build and facts.release(found.runtime)
        or nil,
    }, framework)
  end)
  local toolkit = found.toolkit or found.toolkit_path
  local host = {
    os = found.os,
    arch = found.arch,
    glibc = found.glibc,
    platform = found.platform,
    container = found.container,
  }
  if found.platform or found.arch and not found.os then -- WSL's paths lead into Windows too
    host.os = "linux"
  end
  local snapshot = maps.merged(base, {
    gpus = gpus[1] and gpus,
    driver = (found.driver or found.ceiling) and { version = found.driver, max_cuda = found.ceiling },
    toolkits = toolkit and core.satisfies(toolkit, ">=7, <100") and { { version = toolkit } } or nil,
    compiler = found.compiler,
    frameworks = frameworks[1] and frameworks,
    host = next(host) and host,
    environment = found.python and { python = found.python, python_version = found.python_version },
  })
  if is_examined then
    local has_toolkit = lists.any(base.toolkits, function(installed)
      return not found.toolkit or facts.release(installed.version) == facts.release(found.toolkit)
    end)
    snapshot = maps.merged(snapshot, {
      toolkits = (has_toolkit or not found.toolkit) and base.toolkits or nil,
      frameworks = (base.frameworks or {})[1] and base.frameworks,
      compiler = base.compiler or nil,
      host = base.host,
      environment = base.environment,
    })
    if snapshot.toolkits ~= base.toolkits then
      snapshot.picks, snapshot.build = nil, nil
    end
  end
  if snapshot.gpus ~= base.gpus or snapshot.driver ~= base.driver then -- what was probed is of another moment
    snapshot.cards, snapshot.unmasked_gpus, snapshot.kernel_module, snapshot.driver_libraries =
      nil, nil, nil, nil
  end
  return snapshot
end

return log_notes
