-- One run of nvcc, with what NVRTC would give for the same order.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local nvcc = {}

nvcc.SECONDS = 600
nvcc.NAMES_FILE = "__nv_name_map" -- where NVRTC reports on the names that it was asked for

local MOST_MEGABYTES = 2000

-- A quoted #include looks beside its file first, and "../x.h" must not find a stranger's file in the temporary folder.
local SOURCE_FOLDER = ("/_"):rep(12)

-- What becomes of the options that only NVRTC has.
-- stylua: ignore
local translations = {
  ["-dc"] = "-rdc=true", ["--device-c"] = "-rdc=true", ["-dlto"] = "-rdc=true", ["--dlink-time-opt"] = "-rdc=true",
  ["--device-int128"] = false, ["-device-int128"] = false, ["--minimal"] = false, ["-minimal"] = false,
  ["--no-cache"] = false, ["-no-cache"] = false,
}

---@param text string
---@return string
local function quoted(text)
  return ('"%s"'):format(text:gsub('["\\]', "\\%0"):gsub("[\r\n]", " "))
end

---nvcc hands its arguments to a shell. Folders and macros therefore reach the host's preprocessor through a file, and no
---other option may hold what a shell acts on.
---@param order cudacompat.Order
---@param workshop string
---@return string[]? options for nvcc
---@return string[]|string for_host or else the problem
local function options_of(order, workshop)
  local options, for_host = {}, { "-I" .. workshop .. "/headers" }
  for_host[2] = order.folder and (core.os == "windows" and "-I" or "-iquote") .. order.folder
  for _, folder in ipairs(order.user_folders) do
    for_host[#for_host + 1] = "-I" .. folder
  end
  local waiting = ""
  for index = 2, #order.options do
    local option = (waiting .. order.options[index])
      :gsub("^%-%-define%-macro=?", "-D")
      :gsub("^%-%-undefine%-macro=?", "-U")
    waiting = option:match "^%-[DU]$" or ""
    if option:find "^%-[DU]" then
      for_host[#for_host + 1] = waiting == "" and option:gsub("^(%-.)[= ]+", "%1") or nil
    elseif option:find "[$`\"'\\;|&<>()\r\n]" then
      return nil, ("nvcc would hand the option %s to a shell"):format(option)
    elseif translations[option] ~= false then
      options[#options + 1] = translations[option] or option
    end
  end
  return lists.unique(options, function(option)
    return option == "-rdc=true" and option or {}
  end),
    for_host
end

---@param order cudacompat.Order
---@param space string of the variables that hold the expressions' addresses
---@return string
local function source_of(order, space)
  local names = {}
  for index, expression in ipairs(order.expressions or {}) do
    names[index] = ("%s const void *cudacompat_name_%d = (const void *)(%s);\n"):format(
      space,
      index,
      expression
    )
  end
  return ('%s#line 1 %s\n%s\n\n%s#line 1 "%s"\n%s'):format(
    order.before or "",
    quoted(order.name),
    order.source,
    order.after or "",
    nvcc.NAMES_FILE,
    table.concat(names)
  )
end

---@param path string
---@param text string
---@return string? problem
local function put(path, text)
  core.make_folders(paths.folder(path) --[[@as string]])
  return files.write(path, text)
end

---@param order cudacompat.Order
---@param workshop string
---@param for_host string[]
---@return string? problem
local function prepare(order, workshop, for_host)
  local problem = put(workshop .. "/host-options", table.concat(lists.map(for_host, quoted), "\n"))
  for index, name in ipairs(order.given_names) do
    if paths.is_absolute(name) or ("/" .. paths.forward(name)):find "/%.%./" then
      return ("nvcc cannot be given a header called %s, since that leads out of its folder"):format(name)
    end
    local text = order.given_texts[index]:gsub("^\239\187\191", "")
    problem = problem or put(workshop .. "/headers/" .. name, ("#line 1 %s\n%s\n"):format(quoted(name), text))
  end
  return problem
end

---@param job cudacompat.Compilation
---@param words string[]
---@param product string the file that it is to make
---@param tool? string in the place of nvcc
---@return string? contents
---@return string log
---@return string? code
local function run(job, words, product, tool)
  local compiler, workshop = job.chosen.nvcc, job.workshop
  ---@cast compiler cudacompat.Nvcc
  ---@cast workshop string
  local command = lists.join(
    { tool or compiler.path },
    not tool and compiler.is_host_named and { "-ccbin", compiler.host },
    words
  )
  local log, ending, reason, status = core.run(command, nvcc.SECONDS, workshop)
  if ending == "timed-out" then
    return nil, ("%s did not finish in %g seconds"):format(compiler.path, nvcc.SECONDS), "nvcc-failed"
  elseif ending ~= "exited" then
    return nil, ("%s failed: %s"):format(compiler.path, reason), "nvcc-failed"
  end
  log = log:gsub(
    (workshop .. SOURCE_FOLDER .. "/source.cu"):gsub("%p", "%%%0"),
    (job.request.name:gsub("%%", "%%%%"))
  )
  local contents, problem = files.read(product, MOST_MEGABYTES)
  if status ~= 0 or not contents then
    return nil, log:find "%S" and log or problem or "nvcc failed", "compile-failed"
  end
  return contents, log
end

---nvcc's -MD lists these same lines, after running the preprocessor a second time.
---@param preprocessed string
---@param workshop string
---@return string[] paths
local function dependencies_in(preprocessed, workshop)
  local found, seen, at = {}, {}, preprocessed:find("\n#", 1, true)
  while at do
    local spelt = preprocessed:match('^%l* %d+ "([^\r\n]*)"', at + 2)
    if spelt and not seen[spelt] then
      local path = paths.forward((spelt:gsub("\\(.)", "%1")))
      seen[spelt] = true
      found[#found + 1] = paths.is_absolute(path) and not path:find(workshop, 1, true) and path or nil
    end
    at = preprocessed:find("\n#", at + 2, true)
  end
  return found
end

---@param job cudacompat.Compilation
---@param order cudacompat.Order
---@return cudacompat.Output? output
---@return string? message
---@return string? code
function nvcc.compile(job, order)
  local workshop = job.workshop --[[@as string]]
  local stem, target = workshop .. SOURCE_FOLDER .. "/source", order.options[1]:match "=(.*)"
  local options, for_host = options_of(order, workshop)
  local problem = not options and for_host
    or prepare(order, workshop, for_host --[[@as string[] ]])
    or put(stem .. ".cu", source_of(order, "__device__"))
  if problem then
    ---@cast problem string
    return nil, problem, "bad-input"
  end
  ---@cast options string[]
  local front = lists.join(options, {
    "-Xcompiler",
    quoted("@" .. workshop .. "/host-options"),
    stem .. ".cu",
    "--keep",
    "--keep-dir",
    workshop,
  })
  local words = { "-arch=" .. target, "-ptx", "-o", stem .. ".ptx" }
  local assembly, log, failure = run(job, lists.join(words, front), stem .. ".ptx")
  if not assembly then
    return nil, log, failure
  end
  local preprocessed = files.read(workshop .. "/source.cpp1.ii", MOST_MEGABYTES) or ""
  local output = { symbols = {}, dependencies = dependencies_in(preprocessed, workshop) }
  output.ptx = assembly:gsub("\n%.[^\n]- cudacompat_name_(%d+) = ([^\n]*);", function(index, address)
    output.symbols[tonumber(index)] = address:match "%((.*)%)" or address
    return ""
  end)
  local more = ""
  if lists.position(order.options, "-dlto") or lists.position(order.options, "--dlink-time-opt") then
    files.write(stem .. ".cu", source_of(order, ""))
    words = { "-arch=" .. target:gsub("^%l+", "lto"), "-fatbin", "-o", stem .. ".fatbin" }
    output.ptx, output.lto, more, failure =
      nil, run(job, lists.join(words, front), workshop .. "/source.ltoir")
    log = ""
  elseif target:find "^sm_" then
    files.write(stem .. ".ptx", output.ptx)
    words = { "-arch=" .. target, "-o", stem .. ".cubin", stem .. ".ptx" }
    -- nvcc would first try out its host compiler again, and is needed only to translate options.
    local ptxas = not options[1] and job.chosen.nvcc.ptxas or nil
    output.cubin, more, failure =
      run(job, lists.join(words, options, { not ptxas and "-cubin" or nil }), stem .. ".cubin", ptxas)
  end
  output.log = log .. more
  return not failure and output or nil, failure and output.log, failure
end

return nvcc
