/* For a large matrix on a structured grid, where only fewer bytes are faster.
 *
 * A slice is 32 rows, a warp's work. Its columns are stored relative to its rows, in 8 or 16 bits
 * where they fit, and its values as one-byte codes where few are distinct; both four to a lane, for
 * wide loads. Slices whose columns or codes are then the same share one copy, which stays in cache.
 * That one rule finds stencils, bands, repeated blocks and constant coefficients without knowing of
 * any. */
#pragma once

#include "ops/cuda/workshop.cuh"

enum { QUAD = 4, TWINS = 3, SLICED_WARPS = 8 };

/* Columns and codes are placed in these. */
using Unit = Several<uint32_t, 8>;

/* At step 4q + k, lane r has column row + r + base[q][k] + offset[q][r][k], unless that offset has
 * all bits set. The int32 bases come first, padded to a unit. The value is
 * distinct[code[q][r][k]], or without codes, value[4q + k][r]. */
struct alignas(16) Slice {
    uint32_t columns_at; /* in units */
    uint32_t values_at;  /* in units, or without codes in rows of 32 values */
    int32_t row;
    uint16_t width, offset_bytes;
    int32_t twins[TWINS]; /* the rows of slices with the same columns and codes, or 0 */
};

struct Sliced {
    const Slice *slices;
    const Unit *units;
    const ksweep_value *values; /* or the distinct ones */
    int32_t count, rows;
    bool coded, twinned;
};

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
        for (int k = 0; k < QUAD; k++) {
            const int place = q * QUAD + k;
            if (CODED)
                factors[k] = a.values[code.at[k]];
            else
                factors[k] =
                    place < slice.width ? load_once(&values[place * WARP]) : ksweep_value(0);
        }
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
        if (rows[m] + lane < a.rows)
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

/* Blocks on a multiprocessor at once, which limits their registers. */
static constexpr int sliced_blocks(bool coded, bool twinned) {
    if (sizeof(ksweep_value) > 8)
        return 3;
    if (sizeof(ksweep_value) == 8)
        return twinned ? 4 : 5;
    return coded && !twinned ? 8 : 5;
}

template <bool CODED, bool TWINNED>
static __global__ void __launch_bounds__(SLICED_WARPS *WARP,
                                         blocks_at_once(SLICED_WARPS *WARP,
                                                        sliced_blocks(CODED, TWINNED)))
    multiply_sliced(const ksweep_value *__restrict__ x, ksweep_value *__restrict__ y,
                    const GRID_CONSTANT Sliced a) {
    enum { SLICES_AHEAD = 8192 }; /* about as many as a large GPU works on at once */
    const int32_t s = (int32_t)(blockIdx.x * SLICED_WARPS + threadIdx.x / WARP);
    if (s >= a.count)
        return;
    const Slice slice = a.slices[s];
    /* With so few bytes of matrix a warp mostly waits, so it fetches a later one's start. */
    if (s + SLICES_AHEAD < a.count)
        prefetch(&a.slices[s + SLICES_AHEAD]);
    if (TWINNED && slice.twins[0])
        multiply_by_width<CODED, TWINS + 1>(a, slice, x, y);
    else
        multiply_by_width<CODED, 1>(a, slice, x, y);
}

static void run_sliced(Queue queue, const Sliced &a, const ksweep_value *x, ksweep_value *y) {
    auto *kernel = a.coded ? multiply_sliced<true, false> : multiply_sliced<false, false>;
    if (a.twinned)
        kernel = multiply_sliced<true, true>;
    launch({queue.stream, false}, kernel,
           {blocks_for(a.count, SLICED_WARPS), SLICED_WARPS * WARP, 0}, x, y, a);
}
