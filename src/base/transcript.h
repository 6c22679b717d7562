/* The start and the end of a stream of any length, in fixed memory. */
#ifndef CUDACOMPAT_TRANSCRIPT_H
#define CUDACOMPAT_TRANSCRIPT_H

#include "base/text.h"

/* A build names its tools at the start, and fails near the end. */
enum { TRANSCRIPT_START = 1 << 20, TRANSCRIPT_END = 3 << 20 };

struct transcript {
  char start[TRANSCRIPT_START];
  char end[TRANSCRIPT_END]; /* a ring */
  size_t size;              /* of all that was added */
};

struct transcript *transcript_new(struct arena *arena);
void transcript_add(struct transcript *transcript, struct bytes bytes);

/* A line break stands in the place of what was dropped. */
struct bytes transcript_text(struct arena *arena, const struct transcript *transcript);

#endif
