/* Compiled code on disk. Whatever goes wrong with it, the result is a miss. */
#ifndef CUDACOMPAT_CACHE_H
#define CUDACOMPAT_CACHE_H

#include "nvrtc/entry.h"

#include <stdint.h>

struct cache {
  const char *folder; /* absolute */
  uint64_t limit;     /* bytes */
};

struct cache_usage {
  uint64_t entries, bytes;
};

/* Fills the entry that has a key, unless it is absent or a file that it was made from has changed.
 */
bool cache_fetch(struct arena *arena, struct cache cache, struct entry *entry);
void cache_store(struct arena *arena, struct cache cache, const struct entry *entry);

/* Removes the entries that were used longest ago until the limit is met. Returns what is left. */
struct cache_usage cache_trim(struct arena *arena, struct cache cache);

#endif
