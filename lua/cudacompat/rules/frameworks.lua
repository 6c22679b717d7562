-- Rules on whether a framework's build exists, and suits the GPUs, the driver and the toolkit.
local build_fixes = require "cudacompat.fixes.build_fixes"
local commands = require "cudacompat.fixes.commands"
local core = require "cudacompat.base.core"
local coverage = require "cudacompat.model.coverage"
local driver_support = require "cudacompat.rules.driver.driver_support"
local effects = require "cudacompat.fixes.effects"
local facts = require "cudacompat.model.facts"
local frameworks = require "cudacompat.frameworks"
local lists = require "cudacompat.base.lists"
local machine_fixes = require "cudacompat.fixes.machine_fixes"
local maps = require "cudacompat.base.maps"
local release_fixes = require "cudacompat.fixes.release_fixes"
local release_records = require "cudacompat.frameworks.release_records"
local search = require "cudacompat.fixes.search"

---@alias cudacompat.FrameworkCase { snapshot: cudacompat.Snapshot, question: cudacompat.Question, framework: cudacompat.KnownFramework, index: integer, judge: cudacompat.Judge }

---@param case cudacompat.FrameworkCase
---@param more? fun(): cudacompat.Fix[]?
---@return fun(): cudacompat.Fix[]
local function other_builds(case, more)
  return function()
    return lists.join(build_fixes.fixes(case.snapshot, case.index), more and more())
  end
end

---@param case cudacompat.FrameworkCase
---@return fun(): cudacompat.Fix[]?
local function beyond_its_builds(case)
  return function()
    local ceiling = facts.ceiling(case.snapshot)
    return lists.join(
      release_fixes.with_its_dependents(case.snapshot, case.framework),
      ceiling and machine_fixes.drivers(case.snapshot, ceiling)
    )
  end
end

---@param case cudacompat.FrameworkCase
---@return fun(): cudacompat.Fix[]?
local function other_toolkits(case)
  return function()
    local toolkit = facts.toolkits_in_use(case.snapshot)[1]
    return toolkit and machine_fixes.toolkits(case.snapshot, toolkit)
  end
end

---@param case cudacompat.FrameworkCase
---@return cudacompat.Draft
local function cpu_only(case)
  local framework = case.framework
  -- Many packages pull in a CPU build for work of their own.
  local incidental = framework.path
    and not framework.overwritten
    and (framework.module.cpu_build_is_common or facts.has_cuda_framework(case.snapshot))
  return {
    code = "framework-cpu-only",
    severity = (incidental or facts.has_gpu(case.snapshot) == false and framework.path) and "info" or "error",
    summary = ("%s is built without CUDA, so no toolkit or driver makes it use an NVIDIA GPU."):format(
      framework.label
    ),
    evidence = lists.present(
      framework.path and ("It is in %s."):format(framework.path),
      framework.overwritten and "Its CPU package has overwritten its GPU package."
    ),
    fixes = other_builds(case),
  }
end

---@param case cudacompat.FrameworkCase
---@return string?
local function plain_install(case)
  local build =
    frameworks.default_build(case.framework.name, case.framework.version, facts.host(case.snapshot))
  return build and ("With no index named, pip installs its %s build."):format(build)
end

---@param case cudacompat.FrameworkCase
---@return cudacompat.Draft?
local function against_python(case)
  local framework, python = case.framework, case.question.python
  if
    not framework.version
    or frameworks.is_past_table(framework)
    or frameworks.has_wheel(framework.name, framework.version, python)
  then
    return nil
  end
  return {
    code = "framework-no-build",
    severity = "error",
    summary = ("%s %s has no wheel for Python %s."):format(framework.module.title, framework.version, python),
    fixes = other_builds(case),
  }
end

---@param case cudacompat.FrameworkCase
---@param offers cudacompat.Offer[]
---@return cudacompat.Draft
local function choice_of_build(case, offers)
  local alone, objections = maps.without(case.snapshot, "binaries", "packages"), {}
  alone.frameworks = { case.snapshot.frameworks[case.index] }
  local before = case.judge(maps.without(alone, "frameworks"), { goal = "run" })
  local fitting = lists.filter(offers, function(offer)
    local objection = search.new_error(
      before,
      case.judge(effects.apply(alone, build_fixes.fix(alone, 1, offer)), case.question)
    )
    objections[#objections + 1] = objection and objection.summary
    return not objection
  end)
  local python = (case.snapshot.environment or {}).python_version
  fitting = lists.filter(fitting, function(offer)
    return case.framework.version or frameworks.has_wheel(case.framework.name, offer.version, python)
  end)
  local elsewhere = case.framework.module.other_builds
  if not fitting[1] and elsewhere then
    return {
      code = "framework-unknown",
      severity = "warning",
      verdict = "unknown",
      summary = ("No build of %s in cudacompat's tables fits. One from %s may."):format(
        case.framework.label,
        elsewhere
      ),
      evidence = lists.first(objections, 6),
    }
  elseif not fitting[1] then
    return {
      code = "framework-no-build",
      severity = "error",
      summary = ("No build of %s fits."):format(case.framework.label),
      evidence = lists.first(objections, 6),
      fixes = other_builds(case, function()
        return lists.join(other_toolkits(case)(), beyond_its_builds(case)())
      end),
    }
  end
  local newest = lists.first(
    lists.unique(fitting, function(offer)
      return offer.row.build
    end),
    4
  )
  return {
    code = "framework-builds",
    severity = "info",
    depends_on_build = objections[1] and case.framework.label,
    summary = ("The newest builds of %s that fit: %s."):format(
      case.framework.label,
      table.concat(
        lists.map(newest, function(offer)
          return offer.version .. "+" .. offer.row.build
        end),
        ", "
      )
    ),
    evidence = case.framework.version and lists.join(lists.first(objections, 6), { plain_install(case) })
      or nil,

    fixes = function()
      local substitute = build_fixes.substitute(case.snapshot, case.index)
      return substitute and { substitute }
        or lists.map(newest, function(offer)
          return build_fixes.fix(case.snapshot, case.index, offer)
        end)
    end,
  }
end

---@param framework cudacompat.KnownFramework
---@return boolean
local function may_have_other_builds(framework)
  local record = framework.version and release_records.of(framework.module, framework.version) or {}
  return frameworks.is_past_table(framework)
    or framework.module.other_builds ~= nil
    or record.has_other_builds == true
end

---@param case cudacompat.FrameworkCase
---@return cudacompat.Draft? draft unless it is one build, which can then be judged
local function identity(case)
  local framework, host = case.framework, facts.host(case.snapshot)
  local is_stated = case.snapshot.frameworks[case.index].cuda or framework.cubin and not framework.row
  if framework.build == "cpu" then
    return cpu_only(case)
  elseif framework.row and framework.build or framework.path or is_stated then
    return nil
  end
  local offers = frameworks.matching(framework, host)
  if offers[1] then
    return choice_of_build(case, offers)
  end
  local others, title = frameworks.offers(framework.name, framework.version, host), framework.module.title
  local elsewhere = not others[1] and frameworks.offers(framework.name, framework.version, {})[1]
  if not elsewhere and (not others[1] or may_have_other_builds(framework)) then
    return nil -- outside the tables, or in a release of which not every build is known
  end
  local names = lists.unique(lists.map(others, function(offer)
    return offer.row.cuda
  end))
  return {
    code = "framework-no-build",
    severity = "error",
    summary = elsewhere and ("%s has no GPU build for %s."):format(
      framework.label,
      host.os == "windows" and "Windows" or host.arch
    ) or ("%s has no build for CUDA %s, only for %s."):format(
      table.concat(lists.present(title, framework.version), " "),
      framework.cuda,
      table.concat(names, ", ")
    ),
    evidence = lists.present(
      framework.module.build_follows_toolkit
        and "Its installer goes by the toolkit and not by the driver, which can stay."
    ),
    fixes = other_builds(case, function()
      return elsewhere
          and host.os == "windows"
          and {
            {
              summary = "Run it under WSL 2, which uses the Windows driver.",
              cost = "toolkit",
              edits = { { path = { "host" }, value = { os = "linux", platform = "wsl" } } },
            },
          }
        or other_toolkits(case)()
    end),
  }
end

---@param case cudacompat.FrameworkCase
---@param gpu cudacompat.KnownGpu
---@return cudacompat.Draft?
local function against_gpu(case, gpu)
  local framework, ceiling = case.framework, facts.ceiling(case.snapshot)
  local unit = { cubin = framework.cubin, ptx = framework.ptx, isa = framework.isa or {} }
  for _, target in ipairs(not framework.isa and framework.ptx or {}) do
    unit.isa[target] = coverage.isa_of(framework.cuda)
  end
  if not ceiling and coverage.takes_server_code(gpu.capability, framework.cuda) then
    ceiling = framework.cuda -- no older driver of an Orin's would load it at all
  end
  local status = coverage.of({ path = "", code = { unit }, elsewhere = {} }, gpu.capability, ceiling).status
  local releases = lists.filter(framework.accepts and core.releases(), function(release)
    return core.satisfies(release.version, framework.accepts)
      and core.best_target(release.version, gpu.capability)
  end)
  local dropped = framework.accepts
    and not releases[1]
    and core.satisfies(framework.cuda, "<=" .. core.releases()[#core.releases()].version)
  local draft =
    { subject = gpu.label, severity = "error", fixes = other_builds(case, beyond_its_builds(case)) }
  draft.evidence =
    lists.present(framework.cubin and ("It has %s."):format(coverage.describe(coverage.targets { unit })))
  local newer_than_all = not lists.find(framework.cubin, function(target)
    return not facts.older(core.capability(target), gpu.capability)
  end)
  -- Unknown PTX may serve a newer GPU, and another platform's targets say nothing of an older one.
  local is_decided = not framework.inferred
  if newer_than_all then
    is_decided = framework.ptx ~= nil
  end
  if facts.older(framework.cuda, "11") and not facts.older(gpu.capability, "8.0") then
    draft.code = "no-kernel-image"
    draft.summary = ("%s has no kernels for %s, and nor have the libraries of CUDA %s."):format(
      framework.label,
      gpu.label,
      framework.cuda
    )
  elseif status == "native" or not dropped and framework.module.compiles == "all" then
    return nil
  elseif status == "jit-only" then
    draft.code, draft.severity, draft.verdict = "jit-only", "warning", "limited"
    draft.summary = ("%s reaches %s only through PTX, which the driver compiles at first start; that can take many minutes."):format(
      framework.label,
      gpu.label
    )
  elseif status == "ptx-too-new" then
    draft.code, draft.summary =
      "ptx-too-new",
      ("%s reaches %s only through PTX, and the driver is too old to read it."):format(
        framework.label,
        gpu.label
      )
  elseif dropped or framework.cubin and is_decided then
    draft.code, draft.summary =
      "no-kernel-image", ("%s has no kernels for %s."):format(framework.label, gpu.label)
  else
    draft.code, draft.severity, draft.verdict, draft.fixes = "framework-unknown", "info", "unknown", nil
    draft.summary = ("It is not known whether %s has kernels for %s."):format(framework.label, gpu.label)
    draft.evidence = { "`cudacompat inspect` on its installed folder would decide it." }
  end
  return draft --[[@as cudacompat.Draft]]
end

---@param case cudacompat.FrameworkCase
---@return cudacompat.Draft?
local function against_toolkit(case)
  local framework, building = case.framework, case.question.goal == "build"
  local toolkit = building and facts.build_toolkit(case.snapshot)
    or not framework.path and facts.toolkits_in_use(case.snapshot)[1]
  local release = toolkit and facts.release(toolkit.version)
  if not toolkit or not release or not framework.accepts then
    return nil
  end
  local label, fits = facts.toolkit_label(toolkit), core.satisfies(release, framework.accepts)
  local draft = { code = "toolkit-framework-mismatch", severity = "error" }
  draft.fixes = other_builds(case, function()
    return machine_fixes.toolkits(case.snapshot, toolkit)
  end)
  if building and not fits then
    draft.summary = ("Extensions of %s must be built with CUDA %s, and the toolkit is %s."):format(
      framework.label,
      framework.accepts,
      label
    )
  elseif
    building
    and (framework.module.extensions or {}).includes
    and release ~= facts.release(framework.cuda)
  then
    draft.severity, draft.summary =
      "warning",
      ("%s is another minor than %s was built with; it warns, and extensions usually work."):format(
        label,
        framework.label
      )
  elseif not fits and framework.runtime == "toolkit" then
    draft.summary = ("%s loads the libraries of CUDA %s, and the toolkit is %s."):format(
      framework.label,
      framework.accepts,
      label
    )
  elseif not building and not frameworks.uses(framework, toolkit) then
    draft.code, draft.severity, draft.fixes = "framework-own-cuda", "info", nil
    draft.summary = ("%s brings its own CUDA, so %s matters only for building extensions."):format(
      framework.label,
      label
    )
    local command = framework.runtime == "optional"
      and commands.reported(
        case.snapshot,
        build_fixes.fix(case.snapshot, case.index, { version = framework.version, row = framework.row }),
        false
      ).command
    draft.evidence = lists.present(command and "That holds if it is installed with: " .. command)
  else
    return nil
  end
  return draft --[[@as cudacompat.Draft]]
end

---@param case cudacompat.FrameworkCase
---@return cudacompat.Draft[]
local function findings_of(case)
  local framework, snapshot = case.framework, case.snapshot
  local problem = against_python(case) or identity(case)
  if problem then
    return { problem }
  end
  local drafts = lists.present(against_toolkit(case))
  if facts.has_gpu(snapshot) == false then
    return drafts
  end
  local driver = driver_support.of_cuda(snapshot, framework.cuda, framework.label)
  drafts[#drafts + 1] = driver
    and maps.merged(driver, { fixes = other_builds(case, beyond_its_builds(case)) })
  for _, gpu in ipairs(facts.gpus(snapshot)) do
    drafts[#drafts + 1] = gpu.capability and against_gpu(case, gpu) or nil
  end
  local is_unheard_of = not framework.row and not framework.path and frameworks.is_past_table(framework)
  local is_blank = not framework.cuda and not facts.gpus(snapshot)[1]
  if not framework.cubin and (is_blank or is_unheard_of) then
    local summary = ("%s is not in cudacompat's tables."):format(framework.label)
    drafts[#drafts + 1] = {
      code = "framework-unknown",
      severity = "info",
      verdict = "unknown",
      summary = summary,
      evidence = { "`cudacompat doctor --env` on an install of it would decide it." },
    }
  end
  return drafts
end

---@type cudacompat.Rule
local function each_framework(snapshot, found, question, judge)
  for index, framework in ipairs(frameworks.of(snapshot)) do
    local case =
      { snapshot = snapshot, question = question, framework = framework, index = index, judge = judge }
    for _, draft in ipairs(findings_of(case)) do
      draft.subject, draft.parts = framework.name .. " " .. (draft.subject or ""), { framework.name }
      found(draft)
    end
  end
end

return { builds = each_framework }
