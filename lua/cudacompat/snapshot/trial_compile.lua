-- A trial compile, which is the only look at a toolkit that loads its code.
local core = require "cudacompat.base.core"
local driver_query = require "cudacompat.snapshot.driver_query"
local nvrtcs = require "cudacompat.discover.nvrtcs"

local trial_compile = {}

---@param toolkit cudacompat.Toolkit
---@return cudacompat.Nvrtc? nvrtc if the toolkit has one that could be loaded
function trial_compile.nvrtc_of(toolkit)
  local path = (toolkit.components.nvrtc or {}).path
  -- A file is loaded only if it says inside that it is NVRTC.
  local nvrtc = path and core.banner_version(path) and (nvrtcs.list { nvrtc = path } or {})[1]
  return nvrtc and not nvrtc.problem and nvrtc or nil
end

---Has the probe compile a kernel.
---@param nvrtc cudacompat.Nvrtc
---@param snapshot cudacompat.Snapshot
---@param seconds? number
---@return cudacompat.Trial?
function trial_compile.compile(nvrtc, snapshot, seconds)
  local gpu = (snapshot.gpus or {})[1]
  local target = core.nvrtc_target(nvrtc.release, gpu and gpu.capability, nvrtc.hints)
    or core.nvrtc_target(nvrtc.release, nil, nvrtc.hints)
  local failure = target and driver_query.trial(nvrtc, target, seconds) or {}
  return target and failure.ending ~= "not-started" and { target = target, error = failure.error } or nil
end

return trial_compile
