-- What the settings of a tool or a framework are made from: the toolchain that was chosen, and this process's variables.
local active_policy = require "cudacompat.policy.active_policy"
local commands = require "cudacompat.fixes.commands"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local flags = require "cudacompat.toolchain.flags"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"
local maps = require "cudacompat.base.maps"
local nvcc_flags = require "cudacompat.model.nvcc_flags"
local paths = require "cudacompat.base.paths"
local search_settings = require "cudacompat.toolchain.search_settings"
local shell = require "cudacompat.base.shell"
local supplies = require "cudacompat.discover.supplies"
local xla = require "cudacompat.model.xla"

local env_cases = {}

---How one tool is set up: the part of a toolkit that it needs, and its variables.
---@alias cudacompat.ToolSettings { component: string, variables: fun(case: cudacompat.EnvCase): table<string, any> }

---@class cudacompat.EnvCase
---@field toolkit cudacompat.StoredToolkit
---@field root string the toolkit's
---@field notes string[]
---@field keeps_targets? boolean the user's own stay, if the toolkit has them
---@field package snapshot cudacompat.Snapshot
---@field package chosen cudacompat.Toolchain
---@field package options cudacompat.EnvOptions
local Case = {}
Case.__index = Case

local target_variables = { cmake = "CUDAARCHS", torch = "TORCH_CUDA_ARCH_LIST" }

local loaded_by_frameworks =
  { "cudart", "cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nvrtc", "nvjitlink" }

local prepended = search_settings.prepended

---@return string? value for PATH, unless it already leads to this nvcc
function Case:path()
  local nvcc, first = self.toolkit.components.nvcc.path, (self.snapshot.picks or {})[1] or {}
  local is_first = first.tool == "PATH" and first.real_path == core.real_path(nvcc)
  return not is_first and paths.is_listable(nvcc) and prepended("PATH", { paths.folder(nvcc) }) or nil
end

---@return table<string, string> variables that lead the loader to the toolkit's libraries
function Case:library_path()
  local toolkit = self.toolkit
  local cudnn = lists.find(facts.toolkits_in_use(self.snapshot), function(other)
    return other.components.cudnn
      and not toolkit.components.cudnn
      and core.satisfies(toolkit.version, (other.version or "0"):match "^%d+")
  end)
  local components = maps.merged(toolkit.components, { cudnn = cudnn and cudnn.components.cudnn })
  local folders = lists.filter_map(toolkit.origin ~= "distro" and loaded_by_frameworks, function(name)
    local folder = components[name] and paths.folder(components[name].path)
    return paths.is_listable(folder) and folder
  end)
  return { [paths.library_variable()] = prepended(paths.library_variable(), folders) }
end

---@param is_for_any_build? boolean also for one that is told nothing of the toolkit
---@return table<string, string> variables that lead the compiler and the linker to what they would not find
function Case:search_paths(is_for_any_build)
  local found = supplies.of(self.toolkit, self.snapshot.toolkits)
  local is_wanted = core.os == "linux" and (found.is_needed or is_for_any_build)
  return is_wanted and search_settings.of(found, facts.release(self.toolkit.version) or "") or {}
end

---@return table<string, any> variables that point nvcc itself at the host compiler
function Case:nvcc_compiler()
  local chosen = self.chosen
  local fix = chosen.replaced and machine_fixes.use_compiler(self.snapshot, self.toolkit, chosen.compiler)
  if fix and fix.steps then
    table.insert(
      self.notes,
      "no variable chooses a toolset, so first run: " .. commands.line(self.snapshot, fix, "powershell")
    )
  end
  local variables = maps.copy(fix and fix.variables)
  for name, flag in pairs(fix and fix.additions or {}) do
    variables[name] = nvcc_flags.adding(os.getenv(name), flag)
  end
  return variables
end

---@return string? value for CUDAHOSTCXX
function Case:cmake_compiler()
  return (self.chosen.replaced or os.getenv "CUDAHOSTCXX") and (self.chosen.compiler or {}).path or nil
end

---For tools that hand nvcc the compiler in CC.
---@return table<string, string>
function Case:c_compilers()
  local cxx = self.chosen.replaced and self.chosen.compiler.path
  local cc = cxx and cxx:gsub("clang%+%+([^/]*)$", "clang%1"):gsub("g%+%+([^/]*)$", "gcc%1")
  return { CXX = cxx or nil, CC = cc and core.file_kind(cc) and cc or nil }
end

---@return table<string, string>
function Case:xla_flags()
  local folder, link = xla.data_folder(self.toolkit)
  if link then
    table.insert(
      self.notes,
      "XLA looks for libdevice only under nvvm/libdevice, so run this once: " .. shell.sequence(link)
    )
  end
  return { XLA_FLAGS = folder and xla.flags(os.getenv "XLA_FLAGS", folder) }
end

---@param format string one of those of `cuda.flags`
---@return string?
function Case:targets(format)
  local request = {
    toolkit = self.root,
    driver = facts.ceiling(self.snapshot),
    format = format,
    policy = self.options.policy,
  }
  local gpus = lists.filter_map(facts.gpus(self.snapshot), function(gpu)
    return gpu.capability
  end)
  local policy, note = active_policy.load(self.options.policy), nil
  local names_gpus = (self.options.gpus or {})[1]
  local own = self.keeps_targets and not names_gpus and os.getenv(target_variables[format] or "")
  if own and flags.plan(maps.merged(request, { arch = own, from = format })) then
    return own
  elseif policy and policy:setting "arch" and not names_gpus then
    request.arch, request.adapt = policy:setting "arch", true
    note = "the targets are from " .. policy:where "arch"
  elseif gpus[1] then
    request.gpus = gpus
  else
    local absence = facts.why_unlisted(self.snapshot) or "there is no GPU here"
    request.arch, note = "all-major", absence .. " and none was named, so the targets are all-major"
  end
  local plan, message = flags.plan(request)
  local text
  if plan then
    text, message = plan:format()
  end
  self.notes = lists.unique(lists.join(self.notes, { message or note }))
  return text
end

---@param snapshot cudacompat.Snapshot
---@param chosen cudacompat.Toolchain
---@param options cudacompat.EnvOptions
---@return cudacompat.EnvCase
function env_cases.new(snapshot, chosen, options)
  local case = {
    toolkit = chosen.toolkit,
    root = chosen.toolkit.root,
    notes = lists.join({ "for " .. facts.toolkit_label(chosen.toolkit) }, chosen.notes),
    snapshot = snapshot,
    chosen = chosen,
    options = options,
  }
  return (setmetatable(case, Case))
end

return env_cases
