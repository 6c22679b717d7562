-- Opens a snapshot that was saved or typed.
local files = require "cudacompat.base.files"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local schema = require "cudacompat.model.schema"

local stored = {}

local LIMIT_MEGABYTES = 8 -- a hundred times that of a large machine

---@param source string|table a file's path, "-" for standard input, or the data itself
---@param problem_of? fun(data: any): string? for another format than a snapshot
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function stored.open(source, problem_of)
  local snapshot, problem = source, nil
  if type(source) == "string" then
    local text, message = files.read_text(source, LIMIT_MEGABYTES)
    if not text then
      return nil, message, "bad-input"
    end
    snapshot, problem = json.decode(text)
    problem = problem and ("it is not JSON in UTF-8 (%s)"):format(problem)
  end
  problem = problem or (problem_of or schema.problem)(snapshot)
  if problem then
    return nil,
      ("cannot use %s: %s"):format(type(source) == "string" and source or "the snapshot", problem),
      "bad-input"
  end
  if snapshot == source and not problem_of then -- the rules index this list, and the caller may yet change it
    snapshot = maps.merged(snapshot, { packages = snapshot.packages and lists.join(snapshot.packages) })
  end
  return snapshot --[[@as cudacompat.Snapshot]]
end

---Writes nothing that could not be opened again.
---@param path string
---@param data table
---@return string? problem
function stored.save(path, data)
  local text = json.encode(data) .. "\n"
  if #text > LIMIT_MEGABYTES * 1024 * 1024 then
    return ("cannot write %s: it would be over the limit of %d MB"):format(path, LIMIT_MEGABYTES)
  end
  return files.write(path, text)
end

return stored
