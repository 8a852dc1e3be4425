/* The plain way: a thread for each element of Y. Neighbouring threads read the same entries of A,
 * and neighbouring elements of X. */
#include "device/cuda/common.cuh"
#include "workloads/spmv/formats/common.h"

#include <ksweep/spmm.h>

enum { BLOCK = 256 };

static __global__ void multiply(ksweep_spmm p) {
    const int64_t element = (int64_t)blockIdx.x * BLOCK + threadIdx.x;
    const int64_t row = element / p.width, column = element % p.width;
    if (row >= p.rows)
        return;
    ksweep_sum sum = 0;
    for (int32_t i = p.a.row_start[row]; i < p.a.row_start[row + 1]; i++)
        sum +=
            (ksweep_sum)p.a.values[i] * (ksweep_sum)p.x[(int64_t)p.a.columns[i] * p.width + column];
    p.y[element] = (ksweep_value)sum;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmm *problem) {
    context->memory_bytes = format_csr_bytes(problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmm *problem) {
    const unsigned blocks = blocks_for((int64_t)problem->rows * problem->width, BLOCK);
    multiply<<<blocks, BLOCK, 0, context->stream>>>(*problem);
}
