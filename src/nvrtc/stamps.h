/* Telling that a toolkit's headers are unchanged from their sizes and times, without reading them.
 */
#ifndef CUDACOMPAT_STAMPS_H
#define CUDACOMPAT_STAMPS_H

#include "base/text.h"

const char *stamp_of(struct arena *arena, const char *path);

/* One stamp for those paths, which have a line each. */
const char *libraries_stamp(struct arena *arena, const char *paths);

/* CUB alone reaches a thousand headers, and to look at each takes twenty times as long as the rest
   of a cache hit. So a stamp that held is believed for one more second. */
bool libraries_unchanged(struct arena *arena, const char *paths, const char *stamp);

#endif
