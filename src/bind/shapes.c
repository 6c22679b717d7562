#include "bind/shapes.h"

#include "bind/items.h"

#include <stdio.h>

static uint64_t count_field(lua_State *L, const char *key) {
  uint64_t count = 0;
  lua_getfield(L, -1, key);
  luaL_argcheck(L, to_count(L, -1, &count), 4, key);
  lua_pop(L, 1);
  return count;
}

void read_shape(lua_State *L, struct shape *shape) {
  static const char *const kinds[] = {
      [SHAPE_SCALAR] = "scalar", [SHAPE_POINTER] = "pointer", [SHAPE_ARRAY] = "array",
      [SHAPE_STRUCT] = "struct", [SHAPE_VOID] = "void",       NULL};
  lua_getfield(L, -1, "kind");
  shape->kind = luaL_checkoption(L, -1, NULL, kinds);
  lua_pop(L, 1);
  (void)snprintf(shape->label, sizeof shape->label, "%s", text_option(L, -1, "label"));
  shape->element = element_named(text_option(L, -1, "element"));
  shape->any_byte = boolean_option(L, -1, "any_byte");
  shape->size = count_field(L, "size");
  shape->alignment = count_field(L, "alignment");
  shape->offset = count_field(L, "offset");
  shape->parts = count_field(L, "parts");
  shape->span = count_field(L, "span");
}

/* Libraries that lack these types, such as NumPy, keep their bits in unsigned integers. */
static bool is_kept_as_bits(const struct element *element) {
  return element->format.exponent_bits && !text_equal(element->name, "half");
}

static bool holds_such(const struct item *item, const struct shape *target) {
  const struct element *held = item->element, *wanted = target->element;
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

/* NOLINTBEGIN(misc-no-recursion): no deeper than the signature nests, or than MOST_POINTER_DEPTH */
static const char *use_buffer(lua_State *L, int index, struct buffer *buffer,
                              const struct shape *target, struct work *work, int depth);

/* A kernel may follow any pointer in it. */
static const char *use_targets(lua_State *L, int index, const struct buffer *buffer,
                               const struct shape *target, struct work *work, int depth) {
  static const struct shape anything = {.kind = SHAPE_VOID, .size = 1, .alignment = 1};
  if (depth == MOST_POINTER_DEPTH)
    return "its pointers lead in a circle, or through too many buffers";
  push_targets(L, index);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    uint64_t offset = (uint64_t)lua_tonumber(L, -2) - buffer->memory.address;
    const char *problem =
        offset >= buffer->memory.bytes
            ? NULL
            : use_buffer(L, lua_gettop(L), lua_touserdata(L, -1),
                         target->kind == SHAPE_POINTER ? target + 1 : &anything, work, depth + 1);
    if (problem)
      return lua_pushfstring(L, "pointer %d: %s", (int)(offset / sizeof(cu_address)) + 1, problem);
  }
  lua_pop(L, 1);
  return NULL;
}

static const char *use_buffer(lua_State *L, int index, struct buffer *buffer,
                              const struct shape *target, struct work *work, int depth) {
  if (!handle_is_open(&buffer->handle))
    return "the buffer is closed";
  if (buffer->handle.context != work->context)
    return lua_pushfstring(L, "the buffer is on GPU %d, and the kernel on GPU %d",
                           buffer->handle.context->index, work->context->index);
  if (!holds_such(&buffer->item, target))
    return lua_pushfstring(L, "the buffer holds %s", buffer->item.name);
  if (buffer->memory.address & (target->alignment - 1))
    return lua_pushfstring(L, "the buffer is not aligned to %d bytes", (int)target->alignment);
  if (buffer->item.size != target->size && buffer->memory.bytes % target->size)
    return "the buffer holds no whole number of those";
  use_handle(L, work, index, &buffer->handle);
  return holds_pointers(buffer) ? use_targets(L, index, buffer, target, work, depth) : NULL;
}

/* LuaJIT's spelling of each type that it has. */
static bool is_c_name_of(const char *name, const struct element *element) {
  static const char *const names[][2] = {{"char", "int8"},     {"unsigned char", "uint8"},
                                         {"short", "int16"},   {"unsigned short", "uint16"},
                                         {"int", "int32"},     {"unsigned int", "uint32"},
                                         {"int64_t", "int64"}, {"uint64_t", "uint64"}};
  name = text_after(name, "const ") ? text_after(name, "const ") : name;
  for (size_t i = 0; i < COUNT_OF(names); i++)
    name = text_equal(name, names[i][0]) ? names[i][1] : name;
  return text_equal(name, "void") || !element || text_equal(name, element->name);
}

static const char *to_foreign_pointer(lua_State *L, int index, const struct shape *target,
                                      const struct work *work, uint64_t *address) {
  int top = lua_gettop(L);
  const char *name = to_c_pointer(L, index, address);
  if (!name)
    return lua_pushfstring(L, "%s is not a buffer", describe_value(L, index));
  if (!is_c_name_of(name, target->element))
    return lua_pushfstring(L, "it points to %s", name);
  lua_settop(L, top);
  if (*address % target->alignment)
    return lua_pushfstring(L, "it is not aligned to %d bytes", (int)target->alignment);
  struct memory first = {work->context, *address, *address ? target->size : 0, MEMORY_DEVICE};
  return memory_check_foreign(first) ? NULL : work->context->failure.message;
}

static const char *to_pointer(lua_State *L, int index, const struct shape *target,
                              struct work *work, char *to) {
  struct buffer *buffer = test_handle(L, index, &buffer_class);
  uint64_t address = buffer ? buffer->memory.address : 0;
  const char *problem = NULL;
  if (buffer)
    problem = use_buffer(L, index, buffer, target, work, 0);
  else if (!lua_isboolean(L, index) || lua_toboolean(L, index))
    problem = to_foreign_pointer(L, index, target, work, &address);
  memcpy(to, &address, sizeof address);
  return problem;
}

static const char *to_parts(lua_State *L, int index, const struct shape *shape, struct work *work,
                            char *to) {
  if (!shape->parts && shape->size == 1)
    return "this struct shows no fields, so give it as a string of one byte, such as \"\\0\"";
  if (!shape->parts)
    return "the fields of this struct are not known, so give it as a packed string";
  if (lua_rawlen(L, index) != shape->parts)
    return lua_pushfstring(L, "it takes a list of %d values, not %d", (int)shape->parts,
                           (int)lua_rawlen(L, index));
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  uint64_t keys = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), keys++)
    if (lua_type(L, -2) == LUA_TSTRING)
      return lua_pushfstring(L, "its values go in order, and not by a name such as '%s'",
                             lua_tostring(L, -2));
  if (keys > shape->parts)
    return "it takes a list, whose indices start at 1 and have no gaps";
  memset(to, 0, shape->size);
  const struct shape *part = shape + 1;
  for (uint64_t i = 0; i < shape->parts; i++) {
    bool is_array = shape->kind == SHAPE_ARRAY;
    lua_rawgeti(L, index, (int)i + 1);
    const char *problem =
        to_argument(L, lua_gettop(L), part, work, to + (is_array ? i * part->size : part->offset));
    if (problem)
      return lua_pushfstring(L, "value %d (%s): %s", (int)i + 1, part->label, problem);
    lua_pop(L, 1);
    part += is_array ? 0 : part->span;
  }
  return NULL;
}

const char *to_argument(lua_State *L, int index, const struct shape *shape, struct work *work,
                        char *to) {
  if (shape->kind == SHAPE_POINTER)
    return to_pointer(L, index, shape + 1, work, to);
  if (shape->kind == SHAPE_SCALAR &&
      !(shape->size < 4 && is_kept_as_bits(shape->element) && lua_type(L, index) == LUA_TSTRING))
    return to_element(L, index, shape->element, to);
  if (lua_istable(L, index))
    return to_parts(L, index, shape, work, to);
  if (lua_type(L, index) != LUA_TSTRING || lua_rawlen(L, index) != shape->size)
    return lua_pushfstring(L, "%s is not a %spacked string of %d bytes", describe_value(L, index),
                           shape->parts && !lua_isstring(L, index) ? "list, or a " : "",
                           (int)shape->size);
  memcpy(to, lua_tostring(L, index), shape->size);
  return NULL;
}
/* NOLINTEND(misc-no-recursion) */
