/* A softmax on a GPU, with a warp a row. <ksweep/kernel.h> has the rules. */
#include "softmax.h"

#ifndef WARPS /* in a block; sweep.cfg tunes it */
#define WARPS 4
#endif

static __global__ void softmax(ksweep_problem p) {
    int64_t row = (int64_t)blockIdx.x * WARPS + threadIdx.y;
    if (row >= p.rows)
        return;
    const ksweep_value *x = p.x + row * p.cols;
    ksweep_value largest = x[0], sum = 0;
    for (int64_t i = threadIdx.x; i < p.cols; i += 32)
        largest = fmax(largest, x[i]);
    for (int distance = 16; distance; distance /= 2)
        largest = fmax(largest, __shfl_xor_sync(~0U, largest, distance));
    for (int64_t i = threadIdx.x; i < p.cols; i += 32)
        sum += exp(x[i] - largest);
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0U, sum, distance);
    for (int64_t i = threadIdx.x; i < p.cols; i += 32)
        p.y[row * p.cols + i] = exp(x[i] - largest) / sum;
}

/* The call that is checked and timed. Launch on context->stream, and do not wait for it. */
void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    unsigned blocks = (p->rows + WARPS - 1) / WARPS;
    softmax<<<blocks, dim3(32, WARPS), 0, context->stream>>>(*p);
}
