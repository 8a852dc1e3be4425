/* GPU memory in a stream's order: from the device's pool, which is quick, or on a GPU that has
 * none, such as a virtual one, from the driver. */
#pragma once

#include <cuda_runtime_api.h>

static inline int gpu_has_pools(void) {
    int device = 0, has_pools = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device);
    return has_pools;
}

static inline cudaError_t gpu_allocate(void **memory, size_t bytes, cudaStream_t stream) {
    return gpu_has_pools() ? cudaMallocAsync(memory, bytes, stream) : cudaMalloc(memory, bytes);
}

static inline cudaError_t gpu_free(void *memory, cudaStream_t stream) {
    return gpu_has_pools() ? cudaFreeAsync(memory, stream) : cudaFree(memory);
}
