/* The process's few locks. None is held while another is taken, or while memory may run out. */
#ifndef CUDACOMPAT_LOCKS_H
#define CUDACOMPAT_LOCKS_H

#include <stdbool.h>

enum lock { LOCK_DRIVER, LOCK_BUILTINS, LOCK_CACHE, LOCK_OLD_NVRTC };

void lock_take(enum lock lock);
void lock_release(enum lock lock);

/* The lock on which GPUs are being captured. Any number of threads may hold it to read, and may
   take one of the others meanwhile. */
void captures_lock(bool to_change);
void captures_unlock(bool to_change);

#endif
