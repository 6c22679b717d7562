-- Decides on a module for the place where it is loaded.
local core = require "cudacompat.base.core"
local decisions = require "cudacompat.admission.decisions"
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local lmod_memories = require "cudacompat.hosts.lmod_memories"
local loads = require "cudacompat.jobs.loads"
local maps = require "cudacompat.base.maps"
local site_files = require "cudacompat.admission.site_files"

local lmod_judges = {}

---@class cudacompat.LmodJudge
---@field package site cudacompat.Site
---@field package modules? cudacompat.Modules
---@field package sources table<string, string>
local Judge = {}
Judge.__index = Judge

---In a job, that node, whose real driver outranks the inventory's; elsewhere, every partition.
---@param cluster cudacompat.Cluster
---@param request cudacompat.PolicyRequest
---@return cudacompat.Placement[]?
local function on_this_node(cluster, request)
  if not os.getenv "SLURM_JOB_ID" then
    return nil
  end
  local node, partition =
    os.getenv "SLURMD_NODENAME" or core.host().name:match "^[^.]*", os.getenv "SLURM_JOB_PARTITION"
  local here = cluster:placements(maps.merged(request, { nodes = node, partitions = { partition } }))
  local module, listed = core.kernel_module() or {}, here[1]
  if not listed.gpus then
    local cards = core.cards() or {}
    return cards[1]
      and {
        {
          group = { snapshot = { cards = cards, kernel_module = core.kernel_module() } },
          partition = partition,
        },
      }
  elseif module.version and module.version ~= (listed.group.driver or {}).version then
    local group =
      maps.merged(maps.without(listed.group, "problem"), { driver = { version = module.version } })
    return { maps.merged(listed, { group = group }) }
  end
  return here
end

---@param self cudacompat.LmodJudge
---@param name string
---@return cudacompat.Decision?
local function decide(self, name)
  if not self.modules then
    local policy = self.site:policy()
    for _, path in ipairs(lists.present(policy:path_of "inventory", policy:path_of "module_map")) do
      self.sources[path] = core.file_stamp(path) or "absent"
    end
    self.modules = self.site:modules()
  end
  local use = loads.of_names({ name }, self.modules)
  if not use then
    return nil
  end
  local request = maps.merged(use, {
    action = "load",
    user = os.getenv "USER",
    account = os.getenv "SLURM_JOB_ACCOUNT",
    compat = lmod_memories.has_compat() or nil,
  })
  local survived, cluster = pcall(self.site.cluster, self.site)
  if not survived then
    return decisions.for_one_reason(self.site.on_error, "policy-failed", tostring(cluster))
  end
  return cluster:decide(request, on_this_node(cluster, request))
end

---@param name string
---@return cudacompat.Action
---@return table<string, string> sources the stamp of each file that it rests on
function Judge:action_on(name)
  local decision = decide(self, name)
  local reason = decision and decision.reasons[1]
  if reason and reason.code == "policy-failed" then
    error(reason.message, 0) -- a fault hides nothing, and is not remembered
  end
  return decision and decision.action or "allow", self.sources
end

---@param self cudacompat.LmodJudge
---@param module { modFullName: string, fn?: string }
---@return string? name the newest beside it that can run
local function alternative(self, module)
  local stem, folder = module.modFullName:match "^.*/", (module.fn or ""):match "^(.*)/"
  local names = lists.map(stem and folder and core.list(folder, "[0-9]*"), function(file)
    return stem .. file:gsub("%.lua$", "")
  end)
  return lists.find(names, function(name)
    local decision = decide(self, name)
    return not decision or decision.action == "allow"
  end)
end

---@param module { modFullName: string, fn?: string }
---@return cudacompat.Action
---@return string? text
function Judge:verdict_on(module)
  local decision = decide(self, module.modFullName)
  if not decision then
    return "allow"
  end
  local is_denied = decision.action == "deny"
  local other = is_denied and alternative(self, module)
  local lines = lists.join(
    { module.modFullName .. (is_denied and " cannot be used here." or ":") },
    decisions.lines(decision),
    lists.present(
      other and other .. " can.",
      is_denied and "A job may load any module if it asks for no GPU, or has a line #CUDACOMPAT cuda=unknown."
    )
  )
  return decision.action, table.concat(lines, "\n")
end

---@return cudacompat.Action
function Judge:on_error()
  return self.site.on_error
end

---@param version string
---@return table<string, string>
function Judge:settings(version)
  local policy = self.site:policy()
  local capabilities, arch = {}, policy:setting "arch"
  for _, placement in ipairs(not arch and self.site:cluster():placements { action = "build" } or {}) do
    for _, gpu in ipairs(facts.models(placement.gpus)) do
      capabilities[#capabilities + 1] = gpu.capability
          and core.best_target(version, gpu.capability)
          and gpu.capability
        or nil
    end
  end
  local plan = (arch or capabilities[1])
    and core.plan {
      toolkit = version,
      list = arch,
      capabilities = lists.unique(capabilities),
      adapt = true,
      labels = {},
      notes = {},
    }
  return maps.merged(
    plan and { CUDAARCHS = plan.formats.cmake.text, TORCH_CUDA_ARCH_LIST = plan.formats.torch.text } or nil,
    (policy:setting "env")
  )
end

---@param path string the policy's
---@param on_error cudacompat.Action?
---@return cudacompat.LmodJudge
function lmod_judges.new(path, on_error)
  return setmetatable({ site = site_files.new(path, on_error), sources = {} }, Judge)
end

return lmod_judges
