/* The things that can be looked for: CUDA's libraries, tools, headers and libdevice. */
#ifndef CUDACOMPAT_COMPONENTS_H
#define CUDACOMPAT_COMPONENTS_H

#include "base/arena.h"

enum component_kind { KIND_LIBRARY, KIND_DRIVER, KIND_TOOL, KIND_HEADERS, KIND_BITCODE };

enum component_trait {
  TOOLKIT_VERSION = 1, /* its version is the CUDA release's; cuFFT's, say, is not */
  OPAQUE_SUFFIX = 2,   /* the numbers after ".so" are not its version */
  EXACT_SUFFIX = 4,    /* they are always its true major.minor */
  BANNER = 8,          /* it holds the text that `nvcc --version` prints */
};

struct component {
  const char *name;
  enum component_kind kind;
  unsigned traits;
  const char *file; /* a library's stem, a tool's name, or a pattern */
  /* The packages that ship the component, as package_key() spells them. Fixes name the first for
     conda, and for pip the last but for conda's old "cudatoolkit". */
  const char *packages;
  const char *symbols; /* a pattern for the names that it exports */
  const char *headers; /* a pattern for its headers */
};

extern const struct component components[];
extern const size_t component_count;

/* By name, in any letter case. NULL if there is none. */
const struct component *component_named(const char *name);

/* The library that a file name or SONAME belongs to, or NULL. It knows the names of every platform,
 * and looks past a bundler's hash. */
const struct component *component_of_library(const char *file_name);

/* The library that a header belongs to, or else the toolkit's own headers. */
const struct component *component_of_header(const char *name);

/* The one whose pattern fits best: cusparseLt's symbols also fit cuSPARSE's. NULL if none does. */
const struct component *component_of_symbol(const char *name);

#endif
