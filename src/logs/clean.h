/* Makes a log plain ASCII lines, however it was captured. */
#ifndef CUDACOMPAT_CLEAN_H
#define CUDACOMPAT_CLEAN_H

#include "base/text.h"

struct cleaned {
  struct bytes text;
  struct bytes rest; /* the end of the input, which has to come again before the next piece */
};

/* Drops secrets, colour codes, timestamps, CI's line prefixes and control characters, and writes
   "?" for what is not ASCII. Zero bytes go too, which makes UTF-16 readable. `previous` is the last
   byte of the text so far. */
struct cleaned log_clean(struct arena *arena, struct bytes piece, char previous, bool is_last);

#endif
