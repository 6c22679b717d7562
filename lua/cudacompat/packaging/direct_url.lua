-- direct_url.json, in which an installer says that a package came from somewhere else than an index (PEP 610).
local core = require "cudacompat.base.core"
local json = require "cudacompat.base.json"

local direct_url = {}

---@param value any
---@return string?
local function text(value)
  return type(value) == "string" and not value:find "%c" and value or nil
end

---@param url string
---@return string? path if the URL is of this machine's files
local function path_in(url)
  local path = url:match "^file://[^/]*(/.*)"
  return path
    and text((path:gsub("^/(%a:)", "%1"):gsub("%%(%x%x)", function(digits)
      return string.char(tonumber(digits, 16))
    end)))
end

---@param contents string of the file
---@return string? source what installs the package again; nil if that is gone, or needs a secret
---@return boolean? editable
function direct_url.read(contents)
  local fields = json.decode(contents)
  local url = type(fields) == "table" and text(fields.url)
  if not url or not url:find "^[%a+]+://" then
    return nil
  end
  local path, subfolder = path_in(url), text(fields.subdirectory)
  local vcs = type(fields.vcs_info) == "table" and fields.vcs_info or {}
  if path and not core.file_kind(path) or core.strip_secrets(url) ~= url then
    return nil
  elseif text(vcs.vcs) then
    url = ("%s+%s%s"):format(vcs.vcs, url, text(vcs.commit_id) and "@" .. vcs.commit_id or "")
  elseif path and (core.file_kind(path) == "folder" or not subfolder) then
    return path .. (subfolder and "/" .. subfolder or ""),
      type(fields.dir_info) == "table" and fields.dir_info.editable == true or nil
  end
  return url .. (subfolder and "#subdirectory=" .. subfolder or "")
end

return direct_url
