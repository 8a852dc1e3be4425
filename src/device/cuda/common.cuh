/* What any of our CUDA code may need. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

enum { WARP = 32 };

/* Lets a kernel index its parameters without copying them, on Volta and later. */
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
#define GRID_CONSTANT __grid_constant__
#else
#define GRID_CONSTANT
#endif

/* For __launch_bounds__: as many of the blocks wanted as a multiprocessor has threads for. */
static constexpr int blocks_at_once(int threads, int wanted) {
#if __CUDA_ARCH__ == 750
    const int most = 1024;
#elif __CUDA_ARCH__ > 800 && __CUDA_ARCH__ != 900 && __CUDA_ARCH__ != 1000
    const int most = 1536;
#else
    const int most = 2048;
#endif
    return wanted * threads <= most ? wanted : most / threads;
}

/* Elements that one instruction loads. */
template <typename Element, int COUNT>
struct alignas(sizeof(Element) * COUNT < 16 ? sizeof(Element) * COUNT : 16) Several {
    Element at[COUNT];
};

static inline __host__ __device__ unsigned blocks_for(int64_t threads, int64_t block) {
    return (unsigned)((threads + block - 1) / block);
}

static inline int device_attribute(cudaDeviceAttr attribute) {
    int device = 0, value = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&value, attribute, device);
    return value;
}
