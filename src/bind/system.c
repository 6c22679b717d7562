/* Versions, and what the operating system knows. */
#include "base/text.h"
#include "base/version.h"
#include "bind/bind.h"

#include "platform/machine.h"
#include "platform/process.h"

static int core_satisfies(lua_State *L) {
  struct version version = version_of(check_text(L, 1));
  int result = version.count ? version_satisfies(&version, check_text(L, 2)) : -1;
  if (result < 0)
    return 0;
  lua_pushboolean(L, result);
  return 1;
}

static int core_compare_versions(lua_State *L) {
  struct version a = version_of(opt_text(L, 1)), b = version_of(opt_text(L, 2));
  lua_pushinteger(L, version_compare(&a, &b, VERSION_MAX_FIELDS));
  return 1;
}

/* string.lower follows the host's locale, and a Turkish one has another small I. */
static int core_lower(lua_State *L) {
  size_t size = 0;
  const char *text = luaL_checklstring(L, 1, &size);
  luaL_Buffer lowered;
  luaL_buffinit(L, &lowered);
  for (size_t i = 0; i < size; i++)
    luaL_addchar(&lowered, lower_case(text[i]));
  luaL_pushresult(&lowered);
  return 1;
}

static int core_is_terminal(lua_State *L) {
  lua_pushboolean(L, process_has_terminal((int)luaL_checkinteger(L, 1)));
  return 1;
}

static int core_clock(lua_State *L) {
  lua_pushnumber(L, process_clock());
  return 1;
}

/* Only for the LuaRocks backend, whose process has one thread. */
static int core_set_variable(lua_State *L) {
  lua_pushboolean(L, variable_set(check_text(L, 1), opt_text(L, 2)));
  return 1;
}

static int core_host(lua_State *L) {
  struct arena *arena = push_arena(L);
  struct host host = machine_host(arena);
  lua_newtable(L);
  set_string(L, "name", host.name);
  set_string(L, "os", HOST_OS);
  set_string(L, "arch", HOST_ARCH);
  set_string(L, "distribution", host.distribution);
  set_string(L, "glibc", host.glibc);
  set_string(L, "platform", host.platform);
  set_boolean(L, "container", host.container);
  return finish(arena, 1);
}

static int core_cards(lua_State *L) {
  struct arena *arena = push_arena(L);
  struct list cards = {0};
  if (!machine_cards(arena, &cards))
    return finish(arena, 0);
  lua_newtable(L);
  for (size_t i = 0; i < cards.count; i++) {
    const struct card *card = cards.items[i];
    lua_newtable(L);
    set_string(L, "pci", card->pci);
    set_string(L, "device_id", card->device_id);
    set_string(L, "name", card->name);
    set_string(L, "uuid", card->uuid);
    set_string(L, "kernel_driver", card->kernel_driver ? card->kernel_driver : "none");
    append(L);
  }
  return finish(arena, 1);
}

static int core_kernel_module(lua_State *L) {
  struct arena *arena = push_arena(L);
  const struct kernel_module *module = machine_kernel_module(arena);
  if (!module)
    return finish(arena, 0);
  lua_newtable(L);
  set_string(L, "version", module->version);
  set_boolean(L, "open_source", module->open_source);
  if (module->answers)
    set_boolean(L, "answers", true);
  return finish(arena, 1);
}

void open_system(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"satisfies", core_satisfies},
      {"compare_versions", core_compare_versions},
      {"lower", core_lower},

      {"is_terminal", core_is_terminal},
      {"clock", core_clock},
      {"set_variable", core_set_variable},
      {"host", core_host},
      {"cards", core_cards},
      {"kernel_module", core_kernel_module},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
  set_string(L, "os", HOST_OS);
}
