#include <cudacompat/integer_types.h>

#include <cudacompat/forget/integer_macros.h>

#include <cudacompat/integer_macros.h>
