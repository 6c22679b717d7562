/* What the files of this folder share. */
#ifndef CUDACOMPAT_WINDOWS_NATIVE_H
#define CUDACOMPAT_WINDOWS_NATIVE_H

#include "base/text.h"

#include <windows.h>

enum { LONGEST_PATH = 4096, SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* The system's words for the last error. They last until this thread's next call. */
const char *last_error(void);

/* Changes each `from` in place, and returns the text. */
char *with_slashes(char *text, char from, char to);

void close_handle(void *handle);

/* The folder of Windows' own DLLs. */
const char *system_folder(struct arena *arena);

/* The names of the variables that match a pattern, higher versions first. */
struct list variable_names(struct arena *arena, const char *pattern);

char *command_line(struct arena *arena, struct list arguments);

/* For list_sort: numbers count by their value. */
int higher_version_first(const void *a, const void *b);

#endif
