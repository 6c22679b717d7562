/* Lua values as bit-fields. `at` is the byte that has the field's first bit. */
#ifndef CUDACOMPAT_BIND_BIT_FIELDS_H
#define CUDACOMPAT_BIND_BIT_FIELDS_H

#include "bind/shapes.h"

/* If the value at `index` does not fit, returns why. */
const char *to_bit_field(lua_State *L, int index, const struct shape *field, char *at);
void push_bit_field(lua_State *L, const struct shape *field, const char *at);

#endif
