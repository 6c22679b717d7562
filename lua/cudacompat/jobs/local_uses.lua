-- The software that a job uses, by the files that its work runs in. Only a machine that has those can tell.
local core = require "cudacompat.base.core"
local job_memories = require "cudacompat.jobs.job_memories"
local jobs = require "cudacompat.jobs.jobs"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local loads = require "cudacompat.jobs.loads"
local maps = require "cudacompat.base.maps"
local uses = require "cudacompat.jobs.uses"
local work = require "cudacompat.jobs.work"

local subject_parts = lazy "cudacompat.jobs.subject_parts"

local local_uses = {}

local MOST_USES = 4

---@param subject cudacompat.JobSubject
---@return cudacompat.Use? use of all that it has
local function use_in(subject)
  local text = job_memories.recall(subject.kind .. " " .. subject.path, function()
    local contents = subject_parts.read(subject)
    if not contents then
      return nil
    end
    local is_image = subject.kind == "image" or subject.kind == "reference"
    local use = {
      parts = uses.encoded(contents.parts),
      toolkit = not contents.parts[1] and contents.toolkit or nil,
      is_soft = contents.is_partial or nil,
      compat = is_image and "maybe" or nil,
    }
    return uses.text(use), lists.join(contents.sources, { subject.path })
  end)
  local use = text and uses.parse(text)
  return use and maps.merged(use, { place = subject.path })
end

---@param use cudacompat.Use? of an environment
---@param installed cudacompat.InstalledInJob
---@return cudacompat.Use? use once the job has installed into it
local function after_installing(use, installed)
  local version = installed.framework and installed.framework:match "==([^+]*)$"
  local has_it = version and use and (use.parts or ""):find(":" .. version .. ":", 1, true)
  if installed.is_open then
    return nil
  elseif installed.framework and not has_it then
    return { framework = installed.framework, place = installed.framework }
  end
  return use and maps.merged(use, { is_soft = true }) -- a pinned package may want another framework
end

---@param each cudacompat.Work
---@param modules cudacompat.Modules
---@param read fun(subject: cudacompat.JobSubject): cudacompat.Use?
---@return cudacompat.Use[]
local function uses_of(each, modules, read)
  local function read_all(subjects, is_direct)
    return lists.filter_map(subjects, function(subject)
      local use = read(subject)
      if use and use.toolkit then -- an image's toolkit is not the CUDA of its Python's packages
        return not each.is_python and use or nil
      end
      return use and maps.merged(use, { is_soft = not is_direct or nil })
    end)
  end
  local found = read_all(each.subjects, true)
  found = found[1] and found or not each.is_python and read_all(each.around, false) or {}
  if each.installed and (each.is_python or found[1] and not each.subjects[1]) then
    return { after_installing(found[1], each.installed) }
  elseif not found[1] and each.is_python then -- an environment may go on to the packages of a module
    local lent = loads.of_names(each.modules, modules) or {}
    return {
      (lent.parts or lent.framework)
        and { parts = lent.parts, framework = lent.framework, is_soft = true, place = lent.module },
    }
  end
  return found[1] and found
    or { each.toolkit and not each.around[1] and { toolkit = each.toolkit, place = "Spack's CUDA" } or nil }
end

---@param works cudacompat.Work[]
---@return string? doubt why nothing is known of them
local function doubt_about(works)
  local python = lists.find(works, function(each)
    return each.is_python
  end)
  if python and (python.installed or {}).is_open then
    return ("Line %d installs packages, and does not pin their versions."):format(python.installed.line)
  end
  return python
    and (
      python.subjects[1] and ("No GPU code was found in %s."):format(python.subjects[1].path)
      or "The environment of its Python was not found."
    )
end

---@param job cudacompat.Job gets a `doubt` if nothing is known of it
---@param caller cudacompat.Caller
---@param modules cudacompat.Modules
---@param seen? table<string, cudacompat.Use|false> subjects that earlier jobs have led to
---@return cudacompat.Use[] uses
---@return boolean rests_on_files
function local_uses.of(job, caller, modules, seen)
  local stated, is_declared = jobs.uses(job, modules)
  if is_declared or (job.part or 0) > 0 or not (job.script or job.command) then
    return stated, false
  end
  seen = seen or {}
  local function read(subject)
    if seen[subject.path] == nil then
      seen[subject.path] = use_in(subject) or false
    end
    return seen[subject.path] or nil
  end
  local works, found, is_whole, is_sure = work.of(job, caller, modules), {}, true, not job.is_interactive
  for _, each in ipairs(works) do
    local own = uses_of(each, modules, read)
    is_whole, is_sure = is_whole and own[1] ~= nil and not own[1].is_soft, is_sure and each.is_sure
    for _, use in ipairs(own) do
      local where = each.line > 0 and ("the work on line %d"):format(each.line) or "the command"
      found[#found + 1] =
        maps.merged(use, { evidence = core.strip_secrets(("%s, for %s"):format(use.place, where)) })
    end
  end
  found = lists.unique(found, function(use)
    return uses.text(maps.without(use, "is_soft"))
  end)
  if not found[1] then
    job.doubt = not job.is_interactive and doubt_about(works) or nil
    return stated, false
  end
  local is_firm = is_whole and is_sure and not found[2]
  found = lists.first(lists.unique(lists.join(found, not is_whole and stated), uses.text), MOST_USES)
  for _, use in ipairs(found) do
    use.is_soft, use.compat = not is_firm or nil, jobs.has_compat(job) or use.compat
  end
  return found, true
end

return local_uses
