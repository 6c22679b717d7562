/* Tables as structs, unions and arrays: by their fields' names, or in order. */
#ifndef CUDACOMPAT_BIND_STRUCTS_H
#define CUDACOMPAT_BIND_STRUCTS_H

#include "bind/shapes.h"

/* As to_part, for the table at `index`. */
const char *to_fields(lua_State *L, int index, const struct shape *shape,
                      const struct packing *packing, char *to);

#endif
