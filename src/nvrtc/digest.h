/* 128-bit digests, as hex. They guard against accidents; privacy guards the cache against people.
 */
#ifndef CUDACOMPAT_DIGEST_H
#define CUDACOMPAT_DIGEST_H

#include "base/text.h"

enum { DIGEST_LENGTH = 32 };

const char *digest_of(struct arena *arena, struct bytes bytes);

/* The same, of bytes that come in parts. Each part's size counts too. */
struct digest *digest_begin(struct arena *arena);
void digest_add(struct digest *digest, struct bytes part);
const char *digest_end(struct arena *arena, const struct digest *digest);

#endif
