-- Rules on whether files' GPU code runs on the GPUs. Files with the same fate share a finding.
local core = require "cudacompat.base.core"
local coverage = require "cudacompat.model.coverage"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local parts = require "cudacompat.rules.parts"
local paths = require "cudacompat.base.paths"

local installs = lazy "cudacompat.frameworks.installs"
local binary_fixes = lazy "cudacompat.fixes.binary_fixes"
local library_fixes = lazy "cudacompat.fixes.library_fixes"

-- By status: the code, severity and verdict, and what to say of some files and a GPU.
-- stylua: ignore
local outcomes = {
  ["no-kernel-image"] = { "no-kernel-image", "error", nil, "No code in %s runs on %s." },
  ["ptx-too-new"] =     { "ptx-too-new", "error", nil, "Only PTX in %s could run on %s, and the driver is too old to read it." },
  ["driver-too-old"] =  { "driver-too-old", "error", nil, "The driver is too old for the CUDA that built %s, so it does not load on %s." },
  ["partial"] =         { "partial-coverage", "warning", "limited", "Only some of the kernels in %s run on %s." },
  ["jit-only"] =        { "jit-only", "info", "limited", "The driver has to compile PTX in %s for %s, at first start." },
  ["elsewhere"] =       { "code-elsewhere", "info", "limited", "The code in %s for %s lies among its data, where it cannot be checked for gaps." },
  ["doubtful"] =        { "code-elsewhere", "info", "unknown", "GPU code lies among the data of %s, and only running it shows whether that serves %s." },
  ["relocatable"] =     { "relocatable-code", "info", "unknown", "The code in %s has yet to be linked; inspect the result of that for %s." },
  ["unknown"] =         { "binary-unknown", "info", "unknown", "Some code in %s was not understood or not examined; `cuobjdump -lelf -lptx` would show whether it serves %s." },
}

local running = { native = true, partial = true, elsewhere = true, ["jit-only"] = true }

---@alias cudacompat.Judged { binary: cudacompat.Binary, index: integer, coverage: cudacompat.Coverage }

---@param file cudacompat.Judged
---@return string
local function evidence_of(file)
  local binary, status = file.binary, file.coverage.status
  local units = (binary.code or {})[1] and binary.code or binary.relocatable
  if status == "elsewhere" or status == "doubtful" then
    units = binary.elsewhere
  end
  local detail = status == "partial"
      and ("; %d of its %d units run"):format(file.coverage.running, file.coverage.total)
    or status == "driver-too-old" and ("; it needs a driver for CUDA %s"):format(binary.cuda)
  return ("%s: %s%s."):format(binary.path, coverage.describe(coverage.targets(units)), detail or "")
end

---@param snapshot cudacompat.Snapshot
---@param gpu cudacompat.KnownGpu
---@param files cudacompat.Judged[] of one status
---@param has_sibling boolean each has a sibling that runs, and may be one of several builds that a package picks from
---@return cudacompat.Draft
local function draft_for(snapshot, gpu, files, has_sibling)
  local status, binary = files[1].coverage.status, files[1].binary
  local outcome, package =
    outcomes[status], binary.distribution and installs.package_named(snapshot, binary.distribution)
  local what = files[2] and ("%d files"):format(#files) or paths.name(binary.path)
  local draft = {
    code = outcome[1],
    subject = ("%s %s %s %s"):format(status, gpu.label, tostring(has_sibling), binary.distribution or ""),
    parts = lists.unique(lists.map(files, function(file)
      return parts.name_of(snapshot, file.binary)
    end)),
    rests_on = package and package.extends,
    severity = outcome[2],
    verdict = outcome[3],
    summary = outcome[4]:format(
      package and not package.predicted and ("%s (%s)"):format(package.name, what) or what,
      gpu.label
    ),
    evidence = lists.map(files, evidence_of),
    fixes = function()
      return binary_fixes.fixes(snapshot, gpu, files)
    end,
  }
  if has_sibling then
    draft.severity, draft.verdict = "info", nil
    draft.summary = draft.summary .. " Other files of the same package run."
    draft.fixes = not package and draft.fixes or nil
  elseif package and package.spare then
    local is_fast_path = status == "no-kernel-image" and coverage.generations(binary.code) <= 2
    local is_felt = draft.severity == "error" and not is_fast_path
    draft.severity, draft.verdict = is_felt and "warning" or "info", is_felt and "limited" or nil
    draft.summary = draft.summary .. " What brought that package may do without it."
    draft.fixes = is_felt and draft.fixes or nil
  end
  return draft
end

---@type cudacompat.Rule
local function code(snapshot, found)
  local ceiling = facts.ceiling(snapshot)
  for _, gpu in ipairs(facts.gpus(snapshot)) do
    local judged, served, groups = {}, {}, {}
    for index, binary in ipairs(gpu.capability and snapshot.binaries or {}) do
      judged[index] =
        { binary = binary, index = index, coverage = coverage.of(binary, gpu.capability, ceiling) }
      local status = judged[index].coverage.status
      if binary.package and (running[status] or status == "driver-too-old") then
        served[binary.package] = lists.join(served[binary.package], { judged[index] })
      end
    end
    local function has_stand_in(file)
      return not file.binary.main
        and lists.any(served[file.binary.package], function(other)
          local status = other.coverage.status
          return status ~= file.coverage.status and (status == "native" or not running[file.coverage.status])
        end)
    end
    for _, file in ipairs(judged) do
      local key = outcomes[file.coverage.status]
        and ("%s%s %s"):format(
          file.coverage.status,
          has_stand_in(file) and " served" or "",
          file.binary.distribution or ""
        )
      if key then
        groups[key] = groups[key] or {}
        table.insert(groups[key], file)
      end
    end
    for _, key in ipairs(maps.sorted_keys(groups)) do
      found(draft_for(snapshot, gpu, groups[key], has_stand_in(groups[key][1])))
    end
  end
end

---@type cudacompat.Rule
local function damage(snapshot, found)
  local lines = lists.filter_map(snapshot.binaries, function(binary)
    return binary.problem and ("%s %s."):format(binary.path, binary.problem)
  end)
  found {
    code = "binary-unknown",
    parts = lists.unique(lists.filter_map(snapshot.binaries, function(binary)
      return binary.problem and parts.name_of(snapshot, binary)
    end)),
    severity = "warning",
    verdict = "unknown",
    summary = lines[2] and ("%d files could not be examined."):format(#lines) or lines[1],
    evidence = lines[2] and lines or nil,
  }
end

---Whoever loads a library may supply what it needs, so only a program is broken by a lack.
---@type cudacompat.Rule
local function libraries(snapshot, found)
  for _, binary in ipairs(snapshot.binaries) do
    for _, library in ipairs(binary.program and binary.libraries or {}) do
      if (not library.path or library.problem) and core.component(library.name).kind == "library" then
        found {
          code = library.path and "library-shadowed" or "library-missing",
          subject = binary.path .. library.name,
          parts = { parts.name_of(snapshot, binary) },
          severity = "error",
          summary = ("%s needs %s, and the loader %s."):format(
            binary.path,
            library.name,
            library.path and ("takes %s, which %s"):format(library.path, library.problem) or "finds none"
          ),
          fixes = function()
            return {
              not library.path and snapshot.toolkits and library_fixes.for_program(snapshot, library.name)
                or {
                  summary = ("Put the folder of a sound copy on %s; this looks for one."):format(
                    facts.library_variable(snapshot)
                  ),
                  steps = { { "cudacompat", "find", library.name } },
                  cost = "setting",
                },
            }
          end,
        }
      end
    end
  end
end

---@type cudacompat.Rule
local function absence(snapshot, found)
  local may_have_code = lists.any(snapshot.binaries, function(binary)
    return binary.problem or lists.join(binary.code, binary.relocatable, binary.elsewhere)[1]
  end)
  if not may_have_code then
    found {
      code = "no-gpu-code",
      severity = "info",
      summary = "There is no GPU code here. A program may still compile some, or load it from another file.",
    }
  end
end

return { code = code, damage = damage, libraries = libraries, absence = absence }
