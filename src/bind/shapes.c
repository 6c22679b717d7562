#include "bind/shapes.h"

#include "bind/bit_fields.h"
#include "bind/structs.h"
#include "bind/targets.h"

#include <math.h>

#define SHAPES "cudacompat.shapes"

static uint64_t count_field(lua_State *L, const char *key) {
  uint64_t count = 0;
  lua_getfield(L, -1, key);
  luaL_argcheck(L, lua_isnil(L, -1) || to_count(L, -1, &count), 1, key);
  lua_pop(L, 1);
  return count;
}

/* From the table on top of the stack. */
static struct shape read_shape(lua_State *L) {
  static const char *const kinds[] = {
      [SHAPE_SCALAR] = "scalar", [SHAPE_POINTER] = "pointer", [SHAPE_ARRAY] = "array",
      [SHAPE_STRUCT] = "struct", [SHAPE_VOID] = "void",       NULL};
  lua_getfield(L, -1, "kind");
  int kind = luaL_checkoption(L, -1, NULL, kinds);
  lua_pop(L, 1);
  return (struct shape){
      .kind = kind,
      .element = element_named(text_option(L, -1, "element")),
      .size = count_field(L, "size"),
      .alignment = count_field(L, "alignment"),
      .offset = count_field(L, "offset"),
      .parts = count_field(L, "parts"),
      .span = count_field(L, "span"),
      .bit = (unsigned)count_field(L, "bit"),
      .bits = (unsigned)count_field(L, "bits"),
      .any_byte = boolean_option(L, -1, "any_byte"),
      .is_union = boolean_option(L, -1, "is_union"),
      .is_opaque = boolean_option(L, -1, "is_opaque"),
      .has_names = boolean_option(L, -1, "has_names"),
      .label = text_option(L, -1, "label"),
      .tag = text_option(L, -1, "tag"),
      .name = text_option(L, -1, "name"),
  };
}

/* (shapes, offsets of pointers) */
static int core_shapes(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t count = lua_rawlen(L, 1), pointers = lua_rawlen(L, 2);
  struct shapes *shapes = lua_newuserdata(L, sizeof *shapes + count * sizeof(struct shape) +
                                                 pointers * sizeof(uint64_t));
  shapes->pointer_count = pointers;
  shapes->pointers = (uint64_t *)(shapes->all + count);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 1, (int)i + 1);
    shapes->all[i] = read_shape(L);
    lua_pop(L, 1);
  }
  for (size_t i = 0; i < pointers; i++) {
    lua_rawgeti(L, 2, (int)i + 1);
    shapes->pointers[i] = (uint64_t)lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  lua_pushvalue(L, 1);
  lua_setuservalue(L, -2);
  luaL_newmetatable(L, SHAPES);
  lua_setmetatable(L, -2);
  return 1;
}

const struct shapes *check_shapes(lua_State *L, int index) {
  return luaL_checkudata(L, index, SHAPES);
}

void open_shapes(lua_State *L) {
  static const luaL_Reg functions[] = {{"shapes", core_shapes}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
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

SELDOM_CALLED static const char *to_foreign_pointer(lua_State *L, int index,
                                                    const struct shape *target,
                                                    struct context *context, uint64_t *address) {
  int top = lua_gettop(L);
  const char *name = to_c_pointer(L, index, address);
  if (!name)
    return lua_pushfstring(L, "%s is not a buffer", describe_value(L, index));
  if (!is_c_name_of(name, target->element))
    return lua_pushfstring(L, "it points to %s", name);
  lua_settop(L, top);
  if (*address % target->alignment)
    return lua_pushfstring(L, "it is not aligned to %d bytes", (int)target->alignment);
  struct memory first = {context, *address, *address ? target->size : 0, MEMORY_DEVICE};
  return memory_check_foreign(first) ? NULL : context->failure.message;
}

SELDOM_CALLED static void note_found(lua_State *L, int index, const struct shape *target,
                                     const struct packing *packing, const char *to) {
  int before = (int)lua_rawlen(L, packing->found);
  lua_pushvalue(L, index);
  lua_rawseti(L, packing->found, before + FOUND_BUFFER);
  lua_pushnumber(L, (lua_Number)(to - packing->start));
  lua_rawseti(L, packing->found, before + FOUND_OFFSET);
  lua_pushlightuserdata(L, (void *)target);
  lua_rawseti(L, packing->found, before + FOUND_TARGET);
}

static const char *to_pointer(lua_State *L, int index, const struct shape *target,
                              const struct packing *packing, char *to) {
  struct buffer *buffer = test_handle(L, index, &buffer_class);
  uint64_t address = buffer ? buffer->memory.address : 0;
  const char *problem = NULL;
  if (buffer)
    problem = packing->work ? use_buffer(L, index, buffer, target, packing->work)
                            : check_target(L, buffer, target, packing->context);
  else if (packing->is_stored && lua_islightuserdata(L, index)) /* as a kernel wrote it */
    address = (uintptr_t)lua_touserdata(L, index);
  else if (!lua_isboolean(L, index) || lua_toboolean(L, index))
    problem = to_foreign_pointer(L, index, target, packing->context, &address);
  if (buffer && packing->found)
    note_found(L, index, target, packing, to);
  memcpy(to, &address, sizeof address);
  return problem;
}

/* Many bytes stand for true or for NaN, and another member of the union may need just these. */
SELDOM_CALLED static bool is_there_already(lua_State *L, int index, const struct element *element,
                                           const char *at) {
  push_element(L, element, at);
  bool is_same =
      lua_type(L, index) == lua_type(L, -1) &&
      (lua_isboolean(L, -1) ? lua_toboolean(L, -1) == lua_toboolean(L, index)
                            : element->kind == ELEMENT_FLOAT && isnan(lua_tonumber(L, -1)) &&
                                  isnan(lua_tonumber(L, index)));
  lua_pop(L, 1);
  return is_same;
}

static const char *to_scalar(lua_State *L, int index, const struct shape *shape,
                             const struct packing *packing, char *to) {
  if (shape->bits)
    return to_bit_field(L, index, shape, to);
  if (packing->is_shared && is_there_already(L, index, shape->element, to))
    return NULL;
  return packing->is_stored ? to_stored(L, index, shape->element, to)
                            : to_element(L, index, shape->element, to);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the type nests */
SELDOM_CALLED const char *to_part(lua_State *L, int index, const struct shape *shape,
                                  const struct packing *packing, char *to) {
  if (shape->kind == SHAPE_POINTER)
    return to_pointer(L, index, shape + 1, packing, to);
  if (shape->kind == SHAPE_SCALAR &&
      !(is_kept_as_bits(shape->element) && lua_type(L, index) == LUA_TSTRING))
    return to_scalar(L, index, shape, packing, to);
  if (lua_istable(L, index))
    return to_fields(L, index, shape, packing, to);
  if (lua_type(L, index) != LUA_TSTRING || lua_rawlen(L, index) != shape->size)
    return lua_pushfstring(L, "%s is not a %spacked string of %d bytes", describe_value(L, index),
                           shape->is_opaque || lua_isstring(L, index) ? ""
                           : shape->has_names                         ? "table, or a "
                                                                      : "list, or a ",
                           (int)shape->size);
  memcpy(to, lua_tostring(L, index), shape->size);
  return NULL;
}

const char *to_value(lua_State *L, int index, const struct shape *shape,
                     const struct packing *packing, char *to) {
  if (shape->kind == SHAPE_POINTER)
    return to_pointer(L, index, shape + 1, packing, to);
  if (shape->kind == SHAPE_SCALAR && shape->size >= 4) /* no buffer's item is a bare number */
    return to_element(L, index, shape->element, to);
  memset(to, 0, shape->size);
  return to_part(L, index, shape, packing, to);
}
