#include "nvrtc/stamps.h"

#include "nvrtc/digest.h"
#include "platform/files.h"
#include "platform/locks.h"
#include "platform/process.h"

#include <inttypes.h>

enum { REMEMBERED = 16, SECONDS_BELIEVED = 1 };

/* Under LOCK_CACHE. */
static struct {
  char stamp[DIGEST_LENGTH + 1];
  double until;
} believed[REMEMBERED];
static unsigned believed_count;

const char *stamp_of(struct arena *arena, const char *path) {
  struct file_info info = file_info(path);
  return text_format(arena, "%" PRIu64 " %" PRId64, info.size, info.modified);
}

const char *libraries_stamp(struct arena *arena, const char *paths) {
  struct digest *digest = digest_begin(arena);
  digest_add(digest, (struct bytes){paths, strlen(paths)});
  for (size_t length; *paths; paths += length + (paths[length] != 0)) {
    length = strcspn(paths, "\n");
    struct file_info info = file_info(text_slice(arena, paths, length));
    const uint64_t state[] = {info.size, (uint64_t)info.modified};
    digest_add(digest, (struct bytes){(const char *)state, sizeof state});
  }
  return digest_end(arena, digest);
}

static bool is_believed(const char *stamp) {
  double now = process_clock();
  bool found = false;
  lock_take(LOCK_CACHE);
  for (size_t i = 0; i < REMEMBERED && !found; i++)
    found = now < believed[i].until && text_equal(believed[i].stamp, stamp);
  lock_release(LOCK_CACHE);
  return found;
}

static void believe(const char *stamp) {
  lock_take(LOCK_CACHE);
  unsigned oldest = believed_count++ % REMEMBERED;
  memcpy(believed[oldest].stamp, stamp, DIGEST_LENGTH);
  believed[oldest].until = process_clock() + SECONDS_BELIEVED;
  lock_release(LOCK_CACHE);
}

bool libraries_unchanged(struct arena *arena, const char *paths, const char *stamp) {
  if (!*paths || is_believed(stamp))
    return true;
  if (!text_equal(libraries_stamp(arena, paths), stamp))
    return false;
  believe(stamp);
  return true;
}
