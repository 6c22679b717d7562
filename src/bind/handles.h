/* Userdata that stand for something on a GPU. Each is made closed and acquires its resource second.
   It keeps its parent alive. Closing it releases the resource, unless a graph still holds that. */
#ifndef CUDACOMPAT_BIND_HANDLES_H
#define CUDACOMPAT_BIND_HANDLES_H

#include "bind/elements.h"
#include "driver/module.h"
#include "driver/visits.h"

struct handle;

struct handle_class {
  const char *name; /* "cudacompat.buffer" */
  void (*release)(struct handle *handle);
  const luaL_Reg *methods;
  lua_CFunction length;
  /* Pushes what an open one is, for tostring; or NULL. */
  void (*describe)(lua_State *L, const struct handle *handle);
};

struct handle {
  const struct handle_class *class;
  const struct handle *self; /* with the class, it tells a handle from other userdata */
  struct gpu *gpu;
  struct context *context;
  struct handle *owner;         /* whose closing also closes this one; or NULL */
  struct handle *older, *newer; /* among those of its GPU that hold a resource */
  uint64_t users;               /* the queues that have used it, if it has no owner */
  unsigned pins;
  bool open, holds, awaits_capture;
  bool has_targets;      /* of a module, once a global's pointers have been written */
  bool has_default_work; /* which a library that gets its address would not wait for */
};

/* The parent of all handles on one GPU. Only the Lua layer sees one. */
struct gpu {
  struct handle handle;
  struct context context;
  struct handle *newest;
  struct graph *capture;
  uint64_t closings; /* of its handles, so that what was open need not be looked at again */
};

struct buffer {
  struct handle handle;
  struct memory memory;
  struct item item;
  bool allocated;   /* by this handle, which then frees it */
  bool is_exported; /* another library has its address */
};

struct module_handle {
  struct handle handle;
  struct module module;
};

struct stream {
  struct handle handle;
  struct queue queue;
};

extern const struct handle_class context_class, buffer_class, module_class, stream_class;

/* Also sets its table of methods, to which Lua may add, as a field such as "buffer_methods". */
void register_class(lua_State *L, const struct handle_class *class);

/* Pushes a zeroed handle on the GPU of the one at `parent`, if that is not 0. */
void *new_handle(lua_State *L, const struct handle_class *class, size_t size, int parent);

/* Keeps the value at `index` alive for as long as the handle on top of the stack. */
void keep_alive(lua_State *L, int index);

/* NULL if the value is not of that class, or with a NULL class no handle at all. */
static inline void *test_handle(lua_State *L, int index, const struct handle_class *class) {
  struct handle *handle = lua_touserdata(L, index);
  bool is_handle = handle && lua_rawlen(L, index) >= sizeof *handle && handle->self == handle;
  return is_handle && (!class || handle->class == class) ? handle : NULL;
}

/* Raises unless it is of that class and open. */
void *check_handle(lua_State *L, int index, const struct handle_class *class);

static inline bool handle_is_open(const struct handle *handle) {
  while (handle && handle->open)
    handle = handle->owner;
  return !handle;
}

static inline struct handle *root_of(struct handle *handle) {
  while (handle->owner)
    handle = handle->owner;
  return handle;
}

void handle_close(struct handle *handle);
void handle_unpin(struct handle *handle);
void handle_release(struct handle *handle);

/* The graph that is being captured keeps the handle at `index`; or only until the capture ends. */
void capture_keep(lua_State *L, int index, struct handle *handle);
void capture_postpone(lua_State *L, int index, struct handle *handle);

/* For a handle that has no owner, and is of the work's own GPU. */
static inline void note_own_use(struct work *work, struct handle *root) {
  work_uses(work, &root->users);
  root->has_default_work |= !work->queue;
}

static inline void note_use(struct work *work, struct handle *root) {
  if (root->context == work->context) {
    note_own_use(work, root);
    return;
  }
  work_visits(work, root->context, &root->users);
  root->has_default_work |= !work->queue;
}

/* Notes that the work uses the handle at `index`. */
static inline void use_handle(lua_State *L, struct work *work, int index, struct handle *handle) {
  note_use(work, root_of(handle));
  if (work->context->is_capturing && handle->context == work->context)
    capture_keep(L, index, handle);
}

/* The queue of the stream at `index`. Raises unless it is open, and on the GPU of any `context`. */
struct queue *check_queue(lua_State *L, int index, const struct context *context,
                          const char *caller);

/* Pushes true if it worked, or else the context's failure. */
int push_outcome(lua_State *L, struct context *context, bool worked);

/* The same for work that was to be queued. If it failed during a capture, so does the capture. */
int push_work_outcome(lua_State *L, struct context *context, bool worked);

/* Returns the handle on top of the stack, now open; or else closes it and returns the failure. */
int finish_handle(lua_State *L, struct handle *handle, bool worked);

#endif
