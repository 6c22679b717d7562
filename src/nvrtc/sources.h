/* The user's texts, as NVRTC can take them. */
#ifndef CUDACOMPAT_SOURCES_H
#define CUDACOMPAT_SOURCES_H

#include "nvrtc/compile.h"

/* NVRTC looks for a quoted include beside the text that has it, which for a text in memory is the
   current directory. So each such text gets a name in its own folder, or in one that cannot exist.
 */
#define NOWHERE "/proc/cudacompat/"

struct sources {
  const char *main, *name;
  struct list names, texts; /* of the headers in memory */
  struct list folders;      /* for NVRTC to search */
};

/* nvcc takes a header that has a byte order mark or CR line ends, and on Windows one of any name.
   NVRTC does not, so where there is one, all of the user's headers are given to it in memory. */
struct sources sources_of(struct arena *arena, const struct compile_request *request);

#endif
