-- Reads and writes the files that users name.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"

local files = {}

---@param path string "-" is standard input
---@param megabytes integer the limit
---@return string? contents
---@return string? message
function files.read(path, megabytes)
  local file, message = io.stdin, nil
  if path ~= "-" then
    file, message = io.open(path, "rb") --[[@as file*]]
  end
  if not file then
    return nil, "cannot read " .. message
  end
  local limit = megabytes * 1024 * 1024
  local size = path ~= "-" and core.file_size(path) or 0 -- Lua first makes room for all that is asked of it
  local contents, problem = file:read((size > 0 and math.min(size, limit) or limit) + 1)
  if file ~= io.stdin then
    file:close()
  end
  if problem then
    return nil, ("cannot read %s: %s"):format(path, problem)
  elseif #(contents or "") > limit then
    return nil, ("%s is over the limit of %d MB"):format(path, megabytes)
  end
  return contents or ""
end

---As `read`, for what people save: a byte order mark goes, and the UTF-16 that PowerShell writes becomes UTF-8.
---@param path string
---@param megabytes integer
---@return string? text
---@return string? message
function files.read_text(path, megabytes)
  local contents, message = files.read(path, megabytes)
  if contents and (contents:find "^\255\254" or contents:find "^\254\255") then
    contents = core.from_utf16(contents)
    message = not contents and path .. " starts as UTF-16, and is not that" or nil
  end
  return contents and contents:gsub("^\239\187\191", ""), message
end

---@param path string
---@param ... string
---@return boolean? starts nil if the file cannot be read
function files.starts_with(path, ...)
  local file = io.open(path, "rb")
  if not file then
    return nil
  end
  local start = file:read(8) or ""
  file:close()
  return nil ~= lists.find({ ... }, function(mark)
    return start:sub(1, #mark) == mark
  end)
end

---A failure leaves what was there.
---@param path string
---@param contents string
---@return string? problem
function files.write(path, contents)
  local problem = core.save(path, contents)
  return problem and ("cannot write %s: %s"):format(path, problem)
end

return files
