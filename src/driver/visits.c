#include "driver/visits.h"

#include <stdlib.h>

struct visitor {
  struct queue queue;
  int gpu;
  cu_event ready;               /* after all that a visit has to wait for */
  struct visitor *next;         /* of the same home */
  struct visitor *next_visited; /* by the same work */
};

static void dismiss(struct visitor *visitor) {
  struct context *home = visitor->queue.context;
  queue_close(&visitor->queue);
  if (visitor->queue.stream)
    (void)IN_CONTEXT(home, cuStreamDestroy_v2, visitor->queue.stream);
  if (visitor->ready)
    (void)IN_CONTEXT(home, cuEventDestroy_v2, visitor->ready);
  free(visitor);
}

static struct visitor *admit(struct context *home, int gpu) {
  cu_stream stream = NULL;
  struct visitor *visitor = malloc(sizeof *visitor);
  bool worked = visitor
                    ? IN_CONTEXT(home, cuStreamCreateWithPriority, &stream, STREAM_NON_BLOCKING, 0)
                    : context_fail(home, "out-of-memory", "the host is out of memory");
  if (!worked || !visitor) {
    free(visitor);
    return NULL;
  }
  *visitor = (struct visitor){.queue = {.context = home}, .gpu = gpu, .next = home->visitors};
  if (!queue_adopt(&visitor->queue, stream) ||
      !IN_CONTEXT(home, cuEventCreate, &visitor->ready, EVENT_UNTIMED)) {
    struct failure failure = home->failure;
    dismiss(visitor);
    home->failure = failure;
    return NULL;
  }
  home->visitors = visitor;
  home->visitors_queues |= visitor->queue.bit;
  return visitor;
}

/* The visitor's queue takes the place of the other users. */
static bool take_over(struct visitor *visitor, uint64_t *users) {
  const struct queue *queue = &visitor->queue;
  struct context *home = queue->context;
  uint64_t others = *users & ~(queue->bit & KNOWN_QUEUES);
  if (others && !(queues_precede(home, others, queue->stream) &&
                  IN_CONTEXT(home, cuEventRecord, visitor->ready, queue->stream) &&
                  IN_CONTEXT(home, cuEventRecord, queue->last, queue->stream)))
    return false;
  *users = queue->bit;
  return true;
}

static bool fail_as(struct context *context, const struct context *home) {
  context->failure = home->failure;
  context->result = home->result;
  return false;
}

static bool visit(struct work *work, struct context *home, uint64_t *users) {
  struct context *context = work->context;
  if (context->is_capturing || home->is_capturing)
    return context_fail(context, "capture-failed",
                        "while a stream is being captured, GPU %d cannot use a buffer of GPU %d",
                        context->index, home->index);
  struct visitor *visitor = home->visitors, *visited = work->visits;
  while (visitor && visitor->gpu != context->index)
    visitor = visitor->next;
  visitor = visitor ? visitor : admit(home, context->index);
  if (!visitor || !take_over(visitor, users))
    return fail_as(context, home);
  while (visited && visited != visitor)
    visited = visited->next_visited;
  if (!visited) {
    visitor->next_visited = work->visits;
    work->visits = visitor;
  }
  /* The visitor's own streams overlap as ever, and its default stream comes after them all. */
  return FOR_WORK(work, cuStreamWaitEvent, context->stream,
                  work->queue ? visitor->ready : visitor->queue.last, 0);
}

SELDOM_CALLED void work_visits(struct work *work, struct context *home, uint64_t *users) {
  work->is_spoilt = work->is_spoilt || !visit(work, home, users);
}

SELDOM_CALLED bool visits_end(const struct work *work) {
  struct context *context = work->context;
  if (!queues_mark(context, stream_of(work)))
    return false;
  for (const struct visitor *visitor = work->visits; visitor; visitor = visitor->next_visited) {
    const struct queue *queue = &visitor->queue;
    if (!IN_CONTEXT(queue->context, cuStreamWaitEvent, queue->stream, context->marker, 0) ||
        !IN_CONTEXT(queue->context, cuEventRecord, queue->last, queue->stream))
      return fail_as(context, queue->context);
  }
  return true;
}

SELDOM_CALLED bool visits_precede(const struct work *work) {
  for (const struct visitor *visitor = work->context->visitors; visitor; visitor = visitor->next)
    if (work->earlier & visitor->queue.bit && !queue_precede(&visitor->queue, stream_of(work)))
      return false;
  return true;
}

void visits_stop(struct context *home) {
  while (home->visitors) {
    struct visitor *visitor = home->visitors;
    home->visitors = visitor->next;
    dismiss(visitor);
  }
}

/* Peer access leaves out a pool's memory, which has a setting of its own. */
static bool open_peer(struct context *context, struct context *home) {
  struct pool_access access = {LOCATION_DEVICE, context->device, ACCESS_READ_WRITE};
  cu_pool pool = NULL;
  int can = 0;
  return IN_CONTEXT(context, cuDeviceCanAccessPeer, &can, context->device, home->device) && can &&
         (IN_CONTEXT(context, cuCtxEnablePeerAccess, home->handle, 0) ||
          context->result == CU_PEER_ALREADY) &&
         (!home->has_pools ||
          (IN_CONTEXT(home, cuDeviceGetMemPool, &pool, home->device) &&
           IN_CONTEXT(home, cuMemPoolSetAccess, pool, (const void *)&access, 1)));
}

SELDOM_CALLED bool context_reaches(struct context *context, struct context *home) {
  enum peer *peer = &context->peers[home->index];
  if (*peer == PEER_UNASKED && context != home)
    *peer = open_peer(context, home) ? PEER_OPEN : PEER_SHUT;
  return context == home || *peer == PEER_OPEN;
}
