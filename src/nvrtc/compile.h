/* One run of NVRTC. */
#ifndef CUDACOMPAT_COMPILE_H
#define CUDACOMPAT_COMPILE_H

#include "base/text.h"

struct compile_request {
  const char *compiler,
      *companion;       /* absolute paths: NVRTC and its builtins, or nvcc and its host compiler */
  const char *versions; /* of those and of the toolkit's headers */
  const char *source, *name;
  const char *folder; /* absolute, where the source's quoted includes are sought first; or NULL */
  const char *implicit_macros; /* as implicit_macros.h describes them */
  const char *before, *after;  /* our own code around the source; or NULL */
  struct list options;
  struct list given_names, given_texts; /* the caller's headers */
  struct bytes stand_ins; /* for standard headers: a name, a zero, its text, a zero, and so on */
  struct list user_folders, toolkit_folders; /* absolute; searched in this order */
  struct list expressions;                   /* C++ names whose symbols are wanted */
  bool lists_dependencies;                   /* the compiler will say which files it read */
};

struct compiled {
  const char *ptx, *log;
  struct bytes cubin;  /* empty for a compute_ target */
  struct bytes lto;    /* the intermediate code for link-time optimisation, if it was asked for */
  struct list symbols; /* one for each expression */
  struct list notes;   /* what the caller has learnt of the code, for the cache to keep */
  const char *error, *code;
};

static inline struct compiled failed_with(const char *code, const char *error) {
  return (struct compiled){.code = code, .error = error};
}

/* The caller's headers, and then the stand-ins. */
struct headers {
  struct list names, texts;
};

struct headers headers_in_memory(struct arena *arena, const struct compile_request *request);

struct compiled compile(struct arena *arena, const struct compile_request *request);

#endif
