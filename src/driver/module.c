#include "driver/module.h"

#include "binary/image.h"
#include "host.h"

#include <stdint.h>

enum { LOG_SIZE = 768 };

bool module_load(struct module *module, struct bytes image) {
  struct context *context = module->context;
  /* The driver is given no size, and would read past the end. */
  if (image_is_truncated(image))
    return context_fail(context, "bad-input", "the image is truncated");
  char log[LOG_SIZE] = {0};
  unsigned options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE};
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a number in a pointer's place */
  void *values[] = {log, (void *)(uintptr_t)(sizeof log - 1)};
  if (IN_CONTEXT(context, cuModuleLoadDataEx, &module->handle, image.data, COUNT_OF(options),
                 options, values))
    return true;
  switch (context->result) {
  case CU_NO_BINARY:
    return context_fail(context, "no-kernel-image",
                        "the image has no code that runs on GPU %d (%d.%d)", context->index,
                        context->major, context->minor);
  case CU_PTX_TOO_NEW:
    return context_fail(
        context, "ptx-too-new",
        "the image's PTX is too new for this driver; use a cubin, or an older toolkit");
  case CU_NO_JIT:
    return context_fail(context, "library-missing",
                        "the driver cannot compile PTX without " PTX_COMPILER_LIBRARY "; "
                        "install it with the driver, or use a cubin");
  case CU_JIT_DISABLED:
    return context_fail(
        context, "no-kernel-image",
        "only PTX would run, and CUDA_DISABLE_PTX_JIT or CUDA_DISABLE_JIT forbids compiling it");
  case CU_INVALID_IMAGE:
  case CU_INVALID_PTX:
    return context_fail(context, "bad-input", "the driver refuses the image (%s)%s%s",
                        driver_error_name(context->driver, context->result), *log ? ":\n" : "",
                        log);
  default:
    return false;
  }
}

void module_unload(struct module *module) {
  /* A kernel may be running. If the wait fails, the module ends with the context. */
  if (module->handle && context_synchronize(module->context, NULL))
    (void)IN_CONTEXT(module->context, cuModuleUnload, module->handle);
  module->handle = NULL;
}

bool module_global(const struct module *module, const char *symbol, struct memory *memory) {
  struct context *context = memory->context = module->context;
  return IN_CONTEXT(context, cuModuleGetGlobal_v2, &memory->address, &memory->bytes, module->handle,
                    symbol) ||
         (context->result == CU_NOT_FOUND &&
          context_fail(context, "not-found", "the module has no global called %s", symbol));
}
