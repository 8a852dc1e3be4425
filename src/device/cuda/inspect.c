/* Only the driver knows the kernels of every library. It is not linked, so that this module loads
 * on a machine without one. */
#include "device/cuda/inspect.h"

#include <cuda.h>
#include <dlfcn.h>

#define DRIVER(function) \
    (__extension__(__typeof__(function) *) driver_symbol(G_STRINGIFY(function)))

static void *driver_symbol(const char *name) {
    static void *driver;
    if (!driver)
        driver = dlopen("libcuda.so.1", RTLD_NOW);
    return dlsym(driver, name);
}

static double block_of(const CUDA_KERNEL_NODE_PARAMS *launch) {
    return (double)launch->blockDimX * launch->blockDimY * launch->blockDimZ;
}

static double threads_of(const CUDA_KERNEL_NODE_PARAMS *launch) {
    return block_of(launch) * launch->gridDimX * launch->gridDimY * launch->gridDimZ;
}

static CUDA_KERNEL_NODE_PARAMS largest_launch(cudaGraph_t graph) {
    CUDA_KERNEL_NODE_PARAMS largest = {0};
    size_t count = 0;
    cudaGraphGetNodes(graph, NULL, &count);
    g_autofree cudaGraphNode_t *nodes = g_new(cudaGraphNode_t, count + 1);
    if (count)
        cudaGraphGetNodes(graph, nodes, &count);
    for (size_t i = 0; i < count; i++) {
        CUDA_KERNEL_NODE_PARAMS launch = {0};
        enum cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
        cudaGraphNodeGetType(nodes[i], &type);
        if (type == cudaGraphNodeTypeKernel &&
            DRIVER(cuGraphKernelNodeGetParams)(nodes[i], &launch) == CUDA_SUCCESS &&
            threads_of(&launch) > threads_of(&largest))
            largest = launch;
    }
    return largest;
}

static int attribute_of(CUfunction function, CUfunction_attribute which) {
    int value = 0;
    DRIVER(cuFuncGetAttribute)(&value, which, function);
    return value;
}

void inspect_graph(cudaGraph_t graph, Metrics *metrics) {
    CUDA_KERNEL_NODE_PARAMS launch = largest_launch(graph);
    if (!launch.func && launch.kern)
        DRIVER(cuKernelGetFunction)(&launch.func, launch.kern);
    if (!launch.func)
        return;
    int device = 0, most_threads = 0, warp = 0, blocks = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&most_threads, cudaDevAttrMaxThreadsPerMultiProcessor, device);
    cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, device);
    const int block = (int)block_of(&launch), in_whole_warps = (block + warp - 1) / warp * warp;
    DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor)
    (&blocks, launch.func, block, launch.sharedMemBytes);
    metrics_set(metrics, "registers", "", attribute_of(launch.func, CU_FUNC_ATTRIBUTE_NUM_REGS));
    metrics_set(metrics, "spill_bytes", "",
                attribute_of(launch.func, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
    metrics_set(metrics, "shared_bytes", "",
                attribute_of(launch.func, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) +
                    launch.sharedMemBytes);
    metrics_set(metrics, "occupancy", "", (double)blocks * in_whole_warps / most_threads);
}
