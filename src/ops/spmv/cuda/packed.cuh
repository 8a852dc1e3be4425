/* For small matrices, where the launch, the chain of dependent loads and every instruction between
 * them set the time. So whatever the matrix settles is a template's parameter.
 *
 * Every lane has the same few entries, all of one row, at an address that follows from its number
 * alone. So it loads its columns at once, and x next. A row takes as many neighbouring lanes as it
 * needs, within one warp if they fit. A longer one starts a warp, and stays within a block. One
 * that is longer still is cut into parts, each a whole block, which come first. */
#pragma once

#include "ops/cuda/workshop.cuh"

enum { PACKED_BLOCK = 256, PACKED_WARPS = PACKED_BLOCK / WARP, PACKED_BOOK = 1024 };

/* What `values` holds. Complex entries seldom share values, and always have their own. */
enum PackedValues {
    OWN_VALUES,   /* one for each entry, placed by value_slot */
    CODED_VALUES, /* PACKED_BOOK values, and then a 16-bit code for each entry */
    ONE_VALUE     /* that of all entries */
};

struct alignas(16) Part {
    int32_t row, first, count; /* the row's parts are [first, first + count) */
};

/* All that most blocks need shares a line of the constant cache with the kernel's vectors. */
struct Packed {
    const void *columns; /* padding has all bits set */
    const void *ends;    /* by lane: the row that ends there, or padding */
    const ksweep_value *values;
    uint32_t cols;
    uint32_t reach : 8; /* the most lanes of a warp that one row has */
    uint32_t part_count : 24;

    const Part *parts;
    ksweep_value *part_sums;
    int32_t blocks, items; /* entries a lane */
    PackedValues kind;
    bool narrow;    /* columns and ends are uint16 and not uint32 */
    bool straddles; /* some row has several warps */
};

/* The values that a lane loads at once. */
static constexpr __host__ __device__ int values_a_load(int items) {
    const int most = 16 / sizeof(ksweep_value);
    return items < most ? items : most;
}

/* Each load of a warp reads one stretch of memory. */
static __device__ size_t value_slot(size_t lane, int item, int items) {
    const int run = values_a_load(items);
    const size_t warp_start = lane / WARP * WARP * items;
    return warp_start + (item / run * WARP + lane % WARP) * run + item % run;
}

template <int ITEMS, PackedValues KIND> struct LaneValues {
    using Run = Several<ksweep_value, values_a_load(ITEMS)>;
    Several<ksweep_value, ITEMS> own;
    Several<uint16_t, ITEMS> codes;

    __device__ LaneValues(const Packed &a, unsigned lane) {
        if constexpr (KIND == ONE_VALUE) {
            own.at[0] = *a.values;
        } else if constexpr (KIND == CODED_VALUES) {
            codes = ((const Several<uint16_t, ITEMS> *)(a.values + PACKED_BOOK))[lane];
        } else {
            const Run *first = (const Run *)&a.values[value_slot(lane, 0, ITEMS)];
#pragma unroll
            for (int load = 0; load < ITEMS / values_a_load(ITEMS); load++)
                ((Run *)own.at)[load] = first[load * WARP];
        }
    }

    __device__ ksweep_value at(const Packed &a, int item) const {
        if constexpr (KIND == CODED_VALUES)
            return a.values[codes.at[item]];
        return own.at[KIND == ONE_VALUE ? 0 : item];
    }
};

/* The same pointer, which the compiler must now work out early, instead of reading it from the
 * parameters at each use. No lane's number has its top bit set. */
template <typename Element>
static __device__ Element *in_register(Element *pointer, unsigned lane) {
    pointer += lane >> 31;
    asm volatile("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

/* Making it starts all of a lane's loads, and `sum` waits for the last. */
template <typename Index, int ITEMS, PackedValues KIND> struct LaneTerms {
    ksweep_value of_a[ITEMS], of_x[ITEMS];

    __device__ LaneTerms(const Packed &a, unsigned lane, const ksweep_value *x) {
        const Several<Index, ITEMS> columns = ((const Several<Index, ITEMS> *)a.columns)[lane];
        const LaneValues<ITEMS, KIND> values(a, lane);
        x = in_register(x, lane);
        __syncwarp(); /* or the compiler waits for the columns before it asks for the values */
        let_next_kernel_begin();
        wait_for_earlier_kernel();
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const uint32_t column = columns.at[k];
            of_x[k] = column < a.cols ? x[column] : ksweep_value(0);
            of_a[k] = values.at(a, k);
        }
    }

    __device__ ksweep_value sum() const {
        ksweep_value total = 0;
        __syncwarp(); /* or it starts to add before it has asked for all of x */
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            total += of_a[k] * of_x[k];
        return total;
    }
};

/* For the whole block. Gives a warp the sum of those just before it in which no row ends. */
static __device__ ksweep_value sum_earlier_warps(ksweep_value of_lane, bool some_row_ends) {
    __shared__ __align__(16) char storage[PACKED_WARPS * sizeof(ksweep_value)];
    __shared__ bool has_end[PACKED_WARPS];
    ksweep_value *of_warps = (ksweep_value *)storage;
    const int warp = (int)(threadIdx.x / WARP), back = (int)(threadIdx.x % PACKED_WARPS);
    if (threadIdx.x % WARP == WARP - 1) {
        of_warps[warp] = of_lane;
        has_end[warp] = some_row_ends;
    }
    __syncthreads();
    if (!some_row_ends && warp < PACKED_WARPS - 1)
        return 0;
    const int other = max(warp - 1 - back, 0);
    const ksweep_value of_other = of_warps[other];
    const int joined = __ffs((int)__ballot_sync(~0U, has_end[other] | (back >= warp))) - 1;
    if (joined == 0)
        return 0;
    return sum_lanes(back < joined ? of_other : ksweep_value(0), PACKED_WARPS);
}

/* As many as leave a lane registers for all its entries and their elements of x. */
static constexpr int packed_blocks_at_once(int items) {
    const int registers = 24 + 2 * items * (int)sizeof(ksweep_value) / 4;
    return blocks_at_once(PACKED_BLOCK, 65536 / PACKED_BLOCK / registers);
}

template <typename Index, int ITEMS, PackedValues KIND, bool STRADDLES>
static __global__ void __launch_bounds__(PACKED_BLOCK, packed_blocks_at_once(ITEMS))
    multiply_packed(const ksweep_value *x, ksweep_value *y, const GRID_CONSTANT Packed a) {
    const unsigned own = blockIdx.x * PACKED_BLOCK + threadIdx.x;
    const Index row = ((const Index *)a.ends)[own];
    const bool finishes_part =
        STRADDLES && blockIdx.x < a.part_count && threadIdx.x >= PACKED_BLOCK - WARP;
    Part part = {};
    if (finishes_part)
        part = a.parts[blockIdx.x];
    const LaneTerms<Index, ITEMS, KIND> terms(a, own, x);
    y = in_register(y, own);

    const int lane = (int)(threadIdx.x % WARP);
    const bool ends_row = row != (Index)~0U;
    const unsigned ends = __ballot_sync(~0U, ends_row);
    const unsigned earlier_ends = ends & ((1U << lane) - 1);
    const int row_start = WARP - __clz((int)earlier_ends);
    const int reach = STRADDLES ? (int)WARP : (int)a.reach;
    ksweep_value sum = sum_with_lanes_below(terms.sum(), lane - row_start, reach);
    if constexpr (STRADDLES) {
        const ksweep_value of_earlier_warps = sum_earlier_warps(sum, ends != 0);
        if (row_start == 0)
            sum += of_earlier_warps;
    }
    if (ends_row)
        y[row] = sum;
    if (finishes_part)
        finish_long_row(from_lane(sum, WARP - 1), (int)blockIdx.x - part.first, part.count,
                        a.part_sums + part.first, &y[part.row]);
}

using PackedKernel = void(const ksweep_value *, ksweep_value *, Packed);

template <typename Index, int ITEMS, PackedValues KIND>
static PackedKernel *packed_kernel_of_kind(const Packed &a) {
    if (a.straddles)
        return multiply_packed<Index, ITEMS, KIND, true>;
    return multiply_packed<Index, ITEMS, KIND, false>;
}

template <typename Index, int ITEMS> static PackedKernel *packed_kernel_of_items(const Packed &a) {
#ifndef KSWEEP_COMPLEX
    if (a.kind == ONE_VALUE)
        return packed_kernel_of_kind<Index, ITEMS, ONE_VALUE>(a);
    if (a.kind == CODED_VALUES)
        return packed_kernel_of_kind<Index, ITEMS, CODED_VALUES>(a);
#endif
    return packed_kernel_of_kind<Index, ITEMS, OWN_VALUES>(a);
}

template <typename Index> static PackedKernel *packed_kernel(const Packed &a) {
    if (a.items == 2)
        return packed_kernel_of_items<Index, 2>(a);
    if (a.items == 4)
        return packed_kernel_of_items<Index, 4>(a);
    return packed_kernel_of_items<Index, 8>(a);
}

static void run_packed(Queue queue, const Packed &a, const ksweep_value *x, ksweep_value *y) {
    launch(queue, a.narrow ? packed_kernel<uint16_t>(a) : packed_kernel<uint32_t>(a),
           {(unsigned)a.blocks, PACKED_BLOCK, 0}, x, y, a);
}
