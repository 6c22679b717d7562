local common = require "cudacompat.cli.common"
local cuda = require "cudacompat"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local output = require "cudacompat.cli.output"
local toolkits = require "cudacompat.discover.toolkits"

local notable = { "nvcc", "nvrtc", "cudart", "headers", "libdevice", "cublas", "cudnn", "nccl" }

---@param toolkit cudacompat.Toolkit
---@return string[]
local function row_of(toolkit)
  local has = lists.filter(notable, function(name)
    return toolkit.components[name]
  end)
  has = has[1] and has or maps.sorted_keys(toolkit.components)
  return { toolkit.version or "unknown", toolkit.origin, toolkit.source, toolkit.root, table.concat(has, " ") }
end

local function show_nvcc_choices()
  local choices = toolkits.nvcc_choices()
  local distinct = lists.unique(choices, function(choice)
    return choice.real_path or "none"
  end)
  if distinct[2] then
    output.line "\nBuild tools would not all run the same nvcc:"
    output.table(lists.map(choices, function(choice)
      return {
        choice.tool,
        choice.real_path and (choice.version or "unknown") or "missing",
        choice.path,
        "by " .. choice.via,
      }
    end))
  end
end

---@type cudacompat.Command
return {
  declare = common.declare_places,

  run = function(options)
    local listed, message, code = cuda.toolkits(common.passed(options))
    if not listed then
      return output.failure(message, code, options.json)
    elseif options.json then
      output.json(listed)
    elseif not listed[1] then
      output.note "found no CUDA; `cudacompat find nvcc --why` lists the places tried"
    else
      output.table(
        lists.join({ { "VERSION", "ORIGIN", "FOUND BY", "ROOT", "HAS" } }, lists.map(listed, row_of))
      )
      if not (options.env or options.toolkit) then
        show_nvcc_choices()
      end
    end
    return 0
  end,
}
