#include "nvrtc/digest.h"

#include <inttypes.h>
#define XXH_INLINE_ALL /* so there is no library to link or to carry */
#include <xxhash.h>

struct digest {
  XXH3_state_t state;
};

static const char *as_text(struct arena *arena, XXH128_hash_t hash) {
  return text_format(arena, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

const char *digest_of(struct arena *arena, struct bytes bytes) {
  return as_text(arena, XXH3_128bits(bytes.data, bytes.size));
}

struct digest *digest_begin(struct arena *arena) {
  const size_t alignment = _Alignof(struct digest); /* more than an arena gives */
  char *room = arena_alloc(arena, sizeof(struct digest) + alignment);
  struct digest *digest = (void *)(room + alignment - (uintptr_t)room % alignment);
  XXH3_128bits_reset(&digest->state);
  return digest;
}

void digest_add(struct digest *digest, struct bytes part) {
  XXH3_128bits_update(&digest->state, &part.size, sizeof part.size);
  XXH3_128bits_update(&digest->state, part.data, part.size);
}

const char *digest_end(struct arena *arena, const struct digest *digest) {
  return as_text(arena, XXH3_128bits_digest(&digest->state));
}
