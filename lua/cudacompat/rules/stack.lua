-- One line for each layer of a snapshot, from the GPU up. The rules then mark the layers.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"

local frameworks = lazy "cudacompat.frameworks"

local stack = {}

local NO_FACTS = "none"

---@param snapshot cudacompat.Snapshot
---@return string?
local function gpus(snapshot)
  local lines = lists.map(facts.gpus(snapshot), function(gpu)
    local memory = gpu.memory and (", %.0f GiB"):format(gpu.memory / 2 ^ 30) or ""
    return (gpu.count > 1 and gpu.count .. " x " or "") .. gpu.label .. memory
  end)
  return lines[1] and table.concat(lines, "; ")
end

---@param snapshot cudacompat.Snapshot
---@return string?
local function driver(snapshot)
  local library, module = snapshot.driver or {}, snapshot.kernel_module or {}
  local parts = lists.present(
    facts.stub(snapshot) and "a stub",
    library.version,
    facts.compat_branches(library) and "forward-compatibility library",
    snapshot.driver and facts.ceiling(snapshot) and "up to CUDA " .. facts.ceiling(snapshot),
    module.version ~= library.version and module.version and "kernel module " .. module.version
  )
  return parts[1] and table.concat(parts, ", ") or library.path
end

---@param snapshot cudacompat.Snapshot
---@return string?
local function toolkit(snapshot)
  local in_use = facts.toolkits_in_use(snapshot)
  local others = #(snapshot.toolkits or {}) - #in_use
  local line = table.concat(lists.map(in_use, facts.toolkit_label), "; ")
  return in_use[1] and (others > 0 and ("%s (and %d more: cudacompat toolkits)"):format(line, others) or line)
end

---@param snapshot cudacompat.Snapshot
---@return string?
local function code(snapshot)
  local used = lists.find(facts.toolkits_in_use(snapshot), function(each)
    return facts.release(each.version)
  end)
  if not used or facts.has_cuda_framework(snapshot) then
    return nil
  end
  local targets = lists.filter_map(facts.gpus(snapshot), function(gpu)
    return gpu.capability and core.best_target(used.version, gpu.capability, used.targets) or nil
  end)
  local tried = used.trial and not used.trial.error and "NVRTC compiled a trial kernel"
  local parts = lists.present(targets[1] and table.concat(lists.unique(targets), ", "), tried)
  return parts[1] and table.concat(parts, "; ")
end

---@param snapshot cudacompat.Snapshot
---@return string?
local function compiler(snapshot)
  return snapshot.compiler and facts.compiler_label(snapshot.compiler) or nil
end

---@param snapshot cudacompat.Snapshot
---@return string?
local function framework(snapshot)
  local labels = lists.map(snapshot.frameworks and frameworks.of(snapshot), function(known)
    return known.label
  end)
  return labels[1] and table.concat(labels, "; ")
end

---@param snapshot cudacompat.Snapshot
---@return cudacompat.Layer[]
function stack.describe(snapshot)
  return lists.map({
    { "gpu", gpus },
    { "driver", driver },
    { "toolkit", toolkit },
    { "compiler", compiler },
    { "framework", framework },
    { "code", code },
  }, function(row)
    local summary = row[2](snapshot)
    return { layer = row[1], status = summary and "ok" or "none", summary = summary or NO_FACTS }
  end)
end

---Its status does not tell, since a finding can mark a layer that has no facts.
---@param layer cudacompat.Layer
---@return boolean
function stack.has_facts(layer)
  return layer.summary ~= NO_FACTS
end

return stack
