-- Gathers the GPUs, toolkit, driver and list that a plan of architecture flags is made from.
-- The C side makes the plan.
local active_policy = require "cudacompat.policy.active_policy"
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local gpu_names = require "cudacompat.model.gpu_names"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local target_toolkit = require "cudacompat.discover.target_toolkit"

local driver_query = lazy "cudacompat.snapshot.driver_query"
local drivers = lazy "cudacompat.data.drivers"
local facts = lazy "cudacompat.model.facts"

local flags = {}

flags.formats = { "nvcc", "cmake", "torch", "nvrtc", "clang", "tensorflow", "cupy" }
flags.dialects = { "torch", "cmake", "nvcc", "tensorflow" }

---@class cudacompat.FlagsOptions: cudacompat.Governed
---@field gpus? string[] names or capabilities; by default this machine's
---@field arch? string|string[] a list of architectures in any tool's spelling
---@field from? string the dialect that decides which of its items carry PTX
---@field toolkit? string a version or a folder; by default the one that the format's tool would run
---@field env? string an environment to take the toolkit from
---@field driver? string a driver's version, or its CUDA ceiling
---@field adapt? boolean lower or leave out what the toolkit lacks
---@field format? string the default for `plan:format()`

---@class cudacompat.Plan
---@field toolkit string its major and minor
---@field cubin string[] such as "86" and "90a"
---@field ptx string[]
---@field notes string[]
---@field package formats table<string, cudacompat.Written>
---@field package default string
local Plan = {}
Plan.__index = Plan

---The plan in one tool's spelling. A second result says what that spelling cannot express.
---@param name? string
---@return string? text
---@return string? lost_or_message
---@return string? code
function Plan:format(name)
  arguments.check("flags", "format", name or self.default, flags.formats)
  local written = self.formats[name or self.default]
  if written.error then
    return nil, written.error, "ptx-too-new"
  elseif written.lost then
    return written.text, written.lost
  end
  return written.text
end

---nvcc's arguments.
---@return string[]
function Plan:args()
  return lists.words(self.formats.nvcc.text)
end

arguments.guard_methods("flags", Plan)

---@class cudacompat.PlanRequest
---@field toolkit? string
---@field hints? string[]
---@field capabilities string[]
---@field labels string[]
---@field list? string
---@field from? string
---@field driver? string
---@field adapt? boolean
---@field suggest_adapt? boolean
---@field notes string[]

---@param request cudacompat.PlanRequest
---@param gpus { name?: string, capability?: string }[]
local function add_gpus(request, gpus)
  for _, gpu in ipairs(gpus) do
    if not lists.position(request.capabilities, gpu.capability) then
      table.insert(request.capabilities, gpu.capability)
      table.insert(
        request.labels,
        gpu.name and ("%s (%s)"):format(gpu.name, gpu.capability) or "capability " .. gpu.capability
      )
    end
  end
end

---@param request cudacompat.PlanRequest
---@param options cudacompat.FlagsOptions
---@return string? problem
local function read_gpus(request, options)
  for _, text in ipairs(options.gpus or {}) do
    local gpu, problem = gpu_names.resolve(text)
    if not gpu then
      return problem
    end
    add_gpus(request, { gpu })
  end
end

---@param request cudacompat.PlanRequest
---@param version string?
local function read_driver(request, version)
  if version and drivers.is_ceiling(version) then
    request.driver = version:find "^%d+%.%d" and version or version .. ".0"
  elseif version then
    local branch = drivers.branch_of(version)
    request.driver = branch and branch.cuda
    if not branch then
      table.insert(
        request.notes,
        ("driver %s is not in cudacompat's table, so PTX is not checked against it"):format(version)
      )
    end
  end
end

---@param request cudacompat.PlanRequest
---@param options cudacompat.FlagsOptions
---@return string? variable the one that gave the list
local function read_list(request, options)
  local arch = options.arch
  request.list = type(arch) == "table" and table.concat(arch, " ") or arch --[[@as string?]]
  request.from = options.from
  if request.list or request.capabilities[1] then
    return nil
  end
  local used
  for _, source in ipairs { { "CUDAARCHS", "cmake" }, { "TORCH_CUDA_ARCH_LIST", "torch" } } do
    local name, value = source[1], os.getenv(source[1]) or ""
    local is_set = value:find "[^%s'\";]" and core.lower(value) ~= "off"
    if is_set and used then
      table.insert(request.notes, ("%s is set too, and is not used"):format(name))
    elseif is_set then
      used, request.list, request.from = name, value, options.from or source[2]
      table.insert(request.notes, ("the list is from %s"):format(name))
    end
  end
  return used
end

---The policy's list serves where no other is given, and if it is locked, always.
---@param request cudacompat.PlanRequest
---@param policy cudacompat.Policy
---@return string? objection
local function obey(request, policy)
  local objection, soft = policy:objection(request.toolkit)
  objection = objection and ("CUDA %s %s"):format(request.toolkit, objection)
  request.notes[#request.notes + 1] = soft and objection or nil
  local list, locked = policy:setting "arch", select(2, policy:layers_for "arch")
  if list and (locked or not request.list and not request.capabilities[1]) then
    request.list, request.from = list, nil
    request.adapt = request.adapt or not request.capabilities[1] -- a site's list is for all its toolkits
    table.insert(
      request.notes,
      ("the list is %s %s"):format(locked and "locked by" or "from", policy:where "arch")
    )
  end
  return not soft and objection or nil
end

---@param request cudacompat.PlanRequest
---@return string? absence why there is none
local function add_local_gpus(request)
  local answers = driver_query.probe()
  local reason = facts.why_unlisted { driver = { failure = answers.failure } }
  if reason then
    return reason
  elseif not answers.devices[1] then
    return os.getenv "CUDA_VISIBLE_DEVICES" and "no GPU is visible through CUDA_VISIBLE_DEVICES"
      or "no GPU was found"
  end
  add_gpus(request, answers.devices)
  request.driver = request.driver or answers.max_cuda
end

---The GPUs are asked for only once the list turns out to need them.
---@param request cudacompat.PlanRequest
---@return cudacompat.CorePlan? plan
---@return string? message
---@return string? code
local function make_plan(request)
  local plan, message, code = core.plan(request)
  if code ~= "no-gpu" then
    return plan, message, code
  end
  local absence = add_local_gpus(request)
  if absence and request.list then
    return nil, ("%s (%s)"):format(message, absence), code
  elseif absence then
    request.list = "all-major"
    table.insert(request.notes, absence .. " and none was named, so these flags are for all-major")
  end
  return core.plan(request)
end

local allowed = {
  gpus = "texts",
  arch = "text|texts",
  from = flags.dialects,
  toolkit = "path",
  env = "path",
  driver = "version",
  adapt = "boolean",
  format = flags.formats,
  policy = "path|off",
}

---@param options cudacompat.FlagsOptions
---@param suggest_adapt? boolean the caller has the option `adapt`, so a failure may mention it
---@return cudacompat.Plan? plan
---@return string? message
---@return string? code
function flags.make(options, suggest_adapt)
  local request =
    { capabilities = {}, labels = {}, notes = {}, adapt = options.adapt, suggest_adapt = suggest_adapt }
  local problem = read_gpus(request, options)
  if problem then
    return nil, problem, "bad-input"
  end
  local policy, fault, warning = active_policy.obeyed(options.policy)
  if fault then
    return nil, fault, "policy-failed"
  end
  local toolkit, message, code = target_toolkit.choose(options)
  if not toolkit then
    return nil, message, code
  end
  request.toolkit, request.hints, request.notes = toolkit.release, toolkit.hints, toolkit.notes
  read_driver(request, options.driver)
  local variable = read_list(request, options)
  request.notes[#request.notes + 1] = warning
  local objection = policy and obey(request, policy)
  if objection then
    return nil, objection, "policy-denied"
  end

  local plan
  plan, message, code = make_plan(request)
  if not plan then
    return nil, variable and ("%s: %s"):format(variable, message) or message, code
  end
  local result = {
    toolkit = toolkit.release,
    cubin = plan.cubin,
    ptx = plan.ptx,
    notes = lists.join(request.notes, plan.notes),
    formats = plan.formats,
    default = options.format or "nvcc",
  }
  return (setmetatable(result, Plan))
end

---@param options? cudacompat.FlagsOptions
---@return cudacompat.Plan? plan
---@return string? message
---@return string? code
function flags.plan(options)
  return flags.make(arguments.options("flags", options, allowed), true)
end

return flags
