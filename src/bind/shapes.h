/* The types of kernels' parameters and of buffers' items, and Lua values as those. */
#ifndef CUDACOMPAT_BIND_SHAPES_H
#define CUDACOMPAT_BIND_SHAPES_H

#include "bind/handles.h"

/* Shapes lie in an array, each followed by its parts: a struct by its fields, if they are known; an
   array or a vector by its item; a pointer by what it points to. */
struct shape {
  enum { SHAPE_SCALAR, SHAPE_POINTER, SHAPE_ARRAY, SHAPE_STRUCT, SHAPE_VOID } kind;
  const struct element *element; /* of a scalar, or of a vector's lanes */
  uint64_t size, alignment;
  uint64_t offset;    /* in its struct, or among the kernel's arguments */
  uint64_t parts;     /* how many fields or items it has */
  uint64_t span;      /* how many shapes it takes up, itself included */
  unsigned bit, bits; /* of a bit-field */
  bool any_byte;      /* a char's sign differs between processors, so either kind of byte will do */
  bool is_union, is_opaque;
  bool has_names;                 /* each field has one, or else has fields that do */
  const char *label, *tag, *name; /* its type; a struct's own name; its name as a field */
};

/* A userdata, which keeps the texts alive. */
struct shapes {
  size_t pointer_count;
  uint64_t *pointers; /* their offsets in an item */
  struct shape all[];
};

const struct shapes *check_shapes(lua_State *L, int index);

/* Where values are going. */
struct packing {
  struct context *context; /* whose GPU is to use the buffers in them */
  struct work *work;       /* that uses those buffers now; or NULL */
  int found;               /* the index of a list that gets each of them, as in enum found; or 0 */
  const char *start;
  bool is_stored; /* in a buffer */
  bool is_shared; /* by several members of a union */
};

/* The places in that list, for each buffer. The offset is from `start`. */
enum found { FOUND_BUFFER = 1, FOUND_OFFSET, FOUND_TARGET, FOUND_PLACES = FOUND_TARGET };

/* Writes the value at `index` to `to`. If it does not fit, returns why. */
const char *to_value(lua_State *L, int index, const struct shape *shape,
                     const struct packing *packing, char *to);

/* The same for a part of something that has been zeroed. */
const char *to_part(lua_State *L, int index, const struct shape *shape,
                    const struct packing *packing, char *to);

#endif
