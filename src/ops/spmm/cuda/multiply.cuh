/* Multiplies the layout of tiles.h by X. A block takes one tile, and one slab of X's columns.
 *
 * A lane goes through its seat a batch at a time:
 * first all loads of X, then the sums. A row's seats are added by shuffles, and where they lie in
 * several slices through shared memory. Every call adds in the same order. */
#pragma once

#include "ops/cuda/launch.cuh"
#include "ops/spmm/cuda/tiles.h"

#include <ksweep/value.h>
#include <string.h>
#include <type_traits>

enum { VECTOR_BYTES = 16, LINE_BYTES = 128, LINE_LANES = LINE_BYTES / VECTOR_BYTES };

enum { SLICES = 8, TILE_THREADS = SLICES * WARP, RECIPROCAL_SCALE = 1024 };

/* By rows, with strides in bytes. */
struct Dense {
    const ksweep_value *x;
    ksweep_value *y;
    uint32_t width, x_stride, y_stride;
};

/* How a warp is divided. Lanes beyond its last seat are idle. */
struct Lanes {
    uint32_t of_seat, seats;
    uint32_t reciprocal; /* RECIPROCAL_SCALE / of_seat, rounded up */
};

template <int BYTES>
using Word = std::conditional_t<
    BYTES >= 16, uint4,
    std::conditional_t<BYTES == 8, uint2, std::conditional_t<BYTES == 4, uint32_t, uint16_t>>>;

/* Of memory that no kernel writes meanwhile. With ONCE, it should not push X out of the caches. */
template <bool ONCE, typename Struct> static __device__ inline Struct load(const Struct *from) {
    using Part = Word<sizeof(Struct)>;
    constexpr int PARTS = (sizeof(Struct) - 1) / VECTOR_BYTES + 1;
    Part parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = ONCE ? __ldcs((const Part *)from + i) : __ldg((const Part *)from + i);
    Struct loaded;
    memcpy((void *)&loaded, parts, sizeof loaded);
    return loaded;
}

/* In one instruction. The compiler's own code takes several, and a branch around each load. */
static __device__ inline const char *row_at(const char *first, int32_t row, int32_t stride) {
    asm volatile("mad.wide.s32 %0, %1, %2, %0;" : "+l"(first) : "r"(row), "r"(stride));
    return first;
}

/* A lane holds the sums of COUNT vectors of SIZE columns, for each of HEIGHT rows. */
template <int SIZE_, int COUNT_, int HEIGHT_> struct Sums {
    static constexpr int SIZE = SIZE_, COUNT = COUNT_, HEIGHT = HEIGHT_;
    using Vector = Several<ksweep_value, SIZE>;
    using Sum = Several<ksweep_sum, SIZE>;
    Sum vectors[HEIGHT * COUNT];

    __device__ void add(int row, ksweep_value value, const Vector (&x)[COUNT]) {
        for (int k = 0; k < COUNT; k++)
            for (int i = 0; i < SIZE; i++)
                vectors[row * COUNT + k].at[i] += (ksweep_sum)value * (ksweep_sum)x[k].at[i];
    }

    __device__ void add(const Sums &other) {
        for (int k = 0; k < HEIGHT * COUNT; k++)
            for (int i = 0; i < SIZE; i++)
                vectors[k].at[i] += other.vectors[k].at[i];
    }

    __device__ Sums of_lane_above(uint32_t distance) const {
        Sums other;
        for (int k = 0; k < HEIGHT * COUNT; k++)
            for (int i = 0; i < SIZE; i++)
                other.vectors[k].at[i] = __shfl_down_sync(~0U, vectors[k].at[i], distance);
        return other;
    }

    __device__ Vector rounded(int k) const {
        Vector vector;
        for (int i = 0; i < SIZE; i++)
            vector.at[i] = (ksweep_value)vectors[k].at[i];
        return vector;
    }
};

/* Where a lane's vector k starts. Beyond the width, it repeats the work of an earlier lane. Whole
 * vectors of one lane lie a cache line apart, which saves a pointer for each. */
template <int SIZE, int COUNT>
static __device__ inline uint32_t column_of(int k, uint32_t lane, uint32_t lanes, uint32_t width) {
    if (SIZE == 1 || COUNT == 1)
        return min(((blockIdx.y * COUNT + k) * lanes + lane) * SIZE, width - SIZE);
    const uint32_t line = (blockIdx.y * lanes + lane) / LINE_LANES * COUNT;
    const uint32_t first = min(line * LINE_LANES * SIZE, width - COUNT * LINE_LANES * SIZE);
    return first + (k * LINE_LANES + lane % LINE_LANES) * SIZE;
}

/* A lane's place in the tiles. */
struct Place {
    uint32_t slice, seat, lane; /* the last two within the slice and the seat */
    uint32_t index;             /* of the seat among all, which is that of its first batch */
    bool is_idle;
};

static __device__ inline Place find_place(const Lanes &lanes) {
    const uint32_t slice = blockIdx.x * SLICES + threadIdx.x / WARP;
    const uint32_t own = threadIdx.x % WARP * lanes.reciprocal / RECIPROCAL_SCALE;
    const uint32_t seat = min(own, lanes.seats - 1);
    return {slice, seat, threadIdx.x % WARP - own * lanes.of_seat, slice * lanes.seats + seat,
            own != seat};
}

using Columns = Several<int32_t, BATCH>;
using Values = Several<ksweep_value, BATCH>;

/* Asks for the slice's later batches at once, so that the loop waits for the cache and not memory.
 */
template <int HEIGHT>
static __device__ inline void fetch_batches(const Tiles &a, const Slice &slice, uint32_t seats) {
    const uint32_t own = threadIdx.x % WARP * 4, batch = slice.second_batch * seats + own;
    if (own >= (slice.batches - 1U) * seats)
        return;
    asm volatile("prefetch.global.L2 [%0];" ::"l"((const Columns *)a.columns + batch));
    for (int row = 0; row < HEIGHT && a.value_stride; row++)
        asm volatile(
            "prefetch.global.L2 [%0];" ::"l"((const Values *)a.values + batch * HEIGHT + 4 * row));
}

/* `firsts` point to the lane's vectors in X's first row. Vectors that padding leaves as they were
 * are never used. */
template <typename Own>
static __device__ inline Own sum_seat(const Tiles &a, const Slice &slice, const Place &place,
                                      const Lanes &lanes, const char *const (&firsts)[Own::COUNT],
                                      int32_t stride) {
    constexpr int COUNT = Own::COUNT, HEIGHT = Own::HEIGHT;
    constexpr uint32_t LACKS = HEIGHT > 1 ? FIRST_LACKS : 1U << 31;
    Columns next = load<true>((const Columns *)a.columns + place.index);
    Values values[HEIGHT];
    for (int row = 0; row < HEIGHT; row++)
        values[row] =
            load<true>((const Values *)a.values + (place.index * HEIGHT + row) * a.value_stride);
    fetch_batches<HEIGHT>(a, slice, lanes.seats);
    Own sums = {};
    typename Own::Vector x[BATCH][COUNT] = {};
    uint32_t left = slice.batches;
#pragma unroll 1
    for (uint32_t batch = slice.second_batch * lanes.seats + place.seat;; batch += lanes.seats) {
        const Columns columns = next;
#pragma unroll
        for (int step = 0; step < BATCH; step++) {
            const int32_t column =
                HEIGHT > 1 ? columns.at[step] & (FIRST_LACKS - 1) : columns.at[step];
            const char *from = nullptr;
            for (int k = 0; k < COUNT; k++) {
                from = k && Own::SIZE > 1 ? from + LINE_BYTES : row_at(firsts[k], column, stride);
                if (columns.at[step] >= 0)
                    x[step][k] = load<false>((const typename Own::Vector *)from);
            }
        }
        if (--left)
            next = load<true>((const Columns *)a.columns + batch);
#pragma unroll
        for (int step = 0; step < BATCH; step++)
            for (int row = 0; row < HEIGHT; row++)
                if (!(columns.at[step] & LACKS << row))
                    sums.add(row, values[row].at[step], x[step]);
        if (!left)
            return sums;
        for (int row = 0; row < HEIGHT && a.value_stride; row++)
            values[row] = load<true>((const Values *)a.values + batch * HEIGHT + row);
    }
}

/* Leaves each piece's sums in its first seat. */
template <typename Own>
static __device__ inline void add_followers(Own &sums, const Slice &slice, const Place &place,
                                            const Lanes &lanes, uint32_t followers, bool is_first) {
    extern __shared__ uint4 shared[];
    const uint32_t room = lanes.seats - 1 - place.seat;
    for (uint32_t distance = 1; distance <= slice.most_followers; distance *= 2) {
        const Own above = sums.of_lane_above(distance * lanes.of_seat);
        if (distance <= min(followers, room))
            sums.add(above);
    }
    if (!slice.tile_joins)
        return;
    Own *of_slice = (Own *)shared + threadIdx.x / WARP * lanes.of_seat + place.lane;
    if (place.seat == 0 && !place.is_idle)
        *of_slice = sums;
    __syncthreads();
    for (uint32_t added = room; is_first && added < followers; added += lanes.seats) {
        of_slice += lanes.of_seat;
        sums.add(*of_slice);
    }
}

template <typename Own>
static __device__ inline void write_sums(const Own &sums, const Tiles &a, const Dense &dense,
                                         uint32_t target, const uint32_t (&columns)[Own::COUNT]) {
#pragma unroll
    for (int k = 0; k < Own::HEIGHT * Own::COUNT; k++) {
        const uint32_t column = columns[k % Own::COUNT],
                       row = target * Own::HEIGHT + k / Own::COUNT;
        if (target >= a.rows) {
            const size_t partial = row - a.rows * Own::HEIGHT;
            *(typename Own::Sum *)((ksweep_sum *)a.partial_sums + partial * dense.width + column) =
                sums.vectors[k];
        } else if (Own::HEIGHT == 1 || row < a.rows_of_y) {
            *(typename Own::Vector *)((char *)(dense.y + column) + (size_t)row * dense.y_stride) =
                sums.rounded(k);
        }
    }
}

/* As many as can have registers for a whole batch. */
template <typename Own> static constexpr int blocks_wanted() {
    const size_t bytes = sizeof(Own) + BATCH * Own::COUNT * sizeof(typename Own::Vector) +
                         Own::HEIGHT * sizeof(Values);
    if (bytes > 176)
        return 3;
    return bytes > 96 || Own::COUNT > 1 ? 4 : 5;
}

template <typename Own>
static __global__ void __launch_bounds__(TILE_THREADS,
                                         blocks_at_once(TILE_THREADS, blocks_wanted<Own>()))
    multiply_tiles(Tiles a, Dense dense, Lanes lanes) {
    let_next_kernel_begin();
    const Place place = find_place(lanes);
    const Slice slice = load<false>(a.slices + place.slice);
    const uint32_t target = place.is_idle ? NO_TARGET : load<true>(a.targets + place.index);
    const uint32_t followers = load<true>(a.followers + place.index);
    uint32_t columns[Own::COUNT];
    const char *firsts[Own::COUNT];
    for (int k = 0; k < Own::COUNT; k++) {
        columns[k] = column_of<Own::SIZE, Own::COUNT>(k, place.lane, lanes.of_seat, dense.width);
        firsts[k] = (const char *)(dense.x + columns[k]);
    }
    Own sums = sum_seat<Own>(a, slice, place, lanes, firsts, (int32_t)dense.x_stride);
    add_followers(sums, slice, place, lanes, followers, target != NO_TARGET);
    if (target != NO_TARGET)
        write_sums(sums, a, dense, target, columns);
}

enum { ADDING_BLOCK = 256 };

/* A block for each row that was cut, and each slab of 2 to the `lane_bits` of its sums. */
static __global__ void __launch_bounds__(ADDING_BLOCK)
    add_pieces(Tiles a, Dense dense, uint32_t lane_bits, uint32_t slabs) {
    __shared__ ksweep_sum sums[ADDING_BLOCK];
    const CutRow cut = a.cut_rows[blockIdx.x / slabs];
    const uint32_t lanes = 1 << lane_bits, groups = ADDING_BLOCK >> lane_bits;
    const uint32_t column = blockIdx.x % slabs * lanes + (threadIdx.x & (lanes - 1));
    const size_t stride = dense.width * a.height;
    const ksweep_sum *first = (const ksweep_sum *)a.partial_sums + cut.first * stride + column;
    const size_t row = (size_t)cut.row * a.height + column / dense.width;
    const uint32_t pieces = column < stride && row < a.rows_of_y ? cut.pieces : 0;
    wait_for_earlier_kernel();
    ksweep_sum sum = 0;
#pragma unroll 8
    for (uint32_t piece = threadIdx.x >> lane_bits; piece < pieces; piece += groups)
        sum += __ldcg(first + piece * stride);
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= lanes || !pieces)
        return;
    for (uint32_t group = 1; group < min(groups, pieces); group++)
        sum += sums[group * lanes + threadIdx.x];
    ((ksweep_value *)((char *)dense.y + row * dense.y_stride))[column % dense.width] =
        (ksweep_value)sum;
}
