-- The MSVC toolsets of the Visual Studios that are installed, read from their folders.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local visual_studio = {}

---@param folder string?
---@param ... string a pattern for each level
---@return string[] paths
local function below(folder, ...)
  local found = { folder }
  for _, pattern in ipairs { ... } do
    local deeper = {}
    for _, parent in ipairs(found) do
      for _, name in ipairs(core.list(parent, pattern)) do
        deeper[#deeper + 1] = parent .. "/" .. name
      end
    end
    found = deeper
  end
  return found
end

---The installer keeps a record of each, wherever it was put.
---@return string[] roots
local function installs()
  local records = paths.from_variable("ProgramData", "/Microsoft/VisualStudio/Packages/_Instances")
  local recorded = lists.filter_map(below(records, "*", "state.json"), function(path)
    local state = json.decode(files.read_text(path, 16) or "")
    return type(state) == "table"
      and type(state.installationPath) == "string"
      and paths.forward(state.installationPath)
  end)
  return lists.unique(
    lists.join(
      recorded,
      below(paths.from_variable "ProgramFiles", "Microsoft Visual Studio", "*", "*"),
      below(paths.from_variable "ProgramFiles(x86)", "Microsoft Visual Studio", "*", "*")
    ),
    paths.comparable
  )
end

---Toolset 14.36 has the compiler 19.36.
---@param path string of a cl.exe
---@return cudacompat.Compiler
function visual_studio.describe(path)
  local root, minor = path:match "^(.*)/[Vv][Cc]/[Tt]ools/[Mm][Ss][Vv][Cc]/14%.(%d%d)%."
  local customizations =
    below(root, "MSBuild", "Microsoft", "VC", "v*", "BuildCustomizations", "CUDA *.props")
  return {
    family = "msvc",
    path = path,
    version = minor and "19." .. minor,
    studio = root,
    integrated = below(root, "MSBuild")[1] and lists.filter_map(customizations, function(file)
      return file:match "(%d+%.%d+)%.props$"
    end),
  }
end

---@return cudacompat.Compiler[] compilers the newest first
function visual_studio.compilers()
  local found = {}
  for _, root in ipairs(installs()) do
    local programs = below(root, "VC", "Tools", "MSVC", "14.*", "bin", "Hostx64", "x64", "cl.exe")
    found = lists.join(found, lists.map(programs, visual_studio.describe))
  end
  found = lists.filter(found, function(compiler)
    return compiler.version
  end)
  return lists.ranked(found, function(compiler)
    return -tonumber(compiler.version:sub(4))
  end)
end

return visual_studio
