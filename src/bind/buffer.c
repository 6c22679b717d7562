/* Typed memory that a GPU can use. Ranges are 1-based and inclusive. */
#include "bind/items.h"

#include <limits.h>
#include <stdio.h>

static size_t length_of(const struct buffer *buffer) {
  return buffer->memory.bytes / buffer->item.size;
}

/* The first argument is its parent, and `item` is the index of a cudacompat.Item. */
static struct buffer *new_buffer(lua_State *L, int item) {
  struct buffer *buffer = new_handle(L, &buffer_class, sizeof *buffer, 1);
  buffer->item = check_item(L, item);
  lua_getuservalue(L, -1);
  lua_pushvalue(L, item);
  lua_setfield(L, -2, "item");
  lua_pop(L, 1);
  buffer->memory.context = buffer->handle.context;
  return buffer;
}

/* Returns its index. */
static int push_own_item(lua_State *L) {
  lua_getuservalue(L, 1);
  lua_getfield(L, -1, "item");
  lua_remove(L, -2);
  return lua_gettop(L);
}

static void release(struct handle *handle) {
  const struct buffer *buffer = (struct buffer *)handle;
  if (buffer->allocated)
    memory_free(buffer->memory, handle->users, buffer->is_exported);
  else if (!handle->owner && handle->users) /* its owner may free it next */
    queues_await(handle->context, handle->users);
}

static uint64_t opt_count(lua_State *L, int index, uint64_t otherwise) {
  uint64_t count = otherwise;
  if (!lua_isnoneornil(L, index) && !to_count(L, index, &count))
    luaL_argerror(
        L, index,
        lua_pushfstring(L, "whole number from 0 up expected, got %s", describe_value(L, index)));
  return count;
}

/* (context, item, length, kind): the memory is not initialised. */
static int core_buffer(lua_State *L) {
  static const char *const kinds[] = {
      [MEMORY_DEVICE] = "device", [MEMORY_PINNED] = "pinned", [MEMORY_MANAGED] = "managed", NULL};
  check_handle(L, 1, &context_class);
  uint64_t length = opt_count(L, 3, 0);
  int kind = luaL_checkoption(L, 4, "device", kinds);
  struct buffer *buffer = new_buffer(L, 2);
  if (length > SIZE_MAX / buffer->item.size)
    return push_failure(L, "no memory is that large", "out-of-memory");
  buffer->memory.bytes = length * buffer->item.size;
  buffer->memory.kind = (enum memory_kind)kind;
  buffer->handle.users = kind == MEMORY_DEVICE ? DEFAULT_QUEUE : 0;
  buffer->handle.has_default_work = kind == MEMORY_DEVICE;
  buffer->allocated = true;
  return finish_handle(L, &buffer->handle, memory_allocate(&buffer->memory));
}

/* (context, item, length, pointer, owner) */
static int core_wrap(lua_State *L) {
  struct handle *context = check_handle(L, 1, &context_class), *owner = test_handle(L, 5, NULL);
  struct item item = check_item(L, 2);
  uint64_t length = opt_count(L, 3, 0), address = check_address(L, 4);
  lua_settop(L, 5);
  if (address % item.alignment || length > SIZE_MAX / item.size)
    return push_failure(L, "that pointer is not aligned for the type", "bad-input");
  if (owner && !handle_is_open(owner))
    return push_failure(L, "the owner of that pointer is closed", "bad-input");
  struct buffer *buffer = new_buffer(L, 2);
  keep_alive(L, 5);
  buffer->handle.owner = owner && owner->gpu == context->gpu ? owner : NULL;
  buffer->memory.address = address;
  buffer->memory.bytes = length * item.size;
  if (owner && owner->class == &buffer_class)
    buffer->memory.kind = ((struct buffer *)owner)->memory.kind;
  return finish_handle(L, &buffer->handle, memory_check_foreign(buffer->memory));
}

static bool check_whole(struct buffer *buffer, const char *what) {
  return (buffer->memory.bytes % buffer->item.size == 0 &&
          buffer->memory.address % buffer->item.alignment == 0) ||
         context_fail(buffer->handle.context, "bad-input", "%s, of %zu bytes, is no %sarray of %s",
                      what, buffer->memory.bytes,
                      buffer->memory.bytes % buffer->item.size ? "" : "aligned ",
                      buffer->item.name);
}

/* (module, symbol, item) */
static int core_global(lua_State *L) {
  struct module_handle *module = check_handle(L, 1, &module_class);
  const char *symbol = check_text(L, 2);
  struct buffer *buffer = new_buffer(L, 3);
  buffer->handle.owner = &module->handle;
  return finish_handle(L, &buffer->handle,
                       module_global(&module->module, symbol, &buffer->memory) &&
                           check_whole(buffer, symbol));
}

static struct buffer *new_view(lua_State *L, struct buffer *self, int item, struct memory range) {
  struct buffer *view = new_buffer(L, item);
  view->memory = range;
  view->handle.owner = root_of(&self->handle);
  return view;
}

/* (buffer, item) */
static int core_retype(lua_State *L) {
  struct buffer *self = check_handle(L, 1, &buffer_class);
  struct buffer *view = new_view(L, self, 2, self->memory);
  if (!check_whole(view, "the buffer")) {
    luaL_where(L, 2); /* past the method in Lua that calls this */
    lua_pushstring(L, self->handle.context->failure.message);
    lua_concat(L, 2);
    return lua_error(L);
  }
  return finish_handle(L, &view->handle, true);
}

static int core_is_buffer(lua_State *L) {
  lua_pushboolean(L, test_handle(L, 1, &buffer_class) != NULL);
  return 1;
}

static struct memory range_of(lua_State *L, const struct buffer *buffer, uint64_t first,
                              uint64_t last) {
  if (first < 1 || last > length_of(buffer) || first > last + 1) {
    struct arena *arena = push_arena(L);
    luaL_error(L, "%s",
               text_format(arena, "the range %llu to %llu is outside the buffer's 1 to %zu",
                           (unsigned long long)first, (unsigned long long)last, length_of(buffer)));
  }
  struct memory range = buffer->memory;
  range.address += (first - 1) * buffer->item.size;
  range.bytes = (last + 1 - first) * buffer->item.size;
  return range;
}

static struct memory check_range(lua_State *L, const struct buffer *buffer, int index) {
  return range_of(L, buffer, opt_count(L, index, 1), opt_count(L, index + 1, length_of(buffer)));
}

static struct queue *read_stream(lua_State *L, int index, const char *method) {
  struct queue *queue = NULL;
  if (!index || lua_isnil(L, index))
    return NULL;
  luaL_argcheck(L, lua_istable(L, index), index, "options expected, such as { stream = s }");
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING || !text_equal(lua_tostring(L, -2), "stream"))
      luaL_error(L, "%s: the only option is stream", method);
    queue = check_queue(L, -1, NULL, method);
  }
  return queue;
}

static bool is_on(const struct buffer *buffer, const struct context *context) {
  return buffer->memory.kind == MEMORY_DEVICE && buffer->memory.context == context;
}

/* Work on the buffer that is the first argument, on any stream that the options at `index` name. It
   checks that buffer afresh, as a finalizer may have closed it. Any GPU can work on pinned and
   managed memory, and either of two on a copy between them. */
static struct work work_on_self(lua_State *L, int index, const char *method,
                                const struct buffer *source) {
  struct buffer *self = check_handle(L, 1, &buffer_class);
  const struct buffer *leading =
      source && self->memory.kind != MEMORY_DEVICE && source->memory.kind == MEMORY_DEVICE ? source
                                                                                           : self;
  struct queue *queue = read_stream(L, index, method);
  struct work work = {.context = queue ? queue->context : leading->memory.context, .queue = queue};
  if (leading->memory.kind == MEMORY_DEVICE && !is_on(self, work.context) &&
      !(source && is_on(source, work.context)))
    luaL_error(L, "%s: the stream is on another GPU", method);
  struct handle *root = root_of(&self->handle);
  const struct buffer *whole = root->class == &buffer_class ? (struct buffer *)root : NULL;
  work.earlier = whole && whole->is_exported ? KNOWN_QUEUES : 0;
  work.is_shared = whole && (whole->is_exported || !whole->allocated);
  return work;
}

/* The host reads and writes pinned memory by itself. */
static void use_for_transfer(lua_State *L, struct work *work, struct buffer *self) {
  if (self->memory.kind == MEMORY_PINNED && !work->queue)
    work->earlier |= root_of(&self->handle)->users;
  else
    use_handle(L, work, 1, &self->handle);
}

static int buffer_length(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)length_of(check_handle(L, 1, &buffer_class)));
  return 1;
}

static int buffer_type(lua_State *L) {
  const struct buffer *self = check_handle(L, 1, &buffer_class);
  lua_getfield(L, push_own_item(L), self->item.element ? "name" : "type");
  return 1;
}

static void describe(lua_State *L, const struct handle *handle) {
  static const char *const kinds[] = {
      [MEMORY_DEVICE] = "", [MEMORY_PINNED] = ", pinned", [MEMORY_MANAGED] = ", managed"};
  const struct buffer *self = (const struct buffer *)handle;
  char length[sizeof "18446744073709551615"];
  (void)snprintf(length, sizeof length, "%zu", length_of(self));
  lua_pushfstring(L, "%s[%s]%s", self->item.name, length, kinds[self->memory.kind]);
}

static int buffer_pointer(lua_State *L) {
  struct buffer *self = check_handle(L, 1, &buffer_class);
  struct handle *root = root_of(&self->handle);
  /* In a capture nothing can be waited for, and the graph will follow the default stream anyway. */
  if (root->has_default_work && !root->context->is_capturing) {
    if (!queues_await(root->context,
                      DEFAULT_QUEUE | (root->users & root->context->visitors_queues)))
      return push_outcome(L, root->context, false);
    root->has_default_work = false;
  }
  if (root->class == &buffer_class)
    ((struct buffer *)root)->is_exported = true;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is what a device pointer is */
  lua_pushlightuserdata(L, (void *)(uintptr_t)self->memory.address);
  return 1;
}

static int buffer_view(lua_State *L) {
  struct buffer *self = check_handle(L, 1, &buffer_class);
  struct memory range = check_range(L, self, 2);
  return finish_handle(L, &new_view(L, self, push_own_item(L), range)->handle, true);
}

/* Making the arena may run a finalizer that closes the buffer, so it comes before the check. */
static struct arena *arena_above(lua_State *L, int arguments) {
  lua_settop(L, arguments);
  return push_arena(L);
}

/* Pushes the list for the buffers that go into it, if it holds pointers. */
static struct packing packing_for(lua_State *L, const struct buffer *self) {
  struct packing packing = {.context = self->handle.context, .is_stored = !self->item.element};
  if (holds_pointers(self)) {
    lua_newtable(L);
    packing.found = lua_gettop(L);
  }
  return packing;
}

static int buffer_fill(lua_State *L) {
  struct arena *arena = arena_above(L, 5);
  struct buffer *self = check_handle(L, 1, &buffer_class);
  struct memory range = check_range(L, self, 3);
  struct packing packing = packing_for(L, self);
  char *value = arena_alloc(arena, self->item.size);
  packing.start = value;
  lua_pushvalue(L, 2);
  bool is_zero = self->item.lanes != 1 && lua_type(L, 2) == LUA_TNUMBER && lua_tonumber(L, 2) == 0;
  const char *problem = is_zero ? NULL : to_item(L, &self->item, &packing, value);
  if (problem)
    return luaL_error(L, "cannot fill a buffer of %s: %s", self->item.name, problem);
  if (packing.found)
    targets_set(L, 1, range, packing.found, self->item.size);
  struct work work = work_on_self(L, 5, "fill", NULL);
  use_handle(L, &work, 1, &self->handle);
  return finish(
      arena, push_work_outcome(L, work.context, memory_fill(&work, range, value, self->item.size)));
}

/* Returns the bytes of the range that the arguments give, or NULL. */
static const char *read_range(lua_State *L, struct arena *arena, struct memory *range) {
  struct buffer *self = check_handle(L, 1, &buffer_class);
  *range = check_range(L, self, 2);
  char *bytes = arena_reserve(arena, range->bytes);
  struct work work = work_on_self(L, 0, NULL, NULL);
  use_for_transfer(L, &work, self);
  return memory_read(&work, *range, bytes) ? bytes : NULL;
}

static int buffer_tostring(lua_State *L) {
  struct arena *arena = arena_above(L, 3);
  struct memory range;
  const char *bytes = read_range(L, arena, &range);
  if (!bytes)
    return finish(arena, push_outcome(L, range.context, false));
  lua_pushlstring(L, bytes, range.bytes);
  return finish(arena, 1);
}

static int buffer_totable(lua_State *L) {
  struct arena *arena = arena_above(L, 3);
  const struct buffer *self = check_handle(L, 1, &buffer_class);
  struct memory range = check_range(L, self, 2);
  size_t size = self->item.size, count = range.bytes / size;
  if (count >= INT_MAX)
    return luaL_error(L, "a table holds fewer than 2^31 elements; read a range");
  const char *bytes = read_range(L, arena, &range);
  if (!bytes)
    return finish(arena, push_outcome(L, range.context, false));
  if (holds_pointers(self))
    push_targets(L, 1);
  struct reading reading = {bytes, range.address, lua_gettop(L)};
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    push_item(L, &self->item, &reading, i * size);
    lua_rawseti(L, -2, (int)i + 1);
  }
  return finish(arena, 1);
}

/* All are converted before any is written, so a mistake changes nothing. */
static const char *packed(lua_State *L, struct arena *arena, const struct buffer *self,
                          struct packing packing, int count) {
  char *bytes = arena_reserve(arena, (size_t)count * self->item.size);
  packing.start = bytes;
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, 2, i + 1);
    const char *problem = to_item(L, &self->item, &packing, bytes + (size_t)i * self->item.size);
    if (problem)
      luaL_error(L, "element %d (%s): %s", i + 1, self->item.name, problem);
    lua_pop(L, 1);
  }
  return bytes;
}

static int copy_buffer(lua_State *L, struct buffer *self, uint64_t first) {
  struct buffer *source = check_handle(L, 2, &buffer_class);
  if (!items_are_alike(&source->item, &self->item))
    luaL_error(L, "cannot copy a buffer of %s into one of %s", source->item.name, self->item.name);
  struct memory to = range_of(L, self, first, first + length_of(source) - 1), from = source->memory;
  if (to.address < from.address + from.bytes && from.address < to.address + to.bytes)
    luaL_error(L, "the two ranges overlap; copy by way of another buffer");
  if (holds_pointers(self))
    targets_copy(L, 1, to, 2);
  struct work work = work_on_self(L, 4, "write", source);
  use_handle(L, &work, 1, &self->handle);
  use_handle(L, &work, 2, check_handle(L, 2, &buffer_class));
  return push_work_outcome(L, work.context, memory_copy(&work, to, from));
}

/* Puts a plain list in the place of a table that has __len. Its metamethods may run any code, so
   this comes before the buffer is checked. */
static void make_plain(lua_State *L, int index) {
  uint64_t length = 0;
  if (!lua_istable(L, index) || !luaL_callmeta(L, index, "__len"))
    return;
  luaL_argcheck(L, to_count(L, -1, &length) && length < INT_MAX, index,
                "its __len gives no length");
  lua_newtable(L);
  for (int i = 1; i <= (int)length; i++) {
    lua_pushinteger(L, i);
    lua_gettable(L, index);
    if (lua_isnil(L, -1))
      luaL_error(L, "element %d of the %d that __len gives is nil", i, (int)length);
    lua_rawseti(L, -2, i);
  }
  lua_replace(L, index);
  lua_pop(L, 1);
}

static int core_plain_list(lua_State *L) {
  lua_settop(L, 1);
  make_plain(L, 1);
  return 1;
}

static int buffer_write(lua_State *L) {
  struct arena *arena = arena_above(L, 4);
  make_plain(L, 2);
  struct buffer *self = check_handle(L, 1, &buffer_class);
  uint64_t first = opt_count(L, 3, 1);
  if (lua_type(L, 2) == LUA_TUSERDATA)
    return copy_buffer(L, self, first);
  bool is_table = lua_istable(L, 2);
  luaL_argcheck(L, is_table || lua_type(L, 2) == LUA_TSTRING, 2,
                "table, string or buffer expected");
  luaL_argcheck(L, is_table || !self->item.element || !holds_pointers(self), 2,
                "pointers are written from a list of buffers");
  size_t length = is_table ? list_length(L, 2) : lua_rawlen(L, 2),
         size = is_table ? 1 : self->item.size;
  luaL_argcheck(L, length != SIZE_MAX, 2,
                self->item.element ? "a list is expected, whose indices start at 1 and have no gaps"
                                   : "a list of structs is expected, even for one: { { ... } }");
  if (length % size)
    return luaL_error(L, "%s is no whole number of %s", describe_value(L, 2), self->item.name);
  struct memory range = range_of(L, self, first, first + length / size - 1);
  luaL_argcheck(L, !is_table || length < INT_MAX, 2, "table too long");
  struct packing packing = packing_for(L, self);
  const char *bytes = is_table ? packed(L, arena, self, packing, (int)length) : lua_tostring(L, 2);
  if (packing.found)
    targets_set(L, 1, range, packing.found, range.bytes);
  struct work work = work_on_self(L, 4, "write", NULL);
  use_for_transfer(L, &work, self);
  return finish(arena, push_work_outcome(L, work.context, memory_write(&work, range, bytes)));
}

static const luaL_Reg methods[] = {
    {"type", buffer_type},       {"pointer", buffer_pointer},
    {"view", buffer_view},       {"fill", buffer_fill},
    {"write", buffer_write},     {"tostring", buffer_tostring},
    {"totable", buffer_totable}, {NULL, NULL},
};
const struct handle_class buffer_class = {"cudacompat.buffer", release, methods, buffer_length,
                                          describe};

void open_buffer(lua_State *L) {
  static const luaL_Reg functions[] = {{"buffer", core_buffer},
                                       {"wrap", core_wrap},
                                       {"retype", core_retype},
                                       {"global", core_global},
                                       {"is_buffer", core_is_buffer},
                                       {"plain_list", core_plain_list},
                                       {NULL, NULL}};
  register_class(L, &buffer_class);
  luaL_setfuncs(L, functions, 0);
}
