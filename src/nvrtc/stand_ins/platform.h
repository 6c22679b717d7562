/* What the host's data model decides. A 64-bit type is long on Linux, and long long on Windows.
   CUDACOMPAT_LONG_LONG asks for the types that NVIDIA's headers have under NVRTC. */
#ifndef CUDACOMPAT_PLATFORM_H
#define CUDACOMPAT_PLATFORM_H

#ifdef __LP64__
#define CUDACOMPAT_LONG(wide, narrow) wide
#else
#define CUDACOMPAT_LONG(wide, narrow) narrow
#endif

#if defined(__LP64__) && !defined(CUDACOMPAT_LONG_LONG)
#define CUDACOMPAT_64(number) number##L
#define CUDACOMPAT_FAST(wide, narrow) wide
#else
#define CUDACOMPAT_64(number) number##LL
#define CUDACOMPAT_FAST(wide, narrow) narrow
#endif

#endif
