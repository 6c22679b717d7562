-- Reads a GPU that is given by its capability or by its name.
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"

local gpu_models = lazy "cudacompat.model.gpu_models"

local gpu_names = {}

local LONGEST_NAME = 200

---@param text string a name, or a capability such as "8.6" or "sm_86"
---@param quiet? boolean leave out the search for a near name, which is slow
---@return { name?: string, capability: string }? gpu
---@return string? problem
function gpu_names.resolve(text, quiet)
  if #text > LONGEST_NAME then
    return nil, ("a GPU's name is at most %d bytes long"):format(LONGEST_NAME)
  end
  local name = text:match "^[%s'\"]*(.-)[%s'\"]*$"
  local spelled = core.lower(name):gsub("^sm_?", ""):gsub("^compute_?", "")
  local capability, architectures = core.capability(spelled), core.architectures()
  if capability then
    local plain = capability:match "[%d.]+"
    local known = lists.find(architectures, function(architecture)
      return architecture.capability == plain
    end)
    -- Bare digits that are no known capability may be a model's: "980" is a GTX.
    local explicit = spelled ~= core.lower(name) or name:find(".", 1, true)
    if known or explicit and core.satisfies(plain, ">" .. architectures[#architectures].capability) then
      return { capability = capability }
    elseif explicit then
      return nil, ("no GPU has the capability %s"):format(plain)
    end
  end

  return gpu_models.named(name, quiet)
end

return gpu_names
