-- Examines what a log points to on this machine. It reads files, and runs nothing that a log names.
local binary_files = require "cudacompat.subjects.binary_files"
local core = require "cudacompat.base.core"
local environments = require "cudacompat.subjects.environments"
local facts = require "cudacompat.model.facts"
local header_search = require "cudacompat.discover.header_search"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"
local snapshots = require "cudacompat.snapshot.snapshots"
local supplies = require "cudacompat.discover.supplies"

local evidence = {}

---@param path string?
---@return string?
local function if_file(path)
  return path and core.file_kind(path) == "file" and path or nil
end

---@param snapshot cudacompat.Snapshot
---@param leads cudacompat.Leads
local function add_headers(snapshot, leads)
  local toolkit = facts.build_toolkit(snapshot)
  local headers = lists.map(
    lists.filter(toolkit and toolkit.components and leads.headers, if_file),
    function(path)
      return {
        name = paths.name(path),
        path = path,
        release = header_search.release_in(paths.folder(path) or ""),
      }
    end
  )
  if toolkit and headers[1] then
    snapshot.build = {
      headers = lists.unique(lists.join(headers, snapshot.build.headers), function(header)
        return header.name
      end),
      supplied = supplies.names(toolkit, snapshot.toolkits),
    }
  end
end

---@param snapshot cudacompat.Snapshot
---@param names string[] paths, or the names of programs on PATH
local function add_binaries(snapshot, names)
  local named = lists.filter_map(names, function(name)
    local path = paths.folder(name) and if_file(name) or not paths.folder(name) and paths.program(name)
    return path and core.may_hold_code(path) and path
  end)
  local found = named[1]
    and binary_files.read_all(lists.unique(named), { machine = snapshot, is_here = true })
  local telling = lists.filter(found and found.facts.binaries, function(binary)
    return (binary.code or {})[1] or (binary.libraries or {})[1]
  end)
  snapshot.binaries = telling[1] and lists.join(snapshot.binaries, telling) or snapshot.binaries
end

---@param notes cudacompat.Notes
---@param options cudacompat.StatedOptions
---@param is_build boolean
---@param command? string[] that wrote the log
---@return cudacompat.Snapshot? snapshot
---@return string? message
---@return string? code
function evidence.gather(notes, options, is_build, command)
  local leads = notes.leads
  local env = options.env or notes.python and environments.of_program(notes.python)
  local examination = {
    env = env,
    untrusted = env ~= options.env, -- a log may name anybody's files
    build = is_build and "read" or nil,
    nvcc = if_file(leads.nvcc),
    nvcc_release = facts.release(notes.toolkit),
  }
  local snapshot, message, code =
    snapshots.take(examination, { gpus = options.gpus, driver = options.driver })
  if not snapshot then
    return nil, message, code
  elseif is_build then
    add_headers(snapshot, leads)
  else
    add_binaries(snapshot, lists.join(leads.binaries, { command and command[1] }))
  end
  return snapshot
end

return evidence
