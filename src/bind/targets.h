/* The buffers that pointers lead to. A buffer whose items have pointers keeps their targets alive,
   and work that uses it uses them too. */
#ifndef CUDACOMPAT_BIND_TARGETS_H
#define CUDACOMPAT_BIND_TARGETS_H

#include "bind/shapes.h"

static inline bool holds_pointers(const struct buffer *buffer) {
  return buffer->item.shapes && buffer->item.shapes->pointer_count;
}

/* Libraries that lack these types, such as NumPy, keep their bits in unsigned integers. */
static inline bool is_kept_as_bits(const struct element *element) {
  return element->format.exponent_bits && !text_equal(element->name, "half");
}

/* Each returns why, if a pointer to `target` on that GPU cannot lead to the buffer. The second also
   notes that the work uses the buffer, which is at `index`, and all that it leads to. */
const char *check_target(lua_State *L, struct buffer *buffer, const struct shape *target,
                         struct context *context);
const char *use_buffer(lua_State *L, int index, struct buffer *buffer, const struct shape *target,
                       struct work *work);

/* Notes that the work uses all that the buffer at `index` leads to, of whatever type. Returns which
   of those it cannot use. A graph can still use a closed buffer that it keeps. */
const char *use_reachable(lua_State *L, int index, struct work *work, bool is_graph);

/* The same for what a module's globals lead to, as any of its kernels may follow those. `index` has
   one of its kernels. It raises where the other returns. */
void use_globals(lua_State *L, int index, struct work *work, bool is_graph);

/* Pushes the table, by address, of what the pointers in the buffer at `index` were last set to. All
   views of one allocation share it, and so do all globals of one module. */
void push_targets(lua_State *L, int index);

/* These set the targets of a range of the buffer at `index`: from a packing's list, whose offsets
   repeat every `period` bytes; or from the buffer at `source`. */
void targets_set(lua_State *L, int index, struct memory range, int found, size_t period);
void targets_copy(lua_State *L, int index, struct memory range, int source);

/* With that table at `targets`, pushes the buffer that the pointer at `place` was set to; or false
   for null, or an address that a kernel has written. */
void push_pointer(lua_State *L, int targets, cu_address place, cu_address address);

#endif
