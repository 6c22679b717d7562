-- LuaRocks' backend for build.type = "cuda". docs/hosts.md is its manual.
require("cudacompat.base.search_paths").leave_out_current_folder()

local arguments = require "cudacompat.base.arguments"
local commands = require "cudacompat.rocks.commands"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local files = require "cudacompat.base.files"
local fs = require "luarocks.fs"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local nvcc_flags = require "cudacompat.model.nvcc_flags"
local old_find_cuda = require "cudacompat.toolchain.old_find_cuda"
local path = require "luarocks.path"
local paths = require "cudacompat.base.paths"
local plans = require "cudacompat.rocks.plans"
local shell = require "cudacompat.base.shell"
local util = require "luarocks.util"

local backend = {}

---@return boolean
local function uses_old_find_cuda()
  local folder = fs.current_dir()
  return lists.any(
    lists.join((core.walk(folder, "CMakeLists.txt")), (core.walk(folder, "*.cmake"))),
    function(file)
      local text = core.lower(files.read(file, 1) or "")
      return text:find "cuda_select_nvcc_arch_flags" or text:find "find_package%s*%(%s*cuda[%s)]"
    end
  )
end

---What a wrapped build gets: in its environment, and as $(NAME) in the rockspec.
---@param plan cudacompat.RockPlan
---@param own_flags string? NVCCFLAGS from LuaRocks' command line
---@return table<string, string>
local function variables_of(plan, own_flags)
  local toolchain = plan.toolchain
  local root, nvcc = toolchain.toolkit.root, toolchain.toolkit.components.nvcc.path
  local host = toolchain.replaced and toolchain.compiler.path or nil
  local list = plan.targets:format "torch"
  local flags = lists.join(plan.targets:args(), lists.present(host and "-ccbin=" .. shell.quote(host)))
  return {
    CUDA_DIR = root,
    CUDA_HOME = root,
    CUDA_PATH = root,
    CUDA_BIN_PATH = root,
    CUDAToolkit_ROOT = root,
    CUDA_INCDIR = toolchain.toolkit.components.headers.path:gsub("/cuda_runtime%.h$", "") .. "",
    CUDA_LIBDIR = toolchain.toolkit.components.cudart
      and toolchain.toolkit.components.cudart.path:match "^(.*)/",
    NVCC = nvcc,
    CUDACXX = nvcc,
    CUDA_NVCC_EXECUTABLE = nvcc,
    CUDAHOSTCXX = host,
    NVCCFLAGS = nvcc_flags.with_targets(own_flags or os.getenv "NVCCFLAGS", table.concat(flags, " ")),
    CUDAARCHS = plan.targets:format "cmake",
    TORCH_CUDA_ARCH_LIST = list and uses_old_find_cuda() and old_find_cuda.list(list) or list,
  }
end

---LuaRocks builds several rocks in one process, so the variables are put back.
---@param variables table<string, string>
---@param work fun(): boolean?, string?
---@return boolean? done
---@return string? problem
local function with_environment(variables, work)
  local old = {}
  for name, value in pairs(variables) do
    old[name] = os.getenv(name)
    core.set_variable(name, value)
  end
  local done, problem = work()
  for name in pairs(variables) do
    core.set_variable(name, old[name])
  end
  return done, problem
end

---@param rockspec table
---@param plan cudacompat.RockPlan?
---@param no_install boolean?
---@return boolean? done
---@return string? problem
local function build_wrapped(rockspec, plan, no_install)
  local variables = maps.merged(
    plan and variables_of(plan, rockspec.variables.NVCCFLAGS),
    { CUDACOMPAT_HAVE_CUDA = plan and "1" or "0" }
  )
  for name, value in pairs(variables) do
    rockspec.variables[name] = value
  end
  if plan and rockspec.build.cuda.wrap == "cmake" then -- a cache from an earlier build would outrank the environment
    rockspec.build.variables =
      maps.merged({ CMAKE_CUDA_ARCHITECTURES = variables.CUDAARCHS }, rockspec.build.variables)
  end
  return with_environment(variables, function()
    return require("luarocks.build." .. rockspec.build.cuda.wrap).run(rockspec, no_install)
  end)
end

---@param file string
---@param destination string
---@param permissions string
---@return boolean? done
---@return string? problem
local function place(file, destination, permissions)
  local made, problem = fs.make_dir(destination:match "^(.*)/")
  if not made then
    return nil, problem
  end
  return fs.copy(file, destination, permissions)
end

---@param name string
---@param described any a module as the rockspec has it
---@param variables table<string, string>
---@return cudacompat.RockModule
local function module_of(name, described, variables)
  arguments.check("rockspec", "the module " .. name, described, "text|table")
  local module = maps.copy(type(described) == "string" and { described } or described)
  module.sources = module.sources or module[1] and lists.join(module)
  for index = #module, 1, -1 do
    module[index] = nil
  end
  for key, value in pairs(module) do
    module[key] = type(value) == "string" and { value } or value
  end
  arguments.options("rockspec", module, commands.module)
  arguments.check("rockspec", "the sources of " .. name, module.sources, "texts")
  for key, value in pairs(module) do
    if type(value) == "table" then
      module[key] = lists.join(value)
      util.variable_substitutions(module[key], variables)
    end
  end
  return module
end

---@param name string
---@param module cudacompat.RockModule
---@param build cudacompat.RockBuild
---@param folders { work: string, lib: string }
---@return boolean? done
---@return string? problem
local function build_module(name, module, build, folders)
  local output = ("%s/%s.so"):format(folders.work, name)
  local steps, problem = commands.of(module, build, output)
  if not steps then
    return nil, problem
  elseif not steps[1] then
    util.printout(("%s has only CUDA sources, and is left out."):format(name))
    return true
  end
  for _, words in ipairs(steps) do
    util.printout(shell.command(words))
    if not fs.execute_string(shell.command(words)) then
      return nil, ("Failed building %s. `cudacompat explain` reads such a log."):format(name)
    end
  end
  return place(output, ("%s/%s.so"):format(folders.lib, (name:gsub("%.", "/"))), "exec")
end

---@param rockspec table
---@param build cudacompat.RockBuild
---@param no_install boolean?
---@return boolean? done
---@return string? problem
local function build_modules(rockspec, build, no_install)
  local modules, variables = rockspec.build.modules, rockspec.variables
  arguments.check("rockspec", "build.modules", modules, "table")
  local folders = {
    work = assert(fs.make_temp_dir "cuda"),
    lib = no_install and fs.current_dir() or path.lib_dir(rockspec.name, rockspec.version),
  }
  util.schedule_function(fs.delete, folders.work)
  for _, name in ipairs(maps.sorted_keys(modules)) do
    local done, problem, source = true, nil, modules[name] ---@type boolean?, string?, any
    if type(source) ~= "string" or not source:find "%.lua$" then
      done, problem = build_module(name, module_of(name, source, variables), build, folders)
    elseif not no_install then
      local is_folder = paths.name(source) == "init.lua" and not name:find "%.init$"
      done, problem = place(
        source,
        ("%s/%s%s.lua"):format(
          path.lua_dir(rockspec.name, rockspec.version),
          name:gsub("%.", "/"),
          is_folder and "/init" or ""
        ),
        "read"
      )
    end
    if not done then
      return nil, problem
    end
  end
  return true
end

---A wrapped build may get other targets than the plan's: the rockspec's own for CMake, or what old FindCUDA can read.
---@param rockspec table
---@param plan cudacompat.RockPlan
---@return string
local function announcement(rockspec, plan)
  local wrap, targets, source =
    rockspec.build.cuda and rockspec.build.cuda.wrap, plan.targets:format "cmake", plan.source
  local own = wrap == "cmake" and (rockspec.build.variables or {}).CMAKE_CUDA_ARCHITECTURES
  local list = wrap and plan.targets:format "torch"
  if own and not own:find "%$%(" then
    targets, source = own, "the rockspec's CMAKE_CUDA_ARCHITECTURES"
  elseif list and old_find_cuda.list(list) ~= list and uses_old_find_cuda() then
    targets, source =
      old_find_cuda.list(list), "what CMake's FindCUDA can read" .. (source and " of " .. source or "")
  end
  return ("building with %s for %s%s"):format(
    facts.toolkit_label(plan.toolchain.toolkit),
    targets,
    source and ", from " .. source or ""
  )
end

---@param rockspec table
---@param no_install boolean?
---@return boolean? done
---@return string? problem
local function run(rockspec, no_install)
  local settings = arguments.options("rockspec", rockspec.build.cuda, plans.settings)
  local plan, message, code = plans.make(settings, rockspec.variables)
  if
    not plan
    and not (
      settings.optional
      and code ~= "policy-failed"
      and code ~= "bad-input"
      and code ~= "arch-list-invalid"
    )
  then
    return nil, ("%s [%s]"):format(message, code)
  end
  local first = plan and announcement(rockspec, plan) or "building without CUDA, since " .. message
  for _, note in ipairs(lists.join({ first }, plan and plan.notes)) do
    util.printout("cudacompat: " .. note)
  end
  return with_environment(plan and plan.env or {}, function()
    if settings.wrap then
      return build_wrapped(rockspec, plan, no_install)
    end
    return build_modules(
      rockspec,
      { plan = plan, settings = settings, variables = rockspec.variables },
      no_install
    )
  end)
end

---@param rockspec table
---@param no_install boolean?
---@return boolean? done
---@return string? problem
function backend.run(rockspec, no_install)
  local survived, done, problem = pcall(run, rockspec, no_install)
  if survived then
    return done, problem
  end
  return nil, "In the rockspec: " .. (arguments.refusal(done) or error(done, 0))
end

return backend
