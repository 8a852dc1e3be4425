/* Multiplies a slice of formats/sliced.h, with a warp. */
#pragma once

#include "workloads/spmv/formats/sliced.h"
#include "workloads/spmv/gpu/lanes.cuh"

/* For a slice, and as many of its twins as make MEMBERS. */
template <typename Offset, bool CODED, int MEMBERS>
static __device__ void multiply_slices(const Sliced &a, const Slice &slice,
                                       const ksweep_value *__restrict__ x,
                                       ksweep_value *__restrict__ y) {
    const int lane = (int)threadIdx.x % WARP, quads = (slice.width + QUAD - 1) / QUAD;
    const auto *bases = (const Several<int32_t, QUAD> *)(a.units + slice.columns_at);
    const auto *offsets =
        (const Several<Offset, QUAD> *)(a.units + slice.columns_at + (quads + 1) / 2) + lane;
    const auto *codes = (const Several<uint8_t, QUAD> *)(a.units + slice.values_at) + lane;
    const ksweep_value *values = a.values + (size_t)slice.values_at * WARP + lane;
    const int32_t rows[] = {slice.row, slice.twins[0], slice.twins[1], slice.twins[2]};
    ksweep_value sums[MEMBERS] = {};
#pragma unroll(MEMBERS == 1 ? 2 : 1)
    for (int q = 0; q < quads; q++) {
        Several<int32_t, QUAD> base = bases[q];
        Several<Offset, QUAD> offset = offsets[q * WARP];
        Several<uint8_t, QUAD> code = CODED ? codes[q * WARP] : Several<uint8_t, QUAD>{};
        ksweep_value factors[QUAD];
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            factors[k] = CODED                        ? a.values[code.at[k]]
                         : q * QUAD + k < slice.width ? load_once(&values[(q * QUAD + k) * WARP])
                                                      : ksweep_value(0);
#pragma unroll
        for (int k = 0; k < QUAD; k++) {
            bool padding = offset.at[k] == (Offset)~0U;
            uint32_t distance = (uint32_t)base.at[k] + offset.at[k] + lane;
#pragma unroll
            for (int m = 0; m < MEMBERS; m++)
                sums[m] += factors[k] * (padding ? ksweep_value(0) : x[rows[m] + distance]);
        }
    }
#pragma unroll
    for (int m = 0; m < MEMBERS; m++)
        y[rows[m] + lane] = sums[m];
}

template <bool CODED, int MEMBERS>
static __device__ void multiply_by_width(const Sliced &a, const Slice &slice,
                                         const ksweep_value *__restrict__ x,
                                         ksweep_value *__restrict__ y) {
    if (slice.offset_bytes == 1)
        multiply_slices<uint8_t, CODED, MEMBERS>(a, slice, x, y);
    else if (slice.offset_bytes == 2)
        multiply_slices<uint16_t, CODED, MEMBERS>(a, slice, x, y);
    else
        multiply_slices<uint32_t, CODED, MEMBERS>(a, slice, x, y);
}

template <bool CODED, bool TWINNED>
static __device__ void multiply_sliced(const Sliced &a, int32_t s,
                                       const ksweep_value *__restrict__ x,
                                       ksweep_value *__restrict__ y) {
    enum { SLICES_AHEAD = 8192 }; /* about as many as a large GPU works on at once */
    const Slice slice = a.slices[s];
    /* With so few bytes of matrix, a warp mostly waits; so it fetches what a later one starts with.
     */
    if (s + SLICES_AHEAD < a.count)
        prefetch(&a.slices[s + SLICES_AHEAD]);
    if (TWINNED && slice.twins[0])
        multiply_by_width<CODED, TWINS + 1>(a, slice, x, y);
    else
        multiply_by_width<CODED, 1>(a, slice, x, y);
}
