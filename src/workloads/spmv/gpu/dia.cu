/* DIA, with a thread for each row. Neighbouring threads read neighbouring values and neighbouring
 * elements of x, and no load waits for a column index. */
#include "ops/cuda/lanes.cuh"
#include "workloads/spmv/formats/dia.h"

enum { BLOCK = 256 };

static __global__ void multiply(int32_t rows, int32_t cols, Dia a,
                                const ksweep_value *__restrict__ x, ksweep_value *__restrict__ y) {
    int32_t row = (int32_t)(blockIdx.x * BLOCK + threadIdx.x);
    if (row >= rows)
        return;
    ksweep_value sum = 0;
#pragma unroll 4
    for (int32_t d = 0; d < a.count; d++) {
        uint32_t column =
            (uint32_t)row + (uint32_t)a.offsets[d]; /* one below 0 wraps past `cols` */
        sum += load_once(&a.values[(size_t)d * a.stride + row]) *
               (column < (uint32_t)cols ? x[column] : ksweep_value(0));
    }
    y[row] = sum;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    format_dia(context, problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    multiply<<<blocks_for(problem->rows, BLOCK), BLOCK, 0, context->stream>>>(
        problem->rows, problem->cols, *(const Dia *)context->state, problem->x, problem->y);
}
