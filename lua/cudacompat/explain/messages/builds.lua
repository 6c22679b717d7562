-- The messages of builds that lack a tool, a flag or their framework.
local catalogue = require "cudacompat.frameworks.catalogue"
local lists = require "cudacompat.base.lists"

-- What a setup.py imports, and what nothing installs once the build is not isolated.
local BUILD_HELPERS = lists.words "setuptools wheel ninja packaging psutil numpy Cython pybind11"

---@param tool string
---@return cudacompat.Symptom
local function lacking(tool)
  return {
    causes = "not-cuda/tool",
    subject = tool,
    summary = ("The build needs %s, which its environment lacks."):format(tool),
    needs = { tool = tool },
  }
end

---@param module string
---@return cudacompat.Symptom
local function unimportable(module)
  return {
    causes = "prerequisite-missing/isolated",
    subject = module,
    decide = function(_, notes)
      if notes.leads.isolated then
        return {
          summary = ("The installer builds in an environment of its own, which has no %s."):format(module),
        }
      end
      local is_helper = notes.building and lists.position(BUILD_HELPERS, module)
      return is_helper and lacking(module) or { ignored = true }
    end,
  }
end

---@param summary string
---@param flag string
---@return cudacompat.Symptom
local function wants_flag(summary, flag)
  local fix =
    { summary = ("Give nvcc %s."):format(flag), cost = "setting", additions = { NVCC_APPEND_FLAGS = flag } }
  return { causes = "compile-failed/flag", subject = flag, summary = summary, fixes = { fix } }
end

---@type cudacompat.MessageRow[]
return {
  {
    function(hit)
      local module = hit.right:match "^ ['\"]?([%w_]+)['\"]?%f[^%w_.'\"]"
        or hit.right:match "^ ['\"]?([%w_]+)['\"]?$"
      return module
        and (catalogue.name_of(module) or lists.position(BUILD_HELPERS, module))
        and unimportable(module)
    end,
    "No module named",
  },
  { lacking "wheel", "invalid command 'bdist_wheel'" },
  { lacking "ninja", "Ninja is required to load C++ extensions" },
  {
    function(hit)
      return hit.before:find "cmake[%d.]+$"
        and { causes = "build-tool-too-old", summary = "CMake is older than the project asks for." }
    end,
    "or higher is required. You are running version",
  },
  {
    wants_flag(
      "The source has a lambda for the device, which nvcc takes only with a flag.",
      "--extended-lambda"
    ),
    "annotation on lambda requires --",
  },
  {
    wants_flag(
      "Device code calls a constexpr function of the host's, which nvcc takes only with a flag.",
      "--expt-relaxed-constexpr"
    ),
    "The experimental flag '--expt-relaxed-constexpr' can be used",
  },
  {
    wants_flag("A kernel launches another, which needs relocatable code.", "-rdc=true"),
    "requires separate compilation mode",
  },
  {
    function(hit)
      local year = hit.before:match "c%+%+(%d%d)$" or hit.after:match "^c%+%+(%d%d)"
      return year
        and not hit.line:find "warning"
        and {
          causes = "compile-failed/standard host-compiler-unsupported",
          fixes = wants_flag("", "-std=c++" .. year).fixes,
        }
    end,
    "or later compatible compiler is required",
    "Thrust requires at least",
    "CUB requires at least",
    "libcu++ requires at least",
  },
}
