-- Asks Lmod for its modules, and works out which CUDA each one brings.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local module_names = require "cudacompat.jobs.module_names"
local paths = require "cudacompat.base.paths"
local shell = require "cudacompat.base.shell"
local toolkits = require "cudacompat.discover.toolkits"

local spider = {}

local BATCH = 200 -- modules that one process shows

-- The first release of NVIDIA's HPC SDK that came with each major of CUDA, and where that knowledge ends.
local sdk_majors = { { ">=20.7, <23.1", "11" }, { ">=23.1, <25.9", "12" }, { ">=25.9, <=26.3", "13" } }

local root_variables =
  lists.words "NVHPC_CUDA_HOME CUDA_HOME CUDA_PATH CUDA_ROOT CUDATOOLKIT_HOME EBROOTCUDA NVHPC_ROOT"
local loading = lists.words "load always_load depends_on try_load prereq"

---@param module_path string
---@param words string[]
---@param redirection string Lmod speaks to people on standard error
---@return string
local function output_of(module_path, words, redirection)
  local command = shell.command(
    lists.join(
      { "env", "MODULEPATH=" .. module_path, "LMOD_PAGER=none", "LMOD_REDIRECT=no", "LMOD_IGNORE_CACHE=1" },
      words
    )
  )
  local pipe = assert(io.popen(command .. " </dev/null " .. redirection))
  local text = pipe:read "*a"
  pipe:close()
  return text
end

---@param lmod string
---@param module_path string
---@param words string[]
---@return string
local function lmod_says(lmod, module_path, words)
  return output_of(module_path, lists.join({ lmod, "bash" }, words), "2>&1 >/dev/null")
end

---One bad modulefile fails all that are shown with it, so such a batch is halved.
---@param lmod string
---@param modules { fullName: string, mpath: string, file: string, shown?: string }[] of one folder of modules
local function show(lmod, modules)
  local names = lists.map(modules, function(module)
    return module.fullName
  end)
  local text = lmod_says(lmod, modules[1].mpath, lists.join({ "show" }, names)) .. "\n---\n"
  local missing = lists.filter(modules, function(module)
    local _, last = text:find(module.file .. ":\n-", 1, true)
    module.shown = last and text:match("^%-*(.-)\n%-%-%-", last)
    return not module.shown
  end)
  local halves = { {}, {} }
  for index, module in ipairs(#modules > 1 and missing or {}) do
    table.insert(halves[index <= #missing / 2 and 1 or 2], module)
  end
  for _, half in ipairs(halves) do
    if half[1] then
      show(lmod, half)
    end
  end
end

---@param shown string
---@return { name: string, [integer]: string }[] calls that a modulefile makes, with their strings
local function calls_in(shown)
  local calls = {}
  for name, rest in shown:gmatch "\n([%a_]+)[({]([^\n]*)" do
    calls[#calls + 1] = { name = name }
    for text in rest:gmatch '"([^"]*)"' do
      table.insert(calls[#calls], text)
    end
  end
  return calls
end

---@param calls table[]
---@return string[] roots that may be toolkits, the surest first
---@return boolean compat
local function places_in(calls)
  local variables, programs, compat = {}, {}, false
  for _, call in ipairs(calls) do
    variables[call[1] or ""] = call.name:find "env$" and call[2] or variables[call[1] or ""]
    for _, folder in ipairs(call.name:find "pend_path$" and paths.split(call[2]) or {}) do
      programs[#programs + 1] = call[1] == "PATH"
          and core.file_kind(folder .. "/nvcc")
          and paths.folder(folder)
        or nil
      compat = compat
        or call[1] == "LD_LIBRARY_PATH"
          and (folder:find "/compat" or core.list(folder, "libcuda.so.*")[1]) ~= nil
    end
  end
  local roots = lists.filter_map(root_variables, function(name)
    return variables[name]
  end)
  return lists.filter(lists.join(roots, programs), paths.is_absolute), compat
end

---@param root string
---@return cudacompat.ModuleEntry? entry if there is CUDA there
local function installed_in(root)
  local versions = lists.filter_map(toolkits.list { toolkit = root }, function(toolkit)
    return toolkit.version
  end)
  local majors = lists.unique(versions, function(version)
    return version:match "^%d+"
  end)
  if majors[2] then -- the HPC SDK then chooses by the node's driver
    return { unknown = true, evidence = "several toolkits in " .. root }
  end
  return versions[1] and { toolkit = versions[1], evidence = "the files in " .. root }
end

---@param name string
---@param roots string[]
---@param loads string[]
---@return cudacompat.ModuleEntry
local function toolkit_of(name, roots, loads)
  for _, root in ipairs(roots) do
    local entry = installed_in(root)
    if entry then
      return entry
    end
  end
  local entry = module_names.entry(name)
  local sdk = core.lower(name):match "^nvhpc[^/]*/(%d+%.%d+)$"
  local row = lists.find(entry.unknown and sdk and sdk_majors, function(each)
    return core.satisfies(sdk, each[1])
  end)
  local named = module_names.release(core.lower(roots[1] or ""):match "cuda[-/](%d+%.%d+)")
  if loads[1] and not entry.toolkit then
    return {}
  elseif entry.toolkit or entry.loads then
    return { toolkit = entry.toolkit or entry.loads[1]:match "[^/]*$", evidence = "its name" }
  elseif named or row then
    return {
      toolkit = named or row and row[2],
      evidence = named and "the name of " .. roots[1] or "the SDK's release",
    }
  end
  return entry
end

---@param module { fullName: string, file: string, stem: string, shown?: string }
---@return cudacompat.ModuleEntry
local function entry_of(module)
  local calls, loads, unloads = calls_in(module.shown or ""), {}, {}
  for _, call in ipairs(calls) do
    loads = lists.position(loading, call.name) and lists.join(loads, call) or loads
    unloads = call.name == "unload" and lists.join(unloads, call) or unloads
  end
  local roots, compat = places_in(calls)
  local entry = toolkit_of(module.fullName, roots, loads)
  local source = core.lower(files.read(module.file, 1) or "")
  local varies = source:find "slurm_" or source:find "hostname" or source:find 'is%-?loaded[ ("]+cuda["%s%]]'
  if not module.shown or varies and (entry.toolkit or source:find("cuda", 1, true)) then
    entry, loads =
      {
        unknown = true,
        evidence = module.shown and "it depends on where it is loaded" or "Lmod cannot show it",
      }, {}
  end
  entry.loads, entry.unloads, entry.compat =
    loads[1] and loads, unloads[1] and unloads, compat or entry.compat
  entry.stem = module.stem ~= module_names.stem(module.fullName) and module.stem or nil
  return entry
end

---@param lmod string
---@param found table spider's, by stem and by file
---@return table[] modules
local function shown_modules(lmod, found)
  local all, batches = {}, {}
  for _, stem in ipairs(maps.sorted_keys(found)) do
    for _, file in ipairs(maps.sorted_keys(found[stem])) do
      local module = maps.merged(found[stem][file], { stem = stem, file = file })
      local batch = batches[module.mpath] or {}
      all[#all + 1], batch[#batch + 1] = module, module
      batches[module.mpath] = #batch < BATCH and batch or nil
      if #batch == BATCH then
        show(lmod, batch)
      end
    end
  end
  for _, batch in pairs(batches) do
    show(lmod, batch)
  end
  return all
end

---@param lmod string
---@param module_path string
---@param modules table[]
---@return table<string, string> defaults and aliases
local function defaults_of(lmod, module_path, modules)
  local site = lmod_says(lmod, module_path, { "--config" }):match "Site Pkg location +([^\n]*%S)"
  local hides = (site and files.read(site, 1) or ""):find("cudacompat", 1, true)
  local listed, by_stem, defaults = {}, {}, {}
  for line in lmod_says(lmod, module_path, { "-t", "-d", "avail" }):gmatch "[^\n]+" do
    listed[line] = true
  end
  for line in lmod_says(lmod, module_path, { "-t", "avail" }):gmatch "[^\n]+" do
    local alias, target = line:match "^(.*)%(@(.*)%)$"
    defaults[alias or ""] = target
  end
  for _, module in ipairs(modules) do
    by_stem[module.stem] = lists.join(by_stem[module.stem], { module })
  end
  for _, module in ipairs(modules) do
    -- On a node where our hook hides the newest version, an older one is the default, unless one is marked.
    local is_fixed = not hides or (module.wV or ""):find "^[s^]" or not by_stem[module.stem][2]
    local in_hierarchy = lists.any(by_stem[module.stem], function(other)
      return other.parentAA
    end)
    if listed[module.fullName] and is_fixed and not in_hierarchy and module.stem ~= module.fullName then
      defaults[module.stem] = module.fullName
    end
  end
  return defaults
end

---@return { modules: table<string, cudacompat.ModuleEntry>, defaults: table<string, string> }? map
---@return string? message
---@return string? code
function spider.run()
  local lmod, module_path =
    os.getenv "LMOD_CMD" or "/usr/share/lmod/lmod/libexec/lmod", os.getenv "MODULEPATH"
  if not core.file_kind(lmod) then
    return nil, "found no Lmod; set LMOD_CMD", "not-found"
  elseif not paths.split(module_path)[1] then
    return nil, "MODULEPATH is not set; run this in a shell that has Lmod's `module`", "bad-input"
  end
  ---@cast module_path string
  local found = json.decode(
    output_of(module_path, { paths.beside(lmod, "spider"), "-o", "spider-json", module_path }, "")
  )
  if type(found) ~= "table" or not next(found) then
    return nil, "Lmod's spider finds no module in " .. module_path, "not-found"
  end
  local modules, entries = shown_modules(lmod, found), {}
  for _, module in ipairs(modules) do
    local entry, twin = entry_of(module), entries[module.fullName]
    local differs = twin
      and json.encode(maps.without(twin, "evidence")) ~= json.encode(maps.without(entry, "evidence"))
    entries[module.fullName] = differs and { unknown = true, evidence = "several modules have this name" }
      or entry
  end
  return { modules = entries, defaults = defaults_of(lmod, module_path, modules) }
end

return spider
