/* Multiplies a block of formats/packed.h. */
#pragma once

#include "workloads/spmv/formats/packed.h"
#include "workloads/spmv/gpu/lanes.cuh"

enum { PACKED_WARPS = PACKED_BLOCK / WARP };

template <int ITEMS>
static __device__ ksweep_value sum_lane(const Packed &a, size_t lane,
                                        const ksweep_value *__restrict__ x) {
    Several<int32_t, ITEMS> columns;
    Several<ksweep_value, ITEMS> values;
    if (a.values)
        values = ((const Several<ksweep_value, ITEMS> *)a.values)[lane];
    if (a.narrow) {
        Several<uint16_t, ITEMS> narrow = ((const Several<uint16_t, ITEMS> *)a.columns)[lane];
        for (int k = 0; k < ITEMS; k++)
            columns.at[k] = narrow.at[k] == UINT16_MAX ? -1 : narrow.at[k];
    } else
        columns = ((const Several<int32_t, ITEMS> *)a.columns)[lane];
    ksweep_value sum = 0;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        sum += (a.values ? values.at[k] : a.value) *
               (columns.at[k] >= 0 ? x[columns.at[k]] : ksweep_value(0));
    return sum;
}

static __device__ void multiply_part(const Packed &a, ksweep_value *of_warps,
                                     const ksweep_value *__restrict__ x,
                                     ksweep_value *__restrict__ y) {
    const Part part = a.parts[blockIdx.x];
    ksweep_value sum = sum_lanes(
        sum_lane<PART_ITEMS>(a, (size_t)blockIdx.x * PACKED_BLOCK + threadIdx.x, x), WARP);
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x >= WARP)
        return;
#pragma unroll
    for (int warp = 1; warp < PACKED_WARPS; warp++)
        sum += of_warps[warp];
    finish_long_row(sum, (int)blockIdx.x - part.first, part.count, a.part_sums + part.first,
                    &y[part.row]);
}

/* The block's lanes sum their rows by a segmented scan: within each warp, and then across them. */
template <int ITEMS>
static __device__ void multiply_packed(const Packed &a, const ksweep_value *__restrict__ x,
                                       ksweep_value *__restrict__ y) {
    __shared__ __align__(16) char storage[PACKED_WARPS * sizeof(ksweep_value)];
    __shared__ bool has_end[PACKED_WARPS];
    ksweep_value *unfinished = (ksweep_value *)storage;
    if ((int32_t)blockIdx.x < a.part_count) {
        multiply_part(a, unfinished, x, y);
        return;
    }
    const int lane = (int)threadIdx.x % WARP, warp = (int)threadIdx.x / WARP;
    const size_t own = (size_t)(blockIdx.x - a.part_count) * PACKED_BLOCK + threadIdx.x;
    const int32_t end = a.ends[own];
    ksweep_value sum = sum_lane<ITEMS>(a, (size_t)a.part_count * (PART / ITEMS) + own, x);

    const unsigned ends = __ballot_sync(~0U, end >= 0), earlier = ends & ((1U << lane) - 1);
    const int before = lane - (WARP - __clz((int)earlier)); /* lanes of its row in this warp */
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        if (distance >= a.reach)
            break;
        ksweep_value below = from_lane_below(sum, distance);
        sum += before >= distance ? below : ksweep_value(0);
    }
    if (a.straddles) {
        if (lane == WARP - 1) {
            unfinished[warp] = end < 0 ? sum : ksweep_value(0);
            has_end[warp] = ends != 0;
        }
        __syncthreads();
#pragma unroll 1
        for (int other = warp - 1; end >= 0 && !earlier && other >= 0;
             other = has_end[other] ? -1 : other - 1)
            sum += unfinished[other];
    }
    if (end >= 0)
        y[end] = sum;
}
