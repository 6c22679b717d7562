-- A framework's rows against its wheels: CUDA, targets, Pythons, platforms and the pins of its companions.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local index = require "spec.facts.index"
local installed_frameworks = require "cudacompat.python.installed_frameworks"
local lists = require "cudacompat.base.lists"
local release_records = require "cudacompat.frameworks.release_records"
local system = require "spec.support.system"

-- The distributions that make up each build on the index. The first is the one with a wheel for each Python.
local builds = {
  pytorch = { { "torch" } },
  tensorflow = { { "tensorflow" } },
  onnxruntime = { { "onnxruntime-gpu" } },
  paddlepaddle = { { "paddlepaddle-gpu" } },
  cupy = { { "cupy-cuda11x" }, { "cupy-cuda12x" }, { "cupy-cuda13x" } },
  jax = {
    { "jax-cuda12-plugin", "jax-cuda12-pjrt", "jaxlib", "jax" },
    { "jax-cuda13-plugin", "jax-cuda13-pjrt", "jaxlib", "jax" },
  },
}

local function text_of(targets)
  return targets
    and table.concat(
      lists.ranked(targets, function(target)
        return tonumber(target:match "%d+")
      end),
      " "
    )
end

local function examine(names, version, python, platform)
  local requirements = lists.map(names, function(name)
    return name .. "==" .. version
  end)
  return index.with(requirements, python, platform, function(folder)
    return installed_frameworks.list(folder)[1]
  end)
end

local function row_of(version, real, pythons)
  local row = '{ %q, pythons = ">=%s, <=%s", builds = { { build = %q, cuda = %q, cubin = %q, ptx = %q } } },'
  local cubin, ptx = text_of(real.cubin) or "", text_of(real.ptx) or ""
  return row:format(version, pythons[1], pythons[#pythons], real.build or "", real.cuda or "", cubin, ptx)
end

local function check_wheel(tell, name, version, real, platform)
  local host = platform == "windows" and { os = "windows" } or { os = "linux", arch = platform }
  local label = ("%s %s on %s"):format(name, version, platform)
  local default = frameworks.default_build(name, version, host)
  if default then
    tell.compare(label .. ": the build", default, real.build)
  end
  local stated = { name = name, version = version, build = real.build }
  local known = real.build ~= "cpu" and frameworks.of({ host = host, frameworks = { stated } })[1]
  if known then
    tell.compare(label .. ": has a row", true, known.row ~= nil)
    local precision = (known.cuda or ""):find "%." and facts.release(real.cuda) and "%d+%.%d+" or "%d+"
    tell.compare(
      label .. ": CUDA",
      known.cuda and known.cuda:match(precision),
      (real.cuda or known.cuda or ""):match(precision)
    )
    if real.cubin and known.row and not known.cubin then
      local targets = ("cubin = %q, ptx = %q"):format(text_of(real.cubin), text_of(real.ptx) or "")
      tell.row("the row of " .. label, targets)
    end
    for _, kind in ipairs(real.cubin and known.cubin and { "cubin", "ptx" } or {}) do
      tell.compare(label .. ": " .. kind, text_of(known[kind] or real[kind] or {}), text_of(real[kind] or {}))
    end
  end
end

local function check_companions(tell, name, version, pythons)
  for companion, about in pairs(frameworks.module(name).companions or {}) do
    local own = about.version_for(version)
    local own_pythons = own and index.pythons_of(companion, own, "x86_64") or {}
    local python = own_pythons[#own_pythons]
    local pin = python
      and index.with({ companion .. "==" .. own }, python, "x86_64", function(folder)
        local metadata = system.output { "sh", "-c", 'cat "$0"/*.dist-info/METADATA', folder }
        return metadata:match(("Requires%%-Dist: %s ?%%(?==([%%d.]+)"):format(builds[name][1][1])) or version
      end)
    if own then
      local newest = (about.newest_python or {})[version:match "^%d+%.%d+"] or pythons[#pythons]
      tell.compare(("%s %s: its newest Python"):format(companion, own), newest, python)
      tell.compare(("%s %s pins %s"):format(companion, own, name), version, pin)
    end
  end
end

local function check_release(tell, name, names, version, is_quick)
  local pythons = index.pythons_of(names[1], version, "x86_64")
  if not pythons[1] then
    return
  end
  -- Only a false "no" does harm: it calls an install impossible.
  for _, python in ipairs(pythons) do
    tell.compare(
      ("%s %s has a wheel for Python %s"):format(names[1], version, python),
      frameworks.has_wheel(name, version, python),
      true
    )
  end
  check_companions(tell, name, version, pythons)
  for _, platform in ipairs { "x86_64", "aarch64", "windows" } do
    local python = index.pythons_of(names[1], version, platform)[1]
    local is_telling = platform == "x86_64"
      or not frameworks.module(name).cpu_distributions
      or #builds[name] > 1
      or names[1]:find "gpu"
    local real = python and is_telling and not is_quick and examine(names, version, python, platform)
    if real then
      check_wheel(tell, name, version, real, platform)
    end
  end
end

local function check(tell, name, is_quick)
  local releases = release_records.offered(frameworks.module(name))
  for _, names in ipairs(builds[name]) do
    for _, version in ipairs(releases) do
      check_release(tell, name, names, version, is_quick)
    end
    local newer = lists.unique(
      lists.filter(
        lists.join(index.versions(names[1], "3.12", "x86_64"), index.versions(names[1], "3.14", "x86_64")),
        function(version)
          return core.satisfies(version, ">" .. releases[#releases])
        end
      )
    )
    for _, version in ipairs(newer) do
      local pythons = index.pythons_of(names[1], version, "x86_64")
      local real = not is_quick and examine(names, version, pythons[1], "x86_64") or {}
      tell.row("frameworks/known/" .. name .. ".lua", row_of(version, real, pythons))
    end
  end
end

return { builds = builds, check = check }
