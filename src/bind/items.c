#include "bind/items.h"

#include "bind/bit_fields.h"

#include <stdio.h>

struct item check_item(lua_State *L, int index) {
  struct item item = {.element = element_named(text_option(L, index, "element"))};
  lua_getfield(L, index, "lanes");
  lua_getfield(L, index, "shapes");
  item.lanes = (size_t)lua_tointeger(L, -2);
  item.shapes = lua_isnil(L, -1) ? NULL : check_shapes(L, -1);
  lua_pop(L, 2);
  luaL_argcheck(L, item.shapes || (item.element && item.lanes >= 1 && item.lanes <= MOST_LANES),
                index, "no such type");
  if (item.shapes) {
    item.size = item.shapes->all->size;
    item.alignment = item.shapes->all->alignment;
  } else if (item.element) {
    item.size = item.element->size * item.lanes;
    item.alignment = item.element->size;
  }
  (void)snprintf(item.name, sizeof item.name, "%s", text_option(L, index, "name"));
  return item;
}

bool items_are_alike(const struct item *one, const struct item *other) {
  if (one->element || other->element)
    return one->element == other->element && one->lanes == other->lanes;
  const struct shape *own = one->shapes->all, *theirs = other->shapes->all;
  bool is_alike = own->span == theirs->span && text_equal(one->name, other->name);
  for (size_t i = 0; is_alike && i < own->span; i++)
    is_alike = text_equal(own[i].label, theirs[i].label) && own[i].offset == theirs[i].offset &&
               own[i].bit == theirs[i].bit && own[i].bits == theirs[i].bits;
  return is_alike;
}

size_t list_length(lua_State *L, int index) {
  size_t length = lua_rawlen(L, index), count = 0;
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    count += lua_type(L, -2) != LUA_TSTRING || !text_equal(lua_tostring(L, -2), "n") ||
             lua_tonumber(L, -1) != (lua_Number)length;
  return count == length ? length : SIZE_MAX;
}

const char *to_item(lua_State *L, const struct item *item, const struct packing *packing,
                    char *to) {
  if (item->shapes)
    return to_value(L, lua_gettop(L), item->shapes->all, packing, to);
  if (item->lanes == 1)
    return to_stored(L, -1, item->element, to);
  if (!lua_istable(L, -1) || list_length(L, -1) != item->lanes)
    return lua_pushfstring(L, "%s is not a list of %d numbers", describe_value(L, -1),
                           (int)item->lanes);
  for (size_t i = 0; i < item->lanes; i++) {
    lua_rawgeti(L, -1, (int)i + 1);
    const char *problem = to_stored(L, -1, item->element, to + i * item->element->size);
    if (problem)
      return problem;
    lua_pop(L, 1);
  }
  return NULL;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than the type nests */
static void push_value(lua_State *L, const struct shape *shape, const struct reading *reading,
                       size_t offset);

/* Into the table on top of the stack, as are the fields of a base or of an anonymous member. */
static void set_parts(lua_State *L, const struct shape *whole, const struct reading *reading,
                      size_t offset) {
  bool is_array = whole->kind == SHAPE_ARRAY;
  uint64_t count = whole->is_union && !whole->has_names ? 1 : whole->parts;
  const struct shape *part = whole + 1;
  for (uint64_t i = 0; i < count; i++, part += is_array ? 0 : part->span) {
    size_t at = offset + (is_array ? i * part->size : part->offset);
    if (whole->has_names && !part->name) {
      set_parts(L, part, reading, at);
      continue;
    }
    push_value(L, part, reading, at);
    if (whole->has_names)
      lua_setfield(L, -2, part->name);
    else
      lua_rawseti(L, -2, (int)i + 1);
  }
}

static void push_value(lua_State *L, const struct shape *shape, const struct reading *reading,
                       size_t offset) {
  const char *bytes = reading->bytes + offset;
  if (shape->kind == SHAPE_POINTER) {
    cu_address address;
    memcpy(&address, bytes, sizeof address);
    push_pointer(L, reading->targets, reading->address + offset, address);
  } else if (shape->bits) {
    push_bit_field(L, shape, bytes);
  } else if (shape->kind == SHAPE_SCALAR) {
    push_element(L, shape->element, bytes);
  } else if (shape->is_opaque) {
    lua_pushlstring(L, bytes, shape->size);
  } else {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_newtable(L);
    set_parts(L, shape, reading, offset);
  }
}
/* NOLINTEND(misc-no-recursion) */

void push_item(lua_State *L, const struct item *item, const struct reading *reading,
               size_t offset) {
  if (item->shapes) {
    push_value(L, item->shapes->all, reading, offset);
    return;
  }
  if (item->lanes > 1)
    lua_createtable(L, (int)item->lanes, 0);
  for (size_t i = 0; i < item->lanes; i++) {
    push_element(L, item->element, reading->bytes + offset + i * item->element->size);
    if (item->lanes > 1)
      lua_rawseti(L, -2, (int)i + 1);
  }
}
