/* The order of work among streams. The streams that are made here are of the blocking kind, so they
   and the default stream wait for each other. A host's stream need not be, and gets events instead.
 */
#ifndef CUDACOMPAT_QUEUES_H
#define CUDACOMPAT_QUEUES_H

#include "driver/captures.h"

/* A set of queues has a bit for each. One bit stands for all that found no place in the context. */
#define DEFAULT_QUEUE ((uint64_t)1)
#define OTHER_QUEUES ((uint64_t)1 << MOST_QUEUES)
#define KNOWN_QUEUES (~OTHER_QUEUES)

struct queue {
  struct context *context;
  struct queue *next;
  cu_stream stream;
  uint64_t bit;
  bool is_foreign;
  cu_event last;         /* after our latest work on a foreign one, which its host may destroy */
  uint64_t default_work; /* the context's count when it last waited for the default stream */
};

/* One launch, copy or fill. `queue` is NULL for the default stream. */
struct work {
  struct context *context;
  struct queue *queue;
  uint64_t earlier; /* the queues that have used what it uses */
  bool is_shared;   /* another library has the address of what it uses */
  bool is_spoilt;   /* a visit has failed, and left its failure in the context */
  struct visitor *visits;
};

bool queue_create(struct queue *queue, int priority);
bool queue_adopt(struct queue *queue, cu_stream stream);
/* Waits for our work on it. */
void queue_close(struct queue *queue);

/* Makes that stream wait for our work on the queue. */
bool queue_precede(const struct queue *queue, cu_stream later);

static inline cu_stream stream_of(const struct work *work) {
  return work->queue ? work->queue->stream : NULL;
}

/* Notes that the work uses something, whose set of queues is `users`. */
static inline void work_uses(struct work *work, uint64_t *users) {
  const struct queue *queue = work->queue;
  work->earlier |= *users;
  if (queue && !queue->is_foreign && !work->context->is_capturing)
    *users &= ~DEFAULT_QUEUE; /* it comes after all of that */
  *users |= queue ? queue->bit : DEFAULT_QUEUE;
}

/* As ON_STREAM, on the work's stream. */
#define FOR_WORK(work, ...) ON_STREAM((work)->context, stream_of(work), __VA_ARGS__)

/* These stand around the driver's calls. */
bool work_begin(struct work *work);
bool work_end(struct work *work);

/* Waits until those queues have done what they hold now. */
bool queues_await(struct context *context, uint64_t queues);

/* Makes a stream of that context wait for the same, and returns at once. */
bool queues_precede(struct context *context, uint64_t queues, cu_stream later);

/* Records the context's marker at the end of that stream. */
bool queues_mark(struct context *context, cu_stream stream);

/* Makes the context's reaper wait for those queues. */
bool queues_precede_reaper(struct context *context, uint64_t queues);

void queues_stop(struct context *context);

#endif
