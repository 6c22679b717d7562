/* A program that embeds Lua as demanding hosts do.

   - host threads N SCRIPT: runs it in N threads at once, each with a Lua state.
   - host starved N SCRIPT: runs it, then the function that it returns, again and again. Memory runs
     out N allocations later each time; for 0, a thirtieth later.
   - host context N SCRIPT: runs it while GPU N's context is current, which must stay so.
   - host fork 0 SCRIPT: runs it, with a global function fork.

   Each script also has the functions `elsewhere` and `as_library`. */
#include <lauxlib.h>
#include <lualib.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_THREADS = 64 };

static const char *script;

static void require(bool condition, const char *message) {
  if (!condition) {
    (void)fprintf(stderr, "host: %s\n", message);
    _Exit(EXIT_FAILURE);
  }
}

/* In the parent it returns the child's exit status, and in the child nothing. */
static int fork_and_wait(lua_State *L) {
  int status = 0;
  (void)fflush(NULL);
  if (fork() == 0)
    return 0;
  wait(&status);
  lua_pushinteger(L, status);
  return 1;
}

#define CALL(name, types, ...)                                                                     \
  require(!((int(*) types)dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(__VA_ARGS__), name)

/* (pointer, byte): another library sets four bytes there, on a non-blocking stream of its own. With
   a third argument, it leaves that work queued. */
static int as_library(lua_State *L) {
  enum { NON_BLOCKING = 1 };
  void *context = NULL, *stream = NULL;
  CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
  CALL("cuCtxPushCurrent_v2", (void *), context);
  CALL("cuStreamCreateWithPriority", (void **, unsigned, int), &stream, NON_BLOCKING, 0);
  CALL("cuMemsetD8Async", (void *, unsigned char, size_t, void *), lua_touserdata(L, 1),
       (unsigned char)lua_tointeger(L, 2), 4, stream);
  if (!lua_toboolean(L, 3))
    CALL("cuStreamSynchronize", (void *), stream);
  CALL("cuStreamDestroy_v2", (void *), stream);
  CALL("cuCtxPopCurrent_v2", (void **), &context);
  CALL("cuDevicePrimaryCtxRelease_v2", (int), 0);
  return 0;
}

static lua_State *other;

static void *run_other(void *code) {
  bool failed = luaL_dostring(other, code);
  require(!failed, failed ? lua_tostring(other, -1) : "");
  return NULL;
}

/* (code): runs it to its end in another thread, on a second Lua state. Without code, it closes that
 * state. */
static int elsewhere(lua_State *L) {
  pthread_t thread;
  if (lua_isnone(L, 1)) {
    lua_close(other);
    return 0;
  }
  if (!other)
    luaL_openlibs(other = luaL_newstate());
  require(!pthread_create(&thread, NULL, run_other, (void *)lua_tostring(L, 1)), "no thread");
  pthread_join(thread, NULL);
  return 0;
}

static lua_State *run(lua_State *L) {
  luaL_openlibs(L);
  lua_register(L, "as_library", as_library);
  lua_register(L, "elsewhere", elsewhere);
  lua_register(L, "fork", fork_and_wait);
  bool failed = luaL_dofile(L, script);
  require(!failed, failed ? lua_tostring(L, -1) : "");
  return L;
}

static void *run_and_close(void *unused) {
  lua_close(run(luaL_newstate()));
  return unused;
}

static void in_threads(long count) {
  pthread_t threads[MOST_THREADS];
  for (long i = 0; i < count; i++)
    require(i < MOST_THREADS && !pthread_create(&threads[i], NULL, run_and_close, NULL),
            "no thread");
  for (long i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
}

static void *allocate(void *budget, void *block, size_t old_size, size_t size) {
  long *left = budget; /* negative for no limit */
  if (!size) {
    free(block);
    return NULL;
  }
  if (*left == 0 && (!block || size > old_size))
    return NULL;
  *left -= *left > 0;
  return realloc(block, size);
}

static void starved(long stride) {
  long left = -1, tries = 0, budget = 0;
  lua_State *L = run(lua_newstate(allocate, &left));
  /* Debian 12's LuaJIT crashes by itself when compiled code runs out of memory. */
  require(!luaL_dostring(L, "if jit then jit.off() jit.flush() end"), "the JIT stays on");
  for (bool failed = true; failed; tries++) {
    lua_pushvalue(L, -1);
    left = budget;
    budget += stride ? stride : 1 + budget / 30;
    failed = lua_pcall(L, 0, 0, 0);
    left = -1;
    if (failed) {
      require(strstr(lua_tostring(L, -1), "not enough memory"), lua_tostring(L, -1));
      lua_pop(L, 1);
    }
    lua_gc(L, LUA_GCCOLLECT, 0);
  }
  lua_close(L);
  printf("[%ld]\n", tries);
}

static void in_context(int gpu) {
  void *ours = NULL, *current = NULL;
  CALL("cuInit", (unsigned), 0);
  CALL("cuDevicePrimaryCtxRetain", (void **, int), &ours, gpu);
  CALL("cuCtxPushCurrent_v2", (void *), ours);
  run_and_close(NULL);
  CALL("cuCtxPopCurrent_v2", (void **), &current);
  require(current == ours, "the current context was changed");
  CALL("cuDevicePrimaryCtxRelease_v2", (int), gpu);
}

int main(int count, char **arguments) {
  require(count == 4, "three arguments are needed");
  long number = strtol(arguments[2], NULL, 10);
  script = arguments[3];
  if (strcmp(arguments[1], "threads") == 0)
    in_threads(number);
  else if (strcmp(arguments[1], "starved") == 0)
    starved(number);
  else if (strcmp(arguments[1], "context") == 0)
    in_context((int)number);
  else
    run_and_close(NULL);
  return 0;
}
