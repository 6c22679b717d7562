-- The messages of nvcc, ptxas, NVRTC, host compilers, linkers and CMake.
local compiler_errors = require "cudacompat.explain.compiler_errors"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local targets = require "cudacompat.explain.messages.targets"
local wordings = require "cudacompat.explain.wordings"

---@param hit cudacompat.Hit
---@return string? word the quoted one that follows, even if a line was broken inside it
local function quoted(hit)
  local word = hit.right:match "^[ :]*['\"`]([^'\"`:]*)['\"`]" or hit.right:match "^[ :'\"`]*([%w_.]*[%w_])"
  return word and core.lower(word:gsub(" ", ""))
end

---@param summary string
---@param fix string
---@return cudacompat.Symptom
local function known_bad(summary, fix)
  return {
    causes = "toolchain-known-bad",
    subject = summary,
    summary = summary,
    fixes = { { summary = fix, cost = "toolkit" } },
  }
end

---@param family string
---@param limit string?
---@return cudacompat.Symptom|string
local function too_new(family, limit)
  return limit
      and {
        causes = "host-compiler-unsupported",
        summary = ("The toolkit takes %s up to %s, and the host compiler is newer."):format(family, limit),
        needs = { gcc = family == "gcc" and limit or nil },
        fixes = {
          {
            summary = ("Install %s %s beside it, and name that with nvcc's -ccbin or CUDAHOSTCXX."):format(
              family,
              limit
            ),
            cost = "package",
          },
          { summary = "Use a newer toolkit.", cost = "toolkit" },
        },
      }
    or "host-compiler-unsupported"
end

---@param name string
---@return boolean
local function is_cuda_library(name)
  return name == "cudadevrt"
    or name ~= "" and (core.component(name) or {}).kind == "library"
    or core.component("lib" .. name .. ".so") ~= nil
end

local LACKS_STUB = { causes = "driver-missing/link", needs = { component = "driver" } }

---@param text string that starts with a variable of CMake's FindCUDA, in lower case
---@return cudacompat.Symptom|string|false|nil
local function unfound_by_cmake(text)
  local library = text:match "^cuda_([%w_]-)_library"
  if library == "cublas_device" then -- CUDA 10 removed it, and CMake 3.12.2 stopped asking for it
    return "build-tool-too-old toolkit-incomplete"
  end
  return library == "cuda" and LACKS_STUB
    or library
      and { causes = "toolkit-incomplete", needs = { component = (core.component(library) or {}).name } }
end

---@param major integer
---@param what string
---@param fix string
---@return cudacompat.Symptom
local function removed(major, what, fix)
  return {
    causes = "compile-failed/removed",
    subject = what,
    summary = ("The source uses %s, which CUDA %d removed."):format(what, major),
    needs = { cuda = ("<%d"):format(major) },
    fixes = {
      { summary = fix, cost = "package" },
      { summary = ("Build with CUDA %d."):format(major - 1), cost = "toolkit" },
    },
  }
end

local OLD_FIELD = removed(13, "a field of cudaDeviceProp", "Update the source to ask cudaDeviceGetAttribute.")
local OLD_TEXTURE = removed(12, "texture references", "Update the source to use texture objects.")

-- stylua: ignore
local old_fields = {
  "clockrate", "memoryclockrate", "deviceoverlap", "kernelexectimeoutenabled", "computemode", "maxtexture1dlinear",
  "singletodoubleprecisionperfratio", "cooperativemultidevicelaunch",
}

-- By the name that nvcc does not know.
local undefined_names = {
  {
    "^__s?v?float%d+x?%d*_t$",
    known_bad(
      "This nvcc fails on the vector types in glibc's math-vector.h for Arm.",
      "Use a newer toolkit."
    ),
  },
  { "^_+%a*float%d+x?$", "host-compiler-unsupported toolchain-known-bad" },
  { "^__builtin_ia32_", "host-compiler-unsupported toolchain-known-bad" },
  { "^__builtin_dynamic_object_size$", "host-compiler-unsupported toolchain-known-bad" },
  { "^__is_%l[%l_]*$", "host-compiler-unsupported toolchain-known-bad" },
  { "^__h[fams][mdu][adlb]2$", "arch-list-invalid/low gpu-lacks-feature/build" },
  { "^__dp[24]a", "arch-list-invalid/low gpu-lacks-feature/build" },
  { "^cudau?n?bindtexture", OLD_TEXTURE },
}

-- What it shows that a compiler or a linker lacks something, by the kind of that thing.
---@type table<string, fun(name: string): cudacompat.Symptom|string|false|nil>
local lack_of = {}

function lack_of.header(header)
  return compiler_errors.is_cuda_header(header)
    and {
      causes = "toolkit-incomplete",
      subject = header,
      needs = { component = (facts.component_with_header(header) or {}).name },
      summary = ("The header %s is not installed, or is not on the include path."):format(header),
    }
end

function lack_of.name(name)
  local row = lists.find(undefined_names, function(row)
    return name:find(row[1])
  end)
  return row and row[2]
end

function lack_of.library(library)
  local name = library:gsub("%.lib$", ""):gsub("_static$", "")
  if name:find "^cuda_" then
    return unfound_by_cmake(name)
  end
  local component = core.component("lib" .. name .. ".so") or core.component(name)
  return library == "cuda" and LACKS_STUB
    or is_cuda_library(name)
      and {
        causes = "toolkit-incomplete",
        subject = library,
        summary = ("The linker finds no %s: it is not installed, is not on the linker's path, or has only its numbered name."):format(
          library
        ),
        needs = { component = component and component.headers and component.name },
      }
end

---@param wording cudacompat.CompilerWording
---@return cudacompat.MessageRow? row
local function row_for(wording)
  local function read(hit)
    local name = wordings.name_in(wording, hit)
    return name and lack_of[wording.lacks](name)
  end
  return lack_of[wording.lacks] and lists.join({ read }, wording)
end

---@type cudacompat.MessageRow[]
local rows = {
  {
    function(hit)
      return targets.refused(quoted(hit))
    end,
    "Unsupported gpu architecture",
    "Unsupported CUDA gpu architecture",
    "Unsupported .target",
  },
  {
    function(hit)
      return targets.refused(hit.before:match "value([%w_.-]*)$")
    end,
    "is not defined for option 'gpu-name'",
    "is not defined for option 'gpu-code'",
    "is not defined for option 'arch'",
  },
  {
    function(hit)
      return targets.refused(hit.before:match "value([%w_.-]*)$", "12.8")
    end,
    "is not defined for option 'gpu-architecture'",
  },
  {
    "arch-too-new arch-dropped",
    "invalid value for --gpu-architecture",
    "SM version specified by .target is higher than default SM version",
  },
  {
    function(hit)
      return { causes = "arch-too-new", weak = hit.before:find "forptxcompilation;$" ~= nil } -- XLA then asks the driver
    end,
    "ptxas does not support",
  },
  {
    function(hit)
      return hit.before:find "sm_%d+[af]?$" and { causes = "arch-too-new", weak = true } -- LLVM goes on with an older one
    end,
    "is not a recognized processor for this target",
  },
  { "arch-too-new no-kernel-image/feature", "LLVM ERROR: Cannot select: intrinsic %llvm.nvvm" },
  {
    function(hit)
      return hit.after:find "^[^(]*argumenttypesare:" and "arch-list-invalid/low gpu-lacks-feature/build"
    end,
    'overloaded function "atomicAdd" matches the argument list',
  },
  {
    function(hit)
      local year = hit.before:match "valuec%+%+(%d%d)$"
      return year
        and {
          causes = "compile-failed/dialect",
          needs = { cuda = ({ ["17"] = ">=11", ["20"] = ">=12" })[year] },
        }
    end,
    "is not defined for option 'std'",
  },
  {
    function(hit)
      local field = hit.before:match ":([%w_]+):$" or hit.after:gsub("^named", "")
      return lists.find(old_fields, function(old)
        return field:sub(1, #old) == old
      end) and OLD_FIELD
    end,
    "cudaDeviceProp has no member",
    "is not a member of 'cudaDeviceProp'",
  },
  {
    function(hit)
      return hit.before:find "thcatomics%.cuh"
        and { causes = "compile-failed/torch7", needs = { cuda = "<=9.2" } }
    end,
    'function "atomicAdd(__half *, __half)" has already been defined',
    "cannot overload functions distinguished by return type alone",
  },
  { OLD_TEXTURE, "error: texture is not a template" },
  {
    "relocatable-code",
    "Unresolved extern function",
    "undefined reference to `__cudaRegisterLinkedBinary",
    "unresolved external symbol __cudaRegisterLinkedBinary",
    "nvlink error : Undefined reference to",
  },
  {
    "arch-list-invalid",
    "Unknown arch name",
    "Option '--generate-code arch=",
    "Incompatible code generation requested",
    "Bad value for option 'generate-code'",
  },
  { "compile-failed/removed", "without '.sync' is not supported" },
  {
    "arch-list-invalid/low gpu-lacks-feature/build",
    "requires .target sm_",
    "not supported on .target",
    "only supported for sm_",
    "requires a compute capability of at least",
  },
  {
    function(hit)
      local is_driver = hit.before:sub(-80):find "ptxasapplicationptxinput"
      return hit.after:find "^[%d.]+;currentversion"
        and (is_driver and "ptx-too-new" or "toolkit-ambiguous ptx-too-new")
    end,
    "Unsupported .version",
  },
  {
    "toolkit-ambiguous",
    "newer than toolkit",
    "is incompatible with target ABI version",

    "FindCUDA says CUDA version is",
    "Found two conflicting CUDA installs",
  },
  {
    "headers-mixed",
    "CUDA compiler and CUDA toolkit headers are incompatible",
    "The version of CUB in your include path is not compatible",
  },
  { "build-tool-too-old", 'requires the language dialect "CUDA' },
  {
    "launch-limit",
    "uses too much shared data",
    "uses too much local data",
    "uses too much global constant data",
    "Formal parameter space overflowed",
  },
  {
    "nvrtc-builtins-missing",
    "failed to open libnvrtc-builtins",
    "failed to open nvrtc-builtins",
    "failed to load builtins",
  },

  {
    function(hit)
      return too_new("gcc", hit.after:match "^gccversionslaterthan(%d+%.?%d*)are")
    end,
    "unsupported GNU version!",
  },
  {
    function(hit)
      local bound = hit.after:match "^clangversionmustbelessthan(%d%d?)and"
      return too_new("clang", bound and ("%d"):format(bound - 1))
    end,
    "unsupported clang version!",
  },
  {
    {
      causes = "host-compiler-unsupported",
      summary = "The toolkit does not take this MSVC. From 17.10, Visual Studio 2022 needs CUDA 12.4, whatever the message says of years.",
      fixes = {
        {
          summary = "Install an older MSVC toolset beside it, and build from vcvarsall.bat with -vcvars_ver.",
          cost = "package",
        },
        { summary = "Use a newer toolkit.", cost = "toolkit" },
      },
    },
    "unsupported Microsoft Visual Studio version",
  },
  {
    "host-compiler-unsupported",
    "of the host compiler is not supported",
    "Host compiler targets unsupported OS",
    "is greater than the maximum required version by CUDA",
    "is less than the minimum required version by CUDA",
    "unsupported ICC configuration",
    "cannot find a supported version of Microsoft Visual Studio",
    "libc++ is not supported on x86 system",
  },
  {
    {
      causes = "host-compiler-unsupported toolchain-known-bad",
      summary = "nvcc was given a cl.exe for 32-bit x86, or one that is too new for it.",
      fixes = {
        {
          summary = "Build from Visual Studio's x64 prompt, with a toolset that the toolkit takes.",
          cost = "setting",
        },
      },
    },
    "'cudafe++' died with status 0xC0000005",
  },
  {
    "host-compiler-missing",
    "Cannot find compiler 'cl.exe' in PATH",
    "Failed to preprocess host compiler properties",
    "cannot execute 'cc1plus'",
    "Microsoft Visual Studio configuration file 'vcvars",
    "error trying to exec 'cc1plus'",
    "Could not set up the environment for Microsoft Visual Studio",
  },
  {
    function(hit)
      local release = hit.after:match "^(%d+%.%d+)" or "a later release"
      return known_bad(
        ("Microsoft's standard library refuses toolkits before CUDA %s."):format(release),
        ("Use CUDA %s or later, or an older MSVC toolset. -allow-unsupported-compiler does not help."):format(
          release
        )
      )
    end,
    "Unexpected compiler version, expected CUDA",
  },

  {
    known_bad(
      "nvcc 11.4 and 11.5 fail on glibc's headers with gcc 11.",
      "Name g++-10 as the host compiler, or use CUDA 11.6 or later."
    ),
    'attribute "__malloc__" does not take arguments',
    "attribute malloc does not take arguments",
  },

  {
    function(hit)
      local lacks_gcc = hit.before:find "%f[%a]gcc$" and hit.after:find "^nvccfatal"
      return lacks_gcc and "host-compiler-missing" or hit.before:find "nvcc$" and "no-toolkit"
    end,
    ": No such file or directory",
  },
  {
    function(hit)
      local name = hit.before:match "cuda::([%w_]+)$"
      local component = name and core.component((name:gsub("_static$", "")))
      return name and { causes = "toolkit-incomplete", needs = { component = component and component.name } }
    end,
    "but the target was not found",
  },
  {
    "toolkit-incomplete",
    "cicc: not found",
    "Failed to find nvToolsExt",
    "cicc: command not found",
    "ptxas: not found",
    "Path to libdevice library not specified",
  },
  { "toolkit-incomplete libdevice-not-found host-compiler-unsupported", "cannot find libdevice for" },
  {
    "toolkit-incomplete/toolset",
    "No CUDA toolset found",
    "The CUDA Toolkit directory '' does not exist",
  },
  {
    function(hit)
      -- The path alone starts each of MSBuild's lines about a .cu file.
      return hit.after:find "^[%d.]+%l+wasnotfound" and "toolkit-incomplete/toolset"
    end,
    "BuildCustomizations\\CUDA",
  },
  {
    function(hit)
      local how, version = hit.after:match "^[%d.]+,butrequiredis(%l+)([%d.]*%d)"
      local range = version and (how == "atleast" and ">=" or "") .. version:match "^%d+%.?%d*"
      return { causes = "toolkit-ambiguous/unsuitable", survivable = true, needs = { cuda = range } }
    end,
    "Could NOT find CUDA: Found unsuitable version",
    "Could NOT find CUDAToolkit: Found unsuitable version",
  },
  {
    function(hit)
      return hit.before:find "cmake_cuda_compiler:[^:]*:?[^:]*$" and "no-toolkit"
    end,
    "is not a full path",
  },
  {
    function(hit)
      return hit.after:find "^missing:[^)]*%)%(found"
        and not hit.after:find "^[^)]*nvcc"
        and "toolkit-incomplete"
    end,
    "Could NOT find CUDA (",
    "Could NOT find CUDAToolkit (",
  },
  {
    { causes = "no-toolkit", survivable = true }, -- many projects then build for the CPU
    "No CMAKE_CUDA_COMPILER could be found",
    "uses CUDA but I cannot find the CUDA libraries",
    "CUDA_HOME does not exist",
    "command not found: nvcc",
    "Failed to find nvcc",
    "Could not find nvcc",
    "Could NOT find CUDA (",
    "Could NOT find CUDAToolkit (",
    "Specify CUDA_TOOLKIT_ROOT_DIR",
    "CUDA_TOOLKIT_ROOT_DIR not found or specified",
    "nvcc: command not found",
    "nvcc: not found",
    "'nvcc' is not recognized",
    "Command 'nvcc' not found",
    "CUDA_HOME environment variable is not set",
    "CUDA Toolkit not found",
    "cannot find CUDA installation",
    "/bin/nvcc' No such file",
  },
  {
    function(hit)
      return hit.right:find "^ ?['\"][^'\"]*nvcc['\"]" and "no-toolkit"
    end,
    "No such file or directory:",
  },
  {
    function(hit)
      return unfound_by_cmake(hit.after)
    end,
    "set and tested correctly in the CMake files:",
  },
  {
    { causes = "host-compiler-unsupported no-toolkit toolchain-known-bad", vague = true },
    "The CUDA compiler identification is unknown",
    'CUDA compiler identification source file "CMakeCUDACompilerId.cu" failed',
    "Failed to detect a default CUDA architecture",
  },
  {
    -- This message has too many causes to name an error, unless the facts decide.
    {
      causes = "host-compiler-unsupported toolchain-known-bad toolkit-incomplete",
      vague = true,
      weak = true,
    },
    "CMakeTestCUDACompiler.cmake:",
  },
  {
    function(hit)
      return hit.after:find "^_?cmake_cuda_" and "no-toolkit"
    end,
    "Missing variable is:",
  },
  {
    function(hit)
      return { causes = "arch-list-invalid/cmake", weak = hit.before:find "cmp0104" ~= nil } -- then it is a policy's warning
    end,
    "CUDA_ARCHITECTURES is empty for target",
  },
  {
    "arch-list-invalid/cmake",
    "CMAKE_CUDA_ARCHITECTURES must be non-empty",
    "CMAKE_CUDA_ARCHITECTURES must be valid",
    'CUDA_ARCHITECTURES is set to "native", but no',
  },
  {
    function(hit)
      return hit.before:find "cmake_cuda_architectures:" and "arch-list-invalid/cmake"
    end,
    "is not one of the following",
  },
  {
    function(hit)
      local is_real = core.capability(hit.after:match "^%d+%.%d" or "")
      return {
        causes = is_real and "arch-list-invalid arch-too-new" or "arch-list-invalid",
        summary = "PyTorch's extension builder does not know that architecture. It is older than the GPU, or the list has a mistake.",
        fixes = {
          {
            summary = "Upgrade PyTorch, or set TORCH_CUDA_ARCH_LIST to an older capability with +PTX.",
            cost = "setting",
          },
        },
      }
    end,
    "Unknown CUDA arch (",
  },
  { "arch-list-invalid", "Unknown CUDA Architecture Name", "arch_list[-1] += '+PTX'" },
}

return lists.join(rows, lists.filter_map(compiler_errors.wordings, row_for))
