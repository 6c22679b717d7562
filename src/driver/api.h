/* The part of CUDA's driver API that this project calls. A spec checks it against cuda.h. */
#ifndef CUDACOMPAT_DRIVER_API_H
#define CUDACOMPAT_DRIVER_API_H

#include <stdbool.h>
#include <stddef.h>

struct CUuuid_st;

typedef unsigned cu_result;
typedef int cu_device;
typedef unsigned long long cu_address;
typedef struct CUctx_st *cu_context;
typedef struct CUmod_st *cu_module;
typedef struct CUfunc_st *cu_function;
typedef struct CUstream_st *cu_stream;
typedef struct CUevent_st *cu_event;
typedef struct CUgraph_st *cu_graph;
typedef struct CUgraphExec_st *cu_executable;
typedef struct CUmemPoolHandle_st *cu_pool;

/* As CUmemAccessDesc. */
struct pool_access {
  unsigned location;
  cu_device device;
  unsigned flags;
};
struct CUmemAccessDesc_st;

/* These two are laid out as CUlaunchAttribute and CUlaunchConfig. */
struct launch_attribute {
  unsigned id;
  _Alignas(8) unsigned value[16];
};

struct launch_config {
  unsigned grid[3], block[3], shared;
  cu_stream stream;
  struct launch_attribute *attributes;
  unsigned attribute_count;
};
struct CUlaunchConfig_st;

/* clang-format off */
/* Our name, the value, and NVIDIA's name. The Lua side reads the errors' values from here. */
#define DRIVER_RESULTS(X)                                                                          \
  X(CU_INVALID_VALUE,         1, CUDA_ERROR_INVALID_VALUE)                                         \
  X(CU_OUT_OF_MEMORY,         2, CUDA_ERROR_OUT_OF_MEMORY)                                         \
  X(CU_NOT_INITIALIZED,       3, CUDA_ERROR_NOT_INITIALIZED)                                       \
  X(CU_STUB_LIBRARY,         34, CUDA_ERROR_STUB_LIBRARY)                                          \
  X(CU_NEEDS_NEWER_DRIVER,   36, CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER)                            \
  X(CU_NEWER_CALL,           36, CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER)                            \
  X(CU_UNAVAILABLE,          46, CUDA_ERROR_DEVICE_UNAVAILABLE)                                    \
  X(CU_NO_DEVICE,           100, CUDA_ERROR_NO_DEVICE)                                             \
  X(CU_INVALID_DEVICE,      101, CUDA_ERROR_INVALID_DEVICE)                                        \
  X(CU_NOT_LICENSED,        102, CUDA_ERROR_DEVICE_NOT_LICENSED)                                   \
  X(CU_INVALID_IMAGE,       200, CUDA_ERROR_INVALID_IMAGE)                                         \
  X(CU_INVALID_CONTEXT,     201, CUDA_ERROR_INVALID_CONTEXT)                                       \
  X(CU_NO_BINARY,           209, CUDA_ERROR_NO_BINARY_FOR_GPU)                                     \
  X(CU_UNCORRECTABLE,       214, CUDA_ERROR_ECC_UNCORRECTABLE)                                     \
  X(CU_IN_USE,              216, CUDA_ERROR_CONTEXT_ALREADY_IN_USE)                                \
  X(CU_INVALID_PTX,         218, CUDA_ERROR_INVALID_PTX)                                           \
  X(CU_NVLINK_FAULT,        220, CUDA_ERROR_NVLINK_UNCORRECTABLE)                                  \
  X(CU_NO_JIT,              221, CUDA_ERROR_JIT_COMPILER_NOT_FOUND)                                \
  X(CU_PTX_TOO_NEW,         222, CUDA_ERROR_UNSUPPORTED_PTX_VERSION)                               \
  X(CU_JIT_DISABLED,        223, CUDA_ERROR_JIT_COMPILATION_DISABLED)                              \
  X(CU_CONTAINED,           226, CUDA_ERROR_CONTAINED)                                             \
  X(CU_INVALID_SOURCE,      300, CUDA_ERROR_INVALID_SOURCE)                                        \
  X(CU_LIBRARY_FAILED,      303, CUDA_ERROR_SHARED_OBJECT_INIT_FAILED)                             \
  X(CU_OS_FAILED,           304, CUDA_ERROR_OPERATING_SYSTEM)                                      \
  X(CU_NOT_FOUND,           500, CUDA_ERROR_NOT_FOUND)                                             \
  X(CU_NOT_READY,           600, CUDA_ERROR_NOT_READY)                                             \
  X(CU_ILLEGAL_ADDRESS,     700, CUDA_ERROR_ILLEGAL_ADDRESS)                                       \
  X(CU_OUT_OF_RESOURCES,    701, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)                               \
  X(CU_TIMEOUT,             702, CUDA_ERROR_LAUNCH_TIMEOUT)                                        \
  X(CU_PEER_ALREADY,        704, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)                           \
  X(CU_ASSERT,              710, CUDA_ERROR_ASSERT)                                                \
  X(CU_STACK_FAULT,         714, CUDA_ERROR_HARDWARE_STACK_ERROR)                                  \
  X(CU_ILLEGAL_INSTRUCTION, 715, CUDA_ERROR_ILLEGAL_INSTRUCTION)                                   \
  X(CU_MISALIGNED,          716, CUDA_ERROR_MISALIGNED_ADDRESS)                                    \
  X(CU_WRONG_SPACE,         717, CUDA_ERROR_INVALID_ADDRESS_SPACE)                                 \
  X(CU_INVALID_PC,          718, CUDA_ERROR_INVALID_PC)                                            \
  X(CU_LAUNCH_FAILED,       719, CUDA_ERROR_LAUNCH_FAILED)                                         \
  X(CU_GRID_TOO_LARGE,      720, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)                          \
  X(CU_TENSOR_MEMORY_LEAK,  721, CUDA_ERROR_TENSOR_MEMORY_LEAK)                                    \
  X(CU_SYSTEM_NOT_READY,    802, CUDA_ERROR_SYSTEM_NOT_READY)                                      \
  X(CU_DRIVER_MISMATCH,     803, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)                                \
  X(CU_COMPAT_REFUSED,      804, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE)                        \
  X(CU_MPS_NO_SERVER,       805, CUDA_ERROR_MPS_CONNECTION_FAILED)                                 \
  X(CU_MPS_CALL_FAILED,     806, CUDA_ERROR_MPS_RPC_FAILURE)                                       \
  X(CU_MPS_NOT_READY,       807, CUDA_ERROR_MPS_SERVER_NOT_READY)                                  \
  X(CU_MPS_FULL,            808, CUDA_ERROR_MPS_MAX_CLIENTS_REACHED)                               \
  X(CU_MPS_NO_CHANNEL,      809, CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED)                           \
  X(CU_MPS_TERMINATED,      810, CUDA_ERROR_MPS_CLIENT_TERMINATED)                                 \
  X(CU_CAPTURE_REFUSES,     900, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) \
  X(CU_CAPTURE_INVALIDATED, 901, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) \
  X(CU_CAPTURED_EVENT,      907, CUDA_ERROR_CAPTURED_EVENT) \
  X(CU_EXTERNAL_DEVICE,     911, CUDA_ERROR_EXTERNAL_DEVICE)                                       \
  X(CU_UNKNOWN,             999, CUDA_ERROR_UNKNOWN)

#define DRIVER_CONSTANTS(X)                                                                        \
  DRIVER_RESULTS(X)                                                                                \
  X(CU_OK,                    0, CUDA_SUCCESS)                                                     \
  X(MODE_PROHIBITED,          2, CU_COMPUTEMODE_PROHIBITED)                                        \
  X(FUNCTION_MAX_THREADS,     0, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                          \
  X(FUNCTION_STATIC_SHARED,   1, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)                              \
  X(FUNCTION_DYNAMIC_SHARED,  8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)                  \
  X(FUNCTION_CONSTANT,        2, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES) \
  X(FUNCTION_LOCAL,           3, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) \
  X(FUNCTION_REGISTERS,       4, CU_FUNC_ATTRIBUTE_NUM_REGS) \
  X(FUNCTION_CLUSTER_X,      11, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) \
  X(FUNCTION_LARGE_CLUSTERS, 14, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) \
  X(LAUNCH_COOPERATIVE,       2, CU_LAUNCH_ATTRIBUTE_COOPERATIVE) \
  X(LAUNCH_CLUSTER,           4, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) \
  X(HOST_PORTABLE,            1, CU_MEMHOSTALLOC_PORTABLE) \
  X(HOST_MAPPED,              2, CU_MEMHOSTALLOC_DEVICEMAP) \
  X(MANAGED_GLOBAL,           1, CU_MEM_ATTACH_GLOBAL) \
  X(LOCATION_DEVICE,          1, CU_MEM_LOCATION_TYPE_DEVICE) \
  X(ACCESS_READ_WRITE,        3, CU_MEM_ACCESS_FLAGS_PROT_READWRITE) \
  X(STREAM_NON_BLOCKING,      1, CU_STREAM_NON_BLOCKING) \
  X(EVENT_UNTIMED,            2, CU_EVENT_DISABLE_TIMING) \
  X(CAPTURE_RELAXED,          2, CU_STREAM_CAPTURE_MODE_RELAXED) \
  X(JIT_ERROR_LOG,            5, CU_JIT_ERROR_LOG_BUFFER)                                          \
  X(JIT_ERROR_LOG_SIZE,       6, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)                               \
  X(POINTER_DEVICE,           9, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)

/* Entry points are bound by their versioned names, whose prototypes never change. What
   cuGetProcAddress gives depends on the version asked for, and old drivers lack it. */
#define QUERY_FUNCTIONS(X)                                                                         \
  X(cuInit, (unsigned flags))                                                                      \
  X(cuDriverGetVersion, (int *version))                                                            \
  X(cuGetErrorName, (cu_result error, const char **name))                                          \
  X(cuDeviceGetCount, (int *count))                                                                \
  X(cuDeviceGet, (cu_device *device, int ordinal))                                                 \
  X(cuDeviceGetName, (char *name, int size, cu_device device))                                     \
  X(cuDeviceGetAttribute, (int *value, unsigned attribute, cu_device device))                      \
  X(cuDeviceGetPCIBusId, (char *id, int size, cu_device device))                                   \
  X(cuDeviceTotalMem_v2, (size_t *bytes, cu_device device))

/* A driver from before CUDA 9 lacks some of these, and can still be asked about its GPUs. */
#define LAUNCH_FUNCTIONS(X)                                                                        \
  X(cuDevicePrimaryCtxRetain, (cu_context *context, cu_device device))                             \
  X(cuCtxPushCurrent_v2, (cu_context context))                                                     \
  X(cuCtxPopCurrent_v2, (cu_context *context))                                                     \
  X(cuCtxSynchronize, (void))                                                                      \
  X(cuDeviceCanAccessPeer, (int *can, cu_device device, cu_device peer)) \
  X(cuCtxEnablePeerAccess, (cu_context peer, unsigned flags)) \
  X(cuMemAlloc_v2, (cu_address *address, size_t bytes))                                            \
  X(cuMemFree_v2, (cu_address address))                                                            \
  X(cuMemGetAddressRange_v2, (cu_address *base, size_t *bytes, cu_address address))                \
  X(cuPointerGetAttribute, (void *value, unsigned attribute, cu_address address))                  \
  X(cuMemcpyHtoD_v2, (cu_address to, const void *from, size_t bytes))                              \
  X(cuMemcpyDtoH_v2, (void *to, cu_address from, size_t bytes))                                    \
  X(cuMemHostAlloc, (void **address, size_t bytes, unsigned flags)) \
  X(cuMemFreeHost, (void *address)) \
  X(cuMemAllocManaged, (cu_address *address, size_t bytes, unsigned flags)) \
  X(cuMemcpyHtoDAsync_v2, (cu_address to, const void *from, size_t bytes, cu_stream stream)) \
  X(cuMemcpyAsync, (cu_address to, cu_address from, size_t bytes, cu_stream stream))                               \
  X(cuMemcpyPeerAsync, (cu_address to, cu_context to_context, cu_address from, cu_context from_context, \
                        size_t bytes, cu_stream stream)) \
  X(cuMemcpyDtoHAsync_v2, (void *to, cu_address from, size_t bytes, cu_stream stream)) \
  X(cuMemsetD8Async, (cu_address to, unsigned char value, size_t count, cu_stream stream)) \
  X(cuMemsetD32Async, (cu_address to, unsigned value, size_t count, cu_stream stream)) \
  X(cuModuleLoadDataEx, (cu_module *module, const void *image, unsigned count, unsigned *options,  \
                         void **values))                                                           \
  X(cuModuleUnload, (cu_module module))                                                            \
  X(cuModuleGetFunction, (cu_function *function, cu_module module, const char *symbol))            \
  X(cuModuleGetGlobal_v2, (cu_address *address, size_t *bytes, cu_module module,                   \
                           const char *symbol))                                                    \
  X(cuFuncGetAttribute, (int *value, unsigned attribute, cu_function function))                    \
  X(cuFuncSetAttribute, (cu_function function, unsigned attribute, int value))                     \
  X(cuOccupancyMaxPotentialBlockSize, (int *grid, int *block, cu_function function,                \
                                       size_t (*shared_of_block)(int), size_t shared, int limit))  \
  X(cuLaunchKernel, (cu_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,      \
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,        \
                     cu_stream stream, void **arguments, void **extra))                            \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *blocks, cu_function function, int threads, \
                                                  size_t shared)) \
  X(cuLaunchCooperativeKernel, (cu_function function, unsigned grid_x, unsigned grid_y, \
                                unsigned grid_z, unsigned block_x, unsigned block_y, \
                                unsigned block_z, unsigned shared, cu_stream stream, \
                                void **arguments)) \
  X(cuStreamCreateWithPriority, (cu_stream *stream, unsigned flags, int priority))                                           \
  X(cuStreamDestroy_v2, (cu_stream stream))                                                        \
  X(cuStreamQuery, (cu_stream stream))                                                             \
  X(cuStreamSynchronize, (cu_stream stream))                                                       \
  X(cuStreamWaitEvent, (cu_stream stream, cu_event event, unsigned flags))                         \
  X(cuEventCreate, (cu_event *event, unsigned flags))                                              \
  X(cuEventDestroy_v2, (cu_event event))                                                           \
  X(cuEventQuery, (cu_event event))                                                                \
  X(cuEventRecord, (cu_event event, cu_stream stream))                                             \
  X(cuEventSynchronize, (cu_event event))

/* The first versions of these have the same prototypes, and stand in on older drivers. */
#define REVISED_FUNCTIONS(X)                                                                       \
  X(cuDeviceGetUuid_v2, (struct CUuuid_st *uuid, cu_device device))                                \
  X(cuDevicePrimaryCtxRelease_v2, (cu_device device))                                              \
  X(cuEventElapsedTime_v2, (float *milliseconds, cu_event start, cu_event end))

/* Each is NULL before its release: 9.2, 10.1 and 11.4 for graphs, 11.2, 11.8 and 12.4. */
#define OPTIONAL_FUNCTIONS(X) \
  X(cuStreamGetCtx, (cu_stream stream, cu_context *context)) \
  X(cuStreamBeginCapture_v2, (cu_stream stream, unsigned mode)) \
  X(cuStreamEndCapture, (cu_stream stream, cu_graph *graph)) \
  X(cuGraphInstantiateWithFlags, (cu_executable *executable, cu_graph graph, \
                                  unsigned long long flags)) \
  X(cuGraphLaunch, (cu_executable executable, cu_stream stream)) \
  X(cuGraphDestroy, (cu_graph graph)) \
  X(cuGraphExecDestroy, (cu_executable executable)) \
  X(cuMemAllocAsync, (cu_address *address, size_t bytes, cu_stream stream)) \
  X(cuMemFreeAsync, (cu_address address, cu_stream stream)) \
  X(cuDeviceGetMemPool, (cu_pool *pool, cu_device device)) \
  X(cuMemPoolSetAccess, (cu_pool pool, const struct CUmemAccessDesc_st *access, size_t count)) \
  X(cuLaunchKernelEx, (const struct CUlaunchConfig_st *config, cu_function function, \
                       void **arguments, void **extra)) \
  X(cuOccupancyMaxActiveClusters, (int *clusters, cu_function function, \
                                   const struct CUlaunchConfig_st *config)) \
  X(cuFuncGetParamInfo, (cu_function function, size_t index, size_t *offset, size_t *size))
/* clang-format on */

#define DRIVER_FUNCTIONS(X)                                                                        \
  QUERY_FUNCTIONS(X) LAUNCH_FUNCTIONS(X) REVISED_FUNCTIONS(X) OPTIONAL_FUNCTIONS(X)

#define DECLARE(ours, value, theirs) ours = (value),
enum { DRIVER_CONSTANTS(DECLARE) };
#undef DECLARE

struct driver {
  const char *path;
  const char *lacks; /* a function that launches need, or NULL */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot take them */
#define DECLARE(name, parameters) cu_result(*name) parameters;
  DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Opens the driver's library through the ordinary loader, once for the process, without starting
   it. On failure returns NULL and writes the reason to `error`. */
const struct driver *driver_open(char *error, size_t size);

/* Never NULL, even from a stub. */
const char *driver_error_name(const struct driver *driver, cu_result error);

#endif
