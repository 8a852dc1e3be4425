/* Each block counts in shared memory. */
#include "histogram.h"

enum { BLOCK = 512, KEYS_A_THREAD = 32, MOST_BINS = 8192 };

static __global__ void count(ksweep_problem p) {
    __shared__ uint32_t own[MOST_BINS];
    for (int bin = (int)threadIdx.x; bin < p.bins; bin += BLOCK)
        own[bin] = 0;
    __syncthreads();
    for (int64_t i = (int64_t)blockIdx.x * BLOCK + threadIdx.x; i < p.n;
         i += (int64_t)gridDim.x * BLOCK)
        atomicAdd(&own[p.keys[i]], 1U);
    __syncthreads();
    for (int bin = (int)threadIdx.x; bin < p.bins; bin += BLOCK)
        atomicAdd(&p.counts[bin], own[bin]);
}

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    if (p->bins > MOST_BINS)
        ksweep_skip(context, "it takes at most %d bins", MOST_BINS);
    unsigned blocks = p->n / BLOCK / KEYS_A_THREAD + 1;
    count<<<blocks, BLOCK, 0, context->stream>>>(*p);
}
