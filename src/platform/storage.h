/* Writing files. */
#ifndef CUDACOMPAT_STORAGE_H
#define CUDACOMPAT_STORAGE_H

#include "base/text.h"

/* Makes the folder and its parents, for this user alone. */
void folder_make(struct arena *arena, const char *path);

/* Readers see the old contents or the new, and never a part. */
bool file_replace(struct arena *arena, const char *path, struct bytes contents);

void file_touch(const char *path);
bool file_remove(const char *path);

/* Makes `path` a symbolic link to `target`, in the place of any that is there. */
bool file_link(struct arena *arena, const char *target, const char *path);

/* A new folder for this user alone, which goes with the arena, whatever it then holds; or NULL. */
const char *folder_make_temporary(struct arena *arena);

/* A temporary file that the system removes, however this process ends. */
struct scratch;

/* Makes one, or empties the one that `scratch` points to. */
bool scratch_renew(struct arena *arena, struct scratch **scratch);
bool scratch_append(struct scratch *scratch, struct bytes bytes);
const char *scratch_path(const struct scratch *scratch);

#endif
