-- Which text stands in for each standard header, since NVRTC has none. The pieces are in src/nvrtc/stand_ins.
local core = require "cudacompat.base.core"
local lists = require "cudacompat.base.lists"

local stand_ins = {}

local pieces = core.stand_ins()

local OF_C = "assert float limits math stdbool stddef stdio stdlib string time"
local ONLY_IN_LIBCU = [[
algorithm array bit concepts functional iterator limits numbers numeric optional ratio span tuple type_traits utility variant
]]
-- Device code can use nothing of these, but sources for nvcc often include them.
local ONLY_FOR_HOSTS = [[
cctype cerrno cstdarg deque exception filesystem fstream future iomanip iostream list map memory mutex ostream
queue random set sstream stack stdexcept string string_view thread typeinfo unordered_map unordered_set vector
ctype.h cuda_profiler_api.h errno.h fcntl.h getopt.h malloc.h omp.h pthread.h signal.h stdarg.h sys/stat.h sys/time.h unistd.h
]]

---@param ... string names of pieces
---@return string
local function including(...)
  return table.concat(lists.map({ ... }, function(name)
    return ("#include <cudacompat/%s>\n"):format(name)
  end))
end

---@param piece string
---@param header string
---@param is_cxx? boolean
---@return string
local function filled_in(piece, header, is_cxx)
  return (pieces[piece]:gsub("HEADER", header):gsub("IS_CXX", is_cxx and "1" or "0"))
end

stand_ins.EMPTY = "namespace std {}\n"
stand_ins.MATH_ALONE = including "math.h"
stand_ins.PRELUDE = including "prelude.h"

---By the name that #include gives.
---@type table<string, string>
local standard = {
  ["bits/stdc++.h"] = ("assert float limits math stdint stdio stdlib string "):gsub(
    "(%l+) ",
    "#include <c%1>\n"
  ),
  ["cuda.h"] = including "cuda.h",
  ["endian.h"] = including "endian.h",
  ["inttypes.h"] = including "inttypes.h",
  ["memory.h"] = "#include <cstring>\n",
  ["stdint.h"] = including "stdint.h",
  ["sys/types.h"] = including "types.h",
  cinttypes = including "inttypes.h",
  cstdint = including "stdint.h",
  -- Up to CUDA 12.4, libcu++ includes its own by this bare name.
  chrono = filled_in("from_libcu.h", "chrono", true) .. stand_ins.EMPTY,
  complex = filled_in("from_libcu.h", "complex", true)
    .. filled_in("needs_libcu.h", "complex")
    .. including "complex.h",
  initializer_list = filled_in("from_libcu.h", "initializer_list", true) .. including "as_std.h",
}
for _, stem in ipairs(lists.words(OF_C)) do
  standard["c" .. stem] = filled_in("from_libcu.h", "c" .. stem)
    .. (pieces[stem .. ".h"] and including(stem .. ".h") or "")
  standard[stem .. ".h"] = ("#include <c%s>\n"):format(stem)
end
for _, name in ipairs(lists.words(ONLY_IN_LIBCU)) do
  standard[name] = filled_in("from_libcu.h", name, true)
    .. filled_in("needs_libcu.h", name)
    .. including "as_std.h"
end
for _, name in ipairs(lists.words(ONLY_FOR_HOSTS)) do
  standard[name] = stand_ins.EMPTY
end
stand_ins.standard = standard

---NVIDIA's own headers that would declare other 64-bit types than nvcc's.
---@type table<string, string>
stand_ins.of_nvidia = {
  ["__cuda/cstdint_prelude.h"] = including "libcu_prelude.h",
  ["cuda/std/__cuda/cstdint_prelude.h"] = including "libcu_prelude.h",
  ["__cuda/climits_prelude.h"] = filled_in(
    "libcu_climits.h",
    "cuda/std/detail/libcxx/include/__cuda/climits_prelude.h"
  ),
  ["cuda/std/__cuda/climits_prelude.h"] = filled_in("libcu_climits.h", "cuda/std/__cuda/./climits_prelude.h"),
  ["cuda/std/climits"] = filled_in("libcu_climits.h", "cuda/std/./climits"),
  ["cuda/std/cstdint"] = including "libcu_cstdint.h",
  ["cuda_awbarrier_helpers.h"] = filled_in("as_for_nvcc.h", "cuda_awbarrier_helpers.h"),
  ["cuda_pipeline_helpers.h"] = filled_in("as_for_nvcc.h", "cuda_pipeline_helpers.h"),
}

---The pieces under the names that those include. A list of macros gives way to a source's own definitions,
---and has a twin under forget/ that removes them all.
---@type table<string, string>
stand_ins.pieces = {}
for name, text in pairs(pieces) do
  if name:find "_macros%.h$" then
    stand_ins.pieces["cudacompat/forget/" .. name] = text:gsub("#define ([%w_]+)[^\n]*", "#undef %1")
    text = text:gsub("#define ([%w_]+)[^\n]*", "#ifndef %1\n%0\n#endif")
  end
  stand_ins.pieces["cudacompat/" .. name] = not text:find "HEADER" and text or nil
end

---As src/nvrtc/implicit_macros.h takes them.
stand_ins.IMPLICIT_MACROS = table.concat({
  pieces["platform.h"],
  "/* implicit */",
  pieces["host_macros.h"],
  pieces["limit_macros.h"],
  pieces["math_macros.h"],
  pieces["stdio_macros.h"],
  pieces["stdlib_macros.h"],
}, "\n")

local prelude_words = table.concat(
  lists.map(
    lists.words "prelude system_types host_macros limit_macros math math_macros stddef stdio_macros stdlib_macros",
    function(stem)
      return (pieces[stem .. ".h"]:gsub("/%*.-%*/", ""))
    end
  )
)

---@param name string
---@return boolean
function stand_ins.is_in_prelude(name)
  return prelude_words:find("%f[%w_]" .. name .. "%f[^%w_]") ~= nil
end

return stand_ins
