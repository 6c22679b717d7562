/* A Lua module of peers: calls that do no work, and launches and transfers in plain C. */
#include <cuda.h>
#include <lauxlib.h>

#include <stdlib.h>
#include <string.h>

#define CHECK(call) ((call) == CUDA_SUCCESS ? 0 : luaL_error(L, "%s failed", #call))

static CUfunction function;
static CUdeviceptr memory;
static size_t size;
static char *host;
static void *pinned;

static int empty(lua_State *L) {
  (void)L;
  return 0;
}

/* (kernel, options, buffer, buffer, float, int). It only fetches these, with the type of each,
   which is the least that a checked launch has to ask of Lua. */
static int fetch(lua_State *L) {
  static const int handles[] = {1, 3, 4};
  if (lua_gettop(L) != 6 || !lua_istable(L, 2))
    return 0;
  for (size_t i = 0; i < 3; i++)
    if (!lua_touserdata(L, handles[i]) || !lua_rawlen(L, handles[i]))
      return 0;
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1))
    if (!lua_tostring(L, -2) || !lua_isinteger(L, -1) || !lua_tointeger(L, -1))
      return 0;
  lua_pushboolean(L, lua_type(L, 5) == LUA_TNUMBER && lua_tonumber(L, 5) > 0 &&
                         lua_isinteger(L, 6) && lua_tointeger(L, 6) > 0);
  return 1;
}

/* (cubin, symbol, bytes) */
static int prepare(lua_State *L) {
  CUcontext context;
  CUmodule module;
  size = (size_t)lua_tonumber(L, 3);
  host = malloc(size);
  if (host)
    memset(host, 1, size);
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxPushCurrent(context));
  CHECK(cuModuleLoadDataEx(&module, lua_tostring(L, 1), 0, NULL, NULL));
  CHECK(cuModuleGetFunction(&function, module, lua_tostring(L, 2)));
  CHECK(cuMemHostAlloc(&pinned, size, 0));
  return CHECK(cuMemAlloc(&memory, size));
}

static int launch(lua_State *L) {
  float a = 2;
  int n = 1;
  void *arguments[] = {&memory, &memory, &a, &n};
  for (long left = (long)lua_tonumber(L, 1); left > 0; left--)
    CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, arguments, NULL));
  return CHECK(cuCtxSynchronize());
}

static int upload(lua_State *L) {
  return CHECK(cuMemcpyHtoD(memory, host, size));
}

/* Into new memory, as a string has to be. */
static int download(lua_State *L) {
  char *fresh = malloc(size);
  CUresult result = cuMemcpyDtoH(fresh, memory, size);
  free(fresh);
  return CHECK(result);
}

static int download_pinned(lua_State *L) {
  return CHECK(cuMemcpyDtoH(pinned, memory, size));
}

int luaopen_plain(lua_State *L) {
  static const luaL_Reg functions[] = {{"empty", empty},
                                       {"fetch", fetch},
                                       {"prepare", prepare},
                                       {"launch", launch},
                                       {"upload", upload},
                                       {"download", download},
                                       {"download_pinned", download_pinned},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
