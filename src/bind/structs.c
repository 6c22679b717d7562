#include "bind/structs.h"

#include "bind/items.h"

#define FOR_FIELDS(field, whole)                                                                   \
  for (const struct shape *(field) = (whole) + 1; (field) < (whole) + (whole)->span;               \
       (field) += (field)->span)

/* NOLINTBEGIN(misc-no-recursion): no deeper than the type nests */

static const char *to_list(lua_State *L, int index, const struct shape *shape,
                           const struct packing *packing, char *to) {
  uint64_t wanted = shape->is_union && shape->parts ? 1 : shape->parts; /* as in C, its first */
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    if (lua_type(L, -2) == LUA_TSTRING)
      return lua_pushfstring(
          L,
          shape->has_names ? "its values go in order or by name, and '%s' is among ones in order"
                           : "its values go in order, and not by a name such as '%s'",
          lua_tostring(L, -2));
  if (lua_rawlen(L, index) != wanted)
    return lua_pushfstring(L, "it takes a list of %d values, not %d", (int)wanted,
                           (int)lua_rawlen(L, index));
  if (list_length(L, index) != wanted)
    return "it takes a list, whose indices start at 1 and have no gaps";
  bool is_array = shape->kind == SHAPE_ARRAY;
  const struct shape *part = shape + 1;
  for (uint64_t i = 0; i < wanted; i++, part += is_array ? 0 : part->span) {
    lua_rawgeti(L, index, (int)i + 1);
    const char *problem =
        to_part(L, lua_gettop(L), part, packing, to + (is_array ? i * part->size : part->offset));
    if (problem)
      return lua_pushfstring(L, "value %d (%s): %s", (int)i + 1, part->label, problem);
    lua_pop(L, 1);
  }
  return NULL;
}

/* Returns whether it is there. No metamethod runs, as one could close a buffer that was checked. */
static bool push_field(lua_State *L, int index, const char *name) {
  lua_pushstring(L, name);
  lua_rawget(L, index);
  return !lua_isnil(L, -1);
}

/* A base, or an anonymous struct or union, has its fields in the same table. */
static size_t count_given(lua_State *L, int index, const struct shape *field, bool is_whole) {
  size_t count = 0;
  if (field->name && !is_whole) {
    count = push_field(L, index, field->name);
    lua_pop(L, 1);
    return count;
  }
  FOR_FIELDS(inner, field) {
    count += count_given(L, index, inner, false);
  }
  return count;
}

/* Adds the names of its fields to the string on top of the stack. */
static void add_names(lua_State *L, const struct shape *whole) {
  FOR_FIELDS(field, whole) {
    if (field->name) {
      lua_pushfstring(L, lua_rawlen(L, -1) ? ", %s" : "%s", field->name);
      lua_concat(L, 2);
    } else {
      add_names(L, field);
    }
  }
}

static const char *push_names(lua_State *L, const struct shape *whole) {
  lua_pushliteral(L, "");
  add_names(L, whole);
  return lua_tostring(L, -1);
}

static bool has_field(const struct shape *whole, const char *name) {
  FOR_FIELDS(field, whole) {
    if (field->name ? text_equal(field->name, name) : has_field(field, name))
      return true;
  }
  return false;
}

static const char *check_keys(lua_State *L, int index, const struct shape *whole) {
  size_t keys = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    keys++;
  if (keys == count_given(L, index, whole, true))
    return NULL;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING)
      return "it takes its fields' names, or a list whose indices start at 1 and have no gaps";
    const char *key = lua_tostring(L, -2);
    if (!has_field(whole, key))
      return lua_pushfstring(L, "it has no field '%s'; there are %s", key,
                             whole->parts ? push_names(L, whole) : "none");
  }
  return NULL;
}

static const char *to_named(lua_State *L, int index, const struct shape *whole,
                            const struct packing *packing, char *to);

static const char *to_field(lua_State *L, int index, const struct shape *field,
                            const struct packing *packing, char *whole) {
  if (!field->name)
    return to_named(L, index, field, packing, whole + field->offset);
  if (!push_field(L, index, field->name))
    return lua_pushfstring(L, "the field '%s' (%s) is missing", field->name, field->label);
  const char *problem = to_part(L, lua_gettop(L), field, packing, whole + field->offset);
  if (problem)
    return lua_pushfstring(L, "field '%s' (%s): %s", field->name, field->label, problem);
  lua_pop(L, 1);
  return NULL;
}

/* A union reads back with all its members, so several may be given if they agree. Two rounds settle
   the bytes, and in a third no member may change them. */
static const char *to_members(lua_State *L, int index, const struct shape *whole,
                              const struct packing *packing, char *to) {
  enum { LAST_ROUND = 3 };
  struct packing shared = *packing;
  char *settled = lua_newuserdata(L, whole->size);
  shared.is_shared = true;
  for (int round = 1; round <= LAST_ROUND; round++) {
    memcpy(settled, to, whole->size);
    FOR_FIELDS(member, whole) {
      const char *problem =
          count_given(L, index, member, false) ? to_field(L, index, member, &shared, to) : NULL;
      if (problem)
        return problem;
      if (round == LAST_ROUND && memcmp(settled, to, whole->size) != 0)
        return lua_pushfstring(L,
                               "%s share their bytes, and the values given disagree; give only one",
                               push_names(L, whole));
    }
  }
  lua_pop(L, 1);
  return NULL;
}

static const char *to_union(lua_State *L, int index, const struct shape *whole,
                            const struct packing *packing, char *to) {
  const struct shape *given = NULL;
  FOR_FIELDS(member, whole) {
    if (!count_given(L, index, member, false))
      continue;
    if (given)
      return to_members(L, index, whole, packing, to);
    given = member;
  }
  if (given)
    return to_field(L, index, given, packing, to);
  if (*push_names(L, whole))
    return lua_pushfstring(L, "one of the fields %s is needed", lua_tostring(L, -1));
  lua_pop(L, 1);
  return NULL;
}

static const char *to_named(lua_State *L, int index, const struct shape *whole,
                            const struct packing *packing, char *to) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (whole->is_union)
    return to_union(L, index, whole, packing, to);
  FOR_FIELDS(field, whole) {
    const char *problem = to_field(L, index, field, packing, to);
    if (problem)
      return problem;
  }
  return NULL;
}

SELDOM_CALLED const char *to_fields(lua_State *L, int index, const struct shape *shape,
                                    const struct packing *packing, char *to) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (shape->is_opaque)
    return "the fields of this struct are not known, so give it as a packed string";
  if (!shape->has_names || lua_rawlen(L, index))
    return to_list(L, index, shape, packing, to);
  const char *problem = check_keys(L, index, shape);
  return problem ? problem : to_named(L, index, shape, packing, to);
}

/* NOLINTEND(misc-no-recursion) */
