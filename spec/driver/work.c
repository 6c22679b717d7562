/* Work that is queued, and runs as late as it may. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_QUEUED = 256 };

CUresult sticky_error;

static struct work queued[MOST_QUEUED];
static uint64_t oldest = 1, next = 1;

static struct work *numbered(uint64_t number) {
  return &queued[number % MOST_QUEUED];
}

void work_uses(struct work *work, const struct object *object) {
  if (object && work->used_count < MOST_USED)
    work->used[work->used_count++] = object->handle;
}

/* Only what differs is written, so that zeroing a huge buffer touches none of its pages. */
static void fill(const struct work *work) {
  char run[4096];
  for (size_t at = 0; at < sizeof run; at += work->width)
    memcpy(run + at, &work->value, work->width);
  for (size_t at = 0; at < work->size; at += sizeof run) {
    size_t length = work->size - at < sizeof run ? work->size - at : sizeof run;
    if (memcmp(work->to + at, run, length) != 0)
      memcpy(work->to + at, run, length);
  }
}

static bool can_run(const struct work *work) {
  for (size_t i = 0; !sticky_error && i < work->used_count; i++) {
    const struct object *used = object_alive(work->used[i]);
    if (!used && fault_was_injected())
      return false;
    forbid(!used, "something that queued work uses was destroyed");
    forbid(used->is_awaited && work->kind != ALLOCATE,
           "memory was used before its stream had allocated it");
  }
  return !sticky_error;
}

static void follow_pointer(const struct work *work) {
  CUdeviceptr address = 0;
  memcpy(&address, object_alive(work->used[1])->data, sizeof address);
  const struct object *target = object_holding(address, 1);
  forbid(!target, "a kernel followed a pointer to memory that was freed");
  target->data[address - (uintptr_t)target->data] = 1;
}

static void run(struct work *work) {
  work->is_done = true;
  if (can_run(work)) {
    if (work->kind == COPY)
      memcpy(work->to, work->from, work->size);
    else if (work->kind == FILL)
      fill(work);
    else if (work->follows_pointer)
      follow_pointer(work);
    else if (work->kind == KERNEL)
      play_output(work);
    else if (work->kind == ALLOCATE)
      object_alive(work->used[0])->is_awaited = false;
    else if (work->kind == FREE)
      object_destroy(object_alive(work->used[0]));
    sticky_error = work->outcome;
  }
  free(work->staged);
}

/* Flags what is queued and must run before that work can end. Returns whether any takes time. */
static bool flag_needed(uint64_t number) {
  bool takes_time = false, follows_blocking[MAX_GPUS] = {false};
  for (uint64_t at = oldest; at < next; at++)
    numbered(at)->is_needed = at == number;
  for (uint64_t at = number; at >= oldest; at--) {
    struct work *work = numbered(at);
    bool *follows = &follows_blocking[device_of(work->context)];
    work->is_needed = !work->is_done && (work->is_needed || (*follows && work->is_blocking));
    if (!work->is_needed)
      continue;
    takes_time |= work->kind != MARK;
    *follows |= work->is_default;
    for (size_t i = 0; i < sizeof work->after / sizeof *work->after; i++)
      if (work->after[i] >= oldest)
        numbered(work->after[i])->is_needed = true;
  }
  return takes_time;
}

bool work_is_done(uint64_t number) {
  return !flag_needed(number);
}

CUresult work_finish(uint64_t number) {
  flag_needed(number);
  for (uint64_t at = oldest; at <= number; at++)
    if (numbered(at)->is_needed)
      run(numbered(at));
  while (oldest < next && numbered(oldest)->is_done)
    oldest++;
  return sticky_error;
}

CUresult work_finish_all(CUcontext context) {
  for (uint64_t at = oldest; at < next; at++)
    if (at >= oldest && numbered(at)->context == context && !numbered(at)->is_done)
      work_finish(at);
  return sticky_error;
}

struct object *stream_named(CUcontext context, CUstream stream) {
  struct object *object =
      stream && stream != CU_STREAM_LEGACY ? object_named(stream, STREAM) : NULL;
  forbid(object && object->context != context, "a stream was used in another context than its own");
  return object;
}

CUresult outside_capture(CUcontext context, CUresult error) {
  if (!context->capture)
    return CUDA_SUCCESS;
  context->capture->is_invalidated = true;
  return error;
}

CUresult work_submit(CUcontext context, CUstream stream, struct work *work, uint64_t *number) {
  struct object *on = stream_named(context, stream);
  if (on && context->capture && on->capture == context->capture->handle)
    return graph_add(context->capture, on, work);
  if (!on)
    CHECK(outside_capture(context, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
  if (next - oldest == MOST_QUEUED) { /* a real GPU gets on with it too */
    if (!numbered(oldest)->is_done)
      run(numbered(oldest));
    oldest++;
  }
  work->context = context;
  work->is_default = !on;
  work->is_blocking = !on || !(on->flags & CU_STREAM_NON_BLOCKING);
  work->after[1] = on ? on->last_work : 0;
  work->after[2] = work->is_blocking ? context->last_default : 0;
  *numbered(next) = *work;
  *(on ? &on->last_work : &context->last_default) = next;
  if (number)
    *number = next;
  next++;
  return CUDA_SUCCESS;
}

CUresult work_run(CUcontext context, struct work *work) {
  uint64_t number = 0;
  CHECK(work_submit(context, NULL, work, &number));
  return work_finish(number);
}
