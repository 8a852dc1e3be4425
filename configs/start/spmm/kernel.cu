/* Y = A X on a GPU, with LANES threads a row. <ksweep/spmm.h> describes the problem, and
 * <ksweep/kernel.h> the rules. To use a format of your own, add a ksweep_prepare. */
#include <ksweep/spmm.h>

#ifndef LANES /* sweep.cfg tunes these */
#define LANES 32
#endif
#ifndef BLOCK
#define BLOCK 256
#endif

static __global__ void multiply(ksweep_spmm p) {
    const int64_t row = ((int64_t)blockIdx.x * BLOCK + threadIdx.x) / LANES, width = p.width;
    if (row >= p.rows)
        return;
    const int32_t first = p.a.row_start[row], end = p.a.row_start[row + 1];
    for (int64_t column = threadIdx.x % LANES; column < width; column += LANES) {
        ksweep_sum sum = 0; /* float where ksweep_value has 16 bits */
        for (int32_t i = first; i < end; i++)
            sum += (ksweep_sum)p.a.values[i] * (ksweep_sum)p.x[p.a.columns[i] * width + column];
        p.y[row * width + column] = (ksweep_value)sum;
    }
}

/* The call that is checked and timed. Launch on context->stream, and do not wait for it. */
void ksweep_run(ksweep_context *context, const ksweep_spmm *problem) {
    unsigned blocks = ((int64_t)problem->rows * LANES + BLOCK - 1) / BLOCK;
    multiply<<<blocks, BLOCK, 0, context->stream>>>(*problem);
}
