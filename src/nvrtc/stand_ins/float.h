#ifdef CUDACOMPAT_FROM_LIBCU
#include <cudacompat/forget/float_macros.h>
#endif
#include <cudacompat/float_macros.h>
