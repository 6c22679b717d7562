/* Memory, all of which is the host's here, and transfers. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

enum { DIRTY_BYTES = 1 << 16 };

static CUresult allocate(CUcontext context, CUdeviceptr *address, size_t size, enum origin origin) {
  size_t room =
      gpu_numbered(device_of(context))->memory - (origin < PINNED ? context->allocated : 0);
  REQUIRE(size, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(size <= room, CUDA_ERROR_OUT_OF_MEMORY);
  context->allocated += origin < PINNED ? size : 0;
  struct object *object = object_new(context, MEMORY, size);
  object->origin = origin;
  *address = (uintptr_t)memset(object->data, 0xcd, size < DIRTY_BYTES ? size : DIRTY_BYTES);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
  ENTER_CONTEXT();
  return allocate(context, address, size, ON_DEVICE);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
  ENTER_CONTEXT();
  REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, CUDA_ERROR_INVALID_VALUE);
  return allocate(context, address, size, MANAGED);
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags) {
  ENTER_CONTEXT();
  CUdeviceptr address = 0;
  REQUIRE(flags <= (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
          CUDA_ERROR_INVALID_VALUE);
  CHECK(allocate(context, &address, size, PINNED));
  *pointer = object_holding(address, size)->data;
  return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
  ENTER_CONTEXT();
  NEEDS_DRIVER(11020);
  CHECK(allocate(context, address, size, IN_POOL));
  struct object *object = object_holding(*address, size);
  struct work work = {.kind = ALLOCATE};
  object->is_awaited = true;
  work_uses(&work, object);
  return work_submit(context, stream, &work, NULL);
}

static struct object *allocation_at(CUdeviceptr address, bool is_pinned) {
  struct object *object = object_holding(address, 1);
  forbid(!object || object->parent || (uintptr_t)object->data != address ||
             (object->origin == PINNED) != is_pinned,
         "what was freed was not allocated so");
  return object;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  ENTER_CONTEXT();
  object_destroy(allocation_at(address, false));
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *pointer) {
  ENTER_CONTEXT();
  object_destroy(allocation_at((uintptr_t)pointer, true));
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  ENTER_CONTEXT();
  NEEDS_DRIVER(11020);
  struct work work = {.kind = FREE};
  const struct object *object = allocation_at(address, false);
  REQUIRE(object->origin != MANAGED, CUDA_ERROR_NOT_SUPPORTED);
  work_uses(&work, object);
  return work_submit(context, stream, &work, NULL);
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
  ENTER_CONTEXT();
  const struct object *object = object_holding(address, 1);
  REQUIRE(object, CUDA_ERROR_NOT_FOUND);
  *base = (uintptr_t)object->data;
  *size = object->size;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  ENTER();
  LOCK();
  const struct object *object = object_holding(address, 1);
  REQUIRE(object && attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CUDA_ERROR_INVALID_VALUE);
  *(int *)value = device_of(object->context);
  return CUDA_SUCCESS;
}

/* NULL if the work's range at that address is not all in one allocation. */
static char *reach(struct work *work, CUdeviceptr address) {
  const struct object *object = object_holding(address, work->size);
  work_uses(work, object);
  return object ? object->data + (address - (uintptr_t)object->data) : NULL;
}

static CUresult copying(struct work *work, char *to, const char *from) {
  REQUIRE(to && from, CUDA_ERROR_INVALID_VALUE);
  forbid(to < from + work->size && from < to + work->size, "the two ranges of a copy overlap");
  work->kind = COPY;
  work->to = to;
  work->from = from;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size) {
  ENTER_CONTEXT();
  struct work work = {.size = size};
  CHECK(copying(&work, reach(&work, to), from));
  return work_run(context, &work);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size) {
  ENTER_CONTEXT();
  struct work work = {.size = size};
  CHECK(copying(&work, to, reach(&work, from)));
  return work_run(context, &work);
}

/* Pageable memory is staged before the call returns. */
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
  ENTER_CONTEXT();
  struct work work = {.size = size};
  CHECK(copying(&work, reach(&work, to), from));
  if (!reach(&work, (uintptr_t)from)) {
    work.staged = malloc(size);
    forbid(!work.staged, "the host is out of memory");
    work.from = memcpy(work.staged, from, size);
  }
  return work_submit(context, stream, &work, NULL);
}

/* Into pageable memory, it returns only once the copy is done. */
CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER_CONTEXT();
  struct work work = {.size = size};
  uint64_t number = 0;
  CHECK(copying(&work, to, reach(&work, from)));
  CHECK(work_submit(context, stream, &work, &number));
  return work_finish(number);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  ENTER_CONTEXT();
  struct work work = {.size = size};
  char *target = reach(&work, to);
  CHECK(copying(&work, target, reach(&work, from)));
  return work_submit(context, stream, &work, NULL);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream) {
  ENTER_CONTEXT();
  const struct object *target = object_holding(to, size), *source = object_holding(from, size);
  REQUIRE(target && source && target->context == to_context && source->context == from_context,
          CUDA_ERROR_INVALID_VALUE);
  struct work work = {.size = size};
  char *start = reach(&work, to);
  CHECK(copying(&work, start, reach(&work, from)));
  return work_submit(context, stream, &work, NULL);
}

static CUresult fill(CUcontext context, CUstream stream, CUdeviceptr address, struct work work) {
  work.kind = FILL;
  work.to = reach(&work, address);
  REQUIRE(work.to && address % work.width == 0, CUDA_ERROR_INVALID_VALUE);
  return work_submit(context, stream, &work, NULL);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  ENTER_CONTEXT();
  return fill(context, stream, to, (struct work){.size = count, .width = 1, .value = value});
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  ENTER_CONTEXT();
  return fill(context, stream, to,
              (struct work){.size = count * sizeof value, .width = sizeof value, .value = value});
}
