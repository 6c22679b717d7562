-- The stored form of a snapshot. A field that is absent was not examined; `false` or an empty list
-- means that there is none. Fields that this release does not know are kept and ignored.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local schema = { FORMAT = "cudacompat-snapshot", VERSION = 1 }

local MOST_ITEMS, MOST_GPUS, MOST_IN_USE = 10000, 128, 64

---@alias cudacompat.Trial { target: string, error?: string }

---@class cudacompat.StoredToolkit: cudacompat.Toolkit
---@field in_use? boolean only these are judged; if no toolkit says, the first is
---@field targets? string[] what it says that it compiles for, if it is newer than the tables
---@field links? cudacompat.Binding[] what its libraries need of each other
---@field builtins? cudacompat.Binding what its NVRTC would open
---@field chosen? boolean the user's own variables lead to it
---@field untrusted? string a path of another user's in it, because of which none of its code was loaded
---@field trial? cudacompat.Trial a real compile with its NVRTC
---@field compiler_limits? cudacompat.CompilerLimits from its own header
---@field noexcept? string[] the functions that it declares as new glibcs do

---@class cudacompat.PackageFailure: cudacompat.LoadFailure
---@field source? string the package that has, or should have, the library
---@field user? string the package that has the file that needs it
---@field also? string[] other libraries of CUDA that the same file needs, and that the loader does not find
---@field intruder? string an entry of LD_LIBRARY_PATH without which nothing fails
---@field optional? boolean its import may not need this file, or its own code may find the library
---@field off_path? string[] installed libraries with which it would load, and that nothing leads the loader to
---@field gpu_only? boolean the import goes on, and only the GPU is lost

---@class cudacompat.Damage
---@field gone integer files
---@field changed integer
---@field files string[] some of them, code first
---@field imported? string one that is gone, and that the import is certain to need
---@field by? string the package that has written over them
---@field by_version? string

---@class cudacompat.Need
---@field name string
---@field range string
---@field extras? string[]
---@field installed? string the version that is there
---@field unmet? boolean
---@field gpu? boolean it is on a GPU package
---@field nvidia? boolean it is on a part of CUDA
---@field url? string where it is to come from, in the place of an index
---@field through? string the package whose requirement it is, if that is only one that this one requires
---@field optional? boolean it belongs to an extra that may not have been asked for
---@field imported? boolean the import is certain to need it

---A wheel that requires a GPU package.
---@alias cudacompat.Dependent { name: string, version: string, range: string }

---Where a package came from, if no public index can give it again.
---@class cudacompat.PackageOrigin
---@field source? string the folder, file or URL that still can
---@field editable? boolean

---A wheel or a conda package that has to do with GPUs.
---@class cudacompat.Package
---@field name string
---@field version string
---@field conda? boolean
---@field build? string conda's
---@field installer? string
---@field module? string what it is imported as
---@field nvidia? boolean it is a part of CUDA
---@field framework? string that it is a part of
---@field extends? string the framework that it is built against
---@field cuda? string the release that it says it was built with
---@field only_for? string[] the releases that it has builds for, if the framework's is not one
---@field unreadable? string[] its own records
---@field unrecorded? boolean its folder is there, and no record of it, so its version is given as 0
---@field zipped? boolean its compiled files lie in a zip file, so their loading was not followed
---@field origin? cudacompat.PackageOrigin
---@field damage? cudacompat.Damage
---@field needs? cudacompat.Need[]
---@field dependents? cudacompat.Dependent[]
---@field spare? boolean it is there for those, and none of them is certain to import it
---@field predicted? boolean it is yet to be installed, and is known from the tables
---@field variants? string[] its extras that each bring one major of CUDA
---@field compiles? "c"|"cuda" what it has a compiler build as it runs
---@field links? cudacompat.Binding[] the libraries of CUDA that it opens by name
---@field failure? cudacompat.PackageFailure
---@field import? cudacompat.ImportResult

---@class cudacompat.Snapshot
---@field format? string
---@field version? integer
---@field host? cudacompat.Host
---@field variables? table<string, string> those that are set
---@field cards? cudacompat.Card[] on the PCI bus, whatever the driver says
---@field kernel_module? cudacompat.KernelModule|false
---@field driver? cudacompat.Driver|false
---@field driver_libraries? cudacompat.Binding[]
---@field gpus? cudacompat.Gpu[] as the driver lists them
---@field unmasked_gpus? cudacompat.Gpu[] the same without CUDA_VISIBLE_DEVICES, where that is set
---@field toolkits? cudacompat.StoredToolkit[]
---@field picks? cudacompat.NvccChoice[] the nvcc that each build tool would run
---@field compiler? cudacompat.Compiler|false the one that nvcc would run
---@field compilers? cudacompat.Compiler[] all that are installed
---@field build? cudacompat.TrialBuild of the nvcc that a build would run
---@field conda? string|false the program on PATH that installs conda's packages
---@field frameworks? cudacompat.Framework[]
---@field environment? cudacompat.Environment
---@field packages? cudacompat.Package[]
---@field binaries? cudacompat.Binary[] compiled extensions
---@field remarks? cudacompat.RequirementRemark[] on the lines that its software would be installed from; never stored
---@field empty_choices? { source: string, path: string, reason: string }[] places named that hold no CUDA

---A shape is a scalar's name, `{ each = shape, most = count }` for a list, `{ values = shape }` for a map, or a
---record's fields. A field whose name ends in "!" must be there.
---@alias cudacompat.Shape string|table

local candidate = {
  ["path!"] = "string",
  real_path = "string",
  via = "string",
  version = "version",
  soname = "string",
  rpath = "string",
  runpath = "string",
  fault = "string",
  problem = "string",
  missing = { each = "string" },
  compat_branches = { each = "number" },
  displaces = "string",
}
local binding =
  { ["name!"] = "string", component = "string", requester = "string", ["candidates!"] = { each = candidate } }
local gpu = {
  index = "number",
  name = "string",
  capability = "capability",
  memory = "number",
  uuid = "string",
  pci = "string",
  prohibited = "boolean",
}

local compiler = {
  ["family!"] = "family",
  version = "version",
  path = "string",
  glibc = "version",
  studio = "string",
  integrated = { each = "version" },
}
local targets, isa = { each = "target" }, { values = "version" }
local units = { each = { count = "number", cubin = targets, ptx = targets, isa = isa, opaque = "boolean" } }

local strings = { each = "string" }
local failure = {
  ["kind!"] = "string",
  requester = "string",
  library = "string",
  path = "string",
  via = "string",
  problem = "string",
  symbol = "string",
  symbol_version = "string",
  fault = "string",
  source = "string",
  user = "string",
  also = strings,
  intruder = "string",
  optional = "boolean",
  gpu_only = "boolean",
  off_path = strings,
}
local import = { ["passed!"] = "boolean", output = "string", ending = "string", reason = "string" }
local need = {
  ["name!"] = "string",
  ["range!"] = "string",
  extras = strings,
  url = "string",
  through = "string",
  installed = "string",
  unmet = "boolean",
  gpu = "boolean",
  nvidia = "boolean",
  optional = "boolean",
  imported = "boolean",
}
local package = {
  ["name!"] = "string",
  ["version!"] = "string",
  conda = "boolean",
  build = "string",
  installer = "string",
  module = "string",
  nvidia = "boolean",
  framework = "string",
  extends = "string",
  cuda = "version",
  only_for = { each = "version" },
  unreadable = strings,
  unrecorded = "boolean",
  zipped = "boolean",
  origin = { source = "string", editable = "boolean" },
  damage = {
    ["gone!"] = "number",
    ["changed!"] = "number",
    ["files!"] = strings,
    imported = "string",
    by = "string",
    by_version = "string",
  },
  needs = { each = need },
  dependents = { each = { ["name!"] = "string", ["version!"] = "string", ["range!"] = "string" } },
  spare = "boolean",
  variants = strings,
  compiles = "string",
  links = { each = binding },
  failure = failure,
  import = import,
}

local shape_of_snapshot = {
  host = {
    name = "string",
    os = "string",
    arch = "string",
    distribution = "string",
    platform = "string",
    container = "boolean",
    glibc = "version",
  },
  variables = { values = "string" },
  cards = {
    most = 1000, -- a host of virtual machines lists each share of a card
    each = {
      pci = "string",
      device_id = "string",
      name = "string",
      uuid = "string",
      kernel_driver = "string",
    },
  },
  kernel_module = { version = "version", open_source = "boolean", answers = "boolean" },
  driver = {
    version = "version",
    max_cuda = "version",
    path = "string",
    real_path = "string",
    compat_branches = { each = "number" },
    displaces = "string",
    failure = { ["call!"] = "string", code = "number", error = "string", ending = "string" },
  },
  driver_libraries = { each = binding },
  gpus = { each = gpu, most = MOST_GPUS },
  unmasked_gpus = { each = gpu, most = MOST_GPUS },
  toolkits = {
    most = 1000,
    each = {
      root = "string",
      version = "version",
      origin = "string",
      layout = "string",
      source = "string",
      in_use = "boolean",
      chosen = "boolean",
      untrusted = "string",
      components = { values = { ["path!"] = "string", version = "version" } },
      damaged = { each = { ["path!"] = "string", ["problem!"] = "string", fault = "string" } },
      targets = { each = "string" },
      links = { each = binding },
      builtins = binding,
      compiler_limits = { values = "range" },
      noexcept = { each = "string" },
      trial = { ["target!"] = "string", error = "string" },
    },
  },
  picks = {
    each = {
      ["tool!"] = "string",
      via = "string",
      ["path!"] = "string",
      real_path = "string",
      version = "version",
      builds = "boolean",
    },
  },
  build = {
    headers = { each = { ["name!"] = "string", path = "string", release = "version" } },
    supplied = strings,
    passed = "boolean",
    output = "string",
  },
  conda = "manager",
  compiler = compiler,
  compilers = {
    each = {
      ["family!"] = "family",
      ["version!"] = "version",
      ["path!"] = "string",
      glibc = "version",
      studio = "string",
      integrated = { each = "version" },
    },
  },
  frameworks = {
    each = {
      ["name!"] = "string",
      version = "version",
      build = "string",
      cuda = "version",
      cubin = targets,
      ptx = targets,
      isa = isa,
      path = "string",
      python = "string",
      overwritten = "boolean",
      bare = "boolean",
      companions = strings,
      links = { each = binding },
      libdevice = "boolean",
      started = "boolean",
      failure = failure,
      import = import,
    },
  },
  environment = {
    path = "string",
    python = "string",
    python_version = "version",
    installer = "string",
    pip_version = "string",
    conda = "manager",
    project = "string",
    requirements = "string",
    c_compiler = "string",
    python_headers = "string",
  },
  packages = { each = package, most = 1000 },
  binaries = {
    each = {
      ["path!"] = "string",
      package = "string",
      distribution = "string",
      main = "boolean",
      problem = "string",
      cuda = "version",
      code = units,
      relocatable = units,
      elsewhere = units,
      dispatches = "boolean",
      published = "boolean",
      needed = { each = "string" },
      libraries = { each = { ["name!"] = "library", path = "string", problem = "string" } },
    },
  },
  empty_choices = { each = { ["source!"] = "string", ["path!"] = "string", reason = "string" } },
}

local may_be_false = {
  kernel_module = true,
  driver = true,
  compiler = true,
  conda = true,
  c_compiler = true,
  python_headers = true,
}

local scalars = {
  range = function(value)
    return core.satisfies("0", value) ~= nil, 'a range of versions, such as "<=13"'
  end,
  target = function(value)
    return core.capability(value) ~= nil and not value:find ".%.", 'a target in quotes, such as "90a"'
  end,
  family = function(value)
    return value == "gcc" or value == "clang" or value == "msvc", "gcc, clang or msvc"
  end,
  manager = function(value)
    return lists.position({ "conda", "mamba", "micromamba", "pixi" }, value) ~= nil,
      "conda, mamba, micromamba or pixi"
  end,
  library = function(value)
    return core.component(value) ~= nil, "the name of a CUDA library"
  end,
  version = function(value)
    return core.satisfies(value, "0") ~= nil, 'a version in quotes, such as "12.4"'
  end,
  capability = function(value)
    return core.capability(value) == value and not value:find "%a", 'a capability in quotes, such as "8.6"'
  end,
}

---@param value any
---@param shape cudacompat.Shape
---@param path string
---@return string? problem
local function mismatch(value, shape, path)
  if type(shape) == "string" then
    local fits, wanted = type(value) == shape, "a " .. shape
    local is_text = type(value) == "string" and not value:find("\0", 1, true)
    if scalars[shape] then
      fits, wanted = scalars[shape](is_text and value or "")
    elseif shape == "string" then
      fits = is_text
    elseif shape == "number" then
      fits, wanted = fits and value % 1 == 0 and math.abs(value) < 2 ^ 53, "a whole number"
    end
    return not fits and ("%s must be %s"):format(path, wanted) or nil
  end

  local is_list = shape.each ~= nil
  local count = 0
  for key in pairs(type(value) == "table" and value or { [false] = true }) do
    count = count + 1
    if
      is_list and (type(key) ~= "number" or value[count] == nil) or not is_list and type(key) ~= "string"
    then
      return ("%s must be %s"):format(path, is_list and "a list" or "an object")
    end
  end
  if is_list and count > (shape.most or MOST_ITEMS) then
    return ("%s has %d items, which is over the limit of %d"):format(path, count, shape.most or MOST_ITEMS)
  end
  local problem
  for index = 1, is_list and count or 0 do
    problem = problem or mismatch(value[index], shape.each, ("%s[%d]"):format(path, index - 1))
  end
  for _, key in ipairs(not is_list and maps.sorted_keys(shape.values and value or shape) or {}) do
    local name, required = key:match "^(.-)(!?)$"
    if shape.values then
      name, required = key, ""
    end
    local field = value[name]
    if field == nil and required ~= "" then
      problem = problem or ("%s has no %s"):format(path, name)
    elseif field ~= nil and not (field == false and may_be_false[name] and not shape.values) then
      problem = problem or mismatch(field, shape.values or shape[key], ("%s.%s"):format(path, name))
    end
  end
  return problem
end

schema.mismatch = mismatch

---@param data table
---@param newest integer
---@return string? problem
function schema.version_problem(data, newest)
  if type(data.version) == "number" and data.version > newest then
    return ("its format version is %s, and this cudacompat reads up to %d; upgrade cudacompat"):format(
      data.version,
      newest
    )
  end
  return data.version ~= newest and '"version" must be the number 1' or nil
end

---@param snapshot any
---@return string? problem
function schema.problem(snapshot)
  if
    type(snapshot) ~= "table"
    or snapshot.version == nil
    or (snapshot.format or schema.FORMAT) ~= schema.FORMAT
  then
    return 'it is not a snapshot; one that is typed by hand needs "version": 1'
  end
  local problem = schema.version_problem(snapshot, schema.VERSION)
    or mismatch(snapshot, shape_of_snapshot, "snapshot")
  local in_use = lists.filter(not problem and snapshot.toolkits, function(toolkit)
    return toolkit.in_use
  end)
  return problem
    or #in_use > MOST_IN_USE and ("its toolkits in use are over the limit of %d"):format(MOST_IN_USE)
    or nil
end

return schema
