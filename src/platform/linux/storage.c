#include "platform/storage.h"

#include "platform/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void folder_make(struct arena *arena, const char *path) {
  char *partial = path_join(arena, path, "");
  for (char *slash = partial; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(partial, S_IRWXU);
  }
}

bool file_replace(struct arena *arena, const char *path, struct bytes contents) {
  struct rlimit limit; /* a write past it would raise SIGXFSZ */
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && contents.size > limit.rlim_cur)
    return false;
  char *temporary = text_format(arena, "%s.XXXXXX", path);
  int descriptor = mkostemp(temporary, O_CLOEXEC);
  if (descriptor < 0)
    return false;
  bool written = write(descriptor, contents.data, contents.size) == (ssize_t)contents.size;
  bool replaced = close(descriptor) == 0 && written && rename(temporary, path) == 0;
  if (!replaced)
    unlink(temporary);
  return replaced;
}

void file_touch(const char *path) {
  utimensat(AT_FDCWD, path, NULL, 0);
}

bool file_remove(const char *path) {
  return unlink(path) == 0 || errno == ENOENT;
}

bool file_link(struct arena *arena, const char *target, const char *path) {
  const char *temporary = text_format(arena, "%s.%d", path, (int)getpid());
  return symlink(target, temporary) == 0 && rename(temporary, path) == 0;
}

static char *temporary_name(struct arena *arena) {
  return path_join(arena, variable("TMPDIR") ? variable("TMPDIR") : "/tmp", "cudacompatXXXXXX");
}

static int open_up(const char *path, const struct stat *info, int kind, struct FTW *place) {
  (void)info, (void)place;
  if (kind == FTW_D || kind == FTW_DNR)
    chmod(path, S_IRWXU);
  return 0;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
  (void)info, (void)kind, (void)place;
  (void)remove(path);
  return 0;
}

static void remove_tree(void *path) {
  enum { MOST_OPEN = 16 };
  nftw(path, open_up, MOST_OPEN, FTW_PHYS); /* an image's folders may be read-only */
  nftw(path, remove_entry, MOST_OPEN, FTW_PHYS | FTW_DEPTH);
}

const char *folder_make_temporary(struct arena *arena) {
  char *name = temporary_name(arena);
  struct guard *guard = arena_guard(arena, remove_tree);
  return guard->resource = mkdtemp(name);
}

struct scratch {
  int descriptor;
  char path[32];
};

static void close_scratch(void *scratch) {
  close(((struct scratch *)scratch)->descriptor);
}

bool scratch_renew(struct arena *arena, struct scratch **scratch) {
  if (*scratch)
    return ftruncate((*scratch)->descriptor, 0) == 0;
  char *name = temporary_name(arena);
  struct scratch *made = arena_alloc(arena, sizeof *made);
  struct guard *guard = arena_guard(arena, close_scratch);
  made->descriptor = mkostemp(name, O_CLOEXEC | O_APPEND);
  if (made->descriptor < 0)
    return false;
  unlink(name);
  (void)snprintf(made->path, sizeof made->path, "/proc/self/fd/%d", made->descriptor);
  *scratch = guard->resource = made;
  return true;
}

bool scratch_append(struct scratch *scratch, struct bytes bytes) {
  return write(scratch->descriptor, bytes.data, bytes.size) == (ssize_t)bytes.size;
}

const char *scratch_path(const struct scratch *scratch) {
  return scratch->path;
}
