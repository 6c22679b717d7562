-- What sbatch's hook has worked out, kept in the user's cache until a file that it rests on changes.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local job_memories = {}

local MOST_KEPT, MOST_MEGABYTES = 500, 16
local OWN_FILE = debug.getinfo(1, "S").source:sub(2) -- an upgrade replaces it

---@param sources string[]
---@return string
local function stamps_of(sources)
  return table.concat(
    lists.map(sources, function(path)
      return core.file_stamp(path) or "absent"
    end),
    ","
  )
end

---@param path string
---@param key string
---@return string? value
local function recalled(path, key)
  local text = files.read(path, MOST_MEGABYTES) or ""
  local sources, stamps, start = text:match("^([^\n]*)\n([^\n]*)\n()", #key + 2)
  local names = {}
  for name in (sources or ""):gmatch "[^\t]+" do
    names[#names + 1] = name
  end
  return start and text:sub(1, #key + 1) == key .. "\n" and stamps == stamps_of(names) and text:sub(start)
    or nil
end

---Many jobs may be submitted at once, so all but the first wait for its result.
---@param key string
---@param work_out fun(): string?, string[]? the value, and the files that it rests on; nothing is kept without those
---@return string? value
function job_memories.recall(key, work_out)
  local cache = paths.user_cache()
  local folder = cache and cache .. "/cudacompat-jobs"
  if not folder or not core.make_folders(folder) or not core.is_trusted(folder) then
    return (work_out())
  end
  local path = folder .. "/" .. paths.name_for(key)
  local value = recalled(path, key)
  if value then
    return value
  end
  local lock, sources = core.lock(path), nil
  value = recalled(path, key)
  if not value then
    value, sources = work_out()
  end
  if value and sources then
    local names = core.list(folder, "*")
    for _, name in ipairs(#names > MOST_KEPT and names or {}) do
      os.remove(folder .. "/" .. name)
    end
    sources = lists.join(sources, { OWN_FILE })
    core.save(path, table.concat({ key, table.concat(sources, "\t"), stamps_of(sources), value }, "\n"))
  end
  if lock then
    lock.close()
  end
  return value
end

return job_memories
