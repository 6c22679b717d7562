#pragma once
#include <cudacompat/endian.h>

/* A source may have made a macro of any of these. */
#ifndef u_char
typedef unsigned char u_char;
#endif
#ifndef u_int8_t
typedef unsigned char u_int8_t;
#endif
#ifndef ushort
typedef unsigned short ushort;
#endif
#ifndef u_short
typedef unsigned short u_short;
#endif
#ifndef u_int16_t
typedef unsigned short u_int16_t;
#endif
#ifndef uint
typedef unsigned uint;
#endif
#ifndef u_int
typedef unsigned u_int;
#endif
#ifndef u_int32_t
typedef unsigned u_int32_t;
#endif
#ifndef ulong
typedef unsigned long ulong;
#endif
#ifndef u_long
typedef unsigned long u_long;
#endif
#ifndef u_int64_t
typedef unsigned CUDACOMPAT_FAST(long, long long) u_int64_t;
#endif
#ifndef ssize_t
typedef ptrdiff_t ssize_t;
#endif
