/* A GPU's context. */
#include "bind/handles.h"
#include "platform/process.h"

/* Lua finalizes the newest first, but not what a finalizer makes while its state is being closed.
 */
static void release(struct handle *handle) {
  while (handle->gpu->newest)
    handle_release(handle->gpu->newest);
  memory_stop(handle->context);
  queues_stop(handle->context);
  context_close(handle->context);
}

/* The keeper is made as the module opens, and so is finalized late. It holds each context, as Lua
   would not finalize a context that a finalizer opened while the state was being closed. */
struct keeper {
  bool is_closed;
};

static int keeper_close(lua_State *L) {
  ((struct keeper *)lua_touserdata(L, 1))->is_closed = true;
  lua_getuservalue(L, 1);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    handle_close(lua_touserdata(L, -1));
  return 0;
}

static void push_keeper(lua_State *L) {
  *(struct keeper *)lua_newuserdata(L, sizeof(struct keeper)) = (struct keeper){false};
  lua_newtable(L);
  lua_setuservalue(L, -2);
  lua_newtable(L);
  lua_pushcfunction(L, keeper_close);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
}

static int core_context(lua_State *L) {
  int index = (int)luaL_checkinteger(L, 1);
  if (((const struct keeper *)lua_touserdata(L, lua_upvalueindex(1)))->is_closed)
    return push_failure(L, "this Lua state is being closed", "bad-input");
  struct gpu *self = new_handle(L, &context_class, sizeof *self, 0);
  self->handle.gpu = self;
  self->handle.context = &self->context;
  lua_getuservalue(L, lua_upvalueindex(1));
  lua_pushvalue(L, -2);
  lua_rawseti(L, -2, index);
  lua_pop(L, 1);
  return finish_handle(L, &self->handle, context_open(&self->context, index));
}

static int context_wait(lua_State *L) {
  const struct handle *self = check_handle(L, 1, &context_class);
  bool worked = context_synchronize(self->context, NULL);
  if (worked)
    memory_reclaim(self->context, true);
  return push_outcome(L, self->context, worked);
}

static const luaL_Reg methods[] = {{"synchronize", context_wait}, {NULL, NULL}};
const struct handle_class context_class = {"cudacompat.context", release, methods, NULL, NULL};

static int core_has_forked(lua_State *L) {
  lua_pushboolean(L, process_generation() > 0);
  return 1;
}

void open_context(lua_State *L) {
  static const luaL_Reg functions[] = {{"context", core_context}, {NULL, NULL}};
  register_class(L, &context_class);
  push_keeper(L);
  luaL_setfuncs(L, functions, 1);
  set_string(L, "AFTER_FORK", after_fork);
  lua_pushcfunction(L, core_has_forked);
  lua_setfield(L, -2, "has_forked");
}
