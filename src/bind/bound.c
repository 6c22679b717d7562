/* Launches whose options and arguments are checked once. */
#include "bind/kernel.h"
#include "bind/targets.h"

struct use {
  struct buffer *buffer;
  struct handle *root;
  const struct shape *target;
};

struct bound {
  struct kernel_handle *kernel;
  struct handle *module;
  struct gpu *gpu;
  uint64_t closings;     /* the GPU's count when all that it uses was last found open */
  struct stream *stream; /* NULL for the default one */
  struct launch launch;
  bool is_plain; /* its buffers are on its own GPU, and lead to no others */
  int use_count;
  struct use *uses;
  void *arguments[];
};

/* The function's upvalues. The others keep alive what the first points to. */
enum { BOUND = 1, FOUND, KERNEL, STREAM, USES };

static int refuse(lua_State *L, const struct bound *self, const char *problem) {
  return luaL_error(L, "%s: %s", self->kernel->kernel.name, problem);
}

/* Pointers in a buffer may have been written since, and a graph has to keep what it uses. */
SELDOM_CALLED static void use_in_full(lua_State *L, struct bound *self, struct work *work) {
  if (!handle_is_open(&self->kernel->handle))
    refuse(L, self, "the kernel is closed");
  if (self->stream && !handle_is_open(&self->stream->handle))
    refuse(L, self, "the stream is closed");
  uint64_t closings = self->gpu->closings;
  use_handle(L, work, lua_upvalueindex(KERNEL), &self->kernel->handle);
  if (self->module->has_targets)
    use_globals(L, lua_upvalueindex(KERNEL), work, false);
  for (int i = 0; i < self->use_count; i++) {
    const struct use *use = &self->uses[i];
    lua_rawgeti(L, lua_upvalueindex(FOUND), i * FOUND_PLACES + FOUND_BUFFER);
    const char *problem = use_buffer(L, lua_gettop(L), use->buffer, use->target, work);
    if (problem)
      refuse(L, self, lua_pushfstring(L, "a bound argument: %s", problem));
    lua_pop(L, 1);
  }
  if (self->is_plain && !self->module->has_targets)
    self->closings = closings;
}

FLATTENED static int bound_launch(lua_State *L) {
  struct bound *self = lua_touserdata(L, lua_upvalueindex(BOUND));
  struct work work = {.context = &self->gpu->context,
                      .queue = self->stream ? &self->stream->queue : NULL};
  if (lua_gettop(L))
    return refuse(L, self, "a bound launch takes no arguments");
  if (self->closings == self->gpu->closings && !work.context->is_capturing) {
    note_own_use(&work, self->module);
    for (int i = 0; i < self->use_count; i++)
      note_own_use(&work, self->uses[i].root);
  } else {
    use_in_full(L, self, &work);
  }
  return push_work_outcome(
      L, work.context, kernel_launch(&self->kernel->kernel, &self->launch, &work, self->arguments));
}

/* Pushes the userdata that they lie in. */
static void list_uses(lua_State *L, struct bound *self, int found) {
  self->use_count = (int)lua_rawlen(L, found) / FOUND_PLACES;
  self->uses = lua_newuserdata(L, (size_t)self->use_count * sizeof *self->uses);
  self->is_plain = !self->stream || !self->stream->handle.owner;
  for (int i = 0; i < self->use_count; i++) {
    lua_rawgeti(L, found, i * FOUND_PLACES + FOUND_BUFFER);
    lua_rawgeti(L, found, i * FOUND_PLACES + FOUND_TARGET);
    struct buffer *buffer = lua_touserdata(L, -2);
    self->uses[i] = (struct use){buffer, root_of(&buffer->handle), lua_touserdata(L, -1)};
    self->is_plain &= !holds_pointers(buffer) && buffer->handle.gpu == self->gpu;
    lua_pop(L, 2);
  }
}

int kernel_bind(lua_State *L) {
  struct kernel_handle *kernel = check_handle(L, 1, &kernel_class);
  struct launch launch;
  struct work work;
  read_call(L, kernel, &launch, &work);
  if (!kernel_configure(&kernel->kernel, &launch))
    return push_outcome(L, work.context, false);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  struct bound *self =
      lua_newuserdata(L, sizeof *self + (size_t)kernel->count * sizeof(void *) + kernel->bytes);
  self->kernel = kernel;
  self->module = root_of(&kernel->handle);
  self->gpu = kernel->handle.gpu;
  self->closings = UINT64_MAX;
  self->launch = launch;
  place_arguments(kernel, self->arguments);
  lua_newtable(L);
  struct packing packing = {.context = work.context, .found = lua_gettop(L), .start = (char *)self};
  pack_arguments(L, kernel, &packing, self->arguments);
  lua_pushvalue(L, 1);
  lua_pushliteral(L, "stream");
  lua_rawget(L, LAUNCH_OPTIONS);
  self->stream = test_handle(L, -1, &stream_class);
  list_uses(L, self, packing.found);
  lua_pushcclosure(L, bound_launch, USES);
  return 1;
}
