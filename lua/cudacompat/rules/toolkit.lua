-- Rules on the toolkits themselves: whether they are whole, and which one a build would get.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local installs = require "cudacompat.frameworks.installs"
local library_fixes = require "cudacompat.fixes.library_fixes"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"
local shell = require "cudacompat.base.shell"
local user_installs = require "cudacompat.fixes.user_installs"

---@param snapshot cudacompat.Snapshot
---@return { source: string, path: string }? choice that the caller named, and that holds no CUDA
local function named_choice(snapshot)
  return lists.find(snapshot.empty_choices, function(choice)
    return choice.source == "env" or choice.source == "toolkit"
  end)
end

---@type cudacompat.Rule
local function empty_toolkit(snapshot, found)
  local named = named_choice(snapshot)
  if named and named.source == "toolkit" then
    found {
      code = "toolkit-incomplete",
      severity = "error",
      summary = ("There is no CUDA in %s."):format(named.path),
    }
  end
end

---@type cudacompat.Rule
local function absence(snapshot, found)
  local named = named_choice(snapshot)
  local has_cuda = facts.has_cuda_framework(snapshot) or facts.toolkits_in_use(snapshot)[1]
  if not has_cuda and not (named and named.source == "toolkit") then
    found {
      code = "no-toolkit",
      severity = "info",
      summary = named and ("The environment %s holds no CUDA libraries."):format(named.path)
        or "No CUDA toolkit is installed. Programs that bring their own CUDA need none.",
    }
  end
end

---@type cudacompat.Rule
local function stale_variables(snapshot, found)
  for _, choice in ipairs(snapshot.empty_choices) do
    if
      (choice.source == "CUDA_HOME" or choice.source == "CUDA_PATH")
      and facts.variable(snapshot, choice.source) == choice.path
    then
      found {
        code = "toolkit-incomplete",
        subject = choice.source,
        severity = "warning",
        summary = ("%s names %s, which holds no CUDA."):format(choice.source, choice.path),
        evidence = lists.present(
          choice.reason and ("%s: %s."):format(choice.path, choice.reason),
          "PyTorch's extension builder follows it without a look."
        ),
        fixes = function()
          return {
            { summary = "Unset it.", cost = "setting", variables = { [choice.source] = false }, edits = {} },
          }
        end,
      }
    end
  end
end

-- What a component cannot work without.
local needs = {
  { "nvcc", "headers", "toolkit-incomplete", "the runtime's headers (cuda_runtime.h)" },
  { "nvcc", "ptxas", "toolkit-incomplete", "ptxas" },
  { "nvcc", "cicc", "toolkit-incomplete", "its device compiler, cicc" },
  { "nvcc", "libdevice", "libdevice-not-found", "libdevice" },
  { "nvvm", "libdevice", "libdevice-not-found", "libdevice" },
}

---@type cudacompat.Rule
local function completeness(snapshot, found, question)
  local builds_matter = question.goal == "build" or not facts.has_cuda_framework(snapshot)
  for _, toolkit in ipairs(facts.toolkits_in_use(snapshot)) do
    local components = toolkit.components or {}
    -- Nix gives each component a folder of its own.
    for _, need in ipairs(toolkit.layout ~= "nix" and needs or {}) do
      local user, needed = need[1], need[2]
      if components[user] and not components[needed] and (user == "nvcc" or not components.nvcc) then
        local severity = "warning"
        if user == "nvcc" and builds_matter then
          severity = "error"
        elseif user == "nvcc" and toolkit.origin == "conda" or toolkit.origin == "distro" then
          severity = "info" -- conda brings a part of nvcc along with Triton
        end
        found {
          code = need[3],
          subject = needed,
          severity = severity,
          summary = ("%s has %s but not %s, so it cannot compile kernels."):format(
            facts.toolkit_label(toolkit),
            user,
            need[4]
          ),
          fixes = function()
            return { library_fixes.for_toolkit(snapshot, toolkit, needed) }
          end,
        }
      end
    end
  end
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param headers cudacompat.FoundHeader[] that the build would not get from it
---@return cudacompat.Fix?
local function supply(snapshot, toolkit, headers)
  local lacking = lists.unique(lists.filter_map(headers, function(header)
    local component = facts.component_with_header(header.name)
    return component and not lists.position(snapshot.build.supplied, component.name) and component.name
  end))
  ---@type cudacompat.Fix?
  local fix = { summary = "Lead the compiler to the copies that are installed.", cost = "setting" }
  if lacking[1] then
    fix = user_installs.libraries(snapshot, facts.release(toolkit.version) or "", lacking, true)
  end
  return fix
    and maps.merged(
      fix,
      { sh = user_installs.settings(snapshot), edits = { { path = { "build", "headers" } } } }
    )
end

---@type cudacompat.Rule
local function build_headers(snapshot, found)
  local toolkit = facts.build_toolkit(snapshot)
  local major = toolkit and facts.release(toolkit.version) and toolkit.version:match "^%d+"
  local headers = lists.filter(major and snapshot.build.headers, function(header)
    return not header.path or header.release and not core.satisfies(header.release, major)
  end)
  if not toolkit or not headers[1] then
    return
  end
  local foreign = lists.find(headers, function(header)
    return header.path
  end)
  local names = lists.map(headers, function(header)
    return header.name
  end)
  found {
    code = foreign and "headers-mixed" or "toolkit-incomplete",
    subject = "headers",
    severity = "error",
    summary = ("An extension includes %s, which a build with %s would %s."):format(
      table.concat(names, ", "),
      facts.toolkit_label(toolkit),
      foreign and ("take from CUDA %s in %s"):format(foreign.release, paths.folder(foreign.path))
        or "not find"
    ),
    fixes = function()
      return { supply(snapshot, toolkit, headers) }
    end,
  }
end

---@type cudacompat.Rule
local function damage(snapshot, found)
  for _, toolkit in ipairs(facts.toolkits_in_use(snapshot)) do
    for _, file in ipairs(toolkit.damaged or {}) do
      local component = core.component(paths.name(file.path)) or { name = paths.name(file.path) }
      -- The rule on packages knows whether a framework loads it.
      local is_recorded = facts.has_cuda_framework(snapshot)
        and installs.owner_of_damaged(snapshot.packages, file.path)
      local sound_copy = (toolkit.components or {})[component.name]
      found {
        code = "toolkit-incomplete",
        subject = file.path,
        -- A link left over from a package that was removed breaks nothing that is installed.
        severity = (sound_copy or is_recorded or facts.fault(file) == "dangling") and "warning" or "error",
        summary = ("%s %s."):format(file.path, file.problem),
        fixes = function()
          return { library_fixes.for_toolkit(snapshot, toolkit, component.name) }
        end,
      }
    end
  end
end

---@type cudacompat.Rule
local function ambiguity(snapshot, found)
  local distinct = lists.unique(snapshot.picks, function(choice)
    return choice.real_path or "none"
  end)
  if #distinct < 2 then
    return
  end
  local releases = lists.unique(distinct, function(choice)
    return facts.release(choice.version) or choice.real_path or "none"
  end)
  found {
    code = "toolkit-ambiguous",
    severity = #releases > 1 and "warning" or "info",
    summary = "Build tools would not all run the same nvcc.",
    evidence = lists.map(distinct, function(first)
      local tools = lists.filter_map(snapshot.picks, function(choice)
        local by = choice.via
          and choice.via ~= choice.tool
          and choice.tool ~= "CMakeCache.txt"
          and (" (by %s)"):format(choice.via)
        return choice.real_path == first.real_path and choice.tool .. (by or "") or nil
      end)
      local version = first.real_path and (first.version or "version unknown") or "which does not exist"
      return ("%s, %s: %s"):format(first.real_path or first.path, version, table.concat(tools, ", "))
    end),
    fixes = function()
      local choices = lists.filter_map(snapshot.toolkits, function(toolkit)
        return machine_fixes.use_toolkit(snapshot, toolkit)
      end)
      local cached = lists.find(snapshot.picks, function(choice)
        return choice.tool == "CMakeCache.txt" and choice.via
      end)
      return lists.join(
        choices,
        lists.present(cached and {
          summary = "Remove CMake's cache, which keeps the nvcc of its first run, and configure again.",
          cost = "setting",
          sh = shell.command { "rm", "--", cached.via },
          edits = {
            {
              path = { "picks" },
              value = lists.filter(snapshot.picks, function(choice)
                return choice ~= cached
              end),
            },
          },
        })
      )
    end,
  }
end

return {
  empty_toolkit = empty_toolkit,
  absence = absence,
  stale_variables = stale_variables,
  completeness = completeness,
  build_headers = build_headers,
  damage = damage,
  ambiguity = ambiguity,
}
