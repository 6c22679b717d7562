#include <cudacompat/stdio_macros.h>

namespace std {
using ::printf; using ::size_t;
}
