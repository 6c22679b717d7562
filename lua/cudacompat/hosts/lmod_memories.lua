-- The actions that were taken on modules, kept in the user's cache. To load the rules takes a fifth of the
-- time of `module avail`. A refusal itself is always worked out afresh.
local core = require "cudacompat.base.core"

local lmod_memories = {}

---@class cudacompat.LmodMemory
---@field package path? string
---@field package situation string all that a decision rests on, but the files that the policy names
---@field package actions table<string, cudacompat.Action>
---@field package file? file*
local Memory = {}
Memory.__index = Memory

---A libcuda of the forward-compatibility package may come and go within one command.
---@return boolean
function lmod_memories.has_compat()
  return (os.getenv "LD_LIBRARY_PATH" or ""):find("/compat", 1, true) ~= nil
end

---@param name string
---@return cudacompat.Action?
function Memory:recall(name)
  local action = self.actions[name]
  return (action == "allow" or not lmod_memories.has_compat()) and action or nil
end

---@param name string
---@param action cudacompat.Action
---@param sources table<string, string> the stamp of each file that it rests on
---@return cudacompat.Action
function Memory:keep(name, action, sources)
  if lmod_memories.has_compat() then
    return action
  end
  if self.path and not self.file then
    local is_new = not next(self.actions)
    if is_new then
      os.remove(self.path) -- another process may still be adding to the old one
    end
    self.file, self.path = io.open(self.path, "ab"), nil
    if self.file and is_new then
      self.file:write(self.situation, "\n")
      for path, stamp in pairs(sources) do
        self.file:write("file\t", stamp, "\t", path, "\n")
      end
    end
  end
  if self.file then
    self.file:write(action, "\t", name, "\n")
    self.file:flush()
  end
  self.actions[name] = action
  return action
end

---@param text string
---@param situation string
---@return table<string, cudacompat.Action> actions none unless all that they rest on is as it was
local function actions_in(text, situation)
  local actions = {}
  for kind, rest in
    (text:sub(1, #situation + 1) == situation .. "\n" and text or ""):gmatch "\n(%l+)\t([^\n]*)%f[\n]"
  do
    if kind ~= "file" then
      actions[rest] = kind
    elseif core.file_stamp(rest:match "[^\t]*$") ~= rest:match "^[^\t]*" then
      return {}
    end
  end
  return actions
end

---@param policy string its path
---@return cudacompat.LmodMemory
function lmod_memories.open(policy)
  local own_file = debug.getinfo(1, "S").source:sub(2)
  local facts = { policy, core.file_stamp(policy) or "", core.file_stamp(own_file) or "", os.getenv "USER" }
  local situation = table.concat(facts, " "):gsub("%c", " ")
  local cache = os.getenv "XDG_CACHE_HOME" or os.getenv "HOME" and os.getenv "HOME" .. "/.cache"
  local is_kept = cache and not os.getenv "SLURM_JOB_ID" -- in a job, they hold for that node alone
  local path = cache and is_kept and core.make_folders(cache) and cache .. "/cudacompat-modules" or nil
  local file = path and io.open(path, "rb")
  local text = file and file:read "*a" or ""
  if file then
    file:close()
  end
  return setmetatable({ path = path, situation = situation, actions = actions_in(text, situation) }, Memory)
end

return lmod_memories
