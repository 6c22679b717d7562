/* What the operating system knows without CUDA's help. A NULL string is a fact not to be had. */
#ifndef CUDACOMPAT_MACHINE_H
#define CUDACOMPAT_MACHINE_H

#include "base/arena.h"

#include "host.h"

struct host {
  const char *name, *distribution, *glibc;
  const char *platform; /* "wsl" or "jetson", where GPUs are not on the PCI bus */
  bool container;
};

struct card {
  const char *pci, *device_id, *name, *uuid;
  const char *kernel_driver; /* NULL if none is bound */
};

struct kernel_module {
  const char *version;
  bool open_source;
  bool answers; /* on /dev/nvidiactl, where no PCI bus shows the GPUs */
};

struct host machine_host(struct arena *arena);

/* NVIDIA's GPUs on the PCI bus. Returns false if the bus cannot be seen. */
bool machine_cards(struct arena *arena, struct list *cards);

/* NULL if it is not loaded. Only Linux has one to ask. */
struct kernel_module *machine_kernel_module(struct arena *arena);

/* A variable's value, or NULL if it is unset or empty. */
const char *variable(const char *name);
/* A NULL value removes it. */
bool variable_set(const char *name, const char *value);

#endif
