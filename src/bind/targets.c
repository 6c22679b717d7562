#include "bind/targets.h"

static bool is_same_struct(const struct shape *held, const struct shape *wanted) {
  return held->size == wanted->size &&
         (!held->tag || !wanted->tag || text_equal(held->tag, wanted->tag));
}

static bool holds_such(const struct item *item, const struct shape *target) {
  const struct element *held = item->element, *wanted = target->element;
  if (!held) /* the size of a struct that is only declared is not known, and stands as 1 */
    return target->kind == SHAPE_VOID ||
           (target->kind == SHAPE_STRUCT &&
            (target->size == 1 || is_same_struct(item->shapes->all, target)));
  if (!wanted)
    return true;
  if (held == wanted)
    return item->lanes == 1 || item->size == target->size;
  if (item->lanes > 1 || held->size != wanted->size)
    return false;
  return target->any_byte ? held->kind != ELEMENT_FLOAT
                          : held->kind == ELEMENT_UNSIGNED &&
                                (wanted->kind == ELEMENT_POINTER || is_kept_as_bits(wanted));
}

/* Peer access need not cover the memory of another library, or a module's globals. */
static bool is_within_reach(struct buffer *buffer, struct context *context) {
  const struct handle *root = root_of(&buffer->handle);
  return buffer->memory.kind != MEMORY_DEVICE ||
         (root->class == &buffer_class && ((const struct buffer *)root)->allocated &&
          context_reaches(context, root->context));
}

const char *check_target(lua_State *L, struct buffer *buffer, const struct shape *target,
                         struct context *context) {
  if (!handle_is_open(&buffer->handle))
    return "the buffer is closed";
  if (buffer->handle.context != context && !is_within_reach(buffer, context))
    return lua_pushfstring(L, "the buffer is on GPU %d, and GPU %d has no peer access to it",
                           buffer->handle.context->index, context->index);
  if (!holds_such(&buffer->item, target))
    return lua_pushfstring(L,
                           target->tag ? "the buffer holds %s, and not %s" : "the buffer holds %s",
                           buffer->item.name, target->tag);
  if (buffer->memory.address & (target->alignment - 1))
    return lua_pushfstring(L, "the buffer is not aligned to %d bytes", (int)target->alignment);
  if (buffer->item.size != target->size && buffer->memory.bytes % target->size)
    return "the buffer holds no whole number of those";
  return NULL;
}

void push_targets(lua_State *L, int index) {
  luaL_checkstack(L, 6, NULL);
  lua_getuservalue(L, index);
  for (lua_rawgeti(L, -1, 1);
       test_handle(L, -1, &buffer_class) || test_handle(L, -1, &module_class);
       lua_rawgeti(L, -1, 1)) { /* the parent of a view, a global or a kernel */
    lua_getuservalue(L, -1);
    lua_replace(L, -3);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  lua_getfield(L, -1, "targets");
  if (lua_isnil(L, -1)) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "targets");
  }
  lua_remove(L, -2);
}

/* As lua_next on a table of targets, for those within the buffer. Gives the number of their item.
 */
static bool next_target(lua_State *L, const struct buffer *buffer, int *item) {
  for (; lua_next(L, -2); lua_pop(L, 1)) {
    uint64_t offset = (uint64_t)lua_tonumber(L, -2) - buffer->memory.address;
    *item = (int)(offset / buffer->item.size) + 1;
    if (offset < buffer->memory.bytes)
      return true;
  }
  return false;
}

/* Adds the buffer on top of the stack to the list at `pending`, unless that has had its allocation.
 */
static void postpone(lua_State *L, int pending, struct buffer *buffer) {
  lua_pushlightuserdata(L, root_of(&buffer->handle));
  lua_rawget(L, pending);
  if (lua_isnil(L, -1)) {
    lua_pushlightuserdata(L, root_of(&buffer->handle));
    lua_pushboolean(L, true);
    lua_rawset(L, pending);
    lua_pushvalue(L, -2);
    lua_rawseti(L, pending, (int)lua_rawlen(L, pending) + 1);
  }
  lua_pop(L, 1);
}

/* For the target on top of the stack. */
static const char *use_any(lua_State *L, int pending, struct work *work, bool is_graph) {
  struct buffer *target = lua_touserdata(L, -1);
  if (is_graph ? !root_of(&target->handle)->holds : !handle_is_open(&target->handle))
    return "a closed buffer";
  if (target->handle.context != work->context && !is_within_reach(target, work->context))
    return "a buffer on a GPU to which there is no peer access";
  use_handle(L, work, lua_gettop(L), &target->handle);
  if (holds_pointers(target))
    postpone(L, pending, target);
  return NULL;
}

/* Structs may be linked in a circle or in a long chain. Past the first buffer, each allocation is
   therefore walked once and as a whole. */
static const char *use_pending(lua_State *L, int pending, struct work *work, bool is_graph) {
  for (int i = 1; i <= (int)lua_rawlen(L, pending); i++) {
    lua_settop(L, pending);
    lua_rawgeti(L, pending, i);
    push_targets(L, pending + 1);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
      const char *problem = use_any(L, pending, work, is_graph);
      if (problem)
        return problem;
    }
  }
  lua_settop(L, pending - 1);
  return NULL;
}

SELDOM_CALLED const char *use_reachable(lua_State *L, int index, struct work *work, bool is_graph) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  int pending = lua_gettop(L), item = 0;
  push_targets(L, index);
  for (lua_pushnil(L); next_target(L, lua_touserdata(L, index), &item); lua_pop(L, 1)) {
    const char *problem = use_any(L, pending, work, is_graph);
    if (problem)
      return lua_pushfstring(L, "%s, from item %d", problem, item);
  }
  const char *problem = use_pending(L, pending, work, is_graph);
  return problem ? lua_pushfstring(L, "%s, by way of others", problem) : NULL;
}

SELDOM_CALLED void use_globals(lua_State *L, int index, struct work *work, bool is_graph) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  lua_pushvalue(L, index);
  lua_rawseti(L, -2, 1);
  const char *problem = use_pending(L, lua_gettop(L), work, is_graph);
  if (problem)
    luaL_error(L,
               "launch: a global of the module leads to %s; write another buffer there, or false",
               problem);
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than the signature nests */
SELDOM_CALLED static const char *use_typed_targets(lua_State *L, int index,
                                                   const struct shape *target, struct work *work) {
  int item = 0;
  push_targets(L, index);
  for (lua_pushnil(L); next_target(L, lua_touserdata(L, index), &item); lua_pop(L, 1)) {
    const char *problem = use_buffer(L, lua_gettop(L), lua_touserdata(L, -1), target, work);
    if (problem)
      return lua_pushfstring(L, "pointer %d: %s", item, problem);
  }
  lua_pop(L, 1);
  return NULL;
}

const char *use_buffer(lua_State *L, int index, struct buffer *buffer, const struct shape *target,
                       struct work *work) {
  const char *problem = check_target(L, buffer, target, work->context);
  if (problem)
    return problem;
  use_handle(L, work, index, &buffer->handle);
  if (!holds_pointers(buffer))
    return NULL;
  if (target->kind == SHAPE_POINTER)
    return use_typed_targets(L, index, target + 1, work);
  problem = use_reachable(L, index, work, false);
  return problem ? lua_pushfstring(L, "it leads to %s", problem) : NULL;
}
/* NOLINTEND(misc-no-recursion) */

/* Addresses have fewer than 53 bits. */
static void push_place(lua_State *L, cu_address place) {
  lua_pushnumber(L, (lua_Number)place);
}

/* Pushes the targets, with those of the range taken from the table at `from`, `shift` bytes on. */
static void push_replaced(lua_State *L, int index, struct memory range, int from,
                          cu_address shift) {
  struct buffer *buffer = lua_touserdata(L, index);
  const struct item *item = &buffer->item;
  struct handle *root = root_of(&buffer->handle);
  if (root->class == &module_class && !root->has_targets) {
    root->has_targets = true;
    root->gpu->closings++; /* so that a bound launch looks again */
  }
  push_targets(L, index);
  for (cu_address at = range.address; at < range.address + range.bytes; at += item->size)
    for (size_t i = 0; i < item->shapes->pointer_count; i++) {
      push_place(L, at + item->shapes->pointers[i]);
      push_place(L, at + item->shapes->pointers[i] + shift);
      lua_rawget(L, from);
      lua_rawset(L, -3);
    }
}

void targets_copy(lua_State *L, int index, struct memory range, int source) {
  cu_address start = ((const struct buffer *)lua_touserdata(L, source))->memory.address;
  push_targets(L, source);
  push_replaced(L, index, range, lua_gettop(L), start - range.address);
  lua_pop(L, 2);
}

void targets_set(lua_State *L, int index, struct memory range, int found, size_t period) {
  lua_newtable(L);
  push_replaced(L, index, range, lua_gettop(L), 0);
  for (int at = 0; at < (int)lua_rawlen(L, found); at += FOUND_PLACES) {
    lua_rawgeti(L, found, at + FOUND_OFFSET);
    for (uint64_t offset = (uint64_t)lua_tonumber(L, -1); offset < range.bytes; offset += period) {
      push_place(L, range.address + offset);
      lua_rawgeti(L, found, at + FOUND_BUFFER);
      lua_rawset(L, -4);
    }
    lua_pop(L, 1);
  }
  lua_pop(L, 2);
}

void push_pointer(lua_State *L, int targets, cu_address place, cu_address address) {
  push_place(L, place);
  lua_rawget(L, targets);
  const struct buffer *target = test_handle(L, -1, &buffer_class);
  if (target && target->memory.address == address)
    return;
  lua_pop(L, 1);
  if (address)
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is what a device pointer is */
    lua_pushlightuserdata(L, (void *)(uintptr_t)address);
  else
    lua_pushboolean(L, false);
}
