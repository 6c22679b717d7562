/* The GPU code in a file. */
#include "base/text.h"
#include "binary/inspect.h"
#include "binary/object.h"
#include "bind/bind.h"
#include "host.h"

static void push_unit(lua_State *L, struct arena *arena, const struct unit *unit) {
  struct list targets[2] = {{0}, {0}};
  lua_newtable(L);
  set_integer(L, "count", unit->count);
  if (unit->opaque)
    set_boolean(L, "opaque", true);
  lua_newtable(L);
  for (size_t i = 0; i < unit->size; i++) {
    struct unit_entry entry = unit->entries[i];
    const char *digits = target_digits(arena, entry.target);
    if (text_listed(targets[entry.target.ptx], digits)) /* the oldest ISA comes first */
      continue;
    list_add(arena, &targets[entry.target.ptx], digits);
    if (entry.isa)
      set_string(L, digits, text_format(arena, "%u.%u", entry.isa / 10, entry.isa % 10));
  }
  lua_setfield(L, -2, "isa");
  set_strings(L, "cubin", targets[false]);
  set_strings(L, "ptx", targets[true]);
}

/* (path, search) */
static int core_inspect(lua_State *L) {
  static const char *const places[] = {
      [PLACE_CODE] = "code", [PLACE_RELOCATABLE] = "relocatable", [PLACE_ELSEWHERE] = "elsewhere"};
  const char *path = check_text(L, 1);
  bool search = lua_toboolean(L, 2);
  struct contents contents = {.arena = push_arena(L), .searching = search};
  const char *format = inspect_file(&contents, path);
  lua_newtable(L);
  set_string(L, "format", format);
  set_string(L, "problem", contents.problem);
  if (contents.is_uncharted)
    set_boolean(L, "is_uncharted", true);
  if (contents.has_unread_part)
    set_boolean(L, "has_unread_part", true);
  set_string(L, "cuda",
             contents.cuda_major ? text_format(contents.arena, "%u", contents.cuda_major) : NULL);
  for (size_t place = 0; !contents.problem && place < PLACE_ELSEWHERE + (size_t)search; place++) {
    lua_newtable(L);
    for (size_t i = 0; i < contents.units[place].count; i++) {
      push_unit(L, contents.arena, contents.units[place].items[i]);
      append(L);
    }
    lua_setfield(L, -2, places[place]);
  }
  if (text_equal(format, "elf") || text_equal(format, "pe")) {
    const struct object *object = object_read(contents.arena, path);
    set_strings(L, "needed", object->needed);
    set_boolean(L, "program", object->program && !object->soname);
    set_boolean(L, "is_native", object->format == HOST_FORMAT);
  }
  return finish(contents.arena, 1);
}

/* A file that cannot be read may. */
static int core_may_hold_code(lua_State *L) {
  enum { LONGEST_MARK = 8 };
  const char *path = check_text(L, 1);
  struct arena *arena = push_arena(L);
  struct bytes start = {0};
  start.data = file_contents(arena, path, LONGEST_MARK, &start.size);
  lua_pushboolean(L, !start.data || may_hold_code(path, start));
  return finish(arena, 1);
}

void open_binary(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"inspect", core_inspect}, {"may_hold_code", core_may_hold_code}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
