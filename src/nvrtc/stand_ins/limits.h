#include <cudacompat/limit_macros.h>
#include <cudacompat/platform.h>
