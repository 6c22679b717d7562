/* Lua values as the items of a buffer. */
#ifndef CUDACOMPAT_BIND_ITEMS_H
#define CUDACOMPAT_BIND_ITEMS_H

#include "bind/targets.h"

/* The length of the table at `index`; or SIZE_MAX if it has a gap, or a key that a walk over that
   length would miss. The "n" of table.pack is no such key. */
size_t list_length(lua_State *L, int index);

/* From the cudacompat.Item at `index`, which has to outlive it. */
struct item check_item(lua_State *L, int index);

bool items_are_alike(const struct item *one, const struct item *other);

/* Writes the value on top of the stack to `to`. If it does not fit, returns why. */
const char *to_item(lua_State *L, const struct item *item, const struct packing *packing, char *to);

/* What has been read from a buffer. */
struct reading {
  const char *bytes;
  cu_address address;
  int targets; /* the index of the buffer's table of those, if it holds pointers */
};

void push_item(lua_State *L, const struct item *item, const struct reading *reading, size_t offset);

#endif
