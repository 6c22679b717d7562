/* Compiles only if the project's own declarations agree with NVIDIA's headers. */
#include "driver/api.h"
#include "driver/attributes.h"
#include "nvrtc/api.h"

#include "nvrtc/link.h"

#include <cuda.h>
#include <nvJitLink.h>
#include <nvrtc.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): a type name cannot take them */
#define SAME_TYPE(name, parameters)                                                                \
  _Static_assert(_Generic(&name, unsigned(*) parameters : 1, default : 0), #name);
/* NOLINTEND(bugprone-macro-parentheses) */
DRIVER_FUNCTIONS(SAME_TYPE)
NVRTC_FUNCTIONS(SAME_TYPE)
OPTIONAL_NVRTC_FUNCTIONS(SAME_TYPE)
LINK_FUNCTIONS(SAME_TYPE)

#define SAME_VALUE(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)
#define SAME_CONSTANT(ours, value, theirs) SAME_VALUE(ours, theirs);
DRIVER_CONSTANTS(SAME_CONSTANT)
SAME_VALUE(NVRTC_OK, NVRTC_SUCCESS);
SAME_VALUE(LINK_CUBIN, NVJITLINK_INPUT_CUBIN);
SAME_VALUE(LINK_PTX, NVJITLINK_INPUT_PTX);
SAME_VALUE(LINK_LTO, NVJITLINK_INPUT_LTOIR);
SAME_VALUE(LINK_FATBIN, NVJITLINK_INPUT_FATBIN);
SAME_VALUE(LINK_OBJECT, NVJITLINK_INPUT_OBJECT);
SAME_VALUE(LINK_ARCHIVE, NVJITLINK_INPUT_LIBRARY);
SAME_VALUE(sizeof(struct launch_attribute), sizeof(CUlaunchAttribute));
SAME_VALUE(offsetof(struct launch_attribute, value), offsetof(CUlaunchAttribute, value));
SAME_VALUE(sizeof(struct launch_config), sizeof(CUlaunchConfig));
SAME_VALUE(offsetof(struct launch_config, stream), offsetof(CUlaunchConfig, hStream));
SAME_VALUE(offsetof(struct launch_config, attribute_count), offsetof(CUlaunchConfig, numAttrs));
SAME_VALUE(sizeof(struct pool_access), sizeof(CUmemAccessDesc));
SAME_VALUE(offsetof(struct pool_access, device), offsetof(CUmemAccessDesc, location.id));
SAME_VALUE(offsetof(struct pool_access, flags), offsetof(CUmemAccessDesc, flags));
SAME_VALUE(FUNCTION_CLUSTER_X + 2, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
SAME_VALUE(ATTRIBUTE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(ATTRIBUTE_MANAGED_MEMORY, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
SAME_VALUE(ATTRIBUTE_COOPERATIVE_LAUNCH, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
SAME_VALUE(ATTRIBUTE_MEMORY_POOLS, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
SAME_VALUE(ATTRIBUTE_CLUSTER_LAUNCH, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH);
SAME_VALUE(ATTRIBUTE_COMPUTE_MODE, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
SAME_VALUE(ATTRIBUTE_MAX_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME_VALUE(ATTRIBUTE_MAX_BLOCK_X, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
SAME_VALUE(ATTRIBUTE_MAX_GRID_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
SAME_VALUE(ATTRIBUTE_MAX_SHARED, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
SAME_VALUE(ATTRIBUTE_MAX_SHARED_OPTIN, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME_VALUE(ATTRIBUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(ATTRIBUTE_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
