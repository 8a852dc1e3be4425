/* Multiplies the stages of formats/staged.hpp, a block for each. */
#pragma once

#include "workloads/spmv/formats/staged.hpp"
#include "workloads/spmv/gpu/lanes.cuh"

template <bool CODED>
static __global__ void __launch_bounds__(STAGE_ROWS)
    multiply_staged(const GRID_CONSTANT Staged a, int32_t cols, const ksweep_value *__restrict__ x,
                    ksweep_value *__restrict__ y) {
    extern __shared__ __align__(16) char stage_storage[];
    ksweep_value *near = (ksweep_value *)stage_storage;
    const int thread = (int)threadIdx.x, lane = thread % WARP;
    const size_t own = (size_t)blockIdx.x * STAGE_ROWS + thread;
    const StageWarp warp = a.warps[own / WARP];
    const int32_t row = __ldcs(&a.rows[own]);
    const auto *places = (const Several<uint16_t, 4> *)a.places + (size_t)warp.first_quad * WARP;
    const auto *codes = (const Several<uint8_t, 4> *)a.codes + (size_t)warp.first_quad * WARP;
    const ksweep_value *values = a.values + (size_t)warp.first_step * WARP;

    if (thread < SECTOR_VALUES)
        near[thread] = 0;
#pragma unroll 4
    for (int i = thread; i < warp.sectors * SECTOR_VALUES; i += STAGE_ROWS) {
        const int32_t first = __ldg(&a.sectors[warp.first_sector + i / SECTOR_VALUES]);
        near[SECTOR_VALUES + i] = x[first + min(i % SECTOR_VALUES, cols - 1 - first)];
    }
    __syncthreads();

    ksweep_value sum = 0;
#pragma unroll 2
    for (int q = 0; q * 4 < warp.width; q++) {
        const Several<uint16_t, 4> place = places[q * WARP + lane];
        const Several<uint8_t, 4> code = CODED ? codes[q * WARP + lane] : Several<uint8_t, 4>{};
#pragma unroll
        for (int k = 0; k < 4; k++)
            sum += (CODED                    ? a.values[code.at[k]]
                    : q * 4 + k < warp.width ? load_once(&values[(q * 4 + k) * WARP + lane])
                                             : ksweep_value(0)) *
                   near[place.at[k]];
    }
    if (row >= 0)
        y[row] = sum;
}
