/* The lifetimes of handles. */
#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct object *live;

/* What was found lately. Without it a launch would cost more on older objects than on newer ones,
   and a benchmark would measure the order in which they were made. */
enum { RECENT = 16 };
static struct object *recent[RECENT], *recent_memory;

int lock(void) {
  return pthread_mutex_lock(&mutex);
}

void unlock(const int *locked) {
  (void)locked;
  pthread_mutex_unlock(&mutex);
}

void misused(const char *what) {
  (void)fprintf(stderr, "test driver: %s\n", what);
  abort();
}

struct object *object_new(CUcontext context, enum kind kind, size_t size) {
  static uintptr_t latest = 0x1000;
  struct object *object = malloc(sizeof *object);
  char *data = size ? map_pages(size) : NULL;
  forbid(!object || (size && !data), "the host is out of memory");
  *object = (struct object){.next = live,
                            .kind = kind,
                            .handle = ++latest,
                            .context = context,
                            .data = data,
                            .size = size};
  return live = object;
}

void *handle_of(const struct object *object) {
  return (void *)object->handle; /* NOLINT(performance-no-int-to-ptr): it is never followed */
}

struct object *object_alive(uintptr_t handle) {
  struct object **known = &recent[handle % RECENT];
  struct object *object = *known && (*known)->handle == handle ? *known : live;
  while (object && object->handle != handle)
    object = object->next;
  return *known = object;
}

struct object *object_named(const void *handle, enum kind kind) {
  struct object *object = object_alive((uintptr_t)handle);
  forbid(!object || object->kind != kind, "a handle is dead, or of another kind");
  return object;
}

static bool holds(const struct object *object, CUdeviceptr address, size_t size) {
  size_t offset = address - (uintptr_t)object->data;
  return object->kind == MEMORY && offset < object->size && size <= object->size - offset;
}

struct object *object_holding(CUdeviceptr address, size_t size) {
  struct object *object =
      recent_memory && holds(recent_memory, address, size) ? recent_memory : live;
  while (object && !holds(object, address, size))
    object = object->next;
  return recent_memory = object;
}

struct object *object_child(const struct object *module, const char *name) {
  struct object *object = live;
  while (object &&
         (object->parent != module || object->kind != FUNCTION || strcmp(object->data, name) != 0))
    object = object->next;
  return object;
}

void object_destroy(struct object *doomed) {
  memset(recent, 0, sizeof recent);
  recent_memory = NULL;
  if (doomed->kind == MEMORY && doomed->origin < PINNED)
    doomed->context->allocated -= doomed->size;
  for (struct object **link = &live; *link;) { /* children are newer, so they come first */
    struct object *object = *link;
    bool last = object == doomed;
    if (!last && object->parent != doomed) {
      link = &object->next;
      continue;
    }
    *link = object->next;
    if (object->data)
      unmap_pages(object->data, object->size);
    free(object);
    if (last)
      return;
  }
}

int objects_in(CUcontext context) {
  int count = 0;
  for (const struct object *object = live; object; object = object->next)
    count += object->context == context && !object->parent;
  return count;
}
