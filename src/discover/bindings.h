/* Every file that could serve each CUDA library of a binary, and the symbols that each lacks. */
#ifndef CUDACOMPAT_BINDINGS_H
#define CUDACOMPAT_BINDINGS_H

#include "discover/loader.h"

/* The bindings of CUDA libraries that loading `path` would make, its dependencies' included. */
struct list bindings_of(struct loader *loader, const char *path, struct list off_path);

#endif
