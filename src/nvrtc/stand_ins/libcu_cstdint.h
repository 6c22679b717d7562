/* In the place of <cuda/std/cstdint>, which under NVRTC has other types than under nvcc. The dot in a
   name makes NVRTC pass over the headers in memory. */
#pragma once
#if __has_include(<cuda/std/detail/libcxx/include/cstdint>)
#include <cuda/std/./cstdint> /* it takes its types from a prelude, which is replaced too */
#else
#include <cuda/std/climits>
#include <cuda/std/version>

#include <cudacompat/forget/integer_macros.h>

#include <cudacompat/renaming_macros.h>

#include <cuda/std/./cstdint>

#include <cudacompat/forget/renaming_macros.h>

#include <cudacompat/libcu_prelude.h>

#ifdef _CCCL_BEGIN_NAMESPACE_CUDA_STD
_CCCL_BEGIN_NAMESPACE_CUDA_STD CUDACOMPAT_USING_WIDE_INTEGERS _CCCL_END_NAMESPACE_CUDA_STD
#else
_LIBCUDACXX_BEGIN_NAMESPACE_STD CUDACOMPAT_USING_WIDE_INTEGERS _LIBCUDACXX_END_NAMESPACE_STD
#endif
#endif
