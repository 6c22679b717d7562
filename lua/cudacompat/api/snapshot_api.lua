-- Takes a snapshot of this machine.
local arguments = require "cudacompat.base.arguments"
local snapshots = require "cudacompat.snapshot.snapshots"

local snapshot_api = {}

snapshot_api.options = {
  env = "path",
  toolkit = "path",
  cmake_build = "path",
  timeout = "seconds",
  untrusted = "boolean",
  import = "boolean",
  redact = "boolean",
}

---@param caller string
---@param options cudacompat.SnapshotOptions
function snapshot_api.check_trust(caller, options)
  if options.import and options.untrusted then
    arguments.refuse(caller, "import runs the environment's code, which untrusted forbids")
  end
end

---@param options? cudacompat.SnapshotOptions
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function snapshot_api.take(options)
  options = arguments.options("snapshot", options, snapshot_api.options)
  snapshot_api.check_trust("snapshot", options)
  return snapshots.take(options --[[@as cudacompat.SnapshotScope]])
end

return snapshot_api
