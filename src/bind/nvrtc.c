/* Compiling, linking, and the cache. */
#include "base/version.h"
#include "bind/bind.h"
#include "nvrtc/api.h"
#include "nvrtc/cache.h"
#include "nvrtc/directives.h"
#include "nvrtc/keys.h"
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
  set_strings(L, "notes", compiled.notes);
  return 1;
}

/* The arguments after a request: the folder or nil, and the limit. */
static struct cache cache_argument(lua_State *L) {
  return (struct cache){opt_text(L, 2), (uint64_t)luaL_optnumber(L, 3, 0)};
}

/* The table at `index` keeps the bytes alive. */
static struct bytes bytes_option(lua_State *L, int index, const char *key) {
  struct bytes bytes;
  lua_getfield(L, index, key);
  bytes.data = luaL_optlstring(L, -1, "", &bytes.size);
  lua_pop(L, 1);
  return bytes;
}

static struct compile_request read_request(lua_State *L, int index, struct arena *arena) {
  return (struct compile_request){
      .compiler = text_option(L, index, "compiler"),
      .companion = text_option(L, index, "companion"),
      .versions = text_option(L, index, "versions"),
      .source = text_option(L, index, "source"),
      .name = text_option(L, index, "name"),
      .folder = text_option(L, index, "folder"),
      .implicit_macros = text_option(L, index, "implicit_macros"),
      .before = text_option(L, index, "before"),
      .after = text_option(L, index, "after"),
      .options = strings_option(L, index, "options", arena),
      .given_names = strings_option(L, index, "given_names", arena),
      .given_texts = strings_option(L, index, "given_texts", arena),
      .stand_ins = bytes_option(L, index, "stand_ins"),
      .user_folders = strings_option(L, index, "user_folders", arena),
      .toolkit_folders = strings_option(L, index, "toolkit_folders", arena),
      .expressions = strings_option(L, index, "expressions", arena),
      .lists_dependencies = boolean_option(L, index, "lists_dependencies"),
  };
}

static int core_compile(lua_State *L) {
  struct arena *arena = push_arena(L);
  struct compile_request request = read_request(L, 1, arena);
  struct compiled compiled = compile(arena, &request);
  int results = push_compiled(L, compiled, false);
  if (!compiled.error)
    set_strings(L, "symbols", compiled.symbols);
  return finish(arena, results);
}

/* From the cudacompat.Output at `index`. Returns false if it depends on more than files. */
static bool read_output(lua_State *L, int index, struct arena *arena, struct entry *entry) {
  entry->compiled = (struct compiled){.ptx = bytes_option(L, index, "ptx").data,
                                      .log = bytes_option(L, index, "log").data,
                                      .cubin = bytes_option(L, index, "cubin"),
                                      .lto = bytes_option(L, index, "lto"),
                                      .notes = strings_option(L, index, "notes", arena)};
  includes_add(arena, &entry->includes, strings_option(L, index, "dependencies", arena));
  lua_getfield(L, index, "order");
  if (lua_isnil(L, -1))
    return true;
  struct compile_request amended = read_request(L, lua_gettop(L), arena);
  entry->includes = (struct includes){0};
  return includes_find(arena, &amended, &entry->includes);
}

/* (request, folder, limit, make): on a miss, `make` compiles. A hit loads no compiler. */
static int core_cached(lua_State *L) {
  enum { MAKE = 4, OUTPUT = 6, RESULTS = 3 };
  struct cache cache = cache_argument(L);
  lua_settop(L, MAKE);
  struct arena *arena = push_arena(L);
  struct compile_request request = read_request(L, 1, arena);
  struct entry entry = {.key = cache.folder ? key_of_compile(arena, &request) : NULL};
  if (cache.folder && cache_fetch(arena, cache, &entry))
    return finish(arena, push_compiled(L, entry.compiled, true));
  bool is_storable = cache.folder && includes_find(arena, &request, &entry.includes);
  lua_pushvalue(L, MAKE);
  lua_call(L, 0, RESULTS);
  if (!lua_istable(L, OUTPUT))
    return finish(arena, RESULTS);
  /* A header may have been edited while the compiler ran. */
  is_storable = is_storable && includes_unchanged(arena, &entry.includes);
  if (read_output(L, OUTPUT, arena, &entry) && is_storable)
    cache_store(arena, cache, &entry);
  return finish(arena, push_compiled(L, entry.compiled, false));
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
  struct entry entry = {.key = cache.folder ? key_of_link(arena, &request) : NULL};
  bool hit = cache.folder && cache_fetch(arena, cache, &entry);
  if (!hit)
    entry.compiled = link_inputs(arena, &request);
  if (!hit && cache.folder && !entry.compiled.error)
    cache_store(arena, cache, &entry);
  return finish(arena, push_compiled(L, entry.compiled, hit));
}

static int core_trim_cache(lua_State *L) {
  struct cache cache = {check_text(L, 1),
                        lua_isnoneornil(L, 2) ? UINT64_MAX : (uint64_t)luaL_checknumber(L, 2)};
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
      {"cached", core_cached},
      {"stand_ins", core_stand_ins},
      {"link", core_link},
      {"trim_cache", core_trim_cache},
      {"builtins_name", core_builtins_name},
      {"included_names", core_included_names},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
