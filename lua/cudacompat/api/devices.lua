-- The driver and its GPUs, as this process sees them.
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local driver_failure = require "cudacompat.launch.driver_failure"
local driver_query = require "cudacompat.snapshot.driver_query"
local hardware = require "cudacompat.snapshot.hardware"
local lists = require "cudacompat.base.lists"
local suggest = require "cudacompat.base.suggest"

local devices = {}

---@class cudacompat.DevicesOptions
---@field attributes? string[] CUDA's names, with or without CU_DEVICE_ATTRIBUTE_; or { "all" }
---@field timeout? number seconds; with it the driver is asked in a child process, and may crash or hang there

---@class cudacompat.Gpu
---@field index? integer as CUDA numbers it, after CUDA_VISIBLE_DEVICES
---@field name? string
---@field capability? string
---@field memory? integer bytes
---@field uuid? string
---@field pci? string
---@field prohibited? boolean in a snapshot: its compute mode lets no program use it

---@class cudacompat.Device: cudacompat.Gpu
---@field limits table<string, integer>
---@field attributes table<string, integer> those asked for that this driver knows

local limits = {
  "multiprocessor_count",
  "warp_size",
  "max_threads_per_block",
  "max_threads_per_multiprocessor",
  "max_block_dim_x",
  "max_block_dim_y",
  "max_block_dim_z",
  "max_grid_dim_x",
  "max_grid_dim_y",
  "max_grid_dim_z",
  "max_registers_per_block",
  "max_shared_memory_per_block",
  "max_shared_memory_per_block_optin",
  "total_constant_memory",
}

---@return cudacompat.Driver? driver
---@return string? message
---@return string? code
function devices.driver()
  local answers = driver_query.driver()
  if answers.failure then
    return driver_failure.explain(answers)
  end
  local driver = hardware.driver(answers, driver_query.library()) --[[@as cudacompat.Driver]]
  driver.kernel_module = (core.kernel_module() or {}).version
  driver.version = driver.version or driver.kernel_module
  return driver
end

---@param asked string[]?
---@return string[]
local function attribute_names(asked)
  local known = core.attribute_names()
  if lists.position(asked, "all") then
    return known
  end
  return lists.map(asked, function(word)
    local name = core.lower(word):gsub("[- ]", "_"):gsub("^cu_device_attribute_", "")
    if not lists.position(known, name) then
      local hint = suggest.hint(name, known)
      arguments.refuse("devices", "there is no attribute '%s'%s", word, hint)
    end
    return name
  end)
end

---@param answered table
---@param names string[]
---@return table<string, integer>
local function selected(answered, names)
  local values = {}
  for _, name in ipairs(names) do
    values[name] = answered[name]
  end
  return values
end

---@param options? cudacompat.DevicesOptions
---@return cudacompat.Device[]? devices
---@return string? message
---@return string? code
function devices.list(options)
  options = arguments.options("devices", options, { attributes = "texts", timeout = "seconds" })
  local asked = attribute_names(options.attributes)
  local answers = driver_query.devices(lists.unique(lists.join(limits, asked)), options.timeout)
  if answers.failure then
    local _, message, code = driver_failure.explain(answers)
    local none = answers.failure.code == core.results.NO_DEVICE
      and (code == "no-gpu" or code == "gpus-hidden")
    if not none then
      return nil, message, code
    end
  end
  return lists.map(answers.devices, function(answered)
    local device = selected(answered, { "index", "name", "capability", "memory", "uuid", "pci" }) --[[@as any]]
    device.limits, device.attributes = selected(answered, limits), selected(answered, asked)
    return device
  end)
end

return devices
