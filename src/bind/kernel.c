/* Kernels and their launches. A launch that is in order allocates nothing. */
#include "bind/kernel.h"

#include "bind/items.h"

enum { OPTIONS = LAUNCH_OPTIONS, FIRST_ARGUMENT = 3, MOST_BYTES = 1 << 20 };

static void release(struct handle *handle) {
  if (((struct kernel_handle *)handle)->owns_module)
    handle_close(handle->owner);
}

void place_arguments(const struct kernel_handle *self, void **arguments) {
  const struct shape *shape = self->shapes;
  for (int i = 0; i < self->count; i++, shape += shape->span)
    arguments[i] = (char *)(arguments + self->count) + shape->offset;
}

/* (module, symbol, name, shapes, options, count, bytes) */
static int core_kernel(lua_State *L) {
  const char *symbol = check_text(L, 2), *name = check_text(L, 3);
  const struct shape *shape = check_shapes(L, 4)->all;
  size_t count = (size_t)luaL_checkinteger(L, 6), bytes = (size_t)luaL_checkinteger(L, 7);
  if (bytes > MOST_BYTES)
    return push_failure(L, "the parameters are larger than any kernel's can be", "bad-input");
  struct arena *arena = push_arena(L);
  struct module_handle *module = check_handle(L, 1, &module_class);
  size_t *sizes = arena_alloc(arena, count * sizeof *sizes);
  struct kernel_handle *self =
      new_handle(L, &kernel_class, sizeof *self + count * sizeof(void *) + bytes, 1);
  self->handle.owner = &module->handle;
  self->owns_module = boolean_option(L, 5, "owns_module");
  const char *cooperation = text_option(L, 5, "cooperation");
  if (cooperation)
    self->kernel.cooperation =
        text_equal(cooperation, "needed") ? COOPERATION_NEEDED : COOPERATION_POSSIBLE;
  self->count = (int)count;
  self->bytes = bytes;
  self->shapes = shape;
  self->needs_shared = boolean_option(L, 5, "dynamic_shared");
  keep_alive(L, 4);
  place_arguments(self, self->arguments);
  for (size_t i = 0; i < count; i++, shape += shape->span)
    sizes[i] = shape->size;
  bool declared = boolean_option(L, 5, "declared");
  bool worked = kernel_open(&self->kernel, &module->module, symbol, name) &&
                (!declared || kernel_check_parameters(&self->kernel, sizes, count));
  return finish(arena, finish_handle(L, &self->handle, worked));
}

static int refuse(lua_State *L, const struct kernel_handle *self, const char *problem) {
  return luaL_error(L, "%s: %s", self->kernel.name, problem);
}

static uint64_t read_count(lua_State *L, const struct kernel_handle *self, const char *key,
                           uint64_t least) {
  uint64_t count = 0;
  if (!to_count(L, -1, &count) || count < least)
    refuse(L, self,
           lua_pushfstring(L, "%s takes whole numbers from %d up, not %s", key, (int)least,
                           describe_value(L, -1)));
  return count;
}

/* Returns how many were given. */
static size_t read_sides(lua_State *L, const struct kernel_handle *self, const char *key,
                         uint64_t least, uint64_t sides[3]) {
  sides[1] = sides[2] = 1;
  if (to_count(L, -1, sides) && sides[0] >= least)
    return 1;
  if (!lua_istable(L, -1))
    read_count(L, self, key, least);
  size_t rank = list_length(L, -1);
  if (rank < 1 || rank > 3)
    refuse(L, self, lua_pushfstring(L, "%s must be a number, or a list of one to three", key));
  for (size_t i = 0; i < rank; i++) {
    lua_rawgeti(L, -1, (int)i + 1);
    sides[i] = read_count(L, self, key, least);
    lua_pop(L, 1);
  }
  return rank;
}

/* Returns whether it has a grid. */
static bool read_options(lua_State *L, const struct kernel_handle *self, struct launch *launch,
                         struct work *work) {
  size_t rank = 3;
  bool has_grid = false;
  memset(launch, 0, sizeof *launch);
  *work = (struct work){.context = self->handle.context};
  if (!lua_istable(L, OPTIONS))
    refuse(L, self, "the first argument must be a table of options, such as { count = n }");
  for (lua_pushnil(L); lua_next(L, OPTIONS); lua_pop(L, 1)) {
    size_t length = 0;
    const char *key =
        lua_tolstring(L, -2, &length); /* no number is an option, so the walk ends if it was one */
#define KEY_IS(name) (length == sizeof(name) - 1 && memcmp(key, name, sizeof(name) - 1) == 0)
    if (KEY_IS("count")) {
      rank = read_sides(L, self, key, 0, launch->count);
      launch->counted = true;
    } else if (KEY_IS("block")) {
      read_sides(L, self, key, 1, launch->block);
    } else if (KEY_IS("grid")) {
      has_grid = read_sides(L, self, key, 0, launch->grid);
    } else if (KEY_IS("stream")) {
      work->queue = check_queue(L, -1, work->context, self->kernel.name);
    } else if (KEY_IS("shared")) {
      launch->shared = read_count(L, self, key, 0);
      launch->has_shared = true;
    } else if (KEY_IS("cluster")) {
      read_sides(L, self, key, 1, launch->cluster);
    } else if (KEY_IS("cooperative")) {
      if (!lua_isboolean(L, -1))
        refuse(L, self, "cooperative must be true or false");
      launch->cooperative = lua_toboolean(L, -1);
    } else {
      refuse(L, self,
             lua_pushfstring(L,
                             "unknown option '%s'; there are count, grid, block, cluster, "
                             "cooperative, shared and stream",
                             key ? key : describe_value(L, -2)));
    }
  }
  if ((rank < 2 && launch->block[1] > 1) || (rank < 3 && launch->block[2] > 1))
    refuse(L, self, "the block has more dimensions than count");
  return has_grid;
}

static void read_launch(lua_State *L, const struct kernel_handle *self, struct launch *launch,
                        struct work *work) {
  bool has_grid = read_options(L, self, launch, work);
  if (launch->counted == has_grid || (has_grid && !launch->block[0]))
    refuse(L, self, "the options must have count, or else grid and block");
}

static void set_sides(lua_State *L, const char *key, const uint64_t sides[3]) {
  int rank = sides[2] != 1 ? 3 : sides[1] != 1 ? 2 : 1;
  if (rank > 1)
    lua_createtable(L, rank, 0);
  for (int i = 0; i < rank; i++) {
    lua_pushinteger(L, (lua_Integer)sides[i]);
    if (rank > 1)
      append(L);
  }
  lua_setfield(L, -2, key);
}

static int kernel_config(lua_State *L) {
  struct kernel_handle *self = check_handle(L, 1, &kernel_class);
  struct launch launch;
  struct work work;
  read_launch(L, self, &launch, &work);
  if (!kernel_configure(&self->kernel, &launch))
    return push_outcome(L, work.context, false);
  lua_newtable(L);
  set_sides(L, "grid", launch.grid);
  set_sides(L, "block", launch.block);
  if (launch.cluster[0])
    set_sides(L, "cluster", launch.cluster);
  if (launch.cooperative)
    set_boolean(L, "cooperative", true);
  if (launch.shared || (launch.has_shared && self->needs_shared))
    set_integer(L, "shared", launch.shared);
  lua_pushliteral(L, "stream");
  lua_pushvalue(L, -1);
  lua_rawget(L, OPTIONS);
  lua_rawset(L, -3);
  return 1;
}

static int kernel_blocks(lua_State *L) {
  struct kernel_handle *self = check_handle(L, 1, &kernel_class);
  struct launch launch;
  struct work work;
  int blocks = 0;
  if (!read_options(L, self, &launch, &work) && !launch.counted && !launch.block[0])
    refuse(L, self, "occupancy needs the option block");
  memset(launch.grid, 0, sizeof launch.grid);
  memset(launch.count, 0, sizeof launch.count);
  if (!kernel_configure(&self->kernel, &launch) ||
      !kernel_occupancy(&self->kernel, &launch, &blocks))
    return push_outcome(L, work.context, false);
  lua_pushinteger(L, blocks);
  return 1;
}

static int kernel_attributes(lua_State *L) {
  const struct kernel *kernel =
      &((struct kernel_handle *)check_handle(L, 1, &kernel_class))->kernel;
  struct context *context = kernel->context;
  int registers = 0, constant = 0, local = 0;
  if (!IN_CONTEXT(context, cuFuncGetAttribute, &registers, FUNCTION_REGISTERS, kernel->handle) ||
      !IN_CONTEXT(context, cuFuncGetAttribute, &constant, FUNCTION_CONSTANT, kernel->handle) ||
      !IN_CONTEXT(context, cuFuncGetAttribute, &local, FUNCTION_LOCAL, kernel->handle))
    return push_outcome(L, context, false);
  lua_newtable(L);
  set_integer(L, "registers", (uint64_t)registers);
  set_integer(L, "constant", (uint64_t)constant);
  set_integer(L, "local_memory", (uint64_t)local);
  set_integer(L, "shared", (uint64_t)kernel->static_shared);
  set_integer(L, "max_dynamic_shared", (uint64_t)(context->max_shared - kernel->static_shared));
  set_integer(L, "max_threads", (uint64_t)kernel->max_threads);
  set_boolean(L, "cooperative", kernel->cooperation == COOPERATION_NEEDED);
  uint64_t cluster[3];
  for (size_t i = 0; i < 3; i++)
    cluster[i] = kernel->cluster[i] ? (uint64_t)kernel->cluster[i] : 1;
  if (kernel->cluster[0])
    set_sides(L, "cluster", cluster);
  return 1;
}

static const char *push_signature(lua_State *L, const struct kernel_handle *self) {
  const struct shape *shape = self->shapes;
  lua_pushliteral(L, "");
  for (int i = 0; i < self->count; i++, shape += shape->span) {
    lua_pushfstring(L, i ? ", %s" : "%s", shape->label);
    lua_concat(L, 2);
  }
  return lua_tostring(L, -1);
}

static int kernel_signature(lua_State *L) {
  push_signature(L, check_handle(L, 1, &kernel_class));
  return 1;
}

static bool configure(struct kernel_handle *self, const struct launch *launch) {
  /* The padding is zeroed. */
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
  if (!self->is_configured || memcmp(launch, &self->asked, sizeof *launch) != 0) {
    memcpy(&self->asked, launch, sizeof *launch);
    self->configured = *launch;
    self->is_configured = kernel_configure(&self->kernel, &self->configured);
  }
  return self->is_configured;
}

void read_call(lua_State *L, const struct kernel_handle *self, struct launch *launch,
               struct work *work) {
  read_launch(L, self, launch, work);
  if (self->needs_shared && !launch->has_shared)
    refuse(L, self,
           "it has an extern __shared__ array, so the option shared must give its bytes, or 0 if "
           "this launch does not use it");
  int given = lua_gettop(L) - OPTIONS;
  if (given != self->count)
    luaL_error(L, "%s takes %d argument%s (%s), not %d", self->kernel.name, self->count,
               self->count == 1 ? "" : "s", push_signature(L, self), given);
}

void pack_arguments(lua_State *L, const struct kernel_handle *self, const struct packing *packing,
                    void **arguments) {
  const struct shape *shape = self->shapes;
  for (int i = 0; i < self->count; i++, shape += shape->span) {
    const char *problem = to_value(L, FIRST_ARGUMENT + i, shape, packing, arguments[i]);
    if (problem)
      luaL_error(L, "%s: argument %d (%s): %s", self->kernel.name, i + 1, shape->label, problem);
  }
}

FLATTENED static int kernel_run(lua_State *L) {
  struct kernel_handle *self = check_handle(L, 1, &kernel_class);
  struct launch launch;
  struct work work;
  read_call(L, self, &launch, &work);
  use_handle(L, &work, 1, &self->handle);
  if (self->handle.owner->has_targets)
    use_globals(L, 1, &work, false);
  pack_arguments(L, self, &(struct packing){.context = work.context, .work = &work},
                 self->arguments);
  return push_work_outcome(
      L, work.context,
      configure(self, &launch) &&
          kernel_launch(&self->kernel, &self->configured, &work, self->arguments));
}

static void describe(lua_State *L, const struct handle *handle) {
  const struct kernel_handle *self = (const struct kernel_handle *)handle;
  lua_pushfstring(L, "%s(%s)", self->kernel.name, push_signature(L, self));
}

static const luaL_Reg methods[] = {{"launch", kernel_run},
                                   {"bind", kernel_bind},
                                   {"config", kernel_config},
                                   {"signature", kernel_signature},
                                   {"attributes", kernel_attributes},
                                   {"occupancy", kernel_blocks},
                                   {NULL, NULL}};
const struct handle_class kernel_class = {"cudacompat.kernel", release, methods, NULL, describe};

void open_kernel(lua_State *L) {
  static const luaL_Reg functions[] = {{"kernel", core_kernel}, {NULL, NULL}};
  register_class(L, &kernel_class);
  luaL_setfuncs(L, functions, 0);
}
