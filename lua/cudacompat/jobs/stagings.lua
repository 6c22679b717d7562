-- Puts the software that a job or a module uses on a node's snapshot, for the rules to judge.
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local overrides = require "cudacompat.snapshot.overrides"
local uses = require "cudacompat.jobs.uses"

local catalogue = lazy "cudacompat.frameworks.catalogue"
local coverage = lazy "cudacompat.model.coverage"

local stagings = {}

---@param snapshot cudacompat.Snapshot
---@param part cudacompat.SubjectPart
local function add_part(snapshot, part)
  local isa = {}
  for _, target in ipairs(part.ptx or {}) do
    isa[target] = coverage.isa_of(part.ptx_cuda)
  end
  local unit = { cubin = part.cubin, ptx = part.ptx, isa = isa }
  local has_code = lists.join(part.cubin, part.ptx)[1] ~= nil
  if part.cuda and lists.position(catalogue.names(), part.name) then
    local framework = { name = part.name, version = part.version, cuda = part.cuda }
    unit.isa = part.ptx_cuda and isa or nil
    snapshot.frameworks =
      lists.join(snapshot.frameworks, { maps.merged(framework, has_code and unit or nil) })
  elseif has_code then
    local binary = { path = part.name, cuda = part.cuda, code = { unit }, elsewhere = {} }
    snapshot.binaries = lists.join(snapshot.binaries, { binary })
  end
end

---What cannot be understood is left out, and the rest is still judged.
---@param base cudacompat.Snapshot
---@param use cudacompat.Use
---@return cudacompat.Snapshot snapshot
---@return string? doubt
function stagings.of(base, use)
  local snapshot, doubt = maps.without(base, "toolkits", "frameworks", "binaries", "picks"), nil
  if use.compat == true then
    snapshot.driver, snapshot.kernel_module = nil, nil
    doubt = "It may load a newer libcuda than the node's, so the driver is not judged."
  end
  for _, kind in ipairs { "toolkit", "framework" } do
    local text, changed, problem = use[kind], snapshot, nil ---@type string?, any, string?
    if text and kind == "toolkit" and not text:find "^%d[%d.]*$" then -- never a folder to read
      problem = text
    elseif text then
      changed, problem = overrides.apply(snapshot, { [kind] = text })
    end
    snapshot, doubt =
      changed or snapshot, doubt or problem and ("What is asked for is not understood: %s."):format(problem)
  end
  for _, part in ipairs(uses.decoded(use.parts)) do
    add_part(snapshot, part)
  end
  return snapshot, doubt
end

return stagings
