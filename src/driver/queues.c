#include "driver/queues.h"

#include "driver/visits.h"

static void take_place(struct queue *queue) {
  struct queue **places = queue->context->queues;
  unsigned place = 1;
  while (place < MOST_QUEUES && places[place])
    place++;
  if (place < MOST_QUEUES)
    places[place] = queue;
  queue->bit = (uint64_t)1 << place;
  queue->next = queue->context->all_queues;
  queue->context->all_queues = queue;
}

bool queue_create(struct queue *queue, int priority) {
  take_place(queue);
  return IN_CONTEXT(queue->context, cuStreamCreateWithPriority, &queue->stream, 0, priority);
}

bool queue_adopt(struct queue *queue, cu_stream stream) {
  struct context *context = queue->context;
  cu_context owner = context->handle;
  queue->is_foreign = true;
  queue->stream = stream;
  take_place(queue);
  if (context->driver->cuStreamGetCtx && !IN_CONTEXT(context, cuStreamGetCtx, stream, &owner))
    return false;
  if (owner != context->handle)
    return context_fail(context, "bad-input", "that stream is not of the primary context of GPU %d",
                        context->index);
  return IN_CONTEXT(context, cuEventCreate, &queue->last, EVENT_UNTIMED);
}

void queue_close(struct queue *queue) {
  struct context *context = queue->context;
  if (queue->last) {
    (void)IN_CONTEXT(context, cuEventSynchronize, queue->last);
    (void)IN_CONTEXT(context, cuEventDestroy_v2, queue->last);
  } else if (queue->stream && !queue->is_foreign) {
    (void)IN_CONTEXT(context, cuStreamSynchronize, queue->stream);
    (void)IN_CONTEXT(context, cuStreamDestroy_v2, queue->stream);
  }
  for (unsigned place = 1; place < MOST_QUEUES; place++)
    if (context->queues[place] == queue)
      context->queues[place] = NULL;
  struct queue **link = &context->all_queues;
  while (*link != queue)
    link = &(*link)->next;
  *link = queue->next;
}

bool queues_mark(struct context *context, cu_stream stream) {
  return (context->marker || IN_CONTEXT(context, cuEventCreate, &context->marker, EVENT_UNTIMED)) &&
         ON_STREAM(context, stream, cuEventRecord, context->marker, context->stream);
}

static bool follow(struct context *context, cu_stream later, cu_stream earlier) {
  return queues_mark(context, earlier) &&
         ON_STREAM(context, later, cuStreamWaitEvent, context->stream, context->marker, 0);
}

bool queue_precede(const struct queue *queue, cu_stream later) {
  struct context *context = queue->context;
  return queue->is_foreign
             ? ON_STREAM(context, later, cuStreamWaitEvent, context->stream, queue->last, 0)
             : follow(context, later, queue->stream);
}

/* The next queue of a set, from `place` on; or NULL. */
static const struct queue *next_queue(const struct context *context, uint64_t queues,
                                      unsigned *place) {
  for (queues &= KNOWN_QUEUES; queues >> ++*place;)
    if (queues >> *place & 1 && context->queues[*place])
      return context->queues[*place];
  return NULL;
}

static bool begin_on_default(struct context *context, uint64_t earlier) {
  if (context->is_capturing)
    return capture_refuse_default(context);
  context->default_work++;
  bool worked = !(earlier & OTHER_QUEUES) || context_synchronize(context, NULL);
  const struct queue *queue;
  for (unsigned place = 0; worked && (queue = next_queue(context, earlier, &place));)
    worked = !queue->is_foreign || queue_precede(queue, NULL);
  return worked;
}

bool work_begin(struct work *work) {
  struct context *context = work->context;
  struct queue *queue = work->queue;
  if (work->is_spoilt)
    return false;
  if (!queue)
    return begin_on_default(context, work->earlier);
  if (work->earlier & context->visitors_queues && !context->is_capturing && !visits_precede(work))
    return false;
  if (!queue->is_foreign || context->is_capturing || queue->default_work == context->default_work)
    return true;
  queue->default_work = context->default_work;
  return follow(context, queue->stream, NULL);
}

bool work_end(struct work *work) {
  const struct queue *queue = work->queue;
  if (work->visits && !visits_end(work))
    return false;
  return !queue || !queue->is_foreign || work->context->is_capturing ||
         FOR_WORK(work, cuEventRecord, queue->last, work->context->stream);
}

bool queues_await(struct context *context, uint64_t queues) {
  if (queues & OTHER_QUEUES || context->is_capturing)
    return context_synchronize(context, NULL);
  bool worked =
      !(queues & DEFAULT_QUEUE) || ON_STREAM(context, NULL, cuStreamSynchronize, context->stream);
  const struct queue *queue;
  for (unsigned place = 0; worked && (queue = next_queue(context, queues, &place));)
    worked = queue->is_foreign ? IN_CONTEXT(context, cuEventSynchronize, queue->last)
                               : IN_CONTEXT(context, cuStreamSynchronize, queue->stream);
  return worked;
}

bool queues_precede(struct context *context, uint64_t queues, cu_stream later) {
  bool worked = !(queues & OTHER_QUEUES) || context_synchronize(context, NULL);
  bool needs_default = queues & DEFAULT_QUEUE;
  const struct queue *queue;
  for (unsigned place = 0; worked && (queue = next_queue(context, queues, &place));) {
    needs_default &= queue->is_foreign;
    worked = queue_precede(queue, later);
  }
  /* A mark on the default stream holds up all other streams, so an implied mark is left out.
   */
  return worked && (!needs_default || follow(context, later, NULL));
}

bool queues_precede_reaper(struct context *context, uint64_t queues) {
  return (context->reaper || IN_CONTEXT(context, cuStreamCreateWithPriority, &context->reaper,
                                        STREAM_NON_BLOCKING, 0)) &&
         queues_precede(context, queues | DEFAULT_QUEUE, context->reaper);
}

void queues_stop(struct context *context) {
  visits_stop(context);
  if (context->reaper) {
    (void)IN_CONTEXT(context, cuStreamSynchronize, context->reaper);
    (void)IN_CONTEXT(context, cuStreamDestroy_v2, context->reaper);
  }
  if (context->stand_in)
    (void)IN_CONTEXT(context, cuStreamDestroy_v2, context->stand_in);
  if (context->marker)
    (void)IN_CONTEXT(context, cuEventDestroy_v2, context->marker);
  context->reaper = context->stand_in = NULL;
  context->marker = NULL;
}
