-- Whether a build would get its headers, and whether its nvcc compiles a few lines.
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local header_search = require "cudacompat.discover.header_search"
local lists = require "cudacompat.base.lists"
local supplies = require "cudacompat.discover.supplies"

local trial_build = {}

---@class cudacompat.TrialBuild
---@field headers? cudacompat.FoundHeader[] that a framework's extensions include
---@field supplied? string[] the components that `env` could supply
---@field passed? boolean absent if nvcc was not run
---@field output? string nvcc's, if it failed

local SECONDS, MOST_OUTPUT = 120, 4000

-- These headers are the ones on which toolkits are known to fail with a compiler or a C library.
local SOURCE = [[
#include <cmath>
#include <functional>
#include <cuda_fp16.h>
__global__ void scale(float *x) { x[threadIdx.x] *= 2; }
void launch(float *x) { scale<<<1, 32>>>(x); }
]]

---@param snapshot cudacompat.Snapshot
---@return cudacompat.Extensions? extensions of the framework that would choose the nvcc
function trial_build.extensions_of(snapshot)
  return lists.filter_map(snapshot.frameworks, function(framework)
    local extensions = framework.build ~= "cpu" and catalogue.module(framework.name).extensions
    return extensions and extensions.builder and extensions or nil
  end)[1]
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@return cudacompat.TrialBuild
function trial_build.look(snapshot, toolkit)
  local names = core.os == "linux" and (trial_build.extensions_of(snapshot) or {}).headers
  if not names then
    return {}
  end
  return {
    headers = header_search.find(names, { toolkit.root .. "/include" }),
    supplied = supplies.names(toolkit, snapshot.toolkits),
  }
end

---@param nvcc string
---@param compiler? string that the build would name with -ccbin
---@return cudacompat.TrialBuild
function trial_build.compile(nvcc, compiler)
  local folder = core.temporary_folder()
  if not folder or files.write(folder.path .. "/trial.cu", SOURCE) then
    return {}
  end
  local command = { nvcc, "-c", folder.path .. "/trial.cu", "-o", folder.path .. "/trial.o" }
  local output, ending, _, status =
    core.run(lists.join(command, compiler and { "-ccbin", compiler }), SECONDS, folder.path)
  folder.close()
  if ending ~= "exited" then
    return {}
  end
  return {
    passed = status == 0,
    output = status ~= 0 and core.strip_secrets(output):sub(1, MOST_OUTPUT) or nil,
  }
end

return trial_build
