/* Kernels, and the shape of a launch. */
#ifndef CUDACOMPAT_LAUNCH_H
#define CUDACOMPAT_LAUNCH_H

#include "driver/module.h"

#include <stdint.h>

/* Whether a kernel waits for its whole grid, and so traps unless it is launched cooperatively. */
enum cooperation { COOPERATION_NONE, COOPERATION_POSSIBLE, COOPERATION_NEEDED };

struct kernel {
  enum cooperation cooperation;
  int cluster[3]; /* as __cluster_dims__ has it; zeroes without */
  struct context *context;
  cu_function handle;
  char name[KERNEL_NAME_SIZE];
  int max_threads, static_shared;
  int allowed_shared;          /* the dynamic shared memory that the driver has been told of */
  int best_block, best_shared; /* by occupancy, and the dynamic shared memory that it holds for */
};

struct launch {
  uint64_t count[3], grid[3], block[3], cluster[3], shared;
  bool counted; /* the grid follows from `count`, and so does the block if it is zero */
  bool cooperative, has_shared;
};

bool kernel_open(struct kernel *kernel, const struct module *module, const char *symbol,
                 const char *name);

/* Holds declared sizes against the image's own, where the driver can tell them. */
bool kernel_check_parameters(struct kernel *kernel, const size_t *sizes, size_t count);

/* Completes the launch, and holds it against the limits of the GPU and the kernel. */
bool kernel_configure(struct kernel *kernel, struct launch *launch);

/* How many blocks of that shape a multiprocessor can hold at once. */
bool kernel_occupancy(struct kernel *kernel, const struct launch *launch, int *blocks);

bool kernel_launch(struct kernel *kernel, const struct launch *configured, struct work *work,
                   void **arguments);

#endif
