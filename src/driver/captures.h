/* Captures, and the default stream beside them. While a stream is captured, any use of the default
   stream and any wait for the whole GPU spoils the capture, whichever thread does it. So another
   Lua state's work then goes to a stand-in stream, and is waited for at once. */
#ifndef CUDACOMPAT_CAPTURES_H
#define CUDACOMPAT_CAPTURES_H

#include "driver/context.h"

bool capture_begin(struct context *context, cu_stream stream);
bool capture_end(struct context *context, cu_stream stream, cu_graph *recorded);

/* Sets the failure for work that names no stream during this state's capture; returns false. */
bool capture_refuse_default(struct context *context);

/* Whether the process may use the default stream, or else its stand-in; sets `context->stream`. */
bool default_stream_enter(struct context *context);
bool default_stream_leave(struct context *context, const char *call, cu_result result);

static inline bool stream_enter(struct context *context, cu_stream wanted) {
  context->stream = wanted;
  context->is_on_default = !wanted;
  return wanted ? context_enter(context) : default_stream_enter(context);
}

static inline bool stream_leave(struct context *context, const char *call, cu_result result) {
  return (context->is_on_default ? default_stream_leave : context_leave)(context, call, result);
}

/* As IN_CONTEXT, for a function that takes a stream: give it `context->stream` for that. `wanted`
   is NULL for the default stream. */
#define ON_STREAM(context, wanted, function, ...)                                                  \
  (stream_enter(context, wanted) &&                                                                \
   stream_leave(context, #function, (context)->driver->function(__VA_ARGS__)))

/* Waits for all the work on the GPU. During another state's capture, that leaves out the streams
   that this state does not know, and `is_complete`, which may be NULL, is then false. */
bool context_synchronize(struct context *context, bool *is_complete);

#endif
