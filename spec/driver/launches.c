/* The three ways to launch a kernel. */
#include "image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct launch {
  unsigned grid[3], block[3], shared;
  CUstream stream;
  void **arguments;
  bool is_cooperative;
  unsigned cluster[3];
};

static const char *output_path;

__attribute__((constructor)) static void read_output_path(void) {
  output_path = getenv("TEST_DRIVER_OUTPUT");
}

void play_output(const struct work *work) {
  if (!output_path)
    return;
  const struct object *memory = work->used_count > 1 ? object_alive(work->used[1]) : NULL;
  FILE *file = fopen(output_path, "re");
  forbid(!file || !memory || !fread(memory->data, 1, memory->size, file) || fclose(file),
         "there is no output to play");
}

static uint64_t volume(const unsigned sides[3]) {
  return (uint64_t)sides[0] * sides[1] * sides[2];
}

static void record_launch(CUcontext context, const struct function *function,
                          const struct launch *launch) {
  const unsigned *grid = launch->grid, *block = launch->block, *cluster = launch->cluster;
  record("launch %s gpu=%d grid=%u,%u,%u block=%u,%u,%u shared=%u stream=%s", function->name,
         device_of(context), grid[0], grid[1], grid[2], block[0], block[1], block[2],
         launch->shared, launch->stream ? "own" : "default");
  if (cluster[0])
    record(" cluster=%u,%u,%u", cluster[0], cluster[1], cluster[2]);
  record("%s:", launch->is_cooperative ? " cooperative" : "");
  for (size_t i = 0; i < function->count; i++) {
    record(" ");
    for (size_t k = 0; k < function->sizes[i]; k++)
      record("%02x", ((const unsigned char *)launch->arguments[i])[k]);
  }
  record("\n");
}

static CUresult check_cluster(const struct gpu *gpu, const struct function *function,
                              const struct launch *launch) {
  REQUIRE(gpu->major >= 9, CUDA_ERROR_NOT_SUPPORTED);
  for (size_t i = 0; i < 3; i++) {
    unsigned fixed = (unsigned)function->cluster[i],
             side = launch->cluster[0] ? launch->cluster[i] : fixed;
    REQUIRE(side && launch->grid[i] % side == 0 && (!fixed || side == fixed),
            CUDA_ERROR_INVALID_CLUSTER_SIZE);
  }
  return volume(launch->cluster) <= (function->allows_large_clusters ? 16 : 8)
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

static uint64_t cluster_size(const struct function *function, const struct launch *launch) {
  const int *fixed = function->cluster;
  uint64_t size =
      launch->cluster[0] ? volume(launch->cluster) : (uint64_t)fixed[0] * fixed[1] * fixed[2];
  return size ? size : 1;
}

static uint64_t clusters_at_once(const struct gpu *gpu, const struct function *function,
                                 const struct launch *launch) {
  uint64_t blocks = blocks_at_once(gpu, function, (int)volume(launch->block), launch->shared);
  return CLUSTER_GROUP * blocks / cluster_size(function, launch) *
         (MULTIPROCESSORS / CLUSTER_GROUP);
}

static CUresult check(const struct gpu *gpu, const struct function *function,
                      const struct launch *launch) {
  const unsigned *grid = launch->grid;
  uint64_t threads = volume(launch->block);
  REQUIRE(volume(grid) && grid[0] <= INT32_MAX && grid[1] <= 65535 && grid[2] <= 65535,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(threads && threads <= (uint64_t)function->max_threads && launch->block[2] <= 64,
          CUDA_ERROR_INVALID_VALUE);
  REQUIRE(launch->shared <= (unsigned)function->allowed_shared &&
              (launch->arguments || !function->count),
          CUDA_ERROR_INVALID_VALUE);
  if (launch->is_cooperative) {
    REQUIRE(gpu->major >= 6, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE(volume(grid) <=
                clusters_at_once(gpu, function, launch) * cluster_size(function, launch),
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  }
  return launch->cluster[0] || function->cluster[0] ? check_cluster(gpu, function, launch)
                                                    : CUDA_SUCCESS;
}

/* Any eight bytes of an argument may be a pointer. */
static void note_memory(struct work *work, const struct function *function, void **arguments) {
  for (size_t i = 0; i < function->count; i++)
    for (size_t at = 0; at + sizeof(CUdeviceptr) <= function->sizes[i]; at += sizeof(CUdeviceptr)) {
      CUdeviceptr address = 0;
      memcpy(&address, (const char *)arguments[i] + at, sizeof address);
      work_uses(work, object_holding(address, 1));
    }
}

static CUresult start(CUcontext context, const struct object *object,
                      const struct function *function, const struct launch *launch) {
  CHECK(check(gpu_numbered(device_of(context)), function, launch));
  struct work work = {.kind = KERNEL, .follows_pointer = strstr(function->name, "follows")};
  work_uses(&work, object->parent);
  note_memory(&work, function, launch->arguments);
  for (size_t i = 1; i < work.used_count; i++)
    if (!is_in_reach(context, object_alive(work.used[i])))
      work.outcome = CUDA_ERROR_ILLEGAL_ADDRESS;
  if (strstr(function->name, "faulty"))
    work.outcome = CUDA_ERROR_ILLEGAL_ADDRESS;
  if (strstr(function->name, "grid_sync") && !launch->is_cooperative)
    work.outcome = CUDA_ERROR_LAUNCH_FAILED;
  CHECK(work_submit(context, launch->stream, &work, NULL));
  context->launched++;
  if (is_recording())
    record_launch(context, function, launch);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **arguments, void **extra) {
  ENTER_FUNCTION(handle);
  REQUIRE(!extra, CUDA_ERROR_INVALID_VALUE);
  struct launch launch = {
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream, arguments, false, {0}};
  return start(context, object, function, &launch);
}

CUresult cuLaunchCooperativeKernel(CUfunction handle, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared, CUstream stream,
                                   void **arguments) {
  ENTER_FUNCTION(handle);
  struct launch launch = {
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, stream, arguments, true, {0}};
  return start(context, object, function, &launch);
}

static CUresult read_config(const CUlaunchConfig *config, struct launch *launch) {
  *launch = (struct launch){.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                            .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                            .shared = config->sharedMemBytes,
                            .stream = config->hStream};
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const CUlaunchAttribute *attribute = &config->attrs[i];
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      memcpy(launch->cluster, &attribute->value.clusterDim, sizeof launch->cluster);
    else if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      launch->is_cooperative = attribute->value.cooperative;
    else
      return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction handle, void **arguments,
                          void **extra) {
  ENTER_FUNCTION(handle);
  NEEDS_DRIVER(11080);
  REQUIRE(!extra, CUDA_ERROR_INVALID_VALUE);
  struct launch launch;
  CHECK(read_config(config, &launch));
  launch.arguments = arguments;
  return start(context, object, function, &launch);
}

CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle,
                                      const CUlaunchConfig *config) {
  ENTER_FUNCTION(handle);
  NEEDS_DRIVER(11080);
  const struct gpu *gpu = gpu_numbered(device_of(context));
  struct launch launch;
  CHECK(read_config(config, &launch));
  REQUIRE(volume(launch.grid) && volume(launch.block), CUDA_ERROR_INVALID_VALUE);
  CHECK(check_cluster(gpu, function, &launch));
  *clusters = (int)clusters_at_once(gpu, function, &launch);
  return CUDA_SUCCESS;
}
