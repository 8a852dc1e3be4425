/* The two textbook CSR kernels, which give each row the same number of threads whatever its length.
 *
 * csr-scalar gives it one. That is simplest, but neighbouring threads read a row apart, so loads
 * are not coalesced. csr-vector gives it a group of lanes, which read side by side and then add up.
 * Both wait for their longest row. */
#include "ops/cuda/lanes.cuh"
#include "workloads/spmv/formats/common.h"

#include <string.h>

enum { BLOCK = 256 };

/* Each row has 2^shift lanes. */
static __global__ void multiply(int32_t rows, int shift, ksweep_csr a,
                                const ksweep_value *__restrict__ x, ksweep_value *__restrict__ y) {
    int64_t row = ((int64_t)blockIdx.x * BLOCK + threadIdx.x) >> shift;
    int lanes = 1 << shift, lane = (int)threadIdx.x & (lanes - 1);
    ksweep_value sum = 0;
    if (row < rows)
        for (int32_t i = a.row_start[row] + lane, end = a.row_start[row + 1]; i < end; i += lanes)
            sum += a.values[i] * x[a.columns[i]];
    sum = sum_lanes(sum, lanes);
    if (row < rows && lane == 0)
        y[row] = sum;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    long usual = 2; /* about half the mean row */
    while (usual < WARP && 2 * usual * problem->rows < problem->nnz)
        usual *= 2;
    long lanes =
        strcmp(context->kernel, "csr-scalar") == 0 ? 1 : ksweep_tuning(context, "LANES", usual);
    if (lanes < 1 || lanes > WARP || (lanes & (lanes - 1)))
        ksweep_fail(context, "LANES is %ld, and must be a power of two up to %d", lanes, WARP);
    *(int *)ksweep_state(context, sizeof(int)) = __builtin_ctzl(lanes);
    context->memory_bytes = format_csr_bytes(problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    int shift = *(const int *)context->state;
    multiply<<<blocks_for((int64_t)problem->rows << shift, BLOCK), BLOCK, 0, context->stream>>>(
        problem->rows, shift, problem->a, problem->x, problem->y);
}
