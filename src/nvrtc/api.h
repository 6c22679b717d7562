/* The part of NVRTC that this project calls. A spec checks it against nvrtc.h. */
#ifndef CUDACOMPAT_NVRTC_API_H
#define CUDACOMPAT_NVRTC_API_H

#include "base/arena.h"

typedef unsigned nvrtc_result;
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the name is NVIDIA's */
typedef struct _nvrtcProgram *nvrtc_program;

enum { NVRTC_OK = 0 };

/* clang-format off */
#define NVRTC_FUNCTIONS(X)                                                                         \
  X(nvrtcVersion, (int *major, int *minor))                                                        \
  X(nvrtcCreateProgram, (nvrtc_program *program, const char *source, const char *name,             \
                         int header_count, const char *const *texts, const char *const *names))    \
  X(nvrtcDestroyProgram, (nvrtc_program *program))                                                 \
  X(nvrtcAddNameExpression, (nvrtc_program program, const char *expression))                       \
  X(nvrtcCompileProgram, (nvrtc_program program, int count, const char *const *options))           \
  X(nvrtcGetLoweredName, (nvrtc_program program, const char *expression, const char **symbol))     \
  X(nvrtcGetProgramLogSize, (nvrtc_program program, size_t *size))                                 \
  X(nvrtcGetProgramLog, (nvrtc_program program, char *log))                                        \
  X(nvrtcGetPTXSize, (nvrtc_program program, size_t *size))                                        \
  X(nvrtcGetPTX, (nvrtc_program program, char *ptx))

/* These functions are NULL before NVRTC 11.1, and LTO's before 12.0. */
#define OPTIONAL_NVRTC_FUNCTIONS(X)                                                                \
  X(nvrtcGetCUBINSize, (nvrtc_program program, size_t *size))                                      \
  X(nvrtcGetCUBIN, (nvrtc_program program, char *cubin))                                           \
  X(nvrtcGetLTOIRSize, (nvrtc_program program, size_t *size))                                      \
  X(nvrtcGetLTOIR, (nvrtc_program program, char *code))
/* clang-format on */

struct nvrtc {
  unsigned release;
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot take them */
#define DECLARE(name, parameters) nvrtc_result(*name) parameters;
  NVRTC_FUNCTIONS(DECLARE)
  OPTIONAL_NVRTC_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* The name by which the NVRTC of a release, such as 1204, opens its builtins. */
const char *nvrtc_builtins_name(struct arena *arena, unsigned release);

/* Loads the NVRTC at one absolute path so that it will use the builtins at the other. Returns why
   it cannot, or NULL. */
const char *nvrtc_open(struct arena *arena, struct nvrtc *nvrtc, const char *path,
                       const char *builtins);

#endif
