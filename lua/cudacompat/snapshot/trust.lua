-- Whose code may be loaded while a machine is examined.
local core = require "cudacompat.base.core"
local driver_query = require "cudacompat.snapshot.driver_query"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local trust = {}

-- Any other place is where this user's own programs get their CUDA from.
local only_examined = { env = true, toolkit = true, ["standard place"] = true }

---Whether this user's variables lead to the toolkit.
---@param toolkit cudacompat.Toolkit
---@param places cudacompat.Place[]
---@return boolean
function trust.is_chosen(toolkit, places)
  return lists.any(places, function(place)
    return not only_examined[place.source] and lists.position(place.roots, toolkit.root)
  end)
end

---The owner of a folder can replace what is in it, so the folders count too, up to the install's root.
---@param path string
---@param root string
---@return string? path that belongs to neither this user nor root
function trust.strangers_on_way_to(path, root)
  local real = core.real_path(path) or path
  local steps, folder = { real, paths.folder(real), root }, paths.folder(path)
  while folder and #folder > #root do
    steps[#steps + 1], folder = folder, paths.folder(folder)
  end
  return lists.find(steps, function(step)
    return not core.is_trusted(step)
  end)
end

---@param nvrtc cudacompat.Nvrtc
---@param toolkit cudacompat.Toolkit
---@return string? path of another user's, who could so put code into that NVRTC
function trust.strangers_part(nvrtc, toolkit)
  local parts = lists.present(toolkit.components.nvrtc.path, nvrtc.builtins)
  return lists.filter_map(parts, function(path)
    return trust.strangers_on_way_to(path, toolkit.root)
  end)[1]
end

---Whether asking the driver could load a file of the named or the active environment.
---@param named? string
---@return boolean
function trust.reaches_driver(named)
  local roots =
    lists.filter_map(lists.present(named, os.getenv "VIRTUAL_ENV", os.getenv "CONDA_PREFIX"), core.real_path)
  local loaded = lists.filter_map(driver_query.library().candidates, function(candidate)
    return candidate.via and candidate.path
  end)
  for entry in
    ("%s:%s"):format(os.getenv "LD_LIBRARY_PATH" or "", os.getenv "LD_PRELOAD" or ""):gmatch "[^:;]+"
  do
    loaded[#loaded + 1] = entry
  end
  return nil
    ~= lists.find(lists.join(loaded, lists.filter_map(loaded, core.real_path)), function(path)
      return lists.find(roots, function(root)
        return (path .. "/"):sub(1, #root + 1) == root .. "/"
      end)
    end)
end

return trust
