/* Launches that may begin while the kernel before them in the stream is still running.
 *
 * Such a kernel may read what never changes, such as its matrix, and then waits for the one before
 * it. Only after that may it touch anything that a kernel writes. It must not read that through a
 * `const __restrict__` pointer, since such loads may be moved ahead of the wait. */
#pragma once

#include "device/cuda/common.cuh"

struct Queue {
    cudaStream_t stream;
    bool overlaps; /* see can_overlap */
};

struct Grid {
    dim3 blocks, threads;
    size_t shared_bytes;
};

static __device__ inline void let_next_kernel_begin() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

static __device__ inline void wait_for_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* The code that runs, and not just the GPU, must be new enough to wait. Graphs take such launches
 * from CUDA 12.3. */
template <typename... Parameters> static bool can_overlap(void (*kernel)(Parameters...)) {
    cudaFuncAttributes attributes = {};
    cudaFuncGetAttributes(&attributes, (const void *)kernel);
    return CUDART_VERSION >= 12030 && attributes.ptxVersion >= 90;
}

template <typename Type> struct Exactly { using Same = Type; };

template <typename... Parameters>
static void launch(Queue queue, void (*kernel)(Parameters...), Grid grid,
                   typename Exactly<Parameters>::Same... arguments) {
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {grid.blocks,  grid.threads, grid.shared_bytes,
                                       queue.stream, &early,       queue.overlaps};
    void *addresses[] = {(void *)&arguments...};
    if (grid.blocks.x)
        cudaLaunchKernelExC(&config, (const void *)kernel, addresses);
}
