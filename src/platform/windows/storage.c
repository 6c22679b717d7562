#include "platform/storage.h"

#include "native.h"
#include "platform/files.h"

#include <stdio.h>

void folder_make(struct arena *arena, const char *path) {
  char *partial = path_join(arena, path, "");
  for (char *slash = partial; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    CreateDirectoryA(partial, NULL);
  }
}

static bool write_all(HANDLE handle, struct bytes bytes) {
  DWORD written = 0;
  return WriteFile(handle, bytes.data, (DWORD)bytes.size, &written, NULL) && written == bytes.size;
}

bool file_replace(struct arena *arena, const char *path, struct bytes contents) {
  const char *temporary = text_format(arena, "%s.%lu", path, GetCurrentThreadId());
  HANDLE handle = CreateFileA(temporary, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
  if (handle == INVALID_HANDLE_VALUE)
    return false;
  bool written = write_all(handle, contents);
  bool replaced =
      CloseHandle(handle) && written && MoveFileExA(temporary, path, MOVEFILE_REPLACE_EXISTING);
  if (!replaced)
    DeleteFileA(temporary);
  return replaced;
}

void file_touch(const char *path) {
  HANDLE handle = CreateFileA(path, FILE_WRITE_ATTRIBUTES, SHARE_ALL, NULL, OPEN_EXISTING, 0, NULL);
  if (handle == INVALID_HANDLE_VALUE)
    return;
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  SetFileTime(handle, NULL, NULL, &now);
  CloseHandle(handle);
}

bool file_remove(const char *path) {
  return DeleteFileA(path) || GetLastError() == ERROR_FILE_NOT_FOUND;
}

bool file_link(struct arena *arena, const char *target, const char *path) {
  (void)arena;
  return file_remove(path) && CreateHardLinkA(path, target, NULL);
}

/* A compiler makes only files there, and no folders. */
static void remove_folder(void *folder) {
  char path[LONGEST_PATH];
  WIN32_FIND_DATAA entry;
  (void)snprintf(path, sizeof path, "%s/*", (const char *)folder);
  HANDLE search = FindFirstFileA(path, &entry);
  for (bool more = search != INVALID_HANDLE_VALUE; more; more = FindNextFileA(search, &entry)) {
    (void)snprintf(path, sizeof path, "%s/%s", (const char *)folder, entry.cFileName);
    DeleteFileA(path);
  }
  FindClose(search);
  RemoveDirectoryA(folder);
}

const char *folder_make_temporary(struct arena *arena) {
  char parent[MAX_PATH + 1], *path = arena_alloc(arena, MAX_PATH + 1);
  struct guard *guard = arena_guard(arena, remove_folder);
  if (!GetTempPathA(sizeof parent, parent) || !GetTempFileNameA(parent, "cu", 0, path) ||
      !DeleteFileA(path) || !CreateDirectoryA(path, NULL))
    return NULL;
  return guard->resource = with_slashes(path, '\\', '/');
}

struct scratch {
  HANDLE handle;
  char path[MAX_PATH + 1];
};

bool scratch_renew(struct arena *arena, struct scratch **scratch) {
  if (*scratch)
    return SetFilePointer((*scratch)->handle, 0, NULL, FILE_BEGIN) == 0 &&
           SetEndOfFile((*scratch)->handle);
  char folder[MAX_PATH + 1];
  struct scratch *made = arena_alloc(arena, sizeof *made);
  struct guard *guard = arena_guard(arena, close_handle);
  if (!GetTempPathA(sizeof folder, folder) || !GetTempFileNameA(folder, "cu", 0, made->path))
    return false;
  made->handle = CreateFileA(made->path, GENERIC_WRITE, SHARE_ALL, NULL, OPEN_EXISTING,
                             FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL);
  if (made->handle == INVALID_HANDLE_VALUE)
    return false;
  guard->resource = made->handle;
  *scratch = made;
  return true;
}

bool scratch_append(struct scratch *scratch, struct bytes bytes) {
  return write_all(scratch->handle, bytes);
}

const char *scratch_path(const struct scratch *scratch) {
  return scratch->path;
}
