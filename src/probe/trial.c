#include "probe/trial.h"

#include "driver/launch.h"
#include "nvrtc/compile.h"

#include <stdlib.h>

/* The count is no multiple of any block, and the element after the last must stay as it is. */
enum { COUNT = 1000003, FACTOR = 40503 };

static const char source[] =
    "extern \"C\" __global__ void trial(unsigned *x, unsigned factor, unsigned count) {\n"
    "  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  if (i < count) x[i] = x[i] * factor + i;\n"
    "}\n";

static bool verify(struct context *context, const unsigned *results) {
  unsigned wrong = 0, first = 0;
  for (unsigned i = COUNT + 1; i-- > 0;)
    if (results[i] != (i < COUNT ? ~i * FACTOR + i : ~i)) {
      wrong++;
      first = i;
    }
  return !wrong ||
         context_fail(context, "wrong-result", "%u of %u elements are wrong, the first at index %u",
                      wrong, COUNT + 1, first);
}

/* The process ends next, which frees everything. */
static bool run(struct answers *answers, struct arena *arena, struct context *context,
                struct bytes image) {
  struct module module = {.context = context};
  struct kernel kernel = {0};
  struct launch launch = {.counted = true, .count = {COUNT, 1, 1}};
  struct work work = {.context = context};
  struct memory memory = {.context = context, .bytes = (COUNT + 1) * sizeof(unsigned)};
  unsigned *values = arena_alloc(arena, memory.bytes), factor = FACTOR, count = COUNT;
  for (unsigned i = 0; i <= COUNT; i++)
    values[i] = ~i;
  answers->add(answers, "call", "the launch");
  return module_load(&module, image) && kernel_open(&kernel, &module, "trial", "trial") &&
         memory_allocate(&memory) && memory_write(&work, memory, values) &&
         kernel_configure(&kernel, &launch) &&
         kernel_launch(&kernel, &launch, &work, (void *[]){&memory.address, &factor, &count}) &&
         memory_read(&work, memory, values) && verify(context, values);
}

static void add_failure(struct answers *answers, const char *code, const char *message) {
  answers->add(answers, "finding", code);
  answers->add(answers, "error", message);
}

void trial_run(struct answers *answers, struct arena *arena, const char *nvrtc,
               const char *builtins, const char *target, const char *gpu) {
  struct compile_request request = {
      .compiler = nvrtc, .companion = builtins, .source = source, .name = "trial.cu"};
  list_add(arena, &request.options, text_format(arena, "--gpu-architecture=%s", target));
  answers->add(answers, "stage", "compile");
  answers->add(answers, "call", "the compile");
  struct compiled compiled = compile(arena, &request);
  if (compiled.error) {
    add_failure(answers, "nvrtc-failed", compiled.error);
  } else if (gpu) {
    struct context context = {0};
    struct bytes image =
        compiled.cubin.size ? compiled.cubin : (struct bytes){compiled.ptx, strlen(compiled.ptx)};
    answers->add(answers, "stage", "run");
    answers->add(answers, "call", "the start of the GPU");
    if (!context_open(&context, (int)strtol(gpu, NULL, 10)) ||
        !run(answers, arena, &context, image))
      add_failure(answers, context.failure.code, context.failure.message);
  }
  answers->add(answers, "done", "");
}
