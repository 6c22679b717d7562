-- Changes to an environment's packages, as candidates for a fix.
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local installers = require "cudacompat.packaging.installers"
local installs = require "cudacompat.frameworks.installs"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local origins = require "cudacompat.frameworks.origins"
local paths = require "cudacompat.base.paths"
local pep440 = require "cudacompat.packaging.pep440"

local package_fixes = {}

-- An environment may have thousands of packages, and each asks after others.
---@type table<cudacompat.Package[], table<string, cudacompat.Package[]>>
local by_name = setmetatable({}, { __mode = "k" })

---@param snapshot cudacompat.Snapshot
---@param name string?
---@return cudacompat.Package?
function package_fixes.package_named(snapshot, name)
  local packages = snapshot.packages or {}
  by_name[packages] = by_name[packages]
    or lists.grouped(packages, function(package)
      return package.name
    end)
  return (by_name[packages][name] or {})[1]
end

---@param packages cudacompat.Package[]?
---@param path string a file's, or only its name
---@return cudacompat.Package? package whose records show that file as gone or changed
function package_fixes.owner_of_damaged(packages, path)
  return lists.find(packages, function(package)
    return lists.any((package.damage or {}).files, function(file)
      return paths.name(file) == paths.name(path)
    end)
  end)
end

---@param package cudacompat.Package
---@return cudacompat.Need[]
function package_fixes.unmet(package)
  return lists.filter(package.needs, function(need)
    return need.unmet and not need.optional
  end)
end

---@param need cudacompat.Need
---@param conda boolean?
---@return string requirement
function package_fixes.requirement(need, conda)
  local extras = need.extras and ("[%s]"):format(table.concat(need.extras, ",")) or ""
  if need.url then
    return ("%s%s @ %s"):format(need.name, extras, need.url)
  end
  return need.name .. extras .. (conda and need.range:gsub("==([^,|]*%*)", "=%1") or need.range)
end

---@param snapshot cudacompat.Snapshot
---@param summary string
---@param changes cudacompat.Change[]
---@param edits cudacompat.Edit[]?
---@return cudacompat.Remedy
function package_fixes.remedy(snapshot, summary, changes, edits)
  local safe, risk = origins.made_safe(snapshot.packages, changes)
  if not safe then
    return { summary = summary .. risk, cost = "package" }
  end
  local commands = lists.map(safe, function(change)
    return installers.command(snapshot.environment, change)
  end)
  return {
    summary = summary .. installers.note(snapshot.environment),
    cost = "package",
    command = table.concat(commands, " && "),
    portable = true,
    edits = edits,
  }
end

---What a repair of these packages leaves behind: no damage, and nothing known against their import.
---@param snapshot cudacompat.Snapshot
---@param mended cudacompat.Package[]
---@return cudacompat.Edit[]
local function edits_for(snapshot, mended)
  local edits = {}
  local with_twins = lists.filter(snapshot.packages, function(package) -- two records may be of the same files
    return lists.any(mended, function(other)
      return other.name == package.name
    end)
  end)
  for _, package in ipairs(with_twins) do
    local sound = maps.without(package, "damage", "unreadable", "failure", "import", "needs", "cuda")
    edits[#edits + 1] = { path = { "packages", lists.position(snapshot.packages, package) }, value = sound }
    for index, framework in ipairs(snapshot.frameworks or {}) do
      local value = framework.name == package.framework
        and maps.merged(maps.without(framework, "failure", "import", "links"), { started = true })
      edits[#edits + 1] = value and { path = { "frameworks", index }, value = value } or nil
    end
  end
  for index, toolkit in ipairs(snapshot.toolkits or {}) do
    local left = lists.filter(toolkit.damaged, function(file)
      return not package_fixes.owner_of_damaged(mended, file.path)
    end)
    edits[#edits + 1] = toolkit.damaged and { path = { "toolkits", index, "damaged" }, value = left }
    for place, link in ipairs(toolkit.links or {}) do
      local path = { "toolkits", index, "links", place, "candidates" }
      local is_mended = package_fixes.owner_of_damaged(mended, link.name)
      edits[#edits + 1] = is_mended and { path = path, value = { { path = link.name, via = "RPATH" } } }
        or nil
    end
  end
  return edits
end

---@param snapshot cudacompat.Snapshot
---@param roots cudacompat.Package[]
---@return cudacompat.Package[] packages those, and the parts of CUDA and of their framework that they need
local function with_needed(snapshot, roots)
  local all = lists.join(roots)
  for _, package in ipairs(all) do
    for _, need in ipairs(package.needs or {}) do
      local other = package_fixes.package_named(snapshot, need.name)
      local is_own = other and (other.nvidia or other.framework and other.framework == package.framework)
      all[#all + 1] = is_own and not lists.position(all, other) and other or nil
    end
  end
  return all
end

---@param snapshot cudacompat.Snapshot
---@param name string
---@return boolean
local function is_required(snapshot, name)
  return lists.any(snapshot.packages, function(package)
    return lists.any(package.needs, function(need)
      return need.name == name and not need.optional
    end)
  end)
end

---Of two packages that share their files, the one that something requires stays; or else the later one.
---@param snapshot cudacompat.Snapshot
---@param package cudacompat.Package
---@param change cudacompat.Change
local function add_reinstall(snapshot, package, change)
  local damage = package.damage or {}
  local rival = package_fixes.package_named(snapshot, damage.by)
  change.spoilt = change.spoilt or not rival and (damage.changed or 0) > 0
  if rival and rival.name == package.name then -- the records of an earlier version were left behind
    package = lists.find(snapshot.packages, function(other)
      return other.name == package.name and other ~= package
    end) or package
  elseif rival and not is_required(snapshot, package.name) then
    table.insert(change.remove, package.name)
    package = rival
  elseif rival and not is_required(snapshot, rival.name) then
    table.insert(change.remove, rival.name)
  end
  table.insert(change.reinstall, installs.pin(package))
  change.index = change.index or installs.index_of(package)
end

---Whether meeting a pin would take from another framework the version that it needs.
---@param snapshot cudacompat.Snapshot
---@param package cudacompat.Package
---@param need cudacompat.Need
---@return boolean
local function is_contested(snapshot, package, need)
  local pinned = need.installed and need.range:match "^==([%d.]*%d)"
  return pinned ~= nil
    and lists.any(snapshot.packages, function(other)
      return other.framework
        and other.framework ~= package.framework
        and lists.any(other.needs, function(theirs)
          return theirs.name == need.name
            and not theirs.unmet
            and pep440.satisfies(pinned, theirs.range) == false
        end)
    end)
end

---Whether an extension asks for another release of its framework, which stays as it is.
---@param snapshot cudacompat.Snapshot
---@param package cudacompat.Package
---@param need cudacompat.Need
---@return boolean
function package_fixes.would_move_framework(snapshot, package, need)
  local other = package_fixes.package_named(snapshot, need.name)
  return package.extends ~= nil and other ~= nil and other.framework == package.extends
end

---Puts packages back as their records have them: their own files, and what they require.
---@param snapshot cudacompat.Snapshot
---@param roots cudacompat.Package[]
---@return cudacompat.Remedy?
function package_fixes.restore(snapshot, roots)
  local mended, changes, taken = with_needed(snapshot, roots), {}, {}
  for _, conda in ipairs { true, false } do
    local change = { conda = conda, remove = {}, reinstall = {}, install = {} }
    local own = lists.filter(mended, function(package)
      return (package.conda or false) == conda
    end)
    for _, package in ipairs(own) do
      for _, need in ipairs(package_fixes.unmet(package)) do
        local is_moot = taken[need.name] and need.range == ""
          or is_contested(snapshot, package, need)
          or package_fixes.would_move_framework(snapshot, package, need)
        change.install[#change.install + 1] = not is_moot and package_fixes.requirement(need, conda) or nil
        taken[need.name] = true
        if need.through then -- so that the resolver also keeps to the framework's own range
          table.insert(change.install, package.name .. "==" .. pep440.public(package.version))
        end
      end
    end
    for _, package in ipairs(own) do
      if (package.damage or package.unreadable and not package.unrecorded) and not taken[package.name] then
        add_reinstall(snapshot, package, change)
      end
    end
    change.install, change.reinstall = lists.unique(change.install), lists.unique(change.reinstall)
    changes[#changes + 1] = (change.install[1] or change.reinstall[1]) and change or nil
  end
  if not changes[1] then
    return nil
  end
  local summary = changes[1].reinstall[1] and "Reinstall what is damaged."
    or "Install the versions that it requires."
  return package_fixes.remedy(snapshot, summary, changes, edits_for(snapshot, mended))
end

---@param snapshot cudacompat.Snapshot
---@param package cudacompat.Package a companion of the framework
---@param framework cudacompat.KnownFramework
---@param pin string the framework's
---@return cudacompat.Remedy
local function with_companion(snapshot, package, framework, pin)
  local module = framework.module
  local build = module.default_build(framework.version, facts.host(snapshot)) ~= framework.build
      and framework.build
    or nil
  local requirement =
    frameworks.companion(module, package.name, framework.version, build, facts.host(snapshot))
  local change = { index = build and { "--extra-index-url", module.index(build) } }
  if
    pep440.satisfies(package.version, requirement:match "[=>]=[^+]*") and requirement:find "=="
  then
    change.reinstall = { requirement } -- it is another build of the right version
  else
    change.install, change.upgrade =
      { pin, requirement }, not requirement:find "==" and { package.name } or nil
  end
  local summary = ("Install the %s that goes with %s."):format(package.name, framework.label)
  return package_fixes.remedy(
    snapshot,
    summary,
    { change },
    requirement:find "==" and edits_for(snapshot, { package }) or nil
  )
end

-- For this long before a framework's release, extensions are already built against its candidates.
local CANDIDATE_DAYS = 28

---@param date string such as "2025-04-23"
---@param days integer
---@return string
local function days_before(date, days)
  local year, month, day = date:match "(%d+)-(%d+)-(%d+)"
  return os.date("%Y-%m-%d", os.time { year = year, month = month, day = day - days }) --[[@as string]]
end

---An extension that pins no framework is built for the newest one of its day, and its newest release may be far off.
---@param snapshot cudacompat.Snapshot
---@param package cudacompat.Package
---@param framework cudacompat.KnownFramework
---@param pin string the framework's
---@return cudacompat.Remedy?
local function from_its_time(snapshot, package, framework, pin)
  local superseded = (framework.module.superseded or {})[framework.version:match "^%d+%.%d+"]
  local is_pinned = lists.any(package.needs, function(need)
    return need.name == framework.module.distributions[1] and need.range:find "^=="
  end)
  if not superseded or is_pinned then
    return nil
  end
  local day = days_before(superseded, CANDIDATE_DAYS)
  local summary = ("Install the last release of %s from before %s, when %s was the newest."):format(
    package.name,
    day,
    framework.label
  )
  local option, upgrade = installers.before(snapshot.environment, day)
  -- Nothing is removed first, since the index may have no release from before that day.
  local release = { reinstall = { package.name }, index = { option } }
  local its_needs = { install = { option, pin, package.name } }
  return option and package_fixes.remedy(snapshot, summary, lists.present(upgrade, release, its_needs))
end

---@param snapshot cudacompat.Snapshot
---@param package cudacompat.Package whose name no public index is known to have
---@param framework cudacompat.KnownFramework
---@return cudacompat.Remedy
local function from_its_origin(snapshot, package, framework)
  local source = package.origin.source
  if origins.is_built_from_source(package) then
    local summary = "Build %s again against %s, from %s. First remove what an earlier build has left there."
    return package_fixes.remedy(
      snapshot,
      summary:format(package.name, framework.label, source),
      { origins.from_source(package) }
    )
  end
  local summary = "Get a build of %s for %s from %s, or use the %s that it was built for."
  return {
    summary = summary:format(
      package.name,
      framework.label,
      source and "the makers of " .. source or "where this one came from",
      framework.module.title
    ),
    cost = "package",
  }
end

---The release of an extension that goes with the framework, which stays as it is.
---@param snapshot cudacompat.Snapshot
---@param package cudacompat.Package
---@return cudacompat.Remedy[]
function package_fixes.realign(snapshot, package)
  local framework = lists.find(frameworks.of(snapshot), function(known)
    return known.name == package.extends and known.path and known.version
  end)
  local part = installs.parts_of(snapshot, package.extends)[1]
  if not framework or not part then
    return lists.present(package_fixes.restore(snapshot, { package }))
  elseif origins.is_built_from_source(package) or not origins.has_public_name(package) then
    return { from_its_origin(snapshot, package, framework) }
  end
  local summary = ("Install the release of %s that goes with %s. If it has none, use the %s that it was built for."):format(
    package.name,
    framework.label,
    framework.module.title
  )
  local pin = ("%s==%s"):format(framework.module.distributions[1], framework.version)
  if package.conda or part.conda then -- a wheel is not built against conda's build of the framework
    local main = lists.find(installs.parts_of(snapshot, package.extends), function(each)
      return each.module
    end) or part
    local from_conda = { conda = true, install = { installs.pin(main), package.name } }
    local removal = not package.conda and { remove = { package.name } }
    -- The wheel stays if conda has nothing to put in its place. pixi cannot be asked that.
    local asking = removal
      and (snapshot.environment or {}).conda ~= "pixi"
      and maps.merged(from_conda, { dry_run = true })
    return { package_fixes.remedy(snapshot, summary, lists.present(asking, removal, from_conda)) }
  elseif (framework.module.companions or {})[package.name] and framework.build then
    return { with_companion(snapshot, package, framework, pin) }
  end
  local rebuild = {
    install = {
      "--no-build-isolation",
      "--no-cache-dir",
      "--no-binary",
      package.name,
      "--force-reinstall",
      "--no-deps",
      installs.pin(package),
    },
  }
  return lists.present(
    from_its_time(snapshot, package, framework, pin),
    package_fixes.remedy(snapshot, summary, { { install = { pin, package.name }, upgrade = { package.name } } }),
    package_fixes.remedy(snapshot, "If it is built from source, build it again against this one.", { rebuild })
  )
end

---Brings the parts of a framework to one version.
---@param snapshot cudacompat.Snapshot
---@param parts cudacompat.Package[]
---@param version string
---@return cudacompat.Remedy
function package_fixes.in_step(snapshot, parts, version)
  local change = { conda = parts[1].conda }
  change.install = lists.map(parts, function(part)
    return installs.pin(maps.merged(maps.without(part, "build"), { version = version }))
  end)
  local edits = edits_for(snapshot, parts)
  for _, edit in ipairs(edits) do
    edit.value.version = edit.path[1] == "packages" and version or edit.value.version
  end
  return package_fixes.remedy(snapshot, ("Install them all at %s."):format(version), { change }, edits)
end

return package_fixes
