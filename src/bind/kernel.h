/* What a kernel's ordinary launches and its bound ones share. */
#ifndef CUDACOMPAT_BIND_KERNEL_H
#define CUDACOMPAT_BIND_KERNEL_H

#include "bind/shapes.h"
#include "driver/launch.h"

struct kernel_handle {
  struct handle handle;
  struct kernel kernel;
  bool owns_module, needs_shared, is_configured;
  struct launch asked, configured; /* the latest, since the next is most often the same */
  const struct shape *shapes;
  int count;
  size_t bytes;
  void *arguments[]; /* their values lie after them */
};

enum { LAUNCH_OPTIONS = 2 };

extern const struct handle_class kernel_class;

/* Reads the options of a call such as kernel:launch(options, ...), and counts its arguments. */
void read_call(lua_State *L, const struct kernel_handle *self, struct launch *launch,
               struct work *work);

/* Makes those pointers lead to the places for their values, which lie after them. */
void place_arguments(const struct kernel_handle *self, void **arguments);

/* Raises at one that does not fit. */
void pack_arguments(lua_State *L, const struct kernel_handle *self, const struct packing *packing,
                    void **arguments);

int kernel_bind(lua_State *L);

#endif
