/* A warp a row, and a thread an entry. */
#include "sddmm.h"

enum { WARPS = 4 };

static __global__ void sample_products(ksweep_problem p) {
    int64_t row = (int64_t)blockIdx.x * WARPS + threadIdx.y;
    if (row >= p.rows)
        return;
    for (int64_t entry = p.a.row_start[row] + threadIdx.x; entry < p.a.row_start[row + 1];
         entry += 32) {
        const ksweep_value *right = p.right + (int64_t)p.a.columns[entry] * p.rank;
        ksweep_value sum = 0;
        for (int32_t k = 0; k < p.rank; k++)
            sum += p.left[row * p.rank + k] * right[k];
        p.out[entry] = p.a.values[entry] * sum;
    }
}

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    unsigned blocks = p->rows / WARPS + 1;
    sample_products<<<blocks, dim3(32, WARPS), 0, context->stream>>>(*p);
}
