/* They put libcu++'s own typedefs out of the way. */
#define int64_t cudacompat_nvrtc_int64_t
#define uint64_t cudacompat_nvrtc_uint64_t
#define int_least64_t cudacompat_nvrtc_int_least64_t
#define uint_least64_t cudacompat_nvrtc_uint_least64_t
#define int_fast16_t cudacompat_nvrtc_int_fast16_t
#define uint_fast16_t cudacompat_nvrtc_uint_fast16_t
#define int_fast32_t cudacompat_nvrtc_int_fast32_t
#define uint_fast32_t cudacompat_nvrtc_uint_fast32_t
#define int_fast64_t cudacompat_nvrtc_int_fast64_t
#define uint_fast64_t cudacompat_nvrtc_uint_fast64_t
#define intptr_t cudacompat_nvrtc_intptr_t
#define uintptr_t cudacompat_nvrtc_uintptr_t
#define intmax_t cudacompat_nvrtc_intmax_t
#define uintmax_t cudacompat_nvrtc_uintmax_t
