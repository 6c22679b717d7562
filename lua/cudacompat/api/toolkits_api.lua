-- Lists the installs of CUDA.
local arguments = require "cudacompat.base.arguments"
local toolkits = require "cudacompat.discover.toolkits"

local toolkits_api = {}

---@param options? cudacompat.Places
---@return cudacompat.Toolkit[]? toolkits
---@return string? message
---@return string? code
function toolkits_api.list(options)
  return toolkits.list(arguments.options("toolkits", options, { env = "path", toolkit = "path" }))
end

return toolkits_api
