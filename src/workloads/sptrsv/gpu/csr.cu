/* A warp for each row of the CSR matrix, in the rows' own order and with no analysis. Each lane
 * waits for its elements of x, which are all marked absent first. */
#define LIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS

#include "ops/sptrsv/cuda/waiting.cuh"

#include <ksweep/sptrsv.h>

enum { BLOCK = 256 };

static __global__ void solve_rows(const ksweep_sptrsv p, unsigned *tickets) {
    const int64_t row = ((int64_t)draw_ticket(tickets, gridDim.x) * BLOCK + threadIdx.x) / WARP;
    const int lane = (int)(threadIdx.x % WARP);
    if (row >= p.rows)
        return;
    const int32_t last = p.l.row_start[row + 1] - 1;
    const ksweep_value reciprocal = reciprocal_of(p.l.values[last]);
    ksweep_value sum = lane == 0 ? p.b[row] : 0;
    for (int32_t i = p.l.row_start[row] + lane; i < last; i += WARP) {
        const ksweep_value factor = p.l.values[i];
        sum -= factor * wait_for(&p.x[p.l.columns[i]]);
    }
    sum = sum_lanes(sum, WARP);
    if (lane == 0)
        publish(&p.x[row], sum * reciprocal);
}

void ksweep_prepare(ksweep_context *context, const ksweep_sptrsv *problem) {
    context->state = ksweep_alloc(context, sizeof(unsigned));
    context->memory_bytes = (problem->rows + (size_t)1) * sizeof(int32_t) +
                            problem->nnz * (sizeof(int32_t) + sizeof(ksweep_value));
}

void ksweep_run(ksweep_context *context, const ksweep_sptrsv *problem) {
    cudaMemsetAsync(problem->x, ABSENT_BYTE, problem->rows * sizeof(ksweep_value), context->stream);
    solve_rows<<<blocks_for(problem->rows, BLOCK / WARP), BLOCK, 0, context->stream>>>(
        *problem, (unsigned *)context->state);
}
