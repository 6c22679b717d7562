/* Graphs, which are made by capturing a stream. */
#include "bind/targets.h"

#include <stdlib.h>

struct graph {
  struct handle handle;
  cu_executable executable;
  cu_stream captured;
  struct handle **kept; /* each is pinned, and has no owner */
  size_t count, capacity;
  bool has_pointers;     /* in a buffer, which may be written again */
  struct failure failed; /* the first work that is missing from it */
};

/* The places in a graph's user value, after its context, of two sets of handles. */
enum { KEPT = 2, POSTPONED = 3 };

static const struct handle_class graph_class;

/* During a capture, the registry has the graph under its GPU's address. */
static void push_set(lua_State *L, struct gpu *gpu, int which) {
  luaL_checkstack(L, 5, NULL);
  lua_pushlightuserdata(L, gpu);
  lua_rawget(L, LUA_REGISTRYINDEX);
  lua_getuservalue(L, -1);
  lua_rawgeti(L, -1, which);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

/* Returns whether it is new to the set. */
static bool add_to_set(lua_State *L, int index, struct gpu *gpu, int which) {
  index = lua_absindex(L, index);
  push_set(L, gpu, which);
  lua_pushvalue(L, index);
  lua_rawget(L, -2);
  bool is_new = lua_isnil(L, -1);
  lua_pushvalue(L, index);
  lua_pushboolean(L, true);
  lua_rawset(L, -4);
  lua_pop(L, 2);
  return is_new;
}

SELDOM_CALLED void capture_keep(lua_State *L, int index, struct handle *handle) {
  struct graph *graph = handle->gpu->capture;
  if (graph->count == graph->capacity) {
    struct handle **larger =
        realloc((void *)graph->kept, (2 * graph->capacity + 8) * sizeof(void *));
    if (!larger)
      luaL_error(L, "not enough memory");
    graph->kept = larger;
    graph->capacity = 2 * graph->capacity + 8;
  }
  graph->has_pointers |= handle->class == &buffer_class && holds_pointers((struct buffer *)handle);
  if (graph->kept && add_to_set(L, index, handle->gpu, KEPT)) {
    graph->kept[graph->count++] = root_of(handle);
    root_of(handle)->pins++;
  }
}

/* To free or to wait would spoil the capture. */
void capture_postpone(lua_State *L, int index, struct handle *handle) {
  handle->pins++;
  handle->awaits_capture = true;
  add_to_set(L, index, handle->gpu, POSTPONED);
}

int push_work_outcome(lua_State *L, struct context *context, bool worked) {
  struct graph *graph = ((struct gpu *)((char *)context - offsetof(struct gpu, context)))->capture;
  if (!worked && graph && !graph->failed.code)
    graph->failed = context->failure;
  return push_outcome(L, context, worked);
}

static bool stop_capture(struct graph *self, cu_graph *recorded) {
  self->handle.gpu->capture = NULL;
  return capture_end(self->handle.context, self->captured, recorded);
}

static void release(struct handle *handle) {
  struct graph *self = (struct graph *)handle;
  cu_graph recorded = NULL;
  if (handle->gpu->capture == self && stop_capture(self, &recorded))
    (void)IN_CONTEXT(handle->context, cuGraphDestroy, recorded);
  if (self->executable) /* the driver keeps one that runs until it ends */
    (void)IN_CONTEXT(handle->context, cuGraphExecDestroy, self->executable);
  for (size_t i = 0; i < self->count; i++)
    handle_unpin(self->kept[i]);
  free((void *)self->kept);
}

/* (stream) */
static int core_begin_capture(lua_State *L) {
  lua_settop(L, 1);
  check_handle(L, 1, &stream_class);
  lua_getuservalue(L, 1);
  lua_rawgeti(L, -1, 1);
  struct graph *self = new_handle(L, &graph_class, sizeof *self, 3);
  for (int set = KEPT; set <= POSTPONED; set++) {
    lua_newtable(L);
    lua_insert(L, -2);
    keep_alive(L, lua_gettop(L) - 1);
  }
  struct stream *stream = check_handle(L, 1, &stream_class);
  struct context *context = self->handle.context;
  if (context->is_capturing)
    return push_failure(L, "a stream of this GPU is being captured already", "capture-failed");
  if (!context->driver->cuGraphInstantiateWithFlags)
    return push_failure(L, "graphs need a driver for CUDA 11.4 or later", "driver-too-old");
  lua_pushlightuserdata(L, self->handle.gpu);
  lua_pushvalue(L, -2);
  lua_rawset(L, LUA_REGISTRYINDEX);
  self->captured = stream->queue.stream;
  bool worked = capture_begin(context, self->captured);
  self->handle.gpu->capture = worked ? self : NULL;
  return finish_handle(L, &self->handle, worked);
}

static void close_postponed(struct gpu *gpu) {
  for (struct handle *handle = gpu->newest; handle;) {
    if (!handle->awaits_capture) {
      handle = handle->older;
      continue;
    }
    handle->awaits_capture = false;
    handle_unpin(handle);
    handle = gpu->newest; /* that may have released others too */
  }
}

/* (graph) */
static int core_end_capture(lua_State *L) {
  struct graph *self = check_handle(L, 1, &graph_class);
  struct context *context = self->handle.context;
  cu_graph recorded = NULL;
  luaL_argcheck(L, self->handle.gpu->capture == self, 1, "it is not being captured");
  bool worked = stop_capture(self, &recorded) &&
                IN_CONTEXT(context, cuGraphInstantiateWithFlags, &self->executable, recorded, 0);
  if (self->failed.code)
    worked = context_fail(context, "capture-failed",
                          "the graph would lack work that failed: %.900s", self->failed.message);
  struct failure failure = context->failure;
  if (recorded)
    (void)IN_CONTEXT(context, cuGraphDestroy, recorded);
  close_postponed(self->handle.gpu);
  context->failure = failure;
  lua_getuservalue(L, 1);
  lua_pushnil(L);
  lua_rawseti(L, -2, POSTPONED);
  lua_pushlightuserdata(L, self->handle.gpu);
  lua_pushnil(L);
  lua_rawset(L, LUA_REGISTRYINDEX);
  return push_outcome(L, context, worked);
}

/* What a buffer's pointers lead to may have changed since the capture. */
static void use_all_targets(lua_State *L, struct work *work) {
  lua_getuservalue(L, 1);
  lua_rawgeti(L, -1, KEPT);
  for (lua_pushnil(L); lua_next(L, -2);) {
    lua_pop(L, 1);
    const struct buffer *buffer = test_handle(L, -1, &buffer_class);
    if (!buffer && root_of(lua_touserdata(L, -1))->has_targets)
      use_globals(L, lua_gettop(L), work, true);
    const char *problem =
        buffer && holds_pointers(buffer) ? use_reachable(L, lua_gettop(L), work, true) : NULL;
    if (problem)
      luaL_error(L, "launch: a buffer of pointers in the graph leads to %s", problem);
  }
}

static int graph_launch(lua_State *L) {
  struct graph *self = check_handle(L, 1, &graph_class);
  struct context *context = self->handle.context;
  struct work work = {.context = context};
  if (!lua_isnoneornil(L, 2))
    work.queue = check_queue(L, 2, context, "launch");
  if (context->is_capturing)
    return push_work_outcome(
        L, context,
        context_fail(context, "capture-failed",
                     "a graph cannot be launched while a stream is being captured"));
  for (size_t i = 0; i < self->count; i++) {
    note_use(&work, self->kept[i]);
    self->has_pointers |= self->kept[i]->has_targets;
  }
  if (self->has_pointers)
    use_all_targets(L, &work);
  return push_outcome(L, context,
                      work_begin(&work) &&
                          FOR_WORK(&work, cuGraphLaunch, self->executable, context->stream) &&
                          work_end(&work));
}

static const luaL_Reg methods[] = {{"launch", graph_launch}, {NULL, NULL}};
static const struct handle_class graph_class = {"cudacompat.graph", release, methods, NULL, NULL};

void open_graph(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"begin_capture", core_begin_capture}, {"end_capture", core_end_capture}, {NULL, NULL}};
  register_class(L, &graph_class);
  luaL_setfuncs(L, functions, 0);
}
