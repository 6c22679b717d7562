/* The GPU code of a file, as units. A unit is one source file's kernels, once for each target; the
   driver picks among its entries. Units with the same entries are counted together. */
#ifndef CUDACOMPAT_UNITS_H
#define CUDACOMPAT_UNITS_H

#include "arch/architectures.h"
#include "platform/files.h"

enum { MOST_ENTRIES = 64, MOST_UNITS = 4096 };

enum place {
  PLACE_CODE,        /* where the runtime registers it */
  PLACE_RELOCATABLE, /* input for the device linker */
  PLACE_ELSEWHERE,   /* among the data, where only the program knows what it is for */
  PLACE_COUNT,
};

struct unit {
  size_t count, size;
  bool opaque; /* it also has an entry that is not understood */
  struct unit_entry {
    struct target target;
    unsigned isa; /* of PTX: 8.4 is 84 */
  } entries[MOST_ENTRIES];
};

struct contents {
  struct arena *arena;
  const struct file *file;
  bool is_uncharted;    /* an ELF file has no section table, which would say where its code is */
  bool has_unread_part; /* in a format that is not known here */
  bool searching;       /* for PLACE_ELSEWHERE, in all but the sections that hold the other two */
  struct list units[PLACE_COUNT];
  unsigned cuda_major; /* the least that its cubins need, or 0 */
  const char *problem; /* the end of a sentence about the file */
  uint64_t reads_left; /* headers that point at each other could make the work quadratic */
  struct {             /* a fatbin's header and its first entry's then take one system call */
    uint64_t offset;
    size_t size;
    char bytes[128];
  } ahead;
};

/* Whether all `size` bytes at `offset` lie in the span and were read. */
bool contents_read(struct contents *contents, struct span span, uint64_t offset, void *to,
                   size_t size);
void contents_add(struct contents *contents, enum place place, const struct unit *unit);
/* Keeps the first problem. Returns false. */
bool contents_fail(struct contents *contents, const char *problem);

void unit_add(struct unit *unit, struct target target, unsigned isa);

#endif
