#include "bind/items.h"

#include <stdio.h>

struct item check_item(lua_State *L, int index) {
  struct item item = {.element = element_named(text_option(L, index, "element"))};
  lua_getfield(L, index, "lanes");
  item.lanes = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  luaL_argcheck(L, item.element && item.lanes >= 1 && item.lanes <= MOST_LANES, index,
                "no such type");
  item.size = item.element ? item.element->size * item.lanes : 0;
  (void)snprintf(item.name, sizeof item.name, "%s", text_option(L, index, "name"));
  return item;
}

size_t list_length(lua_State *L, int index) {
  size_t length = lua_rawlen(L, index), count = 0;
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    count += lua_type(L, -2) != LUA_TSTRING || !text_equal(lua_tostring(L, -2), "n") ||
             lua_tonumber(L, -1) != (lua_Number)length;
  return count == length ? length : SIZE_MAX;
}

static const char *to_pointer(lua_State *L, const struct buffer *buffer, char *to) {
  const struct buffer *target = test_handle(L, -1, &buffer_class);
  memcpy(to, &(cu_address){target ? target->memory.address : 0}, sizeof(cu_address));
  if (!target)
    return lua_isboolean(L, -1) && !lua_toboolean(L, -1)
               ? NULL
               : lua_pushfstring(L, "%s is not a buffer", describe_value(L, -1));
  if (!handle_is_open(&target->handle))
    return "the buffer is closed";
  return target->handle.gpu == buffer->handle.gpu ? NULL : "the buffer is on another GPU";
}

/* The upper half of uint64 is read as negative integers, so it is written as those too. */
static const char *to_lane(lua_State *L, const struct element *element, char *to) {
  bool takes_all_bits =
      element->kind == ELEMENT_UNSIGNED && element->size == 8 && lua_isinteger(L, -1);
  return to_element(L, -1, takes_all_bits ? element_named("int64") : element, to);
}

const char *to_item(lua_State *L, const struct buffer *buffer, char *to) {
  const struct item *item = &buffer->item;
  if (item->element->kind == ELEMENT_POINTER)
    return to_pointer(L, buffer, to);
  if (item->lanes == 1)
    return to_lane(L, item->element, to);
  if (!lua_istable(L, -1) || list_length(L, -1) != item->lanes)
    return lua_pushfstring(L, "%s is not a list of %d numbers", describe_value(L, -1),
                           (int)item->lanes);
  for (size_t i = 0; i < item->lanes; i++) {
    lua_rawgeti(L, -1, (int)i + 1);
    const char *problem = to_lane(L, item->element, to + i * item->element->size);
    if (problem)
      return problem;
    lua_pop(L, 1);
  }
  return NULL;
}

void push_item(lua_State *L, const struct item *item, const char *from) {
  if (item->lanes > 1)
    lua_createtable(L, (int)item->lanes, 0);
  for (size_t i = 0; i < item->lanes; i++) {
    push_element(L, item->element, from + i * item->element->size);
    if (item->lanes > 1)
      lua_rawseti(L, -2, (int)i + 1);
  }
}

void push_targets(lua_State *L, int index) {
  luaL_checkstack(L, 6, NULL);
  lua_getuservalue(L, index);
  for (lua_rawgeti(L, -1, 1); test_handle(L, -1, &buffer_class);
       lua_rawgeti(L, -1, 1)) { /* a view's parent */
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

/* Addresses have fewer than 53 bits. */
void push_target(lua_State *L, cu_address address) {
  lua_pushnumber(L, (lua_Number)address);
  lua_rawget(L, -2);
}

void set_target(lua_State *L, cu_address address) {
  if (!lua_toboolean(L, -1)) {
    lua_pop(L, 1);
    lua_pushnil(L);
  }
  lua_pushnumber(L, (lua_Number)address);
  lua_insert(L, -2);
  lua_rawset(L, -3);
}
