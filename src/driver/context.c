#include "driver/context.h"

#include "base/arena.h"
#include "driver/attributes.h"
#include "platform/locks.h"
#include "platform/process.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
  cu_result error;
  const char *cause;
} fatal_errors[] = {
    {CU_ILLEGAL_ADDRESS, "it read or wrote outside its memory"},
    {CU_MISALIGNED, "it read or wrote at a misaligned address"},
    {CU_WRONG_SPACE, "it used an address in the wrong memory space"},
    {CU_TIMEOUT, "it ran longer than a GPU that drives a display allows"},
    {CU_ASSERT, "an assert failed"},
    {CU_STACK_FAULT, "its stack overflowed or was overwritten"},
    {CU_ILLEGAL_INSTRUCTION, "it met an illegal instruction"},
    {CU_INVALID_PC, "it jumped to an invalid address"},
    {CU_LAUNCH_FAILED, "it trapped or faulted"},
    {CU_TENSOR_MEMORY_LEAK, "it did not free its tensor memory"},
    {CU_UNCORRECTABLE, "the GPU's memory is faulty"},
    {CU_NVLINK_FAULT, "NVLink is faulty"},
    {CU_CONTAINED, "the GPU contained an exception"},
    {CU_MPS_TERMINATED, "the MPS server ended this client"},
    {CU_EXTERNAL_DEVICE, "a device outside CUDA reported an error"},
};

const char after_fork[] = "CUDA was started before this process was forked, and does not work in "
                          "the child; fork first, or start a new program";

static bool is_reported; /* under LOCK_DRIVER */

void context_note_report(void) {
  lock_take(LOCK_DRIVER);
  is_reported = true;
  lock_release(LOCK_DRIVER);
}

static bool was_reported(void) {
  lock_take(LOCK_DRIVER);
  bool reported = is_reported;
  lock_release(LOCK_DRIVER);
  return reported;
}

static const char *fatal_cause(cu_result error) {
  for (size_t i = 0; i < COUNT_OF(fatal_errors); i++)
    if (fatal_errors[i].error == error)
      return fatal_errors[i].cause;
  return NULL;
}

bool context_fail(struct context *context, const char *code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(context->failure.message, sizeof context->failure.message, format, arguments);
  va_end(arguments);
  context->failure.code = code;
  return false;
}

SELDOM_CALLED static bool explain(struct context *context, const char *call, cu_result result) {
  const char *name = driver_error_name(context->driver, result), *cause = fatal_cause(result);
  bool named = context->last_kernel[0];
  if (cause && was_reported())
    return context_fail(
        context, "context-poisoned",
        "GPU %d cannot be used again in this process, since a kernel failed earlier (%s)",
        context->index, name);
  if (cause)
    return context_fail(
        context, "kernel-failed",
        "a kernel failed on GPU %d: %s (%s)%s%s. CUDA cannot be used again in this process",
        context->index, cause, name, named ? "; the last one launched was " : "",
        context->last_kernel);
  if (result == CU_NOT_INITIALIZED)
    return context_fail(context, "forked", "%s", after_fork);
  if (result == CU_UNAVAILABLE)
    return context_fail(context, "gpu-unavailable",
                        "GPU %d is not available; in exclusive mode, another process may hold it",
                        context->index);
  if (result == CU_NEEDS_NEWER_DRIVER)
    return context_fail(context, "driver-too-old", "%s needs a newer driver", call);
  if (result == CU_OUT_OF_MEMORY)
    return context_fail(context, "out-of-memory", "GPU %d is out of memory (%s)", context->index,
                        call);
  if (result >= CU_CAPTURE_REFUSES && result <= CU_CAPTURED_EVENT)
    return context_fail(context, "capture-failed", "%s does not fit the capture of a stream (%s)",
                        call, name);
  return context_fail(context, "driver-failed", "%s failed on GPU %d: %s (%u)", call,
                      context->index, name, result);
}

static bool succeeded(struct context *context, const char *call, cu_result result) {
  context->result = result;
  return result == CU_OK || explain(context, call, result);
}

#define ASK(function, ...) succeeded(context, #function, context->driver->function(__VA_ARGS__))
#define READ(field, attribute)                                                                     \
  ASK(cuDeviceGetAttribute, &context->field, attribute, context->device)

static bool read_limits(struct context *context) {
  for (unsigned i = 0; i < 3; i++)
    if (!READ(max_block[i], ATTRIBUTE_MAX_BLOCK_X + i) ||
        !READ(max_grid[i], ATTRIBUTE_MAX_GRID_X + i))
      return false;
  return READ(major, ATTRIBUTE_CAPABILITY_MAJOR) && READ(minor, ATTRIBUTE_CAPABILITY_MINOR) &&
         READ(max_threads, ATTRIBUTE_MAX_THREADS) && READ(max_shared, ATTRIBUTE_MAX_SHARED_OPTIN) &&
         (context->max_shared || READ(max_shared, ATTRIBUTE_MAX_SHARED));
}

/* A driver that does not know an attribute lacks its feature. */
static bool read_features(struct context *context) {
#define MAY_READ(field, attribute) (READ(field, attribute) || context->result == CU_INVALID_VALUE)
  return READ(multiprocessors, ATTRIBUTE_MULTIPROCESSORS) &&
         MAY_READ(has_managed, ATTRIBUTE_MANAGED_MEMORY) &&
         MAY_READ(has_cooperation, ATTRIBUTE_COOPERATIVE_LAUNCH) &&
         (!context->driver->cuMemFreeAsync || MAY_READ(has_pools, ATTRIBUTE_MEMORY_POOLS)) &&
         (!context->driver->cuLaunchKernelEx || MAY_READ(has_clusters, ATTRIBUTE_CLUSTER_LAUNCH));
}

bool context_open(struct context *context, int index) {
  context->index = index;
  context->generation = process_generation();
  context->failure.code = "driver-missing";
  context->driver = driver_open(context->failure.message, sizeof context->failure.message);
  if (!context->driver)
    return false;
  if (context->driver->lacks)
    return context_fail(context, "driver-too-old",
                        "the driver is too old to launch kernels: it has no %s",
                        context->driver->lacks);
  if (index >= MOST_GPUS)
    return context_fail(context, "bad-input", "only the first %d GPUs can be used", MOST_GPUS);
  int mode = 0;
  if (!ASK(cuInit, 0) || !ASK(cuDeviceGet, &context->device, index) || !read_limits(context) ||
      !read_features(context) ||
      !ASK(cuDeviceGetAttribute, &mode, ATTRIBUTE_COMPUTE_MODE, context->device))
    return false;
  if (mode == MODE_PROHIBITED) /* the driver would only say that the error is unknown */
    return context_fail(context, "gpu-unavailable", "the compute mode of GPU %d is Prohibited",
                        index);
  return ASK(cuDevicePrimaryCtxRetain, &context->handle, context->device);
}

void context_close(struct context *context) {
  if (context->handle && context->generation == process_generation())
    context->driver->cuDevicePrimaryCtxRelease_v2(context->device);
  context->handle = NULL;
}

bool context_enter(struct context *context) {
  if (context->generation != process_generation()) /* the driver's locks may be held for ever */
    return succeeded(context, "", CU_NOT_INITIALIZED);
  if (!context->handle)
    return succeeded(context, "cuCtxPushCurrent", CU_INVALID_CONTEXT);
  return ASK(cuCtxPushCurrent_v2, context->handle);
}

bool context_leave(struct context *context, const char *call, cu_result result) {
  cu_context popped;
  cu_result left = context->driver->cuCtxPopCurrent_v2(&popped);
  return succeeded(context, call, result) && succeeded(context, "cuCtxPopCurrent", left);
}
