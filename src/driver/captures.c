#include "driver/captures.h"

#include "driver/queues.h"
#include "platform/locks.h"
#include "platform/process.h"

/* By the GPU's index, under the lock on captures. */
static struct {
  unsigned count;
  cu_event before; /* after all that the default stream had when the first of them began */
} captures[MOST_GPUS];

/* After a fork, a thread that is gone may hold the lock. Entering the context then fails. */
static bool lock(struct context *context, bool to_change) {
  if (context->generation != process_generation())
    return context_enter(context);
  captures_lock(to_change);
  return true;
}

/* Does not touch the context's recorded failure. */
static void forget_default_stream(struct context *context) {
  cu_event *before = &captures[context->index].before;
  struct failure failure = context->failure;
  if (*before && !captures[context->index].count) {
    (void)IN_CONTEXT(context, cuEventDestroy_v2, *before);
    *before = NULL;
  }
  context->failure = failure;
}

bool capture_begin(struct context *context, cu_stream stream) {
  cu_event *before = &captures[context->index].before;
  if (!lock(context, true))
    return false;
  context->is_capturing = (*before || (IN_CONTEXT(context, cuEventCreate, before, EVENT_UNTIMED) &&
                                       IN_CONTEXT(context, cuEventRecord, *before, NULL))) &&
                          IN_CONTEXT(context, cuStreamBeginCapture_v2, stream, CAPTURE_RELAXED);
  captures[context->index].count += context->is_capturing;
  forget_default_stream(context);
  captures_unlock(true);
  return context->is_capturing;
}

bool capture_end(struct context *context, cu_stream stream, cu_graph *recorded) {
  context->is_capturing = false;
  if (!lock(context, true))
    return false;
  bool worked = IN_CONTEXT(context, cuStreamEndCapture, stream, recorded);
  captures[context->index].count--;
  forget_default_stream(context);
  captures_unlock(true);
  return worked;
}

bool capture_refuse_default(struct context *context) {
  return context_fail(
      context, "capture-failed",
      "while a stream is being captured, all work must name a stream, and no buffer "
      "can be made or read");
}

/* Makes the stand-in wait for what the default stream would wait for. */
SELDOM_CALLED static bool prepare_stand_in(struct context *context) {
  cu_stream *stand_in = &context->stand_in;
  bool worked =
      (*stand_in ||
       IN_CONTEXT(context, cuStreamCreateWithPriority, stand_in, STREAM_NON_BLOCKING, 0)) &&
      IN_CONTEXT(context, cuStreamWaitEvent, *stand_in, captures[context->index].before, 0);
  for (const struct queue *queue = context->all_queues; worked && queue; queue = queue->next)
    worked = queue_precede(queue, *stand_in);
  context->stream = *stand_in;
  context->is_on_default = true;
  return worked;
}

bool default_stream_enter(struct context *context) {
  if (context->is_capturing)
    return capture_refuse_default(context);
  if (!lock(context, false))
    return false;
  bool worked =
      (!captures[context->index].count || prepare_stand_in(context)) && context_enter(context);
  if (!worked)
    captures_unlock(false);
  return worked;
}

bool default_stream_leave(struct context *context, const char *call, cu_result result) {
  bool worked = context_leave(context, call, result) &&
                (!context->stream || IN_CONTEXT(context, cuStreamSynchronize, context->stream));
  captures_unlock(false);
  return worked;
}

bool context_synchronize(struct context *context, bool *is_complete) {
  if (context->is_capturing)
    return context_fail(context, "capture-failed",
                        "nothing can be waited for while a stream is being captured");
  if (!stream_enter(context, NULL))
    return false;
  if (is_complete)
    *is_complete = !context->stream;
  return stream_leave(context, "cuCtxSynchronize",
                      context->stream ? CU_OK : context->driver->cuCtxSynchronize());
}
