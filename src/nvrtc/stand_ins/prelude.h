/* nvcc includes some of C's headers in every program. */
#include <cudacompat/system_types.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#define register
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef CUDACOMPAT_FAST(long, long long) int64_t;
