-- Where compiled code is kept, and how much of it.
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local paths = require "cudacompat.base.paths"

local cache = {}

local DEFAULT_MEGABYTES, MOST_MEGABYTES = 512, 2 ^ 24

---@return string? folder nil if there is nowhere to keep it
---@return integer limit bytes
function cache.place()
  local base = paths.user_cache()
  local megabytes = tonumber((os.getenv "CUDACOMPAT_CACHE_MB" or ""):match "^%s*(%d+)%s*$" or "")
    or DEFAULT_MEGABYTES
  return base and base .. "/cudacompat", math.floor(math.min(megabytes, MOST_MEGABYTES) * 2 ^ 20)
end

---@class cudacompat.Cache
---@field folder string
---@field entries integer
---@field bytes integer
---@field limit integer bytes
---@field problem? string why it is not used

---@param options? { clear?: boolean }
---@return cudacompat.Cache? cache
---@return string? message
---@return string? code
function cache.describe(options)
  options = arguments.options("cache", options, { clear = "boolean" })
  local folder, limit = cache.place()
  if not folder then
    return nil,
      "there is no cache, since neither XDG_CACHE_HOME nor HOME names a folder (on Windows, LOCALAPPDATA)",
      "not-found"
  end
  local usage = core.trim_cache(folder, options.clear and 0 or nil)
  if options.clear and usage.entries > 0 then
    return nil, ("cannot remove %d entries from %s"):format(usage.entries, folder), "bad-input"
  end
  local problem = limit == 0 and "CUDACOMPAT_CACHE_MB is 0"
    or core.file_kind(folder)
      and not usage.private
      and "the folder is another user's, or others can write to it"
  return {
    folder = folder,
    entries = usage.entries,
    bytes = usage.bytes,
    limit = limit,
    problem = problem or nil,
  }
end

return cache
