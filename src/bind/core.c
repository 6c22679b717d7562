/* The module cudacompat.core. types/core.lua describes its functions. */
#include "bind/bind.h"

int luaopen_cudacompat_core(lua_State *L) {
  luaL_checkversion(L);
  lua_newtable(L);
  open_arch(L);
  open_binary(L);
  open_buffer(L);
  open_capped(L);
  open_context(L);
  open_discover(L);
  open_documents(L);
  open_driver(L);
  open_files(L);
  open_graph(L);
  open_process_model(L);
  open_kernel(L);
  open_loader(L);
  open_logs(L);
  open_module(L);
  open_nvrtc(L);
  open_process(L);
  open_script(L);
  open_shapes(L);
  open_stream(L);
  open_system(L);
  open_zip(L);
  return 1;
}
