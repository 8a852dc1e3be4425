/* A method's `combine` on a GPU. */
#pragma once

#include "device/cuda/common.cuh"
#include "ops/scalar.h"

#include <algorithm>

/* A block's threads stand along a row in x, and across rows in y. */
static __global__ void combine_elements(Combination c, Factor alpha, Factor beta) {
    const int64_t col = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    const int64_t rows_apart = (int64_t)gridDim.y * blockDim.y;
    const ksweep_value *in = (const ksweep_value *)c.in;
    ksweep_value *out = (ksweep_value *)c.out;
    if (col >= c.cols)
        return;
    for (int64_t row = blockIdx.y * blockDim.y + threadIdx.y; row < c.rows; row += rows_apart) {
        const int64_t i = row * c.ld + col;
        ksweep_sum sum = 0;
        if (!alpha.is_zero)
            sum = alpha.value * (ksweep_sum)in[i];
        if (!beta.is_zero)
            sum += beta.value * (ksweep_sum)out[i];
        out[i] = (ksweep_value)sum;
    }
}

static void combine(const ksweep_plan *plan, const Combination *combination) {
    enum { THREADS = 256, MOST_DOWN = 65535 };
    Combination c = *combination;
    if (c.ld == c.cols) {
        c.cols *= c.rows;
        c.rows = 1;
    }
    unsigned across = 1;
    while (across < THREADS && across < c.cols)
        across *= 2;
    const dim3 block(across, THREADS / across);
    const dim3 grid(blocks_for(c.cols, block.x),
                    blocks_for(std::min<int64_t>(c.rows, MOST_DOWN * block.y), block.y));
    combine_elements<<<grid, block, 0, plan->stream>>>(c, factor_of(c.alpha), factor_of(c.beta));
}
