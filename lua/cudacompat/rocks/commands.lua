-- The commands that compile and link one module of a rock, as lists of words.
local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local cuda_packages = require "cudacompat.packaging.cuda_packages"
local lists = require "cudacompat.base.lists"

local commands = {}

---@class cudacompat.RockModule
---@field sources string[]
---@field libraries? string[]
---@field incdirs? string[]
---@field libdirs? string[]
---@field defines? string[]
---@field rdc? boolean

commands.module = {
  sources = "texts",
  libraries = "texts",
  incdirs = "texts",
  libdirs = "texts",
  defines = "texts",
  rdc = "boolean",
}

---@param prefix string
---@param items string[]?
---@return string[]
local function prefixed(prefix, items)
  return lists.map(items, function(item)
    return prefix .. item
  end)
end

---@param path string
---@return string
local function folder_of(path)
  return path:match "^(.*)/"
end

---@param source string
---@return boolean
local function is_cxx(source)
  return lists.position({ "cc", "cpp", "cxx", "c++", "C" }, source:match "[^.]*$") ~= nil
end

---@param toolkit cudacompat.Toolkit
---@param file string
---@return string? path of a file for the linker alone, which discovery leaves out
local function link_time_file(toolkit, file)
  local roots = lists.present(
    toolkit.components.cudart and folder_of(toolkit.components.cudart.path),
    toolkit.root .. "/lib64",
    toolkit.root .. "/lib",
    folder_of(folder_of(toolkit.components.headers.path)) .. "/lib"
  )
  return lists.find(
    lists.map(roots, function(root)
      return root .. "/" .. file
    end),
    core.file_kind
  )
end

---A library of CUDA's is linked by its path, from the toolkit that compiles; the driver by its stub, with no run path.
---@param name string
---@param toolkit cudacompat.Toolkit?
---@return string[]? arguments
---@return string? problem
local function library_arguments(name, toolkit)
  local component = core.component("lib" .. name .. ".so")
  if not component then
    return { "-l" .. name }
  elseif not toolkit then
    return {}
  end
  local is_driver = component.kind == "driver"
  local path = is_driver
      and (link_time_file(toolkit, ("stubs/lib%s.so"):format(component.file)) or (cuda.find(
        name,
        { policy = false }
      ) or {}).path)
    or not is_driver and (toolkit.components[component.name] or {}).path
  if not path then
    local command = cuda_packages.command(toolkit, component.name)
    return nil,
      ("CUDA %s in %s has no %s%s"):format(
        toolkit.version,
        toolkit.root,
        name,
        command and "; install it with: " .. command or ""
      )
  end
  return lists.join({ path }, not is_driver and { "-Xlinker", "-rpath", "-Xlinker", folder_of(path) })
end

---@class cudacompat.RockBuild
---@field plan? cudacompat.RockPlan none for a build without CUDA
---@field settings cudacompat.RockSettings
---@field variables table<string, string> LuaRocks'

---@param build cudacompat.RockBuild
---@return string[]
local function nvcc_of(build)
  local toolchain = build.plan.toolchain
  return lists.join(
    { toolchain.toolkit.components.nvcc.path },
    toolchain.replaced and { "-ccbin", toolchain.compiler.path },
    build.plan.targets:args(),
    { "-Wno-deprecated-gpu-targets", "-Xcompiler", "-fPIC" }
  )
end

---@param module cudacompat.RockModule
---@param build cudacompat.RockBuild
---@param output string the shared library; its objects go beside it
---@return string[][]? commands none if it has only CUDA sources and there is no CUDA
---@return string? problem
function commands.of(module, build, output)
  local variables, toolkit = build.variables, build.plan and build.plan.toolchain.toolkit
  local shared = lists.join(
    { "-I" .. variables.LUA_INCDIR },
    prefixed("-I", module.incdirs),
    prefixed("-D", module.defines),
    toolkit and { "-DCUDACOMPAT_HAVE_CUDA=1" }
  )
  local headers = toolkit
    and { "-isystem", toolkit.components.headers.path:gsub("/cuda_runtime%.h$", "") .. "" }
  local standard = build.settings.std and "-std=" .. build.settings.std
  local steps, objects, kernels = {}, {}, {}
  for index, source in ipairs(module.sources) do
    local object = ("%s.%d.o"):format(output, index)
    local compiler = not source:find "%.cu$"
        and lists.join(
          lists.words(variables.CC),
          lists.words(variables.CFLAGS),
          { "-fPIC" },
          headers,
          is_cxx(source) and { standard }
        )
      or toolkit
        and lists.join(
          nvcc_of(build),
          { "-O2" },
          lists.present(standard, module.rdc and "-rdc=true"),
          build.settings.flags
        )
    if compiler then
      steps[#steps + 1], objects[#objects + 1] =
        lists.join(compiler, shared, { "-c", source:find "^%-" and "./" .. source or source, "-o", object }),
        object
      kernels[#kernels + 1] = source:find "%.cu$" and object
    end
  end
  if module.rdc and kernels[1] then
    objects[#objects + 1] = output .. ".link.o"
    steps[#steps + 1] = lists.join(nvcc_of(build), { "-dlink" }, kernels, { "-o", objects[#objects] })
  end
  local libraries = prefixed("-L", module.libdirs)
  local runtime = toolkit
    and not lists.position(module.libraries, "cudart")
    and link_time_file(toolkit, "libcudart_static.a")
  for _, name in ipairs(lists.unique(lists.join(module.libraries, toolkit and not runtime and { "cudart" }))) do
    local arguments, problem = library_arguments(name, toolkit)
    if not arguments then
      return nil, problem
    end
    libraries = lists.join(libraries, arguments)
  end
  -- The compiler that nvcc ran knows the C++ library that goes with its objects.
  local linker = kernels[1] and { (build.plan.toolchain.compiler or {}).path or "c++" }
    or lists.words(variables.LD)
  local of_cuda = toolkit
    and lists.present(
      module.rdc and link_time_file(toolkit, "libcudadevrt.a"),
      runtime,
      "-lstdc++",
      "-lm",
      "-ldl",
      "-lrt",
      "-pthread"
    )
  steps[#steps + 1] = objects[1]
    and lists.join(
      linker,
      { "-shared", "-o", output },
      objects,
      libraries,
      of_cuda or lists.find(module.sources, is_cxx) and { "-lstdc++", "-lm" }
    )
  return steps
end

return commands
