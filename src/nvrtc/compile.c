#include "nvrtc/compile.h"

#include "nvrtc/api.h"
#include "nvrtc/sources.h"
#include "platform/locks.h"

enum { FIRST_THREAD_SAFE = 1100, FIRST_THAT_STARTS_THE_DRIVER = 1209 };

struct program {
  struct nvrtc nvrtc;
  nvrtc_program handle;
};

static void destroy_program(void *resource) {
  struct program *program = resource;
  if (program->handle)
    program->nvrtc.nvrtcDestroyProgram(&program->handle);
}

static nvrtc_result create(struct program *program, const struct compile_request *request,
                           struct sources sources) {
  nvrtc_result result = program->nvrtc.nvrtcCreateProgram(
      &program->handle, sources.main, sources.name, (int)sources.names.count,
      (const char *const *)sources.texts.items, (const char *const *)sources.names.items);
  for (size_t i = 0; result == NVRTC_OK && i < request->expressions.count; i++)
    result = program->nvrtc.nvrtcAddNameExpression(program->handle, request->expressions.items[i]);
  return result;
}

static void add_folders(struct arena *arena, struct list *options, struct list folders) {
  for (size_t i = 0; i < folders.count; i++)
    list_add(arena, options,
             text_format(arena, "--include-path=%s", (const char *)folders.items[i]));
}

static nvrtc_result run(struct arena *arena, const struct program *program,
                        const struct compile_request *request, struct list folders) {
  struct list options = {0};
  list_extend(arena, &options, request->options);
  add_folders(arena, &options, folders);
  /* Its own cache lives in the driver, and a process that has started that cannot usefully fork. */
  if (program->nvrtc.release >= FIRST_THAT_STARTS_THE_DRIVER && !text_listed(options, "--no-cache"))
    list_add(arena, &options, "--no-cache");

  bool alone = program->nvrtc.release < FIRST_THREAD_SAFE;
  if (alone)
    lock_take(LOCK_OLD_NVRTC);
  nvrtc_result result = program->nvrtc.nvrtcCompileProgram(program->handle, (int)options.count,
                                                           (const char *const *)options.items);
  if (alone)
    lock_release(LOCK_OLD_NVRTC);
  return result;
}

static struct bytes output(struct arena *arena, nvrtc_program program,
                           nvrtc_result (*get_size)(nvrtc_program, size_t *),
                           nvrtc_result (*get)(nvrtc_program, char *)) {
  size_t size = 0; /* an output that was not made has the size 0 or 1 */
  if (!get_size || !get || get_size(program, &size) != NVRTC_OK || size <= 1)
    return (struct bytes){"", 0};
  char *data = arena_alloc(arena, size + 1);
  return get(program, data) == NVRTC_OK ? (struct bytes){data, size} : (struct bytes){"", 0};
}

struct headers headers_in_memory(struct arena *arena, const struct compile_request *request) {
  struct headers headers = {0};
  list_extend(arena, &headers.names, request->given_names);
  list_extend(arena, &headers.texts, request->given_texts);
  for (size_t at = 0; at < request->stand_ins.size;) {
    const char *name = request->stand_ins.data + at, *text = name + strlen(name) + 1;
    list_add(arena, &headers.names, name);
    list_add(arena, &headers.texts, text);
    at += strlen(name) + strlen(text) + 2;
  }
  return headers;
}

struct compiled compile(struct arena *arena, const struct compile_request *request) {
  struct program *program = arena_alloc(arena, sizeof *program);
  const struct nvrtc *nvrtc = &program->nvrtc;
  const char *problem = nvrtc_open(arena, &program->nvrtc, request->compiler, request->companion);
  if (problem)
    return failed_with("nvrtc-failed", problem);
  arena_guard(arena, destroy_program)->resource = program;
  struct sources sources = sources_of(arena, request);
  struct compiled compiled = {0};
  nvrtc_result result = create(program, request, sources);
  if (result == NVRTC_OK)
    result = run(arena, program, request, sources.folders);

  const char *log =
      output(arena, program->handle, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog).data;
  compiled.log = text_replace(arena, log, sources.name, request->name);
  for (size_t i = 0; result == NVRTC_OK && i < request->expressions.count; i++) {
    const char *symbol = NULL;
    result = nvrtc->nvrtcGetLoweredName(program->handle, request->expressions.items[i], &symbol);
    if (!symbol) /* it reports success for a name that it never reached */
      return failed_with("compile-failed",
                         text_format(arena, "%sNVRTC gave no symbol for %s", compiled.log,
                                     (const char *)request->expressions.items[i]));
    list_add(arena, &compiled.symbols, text_copy(arena, symbol));
  }
  if (result != NVRTC_OK)
    return failed_with("compile-failed",
                       *log ? compiled.log
                            : text_format(arena, "NVRTC failed with error %u", result));
  compiled.ptx = output(arena, program->handle, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX).data;
  compiled.cubin = output(arena, program->handle, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN);
  compiled.lto = output(arena, program->handle, nvrtc->nvrtcGetLTOIRSize, nvrtc->nvrtcGetLTOIR);
  return *compiled.ptx || compiled.cubin.size || compiled.lto.size
             ? compiled
             : failed_with("compile-failed",
                           "with these options NVRTC makes neither PTX nor a cubin");
}
