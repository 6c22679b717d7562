-- NVIDIA's driver branches. Sources: the CUDA Toolkit release notes, the CUDA Compatibility guide,
-- and NVIDIA's matrix of toolkits, drivers and architectures.
local core = require "cudacompat.base.core"

---@class cudacompat.Branch
---@field number integer
---@field cuda string the newest CUDA that it runs in full
---@field oldest_gpu string
---@field is_jetson? boolean
---@field first? string the Linux driver that came with that CUDA, where it is known

---@type table<string, any>
local drivers = {}

-- stylua: ignore
local rows = {
  { 352, "7.5",  "2.0", "352.31" },    { 367, "8.0",  "2.0", "367.48" },    { 384, "9.0",  "2.0", "384.81" },
  { 390, "9.1",  "2.0", "390.46" },    { 396, "9.2",  "3.0", "396.26" },    { 410, "10.0", "3.0", "410.48" },
  { 418, "10.1", "3.0", "418.39" },    { 440, "10.2", "3.0", "440.33" },    { 445, "11.0", "3.0", "450.36.06" },
  { 455, "11.1", "3.0", "455.23" },    { 460, "11.2", "3.0", "460.27.03" }, { 465, "11.3", "3.0", "465.19.01" },
  { 470, "11.4", "3.0", "470.42.01" }, { 495, "11.5", "5.0", "495.29.05" }, { 510, "11.6", "5.0", "510.39.01" },
  { 515, "11.7", "5.0", "515.43.04" }, { 520, "11.8", "5.0", "520.61.05" }, { 525, "12.0", "5.0", "525.60.13" },
  { 530, "12.1", "5.0", "530.30.02" }, { 535, "12.2", "5.0", "535.54.03" }, { 545, "12.3", "5.0", "545.23.06" },
  { 550, "12.4", "5.0", "550.54.14" }, { 555, "12.5", "5.0", "555.42.02" }, { 560, "12.6", "5.0", "560.28.03" },
  { 565, "12.7", "5.0" },              { 570, "12.8", "5.0", "570.26" },    { 575, "12.9", "5.0", "575.51.03" },
  { 580, "13.0", "5.0", "580.65.06" }, { 590, "13.1", "7.5", "590.44.01" }, { 595, "13.2", "7.5", "595.45.04" },
  { 610, "13.3", "7.5", "610.43.02" }, { 615, "13.4", "7.5" },              { 620, "13.5", "7.5" },
}

---Oldest first. A branch that brought no new CUDA, such as R430, counts as the one before it.
---@type cudacompat.Branch[]
drivers.branches = {}
for index, row in ipairs(rows) do
  drivers.branches[index] = { number = row[1], cuda = row[2], oldest_gpu = row[3], first = row[4] }
end

-- The Windows driver that came with each CUDA. From 13 the toolkit brings none.
-- stylua: ignore
local windows = {
  ["7.5"] = "353.66",  ["8.0"] = "369.30",  ["9.0"] = "385.54",  ["9.1"] = "391.29",  ["9.2"] = "397.44",
  ["10.0"] = "411.31", ["10.1"] = "418.96", ["10.2"] = "441.22", ["11.0"] = "451.22", ["11.1"] = "456.38",
  ["11.2"] = "460.82", ["11.3"] = "465.89", ["11.4"] = "471.11", ["11.5"] = "496.04", ["11.6"] = "511.23",
  ["11.7"] = "516.01", ["11.8"] = "520.06", ["12.0"] = "527.41", ["12.1"] = "531.14", ["12.2"] = "536.25",
  ["12.3"] = "545.84", ["12.4"] = "551.61", ["12.5"] = "555.85", ["12.6"] = "560.76", ["12.8"] = "570.65",
  ["12.9"] = "576.02",
}

---@param branch cudacompat.Branch?
---@param os string?
---@return string? version
function drivers.first(branch, os)
  return branch
    and ((os == "windows" and { windows[branch.cuda] } or { branch.first })[1] or tostring(branch.number))
end

local floors = {
  linux = { ["11"] = "450.80.02", ["12"] = "525.60.13", ["13"] = "580" },
  windows = { ["11"] = "452.39", ["12"] = "527.41", ["13"] = "580" },
}

---From CUDA 11, cubins from any toolkit of a major run on this driver and later ones.
---@param major string
---@param os string
---@return string? version
function drivers.floor(major, os)
  return floors[os][major]
end

---The open kernel module drives GPUs from this capability up, and is the only one for the second.
drivers.open_module_from, drivers.only_open_module_from = "7.5", "10.0"

---These GPUs came later than the rest of their family. Source: each driver's list of supported products.
drivers.first_cuda_for = { ["10.3"] = "13.0", ["12.1"] = "13.0" }

-- A Jetson's driver goes by the release of Jetson Linux, or by a number that no desktop branch has. Each runs its
-- JetPack's CUDA in full. Source: JetPack's release notes.
-- stylua: ignore
local of_jetsons = {
  { "32.1", "10.0" }, { "32.4", "10.2" }, { "34.1", "11.4" }, { "36.2", "12.2" }, { "36.4", "12.6" }, { "38.2", "13.0" },
  { "39.2", "13.2" }, { "39.3" }, { "540.2", "12.2" }, { "540.4", "12.6" }, { "541" },
}

---@param version string
---@return cudacompat.Branch?
local function jetson_branch(version)
  local cuda
  for _, row in ipairs(of_jetsons) do
    if core.satisfies(version, ">=" .. row[1]) then
      cuda = row[2]
    end
  end
  return cuda
    and { number = tonumber(version:match "^%d+"), cuda = cuda, oldest_gpu = "5.3", is_jetson = true }
end

---Whether a number that someone gives for a driver is its CUDA ceiling, and not its own version.
---@param number string
---@return boolean
function drivers.is_ceiling(number)
  return core.satisfies(number, "<28") == true
end

-- Branches are five apart, and Windows numbers run past their branch's: 596.49 is R595.
local BRANCH_WIDTH = 5

---@param version string?
---@return cudacompat.Branch? branch nil for a version outside the table
function drivers.branch_of(version)
  local number, found = tonumber((version or ""):match "^%d+") or 0, nil
  for _, branch in ipairs(drivers.branches) do
    found = branch.number <= number and branch or found
  end
  found = number < drivers.branches[#drivers.branches].number + BRANCH_WIDTH and found or nil
  return jetson_branch(version or "0") or found
end

---@param cuda string? a major and minor
---@return cudacompat.Branch?
function drivers.branch_for(cuda)
  for _, branch in ipairs(drivers.branches) do
    if branch.cuda == cuda then
      return branch
    end
  end
end

-- What programs ask the loader for. Some open the driver by its name without a number.
drivers.libraries = {
  linux = { cuda = "libcuda.so.1", bare = "libcuda.so", nvml = "libnvidia-ml.so.1" },
  windows = { cuda = "nvcuda.dll", nvml = "nvml.dll" },
}

return drivers
