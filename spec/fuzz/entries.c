/* Cache entries. The input is sealed with its digest, or nothing would get past that. */
#include "fuzz.h"

#include "nvrtc/digest.h"
#include "nvrtc/entry.h"

static void fuzz(struct arena *arena, struct bytes input) {
  struct entry entry, again;
  char *sealed = arena_reserve(arena, DIGEST_LENGTH + input.size);
  memcpy(mempcpy(sealed, digest_of(arena, input), DIGEST_LENGTH), input.data, input.size);
  if (!entry_read(arena, (struct bytes){sealed, DIGEST_LENGTH + input.size}, &entry))
    return;
  struct bytes bytes = entry_write(arena, &entry);
  assert(entry_read(arena, bytes, &again) && text_equal(entry.compiled.ptx, again.compiled.ptx) &&
         entry.compiled.cubin.size == again.compiled.cubin.size &&
         entry.includes.contents.count == again.includes.contents.count);
  assert(!entry_read(arena, (struct bytes){bytes.data, bytes.size - 1}, &again));
}
