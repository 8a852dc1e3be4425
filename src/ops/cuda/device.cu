/* The GPU as one of the library's devices. */
#include "device/cuda/common.cuh"
#include "ops/csr_rules.h"
#include "ops/cuda/arena.cuh"

#include <new>

static const Method *find_method(Operation operation, ksweep_datatype type) {
    EACH_METHOD(RETURN_METHOD, cuda)
    return nullptr;
}

static ksweep_status translate(cudaError_t status, ksweep_error *error) {
    if (status == cudaSuccess)
        return KSWEEP_SUCCESS;
    const bool lacks_memory = status == cudaErrorMemoryAllocation;
    return refuse(error, lacks_memory ? KSWEEP_OUT_OF_MEMORY : KSWEEP_CUDA_ERROR, "CUDA: %s",
                  cudaGetErrorString(status));
}

/* An error that the caller has left behind must not count as ours. */
static ksweep_status enter(ksweep_plan *plan, ksweep_error *error) {
    int current = 0;
    cudaGetLastError();
    const cudaError_t status = cudaGetDevice(&current);
    if (status != cudaSuccess)
        return translate(status, error);
    if (plan->gpu >= 0 && plan->gpu != current)
        return refuse(error, KSWEEP_BAD_ARGUMENT, "the plan is for GPU %d, but GPU %d is current",
                      plan->gpu, current);
    if (plan->gpu >= 0)
        return KSWEEP_SUCCESS;

    plan->gpu = current;
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t of_stream = cudaStreamIsCapturing(plan->stream, &capture);
    if (capture != cudaStreamCaptureStatusNone)
        return refuse(error, KSWEEP_BAD_ARGUMENT,
                      "a plan cannot be made on a stream that captures");
    return translate(of_stream, error);
}

static ksweep_status leave(ksweep_error *error) {
    return translate(cudaGetLastError(), error);
}

static ksweep_status prepare(ksweep_plan *plan, const Request *request) {
    try {
        plan->method->prepare(plan, request);
        require(cudaStreamSynchronize(plan->stream));
        return leave(plan->error);
    } catch (ksweep_status status) {
        cudaGetLastError();
        return status;
    } catch (cudaError_t status) {
        cudaGetLastError();
        return translate(status, plan->error);
    } catch (const std::bad_alloc &) {
        return refuse(plan->error, KSWEEP_OUT_OF_MEMORY, "the host's memory does not suffice");
    }
}

/* A run may be in a capture, where only this mode allows an allocation that outlasts the graph. */
static void *allocate(size_t bytes) {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    void *memory = nullptr;
    cudaThreadExchangeStreamCaptureMode(&mode);
    if (cudaMalloc(&memory, bytes) != cudaSuccess)
        cudaGetLastError();
    cudaThreadExchangeStreamCaptureMode(&mode);
    return memory;
}

static void release(void *memory) {
    cudaFree(memory);
}

/* Some GPUs can read any host memory, but so slowly that it is surely a mistake. */
static bool can_reach(const void *array) {
    cudaPointerAttributes attributes = {};
    cudaPointerGetAttributes(&attributes, array);
    return attributes.type != cudaMemoryTypeUnregistered;
}

static void copy(const ksweep_plan *plan, void *to, const void *from, size_t bytes) {
    cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, plan->stream);
}

/* A thread for each row would be slow on a long one. So this counts the entries whose column is not
 * above the one before, less those that start a row. Only a fault leaves a count. */
static __global__ void count_faults(ksweep_sparse a, bool is_triangle, unsigned long long *count) {
    const long long row_fault = 1LL << 32;
    const int64_t first = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    const int64_t apart = (int64_t)gridDim.x * blockDim.x;
    long long own = 0;
    for (int64_t entry = first; entry < a.nnz; entry += apart) {
        own += (uint32_t)a.columns[entry] >= (uint32_t)a.cols;
        own += entry > 0 && a.columns[entry] <= a.columns[entry - 1];
    }
    for (int64_t row = first; row < a.rows; row += apart) {
        const int32_t start = a.row_start[row];
        if (fault_of_row(&a, (int32_t)row, is_triangle) != ROW_SOUND)
            own += row_fault;
        else if (start > 0 && start < a.row_start[row + 1])
            own -= a.columns[start] <= a.columns[start - 1];
    }
    for (int distance = WARP / 2; distance; distance /= 2)
        own += __shfl_xor_sync(~0U, own, distance);
    if (threadIdx.x % WARP == 0 && own)
        atomicAdd(count, (unsigned long long)own);
}

/* Also where a CUDA call fails. */
static bool suspects(const ksweep_plan *plan, const ksweep_sparse *a, bool is_triangle) {
    enum { THREADS = 256, MOST_BLOCKS = 2048 };
    unsigned long long *count = nullptr, found = 1;
    if (gpu_allocate((void **)&count, sizeof *count, plan->stream) != cudaSuccess)
        return true;
    const unsigned wanted = blocks_for(std::max(a->rows, a->nnz), THREADS);
    cudaMemsetAsync(count, 0, sizeof *count, plan->stream);
    count_faults<<<std::min<unsigned>(wanted, MOST_BLOCKS), THREADS, 0, plan->stream>>>(
        *a, is_triangle, count);
    copy(plan, &found, count, sizeof found);
    gpu_free(count, plan->stream);
    cudaStreamSynchronize(plan->stream);
    return found != 0 || cudaPeekAtLastError() != cudaSuccess;
}

const ksweep_device *ksweep_cuda() {
    static const ksweep_device gpu = {"GPU", find_method, allocate,  release,  enter,
                                      leave, prepare,     can_reach, suspects, copy};
    return &gpu;
}
