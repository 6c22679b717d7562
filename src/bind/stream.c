/* Streams and events. */
#include "bind/handles.h"

struct event {
  struct handle handle;
  cu_event event;
  bool recorded;
};

static const struct handle_class event_class;

#define OUTCOME(self, ...)                                                                         \
  push_outcome(L, (self)->handle.context, IN_CONTEXT((self)->handle.context, __VA_ARGS__))

static int push_done(lua_State *L, struct context *context, bool done) {
  if (done || context->result != CU_NOT_READY)
    return push_outcome(L, context, done);
  lua_pushboolean(L, false);
  return 1;
}

static void check_same_gpu(lua_State *L, const struct handle *self, const struct handle *other) {
  if (self->context->index != other->context->index)
    luaL_argerror(L, 2,
                  lua_pushfstring(L, "it is on GPU %d, and the event on GPU %d",
                                  other->context->index, self->context->index));
}

/* (context, priority, pointer, owner) */
static int core_stream(lua_State *L) {
  check_handle(L, 1, &context_class);
  int priority = (int)luaL_optinteger(L, 2, 0);
  bool is_foreign = !lua_isnoneornil(L, 3);
  uint64_t address = is_foreign ? check_address(L, 3) : 0;
  lua_settop(L, 4);
  struct stream *self = new_handle(L, &stream_class, sizeof *self, 1);
  keep_alive(L, 4);
  self->handle.owner = test_handle(L, 4, &stream_class);
  self->queue.context = self->handle.context;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the host's handle */
  cu_stream theirs = (cu_stream)(uintptr_t)address;
  return finish_handle(L, &self->handle,
                       is_foreign ? queue_adopt(&self->queue, theirs)
                                  : queue_create(&self->queue, priority));
}

static void release_stream(struct handle *handle) {
  queue_close(&((struct stream *)handle)->queue);
}

static int stream_pointer(lua_State *L) {
  const struct stream *self = check_handle(L, 1, &stream_class);
  lua_pushlightuserdata(L, self->queue.stream);
  return 1;
}

static int stream_synchronize(lua_State *L) {
  const struct stream *self = check_handle(L, 1, &stream_class);
  return OUTCOME(self, cuStreamSynchronize, self->queue.stream);
}

static int stream_done(lua_State *L) {
  const struct stream *self = check_handle(L, 1, &stream_class);
  return push_done(L, self->handle.context,
                   IN_CONTEXT(self->handle.context, cuStreamQuery, self->queue.stream));
}

static const struct event *check_recorded(lua_State *L, int index) {
  const struct event *event = check_handle(L, index, &event_class);
  if (!event->recorded)
    luaL_error(L, "attempt to use an event that was never recorded");
  return event;
}

static int stream_wait(lua_State *L) {
  const struct stream *self = check_handle(L, 1, &stream_class);
  cu_event event = check_recorded(L, 2)->event;
  return OUTCOME(self, cuStreamWaitEvent, self->queue.stream, event, 0);
}

static int core_event(lua_State *L) {
  check_handle(L, 1, &context_class);
  struct event *self = new_handle(L, &event_class, sizeof *self, 1);
  return finish_handle(L, &self->handle,
                       IN_CONTEXT(self->handle.context, cuEventCreate, &self->event, 0));
}

static void release_event(struct handle *handle) {
  cu_event event = ((struct event *)handle)->event;
  if (event)
    (void)IN_CONTEXT(handle->context, cuEventDestroy_v2, event);
}

static int event_record(lua_State *L) {
  struct event *self = check_handle(L, 1, &event_class);
  const struct stream *on = lua_isnoneornil(L, 2) ? NULL : check_handle(L, 2, &stream_class);
  if (on)
    check_same_gpu(L, &self->handle, &on->handle);
  struct context *context = self->handle.context;
  bool worked =
      ON_STREAM(context, on ? on->queue.stream : NULL, cuEventRecord, self->event, context->stream);
  self->recorded |= worked;
  return push_work_outcome(L, context, worked);
}

static int event_synchronize(lua_State *L) {
  const struct event *self = check_recorded(L, 1);
  return OUTCOME(self, cuEventSynchronize, self->event);
}

static int event_done(lua_State *L) {
  const struct event *self = check_recorded(L, 1);
  return push_done(L, self->handle.context,
                   IN_CONTEXT(self->handle.context, cuEventQuery, self->event));
}

static int event_elapsed(lua_State *L) {
  const struct event *start = check_recorded(L, 1), *end = check_recorded(L, 2);
  struct context *context = start->handle.context;
  check_same_gpu(L, &start->handle, &end->handle);
  float milliseconds = 0;
  if (!IN_CONTEXT(context, cuEventSynchronize, start->event) ||
      !IN_CONTEXT(context, cuEventSynchronize, end->event) ||
      !IN_CONTEXT(context, cuEventElapsedTime_v2, &milliseconds, start->event, end->event))
    return push_outcome(L, context, false);
  lua_pushnumber(L, milliseconds);
  return 1;
}

static const luaL_Reg stream_methods[] = {{"synchronize", stream_synchronize},
                                          {"done", stream_done},
                                          {"wait", stream_wait},
                                          {"pointer", stream_pointer},
                                          {NULL, NULL}};
const struct handle_class stream_class = {"cudacompat.stream", release_stream, stream_methods, NULL,
                                          NULL};

static const luaL_Reg event_methods[] = {{"record", event_record},
                                         {"synchronize", event_synchronize},
                                         {"done", event_done},
                                         {"elapsed", event_elapsed},
                                         {NULL, NULL}};
static const struct handle_class event_class = {"cudacompat.event", release_event, event_methods,
                                                NULL, NULL};

void open_stream(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"stream", core_stream}, {"event", core_event}, {NULL, NULL}};
  register_class(L, &stream_class);
  register_class(L, &event_class);
  luaL_setfuncs(L, functions, 0);
}
