/* Whose files are whose. */
#ifndef CUDACOMPAT_OWNERS_H
#define CUDACOMPAT_OWNERS_H

#include "base/arena.h"

/* The account that this process runs as, or NULL. */
const char *user_name(struct arena *arena);

/* Whether the owner is this user or the system's administrator. It follows links. */
bool file_is_trusted(const char *path);

/* Whether it is a folder of this user's that no other user can write to. */
bool folder_is_private(const char *path);

#endif
