-- A second compile of a source, for the debug information alone.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local orders = require "cudacompat.compile.orders"

local debug_builds = {}

debug_builds.KEEPER = "cudacompat_type_of_"

-- A struct may not be laid out otherwise for a debug build's sake.
local AS_IN_RELEASE = "#undef __CUDACC_DEBUG__\n"

-- NVRTC 12.4 to 12.6 cannot make debug code for a function that a macro defines. So there, kernels become inline
-- functions that nothing calls, and need no code; and if that is not enough, so do the other functions.
local BROKEN_RELEASES = ">=12.4, <12.8"
local INLINE_KERNELS = [[
#undef __global__
#undef __launch_bounds__
#undef __cluster_dims__
#undef __maxnreg__
#undef __grid_constant__
#define __global__ __location__(device) inline
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __maxnreg__(...)
#define __grid_constant__
]]
local INLINE_FUNCTIONS = "#undef __device__\n#define __device__ __location__(device) inline\n"

-- stylua: ignore
local left_out = { "dlto$", "dlink%-time%-opt$", "gen%-opt%-lto$", "line%-?info$", "^%-G$", "device%-debug$", "^%-%-?dopt" }

---A variable of a kernel's type has all its parameters, where the kernel's own entry may leave out an unused one.
---@param kernels table<string, string> C++ names, by symbol
---@return string
local function keepers_of(kernels)
  local lines = lists.map(maps.sorted_keys(kernels), function(symbol)
    return ("__location__(device) decltype(%s) *%s%s;\n"):format(kernels[symbol], debug_builds.KEEPER, symbol)
  end)
  return table.concat(lines)
end

---@param job cudacompat.Compilation
---@param kernels table<string, string> the C++ names of those whose types are wanted, by symbol; none if they are not known
---@return cudacompat.Order[] orders to try in turn
function debug_builds.orders(job, kernels)
  local plain = orders.new(job, (job.chosen.target:gsub("^sm_", "compute_")))
  plain.options = lists.filter(plain.options, function(option)
    return not lists.any(left_out, function(pattern)
      return option:find(pattern)
    end)
  end)
  plain.options[#plain.options + 1] = "-G"
  plain.before, plain.expressions = AS_IN_RELEASE, job.kernels
  if not next(kernels) then
    return { plain }
  end
  local keeping = maps.merged(plain, { after = keepers_of(kernels) })
  if not job.chosen.nvrtc or not core.satisfies(job.chosen.nvrtc.release, BROKEN_RELEASES) then
    return { keeping, plain }
  end
  local codeless = maps.merged(keeping, { before = AS_IN_RELEASE .. INLINE_KERNELS, expressions = {} })
  return { codeless, maps.merged(codeless, { before = codeless.before .. INLINE_FUNCTIONS }), plain }
end

return debug_builds
