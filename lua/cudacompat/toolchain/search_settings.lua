-- The variables that lead a compiler and a linker to a toolkit's supplies.
local core = require "cudacompat.base.core"
local header_search = require "cudacompat.discover.header_search"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"

local search_settings = {}

---@param name string a variable that lists folders
---@param folders string[]
---@param keeps? fun(folder: string): any which of its present folders stay
---@return string? value with those first; nil if it is so already
function search_settings.prepended(name, folders, keeps)
  local old = os.getenv(name) or ""
  local kept = keeps and lists.filter(paths.split(old), keeps) or paths.split(old)
  local new = paths.join(lists.unique(lists.join(folders, kept)))
  return (folders[1] or #kept < #paths.split(old)) and new ~= old and new or nil
end

---A wheel has libcublas.so.12 and no libcublas.so, so the linker is given a folder of links. CMake puts that folder
---on the run path, so it has the numbered names too, and does not lie among caches.
---@param unnumbered table<string, string>
---@return string? folder
local function links_to(unnumbered)
  local names = maps.sorted_keys(unnumbered)
  local targets = lists.map(names, function(name)
    return unnumbered[name]
  end)
  local folder = ("%s/links/%s"):format(
    paths.user_installs(os.getenv),
    paths.name_for(table.concat(targets, ":"))
  )
  local is_made = names[1]
    and paths.is_absolute(folder)
    and paths.is_listable(folder)
    and core.make_folders(folder)
  for index, target in ipairs(is_made and targets or {}) do
    for _, link in ipairs { folder .. "/" .. names[index], folder .. "/" .. paths.name(target) } do
      is_made = is_made and (core.real_path(link) == core.real_path(target) or core.symlink(target, link))
    end
  end
  return is_made and folder or nil
end

---The variables for headers are searched after a build's own options, and before /usr/local/include.
---@param supplies cudacompat.Supplies
---@param release string the toolkit's
---@return table<string, string>
function search_settings.of(supplies, release)
  local function is_of_no_other_release(folder)
    return (header_search.release_in(folder) or release) == release
  end
  local links = lists.present(links_to(supplies.unnumbered))
  return {
    CPATH = search_settings.prepended("CPATH", {}, is_of_no_other_release),
    C_INCLUDE_PATH = search_settings.prepended("C_INCLUDE_PATH", supplies.include),
    CPLUS_INCLUDE_PATH = search_settings.prepended("CPLUS_INCLUDE_PATH", supplies.include),
    CMAKE_INCLUDE_PATH = search_settings.prepended("CMAKE_INCLUDE_PATH", supplies.include),
    LIBRARY_PATH = search_settings.prepended(
      "LIBRARY_PATH",
      lists.join(links, supplies.libraries, { supplies.stubs })
    ),
    CMAKE_LIBRARY_PATH = search_settings.prepended(
      "CMAKE_LIBRARY_PATH",
      lists.join(links, supplies.libraries)
    ),
    LD_RUN_PATH = supplies.is_needed and search_settings.prepended("LD_RUN_PATH", supplies.libraries) or nil,
  }
end

return search_settings
