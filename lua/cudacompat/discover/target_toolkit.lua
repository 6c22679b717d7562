-- Decides which toolkit a set of flags is for.
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"

local choice = lazy "cudacompat.discover.choice"
local toolkits = lazy "cudacompat.discover.toolkits"

local target_toolkit = {}

---@class cudacompat.TargetToolkit
---@field release string
---@field hints? string[]
---@field notes string[]

-- Flags must suit the nvcc that will read them, which need not be the one that `find` prefers.
local tool_of_format = { nvcc = "PATH", cmake = "CMake", torch = "PyTorch" }

---@param version string
---@param hints? string[]
---@param notes string[]
---@return cudacompat.TargetToolkit? toolkit
---@return string? message
---@return string? code
local function of_version(version, hints, notes)
  local release, releases = version:match "^%d+%.%d+", core.releases()
  local oldest, newest = releases[1].version, releases[#releases].version
  if not release then
    return nil,
      ("CUDA %s is ambiguous, since targets differ within a major; give its minor too"):format(version),
      "bad-input"
  elseif
    lists.find(releases, function(known)
      return core.satisfies(release, known.version) and not known.driver_only
    end)
  then
    return { release = release, notes = notes }
  elseif core.satisfies(release, "<=" .. newest) then
    return nil,
      ("there is no CUDA %s toolkit among those from %s to %s"):format(release, oldest, newest),
      "bad-input"
  elseif hints and hints[1] then
    table.insert(
      notes,
      ("CUDA %s is newer than cudacompat's tables; its targets are read from its NVRTC"):format(release)
    )
    return { release = release, hints = hints, notes = notes }
  end
  local message =
    "CUDA %s is newer than cudacompat's tables (%s), so its targets are unknown; name an install of it that has NVRTC, or upgrade cudacompat"
  return nil, message:format(release, newest), "unknown"
end

---@param options cudacompat.FlagsOptions
---@return string? nvcc
local function nvcc_of_tool(options)
  local tool = not (options.toolkit or options.env) and tool_of_format[options.format or "nvcc"]
  local pick = lists.find(tool and core.nvcc_choices(), function(each)
    return each.tool == tool
  end)
  return pick and pick.real_path
end

---@param text string such as "12.4" or "cuda-12.4", or else a folder
---@return string? version
function target_toolkit.version_in(text)
  local version = core.lower(text):match "^%s*c?u?d?a?[ -]?v?(%d[%d.]*)%s*$"
  if not version or core.satisfies(version, "0") == nil then
    return nil
  end
  return (text:find "^%d" or not core.file_kind(text)) and version or nil
end

---@param options cudacompat.FlagsOptions
---@return cudacompat.TargetToolkit? toolkit
---@return string? message
---@return string? code
function target_toolkit.choose(options)
  local version = target_toolkit.version_in(options.toolkit or "")
  if version then
    return of_version(version, nil, {})
  end

  local named = options.toolkit or options.env
  local found, message, code =
    toolkits.survey { toolkit = options.toolkit or nvcc_of_tool(options), env = options.env }
  if not found then
    return nil, message, code
  end
  local all = found.toolkits
  -- NVRTC stands in for a missing nvcc, since it has the same targets.
  local names = options.format == "nvrtc" and { "nvrtc", "nvcc" } or { "nvcc", "nvrtc", "ptxas" }
  local best = choice.uses(choice.weigh(all, {
    judge = function(toolkit)
      local name = lists.find(names, function(each)
        return (toolkit.components[each] or {}).version
      end)
      return name and { name = name, components = toolkit.components }
    end,
    penalty = function(use)
      return lists.position(names, use.name) --[[@as integer]]
    end,
  }))[1]
  if best then
    local compiler, hints =
      best.components[best.name], toolkits.target_hints(best.components["nvrtc-builtins"])
    local note = not named and ("for %s %s at %s"):format(best.name, compiler.version, compiler.path)
    return of_version(compiler.version, hints, lists.present(note))
  elseif named and all[1] and all[1].version then
    return of_version(all[1].version, nil, {})
  end
  return nil,
    ("found no CUDA compiler%s; name a toolkit's version or folder"):format(named and " in " .. named or ""),
    "not-found"
end

return target_toolkit
