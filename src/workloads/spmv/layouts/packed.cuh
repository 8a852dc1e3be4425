/* For small matrices, where the launch and the chain of dependent loads set the time.
 *
 * Every lane has the same few entries, all of one row, at an address that follows from its number
 * alone. So it loads its columns at once, and x next. A row takes as many neighbouring lanes as it
 * needs, within one warp or block. A longer one is cut into parts, each a block with more entries
 * a lane, which come first. */
#pragma once

#include "workloads/spmv/layouts/workshop.cuh"

enum {
    PACKED_BLOCK = 256,
    PACKED_WARPS = PACKED_BLOCK / WARP,
    PART_ITEMS = 8,
    PART = PACKED_BLOCK * PART_ITEMS
};

struct alignas(16) Part {
    int32_t row, first, count; /* the row's parts are [first, first + count) */
};

/* What most blocks need comes first, where it shares a cache line with the kernel's vectors. */
struct Packed {
    const void *columns;
    const ksweep_value *values; /* NULL where all are `value` */
    const void *ends;           /* by lane: the row that ends there */
    int32_t part_count;
    uint16_t reach; /* the most lanes that a row has */
    bool narrow;    /* columns and ends are uint16 and not uint32; none has all bits set */
    bool straddles; /* a row may cross from one warp to the next */
    int32_t cols, fetched_by_block; /* sectors of x */
    ksweep_value value;
    const Part *parts;
    ksweep_value *part_sums;
    int32_t blocks, items; /* entries a lane */
};

/* The blocks bring all of x into L2 between them, while their columns are on the way. */
static __device__ void fetch_x(const Packed &a, const ksweep_value *x) {
    const unsigned column = (blockIdx.x * a.fetched_by_block + threadIdx.x) * (32 / sizeof *x);
    if (threadIdx.x < a.fetched_by_block && column < a.cols)
        prefetch(&x[column]);
}

template <typename Index, int ITEMS>
static __device__ ksweep_value sum_lane(const Packed &a, size_t lane, const ksweep_value *x) {
    Several<ksweep_value, ITEMS> values;
    if (a.values)
        values = ((const Several<ksweep_value, ITEMS> *)a.values)[lane];
    __syncwarp(); /* or the compiler waits for the columns before it asks for the values */
    const Several<Index, ITEMS> columns = ((const Several<Index, ITEMS> *)a.columns)[lane];
    wait_for_earlier_kernel();
    ksweep_value sum = 0;
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const bool padding = columns.at[k] == (Index)~0U;
        sum += (a.values ? values.at[k] : a.value) * (padding ? ksweep_value(0) : x[columns.at[k]]);
    }
    return sum;
}

template <typename Index>
static __device__ void multiply_part(const Packed &a, ksweep_value *of_warps, const ksweep_value *x,
                                     ksweep_value *y) {
    const Part part = a.parts[blockIdx.x];
    ksweep_value sum = sum_lanes(
        sum_lane<Index, PART_ITEMS>(a, (size_t)blockIdx.x * PACKED_BLOCK + threadIdx.x, x), WARP);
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
template <typename Index, int ITEMS>
static __global__ void
__launch_bounds__(PACKED_BLOCK, blocks_at_once(PACKED_BLOCK, sizeof(ksweep_value) > 8 ? 3 : 6))
    multiply_packed(const ksweep_value *x, ksweep_value *y, const GRID_CONSTANT Packed a) {
    __shared__ __align__(16) char storage[PACKED_WARPS * sizeof(ksweep_value)];
    __shared__ bool has_end[PACKED_WARPS];
    ksweep_value *unfinished = (ksweep_value *)storage;
    let_next_kernel_begin();
    fetch_x(a, x);
    if ((int32_t)blockIdx.x < a.part_count) {
        multiply_part<Index>(a, unfinished, x, y);
        return;
    }
    const int lane = (int)(threadIdx.x % WARP), warp = (int)(threadIdx.x / WARP);
    const size_t own = (size_t)(blockIdx.x - a.part_count) * PACKED_BLOCK + threadIdx.x;
    const Index row = ((const Index *)a.ends)[own];
    ksweep_value sum = sum_lane<Index, ITEMS>(a, (size_t)a.part_count * (PART / ITEMS) + own, x);

    const bool ends_row = row != (Index)~0U;
    const unsigned ends = __ballot_sync(~0U, ends_row), earlier = ends & ((1U << lane) - 1);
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
            unfinished[warp] = ends_row ? ksweep_value(0) : sum;
            has_end[warp] = ends != 0;
        }
        __syncthreads();
#pragma unroll 1
        for (int other = warp - 1; ends_row && !earlier && other >= 0;
             other = has_end[other] ? -1 : other - 1)
            sum += unfinished[other];
    }
    if (ends_row)
        y[row] = sum;
}

template <typename Index> static auto *packed_kernel(const Packed &a) {
    return a.items == 2 ? multiply_packed<Index, 2> : multiply_packed<Index, 4>;
}

static void run_packed(Queue queue, const Packed &a, const ksweep_value *x, ksweep_value *y) {
    launch(queue, a.narrow ? packed_kernel<uint16_t>(a) : packed_kernel<uint32_t>(a),
           {(unsigned)a.blocks, PACKED_BLOCK, 0}, x, y, a);
}
