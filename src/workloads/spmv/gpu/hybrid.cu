/* ell, sell, hyb and coo. formats/hybrid.h describes them.
 *
 * The ELLPACK part has a thread for each row; the layout makes their loads coalesced, at the price
 * of padding. The coordinate part has a thread for each entry, so no row is too long, at the price
 * of a row index for each entry and of atomic additions. */
#include "ops/cuda/lanes.cuh"
#include "workloads/spmv/formats/hybrid.h"

enum { BLOCK = 256 };

/* Writes all of y, with zeros where the part is empty. */
static __global__ void multiply_start(int32_t rows, Sell a, const ksweep_value *__restrict__ x,
                                      ksweep_value *__restrict__ y) {
    int32_t row = (int32_t)(blockIdx.x * BLOCK + threadIdx.x);
    if (row >= rows)
        return;
    int32_t slice = row / a.height;
    ksweep_value sum = 0;
#pragma unroll 4
    for (uint32_t slot = a.slice_start[slice] + row % a.height, end = a.slice_start[slice + 1];
         slot < end; slot += a.height) {
        int32_t column = __ldcs(&a.columns[slot]);
        sum += load_once(&a.values[slot]) * (column >= 0 ? x[column] : ksweep_value(0));
    }
    y[row] = sum;
}

/* A warp first sums its runs of one row, by a segmented scan, so that only a run's last lane adds
 * to y. */
static __global__ void add_rest(Coo a, const ksweep_value *__restrict__ x, ksweep_value *y) {
    int32_t i = (int32_t)(blockIdx.x * BLOCK + threadIdx.x), lane = i % WARP;
    int32_t row = i < a.count ? __ldcs(&a.rows[i]) : -1;
    ksweep_value sum =
        i < a.count ? load_once(&a.values[i]) * x[__ldcs(&a.columns[i])] : ksweep_value(0);
    for (int distance = 1; distance < WARP; distance *= 2) {
        ksweep_value below = from_lane_below(sum, distance);
        if (__shfl_up_sync(~0U, row, distance) == row && lane >= distance)
            sum += below;
    }
    if ((__shfl_down_sync(~0U, row, 1) != row || lane == WARP - 1) && row >= 0)
        add_atomically(&y[row], sum);
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    format_hybrid(context, problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const Hybrid *a = (const Hybrid *)context->state;
    multiply_start<<<blocks_for(problem->rows, BLOCK), BLOCK, 0, context->stream>>>(
        problem->rows, a->start, problem->x, problem->y);
    if (a->rest.count)
        add_rest<<<blocks_for(a->rest.count, BLOCK), BLOCK, 0, context->stream>>>(
            a->rest, problem->x, problem->y);
}
