-- What only another compile of a module's source can tell.
local attempts = require "cudacompat.compile.attempts"
local builds = require "cudacompat.compile.builds"
local declarations = require "cudacompat.compile.declarations"
local maps = require "cudacompat.base.maps"
local parameters = require "cudacompat.compile.parameters"
local types = require "cudacompat.compile.types"

local source_questions = {}

-- The fields of a struct are recorded only if some code needs its size.
local ASKING = [[

#line 1 "the type's name"
typedef %s cudacompat_asked;
__device__ cudacompat_asked *cudacompat_after;
extern "C" __global__ void type_asked_by_cudacompat(cudacompat_asked *cudacompat_item) { cudacompat_after = cudacompat_item + 1; }
]]

---@param job cudacompat.Compilation
---@param name string as C++ has it, such as "demo::Pair<int>"
---@return string? spelling that cuda.buffer takes
function source_questions.type(job, name)
  local request = maps.merged(job.request, { source = job.request.source .. "\n" .. ASKING:format(name) })
  local kernel = "type_asked_by_cudacompat"
  local compiled = builds.again(maps.merged(job, {
    request = request,
    kernels = { kernel },
    interest = { only_named = true, pointees = true, spells_pointees = true },
  }))
  local type = compiled and (parameters.parse(compiled.kernels[kernel].declaration) or {})[1]
  if not type or type.kind == "void" then
    return nil
  end
  return (types.item(type) or {}).name or declarations.full { type }
end

---An instance of a variable template, which a caller may spell in many ways.
---@param job cudacompat.Compilation
---@param name string such as "table<size_t>"
---@return string? symbol
function source_questions.symbol(job, name)
  return (builds.in_workshop(job, function(whole)
    return attempts.symbol_of(whole, "&" .. name)
  end))
end

return source_questions
