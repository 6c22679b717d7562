#include "bind/handles.h"

#include "base/text.h"

static const char *short_name(const struct handle_class *class) {
  return strchr(class->name, '.') + 1;
}

/* The registry has each metatable under its class's address, which needs no string to look up. */
static void push_metatable(lua_State *L, const struct handle_class *class) {
  lua_pushlightuserdata(L, (void *)class);
  lua_rawget(L, LUA_REGISTRYINDEX);
}

static struct handle *check_class(lua_State *L, int index, const struct handle_class *class) {
  struct handle *handle = test_handle(L, index, class);
  if (!handle)
    luaL_argerror(
        L, index,
        lua_pushfstring(L, "%s expected, got %s", short_name(class), luaL_typename(L, index)));
  return handle;
}

void *check_handle(lua_State *L, int index, const struct handle_class *class) {
  struct handle *handle = check_class(L, index, class);
  if (!handle_is_open(handle))
    luaL_error(L, "attempt to use a closed %s", short_name(class));
  return handle;
}

static void mark_closed(struct handle *handle) {
  if (handle->open)
    handle->gpu->closings++;
  handle->open = false;
}

void handle_release(struct handle *handle) {
  mark_closed(handle);
  if (!handle->holds)
    return;
  handle->holds = false;
  *(handle->newer ? &handle->newer->older : &handle->gpu->newest) = handle->older;
  if (handle->older)
    handle->older->newer = handle->newer;
  handle->class->release(handle);
}

void handle_close(struct handle *handle) {
  mark_closed(handle);
  if (!handle->pins)
    handle_release(handle);
}

void handle_unpin(struct handle *handle) {
  if (!--handle->pins && !handle->open)
    handle_release(handle);
}

struct queue *check_queue(lua_State *L, int index, const struct context *context,
                          const char *caller) {
  struct stream *stream = test_handle(L, index, &stream_class);
  if (!stream)
    luaL_error(L, "%s: stream must be a stream", caller);
  else if (!handle_is_open(&stream->handle))
    luaL_error(L, "%s: the stream is closed", caller);
  else if (context && stream->handle.context != context)
    luaL_error(L, "%s: the stream is on another GPU", caller);
  return stream ? &stream->queue : NULL;
}

static struct handle *check_self(lua_State *L) {
  return check_class(L, 1, lua_touserdata(L, lua_upvalueindex(1)));
}

static int method_close(lua_State *L) {
  struct handle *handle = check_self(L);
  if (handle->open && handle->gpu->capture && handle->class != &context_class)
    capture_postpone(L, 1, handle);
  handle_close(handle);
  return 0;
}

static int method_tostring(lua_State *L) {
  const struct handle *handle = check_self(L);
  const struct handle_class *class = handle->class;
  if (!handle_is_open(handle)) {
    lua_pushfstring(L, "%s (closed)", class->name);
    return 1;
  }
  if (class->describe)
    class->describe(L, handle);
  else
    lua_pushfstring(L, "%p", (const void *)handle);
  lua_pushfstring(L, "%s (%s, on GPU %d)", class->name, lua_tostring(L, -1),
                  handle->context->index);
  return 1;
}

static int method_device(lua_State *L) {
  const struct handle *handle = check_handle(L, 1, check_self(L)->class);
  lua_pushinteger(L, handle->context->index);
  return 1;
}

static void make_metatable(lua_State *L, const struct handle_class *class) {
  static const luaL_Reg metamethods[] = {{"__gc", method_close},
                                         {"__close", method_close},
                                         {"__tostring", method_tostring},
                                         {NULL, NULL}};
  static const luaL_Reg methods[] = {
      {"close", method_close}, {"device", method_device}, {NULL, NULL}};
  lua_pushlightuserdata(L, (void *)class);
  lua_newtable(L);
  set_string(L, "__name", class->name);
  lua_pushvalue(L, -2);
  luaL_setfuncs(L, metamethods, 1);
  if (class->length) {
    lua_pushcfunction(L, class->length);
    lua_setfield(L, -2, "__len");
  }
  lua_newtable(L);
  lua_pushvalue(L, -3);
  luaL_setfuncs(L, methods, 1);
  luaL_setfuncs(L, class->methods, 0);
  lua_setfield(L, -2, "__index");
  lua_rawset(L, LUA_REGISTRYINDEX);
}

void register_class(lua_State *L, const struct handle_class *class) {
  push_metatable(L, class);
  if (!lua_istable(L, -1)) /* the module may be opened many times */
    make_metatable(L, class);
  lua_pop(L, 1);
  lua_pushfstring(L, "%s_methods", short_name(class));
  push_metatable(L, class);
  lua_getfield(L, -1, "__index");
  lua_remove(L, -2);
  lua_rawset(L, -3);
}

void keep_alive(lua_State *L, int index) {
  lua_getuservalue(L, -1);
  lua_pushvalue(L, index);
  append(L);
  lua_pop(L, 1);
}

void *new_handle(lua_State *L, const struct handle_class *class, size_t size, int parent) {
  struct handle *handle = memset(lua_newuserdata(L, size), 0, size);
  handle->class = class;
  handle->self = handle;
  lua_createtable(L, 1, 0);
  lua_setuservalue(L, -2);
  if (parent) {
    keep_alive(L, parent);
    handle->gpu = ((const struct handle *)lua_touserdata(L, parent))->gpu;
    handle->context = &handle->gpu->context;
  }
  push_metatable(L, class);
  lua_setmetatable(L, -2);
  return handle;
}

int push_outcome(lua_State *L, struct context *context, bool worked) {
  if (worked) {
    lua_pushboolean(L, true);
    return 1;
  }
  struct failure failure = context->failure; /* a finalizer that runs below may write another */
  if (text_equal(failure.code, "kernel-failed"))
    context_note_report();
  return push_failure(L, failure.message, failure.code);
}

int finish_handle(lua_State *L, struct handle *handle, bool worked) {
  handle->open = handle->holds = true;
  handle->older = handle->gpu->newest;
  handle->gpu->newest = handle;
  if (handle->older)
    handle->older->newer = handle;
  if (worked)
    return 1;
  struct failure failure = handle->context->failure;
  handle_close(handle); /* it may have got part of the way */
  handle->context->failure = failure;
  return push_outcome(L, handle->context, false);
}
