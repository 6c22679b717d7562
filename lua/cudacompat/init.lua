-- cudacompat's public API; docs/api.md is its manual.
-- Each function's module is loaded at its first call, so that a program pays for what it uses.
local lazy = require "cudacompat.base.lazy"

local buffers = lazy "cudacompat.launch.buffers"
local builds = lazy "cudacompat.compile.builds"
local cache = lazy "cudacompat.compile.cache"
local check = lazy "cudacompat.api.check"
local contexts = lazy "cudacompat.launch.contexts"
local devices = lazy "cudacompat.api.devices"
local doctor = lazy "cudacompat.api.doctor"
local env = lazy "cudacompat.toolchain.env"
local explain = lazy "cudacompat.api.explain"
local find = lazy "cudacompat.toolchain.find"
local flags = lazy "cudacompat.toolchain.flags"
local fleets = lazy "cudacompat.fleet.fleets"
local inspect = lazy "cudacompat.api.inspect"
local link = lazy "cudacompat.compile.link"
local modules = lazy "cudacompat.launch.modules"
local policy_api = lazy "cudacompat.api.policy_api"
local run = lazy "cudacompat.api.run"
local selftest = lazy "cudacompat.api.selftest"
local snapshot_api = lazy "cudacompat.api.snapshot_api"
local streams = lazy "cudacompat.launch.streams"
local toolkits_api = lazy "cudacompat.api.toolkits_api"
local versions = lazy "cudacompat.base.versions"

require "cudacompat.base.core" -- a build for another Lua is told at once

local cuda = { _VERSION = "0.1.0" }

---Whether a version lies in a range such as ">=11.8, <13". A bound is as precise as it is written.
---@param version string
---@param range string
---@return boolean
function cuda.satisfies(version, range)
  return versions.satisfies(version, range)
end

---The driver's version and CUDA ceiling. Does not start the driver.
---@return cudacompat.Driver? driver
---@return string? message
---@return string? code
function cuda.driver()
  return devices.driver()
end

---The GPUs that this process can use. Creates no context.
---@param options? cudacompat.DevicesOptions
---@return cudacompat.Device[]? devices
---@return string? message
---@return string? code
function cuda.devices(options)
  return devices.list(options)
end

---Every install of CUDA, best first.
---@param options? cudacompat.Places
---@return cudacompat.Toolkit[]? toolkits
---@return string? message
---@return string? code
function cuda.toolkits(options)
  return toolkits_api.list(options)
end

---A library, header, tool or libdevice; or several, from one release.
---@param name string|string[]
---@param options? cudacompat.FindOptions
---@return any found a cudacompat.Found; a list with `all`; a table by name for several names
---@return string? message
---@return string? code
function cuda.find(name, options)
  return find.find(name, options)
end

---All that the rules need to know about this machine, as plain data.
---@param options? cudacompat.SnapshotOptions
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function cuda.snapshot(options)
  return snapshot_api.take(options)
end

---Whether this machine, or a saved one, works; why not; and the smallest fix.
---@param options? cudacompat.DoctorOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function cuda.doctor(options)
  return doctor.run(options)
end

---Whether the facts given go together. It reads nothing of this machine unless it is asked to.
---@param options? cudacompat.CheckOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function cuda.check(options)
  return check.run(options)
end

---The root cause in a build log, a traceback or a bug report.
---@param log string|file* its text, or an open file
---@param options? cudacompat.CheckOptions
---@return cudacompat.Report? report
---@return string? message
---@return string? code
function cuda.explain(log, options)
  return explain.run(log, options)
end

---What GPU code a file or a folder holds, and whether it runs.
---@param paths string|string[]
---@param options? cudacompat.InspectOptions
---@return cudacompat.InspectReport? report
---@return string? message
---@return string? code
function cuda.inspect(paths, options)
  return inspect.run(paths, options)
end

---The variables that make a tool use a toolkit that fits the GPU, driver and framework.
---@param options? cudacompat.EnvOptions
---@return table<string, string>? variables
---@return string[]|string|nil notes_or_message
---@return string? code
function cuda.env(options)
  return env.settings(options)
end

---Runs a command with those variables, on this process's own streams, and explains it if it fails.
---@param command string[] a program and its arguments
---@param options? cudacompat.EnvOptions
---@return cudacompat.Run? run
---@return string? message
---@return string? code
function cuda.run(command, options)
  return run.command(command, options)
end

---Architecture flags that the toolkit accepts and the GPUs can run.
---@param options? cudacompat.FlagsOptions
---@return cudacompat.Plan? plan
---@return string? message
---@return string? code
function cuda.flags(options)
  return flags.plan(options)
end

---A site's policy: one file, several in layers, or by default the site's and the user's.
---@param paths? string|string[]
---@return cudacompat.PublicPolicy? policy
---@return string? message
---@return string? code
function cuda.policy(paths)
  return policy_api.open(paths)
end

---Many machines, from an inventory; or none yet.
---@param inventory? string|table
---@return cudacompat.Fleet? fleet
---@return string? message
---@return string? code
function cuda.fleet(inventory)
  return fleets.open(inventory)
end

---Compiles CUDA C++ with NVRTC. Needs no GPU.
---@param source string
---@param options? cudacompat.CompileOptions
---@return cudacompat.Compiled? compiled
---@return string? message
---@return string? code
function cuda.compile(source, options)
  return builds.compile(source, options)
end

---Links relocatable code, LTO code and libraries with nvJitLink. Needs no GPU.
---@param inputs (cudacompat.Compiled|string)[] results of cuda.compile, and files
---@param options? cudacompat.LinkOptions
---@return cudacompat.Compiled? linked
---@return string? message
---@return string? code
function cuda.link(inputs, options)
  return link.link(inputs, options)
end

---The size of the cache of compiled code, after clearing it if asked.
---@param options? { clear?: boolean }
---@return cudacompat.Cache? cache
---@return string? message
---@return string? code
function cuda.cache(options)
  return cache.describe(options)
end

---One kernel, ready to launch.
---@param code string|cudacompat.Compiled source or a result; or with a declared signature, a cubin, PTX or a fatbin
---@param name string
---@param options? cudacompat.KernelOptions
---@return cudacompat.Kernel? kernel
---@return string? message
---@return string? code
function cuda.kernel(code, name, options)
  return modules.kernel(code, name, options)
end

---Several kernels that share their globals.
---@param code string|cudacompat.Compiled
---@param options? cudacompat.ModuleOptions
---@return cudacompat.Module? module
---@return string? message
---@return string? code
function cuda.module(code, options)
  return modules.new(code, options)
end

---Typed memory that a GPU can use.
---@param type string such as "float" or "int32"
---@param contents integer|string|table|cudacompat.Buffer a length gives zeroes
---@param options? cudacompat.BufferOptions
---@return cudacompat.Buffer? buffer
---@return string? message
---@return string? code
function cuda.buffer(type, contents, options)
  return buffers.new(type, contents, options)
end

---A queue whose kernels may overlap with those of others.
---@param options? cudacompat.StreamOptions
---@return cudacompat.Stream? stream
---@return string? message
---@return string? code
function cuda.stream(options)
  return streams.stream(options)
end

---A mark in a stream, for waiting and timing.
---@param options? cudacompat.OnGpu
---@return cudacompat.Event? event
---@return string? message
---@return string? code
function cuda.event(options)
  return streams.event(options)
end

---Waits for the work on one GPU, or on all that this Lua state has used.
---@param options? cudacompat.OnGpu
---@return true? done
---@return string? message
---@return string? code
function cuda.synchronize(options)
  return contexts.synchronize(options)
end

---Runs a kernel on each GPU, in a child process, and checks its result.
---@param options? cudacompat.SelftestOptions
---@return cudacompat.Report
function cuda.selftest(options)
  return selftest.run(options)
end

return cuda
