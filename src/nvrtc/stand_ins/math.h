#pragma once
#include <cudacompat/math_macros.h>

/* Before CUDA 12.5, libcu++'s INFINITY and NAN are no constant expressions. Before 12.4, NAN cannot be
   one, and works only at run time. */
#undef INFINITY
#undef NAN
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
#define INFINITY (__builtin_bit_cast(decltype(0.f), 0x7f800000))
#define NAN (__builtin_bit_cast(decltype(0.f), 0x7fc00000))
#else
#define INFINITY (1.f / 0.f)
#define NAN (__int_as_float(0x7fc00000))
#endif
#undef HUGE_VALF
#undef HUGE_VAL
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)

/* nvcc's pow takes any two numbers, where NVRTC finds the call ambiguous. The pack makes this pow give
   way to libcu++'s. */
template <bool> struct cudacompat_real {};
template <> struct cudacompat_real<true> { typedef double cudacompat_type; };
template <class Base, class Power, class... None>
__device__ typename cudacompat_real<!__is_class(Base) && !__is_class(Power)>::cudacompat_type
pow(Base base, Power power, None... none) { return pow((double)base, (double)power, none...); }

namespace std {
using ::abs; using ::acos; using ::acosh; using ::asin; using ::asinh;
using ::atan; using ::atan2; using ::atanh; using ::cbrt; using ::ceil;
using ::copysign; using ::cos; using ::cosh; using ::erf; using ::erfc;
using ::exp; using ::exp2; using ::expm1; using ::fabs; using ::fdim;
using ::floor; using ::fma; using ::fmax; using ::fmin; using ::fmod;
using ::frexp; using ::hypot; using ::ilogb; using ::isfinite; using ::isinf;
using ::isnan; using ::ldexp; using ::lgamma; using ::llrint; using ::llround;
using ::log; using ::log10; using ::log1p; using ::log2; using ::logb;
using ::lrint; using ::lround; using ::modf; using ::nearbyint; using ::nextafter;
using ::pow; using ::remainder; using ::remquo; using ::rint; using ::round;
using ::scalbn; using ::signbit; using ::sin; using ::sinh; using ::sqrt;
using ::tan; using ::tanh; using ::tgamma; using ::trunc; using ::cosf;
using ::expf; using ::fabsf; using ::floorf; using ::fmaxf; using ::fminf;
using ::logf; using ::powf; using ::sinf; using ::sqrtf; using ::tanhf;
}
