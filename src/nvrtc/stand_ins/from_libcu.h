/* Includes libcu++'s header of this name, if it has one. From CUDA 13, libcu++ refuses an older C++.
   Before it made a header of C++'s public, it had that under another name. */
#pragma once
#undef CUDACOMPAT_FROM_LIBCU
#if __CUDACC_VER_MAJOR__ >= 11 && (__CUDACC_VER_MAJOR__ < 13 || __cplusplus >= 201703L)
#if __has_include(<cuda/std/./HEADER>) /* the dot passes over our own stand-in for it */
#include <cuda/std/HEADER>
#define CUDACOMPAT_FROM_LIBCU
#elif IS_CXX && __has_include(<cuda/std/__HEADER_>)
#include <cuda/std/__HEADER_>
#define CUDACOMPAT_FROM_LIBCU
#elif IS_CXX && __has_include(<cuda/std/detail/libcxx/include/HEADER>)
#include <cuda/std/type_traits>

#include <cuda/std/detail/libcxx/include/HEADER>
#define CUDACOMPAT_FROM_LIBCU
#endif
#endif
