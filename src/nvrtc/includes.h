/* Which files a compile could read. NVRTC cannot say, so every #include is followed, whatever #if
   it is under, into every folder that might supply it. */
#ifndef CUDACOMPAT_INCLUDES_H
#define CUDACOMPAT_INCLUDES_H

#include "nvrtc/compile.h"

struct includes {
  /* These two lists have paths, each followed by its state. */
  struct list contents; /* the user's files, and other libraries' inside a toolkit */
  struct list stamps;   /* the toolkit's own, such as cuda_fp16.h */
  /* The many files of CUB, libcu++ and the like, a line for each, and one stamp for them all. */
  const char *libraries, *libraries_stamp;
};

/* Returns false if the output depends on more than these files. */
bool includes_find(struct arena *arena, const struct compile_request *request,
                   struct includes *found);

/* Adds the files that a compiler says it read, where they are not there yet. */
void includes_add(struct arena *arena, struct includes *includes, struct list paths);

/* Whether each of those paths still has its state. */
bool includes_unchanged(struct arena *arena, const struct includes *includes);

#endif
