/* The types of buffers' elements and kernels' parameters, and Lua values as those. */
#ifndef CUDACOMPAT_BIND_ELEMENTS_H
#define CUDACOMPAT_BIND_ELEMENTS_H

#include "base/narrow.h"
#include "bind/bind.h"

struct element {
  const char *name;
  size_t size;
  enum { ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_BOOL, ELEMENT_FLOAT, ELEMENT_POINTER } kind;
  struct narrow format; /* of a float that is smaller than C's */
};

/* What a buffer is an array of: an element, a vector or complex number of several, or a struct. */
enum { MOST_LANES = 4 };
struct item {
  const struct element *element; /* NULL for a struct */
  const struct shapes *shapes;   /* of a struct or a pointer */
  size_t lanes, size, alignment;
  char name[64];
};

/* NULL if there is none of that name. */
const struct element *element_named(const char *name);

/* Writes the value at `index` to `to`. If it does not fit, returns why, in a string on the stack.
 */
const char *to_element(lua_State *L, int index, const struct element *element, void *to);

/* The same for a buffer's contents. The upper half of uint64 is read as negative integers, so it is
   written as those too. */
const char *to_stored(lua_State *L, int index, const struct element *element, void *to);

void push_element(lua_State *L, const struct element *element, const void *from);

/* Pushes a few words for the value at `index`, such as "2.5" or "a table". */
const char *describe_value(lua_State *L, int index);

/* Whether the value is a whole number from 0 to 2^53. */
bool to_count(lua_State *L, int index, uint64_t *count);

/* For a pointer of LuaJIT's, pushes and returns the C name of what it points to. Otherwise NULL. */
const char *to_c_pointer(lua_State *L, int index, uint64_t *address);

/* A light userdata, a number, or LuaJIT's pointer or integer. */
uint64_t check_address(lua_State *L, int index);

#endif
