/* Peer access. A pool is its context. */
#include "driver.h"

#include <string.h>

static bool are_peers(CUdevice one, CUdevice other) {
  return one != other && strcmp(gpu_numbered(one)->name, gpu_numbered(other)->name) == 0;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  ENTER();
  REQUIRE(gpu_numbered(device) && gpu_numbered(peer), CUDA_ERROR_INVALID_DEVICE);
  *can = are_peers(device, peer);
  return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  ENTER_CONTEXT();
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  REQUIRE(are_peers(device_of(context), device_of(peer)), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  REQUIRE(!context->reaches[device_of(peer)], CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  context->reaches[device_of(peer)] = true;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device) {
  ENTER();
  NEEDS_DRIVER(11020);
  *pool = (CUmemoryPool)context_of(device);
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count) {
  ENTER();
  LOCK();
  CUcontext owner = (CUcontext)pool;
  for (size_t i = 0; i < count; i++) {
    REQUIRE(access[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(are_peers(device_of(owner), access[i].location.id), CUDA_ERROR_INVALID_DEVICE);
    owner->pool_admits[access[i].location.id] =
        access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  }
  return CUDA_SUCCESS;
}

bool is_in_reach(CUcontext context, const struct object *memory) {
  CUcontext owner = memory->context;
  if (owner == context || memory->origin == PINNED || memory->origin == MANAGED)
    return true;
  return memory->origin == IN_POOL ? owner->pool_admits[device_of(context)]
                                   : context->reaches[device_of(owner)];
}
