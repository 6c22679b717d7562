#include "driver/memory.h"

#include "driver/visits.h"

#include <stdlib.h>
#include <string.h>

/* Memory that the driver cannot free in a stream's order, and that waits here for its event; or
   with no event, until the whole GPU has been waited for. */
struct retired {
  struct retired *next;
  struct memory memory;
  cu_event event;
};

static void *host_address(struct memory memory) {
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): there is one address space */
  return (void *)(uintptr_t)memory.address;
}

static bool allocate(struct memory *memory) {
  struct context *context = memory->context;
  void *pinned = NULL;
  if (memory->kind == MEMORY_MANAGED)
    return IN_CONTEXT(context, cuMemAllocManaged, &memory->address, memory->bytes, MANAGED_GLOBAL);
  if (memory->kind == MEMORY_DEVICE)
    return context->has_pools ? ON_STREAM(context, NULL, cuMemAllocAsync, &memory->address,
                                          memory->bytes, context->stream)
                              : IN_CONTEXT(context, cuMemAlloc_v2, &memory->address, memory->bytes);
  bool worked =
      IN_CONTEXT(context, cuMemHostAlloc, &pinned, memory->bytes, HOST_PORTABLE | HOST_MAPPED);
  memory->address = (uintptr_t)pinned;
  return worked;
}

bool memory_allocate(struct memory *memory) {
  struct context *context = memory->context;
  if (memory->kind == MEMORY_MANAGED && !context->has_managed)
    return context_fail(context, "gpu-lacks-feature",
                        "GPU %d has no managed memory here (managed_memory)", context->index);
  if (!work_begin(&(struct work){.context = context}))
    return false;
  if (memory->kind != MEMORY_DEVICE)
    memory_reclaim(context, false);
  if (!memory->bytes || allocate(memory))
    return true;
  if (context->result == CU_OUT_OF_MEMORY &&
      context_synchronize(context, NULL)) { /* some may be about to be freed */
    memory_reclaim(context, true);
    if (allocate(memory))
      return true;
  }
  if (context->result == CU_OUT_OF_MEMORY && memory->kind == MEMORY_PINNED)
    return context_fail(context, "out-of-memory", "the host cannot pin %zu bytes", memory->bytes);
  return context->result == CU_OUT_OF_MEMORY &&
         context_fail(context, "out-of-memory", "GPU %d is out of memory: it cannot give %zu bytes",
                      context->index, memory->bytes);
}

static void free_now(struct memory memory) {
  if (memory.kind == MEMORY_PINNED)
    (void)IN_CONTEXT(memory.context, cuMemFreeHost, host_address(memory));
  else
    (void)IN_CONTEXT(memory.context, cuMemFree_v2, memory.address);
}

/* If the host has no memory for this, the GPU's stays until the context ends. */
static void retire(struct memory memory, cu_event event) {
  struct retired *retired = malloc(sizeof *retired);
  if (retired) {
    *retired = (struct retired){memory.context->retired, memory, event};
    memory.context->retired = retired;
  }
}

static bool retire_after_reaper(struct memory memory) {
  struct context *context = memory.context;
  cu_event event = NULL;
  bool worked = IN_CONTEXT(context, cuEventCreate, &event, EVENT_UNTIMED) &&
                IN_CONTEXT(context, cuEventRecord, event, context->reaper);
  if (worked)
    retire(memory, event);
  else if (event)
    (void)IN_CONTEXT(context, cuEventDestroy_v2, event);
  return worked;
}

/* What the driver took is gone, even if leaving the context then fails. */
static bool free_in_order(struct memory memory) {
  struct context *context = memory.context;
  if (!context_enter(context))
    return false;
  cu_result result = context->driver->cuMemFreeAsync(memory.address, context->reaper);
  (void)context_leave(context, "cuMemFreeAsync", result);
  return result == CU_OK;
}

static bool is_gpu_idle(struct context *context) {
  bool is_complete = false;
  return context_synchronize(context, &is_complete) && is_complete;
}

void memory_free(struct memory memory, uint64_t users, bool is_shared) {
  struct context *context = memory.context;
  if (!memory.address)
    return;
  if (!is_shared && context->has_pools && queues_precede_reaper(context, users) &&
      (memory.kind == MEMORY_DEVICE ? free_in_order(memory) : retire_after_reaper(memory)))
    return;
  if (!is_gpu_idle(context)) { /* cuMemFree only "may" wait for kernels that use it */
    retire(memory, NULL);
    return;
  }
  free_now(memory);
  memory_reclaim(context, false);
}

static void free_first(struct retired **link) {
  struct retired *retired = *link;
  *link = retired->next;
  free_now(retired->memory);
  if (retired->event)
    (void)IN_CONTEXT(retired->memory.context, cuEventDestroy_v2, retired->event);
  free(retired);
}

void memory_reclaim(struct context *context, bool waits) {
  for (struct retired **link = &context->retired; *link;) {
    cu_event event = (*link)->event;
    bool is_done = !event  ? is_gpu_idle(context)
                   : waits ? IN_CONTEXT(context, cuEventSynchronize, event)
                           : IN_CONTEXT(context, cuEventQuery, event);
    if (is_done)
      free_first(link);
    else
      link = &(*link)->next;
  }
}

void memory_stop(struct context *context) {
  memory_reclaim(context, true);
  while (context->retired)
    free_first(&context->retired);
}

/* Memory that a framework maps piece by piece is several ranges in a row. */
bool memory_check_foreign(struct memory memory) {
  struct context *context = memory.context;
  for (cu_address at = memory.address, base = 0; at - memory.address < memory.bytes;) {
    size_t bytes = 0;
    int device = -1;
    if (!IN_CONTEXT(context, cuPointerGetAttribute, &device, POINTER_DEVICE, at) ||
        (device == context->index &&
         !IN_CONTEXT(context, cuMemGetAddressRange_v2, &base, &bytes, at)))
      return (context->result == CU_INVALID_VALUE || context->result == CU_NOT_FOUND) &&
             context_fail(context, "bad-input",
                          "only %llu of the %zu bytes at that pointer are device memory",
                          at - memory.address, memory.bytes);
    if (device != context->index)
      return context_fail(context, "bad-input", "that pointer is on GPU %d, and not on GPU %d",
                          device, context->index);
    at = base + bytes;
  }
  return true;
}

/* With no stream named, the host and its other libraries may use the memory as soon as the call has
   returned. */
static bool end(struct work *work, bool touches_host) {
  return work_end(work) && (work->queue || !(touches_host || work->is_shared) ||
                            queues_await(work->context, DEFAULT_QUEUE));
}

bool memory_write(struct work *work, struct memory to, const void *from) {
  struct context *context = work->context;
  const struct driver *driver = context->driver;
  if (!to.bytes)
    return true;
  if (work->queue && context->is_capturing)
    return context_fail(context, "capture-failed",
                        "a graph copies only from buffers; put the values in a pinned one first");
  if (!work->queue && to.kind == MEMORY_PINNED)
    return queues_await(context, work->earlier) && memcpy(host_address(to), from, to.bytes);
  return work_begin(work) && stream_enter(context, stream_of(work)) &&
         stream_leave(context, "cuMemcpyHtoD",
                      context->stream ? driver->cuMemcpyHtoDAsync_v2(to.address, from, to.bytes,
                                                                     context->stream)
                                      : driver->cuMemcpyHtoD_v2(to.address, from, to.bytes)) &&
         end(work, false);
}

bool memory_read(struct work *work, struct memory from, void *to) {
  struct context *context = work->context;
  const struct driver *driver = context->driver;
  if (!from.bytes)
    return true;
  if (from.kind == MEMORY_PINNED)
    return queues_await(context, work->earlier) && memcpy(to, host_address(from), from.bytes);
  return work_begin(work) && stream_enter(context, NULL) &&
         stream_leave(context, "cuMemcpyDtoH",
                      context->stream ? driver->cuMemcpyDtoHAsync_v2(to, from.address, from.bytes,
                                                                     context->stream)
                                      : driver->cuMemcpyDtoH_v2(to, from.address, from.bytes));
}

static bool fill(const struct work *work, struct memory to, const unsigned char *bytes,
                 size_t size) {
  struct context *context = work->context;
  unsigned word = 0;
  if (memcmp(bytes, bytes + 1, size - 1) == 0)
    return FOR_WORK(work, cuMemsetD8Async, to.address, bytes[0], to.bytes, context->stream);
  if (size == sizeof word && to.address % size == 0) {
    memcpy(&word, bytes, size);
    return FOR_WORK(work, cuMemsetD32Async, to.address, word, to.bytes / size, context->stream);
  }
  /* The driver has no fill for every size, so one element is doubled until it is enough. */
  bool worked = true;
  for (size_t start = 0, next = 1; worked && start < size; start = next++) {
    while (next < size && bytes[next] == bytes[start])
      next++;
    worked = FOR_WORK(work, cuMemsetD8Async, to.address + start, bytes[start], next - start,
                      context->stream);
  }
  for (size_t done = size; worked && done < to.bytes; done *= 2)
    worked = FOR_WORK(work, cuMemcpyAsync, to.address + done, to.address,
                      done < to.bytes - done ? done : to.bytes - done, context->stream);
  return worked;
}

bool memory_fill(struct work *work, struct memory to, const void *element, size_t size) {
  return !to.bytes ||
         (work_begin(work) && fill(work, to, element, size) && end(work, to.kind != MEMORY_DEVICE));
}

bool memory_copy(struct work *work, struct memory to, struct memory from) {
  struct context *context = work->context;
  if (!to.bytes)
    return true;
  bool are_on_gpus = to.kind == MEMORY_DEVICE && from.kind == MEMORY_DEVICE;
  if (!are_on_gpus || to.context == from.context)
    return work_begin(work) &&
           FOR_WORK(work, cuMemcpyAsync, to.address, from.address, to.bytes, context->stream) &&
           end(work, !are_on_gpus);
  /* Without peer access, the driver goes by way of the host's memory. */
  if (!work->is_spoilt)
    (void)context_reaches(context, to.context == context ? from.context : to.context);
  return work_begin(work) &&
         FOR_WORK(work, cuMemcpyPeerAsync, to.address, to.context->handle, from.address,
                  from.context->handle, to.bytes, context->stream) &&
         end(work, true);
}
