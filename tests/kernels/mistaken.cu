/* A softmax for the workload that `init` writes, with the mistake that one macro names. */
#include "softmax.h"

#include <chrono>

#ifndef MISTAKE
#define MISTAKE NONE
#endif

enum { NONE, WORKS_ON_HOST, OVERLAPS, PINS_CACHE, REVERSED, IN_FLOAT };
enum { WARPS = 4 };

static const int mistake = MISTAKE;

/* A call that starts while the one before is still counted here has overlapped it. */
static __device__ unsigned running_calls, overlaps;

static __global__ void softmax(ksweep_problem p) {
    const bool counts = mistake == OVERLAPS && !blockIdx.x && !threadIdx.y && !threadIdx.x;
    if (counts && atomicAdd(&running_calls, 1U))
        overlaps++;
#if __CUDA_ARCH__ >= 900
    if (mistake == OVERLAPS)
        cudaTriggerProgrammaticLaunchCompletion();
#endif
    const int64_t row = (int64_t)blockIdx.x * WARPS + threadIdx.y;
    const ksweep_value *x = p.x + row * p.cols;
    ksweep_value largest = x[0], sum = 0;
    for (int64_t i = 0; i < p.cols; i++)
        largest = fmax(largest, x[i]);
    for (int64_t i = 0; i < p.cols; i++)
        sum += mistake == IN_FLOAT ? expf((float)(x[i] - largest)) : exp(x[i] - largest);
    for (int64_t i = threadIdx.x; i < p.cols; i += 32)
        p.y[row * p.cols + (mistake == REVERSED ? p.cols - 1 - i : i)] = exp(x[i] - largest) / sum;
    if (counts)
        atomicSub(&running_calls, 1U);
}

#ifdef FINISHES
static __global__ void reverse(ksweep_problem p) {
    ksweep_value *y = p.y + blockIdx.x * p.cols;
    for (int64_t i = 0, j = p.cols - 1; i < j; i++, j--) {
        ksweep_value first = y[i];
        y[i] = y[j];
        y[j] = first;
    }
}

void ksweep_finish(ksweep_context *context, const ksweep_problem *p) {
    reverse<<<p->rows, 1, 0, context->stream>>>(*p);
}
#endif

void ksweep_prepare(ksweep_context *context, const ksweep_problem *p) {
    unsigned seen = 0;
    cudaMemcpyFromSymbol(&seen, overlaps, sizeof seen);
    ksweep_metric(context, "overlaps", "", seen);
    if (mistake == PINS_CACHE)
        cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 1 << 22);
}

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    if (mistake == WORKS_ON_HOST) {
        const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
        while (std::chrono::steady_clock::now() < end)
            ;
    }
    size_t set_aside = 0;
    cudaDeviceGetLimit(&set_aside, cudaLimitPersistingL2CacheSize);
    if (mistake != PINS_CACHE && set_aside)
        ksweep_fail(context, "part of L2 is still set aside");
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = mistake == OVERLAPS;
    const cudaLaunchConfig_t launch = {dim3(p->rows / WARPS), dim3(32, WARPS), 0,
                                       context->stream,       &early,          1};
    cudaLaunchKernelEx(&launch, softmax, *p);
}
