-- The GPUs that this Lua state uses. Each keeps its primary context until the state is closed.
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local driver_failure = require "cudacompat.launch.driver_failure"
local driver_query = require "cudacompat.snapshot.driver_query"
local maps = require "cudacompat.base.maps"

local contexts = {}

---@alias cudacompat.OpenGpu { context: cudacompat.Context, capability: string, ceiling: string? }

---@type table<integer, cudacompat.OpenGpu>
local opened = {}

---@param index integer?
---@return cudacompat.OpenGpu? gpu
---@return string? message
---@return string? code
function contexts.open(index)
  index = math.floor(index or 0)
  if opened[index] then
    return opened[index]
  end
  local answers = driver_query.devices {}
  local device = answers.devices[index + 1]
  if not device and answers.failure then
    return driver_failure.explain(answers)
  elseif not device then
    return nil,
      ("there is no GPU %d; they are numbered from 0, and there are %d"):format(index, #answers.devices),
      "no-gpu"
  end
  local context, message, code = core.context(index)
  opened[index] = context
    and { context = context, capability = device.capability, ceiling = answers.max_cuda }
  return opened[index], message, code
end

---Calls a core function that makes a handle. The collector does not see device memory, so garbage may
---be holding what is needed.
---@param make fun(context: cudacompat.Context, ...): any, string?, string?
---@param index integer? the GPU's
---@param ... any
---@return any handle
---@return string? message
---@return string? code
function contexts.make(make, index, ...)
  local gpu, message, code = contexts.open(index)
  if not gpu then
    return nil, message, code
  end
  local handle
  handle, message, code = make(gpu.context, ...)
  if code == "out-of-memory" then
    collectgarbage()
    handle, message, code = make(gpu.context, ...)
  end
  if not handle then
    return nil, message, code
  end
  return handle
end

---@param options? cudacompat.OnGpu
---@return true? done
---@return string? message
---@return string? code
function contexts.synchronize(options)
  local only = arguments.options("synchronize", options, { device = "index" }).device
  local first_message, first_code
  for _, index in ipairs(only and { only } or maps.sorted_keys(opened)) do
    local gpu, message, code = contexts.open(index)
    if gpu then
      message, code = select(2, gpu.context:synchronize())
    end
    first_message, first_code = first_message or message, first_code or code
  end
  if first_message then
    return nil, first_message, first_code
  end
  return true
end

return contexts
