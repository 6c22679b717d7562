/* Memory that a GPU can use, and transfers. The caller has noted what each work uses. */
#ifndef CUDACOMPAT_MEMORY_H
#define CUDACOMPAT_MEMORY_H

#include "driver/queues.h"

enum memory_kind { MEMORY_DEVICE, MEMORY_PINNED, MEMORY_MANAGED };

struct memory {
  struct context *context;
  cu_address address; /* 0 where an allocation is empty */
  size_t bytes;
  enum memory_kind kind;
};

/* Takes the context, size and kind from `memory`. It is work on the default stream. */
bool memory_allocate(struct memory *memory);

/* Frees the memory after the work on the queues in `users`; or, if shared with another library,
   after all the GPU's work. The call waits only for shared memory, or on a driver with no other
   way. */
void memory_free(struct memory memory, uint64_t users, bool is_shared);

/* Frees what could not be freed when it was closed, if its work is done. */
void memory_reclaim(struct context *context, bool waits);
void memory_stop(struct context *context);

/* Whether all of it is allocated, and on the context's GPU. */
bool memory_check_foreign(struct memory memory);

/* The host's bytes are done with when these return. */
bool memory_write(struct work *work, struct memory to, const void *from);
bool memory_read(struct work *work, struct memory from, void *to);

bool memory_fill(struct work *work, struct memory to, const void *element, size_t size);

/* `to` and `from` have one size and do not overlap. If either is a GPU's own memory, the work is on
 * such a GPU. */
bool memory_copy(struct work *work, struct memory to, struct memory from);

#endif
