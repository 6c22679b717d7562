/* Lua values as the items of a buffer. A buffer of pointers also holds the buffers that they lead
 * to. */
#ifndef CUDACOMPAT_BIND_ITEMS_H
#define CUDACOMPAT_BIND_ITEMS_H

#include "bind/handles.h"

enum { MOST_POINTER_DEPTH = 8 };

static inline bool holds_pointers(const struct buffer *buffer) {
  return buffer->item.element->kind == ELEMENT_POINTER;
}

/* The length of the table at `index`; or SIZE_MAX if it has a gap, or a key that a walk over that
   length would miss. The "n" of table.pack is no such key. */
size_t list_length(lua_State *L, int index);

/* From the cudacompat.Item at `index`. */
struct item check_item(lua_State *L, int index);

/* Writes the value on top of the stack to `to`. If it does not fit, returns why. */
const char *to_item(lua_State *L, const struct buffer *buffer, char *to);
void push_item(lua_State *L, const struct item *item, const char *from);

/* Pushes the table, by address, of what the pointers in the buffer at `index` were last set to. All
   views of one allocation share it. */
void push_targets(lua_State *L, int index);

/* With that table on top of the stack, pushes the entry for an address. */
void push_target(lua_State *L, cu_address address);

/* With that table under a value, pops the value and makes it the entry. */
void set_target(lua_State *L, cu_address address);

#endif
