-- What the name of an environment module says, where it can mean only one thing.
local core = require "cudacompat.base.core"

local module_names = {}

---What loading one module does. It is the form of an entry in a module map.
---@class cudacompat.ModuleEntry
---@field toolkit? string the version of CUDA that it is
---@field framework? string the framework that it is, as that is published
---@field loads? string[]
---@field unloads? string[]
---@field compat? boolean it puts a newer libcuda in the place of the driver's
---@field unknown? boolean it is not known which CUDA it brings
---@field parts? cudacompat.SubjectPart[] the GPU software in its files; an empty list for a framework without CUDA
---@field programs? string[] that use those, with "python" for any of Python's; by default all do
---@field arch? string a site's statement of its targets, in the place of `parts`
---@field path? string[] the folders that it puts first on PATH
---@field opens_branch? boolean it adds to MODULEPATH, as a hierarchy's compiler does
---@field variants? cudacompat.ModuleEntry[] its builds in a hierarchy
---@field under? string[] the modules that lead to such a build
---@field is_soft? boolean only its name says which framework it is
---@field is_foreign? boolean the map lacks it
---@field stem? string its name without its version, if that is not all before the last slash
---@field evidence? string what its toolkit is known from

-- The names that NVIDIA, Cray, Spack, EasyBuild and Bright give to a toolkit. A capture ends where its version does.
local toolkit_names = {
  "^cudatoolkit/[%d.]+_(%d+%.%d+)$",
  "^cuda/(%d[%d.]*)%f[^%w.]",
  "/cuda/(%d[%d.]*)%f[^%w.]",
  "^cuda%-?toolkit/(%d[%d.]*)%f[^%w._]",
  "^cuda%-(%d+%.[%d.]*)%f[^%w./]",
  "^cuda(%d+%.%d+)/",
  "^nvhpc[%w-]*%-cuda(%d%d)/",
}

local releases

---@param version string?
---@return string? version if some CUDA that the tables know has that number
function module_names.release(version)
  if not releases then
    releases = {}
    for _, release in ipairs(core.releases()) do
      releases[release.version], releases[release.version:match "^%d+"] = true, true
    end
  end
  return version and releases[version:match "^%d+%.%d+" or version] and version:match "^.*%d" or nil
end

---@param name string
---@return string stem by which Lmod holds only one of its versions at a time
function module_names.stem(name)
  return name:match "^(.*)/" or name
end

---@param name string
---@return cudacompat.ModuleEntry
function module_names.entry(name)
  local lower = core.lower(name)
  if not lower:find("cuda", 1, true) and not lower:find "^nvhpc" then
    return {}
  elseif lower:find("compat", 1, true) then
    return { compat = true }
  end
  for _, pattern in ipairs(toolkit_names) do
    local version = module_names.release(lower:match(pattern))
    if version then
      return { toolkit = version }
    end
  end
  -- EasyBuild ends a name so when the module depends on that toolkit. Others' "cuda-" may start a hash.
  local suffix = module_names.release(name:match "%-CUDA%-(%d+%.[%d.]*)%f[^%w.]")
  local stem = module_names.stem(lower):match "[^/]*$"
  if suffix then
    return { loads = { "CUDA/" .. suffix } }
  end
  return { unknown = (stem == "cuda" or stem:find "^cuda%-?toolkit$" or stem:find "^nvhpc") and true or nil }
end

return module_names
