/* Cleaning a log, and finding phrases in it. */
#include "bind/bind.h"
#include "logs/clean.h"
#include "logs/repeats.h"
#include "logs/secrets.h"

static struct bytes check_bytes(lua_State *L, int index) {
  struct bytes bytes;
  bytes.data = luaL_checklstring(L, index, &bytes.size);
  return bytes;
}

/* (piece, previous, is_last) */
static int core_clean_log(lua_State *L) {
  struct bytes piece = check_bytes(L, 1);
  char previous = luaL_checkstring(L, 2)[0];
  bool is_last = lua_toboolean(L, 3);
  struct arena *arena = push_arena(L);
  struct cleaned cleaned = log_clean(arena, piece, previous, is_last);
  lua_pushlstring(L, cleaned.text.data, cleaned.text.size);
  lua_pushlstring(L, cleaned.rest.data, cleaned.rest.size);
  return finish(arena, 2);
}

static int core_strip_secrets(lua_State *L) {
  struct bytes text = check_bytes(L, 1);
  char *copy = memcpy(lua_newuserdata(L, text.size + 1), text.data, text.size + 1);
  lua_pushlstring(L, copy, secrets_strip(copy, text.size));
  return 1;
}

static int core_squeeze(lua_State *L) {
  char squeezed[2048];
  struct bytes text = check_bytes(L, 1);
  luaL_argcheck(L, text.size < sizeof squeezed, 1, "too long");
  lua_pushlstring(L, squeezed, squeeze(text, squeezed));
  return 1;
}

static const char repeats_type[] = "cudacompat.repeats";

struct searching {
  lua_State *L;
  struct repeats *repeats;
  struct bytes text;
  size_t from, to;
  struct line_shape shape;
  int count;
};

static void keep_if_fresh(void *context, const struct sighting *sighting) {
  struct searching *searching = context;
  if (sighting->end <= searching->from || sighting->end > searching->to)
    return;
  bool is_fresh;
  size_t slot =
      repeats_add(searching->repeats, searching->text, sighting, &searching->shape, &is_fresh);
  const size_t numbers[] = {sighting->phrase + 1, sighting->start + 1, sighting->end, slot};
  for (size_t i = 0; is_fresh && i < COUNT_OF(numbers); i++) {
    lua_pushinteger(searching->L, (lua_Integer)numbers[i]);
    lua_rawseti(searching->L, -2, ++searching->count);
  }
}

/* (repeats, text, from, to) */
static int search(lua_State *L) {
  struct searching searching = {
      .L = L, .repeats = luaL_checkudata(L, 1, repeats_type), .text = check_bytes(L, 2)};
  searching.from = (size_t)luaL_checkinteger(L, 3);
  searching.to = (size_t)luaL_checkinteger(L, 4);
  lua_newtable(L);
  sieve_search(lua_touserdata(L, lua_upvalueindex(1)), searching.text, keep_if_fresh, &searching);
  return 1;
}

static int core_repeats(lua_State *L) {
  memset(lua_newuserdata(L, sizeof(struct repeats)), 0, sizeof(struct repeats));
  luaL_newmetatable(L, repeats_type);
  lua_setmetatable(L, -2);
  return 1;
}

static int core_skipped(lua_State *L) {
  const struct repeats *repeats = luaL_checkudata(L, 1, repeats_type);
  lua_pushinteger(L, repeats_skipped(repeats, (size_t)luaL_checkinteger(L, 2)));
  return 1;
}

static int core_sieve(lua_State *L) {
  struct arena *arena = push_arena(L);
  struct list phrases = check_strings(L, 1, arena);
  luaL_argcheck(L, sieve_size(phrases), 1, "too many");
  sieve_build(arena, lua_newuserdata(L, sieve_size(phrases)), phrases);
  lua_pushcclosure(L, search, 1);
  return finish(arena, 1);
}

void open_logs(lua_State *L) {
  static const luaL_Reg functions[] = {{"clean_log", core_clean_log},
                                       {"squeeze", core_squeeze},
                                       {"sieve", core_sieve},
                                       {"repeats", core_repeats},
                                       {"skipped", core_skipped},
                                       {"strip_secrets", core_strip_secrets},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
