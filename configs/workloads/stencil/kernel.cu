#include "stencil.h"

#ifndef ROWS /* of a block */
#define ROWS 8
#endif

static __global__ void step(ksweep_problem p) {
    const int64_t side = p.side;
    int64_t col = (int64_t)blockIdx.x * 32 + threadIdx.x,
            row = (int64_t)blockIdx.y * ROWS + threadIdx.y;
    if (row >= side || col >= side)
        return;
    const ksweep_value *at = p.before + row * side + col;
    bool is_inside = row > 0 && col > 0 && row < side - 1 && col < side - 1;
    ksweep_value flow = is_inside ? at[-1] + at[1] + at[-side] + at[side] - 4 * *at : 0;
    p.after[row * side + col] = *at + (ksweep_value)p.rate * flow;
}

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    dim3 blocks((p->side + 31) / 32, (p->side + ROWS - 1) / ROWS);
    step<<<blocks, dim3(32, ROWS), 0, context->stream>>>(*p);
}
