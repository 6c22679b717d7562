/* A loaded image. The Lua layer wraps it with what it knows of the kernels and globals. */
#include "bind/handles.h"

static void release(struct handle *handle) {
  module_unload(&((struct module_handle *)handle)->module);
}

/* (context, image) */
static int core_module(lua_State *L) {
  check_handle(L, 1, &context_class);
  size_t size = 0;
  const char *image = luaL_checklstring(L, 2, &size);
  struct arena *arena = push_arena(L);
  struct bytes aligned = {text_slice(arena, image, size), size};
  struct module_handle *self = new_handle(L, &module_class, sizeof *self, 1);
  self->module.context = self->handle.context;
  return finish(arena, finish_handle(L, &self->handle, module_load(&self->module, aligned)));
}

static const luaL_Reg methods[] = {{NULL, NULL}};
const struct handle_class module_class = {"cudacompat.module", release, methods, NULL, NULL};

void open_module(lua_State *L) {
  static const luaL_Reg functions[] = {{"module", core_module}, {NULL, NULL}};
  register_class(L, &module_class);
  luaL_setfuncs(L, functions, 0);
}
