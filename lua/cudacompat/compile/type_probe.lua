-- The C++ that tells the types of kernels and globals, in the compile that makes them. PTX would tell
-- only their widths. Templates reduce a type to numbers, which are then read off a mangled name.
-- Late is always 0, and keeps the compiler from working out a type that nobody asks about.
-- A struct's fields are left to the debug information, which takes a second compile.
-- The probe stands before the user's source, out of reach of the user's macros.
local type_probe = {}

type_probe.FILE = "cudacompat's signature reader"

-- A type is four numbers: its kind, how many parts it has, its size and its alignment. Its parts follow.
-- stylua: ignore
type_probe.kinds = {
  [0] = "struct", "void", "bool", "char", "int", "uint", "float", "half", "bfloat16", "float8_e4m3", "float8_e5m2",
  "pointer", "array", "complex", "absent",
}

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
template <class T> struct $of;
template <int K, int N, class T, class... Parts>
struct $made : $join<typename $head<K, N, T>::type, typename $of<Parts>::type...> {};

template <class T, class = $numbers<0>> struct $class : $head<@struct, 0, T> {};
template <template <class> class C, class T>
struct $class<C<T>, $numbers<(sizeof(C<T>) != 2 * sizeof(T) || T(0.5) == 0) + 0 * sizeof($some<C<T>>().imag())>>
  : $made<@complex, 2, C<T>, T> {};
template <class T, bool = __is_enum(T)> struct $other : $class<T> {};
template <class T> struct $other<T, true> : $of<__underlying_type(T)> {};
template <class T, int Late = 0> struct $plain : $other<T> {};

template <class T> struct $item { typedef T type; };
template <class T, decltype(sizeof(0)) N> struct $item<T[N]> : $item<T> {};
template <class T> struct $item<T[]> : $item<T> {};
template <class T> struct $item<T &> : $item<T> {};
template <class T> struct $plain<T *> : $made<@pointer, 1, T *, typename $item<T>::type> {};
template <class R, class... A> struct $plain<R (*)(A...)> : $head<@uint, 0, void *> {};
template <class T> struct $plain<T &> : $plain<T *> {};
template <class T> struct $plain<T *__restrict__> : $plain<T *> {};
template <class T> struct $bare : $plain<T> {};
template <class T> struct $bare<const T> : $plain<T> {};
template <class T> struct $bare<volatile T> : $plain<T> {};
template <class T> struct $bare<const volatile T> : $plain<T> {};
template <class T> struct $of : $bare<T> {};
template <class T, decltype(sizeof(0)) N> struct $of<T[N]> : $made<@array, N, T[N], T> {};

#define $ONE(T, K) template <int Late> struct $plain<T, Late> : $head<K, Late, T> {};
#define $VECTOR(V, N, T) template <int Late> struct $plain<V, Late> : $made<@array, N + Late, V, T> {};
#define $ALL(T, V, K) $ONE(T, K) $VECTOR(V##2, 2, T) $VECTOR(V##3, 3, T) $VECTOR(V##4, 4, T)
#if __CUDACC_VER_MAJOR__ >= 13
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1215, 1444
#define $WIDE(T, V, K) $ALL(T, V, K) $VECTOR(V##4_16a, 4, T) $VECTOR(V##4_32a, 4, T)
#else
#define $WIDE $ALL
#endif
template <> struct $plain<void> : $numbers<@void, 0, 1, 1> {};
$ONE(bool, @bool) $ONE(char, @char)
$ALL(signed char, char, @int) $ALL(short, short, @int) $ALL(int, int, @int) $ALL(float, float, @float)
$ALL(unsigned char, uchar, @uint) $ALL(unsigned short, ushort, @uint) $ALL(unsigned, uint, @uint)
$WIDE(long, long, @int) $WIDE(long long, longlong, @int) $WIDE(double, double, @float)
$WIDE(unsigned long, ulong, @uint) $WIDE(unsigned long long, ulonglong, @uint)
#if __CUDACC_VER_MAJOR__ >= 13
#pragma nv_diagnostic pop
#endif

enum $nothing {};
$ONE($nothing, @absent)
template <class... A> __device__ typename $join<typename $of<A>::type...>::type $kernel(void (*)(A...), int = 0);
#define $GUESS(N, K) template <class T> __device__ auto N(T t, int) -> decltype($kernel(::K, t)); \
  template <class T> __device__ $of<$nothing>::type N(T, long);
template <class T> using $variable = typename $of<typename $item<T>::type>::type;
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
  for name in ("A B C K N R T V t Late Parts type"):gmatch "%S+" do
    prefixed[name] = "$" .. name
  end
  code = code:gsub("@([%w_]+)", numbers):gsub("[%w_$]+", prefixed):gsub("%$", "cudacompat_")
  return ('#line 1 "%s"\n%s'):format(type_probe.FILE, code)
end

type_probe.BEFORE = finished(TYPES)

local narrow = finished(NARROW)

---Code that makes it no error to ask about names that may be declared nowhere, or be those of templates or overloads.
---@param variables string[]
---@param kernels string[]
---@return string
function type_probe.after(variables, kernels)
  local stand_ins, guesses = {}, {}
  for index, name in ipairs(variables) do
    stand_ins[index] = ("extern __device__ cudacompat_nothing %s[];\n"):format(name)
  end
  for index, name in ipairs(kernels) do
    stand_ins[#stand_ins + 1] = ("__device__ int %s(cudacompat_nothing);\n"):format(name)
    guesses[index] = ("cudacompat_GUESS(cudacompat_guess_%d, %s)\n"):format(index, name)
  end
  -- "::name" looks in that namespace only if the user has no such name.
  local scope = "namespace cudacompat_guess {\n%s}\nusing namespace cudacompat_guess;\n"
  return narrow .. (stand_ins[1] and scope:format(table.concat(stand_ins)) or "") .. table.concat(guesses)
end

---@param index integer among the kernels that `after` was given
---@return string
function type_probe.of_guessed_kernel(index)
  return ("&cudacompat_probe<decltype(cudacompat_guess_%d(0, 0))>"):format(index)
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
