-- Each toolkit's range of host compilers, against its own crt/host_config.h.
local compilers = require "cudacompat.discover.compilers"
local core = require "cudacompat.base.core"
local host_compilers = require "cudacompat.data.host_compilers"
local index = require "spec.facts.index"
local system = require "spec.support.system"

local function limits_in(folder)
  local header = system.output({ "find", folder, "-path", "*/crt/host_config.h" }):match "[^\n]+"
  local headers = header and { path = header:gsub("crt/host_config.h$", "cuda_runtime.h") }
  return compilers.with_limits({ components = { nvcc = {}, headers = headers } }).compiler_limits
end

return function(tell)
  for _, name in ipairs { "nvidia-cuda-nvcc-cu11", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-crt" } do
    local versions = index.versions(name, "3.12", "x86_64")
    for at, version in ipairs(versions) do
      local release = version:match "^%d+%.%d+"
      local is_last = not core.satisfies(versions[at + 1] or "0", release) and core.satisfies(release, ">=11")
      local real = is_last and index.with({ name .. "==" .. version }, "3.12", "x86_64", limits_in)
      local listed = host_compilers.limits(release)
      if real and not next(listed) then
        tell.row(
          "data/host_compilers.lua",
          ("{ %q, %q, %q, %q },"):format(release, real.gcc, real.clang, real.msvc)
        )
      elseif real then
        for _, family in ipairs { "gcc", "clang", "msvc" } do
          tell.compare(
            ("CUDA %s's %s"):format(release, family),
            listed[family],
            real[family] or listed[family]
          )
        end
      end
    end
  end
end
