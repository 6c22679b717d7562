-- Rules on whether the toolkit can build with the host's compiler and C library.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"

local frameworks = lazy "cudacompat.frameworks"
local host_compilers = lazy "cudacompat.data.host_compilers"
local machine_fixes = lazy "cudacompat.fixes.machine_fixes"
local user_installs = lazy "cudacompat.fixes.user_installs"

---@param compiler cudacompat.Compiler
---@return cudacompat.Fix
local function install(compiler)
  return {
    summary = compiler.family == "msvc"
        and ("Install the MSVC toolset 14.%s beside this one, and build from `vcvarsall.bat x64 -vcvars_ver=14.%s`."):format(
          compiler.version:sub(4),
          compiler.version:sub(4)
        )
      or ("Install %s beside this one, and name it with nvcc's -ccbin or CUDAHOSTCXX."):format(
        facts.compiler_label(compiler)
      ),
    cost = "package",
    group = "new compiler",
    compiler = compiler,
  }
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@return cudacompat.Fix[]
local function other_pairs(snapshot, toolkit)
  local family = (snapshot.compiler or {}).family or facts.host(snapshot).os == "windows" and "msvc" or "gcc"
  local installed = lists.map(snapshot.compilers, function(compiler)
    return machine_fixes.use_compiler(snapshot, toolkit, compiler)
  end)
  local new = lists.map(host_compilers.versions[family], function(version)
    return install { family = family, version = version }
  end)
  local without_root = lists.filter_map(snapshot.format and host_compilers.versions.gcc, function(version)
    return user_installs.compiler(snapshot, { family = "gcc", version = version })
  end)
  return lists.join(installed, without_root, new, machine_fixes.toolkits(snapshot, toolkit))
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@return cudacompat.Draft?
local function support(snapshot, toolkit)
  local compiler, label = snapshot.compiler, facts.toolkit_label(toolkit)
  if compiler == false then
    return {
      code = "host-compiler-missing",
      severity = "warning",
      summary = ("The nvcc of %s has no host compiler to run."):format(label),
    }
  elseif not compiler then
    return nil
  end
  local stated = (toolkit.compiler_limits or {})[compiler.family]
  local range = stated or host_compilers.limits(toolkit.version)[compiler.family]
  if not range or not compiler.version then
    return {
      code = "compiler-unknown",
      severity = "info",
      verdict = "unknown",
      summary = ("It is not known whether %s takes %s."):format(label, facts.compiler_label(compiler)),
      evidence = { "Compiling an empty .cu file would decide it." },
    }
  end
  return not core.satisfies(compiler.version, range)
      and {
        code = "host-compiler-unsupported",
        severity = "error",
        summary = ("%s does not take %s as its host compiler."):format(label, facts.compiler_label(compiler)),
        evidence = {
          ("%s takes %s %s."):format(stated and "Its crt/host_config.h" or "It", compiler.family, range),
        },
      }
    or nil
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param bad cudacompat.KnownBad
---@return boolean
local function strikes(snapshot, toolkit, bad)
  local host, compiler = facts.host(snapshot), snapshot.compiler or {}
  local have = {
    cuda = toolkit.version,
    glibc = compiler.glibc or host.glibc,
    [compiler.family or ""] = compiler.version,
  }
  for _, part in ipairs { "cuda", "gcc", "msvc", "glibc" } do
    if bad[part] and not (have[part] and core.satisfies(have[part], bad[part])) then
      return false
    end
  end
  return (bad.os or host.os) == host.os and not lists.position(toolkit.noexcept, bad.declared)
end

---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@return cudacompat.Draft[]
local function known_bad(snapshot, toolkit)
  return lists.filter_map(host_compilers.known_bad, function(bad)
    local concerned = not bad.includes
      or lists.any(snapshot.frameworks, function(framework)
        return (frameworks.module(framework.name).extensions or {}).includes == bad.includes
      end)
    return strikes(snapshot, toolkit, bad)
        and (concerned or not bad.sometimes)
        and {
          code = "toolchain-known-bad",
          subject = bad.reason,
          severity = (bad.by_source or bad.sometimes) and "warning" or "error",
          summary = bad.reason,
          evidence = { ("The toolkit is %s."):format(facts.toolkit_label(toolkit)) },
          fix_by_hand = bad.fix_by_hand,
        }
      or nil
  end)
end

---The toolkit's installer adds its rules only to the Visual Studios that are there before it.
---@type cudacompat.Rule
local function integration(snapshot, found)
  local toolkit, compiler = facts.build_toolkit(snapshot) or {}, snapshot.compiler or {}
  local release = toolkit.origin == "system" and facts.release(toolkit.version)
  if release and compiler.integrated and not lists.position(compiler.integrated, release) then
    found {
      code = "toolkit-incomplete",
      subject = "Visual Studio",
      severity = "warning",
      summary = ("Visual Studio has no integration for %s, so MSBuild and CMake's default generator cannot use it."):format(
        facts.toolkit_label(toolkit)
      ),
      evidence = {
        ("No BuildCustomizations folder under %s holds CUDA %s.props."):format(compiler.studio, release),
      },
      fixes = function()
        local edit = { path = { "compiler", "integrated" }, value = { release } }
        return {
          {
            summary = "Run the toolkit's installer again, with its Visual Studio Integration.",
            cost = "package",
            edits = { edit },
          },
          {
            summary = "Build with Ninja, from a developer prompt.",
            cost = "package",
            variables = { CMAKE_GENERATOR = "Ninja" },
          },
        }
      end,
    }
  end
end

---A trial outranks the tables, though it says nothing of a fault that only some sources show.
---@param snapshot cudacompat.Snapshot
---@param toolkit cudacompat.StoredToolkit
---@param question cudacompat.Question
---@return cudacompat.Draft[]
local function faults_of(snapshot, toolkit, question)
  local drafts, trial =
    lists.join(lists.present(support(snapshot, toolkit)), known_bad(snapshot, toolkit)), snapshot.build or {}
  local graver, lighter = {}, {}
  for _, draft in ipairs(drafts) do
    table.insert(
      draft.code == "toolchain-known-bad" and draft.severity == "warning" and lighter or graver,
      draft
    )
  end
  if trial.passed then
    return lighter
  elseif not trial.output or graver[1] and not graver[1].verdict then
    return drafts
  end
  local cause = question.explain and question.explain(trial.output)
  local failure = {
    code = cause and cause.code or "toolchain-known-bad",
    severity = "error",
    summary = ("The nvcc of %s cannot compile a few lines."):format(facts.toolkit_label(toolkit)),
    evidence = lists.present(
      cause and cause.summary,
      trial.output:match "[^\n]*error[^\n]*" or trial.output:match "[^\n]+"
    ),
  }
  return lists.join({ failure }, lighter)
end

---@type cudacompat.Rule
local function toolchain(snapshot, found, question)
  local toolkit = facts.build_toolkit(snapshot)
  if not toolkit or not facts.release(toolkit.version) then
    if question.goal == "build" then
      local absent = not toolkit and snapshot.toolkits
      found {
        code = absent and "no-toolkit" or "toolkit-unknown",
        severity = absent and "error" or "info",
        verdict = "unknown",
        summary = absent and "Building needs nvcc, and the build would find none."
          or "Whether it builds depends on the toolkit; `nvcc --version` would decide it.",
        fixes = function()
          return absent and machine_fixes.toolkits(snapshot) or {}
        end,
      }
    end
    return
  end
  for _, draft in ipairs(faults_of(snapshot, toolkit, question)) do
    if not question.goal and (draft.verdict or facts.has_cuda_framework(snapshot)) then -- builds are an aside here
      draft.stops_builds = draft.severity == "error"
      draft.severity, draft.verdict = draft.severity == "error" and "warning" or draft.severity, nil
    elseif question.goal and draft.code == "host-compiler-missing" then
      draft.severity = "error"
    end
    draft.fixes = draft.code ~= "compiler-unknown"
        and function()
          return lists.join(
            other_pairs(snapshot, toolkit),
            lists.present(draft.fix_by_hand and { summary = draft.fix_by_hand, cost = "toolkit" })
          )
        end
      or nil
    found(draft)
  end
end

return { toolchain = toolchain, integration = integration }
