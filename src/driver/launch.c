#include "driver/launch.h"

#include <inttypes.h>
#include <stdio.h>

enum { PORTABLE_CLUSTER = 8, LARGEST_CLUSTER = 16, WARP = 32, TILE_THREADS = 256 };

#define READ(field, attribute)                                                                     \
  IN_CONTEXT(context, cuFuncGetAttribute, &kernel->field, attribute, kernel->handle)

bool kernel_open(struct kernel *kernel, const struct module *module, const char *symbol,
                 const char *name) {
  struct context *context = kernel->context = module->context;
  context->last_launched = NULL; /* this one may have its address */
  (void)snprintf(kernel->name, sizeof kernel->name, "%s", name);
  if (!IN_CONTEXT(context, cuModuleGetFunction, &kernel->handle, module->handle, symbol))
    return context->result == CU_NOT_FOUND &&
           context_fail(context, "not-found",
                        "the image has no kernel called %s; one that is not extern \"C\" goes by "
                        "its mangled name",
                        symbol);
  for (unsigned i = 0; context->has_clusters && i < 3; i++)
    if (!READ(cluster[i], FUNCTION_CLUSTER_X + i))
      return false;
  return READ(max_threads, FUNCTION_MAX_THREADS) && READ(static_shared, FUNCTION_STATIC_SHARED) &&
         READ(allowed_shared, FUNCTION_DYNAMIC_SHARED);
}

bool kernel_check_parameters(struct kernel *kernel, const size_t *sizes, size_t count) {
  struct context *context = kernel->context;
  for (size_t i = 0; context->driver->cuFuncGetParamInfo && i <= count; i++) {
    size_t offset = 0, size = 0;
    bool exists = IN_CONTEXT(context, cuFuncGetParamInfo, kernel->handle, i, &offset, &size);
    if (!exists && context->result != CU_INVALID_VALUE)
      return false;
    if (exists != (i < count))
      return context_fail(context, "bad-input", "%s has %s parameters than the %zu declared",
                          kernel->name, exists ? "more" : "fewer", count);
    if (exists && size != sizes[i])
      return context_fail(context, "bad-input",
                          "parameter %zu of %s has %zu bytes, and not the %zu declared", i + 1,
                          kernel->name, size, sizes[i]);
  }
  return true;
}

static bool within(struct kernel *kernel, const char *what, uint64_t value, int limit,
                   const char *limit_name) {
  return value <= (uint64_t)limit || context_fail(kernel->context, "launch-limit",
                                                  "%s: %s is %" PRIu64 ", and the limit is %d (%s)",
                                                  kernel->name, what, value, limit, limit_name);
}

static bool allow_shared(struct kernel *kernel, uint64_t shared) {
  struct context *context = kernel->context;
  if (shared <= (uint64_t)kernel->allowed_shared)
    return true;
  /* All of it at once, since other handles of this function share the setting and rely on it. */
  int most = context->max_shared - kernel->static_shared;
  if (!within(kernel, "the dynamic shared memory", shared, most,
              kernel->static_shared ? "max_shared_memory_per_block_optin, less the kernel's own"
                                    : "max_shared_memory_per_block_optin") ||
      !IN_CONTEXT(context, cuFuncSetAttribute, kernel->handle, FUNCTION_DYNAMIC_SHARED, most))
    return false;
  kernel->allowed_shared = most;
  return true;
}

static bool choose_block(struct kernel *kernel, struct launch *launch) {
  int grid = 0;
  if (!kernel->best_block || (uint64_t)kernel->best_shared != launch->shared) {
    kernel->best_block = 0;
    kernel->best_shared = (int)launch->shared;
    if (!IN_CONTEXT(kernel->context, cuOccupancyMaxPotentialBlockSize, &grid, &kernel->best_block,
                    kernel->handle, NULL, launch->shared, 0))
      return false;
  }
  uint64_t threads = (uint64_t)kernel->best_block, *block = launch->block;
  block[0] = threads;
  block[1] = block[2] = 1;
  if (threads > WARP && (launch->count[1] > 1 || launch->count[2] > 1)) { /* rows of one warp */
    uint64_t rows = (threads < TILE_THREADS ? threads : TILE_THREADS) / WARP;
    block[0] = WARP;
    block[2] = launch->count[2] > 1 && rows > 1 ? 2 : 1;
    block[1] = launch->count[1] > 1 ? rows / block[2] : 1;
    for (; launch->count[1] > 1 && block[0] > 1 && block[0] >= 2 * launch->count[0]; block[0] /= 2)
      block[1] *= 2; /* a narrow count would leave most of a row idle */
  }
  return kernel->best_block ||
         context_fail(kernel->context, "launch-limit",
                      "%s: no block of it fits on a multiprocessor", kernel->name);
}

static uint64_t volume(const uint64_t shape[3]) {
  return shape[0] * shape[1] * shape[2];
}

static bool refuse(const struct kernel *kernel, const char *code, const char *reason) {
  return context_fail(kernel->context, code, "%s: %s", kernel->name, reason);
}

static bool fit_clusters(struct kernel *kernel, struct launch *launch) {
  struct context *context = kernel->context;
  if (context->major < 9)
    return refuse(kernel, "gpu-lacks-feature", "clusters need a GPU of capability 9.0 or later");
  if (!context->has_clusters)
    return refuse(kernel, "driver-too-old",
                  "clusters need a driver for CUDA 11.8 or later (cluster_launch)");
  bool is_given = launch->cluster[0];
  for (size_t i = 0; i < 3; i++) {
    uint64_t fixed = kernel->cluster[i] ? (uint64_t)kernel->cluster[i] : 1,
             *size = &launch->cluster[i];
    if (is_given && kernel->cluster[0] && *size != fixed)
      return refuse(kernel, "launch-limit",
                    "the cluster differs from the kernel's __cluster_dims__");
    *size = is_given ? *size : fixed;
    if (!within(kernel, "a side of the cluster", *size, LARGEST_CLUSTER, "of any GPU"))
      return false;
    if (launch->counted)
      launch->grid[i] += (*size - launch->grid[i] % *size) % *size;
    if (launch->grid[i] % *size)
      return refuse(kernel, "launch-limit", "the grid is no whole number of clusters");
  }
  return within(kernel, "the number of blocks in a cluster", volume(launch->cluster),
                LARGEST_CLUSTER, "of any GPU") &&
         (volume(launch->cluster) <= PORTABLE_CLUSTER ||
          IN_CONTEXT(context, cuFuncSetAttribute, kernel->handle, FUNCTION_LARGE_CLUSTERS, 1));
}

bool kernel_occupancy(struct kernel *kernel, const struct launch *launch, int *blocks) {
  return IN_CONTEXT(kernel->context, cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks,
                    kernel->handle, (int)volume(launch->block), launch->shared);
}

#define THREE(shape) (unsigned)(shape)[0], (unsigned)(shape)[1], (unsigned)(shape)[2]

/* A cluster's blocks share a group of multiprocessors, and what is left of each group stays idle.
 */
static bool blocks_at_once(struct kernel *kernel, const struct launch *launch, int *blocks) {
  struct launch_attribute attribute = {LAUNCH_CLUSTER, {THREE(launch->cluster)}};
  struct launch_config config = {{THREE(launch->cluster)},
                                 {THREE(launch->block)},
                                 (unsigned)launch->shared,
                                 NULL,
                                 &attribute,
                                 1};
  int each = launch->cluster[0] ? (int)volume(launch->cluster) : kernel->context->multiprocessors;
  bool worked = launch->cluster[0] ? IN_CONTEXT(kernel->context, cuOccupancyMaxActiveClusters,
                                                blocks, kernel->handle, (const void *)&config)
                                   : kernel_occupancy(kernel, launch, blocks);
  *blocks *= each;
  return worked;
}

/* All of its blocks have to run at once. */
static bool fit_cooperation(struct kernel *kernel, struct launch *launch) {
  const struct context *context = kernel->context;
  bool is_needed = launch->cooperative || kernel->cooperation == COOPERATION_NEEDED;
  int blocks = 0;
  if (!context->has_cooperation)
    return !is_needed ||
           refuse(kernel, "gpu-lacks-feature",
                  "it needs a cooperative launch, which this GPU lacks (cooperative_launch)");
  if (!blocks_at_once(kernel, launch, &blocks))
    return false;
  launch->cooperative = volume(launch->grid) <= (uint64_t)blocks;
  return !is_needed || within(kernel, "the number of blocks", volume(launch->grid), blocks,
                              "as many as run at once, since the launch is cooperative");
}

bool kernel_configure(struct kernel *kernel, struct launch *launch) {
  static const char *const names[3][4] = {
      {"the block's x", "max_block_dim_x", "the grid's x", "max_grid_dim_x"},
      {"the block's y", "max_block_dim_y", "the grid's y", "max_grid_dim_y"},
      {"the block's z", "max_block_dim_z", "the grid's z", "max_grid_dim_z"},
  };
  const struct context *context = kernel->context;
  if (!allow_shared(kernel, launch->shared) || (!launch->block[0] && !choose_block(kernel, launch)))
    return false;
  for (size_t i = 0; launch->counted && i < 3; i++)
    launch->grid[i] = (launch->count[i] + launch->block[i] - 1) / launch->block[i];
  if ((launch->cluster[0] || kernel->cluster[0]) && !fit_clusters(kernel, launch))
    return false;
  uint64_t threads = volume(launch->block);
  if (!within(kernel, "the number of threads in a block", threads, context->max_threads,
              "max_threads_per_block"))
    return false;
  for (size_t i = 0; i < 3; i++)
    if (!within(kernel, names[i][0], launch->block[i], context->max_block[i], names[i][1]) ||
        !within(kernel, names[i][2], launch->grid[i], context->max_grid[i], names[i][3]))
      return false;
  return within(kernel, "the number of threads in a block", threads, kernel->max_threads,
                "this kernel's max_threads_per_block, from its registers or __launch_bounds__") &&
         (!(launch->cooperative || kernel->cooperation) || fit_cooperation(kernel, launch));
}

static cu_result launch_clusters(const struct kernel *kernel, const struct launch *launch,
                                 void **arguments) {
  const struct context *context = kernel->context;
  struct launch_attribute attributes[] = {{LAUNCH_CLUSTER, {THREE(launch->cluster)}},
                                          {LAUNCH_COOPERATIVE, {1}}};
  struct launch_config config = {{THREE(launch->grid)},
                                 {THREE(launch->block)},
                                 (unsigned)launch->shared,
                                 context->stream,
                                 attributes,
                                 launch->cooperative ? 2 : 1};
  return context->driver->cuLaunchKernelEx((const void *)&config, kernel->handle, arguments, NULL);
}

static bool start(const struct kernel *kernel, const struct launch *launch, const struct work *work,
                  void **arguments) {
  struct context *context = work->context;
  const uint64_t *grid = launch->grid, *block = launch->block;
  if (launch->cluster[0])
    return stream_enter(context, stream_of(work)) &&
           stream_leave(context, "cuLaunchKernelEx", launch_clusters(kernel, launch, arguments));
  if (launch->cooperative)
    return FOR_WORK(work, cuLaunchCooperativeKernel, kernel->handle, THREE(grid), THREE(block),
                    (unsigned)launch->shared, context->stream, arguments);
  return FOR_WORK(work, cuLaunchKernel, kernel->handle, THREE(grid), THREE(block),
                  (unsigned)launch->shared, context->stream, arguments, NULL);
}

bool kernel_launch(struct kernel *kernel, const struct launch *configured, struct work *work,
                   void **arguments) {
  struct context *context = work->context;
  const uint64_t *grid = configured->grid;
  if (!grid[0] || !grid[1] || !grid[2])
    return true;
  if (!work_begin(work))
    return false;
  if (!start(kernel, configured, work, arguments))
    return context->result == CU_OUT_OF_RESOURCES &&
           context_fail(context, "launch-limit",
                        "%s: a block of this size needs more registers than there are "
                        "(max_registers_per_block)",
                        kernel->name);
  if (context->last_launched != kernel)
    memcpy(context->last_kernel, kernel->name, sizeof kernel->name);
  context->last_launched = kernel;
  return work_end(work);
}
