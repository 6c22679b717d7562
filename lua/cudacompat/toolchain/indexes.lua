-- The variable that makes an installer take a framework from the package index that suits the GPUs and the driver.
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local hardware = require "cudacompat.snapshot.hardware"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local overrides = require "cudacompat.snapshot.overrides"
local pip_settings = require "cudacompat.packaging.pip_settings"
local rules = require "cudacompat.rules"

local indexes = {}

---@type table<string, fun(module: cudacompat.FrameworkModule, build: string, prefix: string?, notes: string[]): table<string, string>>
indexes.installers = {
  uv = function(module, build)
    return { [module.index.uv_variable] = build }
  end,
  pip = function(module, build, prefix, notes)
    -- Another build's index goes, nightly or not, as pip would take whichever build's name sorts last.
    local root = module.index.url ""
    local others = lists.filter(pip_settings.extra_indexes(prefix), function(url)
      local is_of_build = url:sub(1, #root) == root
      notes[#notes + 1] = is_of_build
          and url ~= module.index.url(build)
          and ("%s is left out, as it has another build"):format(url)
        or nil
      return not is_of_build
    end)
    return { PIP_EXTRA_INDEX_URL = table.concat(lists.join(others, { module.index.url(build) }), " ") }
  end,
}

---@param snapshot cudacompat.Snapshot
---@param name string
---@param offer cudacompat.Offer
---@return cudacompat.Draft[]
local function findings_with(snapshot, name, offer)
  local framework = { name = name, version = offer.version, build = offer.row.build }
  return rules.findings(maps.merged(snapshot, { frameworks = { framework } }), { goal = "run" })
end

---An installer takes the newest version that an index has, so an index is as good as that version.
---@param snapshot cudacompat.Snapshot
---@param stated cudacompat.Framework
---@return cudacompat.Offer? best
---@return cudacompat.Draft? objection to the newest, if none fits
local function choose(snapshot, stated)
  local host = facts.host(snapshot)
  local newest = lists.unique(frameworks.matching(stated, host), function(offer)
    return offer.row.build
  end)
  local remarks, objection = {}, nil
  local fitting = lists.filter(newest, function(offer)
    local drafts = findings_with(snapshot, stated.name, offer)
    local fault = lists.find(drafts, function(draft)
      return draft.severity == "error" or draft.code == "framework-unknown" or draft.code == "jit-only"
    end)
    -- The driver is to blame only if it is all that stands in the way of some build.
    local of_gpu = lists.find(drafts, function(draft)
      return draft.severity == "error" and draft.code ~= "driver-too-old"
    end)
    local of_driver_alone = not of_gpu and fault and fault.code == "driver-too-old" and fault
    remarks[offer], objection = #drafts, of_driver_alone or objection or of_gpu or fault
    return not fault
  end)
  return lists.ranked(fitting, function(offer)
    local is_usual = frameworks.default_build(stated.name, offer.version, {}) == offer.row.build
    return offer.version ~= fitting[1].version and math.huge or 2 * remarks[offer] + (is_usual and 0 or 1)
  end)[1],
    objection
end

---@param options cudacompat.EnvOptions
---@return table<string, string>? variables
---@return string[]|string|nil notes_or_message
---@return string? code
function indexes.settings(options)
  local is_stated = (options.gpus or {})[1] and options.driver
  local snapshot, message, code = overrides.apply(
    is_stated and { host = core.host() } or hardware.probe(),
    { gpus = options.gpus, driver = options.driver, framework = options.framework }
  )
  if not snapshot then
    return nil, message, code
  elseif not facts.gpus(snapshot)[1] and facts.why_unlisted(snapshot) then
    local is_stuck = snapshot.driver.failure.ending
    return nil,
      facts.why_unlisted(snapshot) .. "; name one with --gpu",
      is_stuck and "driver-unresponsive" or "driver-failed"
  elseif not facts.gpus(snapshot)[1] then
    return nil, "no GPU can be seen here to choose an index for; name one with --gpu", "no-gpu"
  elseif facts.host(snapshot).platform == "jetson" then
    return nil, "no index has builds for a Jetson; use NVIDIA's own wheels", "framework-no-build"
  end
  local name = lists.find(catalogue.ranked_names(), function(name)
    return catalogue.module(name).index
  end) --[[@as string]]
  local stated = lists.find(snapshot.frameworks, function(framework)
    return framework.name == name
  end)
  local module = frameworks.module(name)
  local best, objection = choose(snapshot, { name = name, version = stated and stated.version })
  if not best then
    local reason = objection and ": " .. objection.summary or ""
    return nil, ("no index has a build of %s that fits%s"):format(module.title, reason), "framework-no-build"
  end
  local notes = lists.present(
    ("for %s %s (%s)"):format(module.title, best.version, best.row.build),
    not facts.ceiling(snapshot) and "the driver is not known, so only the GPU decided; name it with --driver",
    options.tool == "pip"
      and ("pip takes a newer version from PyPI if there is one, so ask for %s"):format(
        (module.install(best.version, best.row))
      )
  )
  return indexes.installers[options.tool](module, best.row.build, options.env, notes), notes
end

return indexes
