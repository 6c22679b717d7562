#include <cudacompat/host_macros.h>
#include <cudacompat/platform.h>
