-- Removes user names, host names and UUIDs from a snapshot or a report. Equal things get equal
-- placeholders, so the rules judge the copy as they judge the original.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local redact = {}

---@param value any
---@param convert fun(text: string): string
---@return any
local function map_strings(value, convert)
  if type(value) ~= "table" then
    return type(value) == "string" and convert(value) or value
  end
  local copy = {}
  for _, key in ipairs(value[1] and {} or maps.sorted_keys(value)) do
    copy[key] = map_strings(value[key], convert)
  end
  for index, item in ipairs(value) do
    copy[index] = map_strings(item, convert)
  end
  return copy
end

---@param name string in lower case
---@return string pattern for it as a whole word, in either case
local function pattern_for(name)
  local letters = name:gsub("%p", "%%%0"):gsub("[a-z]", function(letter)
    return ("[%s%c]"):format(letter, letter:byte() - 32)
  end)
  -- The other case of a letter beyond ASCII is not known here, so any such letter is taken for it.
  letters = name:find "[a-z].*[a-z]" and letters:gsub("[\194-\244][\128-\191]+", "[\194-\244][\128-\191]+")
    or letters
  return (name:find "^%w" and "%f[%w]" or "") .. letters .. (name:find "%w$" and "%f[%W]" or "")
end

---@param data table
---@param snapshot cudacompat.Snapshot which may be of another user and machine than this process's
---@return string[] names longest first, so that a host's short name does not spoil its full one
---@return table<string, string> placeholders
local function private_names(data, snapshot)
  local names, placeholders = {}, {}
  local function add(name, kind)
    name = name and core.lower(name)
    if name and name ~= "" and not placeholders[name] then
      names[#names + 1] = name
      placeholders[name] = ("%s%d"):format(kind, #names)
      add(name:match "^(.+)@" or name:match "\\(.+)$", kind) -- an account of a domain
      add(name:match "@(.+)$", "domain")
    end
  end
  for _, variable in ipairs { "USER", "LOGNAME", "USERNAME", "SUDO_USER", "SLURM_JOB_USER" } do
    add(os.getenv(variable), "user")
  end
  add(facts.variable(snapshot, "USER"), "user")
  add(core.user_name(), "user")
  map_strings(data, function(text)
    for user, machine in text:gmatch "([%w_.-]+)@([%w.-]+):" do
      add(user, "user")
      add(machine, "host")
    end
    return text
  end)
  add((os.getenv "HOME" or ""):match "([^/]+)/*$", "user")
  map_strings(data, function(text)
    for folder, name in text:gsub("\\+", "/"):gmatch "/([hHuU]%a+)%d*/([^/:]+)" do
      add((core.lower(folder) == "home" or core.lower(folder) == "users") and name, "user")
    end
    return text
  end)
  for _, host in ipairs(lists.present(facts.host(snapshot).name, core.host().name)) do
    add(host, "host")
    add(host:match "^[^.]+", "host")
  end
  return lists.ranked(names, function(name)
    return -#name
  end), placeholders
end

---@param snapshot cudacompat.Snapshot
---@return fun(text: string): string
local function uuid_hider(snapshot)
  local known = lists.unique(
    lists.filter_map(lists.join(snapshot.unmasked_gpus, snapshot.gpus, snapshot.cards), function(gpu)
      return gpu.uuid
    end)
  )
  return function(text)
    return (
      text:gsub("%f[%w](%u%u%u)%-(%x[%x-]*)", function(kind, digits)
        if kind ~= "GPU" and kind ~= "MIG" then
          return nil
        end
        -- CUDA_VISIBLE_DEVICES may hold only the start of one.
        local whole = lists.find(known, function(uuid)
          return uuid:sub(5, 4 + #digits) == digits
        end)
        return ("%s-redacted-%02d"):format(kind, lists.position(known, whole) or 0)
      end)
    )
  end
end

---@param data table
---@param snapshot cudacompat.Snapshot for its user, its host and its GPUs
---@param where string a pattern for the texts in which a name counts
---@return any copy
---@return table<string, string> placeholders
local function redacted(data, snapshot, where)
  local names, placeholders = private_names(data, snapshot)
  local hide_uuids = uuid_hider(snapshot)
  return map_strings(data, function(text)
    for _, name in ipairs(text:find(where) and names or {}) do
      text = text:gsub(pattern_for(name), placeholders[name])
    end
    return hide_uuids(text)
  end),
    placeholders
end

---Names count only in paths: a Jetson's user is "nvidia", and so is its kernel driver.
---@param snapshot cudacompat.Snapshot
---@return cudacompat.Snapshot
function redact.apply(snapshot)
  local copy, placeholders = redacted(snapshot, snapshot, "[/\\]")
  copy.variables.SLURM_JOB_ID = snapshot.variables.SLURM_JOB_ID and "redacted"
  copy.host.name, copy.variables.USER = nil, placeholders[core.lower(snapshot.variables.USER or "")]
  return copy
end

---A report also quotes shell prompts, such as ann@node7.
---@param report cudacompat.Report
---@param snapshot? cudacompat.Snapshot the saved machine that it is about
---@return cudacompat.Report
function redact.report(report, snapshot)
  local copy = redacted(report, snapshot or {}, "[/\\@]")
  for _, finding in ipairs(copy.findings or {}) do
    finding.evidence = lists.map(finding.evidence, function(line)
      return (line:gsub('(%f[%w-]%-D ?[%w_]+=)%b""', "%1..."):gsub("(%f[%w-]%-D ?[%w_]+=)%S+", "%1..."))
    end)
  end
  return copy
end

return redact
