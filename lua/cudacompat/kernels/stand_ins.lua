-- Stand-ins for the standard headers, which NVRTC lacks. Each uses CUDA's own libcu++ where that has it.
local stand_ins = {}

---@param definitions string lines of a name and its value
---@return string
local function macros(definitions)
  return (definitions:gsub("([%w_]+)([^\n;]*)[\n;] ?", "#ifndef %1\n#define %1%2\n#endif\n"))
end

---@param names string of functions and types that NVRTC has built in
---@return string
local function in_std(names)
  return ("namespace std {\n%s}\n"):format((names:gsub("(%S+)%s*", "using ::%1;\n")))
end

---@return string
local function integers()
  local own, taken, limits = {}, {}, {}
  for index, c_name in ipairs { "char", "short", "int", "long long" } do
    local bits, suffix = ("%d"):format(4 * 2 ^ index), index == 4 and "LL" or ""
    local unsigned = index >= 3 and "U" .. suffix or ""
    local most = ("0x7%s"):format(("f"):rep(2 ^ index - 1))
    for _, kind in ipairs { "int", "int_least", "int_fast" } do
      local name = kind .. bits .. "_t"
      own[#own + 1] = ("typedef signed %s %s; typedef unsigned %s u%s;\n"):format(c_name, name, c_name, name)
      taken[#taken + 1] = ("%s u%s "):format(name, name)
    end
    limits[index] = ("INT#_MAX %s%s;INT#_MIN (-INT#_MAX - 1);UINT#_MAX 0x%s%s;INT#_C(x) x%s;UINT#_C(x) x%s\n")
      :format(
        most,
        suffix,
        ("f"):rep(2 ^ index),
        unsigned,
        (suffix:gsub("^L", "@L")),
        (unsigned:gsub("^U", "@U"))
      )
      :gsub("#", bits)
      :gsub("@", "##")
  end
  local names = table.concat(taken) .. "intptr_t uintptr_t intmax_t uintmax_t"
  return table.concat {
    "#ifdef CUDACOMPAT_FROM_LIBCU\n",
    (names:gsub("(%S+)%s*", "using ::cuda::std::%1;\n")),
    "#else\n",
    table.concat(own),
    "typedef int64_t intptr_t, intmax_t; typedef uint64_t uintptr_t, uintmax_t;\n",
    "#endif\n",
    in_std(names),
    macros(table.concat(limits) .. "SIZE_MAX UINT64_MAX;INTPTR_MAX INT64_MAX;UINTPTR_MAX UINT64_MAX\n"),
  }
end

---@return string
local function formats()
  local lines = {}
  for width, length in ("8=hh 16=h 32= 64=ll MAX=ll PTR=ll"):gmatch "(%w+)=(%l*)" do
    for letter in ("diouxX"):gmatch "." do
      lines[#lines + 1] = ('PRI%s%s "%s%s"\n'):format(letter, width, length, letter)
    end
  end
  return macros(table.concat(lines))
end

local LIMITS = [[
CHAR_BIT 8; SCHAR_MIN (-128); SCHAR_MAX 127; UCHAR_MAX 255; SHRT_MIN (-32768); SHRT_MAX 32767; USHRT_MAX 65535
CHAR_MIN ((char)-1 < 0 ? -128 : 0); CHAR_MAX ((char)-1 < 0 ? 127 : 255)
INT_MAX 2147483647; INT_MIN (-INT_MAX - 1); UINT_MAX 4294967295U
LONG_MAX ((long)(~0UL >> 1)); LONG_MIN (-LONG_MAX - 1); ULONG_MAX (~0UL)
LLONG_MAX 9223372036854775807LL; LLONG_MIN (-LLONG_MAX - 1); ULLONG_MAX 18446744073709551615ULL
]]

local FLOATS = [[
FLT_RADIX 2; FLT_MANT_DIG 24; FLT_DIG 6; FLT_MIN_EXP (-125); FLT_MAX_EXP 128
FLT_MAX 3.40282346638528860e38F; FLT_MIN 1.17549435082228751e-38F; FLT_EPSILON 1.1920928955078125e-7F
DBL_MANT_DIG 53; DBL_DIG 15; DBL_MIN_EXP (-1021); DBL_MAX_EXP 1024
DBL_MAX 1.7976931348623157e308; DBL_MIN 2.2250738585072014e-308; DBL_EPSILON 2.2204460492503131e-16
]]

local CONSTANTS = [[
M_E 2.718281828459045; M_LOG2E 1.4426950408889634; M_LOG10E 0.4342944819032518
M_LN2 0.6931471805599453; M_LN10 2.302585092994046; M_SQRT2 1.4142135623730951; M_SQRT1_2 0.7071067811865476
M_PI 3.141592653589793; M_PI_2 1.5707963267948966; M_PI_4 0.7853981633974483
M_1_PI 0.3183098861837907; M_2_PI 0.6366197723675814; M_2_SQRTPI 1.1283791670955126
]]

-- Before CUDA 12.5, those of libcu++ are no constant expressions. A NaN that is none still serves at run time.
local SPECIAL_VALUES = ([[
#undef INFINITY
#undef NAN
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
%s#else
%s#endif
]]):format(
  macros "INFINITY (__builtin_bit_cast(decltype(0.f), 0x7f800000)); NAN (__builtin_bit_cast(decltype(0.f), 0x7fc00000))\n",
  macros "INFINITY (1.f / 0.f); NAN (__int_as_float(0x7fc00000))\n"
) .. macros "HUGE_VALF INFINITY; HUGE_VAL ((double)INFINITY); MAXFLOAT 3.40282347e38F\n"

local FUNCTIONS = [[
abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim floor fma
fmax fmin fmod frexp hypot ilogb isfinite isinf isnan ldexp lgamma llrint llround log log10 log1p log2 logb lrint
lround modf nearbyint nextafter pow remainder remquo rint round scalbn signbit sin sinh sqrt tan tanh tgamma trunc
cosf expf fabsf floorf fmaxf fminf logf powf sinf sqrtf tanhf
]]

-- nvcc's pow takes any two numbers, where NVRTC finds the call ambiguous. The pack makes this one give way to
-- libcu++'s.
local POW = [[
template <bool> struct cudacompat_real {};
template <> struct cudacompat_real<true> { typedef double cudacompat_type; };
template <class Base, class Power, class... None>
__device__ typename cudacompat_real<!__is_class(Base) && !__is_class(Power)>::cudacompat_type
pow(Base base, Power power, None... none) { return pow((double)base, (double)power, none...); }
]]

-- That of libcu++ is no constant expression.
local OFFSETOF = "#undef offsetof\n#define offsetof(type, field) ((size_t)__INTADDR__(&((type *)0)->field))\n"

-- What each of C's headers adds to what NVRTC has built in.
local of_c = {
  assert = "",
  float = macros(FLOATS),
  limits = macros(LIMITS),
  math = macros(CONSTANTS) .. SPECIAL_VALUES .. POW .. in_std(FUNCTIONS),
  stdbool = "",
  stddef = in_std "size_t ptrdiff_t" .. macros "NULL 0\n" .. OFFSETOF,
  stdint = integers(),
  stdio = in_std "printf size_t",
  stdlib = in_std "abs free labs llabs malloc size_t"
    .. macros "RAND_MAX 2147483647; EXIT_SUCCESS 0; EXIT_FAILURE 1\n",
  string = in_std "memcpy memset size_t",
  time = in_std "clock clock_t",
}

local only_in_libcu = [[
algorithm array bit complex concepts functional initializer_list iterator limits numbers numeric optional ratio span
tuple type_traits utility variant
]]

-- From CUDA 13, libcu++ refuses an older C++. Before it made a header public, it had it under another name.
local FROM_LIBCU = [[
#pragma once
#undef CUDACOMPAT_FROM_LIBCU
#if __CUDACC_VER_MAJOR__ >= 11 && (__CUDACC_VER_MAJOR__ < 13 || __cplusplus >= 201703L)
#if __has_include(<cuda/std/NAME>)
#include <cuda/std/NAME>
#define CUDACOMPAT_FROM_LIBCU
#elif IS_CXX && __has_include(<cuda/std/__NAME_>)
#include <cuda/std/__NAME_>
#define CUDACOMPAT_FROM_LIBCU
#elif IS_CXX && __has_include(<cuda/std/detail/libcxx/include/NAME>)
#include <cuda/std/type_traits>
#include <cuda/std/detail/libcxx/include/NAME>
#define CUDACOMPAT_FROM_LIBCU
#endif
#endif
]]

-- C's headers do without this, as it makes each of math's functions ambiguous under `using namespace std`.
local OF_CXX = [[
#ifdef CUDACOMPAT_FROM_LIBCU
namespace std { using namespace ::cuda::std; }
#elif !IS_BUILT_IN
#error NVRTC takes <NAME> from CUDA's libcu++ (CCCL), and the one that goes with it lacks that, or is not installed
#endif
]]

local OF_COMPLEX = [[
namespace std {
template <class Z, class... More>
__device__ auto NAME(const Z &z, const More &...more) -> decltype(z.imag(), ::cuda::std::NAME(z, more...)) {
  return ::cuda::std::NAME(z, more...);
}
}
]]

-- stylua: ignore
local short_names = {
  { "unsigned char", "u_char", "u_int8_t" }, { "unsigned short", "ushort", "u_short", "u_int16_t" },
  { "unsigned", "uint", "u_int", "u_int32_t" }, { "unsigned long", "ulong", "u_long" },
  { "unsigned long long", "u_int64_t" }, { "ptrdiff_t", "ssize_t" },
}

---@return string
local function system_types()
  local lines = {}
  for _, row in ipairs(short_names) do
    for index = 2, #row do
      lines[#lines + 1] = ("#ifndef %s\ntypedef %s %s;\n#endif\n"):format(row[index], row[1], row[index])
    end
  end
  return table.concat(lines)
end

stand_ins.SYSTEM_TYPES = system_types()

local texts = {
  ["memory.h"] = "#include <cstring>\n",
  ["inttypes.h"] = "#include <cinttypes>\n",
  cinttypes = "#include <cstdint>\n" .. formats(),
  ["sys/types.h"] = "#include <cstdint>\n" .. stand_ins.SYSTEM_TYPES,
  -- The real one declares the driver's functions, which NVRTC refuses.
  ["cuda.h"] = macros "CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)\n",
}
texts["bits/stdc++.h"] = ("assert float limits math stdint stdio stdlib string "):gsub(
  "(%l+) ",
  "#include <c%1>\n"
)
for stem, text in pairs(of_c) do
  texts["c" .. stem] = FROM_LIBCU:gsub("NAME", "c" .. stem):gsub("IS_CXX", "0") .. text
  texts[stem .. ".h"] = ("#include <c%s>\n"):format(stem)
end
for name in only_in_libcu:gmatch "%S+" do
  local is_built_in = name == "initializer_list" and "1" or "0"
  texts[name] = (FROM_LIBCU .. OF_CXX):gsub("NAME", name):gsub("IS_CXX", "1"):gsub("IS_BUILT_IN", is_built_in)
end

-- What <cmath> puts in std hides libcu++'s functions of the same names.
local HIDDEN = "abs acos acosh asin asinh atan atanh cos cosh exp log log10 pow sin sinh sqrt tan tanh"
for name in HIDDEN:gmatch "%S+" do
  texts.complex = texts.complex .. OF_COMPLEX:gsub("NAME", name)
end

-- Device code can use nothing of these, but sources for nvcc often include them.
stand_ins.EMPTY = "namespace std {}\n"
local ONLY_FOR_HOSTS = [[
cctype cerrno cstdarg deque exception filesystem fstream future iomanip iostream list map memory mutex ostream
queue random set sstream stack stdexcept string string_view thread typeinfo unordered_map unordered_set vector
ctype.h cuda_profiler_api.h errno.h fcntl.h getopt.h malloc.h omp.h pthread.h signal.h stdarg.h sys/stat.h sys/time.h unistd.h
]]
for name in ONLY_FOR_HOSTS:gmatch "%S+" do
  texts[name] = stand_ins.EMPTY
end

-- Up to CUDA 12.4, libcu++ includes its own by this bare name.
texts.chrono = FROM_LIBCU:gsub("NAME", "chrono"):gsub("IS_CXX", "1") .. stand_ins.EMPTY

stand_ins.texts, stand_ins.MATH_ALONE = texts, "#pragma once\n" .. of_c.math

return stand_ins
