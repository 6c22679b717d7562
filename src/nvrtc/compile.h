/* One run of NVRTC. */
#ifndef CUDACOMPAT_COMPILE_H
#define CUDACOMPAT_COMPILE_H

#include "base/text.h"

struct compile_request {
  const char *nvrtc, *builtins; /* absolute paths */
  const char *versions;         /* of those and of the toolkit's headers */
  const char *source, *name;
  const char *folder; /* absolute, where the source's quoted includes are sought first; or NULL */
  const char *implicit_macros; /* as implicit_macros.h describes them */
  const char *before, *after;  /* our own code around the source; or NULL */
  struct list options;
  struct list given_names, given_texts; /* the caller's headers */
  struct bytes stand_ins; /* for standard headers: a name, a zero, its text, a zero, and so on */
  struct list user_folders, toolkit_folders; /* absolute; searched in this order */
  struct list expressions;                   /* C++ names whose symbols are wanted */
  struct list words;                         /* to look for in the source and the user's headers */
};

struct compiled {
  const char *ptx, *log;
  struct bytes cubin;  /* empty for a compute_ target */
  struct bytes lto;    /* the intermediate code for link-time optimisation, if it was asked for */
  struct list symbols; /* one for each expression */
  struct list words;   /* those that were found */
  /* These two are read off the PTX once, as that takes longer than a hit in the cache. */
  struct list variables; /* as globals_in gives them */
  bool reads_launch;     /* the registers that the driver fills for a cooperative launch */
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
