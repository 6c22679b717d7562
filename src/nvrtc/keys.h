/* The names under which compiled and linked code is cached. */
#ifndef CUDACOMPAT_KEYS_H
#define CUDACOMPAT_KEYS_H

#include "nvrtc/link.h"

/* Covers all of the request but the contents of the user's headers. */
const char *key_of_compile(struct arena *arena, const struct compile_request *request);

const char *key_of_link(struct arena *arena, const struct link_request *request);

#endif
