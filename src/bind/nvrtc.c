/* Compiling, linking, and the cache. */
#include "base/version.h"
#include "bind/bind.h"
#include "nvrtc/api.h"
#include "nvrtc/cache.h"
#include "nvrtc/directives.h"
#include "nvrtc/stand_ins.h"
#include "platform/owners.h"

static void set_bytes(lua_State *L, const char *key, struct bytes bytes) {
  if (bytes.size) {
    lua_pushlstring(L, bytes.data, bytes.size);
    lua_setfield(L, -2, key);
  }
}

static int push_compiled(lua_State *L, struct compiled compiled, bool hit) {
  if (compiled.error)
    return push_failure(L, compiled.error, compiled.code);
  lua_newtable(L);
  set_string(L, "ptx", *compiled.ptx ? compiled.ptx : NULL);
  set_string(L, "log", compiled.log);
  set_boolean(L, "cached", hit);
  set_bytes(L, "cubin", compiled.cubin);
  set_bytes(L, "lto", compiled.lto);
  set_strings(L, "symbols", compiled.symbols);
  set_strings(L, "words", compiled.words);
  set_strings(L, "variables", compiled.variables);
  set_boolean(L, "reads_launch", compiled.reads_launch);
  return 1;
}

/* The arguments after a request: the folder or nil, the limit, and whether a miss is to fail. */
static struct cache cache_argument(lua_State *L) {
  return (struct cache){opt_text(L, 2), (uint64_t)luaL_optnumber(L, 3, 0), lua_toboolean(L, 4)};
}

static int core_compile(lua_State *L) {
  struct cache cache = cache_argument(L);
  struct arena *arena = push_arena(L);
  struct compile_request request = {
      .nvrtc = text_option(L, 1, "nvrtc"),
      .builtins = text_option(L, 1, "builtins"),
      .versions = text_option(L, 1, "versions"),
      .source = text_option(L, 1, "source"),
      .name = text_option(L, 1, "name"),
      .folder = text_option(L, 1, "folder"),
      .implicit_macros = text_option(L, 1, "implicit_macros"),
      .before = text_option(L, 1, "before"),
      .after = text_option(L, 1, "after"),
      .words = strings_option(L, 1, "words", arena),
      .options = strings_option(L, 1, "options", arena),
      .given_names = strings_option(L, 1, "given_names", arena),
      .given_texts = strings_option(L, 1, "given_texts", arena),
      .user_folders = strings_option(L, 1, "user_folders", arena),
      .toolkit_folders = strings_option(L, 1, "toolkit_folders", arena),
      .expressions = strings_option(L, 1, "expressions", arena),
  };
  lua_getfield(L, 1, "stand_ins");
  request.stand_ins.data = luaL_optlstring(L, -1, "", &request.stand_ins.size);
  lua_pop(L, 1); /* the request keeps the string alive */
  bool hit = false;
  struct compiled compiled =
      cache.folder ? cache_compile(arena, cache, &request, &hit) : compile(arena, &request);
  return finish(arena, push_compiled(L, compiled, hit));
}

static int core_stand_ins(lua_State *L) {
  lua_newtable(L);
  for (const struct stand_in *each = stand_ins; each->name; each++)
    set_string(L, each->name, (const char *)each->text);
  return 1;
}

static int core_included_names(lua_State *L) {
  const char *text = luaL_checkstring(L, 1);
  struct arena *arena = push_arena(L);
  struct list names = {0};
  for (struct inclusion each = {0}; next_inclusion(text, "include", &each);)
    if (each.kind == INCLUSION_PLAIN || each.kind == INCLUSION_DIRECTED)
      list_add(arena, &names, included_name(arena, each));
  push_strings(L, names);
  return finish(arena, 1);
}

/* From the table on top of the stack, which keeps the strings alive. */
static struct link_input *read_input(lua_State *L, struct arena *arena) {
  static const char *const kinds[] = {"cubin", "ptx", "lto", "fatbin", "object", "archive", NULL};
  struct link_input *input = arena_alloc(arena, sizeof *input);
  input->name = text_option(L, -1, "name");
  lua_getfield(L, -1, "kind");
  input->kind = LINK_CUBIN + luaL_checkoption(L, -1, NULL, kinds);
  lua_getfield(L, -2, "bytes");
  input->bytes.data = luaL_checklstring(L, -1, &input->bytes.size);
  lua_pop(L, 2);
  return input;
}

static int core_link(lua_State *L) {
  struct cache cache = cache_argument(L);
  struct arena *arena = push_arena(L);
  struct link_request request = {
      .library = text_option(L, 1, "library"),
      .major = version_of(text_option(L, 1, "version")).fields[0],
      .options = strings_option(L, 1, "options", arena),
  };
  lua_getfield(L, 1, "inputs");
  for (size_t i = 1; i <= lua_rawlen(L, -1); i++) {
    lua_rawgeti(L, -1, (int)i);
    list_add(arena, &request.inputs, read_input(L, arena));
    lua_pop(L, 1);
  }
  bool hit = false;
  struct compiled linked =
      cache.folder ? cache_link(arena, cache, &request, &hit) : link_inputs(arena, &request);
  return finish(arena, push_compiled(L, linked, hit));
}

static int core_trim_cache(lua_State *L) {
  struct cache cache = {check_text(L, 1),
                        lua_isnoneornil(L, 2) ? UINT64_MAX : (uint64_t)luaL_checknumber(L, 2),
                        false};
  struct arena *arena = push_arena(L);
  struct cache_usage usage = cache_trim(arena, cache);
  lua_newtable(L);
  set_integer(L, "entries", usage.entries);
  set_integer(L, "bytes", usage.bytes);
  set_boolean(L, "private", folder_is_private(cache.folder));
  return finish(arena, 1);
}

static int core_builtins_name(lua_State *L) {
  struct version version = version_of(check_text(L, 1));
  struct arena *arena = push_arena(L);
  lua_pushstring(L, nvrtc_builtins_name(arena, version.fields[0] * 100 + version.fields[1]));
  return finish(arena, 1);
}

void open_nvrtc(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"compile", core_compile},
      {"stand_ins", core_stand_ins},
      {"link", core_link},
      {"trim_cache", core_trim_cache},
      {"builtins_name", core_builtins_name},
      {"included_names", core_included_names},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
