-- Which builds of the frameworks pip would install for a list of requirements, as far as the tables tell.
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local package_names = require "cudacompat.data.package_names"
local pep440 = require "cudacompat.packaging.pep440"
local release_records = require "cudacompat.frameworks.release_records"
local requirements = require "cudacompat.packaging.requirements"

local resolution = {}

local FEWEST_IN_A_LOCK = 6

-- Each version that a line names is held against every other line.
local MOST_LINES_ON_A_FRAMEWORK = 200

---Something to say of some lines. rules/requirement_lines.lua has the words for each kind.
---@class cudacompat.RequirementRemark
---@field kind string
---@field lines cudacompat.RequirementLine[]
---@field framework? string
---@field version? string the framework's
---@field wanted? string a requirement that would do

---@class cudacompat.Resolving
---@field list cudacompat.RequirementList
---@field host cudacompat.Host
---@field python? string
---@field remarks cudacompat.RequirementRemark[]
---@field has_others? boolean a GPU package that the tables lack may pin a framework

---@param name string
---@param patterns string[]?
---@return boolean
local function is_among(name, patterns)
  return lists.any(patterns, function(pattern)
    return core.matches(pattern, name)
  end)
end

---@param name string a package's
---@return string? framework that it is a part of, or a companion of
local function framework_of(name)
  return catalogue.framework_with_companion(name)
    or lists.find(catalogue.names(), function(framework)
      return is_among(name, catalogue.module(framework).distributions)
    end)
end

---@param line cudacompat.RequirementLine
---@return string? version that it pins, with its build
local function pin_of(line)
  return pep440.pin(line.requirement.range)
end

---@param line cudacompat.RequirementLine
---@param version string
---@return boolean
local function allows(line, version)
  return pep440.matches(version, (line.requirement.range:gsub("%+[%w.]+", ""))) == true
end

---The table has only the last release of each series, so those before it are filled in.
---@param module cudacompat.FrameworkModule
---@param lines cudacompat.RequirementLine[]
---@return string[] versions newest first
local function candidates_for(module, lines)
  local versions = {}
  for major, minor, patch in table.concat(release_records.offered(module), " "):gmatch "(%d+)%.(%d+)%.(%d+)" do
    for earlier = 0, tonumber(patch) do
      versions[#versions + 1] = ("%s.%s.%d"):format(major, minor, earlier)
    end
    for earlier = 0, minor - 1 do
      versions[#versions + 1] = ("%s.%d.0"):format(major, earlier)
    end
  end
  for _, line in ipairs(lines) do
    for _, named in ipairs(pep440.named(line.requirement.range)) do
      named = named:gsub("^%d+$", "%0.0"):gsub("^%d+%.%d+$", "%0.0")
      versions[#versions + 1] = named:find "^%d+%.%d+%.%d" and core.satisfies(named, "0") ~= nil and named
        or nil
    end
  end
  versions = lists.unique(versions)
  table.sort(versions, function(a, b)
    local order = core.compare_versions(a, b)
    return order > 0 or order == 0 and a > b
  end)
  return versions
end

---@param companion cudacompat.Companion
---@param line cudacompat.RequirementLine
---@param version string the framework's
---@return boolean
local function goes_with(companion, line, version)
  local own = companion.version_for(version)
  local takes_lasting = not own or core.satisfies(own, ">=" .. companion.floor:match "^%d+%.%d+")
  local pin = pep440.public(pin_of(line) or companion.floor)
  local is_lasting = core.satisfies(pin, ">=" .. (companion.unpinned or companion.floor))
  return own and allows(line, own) or takes_lasting and is_lasting and allows(line, pin) or false
end

---Its later releases require no version of the framework, so pip takes the newest that a line allows.
---@param case cudacompat.Resolving
---@param companion cudacompat.Companion
---@param line cudacompat.RequirementLine
---@param framework cudacompat.Framework
---@return boolean
local function outruns(case, companion, line, framework)
  local own = companion.unpinned and companion.version_for(framework.version or "")
  local is_older = own and core.satisfies(own, "<" .. companion.unpinned)
  local is_on_offer = not case.list.index
    and frameworks.has_wheel(framework.name, companion.floor, case.python)
  return is_older == true and is_on_offer and allows(line, companion.floor)
end

---@param module cudacompat.FrameworkModule
---@param version string
---@return boolean is_past the last release of a series that has ended
local function is_past_series(module, version)
  local record = release_records.of(module, version)
  if not record or record == module.releases[#module.releases] or record.is_offered == false then
    return false
  end
  return facts.release(record[1]) == facts.release(version)
    and core.satisfies(version, ">" .. record[1]) == true
end

---@param url string
---@return string? build that an index or a page of links is for
local function build_at(url)
  return (url .. "/"):match "/(cu%d+)/" or (url .. "/"):match "/(cpu)/" or (url .. "/"):match "/(rocm)[%d.]*/"
end

---@param case cudacompat.Resolving
---@param name string
---@param version string
---@param build string
---@return boolean
local function has_build(case, name, version, build)
  return not build:find "^cu"
    or frameworks.matching({ name = name, version = version, build = build }, case.host)[1] ~= nil
end

---Of one version's builds pip takes the one whose name sorts last, and any of them before PyPI's.
---@param case cudacompat.Resolving
---@param name string
---@param version string
---@return string? build nil if no index has that version
local function indexed_build(case, name, version)
  local builds = lists.filter_map(lists.join({ case.list.index }, case.list.extra_indexes), function(url)
    local build = build_at(url)
    return build and has_build(case, name, version, build) and build
  end)
  table.sort(builds)
  local asks_pypi = not build_at(case.list.index or "")
  return builds[#builds] or asks_pypi and frameworks.default_build(name, version, case.host) or nil
end

---@param module cudacompat.FrameworkModule
---@param lines cudacompat.RequirementLine[]
---@return string? build that the lines spell out, in a version, a name or an extra
---@return boolean brings_cuda they ask for NVIDIA's wheels too
local function stated_build(module, lines)
  local build, brings_cuda, is_plain = nil, false, lines[1] ~= nil
  for _, line in ipairs(lines) do
    local requirement = line.requirement --[[@as cudacompat.Requirement]]
    for _, extra in ipairs(requirement.extras) do
      build = build or extra:match "^cuda%d%d" or module.build_of and module.build_of(extra)
      brings_cuda = brings_cuda or is_among(extra, package_names.cuda_extras) and not extra:find "local$"
    end
    build = build or requirement.range:match "%+(%l[%w.]*)" or requirement.name:match "%-(cuda%d+x?)"
    build = build or requirement.url and module.index and build_at(requirement.url)
    is_plain = is_plain and is_among(requirement.name, module.cpu_distributions)
  end
  return build or is_plain and "cpu" or nil, brings_cuda
end

---@param case cudacompat.Resolving
---@param line cudacompat.RequirementLine
---@return boolean
local function is_from_elsewhere(case, line)
  local url, is_early = line.requirement.url, (pin_of(line) or ""):find "^[%d.]*%d%.?[abdr]"
  local is_unusual = lists.any(lists.join({ case.list.index }, case.list.extra_indexes), function(index)
    return index:find "/nightly" or index:find "/whl/torch_stable" and not line.requirement.range:find "%+"
  end)
  return url ~= nil and line.requirement.range == ""
    or is_early ~= nil
    or is_unusual
    or case.list.is_offline == true
end

---@param case cudacompat.Resolving
---@param name string
---@param lines cudacompat.RequirementLine[] of the framework itself
---@param companions cudacompat.RequirementLine[]
---@param build string?
---@return string? version nil if the lines contradict each other
local function choose_version(case, name, lines, companions, build)
  local module = frameworks.module(name)
  -- Each wish narrows the choice, unless nothing would be left; the rules then say what is wrong.
  local wishes = {
    function(version)
      return not lists.any(companions, function(line)
        return not goes_with(module.companions[line.requirement.name], line, version)
      end)
    end,
    function(version)
      return frameworks.has_wheel(name, version, case.python)
    end,
    function(version)
      if build then
        return has_build(case, name, version, build)
      end
      return not module.index or indexed_build(case, name, version)
    end,
  }
  local versions = lists.filter(candidates_for(module, lines), function(version)
    return not lists.any(lines, function(line)
      return not allows(line, version)
    end)
  end)
  for _, wish in ipairs(wishes) do
    local left = lists.filter(versions, wish)
    versions = left[1] and left or versions
  end
  return versions[1]
end

---@param case cudacompat.Resolving
---@param framework cudacompat.Framework
---@param companions cudacompat.RequirementLine[]
local function check_companions(case, framework, companions)
  local module, version = frameworks.module(framework.name), framework.version or ""
  for _, line in ipairs(companions) do
    local name = line.requirement.name
    local build = stated_build(module, { line })
    local major = build and (frameworks.cuda_of(build) or ""):match "^%d*"
    local is_other_build = major and major ~= (frameworks.cuda_of(framework.build or "") or ""):match "^%d*"
    local companion = module.companions[name]
    local is_left_free = not lists.any(companions, function(other)
      return other.requirement.name == name and not outruns(case, companion, other, framework)
    end)
    if is_other_build or is_left_free or not goes_with(companion, line, version) then
      local wanted = frameworks.companion(module, name, version, build and framework.build, case.host)
      table.insert(case.remarks, {
        kind = is_left_free and "unpinned_companion" or "companion",
        lines = { line },
        framework = framework.name,
        version = version,
        wanted = requirements.text(wanted),
      })
    end
    local newest = (companion.newest_python or {})[version:match "^%d+%.%d+"]
    if newest and case.python and not core.satisfies(case.python, "<=" .. newest) then
      table.insert(
        case.remarks,
        { kind = "python", lines = { line }, framework = framework.name, version = version }
      )
    end
    framework.companions = lists.unique(lists.join(framework.companions, { name }))
  end
end

---@param case cudacompat.Resolving
---@param pattern string of their names
---@return cudacompat.RequirementLine[] lines that hold one of NVIDIA's wheels back
local function pinned_parts(case, pattern)
  return lists.filter(case.list.lines, function(line)
    local requirement = line.requirement
    return requirement and core.matches(pattern, requirement.name) and pep440.has_ceiling(requirement.range)
  end)
end

---Each framework that brings NVIDIA's wheels has its own demands on them, which only a resolver can weigh.
---@param case cudacompat.Resolving
---@param found cudacompat.Framework[]
---@param by_framework table<string, cudacompat.RequirementLine[]>
local function check_sharing(case, found, by_framework)
  local sharing = {}
  for _, framework in ipairs(found) do
    local module, lines = frameworks.module(framework.name), by_framework[framework.name]
    local brings_cuda = module.runtime == "own" or select(2, stated_build(module, lines))
    sharing[#sharing + 1] = brings_cuda and framework.build ~= "cpu" and lines[1] or nil
  end
  if sharing[2] and #pinned_parts(case, "nvidia-*") < FEWEST_IN_A_LOCK and case.host.os ~= "windows" then
    table.insert(case.remarks, { kind = "sharing", lines = sharing })
  end
end

---A resolver's output pins all of NVIDIA's wheels, and they agree. A few that were pinned by hand may not.
---@param case cudacompat.Resolving
---@param framework cudacompat.Framework
local function check_parts(case, framework)
  local pinned = pinned_parts(case, "nvidia-*-cu1*")
  local pins_them = frameworks.module(framework.name).runtime == "own" and framework.build ~= "cpu"
  if pins_them and pinned[1] and #pinned < FEWEST_IN_A_LOCK and case.host.os ~= "windows" then
    table.insert(case.remarks, { kind = "part", lines = pinned, framework = framework.name })
  end
end

---@param module cudacompat.FrameworkModule
---@param lines cudacompat.RequirementLine[]
---@return cudacompat.RequirementLine[]? lines if they ask for both its CPU package and its GPU package
local function both_kinds(module, lines)
  local asked = lists.unique(
    lists.filter(lines, function(line)
      return not line.is_constraint
    end),
    function(line)
      return is_among(line.requirement.name, module.cpu_distributions) and "cpu" or "gpu"
    end
  )
  return asked[2] and asked or nil
end

---@param case cudacompat.Resolving
---@param name string
---@param all cudacompat.RequirementLine[] that bear on the framework
---@return cudacompat.Framework?
local function resolve(case, name, all)
  local module, lines, companions = frameworks.module(name), {}, {}
  for _, line in ipairs(all) do
    table.insert((module.companions or {})[line.requirement.name] and companions or lines, line)
  end
  local function remark(kind, version)
    table.insert(case.remarks, { kind = kind, lines = all, framework = name, version = version })
  end
  if #all > MOST_LINES_ON_A_FRAMEWORK then
    return remark "crowded"
  end
  local build, brings_cuda = stated_build(module, lines[1] and lines or companions)
  local version = choose_version(case, name, lines, companions, build)
  local is_pinned = lists.any(all, pin_of)
  local is_elsewhere = lists.any(all, function(line)
    return is_from_elsewhere(case, line) or is_among(line.requirement.name, module.unlisted_distributions)
  end)
  if is_elsewhere then
    return remark "elsewhere"
  elseif not version then
    return remark "contradiction"
  elseif is_past_series(module, version) then
    return remark "elsewhere"
  elseif not is_pinned and case.has_others then
    remark "undecided"
    return { name = name }
  end
  build = build or module.index and (indexed_build(case, name, version) or build_at(case.list.index or ""))
  local framework = frameworks.parse(("%s=%s+%s"):format(name, version, build or ""))
  if not framework then
    return remark "elsewhere"
  elseif not is_pinned and framework.build ~= "cpu" then
    remark("newest", version)
  end
  framework.bare = not brings_cuda
      and not lists.any(case.list.lines, function(line)
        return line.requirement and is_among(line.requirement.name, package_names.nvidia)
      end)
    or nil
  check_companions(case, framework, companions)
  check_parts(case, framework)
  local both = module.cpu_overwrites_gpu and both_kinds(module, lines)
  if both then
    table.insert(case.remarks, { kind = "overlap", lines = both, framework = name })
  end
  return framework
end

---@param case cudacompat.Resolving
---@return table<string, cudacompat.RequirementLine[]> lines by framework
---@return table<string, cudacompat.RequirementLine[]> others by the kind of remark that they get
local function sort_lines(case)
  local variables = requirements.variables(case.host, case.python)
  local by_framework, others = {}, {}
  local function add(groups, key, line)
    groups[key] = groups[key] or {}
    table.insert(groups[key], line)
  end
  local different = lists.unique(case.list.lines, function(line)
    return line.requirement and line.text .. (line.is_constraint and "\0" or "")
  end)
  for _, line in ipairs(different) do
    local requirement = line.requirement
    local framework = requirement and framework_of(requirement.name)
    local is_for_gpus = requirement
      and is_among(requirement.name, package_names.for_gpus)
      and not is_among(requirement.name, package_names.nvidia)
    local applies = requirement
      and (framework or is_for_gpus)
      and requirements.applies(requirement, variables)
    if not requirement then
      add(others, line.kind, line)
    elseif framework and applies == nil then
      add(others, "marker", line)
    elseif framework and applies then
      add(by_framework, framework, line)
    elseif is_for_gpus and applies ~= false and not line.is_constraint then
      add(others, "package", line)
    end
  end
  return by_framework, others
end

---@param list cudacompat.RequirementList
---@param host cudacompat.Host
---@param python string?
---@return cudacompat.Framework[] frameworks
---@return cudacompat.RequirementRemark[] remarks
---@return cudacompat.RequirementLine? pin of the first of them, which is the line that a fix would change
function resolution.of(list, host, python)
  local case = { list = list, host = host, python = python, remarks = {} }
  local by_framework, others = sort_lines(case)
  case.has_others = others.package ~= nil
  local found = lists.filter_map(catalogue.ranked_names(), function(name)
    local is_asked_for = lists.any(by_framework[name], function(line)
      return not line.is_constraint
    end)
    return is_asked_for and resolve(case, name, by_framework[name]) or nil
  end) --[[@as cudacompat.Framework[] ]]
  check_sharing(case, found, by_framework)
  -- Many projects want such a CPU build for work of their own.
  local wanted = lists.filter(found, function(framework)
    return framework.build ~= "cpu" or not frameworks.module(framework.name).cpu_build_is_common
  end)
  local parts = lists.filter(list.lines, function(line)
    return line.requirement
      and not line.is_constraint
      and is_among(line.requirement.name, package_names.nvidia)
  end)
  if not wanted[1] and parts[1] and not case.remarks[1] then
    others.package = lists.join(others.package, parts)
  end
  for _, kind in ipairs(maps.sorted_keys(others)) do
    table.insert(case.remarks, { kind = kind, lines = others[kind] })
  end
  local has_gpu_package = wanted[1] or others.package or others.marker
  if not has_gpu_package and (found[1] or not next(by_framework) or not case.remarks[1]) then
    table.insert(case.remarks, { kind = "none", lines = {} })
  end
  return wanted, case.remarks, lists.find(wanted[1] and by_framework[wanted[1].name], pin_of)
end

return resolution
