-- What to add to a compiler's log where it does not say what to do.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"

local hints = {}

---@param log string
---@param compiler cudacompat.Nvrtc
---@return string?
local function about_header(log, compiler)
  local header = log:match 'open source file "([^"]*)"'
  if log:find "/cub/" and core.satisfies(compiler.release, "<12.5") then
    return ("CUB compiles under NVRTC from CUDA 12.5, and this is %s."):format(compiler.release)
  elseif not header then
    return nil
  elseif
    header:find "^cu"
    or header:find "^cooperative_groups"
    or header:find "^crt/"
    or header:find "^nv/"
  then
    return ("If that is one of CUDA's headers, install those of CUDA %s, the release of %s."):format(
      compiler.release,
      compiler.path
    )
  end
end

---@param log string
---@param chosen cudacompat.Choice
---@return string?
local function about_target(log, chosen)
  local digits = log:match "not supported on %.target 'sm_(%d+)'"
  local release = (chosen.nvrtc or chosen.nvcc).version:match "^%d+%.%d+"
  if digits and core.nvrtc_target(release, "sm_" .. digits .. "a", chosen.nvrtc and chosen.nvrtc.hints) then
    return ('If the instruction is one of this GPU\'s own, it needs arch = "sm_%sa", whose code runs on no other GPU.'):format(
      digits
    )
  end
end

---@param log string
---@return string?
local function about_overloads(log)
  local name = log:match 'more than one instance of overloaded function "([%w_]+)"'
  if name and log:find('"cuda::std::[%w_:]*' .. name .. "%(") then
    return ("Under `using namespace std`, libcu++'s %s meets CUDA's own. Write std::%s or ::%s."):format(
      name,
      name,
      name
    )
  end
end

local by_phrase = {
  {
    '"complex" is ambiguous',
    "Under `using namespace std`, libcu++'s complex meets the host's. Write std::complex.",
  },
  { "function '_Z4powidi'", "NVRTC 11 lacks pow(double, int), so give the power as a double." },
  {
    "which instance of overloaded function",
    'An overloaded kernel is named with a cast, such as "(void (*)(float *))scale".',
  },
  {
    "device-side kernel launch",
    "A kernel that launches others needs the option relocatable = true.",
  },
  { "__cluster_dims__ is not supported", "Clusters need a GPU of capability 9.0 or later." },
  { "separate compilation", "Give the option relocatable = true." },
  {
    "Unresolved extern function",
    "Compile with relocatable = true, and give cuda.link the code that defines it.",
  },
}

-- stylua: ignore
local signs_of_host_code = {
  "host functions are not allowed", "host variables are not allowed", "a function without execution space",
  "dynamic initialization is not supported", 'namespace "std" has no member', 'identifier "cuda%u',
}

---@param log string NVRTC's
---@return boolean
function hints.has_host_function(log)
  return log:find("host functions are not allowed", 1, true) ~= nil
end

---@param log string NVRTC's
---@return string? reason why its source is one for nvcc
function hints.why_nvcc(log)
  local has_host_code = lists.any(signs_of_host_code, function(sign)
    return log:find(sign)
  end)
  if has_host_code then
    return "This source needs nvcc, since NVRTC takes no host code"
  end
  return log:find "open source file" and "If that header is the host's, this source needs nvcc" or nil
end

---@param log string
---@param compilation cudacompat.Compilation
---@return string
function hints.added_to(log, compilation)
  local chosen, float = compilation.chosen, compilation.request.whole_float
  local hint = chosen.nvrtc and (about_header(log, chosen.nvrtc) or about_overloads(log))
    or about_target(log, chosen)
  for _, row in ipairs(by_phrase) do
    hint = hint or log:find(row[1], 1, true) and row[2]
  end
  if not hint and float and (log:find "integ" or log:find ' has type "double"') then
    hint = ("The define %s is a float in Lua, and so in C. For an integer, divide with // or use math.floor."):format(
      float
    )
  end
  return log:sub(1, log:find "%S%s*$") .. (hint and "\n" .. hint or "")
end

return hints
