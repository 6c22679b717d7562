-- Commands that would get a failed build through on this machine.
local core = require "cudacompat.base.core"
local env = require "cudacompat.toolchain.env"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local supplies = require "cudacompat.discover.supplies"
local toolchain_choice = require "cudacompat.toolchain.toolchain_choice"
local user_installs = require "cudacompat.fixes.user_installs"

local cures = {}

---The target may be the user's own choice, which `env` replaces, and not the source's.
---@param target string?
---@return boolean
local function is_in_variables(target)
  return lists.any(target and { "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "NVCCFLAGS" }, function(name)
    return (os.getenv(name) or ""):gsub("%.", ""):find("%f[%d]" .. target .. "%f[%D]")
  end)
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@return boolean
local function has_settings_already(snapshot, toolkit)
  local variables = env.of_tool(
    maps.merged(snapshot, { toolkits = lists.unique(lists.join({ toolkit }, snapshot.toolkits)) }),
    "all",
    {}
  )
  return not lists.any(maps.sorted_keys(variables), function(name)
    return variables and os.getenv(name) ~= variables[name]
  end)
end

---@param snapshot cudacompat.Snapshot
---@param needs cudacompat.Lack
---@return cudacompat.Fix? fix
---@return cudacompat.StoredToolkit? toolkit that suits, if one is installed
local function toolchain_for(snapshot, needs)
  local range = not is_in_variables(needs.target) and needs.cuda or nil
  local with_gpus = maps.merged(snapshot, {
    frameworks = lists.filter(snapshot.frameworks, function(framework)
      return framework.build ~= "cpu"
    end),
  })
  local request = maps.merged(env.request(with_gpus, "all", range), { libraries = { needs.component } })
  local chosen = toolchain_choice.choose(with_gpus, request)
  if not chosen then
    local fix = toolchain_choice.to_install(with_gpus, request)
    local root = range
      and fix
      and not fix.packages
      and user_installs.folder(snapshot, "cuda-" .. facts.release(fix.toolkit.new.version))
    return fix
      and maps.merged(
        fix,
        { sh = user_installs.settings(snapshot, range and fix.toolkit.new.root or root or nil) }
      )
  end
  local toolkit = chosen.toolkit
  local settings = user_installs.settings(snapshot, range and toolkit.root)
  if needs.component and not lists.position(supplies.names(toolkit, snapshot.toolkits), needs.component) then
    local fix =
      user_installs.libraries(snapshot, facts.release(toolkit.version) or "", { needs.component }, true)
    return fix and maps.merged(fix, { sh = settings })
  end
  local summary = ("Give this shell the settings for %s%s."):format(
    facts.toolkit_label(toolkit),
    chosen.replaced and " and " .. facts.compiler_label(chosen.compiler --[[@as cudacompat.Compiler]]) or ""
  )
  local is_other = range and toolkit ~= facts.build_toolkit(snapshot)
  return (is_other or not has_settings_already(with_gpus, toolkit)) and {
    summary = summary,
    cost = "setting",
    sh = settings,
  } or nil,
    toolkit
end

---@param leads cudacompat.Leads
---@param command string[]?
---@return string? path of the cache in which CMake keeps the compiler of its first run
local function cmake_cache(leads, command)
  local option = lists.position(command, "-B") or lists.position(command, "--build")
  local folder = leads.cmake_build or command and option and command[option + 1]
  return folder and core.file_kind(folder .. "/CMakeCache.txt") == "file" and folder .. "/CMakeCache.txt"
    or nil
end

---@param snapshot cudacompat.Snapshot this machine
---@param needs cudacompat.Lack
---@param leads cudacompat.Leads
---@param command? string[] that failed
---@return cudacompat.Fix?
function cures.for_build(snapshot, needs, leads, command)
  if facts.os(snapshot) ~= "linux" then
    return nil
  end
  local fix, toolkit = toolchain_for(snapshot, needs)
  local cache = cmake_cache(leads, command)
  local is_stale = cache
    and toolkit
    and not lists.any(core.nvcc_choices(cache), function(pick)
      return pick.via == cache and pick.real_path == core.real_path(toolkit.components.nvcc.path)
    end)
  if not (cache and fix or is_stale) then
    return fix
  end
  return maps.merged({ cost = "setting" }, fix, {
    summary = (fix and fix.summary .. " " or "")
      .. "Set CMake's cache aside, which keeps what its first run found, and configure again.",
    steps = lists.join(fix and fix.steps, { { "mv", "--", cache, cache .. ".old" } }),
  })
end

return cures
