-- The C++ that tells the types of kernels and globals, in the compile that makes them. PTX would tell
-- only their widths. Templates reduce a type to numbers, which are then read off a mangled name.
-- The probe stands before the user's source, out of reach of the user's macros.
local type_probe = {}

type_probe.FILE = "cudacompat's signature reader"

-- A type is four numbers: its kind, how many parts it has, its size and its alignment. Its parts follow.
-- stylua: ignore
type_probe.kinds = {
  [0] = "struct", "void", "bool", "char", "int", "uint", "float", "half", "bfloat16", "float8_e4m3", "float8_e5m2",
  "pointer", "array", "complex", "absent",
}

local MOST_FIELDS = 32

local TYPES = [[
template <unsigned long long...> struct $numbers { typedef $numbers type; };
template <class... A> struct $join : $numbers<> {};
template <class A> struct $join<A> : A {};
template <unsigned long long... A, unsigned long long... B, class... R>
struct $join<$numbers<A...>, $numbers<B...>, R...> : $join<$numbers<A..., B...>, R...> {};

#if __CUDACC_VER_MAJOR__ >= 10 && __cplusplus >= 201402L
template <class T> __device__ char $probe;
#else
template <class T> __global__ void $probe() {}
#endif

template <class T> __device__ T $some();
template <int K, int N, class T, class = $numbers<0>> struct $head : $numbers<K, 0, 1, 1> {};
template <int K, int N, class T>
struct $head<K, N, T, $numbers<0 * sizeof(T)>> : $numbers<K, N, sizeof(T), alignof(T)> {};
template <class T, bool Fields> struct $of;
template <int K, int N, class T, bool Fields, class... Parts>
struct $made : $join<typename $head<K, N, T>::type, typename $of<Parts, Fields>::type...> {};

template <class T, bool Fields, class = $numbers<0>> struct $struct : $head<@struct, 0, T> {};
template <class T, bool Fields, class = $numbers<0>> struct $class : $struct<T, Fields> {};
template <template <class> class C, class T, bool Fields>
struct $class<C<T>, Fields, $numbers<(sizeof(C<T>) != 2 * sizeof(T) || T(0.5) == 0) + 0 * sizeof($some<C<T>>().imag())>>
  : $made<@complex, 2, C<T>, false, T> {};
template <class T, bool Fields, bool = __is_enum(T)> struct $other : $class<T, Fields> {};
template <class T, bool Fields> struct $other<T, Fields, true> : $of<__underlying_type(T), false> {};
template <class T, bool Fields> struct $plain : $other<T, Fields> {};

template <class T> struct $item { typedef T type; };
template <class T, decltype(sizeof(0)) N> struct $item<T[N]> : $item<T> {};
template <class T> struct $item<T[]> : $item<T> {};
template <class T> struct $item<T &> : $item<T> {};
template <class T, bool F> struct $plain<T *, F> : $made<@pointer, 1, T *, false, typename $item<T>::type> {};
template <class R, class... A, bool F> struct $plain<R (*)(A...), F> : $head<@uint, 0, void *> {};
template <class T, bool F> struct $plain<T &, F> : $plain<T *, F> {};
template <class T, bool F> struct $plain<T *__restrict__, F> : $plain<T *, F> {};
template <class T, bool F> struct $bare : $plain<T, F> {};
template <class T, bool F> struct $bare<const T, F> : $plain<T, F> {};
template <class T, bool F> struct $bare<volatile T, F> : $plain<T, F> {};
template <class T, bool F> struct $bare<const volatile T, F> : $plain<T, F> {};
template <class T, bool F> struct $of : $bare<T, F> {};
template <class T, decltype(sizeof(0)) N, bool F> struct $of<T[N], F> : $made<@array, N, T[N], F, T> {};

#define $ONE(T, K) template <bool F> struct $plain<T, F> : $head<K, 0, T> {};
#define $VECTOR(V, N, T) template <bool F> struct $plain<V, F> : $made<@array, N, V, F, T> {};
#define $ALL(T, V, K) $ONE(T, K) $VECTOR(V##2, 2, T) $VECTOR(V##3, 3, T) $VECTOR(V##4, 4, T)
#if __CUDACC_VER_MAJOR__ >= 13
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1215, 1444
#define $WIDE(T, V, K) $ALL(T, V, K) $VECTOR(V##4_16a, 4, T) $VECTOR(V##4_32a, 4, T)
#else
#define $WIDE $ALL
#endif
$ONE(void, @void) $ONE(bool, @bool) $ONE(char, @char)
$ALL(signed char, char, @int) $ALL(short, short, @int) $ALL(int, int, @int) $ALL(float, float, @float)
$ALL(unsigned char, uchar, @uint) $ALL(unsigned short, ushort, @uint) $ALL(unsigned, uint, @uint)
$WIDE(long, long, @int) $WIDE(long long, longlong, @int) $WIDE(double, double, @float)
$WIDE(unsigned long, ulong, @uint) $WIDE(unsigned long long, ulonglong, @uint)
#if __CUDACC_VER_MAJOR__ >= 13
#pragma nv_diagnostic pop
#endif
template <> struct $plain<dim3, true> : $made<@struct, 3, dim3, true, unsigned, unsigned, unsigned> {};

enum $nothing {};
$ONE($nothing, @absent)
template <class... A> __device__ typename $join<typename $of<A, true>::type...>::type $kernel(void (*)(A...));
template <class T> using $variable = typename $of<typename $item<T>::type, false>::type;
]]

-- A struct has as many fields as it takes initialisers, and a structured binding gives their types.
local FIELDS = [[
#if __cplusplus >= 201703L
template <int N> struct $rank : $rank<N - 1> {};
template <> struct $rank<0> {};
template <class T, class... A> __device__ $made<@struct, sizeof...(A), T, true, A...> $parts(T &, A &...) {
  return {};
}
template <class T> __device__ $rank<0> $count($rank<0>);
template <class T> __device__ auto $fields(T &t, $rank<0>) { return $parts(t); }
%s
template <class T> struct $struct<T, true, $numbers<!__is_class(T)>>
  : decltype($fields($some<T &>(), $count<T>($rank<%d>()))) {};
#endif
]]

local WITH_COUNT = [[
template <class T, class = decltype(T{BRACES})> __device__ $rank<N> $count($rank<N>);
template <class T> __device__ auto $fields(T &t, $rank<N>) { auto &[NAMES] = t; return $parts(t, NAMES); }
]]

-- These exist only once the user has included their headers, and only then are the names CUDA's.
local NARROW = [[
#if defined(__CUDA_FP16_TYPES_EXIST__) && !defined(__half) && !defined(__half2)
$ONE(__half, @half) $VECTOR(__half2, 2, __half)
#endif
#if defined(__CUDA_BF16_TYPES_EXIST__) && !defined(__nv_bfloat16) && !defined(__nv_bfloat162)
$ONE(__nv_bfloat16, @bfloat16) $VECTOR(__nv_bfloat162, 2, __nv_bfloat16)
#endif
#ifdef __CUDA_FP8_TYPES_EXIST__
$ONE(__nv_fp8_e4m3, @float8_e4m3) $VECTOR(__nv_fp8x2_e4m3, 2, __nv_fp8_e4m3) $VECTOR(__nv_fp8x4_e4m3, 4, __nv_fp8_e4m3)
$ONE(__nv_fp8_e5m2, @float8_e5m2) $VECTOR(__nv_fp8x2_e5m2, 2, __nv_fp8_e5m2) $VECTOR(__nv_fp8x4_e5m2, 4, __nv_fp8_e5m2)
#endif
]]

---Names get a prefix, since a macro from a -D option does come before this code.
---@param code string
---@return string
local function finished(code)
  local numbers, prefixed = {}, {}
  for number, kind in pairs(type_probe.kinds) do
    numbers[kind] = tostring(number)
  end
  for name in ("A B C F K N R T V t Fields Parts type"):gmatch "%S+" do
    prefixed[name] = "$" .. name
  end
  code = code:gsub("@([%w_]+)", numbers):gsub("[%w_$]+", prefixed):gsub("%$", "cudacompat_")
  return ('#line 1 "%s"\n%s'):format(type_probe.FILE, code)
end

---@return string
local function fields_code()
  local overloads, names = {}, {}
  for count = 1, MOST_FIELDS + 1 do
    names[count] = "$" .. count
    overloads[count] = WITH_COUNT:gsub("%u+", {
      N = count,
      BRACES = ("{}, "):rep(count),
      NAMES = table.concat(names, ", "),
    })
  end
  return FIELDS:format(table.concat(overloads), MOST_FIELDS + 1)
end

local without_fields, with_fields, narrow = finished(TYPES), nil, finished(NARROW)

---@param reads_fields boolean which some structs make an error of: one with a bit-field, or a base
---@return string
function type_probe.before(reads_fields)
  with_fields = with_fields or reads_fields and without_fields .. finished(fields_code()) or nil
  return reads_fields and with_fields or without_fields
end

---@param guesses string[] names that may be those of globals, or may be declared nowhere
---@return string
function type_probe.after(guesses)
  local declarations = {}
  for index, name in ipairs(guesses) do
    declarations[index] = ("namespace cudacompat_guess { extern __device__ cudacompat_nothing %s[]; }\n"):format(
      name
    )
  end
  -- "::name" looks in that namespace only if the user has no such name.
  return narrow .. table.concat(declarations) .. (guesses[1] and "using namespace cudacompat_guess;\n" or "")
end

---The expression whose symbol describes a kernel.
---@param name string such as "reduce<float>"
---@return string
function type_probe.of_kernel(name)
  return ("&cudacompat_probe<decltype(cudacompat_kernel(%s))>"):format(name)
end

---The same for a variable, or for an item of one that is an array.
---@param name string
---@return string
function type_probe.of_variable(name)
  return ("&cudacompat_probe<cudacompat_variable<decltype((::%s))>>"):format(name)
end

return type_probe
