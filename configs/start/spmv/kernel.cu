/* y = A x on a GPU, with LANES threads a row. <ksweep/spmv.h> describes the problem, and
 * <ksweep/kernel.h> the rules. ksweep_value is float or double. */
#include <ksweep/spmv.h>

#ifndef LANES /* sweep.cfg tunes these */
#define LANES 8
#endif
#ifndef BLOCK
#define BLOCK 256
#endif

static __global__ void multiply(int32_t rows, const int2 *ranges, ksweep_csr a,
                                const ksweep_value *x, ksweep_value *y) {
    int64_t row = ((int64_t)blockIdx.x * BLOCK + threadIdx.x) / LANES;
    int lane = (int)threadIdx.x % LANES;
    int2 range = row < rows ? ranges[row] : int2{0, 0};
    ksweep_value sum = 0;
    for (int32_t i = range.x + lane; i < range.y; i += LANES)
        sum += a.values[i] * x[a.columns[i]];
    for (int distance = LANES / 2; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance, LANES);
    if (row < rows && lane == 0)
        y[row] = sum;
}

/* Optional, and timed apart: convert problem->host to your own format. This one only pairs each
 * row's start with its end. Memory from ksweep is freed for you. */
void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    size_t bytes = problem->rows * sizeof(int2);
    int2 *ranges = (int2 *)ksweep_scratch(context, bytes);
    for (int32_t row = 0; row < problem->rows; row++)
        ranges[row] = {problem->host.row_start[row], problem->host.row_start[row + 1]};
    context->state = ksweep_upload(context, ranges, bytes);
    context->memory_bytes = bytes + problem->nnz * (sizeof(int32_t) + sizeof(ksweep_value));
}

/* The call that is checked and timed. Launch on context->stream, and do not wait for it. */
void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    unsigned blocks = ((int64_t)problem->rows * LANES + BLOCK - 1) / BLOCK;
    multiply<<<blocks, BLOCK, 0, context->stream>>>(problem->rows, (const int2 *)context->state,
                                                    problem->a, problem->x, problem->y);
}
