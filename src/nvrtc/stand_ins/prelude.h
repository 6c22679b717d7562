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

/* Macros, since a later NVRTC may declare these two itself. */
__device__ inline void cudacompat_await_grids() {
  asm volatile("griddepcontrol.wait;" ::: "memory");
}
__device__ inline void cudacompat_launch_dependents() {
  asm volatile("griddepcontrol.launch_dependents;");
}
#define cudaGridDependencySynchronize cudacompat_await_grids
#define cudaTriggerProgrammaticLaunchCompletion cudacompat_launch_dependents
