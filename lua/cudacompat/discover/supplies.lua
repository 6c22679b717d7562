-- What a build needs beyond the folders that it looks in by itself: the toolkit's own where its layout is not NVIDIA's,
-- and those of other installs for the libraries that the toolkit lacks.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local paths = require "cudacompat.base.paths"

local supplies = {}

---@class cudacompat.Supplies
---@field include string[] the toolkit's own folders first
---@field libraries string[] likewise
---@field stubs? string the folder of the driver's link-time stub
---@field unnumbered table<string, string> libraries that lack the name that -l looks for, by that name
---@field components table<string, boolean> the libraries that can be built against
---@field is_needed boolean a build that knows only the toolkit's root would miss some of them

---conda links each library into lib, beside a C++ library that is not the compiler's.
---@param library cudacompat.Component
---@return string
local function folder_of(library)
  return paths.folder(core.real_path(library.path) or library.path) or ""
end

---@param toolkit cudacompat.Toolkit
---@param component cudacompat.CoreComponent
---@return string? folder that has the component's headers, beside its library
local function headers_in(toolkit, component)
  local library, own = toolkit.components[component.name], toolkit.components.headers
  local folders =
    lists.present(library and paths.beside(folder_of(library), "include"), library and own and own.path)
  return lists.find(folders, function(folder)
    return core.list(folder, component.headers)[1]
  end)
end

---@param toolkit cudacompat.Toolkit
---@param all cudacompat.Toolkit[]
---@return cudacompat.Toolkit[] sources the toolkit, then the others of its major; the environment's come first
local function sources_for(toolkit, all)
  local major = (toolkit.version or ""):match "^%d+"
  local others = lists.filter(all, function(other)
    local is_loose = other.origin == "wheel" or other.origin == "conda"
    return is_loose and other.root ~= toolkit.root and (other.version or ""):match "^%d+" == major
  end)
  return lists.join(
    { toolkit },
    lists.ranked(others, function(other)
      return other.origin == "wheel" and 0
        or facts.release(other.version) == facts.release(toolkit.version) and 1
        or 2
    end)
  )
end

---@param toolkit cudacompat.Toolkit
---@return string[]
local function own_include(toolkit)
  local folder = (toolkit.components.headers or {}).path
  local is_searched = toolkit.origin == "distro" and folder == "/usr/include"
  return lists.filter(folder and not is_searched and { folder, folder .. "/cccl" }, core.file_kind)
end

---@param toolkit cudacompat.Toolkit one with nvcc
---@param all cudacompat.Toolkit[]
---@return cudacompat.Supplies
function supplies.of(toolkit, all)
  local found = { include = own_include(toolkit), libraries = {}, unnumbered = {}, components = {} }
  local sources, packaged_in = sources_for(toolkit, all), {}
  found.is_needed = facts.is_in_environment(toolkit)
  for _, component in ipairs(core.os == "linux" and core.components() or {}) do
    -- A part such as cuBLASLt has no headers of its own, and has to come from where its package's first does.
    local source = component.kind == "library"
      and component.name ~= "nvvm" -- nvcc's own
      and (
        packaged_in[component.packages]
        or lists.find(sources, function(source)
          if component.headers then
            return headers_in(source, component)
          end
          return source.components[component.name]
        end)
      )
    local library = source and source.components[component.name]
    if source and library then
      local folder, name = folder_of(library), ("lib%s.so"):format(component.file)
      packaged_in[component.packages], found.components[component.name] = source, true
      found.is_needed = found.is_needed or source ~= toolkit
      found.unnumbered[name] = not core.file_kind(folder .. "/" .. name) and library.path or nil
      if source.origin ~= "distro" then
        table.insert(found.libraries, folder)
        found.include[#found.include + 1] = component.headers and headers_in(source, component)
      end
    end
  end
  found.stubs = lists.filter_map(sources, function(source)
    local folder = source.components.cudart and folder_of(source.components.cudart) .. "/stubs"
    return paths.is_listable(folder) and core.file_kind(folder .. "/libcuda.so") and folder
  end)[1]
  found.components.driver = found.stubs and true
  found.include = lists.filter(lists.unique(found.include, core.real_path), paths.is_listable)
  found.libraries = lists.filter(lists.unique(found.libraries), paths.is_listable)
  return found --[[@as cudacompat.Supplies]]
end

---@param toolkit cudacompat.Toolkit
---@param all cudacompat.Toolkit[]
---@return string[] components that a build with the toolkit can be given
function supplies.names(toolkit, all)
  return maps.sorted_keys(supplies.of(toolkit, all).components)
end

return supplies
