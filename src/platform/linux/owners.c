#include "platform/owners.h"

#include "base/text.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

const char *user_name(struct arena *arena) {
  char strings[4096];
  struct passwd entry, *found = NULL;
  getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
  return found ? text_copy(arena, found->pw_name) : NULL;
}

bool file_is_trusted(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0);
}

bool folder_is_private(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         !(status.st_mode & (S_IWGRP | S_IWOTH));
}
