-- Where the host compiler would find a header, and which CUDA that belongs to.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local header_search = {}

---@alias cudacompat.FoundHeader { name: string, path?: string, release?: string }

---@param folder string
---@return string? release if the folder has the runtime's headers
function header_search.release_in(folder)
  local header = folder .. "/cuda_runtime_api.h"
  local text = core.file_kind(header) == "file" and files.read(header, 4) or ""
  local number = tonumber(text:match "#define CUDART_VERSION +(%d+)" or "")
  return number and facts.release_numbered(number)
end

---@param names string[]
---@param given string[] the folders that the build names
---@return cudacompat.FoundHeader[]
function header_search.find(names, given)
  local folders = lists.join(given, paths.split(os.getenv "CUDA_INC_PATH"))
  for _, variable in ipairs { "CPPFLAGS", "CFLAGS", "CXXFLAGS" } do
    for option, folder in (os.getenv(variable) or ""):gmatch "%-(%a+) *(/%S+)" do
      folders[#folders + 1] = (option == "I" or option == "isystem") and folder or nil
    end
  end
  folders = lists.join(
    folders,
    paths.split(os.getenv "CPATH"),
    paths.split(os.getenv "CPLUS_INCLUDE_PATH"),
    { "/usr/local/include", "/usr/include" }
  )
  return lists.map(names, function(name)
    local folder = lists.find(folders, function(folder)
      return core.file_kind(folder .. "/" .. name) == "file"
    end)
    return {
      name = name,
      path = folder and folder .. "/" .. name,
      release = folder and header_search.release_in(folder),
    }
  end)
end

return header_search
