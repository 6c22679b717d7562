-- What importing a Python package is certain to import, read from the unindented statements of its source.
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local import_statements = {}

local MOST_NAMES = 50000

---@param path string of a file, from its site-packages folder or from above that
---@return string module such as "torch.nn"
function import_statements.module_of(path)
  return (path:gsub("^.*site%-packages/", ""):gsub("/__init__%.py$", ""):gsub("%.[^/]*$", ""):gsub("/", "."))
end

---@param names string between commas, each perhaps with an alias
---@return string[]
local function names_in(names)
  local found = {}
  for name in ("," .. names:gsub("#[^\n]*", "")):gmatch ",[%s(]*([%w_.]+)" do
    found[#found + 1] = name
  end
  return found
end

---@param source string
---@param package string that relative imports start from
---@return string[] modules and names in them, which may be modules too
local function imports_in(source, package)
  local found = {}
  source = "\n" .. source:gsub('""".-"""', ""):gsub("'''.-'''", "")
  for names in source:gmatch "\nimport ([^\n;]*)" do
    found = lists.join(found, names_in(names))
  end
  for dots, module, at in source:gmatch "\nfrom (%.*)([%w_.]*) import *()" do
    local base = dots ~= "" and package or nil
    for _ = 2, #dots do
      base = base and base:match "^(.*)%."
    end
    local full = table.concat(lists.present(base, module:match ".+"), ".")
    found[#found + 1] = full
    for _, name in ipairs(names_in(source:match("^%b()", at) or source:match("^[^\n;]*", at))) do
      found[#found + 1] = full .. "." .. name
    end
  end
  return found
end

---@param site cudacompat.PackageFolder
---@param top string the package
---@param followed table<string, any> the packages whose modules are read too
---@return table<string, true> modules
function import_statements.certain(site, top, followed)
  local reached, pending = {}, {}
  local function reach(module)
    while module and not reached[module] do
      reached[module], pending[#pending + 1] = true, module
      module = module:match "^(.*)%."
    end
  end
  reach(top)
  for index, module in ipairs(pending) do
    local path = followed[module:match "^[^.]*"] and index <= MOST_NAMES and module:gsub("%.", "/")
    local source, package = path and site:text(path .. "/__init__.py") or "", module
    if path and source == "" then
      source, package = site:text(path .. ".py"), module:match "^(.*)%." or ""
    end
    for _, other in ipairs(source ~= "" and imports_in(source, package) or {}) do
      reach(other)
    end
  end
  return reached
end

---`from package import name` also takes what the package has put in the place of a module that would not load.
---@param site cudacompat.PackageFolder
---@param module string
---@return boolean
local function has_substitute(site, module)
  local package, name = module:match "^(.*)%.([%w_]+)$"
  local source = package and site:text(package:gsub("%.", "/") .. "/__init__.py") or ""
  return name ~= nil and source:find("\n[ \t]+" .. name .. " *= ") ~= nil
end

---A folder that has lost its __init__.py is still a package. It fails only those who want a name from that file.
---@param site cudacompat.PackageFolder
---@param certain table<string, true> modules
---@param path string of a file that is gone
---@param top string? the module that users import, and so want names from
---@return boolean
function import_statements.needs(site, certain, path, top)
  local module = import_statements.module_of(path)
  if
    not certain[module]
    or not (path:find "%.py$" or paths.is_library(path))
    or has_substitute(site, module)
  then
    return false
  elseif not path:find "/__init__%.py$" or module == top then
    return true
  end
  for name in pairs(certain) do
    local stem = name:match "^(.*)%." == module and name:gsub("%.", "/")
    if stem and not site:file(stem, stem .. ".py", stem .. ".*so") then
      return true
    end
  end
  return false
end

return import_statements
