/* Solves L x = b on a GPU, with a warp for each row. <ksweep/sptrsv.h> describes the problem, and
 * <ksweep/kernel.h> the rules. ksweep_value is float or double. */
#include <ksweep/sptrsv.h>

#ifndef BLOCK /* sweep.cfg tunes it */
#define BLOCK 256
#endif

/* `done` has a flag for each row, and then a counter. */
static __global__ void solve(ksweep_sptrsv p, int *done) {
    /* A GPU may start blocks in any order. Taking rows by ticket, a block waits only for blocks
     * that have started, and so cannot deadlock. */
    __shared__ int ticket;
    if (threadIdx.x == 0)
        ticket = atomicAdd(&done[p.rows], 1);
    __syncthreads();
    const int64_t row = ((int64_t)ticket * BLOCK + threadIdx.x) / 32;
    const int lane = (int)threadIdx.x % 32;
    if (row >= p.rows)
        return;
    volatile int *flags = done;
    volatile ksweep_value *x = p.x;
    const int32_t diagonal = p.l.row_start[row + 1] - 1;
    ksweep_value known = 0;
    for (int32_t i = p.l.row_start[row] + lane; i < diagonal; i += 32) {
        while (!flags[p.l.columns[i]]) {
        }
        __threadfence();
        known += p.l.values[i] * x[p.l.columns[i]];
    }
    for (int distance = 16; distance; distance /= 2)
        known += __shfl_down_sync(~0U, known, distance);
    if (lane == 0) {
        x[row] = (p.b[row] - known) / p.l.values[diagonal];
        __threadfence();
        flags[row] = 1;
    }
}

/* Optional, and timed apart: analyse problem->host here. Memory from ksweep is freed for you. */
void ksweep_prepare(ksweep_context *context, const ksweep_sptrsv *problem) {
    context->state = ksweep_alloc(context, (problem->rows + 1) * sizeof(int));
}

/* The call that is checked and timed. Launch on context->stream, and do not wait for it. */
void ksweep_run(ksweep_context *context, const ksweep_sptrsv *problem) {
    const unsigned blocks = ((int64_t)problem->rows * 32 + BLOCK - 1) / BLOCK;
    cudaMemsetAsync(context->state, 0, (problem->rows + 1) * sizeof(int), context->stream);
    solve<<<blocks, BLOCK, 0, context->stream>>>(*problem, (int *)context->state);
}
