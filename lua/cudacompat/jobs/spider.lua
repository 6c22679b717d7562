-- Asks Lmod for its modules, what each modulefile does, and which are the defaults.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local module_entries = require "cudacompat.jobs.module_entries"
local paths = require "cudacompat.base.paths"
local shell = require "cudacompat.base.shell"

local spider = {}

-- Spider runs every modulefile once. This SitePackage loads the site's own, and then writes down what each one calls.
local RECORDER = [[
local own = os.getenv "CUDACOMPAT_SITE_PACKAGE"
if own ~= "" then
  package.path = own:gsub("[^/]*$", "?.lua;", 1) .. package.path
  dofile(own)
end
local write = io.stdout.write -- spider silences the method
local function record(name, ...)
  local fields = { "", name }
  for _, value in ipairs(type(...) == "table" and ... or { ... }) do
    fields[#fields + 1] = type(value) == "string" and value:gsub("%c", " ") or nil
  end
  write(io.stdout, table.concat(fields, "\t"), "\n")
end
local recorders = { isloaded = function() return false end }
for name in ("load always_load depends_on try_load prereq unload setenv pushenv prepend_path append_path"):gmatch "%S+" do
  recorders[name] = function(...)
    record(name, ...)
    return (name == "setenv" or name:find "_path$") and _G[name](...)
  end
end
sandbox_registration(recorders)
local run = sandbox_run
function sandbox_run(text)
  local survived, problem = run(text)
  record("ran", myFileName(), tostring(survived))
  return survived, problem
end
]]

---@param module_path string
---@param words string[]
---@param redirection string Lmod speaks to people on standard error
---@return file*
local function started(module_path, words, redirection)
  local settings =
    { "MODULEPATH=" .. module_path, "LMOD_PAGER=none", "LMOD_REDIRECT=no", "LMOD_IGNORE_CACHE=1" }
  return assert(
    io.popen(shell.command(lists.join({ "env" }, settings, words)) .. " </dev/null " .. redirection)
  )
end

---Lmod works on it until its answer is fetched.
---@param lmod string
---@param module_path string
---@param words string[]
---@return fun(): string answer
local function asking(lmod, module_path, words)
  local pipe = started(module_path, lists.join({ lmod, "bash" }, words), "2>&1 >/dev/null")
  return function()
    local text = pipe:read "*a"
    pipe:close()
    return text
  end
end

---@param lmod string
---@param module_path string
---@return string? path of the site's own SitePackage.lua
local function site_package(lmod, module_path)
  local path = asking(lmod, module_path, { "--config" })():match "Site Pkg location +([^\n]*%S)"
  return path and core.file_kind(path) and path or nil
end

---@param line string as the recorder writes it
---@return cudacompat.ModuleCall
local function call_in(line)
  local call = {}
  for field in line:gmatch "\t([^\t]*)" do
    call[#call + 1] = field
  end
  call.name = table.remove(call, 1)
  return call
end

---@param lmod string
---@param module_path string
---@param site string? the path of its SitePackage.lua
---@param progress fun(done: integer, total: integer?)
---@return table? found spider's own result
---@return table<string, cudacompat.ModuleCall[]|false> calls by each modulefile; false for one that fails
local function crawl(lmod, module_path, site, progress)
  local folder = assert(core.temporary_folder())
  files.write(folder.path .. "/SitePackage.lua", RECORDER)
  local pipe = started(module_path, {
    "CUDACOMPAT_SITE_PACKAGE=" .. (site or ""),
    "LMOD_PACKAGE_PATH=" .. folder.path,
    paths.beside(lmod, "spider"),
    "-o",
    "spider-json",
    module_path,
  }, "")
  local calls, own, rest, count = {}, {}, {}, 0
  for line in pipe:lines() do
    local call = line:sub(1, 1) == "\t" and call_in(line)
    if not call then
      rest[#rest + 1] = line
    elseif call.name == "ran" then
      calls[call[1]], own, count = call[2] == "true" and own, {}, count + 1
      progress(count)
    else
      own[#own + 1] = call
    end
  end
  pipe:close()
  folder.close()
  return json.decode(table.concat(rest, "\n")), calls
end

---@param modules cudacompat.CrawledModule[]
---@param only_defaults string as `module -t -d avail` lists them
---@param all string as `module -t avail` does
---@return table<string, string> defaults and aliases
local function defaults_of(modules, only_defaults, all)
  local listed, by_stem, defaults = {}, {}, {}
  for line in only_defaults:gmatch "[^\n]+" do
    listed[line] = true
  end
  for line in all:gmatch "[^\n]+" do
    local alias, target = line:match "^(.*)%(@(.*)%)$"
    defaults[alias or ""] = target
  end
  for _, module in ipairs(modules) do
    by_stem[module.stem] = lists.join(by_stem[module.stem], { module })
  end
  for _, module in ipairs(modules) do
    -- On a node where our hook hides the newest version, an older one is the default, unless one is marked.
    local is_fixed = (module.wV or ""):find "^[s^]" or not by_stem[module.stem][2] or not module.may_be_hidden
    local in_hierarchy = lists.any(by_stem[module.stem], function(other)
      return other.parentAA
    end)
    if listed[module.fullName] and is_fixed and not in_hierarchy and module.stem ~= module.fullName then
      defaults[module.stem] = module.fullName
    end
  end
  return defaults
end

---@param builds cudacompat.CrawledModule[] that have one name
---@param entries table<cudacompat.CrawledModule, cudacompat.ModuleEntry>
---@return cudacompat.ModuleEntry
local function one_entry(builds, entries)
  local different = lists.unique(builds, function(module)
    return builds[2] and json.encode(maps.without(entries[module], "evidence", "path")) or ""
  end)
  if not different[2] then
    return builds[2] and maps.without(entries[builds[1]], "path") or entries[builds[1]]
  end
  local variants = {}
  for _, module in ipairs(builds) do
    for _, parents in ipairs(module.parentAA or {}) do
      variants[#variants + 1] = maps.merged(entries[module], { under = parents })
    end
  end
  variants = lists.ranked(variants, function(variant) -- the deepest branch comes first on MODULEPATH
    return -#variant.under
  end)
  return { unknown = true, evidence = "several modules have this name", variants = variants[1] and variants }
end

---@param progress fun(done: integer, total: integer?)
---@return { modules: table<string, cudacompat.ModuleEntry>, defaults: table<string, string> }? map
---@return string? message
---@return string? code
function spider.run(progress)
  local lmod, module_path =
    os.getenv "LMOD_CMD" or "/usr/share/lmod/lmod/libexec/lmod", os.getenv "MODULEPATH"
  if not core.file_kind(lmod) then
    return nil, "found no Lmod; set LMOD_CMD", "not-found"
  elseif not paths.split(module_path)[1] then
    return nil, "MODULEPATH is not set; run this in a shell that has Lmod's `module`", "bad-input"
  end
  ---@cast module_path string
  local ask_defaults, ask_all =
    asking(lmod, module_path, { "-t", "-d", "avail" }), asking(lmod, module_path, { "-t", "avail" })
  local site = site_package(lmod, module_path)
  local has_hook = (site and files.read(site, 1) or ""):find("cudacompat", 1, true)
  local found, calls = crawl(lmod, module_path, site, progress)
  local only_defaults, all = ask_defaults(), ask_all()
  if type(found) ~= "table" or not next(found) then
    return nil, "Lmod's spider finds no module in " .. module_path, "not-found"
  end
  local modules, entries, by_name = {}, {}, {}
  for _, stem in ipairs(maps.sorted_keys(found)) do
    for _, file in ipairs(maps.sorted_keys(found[stem])) do
      modules[#modules + 1] =
        maps.merged(found[stem][file], { stem = stem, file = file, calls = calls[file] or nil })
    end
  end
  for index, module in ipairs(modules) do
    local entry = module_entries.of(module)
    entries[module], module.may_be_hidden = entry, has_hook and (entry.toolkit or entry.parts)
    by_name[module.fullName] = lists.join(by_name[module.fullName], { module })
    progress(index, #modules)
  end
  local by_full_name = {}
  for name, builds in pairs(by_name) do
    by_full_name[name] = one_entry(builds, entries)
  end
  return { modules = by_full_name, defaults = defaults_of(modules, only_defaults, all) }
end

return spider
