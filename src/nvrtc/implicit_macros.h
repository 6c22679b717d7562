/* nvcc defines macros such as BYTE_ORDER and INT_MAX in every program. NVRTC does not, and an #if
   takes an unknown name for 0 without a word. Source that is written for NVRTC may use those names
   for something else, so each is defined only where a condition can depend on it. */
#ifndef CUDACOMPAT_IMPLICIT_MACROS_H
#define CUDACOMPAT_IMPLICIT_MACROS_H

#include "base/text.h"

/* `macros` starts with what its values need, and goes on from this line with a #define for each. */
#define IMPLICIT_MACROS_MARK "\n/* implicit */"

/* The text that defines those of `macros` that the conditions in `texts` name. */
const char *implicit_macros_for(struct arena *arena, const char *macros, struct list texts);

#endif
