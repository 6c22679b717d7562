-- Turns a caller's source and options into what the C side compiles.
local arguments = require "cudacompat.base.arguments"
local core = require "cudacompat.base.core"
local headers = require "cudacompat.compile.headers"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local requests = {}

requests.LIMIT_MEGABYTES = 64

local BYTE_ORDER_MARK = "\239\187\191"

---@class cudacompat.CompileOptions: cudacompat.NvrtcPlaces
---@field arch? string a target such as "sm_90" or "compute_80", or a GPU's name or capability
---@field compiler? "nvrtc"|"nvcc" by default NVRTC, and nvcc where only that can take the source
---@field name? string the file name that errors give
---@field folder? string the one that the source lies in, where its quoted includes are sought first
---@field options? string[] the compiler's own
---@field defines? table<string, string|number|boolean>
---@field include? string[] folders
---@field headers? table<string, string> texts, by the name that #include gives
---@field kernels? string[] such as "reduce<float>"
---@field device? integer the GPU to compile for if there is no `arch`
---@field cache? boolean
---@field relocatable? boolean for cuda.link
---@field lto? boolean the same, as code that the link optimises

requests.options = {
  arch = "text",
  compiler = { "nvrtc", "nvcc" },
  name = "path",
  folder = "path",
  options = "texts",
  defines = "table",
  include = "texts",
  headers = "table",
  kernels = "texts",
  nvrtc = "path",
  env = "path",
  toolkit = "path",
  device = "index",
  cache = "boolean",
  relocatable = "boolean",
  lto = "boolean",
  policy = "path|off",
}

---@class cudacompat.Request
---@field source string
---@field name string
---@field folder? string
---@field options string[]
---@field given_names string[] of the caller's headers
---@field given_texts string[]
---@field stand_ins? string as src/nvrtc/compile.h describes them
---@field user_folders string[]
---@field cacheable boolean
---@field has_standard? boolean
---@field whole_float? string a define such as `512 / 2`, which C does not take for an integer
---@field is_relocatable? boolean
---@field lacks_int128? boolean it names __int128, and no option turns that on
---@field included string[] the names that its #include lines give
---@field toolkit_headers string[] telling ones, which the source seems to need

-- These read or write files of their own.
local uncacheable = { "pch", "time%-trace", "^%-%-?time", "options%-file", "^%-optf" }

-- stylua: ignore
local relocating = {
  ["-rdc=true"] = true, ["--relocatable-device-code=true"] = true, ["-dc"] = true, ["--device-c"] = true,
  ["-dlto"] = true, ["--dlink-time-opt"] = true,
}

local telling_header_of =
  { ["cub/"] = "cub/cub.cuh", ["thrust/"] = "cub/cub.cuh", ["cuda/"] = "cuda/std/type_traits" }

---@param option string
---@param following string?
---@param long string
---@param short string
---@return string? value
---@return boolean? took_following
local function value_of(option, following, long, short)
  if option == long or option == short then
    return following or "", true
  end
  for _, flag in ipairs { long, short } do
    if option:sub(1, #flag) == flag then
      return option:sub(#flag + 1):match "^[= ]*(.*)"
    end
  end
end

---Options that name files are taken out, since the cache has to know of those.
---@param caller string
---@param request cudacompat.Request
---@param given string[]
---@param preamble string[] gets a line for each header to include first
local function read_options(caller, request, given, preamble)
  given = lists.map(given, function(option)
    return option:match "^%s*(.*)" -- as NVRTC reads it
  end)
  local index = 1
  while given[index] do
    local option, following = given[index], given[index + 1]
    local folder, took_folder = value_of(option, following, "--include-path", "-I")
    local header, took_header = value_of(option, following, "--pre-include", "-include")
    if value_of(option, following, "--gpu-architecture", "-arch") then
      arguments.refuse(caller, "give the target as the option arch, and not as %s", option)
    elseif header and header:find '["\r\n]' then
      arguments.refuse(caller, "%s names no header that #include would take", option)
    end
    request.user_folders[#request.user_folders + 1] = folder
    preamble[#preamble + 1] = header and ('#include "%s"'):format(header)
    request.options[#request.options + 1] = not folder and not header and option or nil
    request.cacheable = request.cacheable
      and not lists.find(uncacheable, function(pattern)
        return core.lower(option:match "^[^=]*"):find(pattern) and not option:find "^%-D"
      end)
    request.has_standard = request.has_standard or option:find "^%-%-?std" ~= nil
    request.is_relocatable = request.is_relocatable or relocating[option] ~= nil
    index = index + ((took_folder or took_header) and 2 or 1)
  end
end

---@param caller string
---@param what string
---@param map table?
---@return string[] keys sorted
local function names_in(caller, what, map)
  for key in pairs(map or {}) do
    arguments.check(caller, "each key of " .. what, key, "path")
  end
  return maps.sorted_keys(map)
end

---Before Lua 5.3, a number is an integer if it is whole, and small enough to be exact.
---@param number number
---@return boolean
local function is_integer(number)
  local type_of = rawget(math, "type")
  if type_of then
    return type_of(number) == "integer"
  end
  return number % 1 == 0 and math.abs(number) < 2 ^ 53
end

---A number as C reads it, whatever the locale. A float stays one, or `1 / A` would change.
---@param number number
---@return string
local function literal(number)
  if is_integer(number) and number == -2 ^ 63 then
    return "(-9223372036854775807LL - 1)" -- its digits alone would be unsigned
  elseif is_integer(number) then
    return ("%d"):format(number)
  end
  local text = tonumber(tostring(number)) == number and tostring(number) or ("%.17g"):format(number)
  return text:find "^%-?%d+$" and text .. ".0" or (text:gsub("[^%de+-]+", "."))
end

---A line of source and not -D, with which a macro such as T would break NVRTC's built-in header.
---@param caller string
---@param name string
---@param value any
---@return string?
local function definition(caller, name, value)
  if type(value) == "number" then
    if value ~= value or math.abs(value) == math.huge then
      arguments.refuse(
        caller,
        'the define %s is not a finite number; include <math.h>, and give "INFINITY" or "NAN"',
        name
      )
    end
    value = literal(value)
  end
  arguments.check(caller, "the define " .. name, value, "text|boolean")
  if not name:find "^[%a_][%w_(), .]*$" or tostring(value):find "[\r\n]" or tostring(value):find "\\%s*$" then
    arguments.refuse(caller, "the define %s must be a macro's name with a value on one line", name)
  end
  return value and ("#define %s %s"):format(name, value == true and "1" or value) or nil
end

---@param caller string
---@param request cudacompat.Request
---@param defines table
---@param preamble string[] gets a line for each
local function read_defines(caller, request, defines, preamble)
  for _, name in ipairs(names_in(caller, "defines", defines)) do
    local value = defines[name]
    if type(value) == "number" and literal(value):find "%.0$" then
      request.whole_float = name
    end
    preamble[#preamble + 1] = definition(caller, name, value)
  end
end

---@param caller string
---@param request cudacompat.Request
---@param texts table by name
local function read_headers(caller, request, texts)
  request.given_names = names_in(caller, "headers", texts)
  for index, name in ipairs(request.given_names) do
    arguments.check(caller, "the header " .. name, texts[name], "text")
    request.given_texts[index] = texts[name]
  end
end

---@param request cudacompat.Request
---@param text string the source and the headers
---@return cudacompat.Request
local function with_headers(request, text)
  local wanted = request.toolkit_headers
  local function want(header)
    wanted[#wanted + 1] = not lists.position(wanted, header) and header or nil
  end
  request.included = core.included_names(text)
  for _, name in ipairs(request.included) do
    if headers.is_standard(name) then
      want(telling_header_of["cuda/"])
    else
      want(telling_header_of[name:match "^[^/]*/?"])
      want "cuda_fp16.h"
    end
  end
  request.stand_ins = (request.included[1] or request.user_folders[1]) and headers.stand_ins_for(request, {})
  return request
end

---@param folder string
---@return string? real_path if it is a folder
local function real_folder(folder)
  return core.file_kind(folder) == "folder" and core.real_path(folder) or nil
end

---@param caller string the public function's name
---@param source string
---@param options cudacompat.CompileOptions
---@return cudacompat.Request? request
---@return string? message
---@return string? code
function requests.new(caller, source, options)
  arguments.check(caller, "source", source, "bytes")
  if #source > requests.LIMIT_MEGABYTES * 2 ^ 20 then
    return nil, ("the source is over the limit of %d MB"):format(requests.LIMIT_MEGABYTES), "bad-input"
  elseif #source < 4096 and not source:find "[\n;{%z]" and core.file_kind(source) == "file" then
    return nil, ("%s is the name of a file; give its contents"):format(source), "bad-input"
  elseif source:find("\0", 1, true) then
    return nil,
      "the source has zero bytes, so it is a binary or is in UTF-16; it must be text in UTF-8",
      "bad-input"
  end
  local request = {
    source = source:sub(1, #BYTE_ORDER_MARK) == BYTE_ORDER_MARK and source:sub(#BYTE_ORDER_MARK + 1)
      or source,
    name = options.name or "kernel.cu",
    cacheable = options.cache ~= false,
    options = {},
    given_names = {},
    given_texts = {},
    user_folders = options.include and lists.join(options.include) or {},
    toolkit_headers = {},
  }
  local preamble = {}
  if options.defines then
    read_defines(caller, request, options.defines, preamble)
  end
  if options.headers then
    read_headers(caller, request, options.headers)
  end
  if options.options then
    read_options(caller, request, options.options, preamble)
  end
  if options.relocatable or options.lto then
    read_options(caller, request, { "-rdc=true", options.lto and "-dlto" or nil }, preamble)
  end
  request.source = table.concat(preamble, "\n")
    .. (preamble[1] and "\n" or "")
    .. "#line 1\n"
    .. request.source

  local text = request.source .. table.concat(request.given_texts)
  if text:find("\255", 1, true) then
    return nil,
      "the source or a header has the byte 255, where NVRTC would stop reading; it must be text in UTF-8",
      "bad-input"
  end
  for index, folder in ipairs(request.user_folders) do
    local real = real_folder(folder)
    if not real then
      return nil, ("the include folder %s does not exist"):format(folder), "bad-input"
    end
    request.user_folders[index] = real
  end
  request.folder = options.folder and real_folder(options.folder)
  if options.folder and not request.folder then
    return nil, ("the folder %s does not exist"):format(options.folder), "bad-input"
  end
  request.lacks_int128 = (text:find("__int128", 1, true) or text:find("__uint128_t", 1, true))
    and not table.concat(request.options):find "device%-int128"
  return with_headers(request, text)
end

return requests
