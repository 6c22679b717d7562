/* The bytes of a cache entry: a digest of the rest, then fields that each start with their size. */
#ifndef CUDACOMPAT_ENTRY_H
#define CUDACOMPAT_ENTRY_H

#include "nvrtc/includes.h"

/* It is part of the key, so entries of another format are never met, and age out. It also has to
   change with what the notes say. */
#define ENTRY_FORMAT "cudacompat-cache 5"

struct entry {
  const char *key;
  struct compiled compiled;
  struct includes includes;
};

struct bytes entry_write(struct arena *arena, const struct entry *entry);

/* The entry points into `bytes`. Returns false if they are damaged. */
bool entry_read(struct arena *arena, struct bytes bytes, struct entry *entry);

#endif
