#pragma once
#include <cudacompat/platform.h>

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef CUDACOMPAT_FAST(long, long long) int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned CUDACOMPAT_FAST(long, long long) uint64_t;

typedef int8_t int_least8_t, int_fast8_t;
typedef int16_t int_least16_t;
typedef int32_t int_least32_t;
typedef int64_t int_least64_t, int_fast64_t, intptr_t, intmax_t;
typedef uint8_t uint_least8_t, uint_fast8_t;
typedef uint16_t uint_least16_t;
typedef uint32_t uint_least32_t;
typedef uint64_t uint_least64_t, uint_fast64_t, uintptr_t, uintmax_t;

#ifdef CUDACOMPAT_LONG_LONG
typedef int16_t int_fast16_t;
typedef uint16_t uint_fast16_t;
#else
typedef CUDACOMPAT_LONG(long, int) int_fast16_t;
typedef unsigned CUDACOMPAT_LONG(long, int) uint_fast16_t;
#endif
typedef CUDACOMPAT_FAST(long, int) int_fast32_t;
typedef unsigned CUDACOMPAT_FAST(long, int) uint_fast32_t;

/* The types on which libcu++ under NVRTC differs from the host. */
#define CUDACOMPAT_USING_WIDE_INTEGERS \
  using ::int64_t; using ::uint64_t; using ::int_least64_t; using ::uint_least64_t; \
  using ::int_fast16_t; using ::uint_fast16_t; using ::int_fast32_t; using ::uint_fast32_t; \
  using ::int_fast64_t; using ::uint_fast64_t; using ::intptr_t; using ::uintptr_t; \
  using ::intmax_t; using ::uintmax_t;
