-- Makes buffers. Most of their methods are in C.
local arguments = require "cudacompat.base.arguments"
local cdata = require "cudacompat.launch.cdata"
local contexts = require "cudacompat.launch.contexts"
local core = require "cudacompat.base.core"
local items = require "cudacompat.launch.items"

local buffers = {}

---@class cudacompat.OnGpu
---@field device? integer 0 by default

---@class cudacompat.BufferOptions: cudacompat.OnGpu
---@field memory? "device"|"pinned"|"managed"
---@field zeroed? boolean false leaves a buffer that is given a length unfilled
---@field pointer? lightuserdata|integer device memory of another library's, to use in place
---@field owner? any what keeps that memory alive; the buffer holds on to it

local allowed = {
  device = "index",
  memory = { "device", "pinned", "managed" },
  zeroed = "boolean",
  pointer = "address",
  owner = "any",
}

---@param contents any
---@param item cudacompat.Item
---@return integer
local function length_of(contents, item)
  if type(contents) == "string" then
    if #contents % item.size ~= 0 then
      arguments.refuse("buffer", "a string of %d bytes is no whole number of %s", #contents, item.name)
    end
    return math.floor(#contents / item.size)
  elseif not core.is_buffer(contents) then
    arguments.check("buffer", "the contents", contents, "count|sequence|bytes")
  elseif not pcall(contents.type, contents) then
    arguments.refuse("buffer", "the contents are a closed buffer")
  end
  return type(contents) == "number" and contents or #contents
end

---@param buffer cudacompat.Buffer
---@param contents integer|string|table|cudacompat.Buffer
---@return cudacompat.Buffer? buffer
---@return string? message
---@return string? code
local function filled(buffer, contents)
  local survived, done, message, code
  if type(contents) == "number" then
    survived, done, message, code = pcall(buffer.fill, buffer, buffer:type() ~= "pointer" and 0)
  else
    survived, done, message, code = pcall(buffer.write, buffer, contents)
  end
  if survived and done then
    return buffer
  end
  buffer:close()
  if not survived then
    arguments.refuse("buffer", "%s", tostring(done))
  end
  return nil, message, code
end

---@param spelling string|cudacompat.StructType
---@param contents integer|string|table|cudacompat.Buffer
---@param options? cudacompat.BufferOptions
---@return cudacompat.Buffer? buffer
---@return string? message
---@return string? code
function buffers.new(spelling, contents, options)
  options = arguments.options("buffer", options, allowed)
  local item = items.of("buffer", spelling)
  contents = core.plain_list(cdata.plain("buffer", contents, item.name))
  if options.pointer then
    arguments.check("buffer", "the length at a pointer", contents, "count")
    if options.memory then
      arguments.refuse("buffer", "memory is for a new buffer, and pointer for one that exists")
    end
    return contexts.make(core.wrap, options.device, item, contents, options.pointer, options.owner)
  end
  local buffer, message, code =
    contexts.make(core.buffer, options.device, item, length_of(contents, item), options.memory)
  if not buffer then
    return nil, message, code
  elseif options.zeroed == false and type(contents) == "number" then
    return buffer
  end
  return filled(buffer, contents)
end

---The same bytes as another type.
---@param self cudacompat.Buffer
---@param spelling string|cudacompat.StructType
---@return cudacompat.Buffer
function core.buffer_methods.as(self, spelling)
  arguments.check_handle("buffer", self, core.buffer_methods.type)
  return core.retype(self, items.of("buffer", spelling))
end

cdata.extend(core.buffer_methods)

return buffers
