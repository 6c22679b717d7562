#include "nvrtc/cache.h"

#include "nvrtc/digest.h"
#include "nvrtc/entry.h"
#include "nvrtc/keys.h"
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

static bool fetch(struct arena *arena, struct cache cache, const char *path, struct entry *entry) {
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

static void store(struct arena *arena, struct cache cache, const char *path,
                  const struct entry *entry) {
  struct bytes bytes = entry_write(arena, entry);
  const char *shard = path_folder(arena, path);
  folder_make(arena, cache.folder);
  if (bytes.size >= cache.limit / SHARDS || !folder_is_private(cache.folder))
    return;
  folder_make(arena, shard);
  if (file_replace(arena, path, bytes))
    trim_shard(arena, shard, cache.limit / SHARDS, &(struct cache_usage){0});
}

static const char *path_of(struct arena *arena, struct cache cache, const char *key) {
  return text_format(arena, "%s/%c/%s.entry", cache.folder, key[0], key);
}

struct compiled cache_link(struct arena *arena, struct cache cache,
                           const struct link_request *request, bool *hit) {
  struct entry entry = {.key = key_of_link(arena, request)};
  const char *path = path_of(arena, cache, entry.key);
  *hit = fetch(arena, cache, path, &entry);
  if (*hit)
    return entry.compiled;
  entry.compiled = link_inputs(arena, request);
  if (!entry.compiled.error)
    store(arena, cache, path, &entry);
  return entry.compiled;
}

struct compiled cache_compile(struct arena *arena, struct cache cache,
                              const struct compile_request *request, bool *hit) {
  struct entry entry = {.key = key_of_compile(arena, request)};
  const char *path = path_of(arena, cache, entry.key);
  *hit = fetch(arena, cache, path, &entry);
  if (*hit)
    return entry.compiled;
  if (cache.only)
    return failed_with("not-found", "it is not in the cache");
  bool storable = includes_find(arena, request, &entry.includes);
  entry.compiled = compile(arena, request);
  /* A header may have been edited while NVRTC ran. */
  if (storable && !entry.compiled.error && includes_unchanged(arena, &entry.includes))
    store(arena, cache, path, &entry);
  return entry.compiled;
}
