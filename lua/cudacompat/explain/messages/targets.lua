-- What it means that a compiler refuses a target: too new, dropped, or no target at all.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"

local targets = {}

---@param architecture cudacompat.Architecture
---@param release string
---@return cudacompat.Fix?
local function lowered(architecture, release)
  local plan =
    core.plan { toolkit = release, capabilities = { architecture.capability }, labels = {}, notes = {} }
  return plan
    and {
      summary = ("Build for what CUDA %s has, which runs on that GPU too."):format(release),
      cost = "setting",
      variables = { TORCH_CUDA_ARCH_LIST = plan.formats.torch.text, CUDAARCHS = plan.formats.cmake.text },
    }
end

---@param target string such as "86" or "90a"
---@param release string?
---@param newest string? that the release can be
---@return cudacompat.Symptom
local function decide(target, release, newest)
  local capability = core.capability(target) --[[@as string]]
  local architecture = lists.find(core.architectures(), function(architecture)
    return architecture.capability == capability:match "[%d.]+"
  end)
  if not architecture then
    local known = core.architectures()
    local is_future = facts.older(known[#known].capability, capability)
    return is_future and { causes = "arch-too-new" }
      or facts.older(capability, known[1].capability) and { causes = "arch-dropped" }
      or { causes = "arch-list-invalid", summary = ("No GPU has the capability %s."):format(capability) }
  end
  local first = lists.find(core.releases(), function(known)
    return core.plan {
      toolkit = known.version,
      list = "sm_" .. target,
      capabilities = {},
      labels = {},
      notes = {},
    }
  end)
  if not first then
    return { causes = "arch-list-invalid", summary = ("No toolkit has the target sm_%s."):format(target) }
  end
  local span = ("sm_%s came with CUDA %s%s."):format(
    target,
    first.version,
    architecture.last and ", and the last to have it is " .. architecture.last or ""
  )
  local range = first.version .. " or later" .. (architecture.last and ", up to " .. architecture.last or "")
  if first.version == core.releases()[1].version then -- the tables start there, and the target did not
    span = ("the last toolkit to have sm_%s is CUDA %s."):format(target, architecture.last)
    range = architecture.last .. " or earlier"
  end
  local needs = {
    target = target,
    cuda = ">=" .. first.version .. (architecture.last and ", <=" .. architecture.last or ""),
  }
  local install = {
    summary = ("Build with CUDA %s. The number in nvidia-smi is the driver's, and not nvcc's."):format(range),
    cost = "toolkit",
  }
  if release and facts.older(release, first.version) then
    return {
      causes = "arch-too-new",
      summary = ("CUDA %s is older than that target: %s"):format(release, span),
      needs = needs,
      fixes = lists.present(lowered(architecture, release), install),
    }
  elseif
    facts.older(architecture.last, release)
    or architecture.last and first.version == core.releases()[1].version
  then
    return {
      causes = "arch-dropped",
      needs = needs,
      summary = ("%s has dropped that target: %s"):format(
        release and "CUDA " .. release or "The toolkit",
        span
      ),
    }
  elseif release then
    return {
      causes = "toolkit-ambiguous " .. (architecture.last and "arch-dropped arch-too-new" or "arch-too-new"),
      needs = needs,
      summary = ("CUDA %s has sm_%s, so the build ran another compiler than that one."):format(
        release,
        target
      ),
    }
  elseif not architecture.last or newest and not facts.older(architecture.last, newest) then
    return {
      causes = "arch-too-new",
      summary = "The toolkit is older than that target: " .. span,
      needs = needs,
      fixes = { install },
    }
  end
  return {
    causes = core.satisfies(first.version, ">=12") and "arch-too-new arch-dropped"
      or "arch-dropped arch-too-new",
  }
end

---@param word string? what the compiler refused, such as "compute_86"
---@param newest? string the last release that words its refusal so
---@return string|cudacompat.Symptom
function targets.refused(word, newest)
  word = word or ""
  local target = word:match "^%l+_(%d+[af]?)$"
  if word:find "^%l+_1%d$" then
    return "arch-dropped"
  elseif word == "compute_native" or word:find "all" then
    return "arch-list-invalid/cmake"
  elseif not target or not core.capability(target) then
    return "arch-list-invalid"
  end
  return {
    causes = "arch-too-new",
    subject = target,
    decide = function(snapshot)
      return decide(target, facts.release((facts.build_toolkit(snapshot) or {}).version), newest)
    end,
  }
end

return targets
