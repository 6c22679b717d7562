#include <cudacompat/host_macros.h>
#include <cudacompat/platform.h>
#include <cudacompat/stdlib_macros.h>

namespace std {
using ::abs; using ::free; using ::labs; using ::llabs; using ::malloc;
using ::size_t;
}
