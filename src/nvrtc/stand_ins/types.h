#include <cudacompat/stdint.h>
#include <cudacompat/system_types.h>
