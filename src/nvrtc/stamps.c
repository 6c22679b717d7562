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

static void add_file(struct arena *arena, struct digest *digest, const char *path) {
  const char *line = text_format(arena, "%s %s", path, stamp_of(arena, path));
  digest_add(digest, (struct bytes){line, strlen(line)});
}

const char *libraries_stamp(struct arena *arena, struct list libraries) {
  struct digest *digest = digest_begin(arena);
  for (size_t i = 0; i < libraries.count; i++) {
    add_file(arena, digest, libraries.items[i]);
    struct walk walk = folder_walk(arena, libraries.items[i], "*");
    for (size_t j = 0; j < walk.files.count; j++)
      add_file(arena, digest, walk.files.items[j]);
    for (size_t j = 0; j < walk.links.count; j++)
      add_file(arena, digest, walk.links.items[j]);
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

bool libraries_unchanged(struct arena *arena, struct list libraries, const char *stamp) {
  if (!libraries.count || is_believed(stamp))
    return true;
  if (!text_equal(libraries_stamp(arena, libraries), stamp))
    return false;
  believe(stamp);
  return true;
}
