local cuda = require "cudacompat"
local driver_query = require "cudacompat.snapshot.driver_query"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local output = require "cudacompat.cli.output"
local visibility = require "cudacompat.model.visibility"

---@param devices cudacompat.Device[]
local function show(devices)
  local rows = lists.map(devices, function(device)
    local memory = ("%.1f GiB"):format(device.memory / 2 ^ 30)
    return {
      tostring(device.index),
      device.name,
      device.capability,
      memory,
      device.pci or "-",
      device.uuid or "-",
    }
  end)
  output.table(lists.join({ { "INDEX", "NAME", "CAPABILITY", "MEMORY", "PCI", "UUID" } }, rows))
  for _, device in ipairs(devices) do
    for _, name in ipairs(maps.sorted_keys(device.attributes)) do
      output.line(("%d %s = %d"):format(device.index, name, device.attributes[name]))
    end
  end
end

---@type cudacompat.Command
return {
  declare = function(parser)
    parser
      :option("--attribute", "Also show this device attribute, such as warp_size; or all.")
      :argname("NAME")
      :count "*"
    parser:option("--timeout", "How long to wait for the driver (20)."):argname("SECONDS"):convert(tonumber)
  end,

  run = function(options)
    local devices, message, code =
      cuda.devices { attributes = options.attribute, timeout = options.timeout or driver_query.TIME_LIMIT }
    if not devices then
      return output.failure(message, code, options.json)
    end
    local mask = os.getenv "CUDA_VISIBLE_DEVICES"
    if mask then
      output.note((visibility.explain(mask)))
    end
    if not devices[1] then
      output.note "the driver shows no GPU; `cudacompat doctor` says why"
    end
    if options.json then
      output.json(devices)
    elseif devices[1] then
      show(devices)
    end
    return 0
  end,
}
