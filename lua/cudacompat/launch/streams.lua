-- Makes streams and events, and captures graphs. Their other methods are in C.
local arguments = require "cudacompat.base.arguments"
local contexts = require "cudacompat.launch.contexts"
local core = require "cudacompat.base.core"

local streams = {}

---@class cudacompat.StreamOptions: cudacompat.OnGpu
---@field priority? integer lower goes first; 0 by default
---@field pointer? lightuserdata|integer a stream of another library's, to use in place
---@field owner? any what keeps that stream alive

local allowed = { device = "index", priority = "integer", pointer = "address", owner = "any" }

---@param options? cudacompat.StreamOptions
---@return cudacompat.Stream? stream
---@return string? message
---@return string? code
function streams.stream(options)
  options = arguments.options("stream", options, allowed)
  if options.pointer and options.priority then
    arguments.refuse("stream", "priority is for a new stream, and pointer for one that exists")
  end
  return contexts.make(core.stream, options.device, options.priority, options.pointer, options.owner)
end

---@param options? cudacompat.OnGpu
---@return cudacompat.Event? event
---@return string? message
---@return string? code
function streams.event(options)
  return contexts.make(core.event, arguments.options("event", options, { device = "index" }).device)
end

---Records the work that `queue` puts on this stream, and runs none of it.
---@param self cudacompat.Stream
---@param queue fun()
---@return cudacompat.Graph? graph
---@return string? message
---@return string? code
function core.stream_methods.capture(self, queue)
  arguments.check_handle("stream", self, core.stream_methods.pointer)
  arguments.check("stream", "what is to be captured", queue, "callable")
  -- In a coroutine of its own, it cannot yield past the end of the capture.
  local thread = coroutine.create(function()
    queue()
  end)
  local graph, message, code = core.begin_capture(self)
  if not graph then
    return nil, message, code
  end
  local survived, raised = coroutine.resume(thread)
  local ended
  ended, message, code = core.end_capture(graph)
  if survived and ended and coroutine.status(thread) == "dead" then
    return graph
  end
  graph:close()
  if not survived then
    error(raised, 0)
  elseif ended then
    arguments.refuse("stream", "a capture cannot yield")
  end
  return nil, message, code
end

return streams
