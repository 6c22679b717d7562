-- What the name of a package's compiled file says about its part in that package.
local paths = require "cudacompat.base.paths"

local extension_names = {}

---Whether a file is named as the core of its package is: `_C`, or after the package itself.
---@param path string
---@param module string?
---@return boolean
function extension_names.is_main(path, module)
  local stem = paths.name(path):gsub("%..*", ""):gsub("^lib", ""):gsub("^_+", ""):gsub("_stable$", "")
  return stem == "C" or stem:gsub("_cuda%d*$", "") == module
end

---@param path string
---@return string? release that a file such as libfoo_cuda124.so is its package's build for
function extension_names.variant_of(path)
  local major, minor = paths.name(path):match "_cud?a?(1%d)(%d)[._]"
  return major and major .. "." .. minor
end

return extension_names
