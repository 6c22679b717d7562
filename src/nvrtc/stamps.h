/* Telling that a toolkit's headers are unchanged from their sizes and times, without reading them.
 */
#ifndef CUDACOMPAT_STAMPS_H
#define CUDACOMPAT_STAMPS_H

#include "base/text.h"

const char *stamp_of(struct arena *arena, const char *path);

/* One stamp for every file under those paths. */
const char *libraries_stamp(struct arena *arena, struct list libraries);

/* CUB alone reaches a thousand headers, and to look at each takes fifty times as long as the rest
   of a cache hit. So a stamp that held is believed for one more second. */
bool libraries_unchanged(struct arena *arena, struct list libraries, const char *stamp);

#endif
