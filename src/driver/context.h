/* A GPU's primary context. It is current only during a call, so the host's stays as it was. */
#ifndef CUDACOMPAT_CONTEXT_H
#define CUDACOMPAT_CONTEXT_H

#include "base/compiler.h"
#include "driver/api.h"

#include <stdint.h>

enum { KERNEL_NAME_SIZE = 96, MOST_QUEUES = 63, MOST_GPUS = 256 };

extern const char after_fork[];

struct failure {
  const char *code;
  char message[1024];
};

struct context {
  const struct driver *driver;
  cu_context handle; /* NULL unless it is retained */
  cu_device device;
  int index, major, minor;
  int max_threads, max_block[3], max_grid[3], max_shared;
  int multiprocessors, has_managed, has_cooperation, has_pools, has_clusters;
  unsigned generation;

  struct queue *queues[MOST_QUEUES]; /* queues.h describes these; the first place stays empty */
  uint64_t default_work;             /* counts what was put on the default stream */
  struct queue *all_queues;          /* also those that found no place */
  bool is_capturing, is_on_default;  /* captures.h describes these */
  cu_stream stream, stand_in;
  cu_stream reaper; /* memory is freed on it, once the work that uses it is done */
  cu_event marker;
  struct retired *retired;
  struct visitor *visitors; /* visits.h describes these */
  uint64_t visitors_queues;
  enum peer { PEER_UNASKED, PEER_OPEN, PEER_SHUT } peers[MOST_GPUS];

  cu_result result;          /* of the latest call */
  const void *last_launched; /* the kernel that has this name; it may be gone */
  char last_kernel[KERNEL_NAME_SIZE];
  struct failure failure; /* set by whatever returned false */
};

/* `context` is zeroed, and needs closing even if this fails. */
bool context_open(struct context *context, int index);
void context_close(struct context *context);

/* Sets the failure, and returns false. */
bool context_fail(struct context *context, const char *code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A caller has been told of the kernel that failed, so later failures are only its consequence. */
void context_note_report(void);

bool context_enter(struct context *context);
bool context_leave(struct context *context, const char *call, cu_result result);

/* Calls a driver function in the context, and says whether it worked. */
#define IN_CONTEXT(context, function, ...)                                                         \
  (context_enter(context) &&                                                                       \
   context_leave(context, #function, (context)->driver->function(__VA_ARGS__)))

#endif
