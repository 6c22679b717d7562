#include "nvrtc/cache.h"

#include "platform/files.h"
#include "platform/owners.h"
#include "platform/storage.h"

/* A folder for each first digit of a key, with its share of the limit, so a store lists only one.
 */
enum { SHARDS = 16 };

struct stored {
  const char *path;
  struct file_info info;
};

static int newest_first(const void *a, const void *b) {
  int64_t x = (*(struct stored *const *)a)->info.modified,
          y = (*(struct stored *const *)b)->info.modified;
  return (x < y) - (x > y);
}

/* What a killed writer left behind is counted, and ages out, like an entry. */
static void trim_shard(struct arena *arena, const char *folder, uint64_t limit,
                       struct cache_usage *usage) {
  struct list files = folder_list(arena, folder, "*.entry*");
  for (size_t i = 0; i < files.count; i++) {
    struct stored *file = arena_alloc(arena, sizeof *file);
    file->path = path_join(arena, folder, files.items[i]);
    file->info = file_info(file->path);
    files.items[i] = file;
  }
  list_sort(files, newest_first);
  uint64_t total = 0;
  for (size_t i = 0; i < files.count; i++) {
    const struct stored *file = files.items[i];
    total += file->info.size;
    if (total < limit || !file_remove(file->path)) {
      usage->entries++;
      usage->bytes += file->info.size;
    }
  }
}

struct cache_usage cache_trim(struct arena *arena, struct cache cache) {
  struct cache_usage usage = {0};
  for (unsigned shard = 0; shard < SHARDS; shard++)
    trim_shard(arena, text_format(arena, "%s/%x", cache.folder, shard), cache.limit / SHARDS,
               &usage);
  return usage;
}

static const char *path_of(struct arena *arena, struct cache cache, const char *key) {
  return text_format(arena, "%s/%c/%s.entry", cache.folder, key[0], key);
}

bool cache_fetch(struct arena *arena, struct cache cache, struct entry *entry) {
  const char *path = path_of(arena, cache, entry->key);
  struct bytes bytes = {0};
  struct entry stored;
  bytes.data = folder_is_private(cache.folder)
                   ? file_contents(arena, path, cache.limit / SHARDS, &bytes.size)
                   : NULL;
  if (!bytes.data || !entry_read(arena, bytes, &stored) || !text_equal(stored.key, entry->key) ||
      !includes_unchanged(arena, &stored.includes))
    return false;
  file_touch(path); /* it is the last to be trimmed now */
  *entry = stored;
  return true;
}

void cache_store(struct arena *arena, struct cache cache, const struct entry *entry) {
  const char *path = path_of(arena, cache, entry->key);
  struct bytes bytes = entry_write(arena, entry);
  const char *shard = path_folder(arena, path);
  folder_make(arena, cache.folder);
  if (bytes.size >= cache.limit / SHARDS || !folder_is_private(cache.folder))
    return;
  folder_make(arena, shard);
  if (file_replace(arena, path, bytes))
    trim_shard(arena, shard, cache.limit / SHARDS, &(struct cache_usage){0});
}
