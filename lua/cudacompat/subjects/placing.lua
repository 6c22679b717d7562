-- Puts a subject's software on a machine.
local facts = require "cudacompat.model.facts"
local maps = require "cudacompat.base.maps"

local placing = {}

---@param machine cudacompat.Snapshot
---@return cudacompat.Snapshot hardware the machine without what is installed on it
local function hardware_of(machine)
  return maps.without(
    machine,
    "toolkits",
    "picks",
    "empty_choices",
    "frameworks",
    "environment",
    "packages",
    "binaries",
    "compiler"
  )
end

---@param software cudacompat.Software
---@param machine cudacompat.Snapshot
---@param is_here? boolean
---@return cudacompat.Snapshot
function placing.on(software, machine, is_here)
  local snapshot = maps.merged(hardware_of(machine), software.facts)
  if software.facts.variables and not is_here then
    -- A job takes this shell's library path along, and its GPUs are the machine's to give.
    local visible = facts.variable(machine, "CUDA_VISIBLE_DEVICES")
    snapshot.variables = maps.without(snapshot.variables, "CUDA_VISIBLE_DEVICES")
    snapshot.variables.CUDA_VISIBLE_DEVICES, snapshot.driver_libraries = visible, nil
  end
  return snapshot
end

return placing
