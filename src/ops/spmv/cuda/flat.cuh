/* The general layout: entries in the order of CSR, with 16 bits of index each and no row pointers.
 *
 * A warp takes a span of about equally many entries, whatever the rows' lengths, in chunks of 256.
 * Each lane sums eight entries in a row, and a segmented scan joins the lanes. A span starts with a
 * row unless that row is long. The span in which a long row ends adds the others' parts of it.
 *
 * An entry's code has one bit for the end of its row. Eight bits choose one of its chunk's windows
 * on x, and seven a column in that window. So any columns fit, and near ones need few windows. If
 * those 15 bits are 0 the entry is padding, of which an empty row has one.
 *
 * Where columns are scattered but few for the entries, the matrix is cut into panels of columns.
 * A block then keeps its panel of x in shared memory, and 15 bits name the column. Each panel's
 * share of a row counts as a row, and a second kernel adds them. */
#pragma once

#include "ops/cuda/workshop.cuh"

enum {
    LANE_ENTRIES = 8,
    CHUNK = WARP * LANE_ENTRIES,
    FLAT_WARPS = 4,
    PANEL_WARPS = sizeof(ksweep_value) > 8 ? 8 : 32,
    WINDOW = 128,
    ROW_END = 0x8000,
    WHOLE_VALUE = sizeof(ksweep_value),
    WARP_ROOM = CHUNK + 1 /* for the sums of a chunk's rows, and that of the span's first */
};

constexpr bool IS_REAL = std::is_same_v<ksweep_value, ksweep_real>;
constexpr bool IS_F64 = std::is_same_v<ksweep_value, double>;

struct alignas(16) Span {
    int32_t first_row;
    int32_t entries;
    int32_t earlier_parts; /* spans with some of its first row */
    int32_t panel : 31;
    uint32_t open : 1; /* its last row goes on */
};

struct Flat {
    int32_t span_count, span_chunks;
    const Span *spans;
    const uint16_t *codes;         /* [chunk][lane][8] */
    const uint32_t *window_starts; /* by chunk */
    const int32_t *windows;        /* their first columns */

    /* By its bytes, an entry has `value` (0), an index into `distinct` (1 or 2), a float that
     * equals its value (4), or that itself. See value_place. */
    int32_t value_bytes;
    const void *values;
    const ksweep_value *distinct;
    ksweep_value value;

    ksweep_value *part_sums; /* by span */
    Rows rows;
    int32_t cols, panels, panel_width;
    ksweep_value *panel_sums; /* [panel][row], where there are several panels */
};

/* A lane's share of a chunk. */
struct Share {
    Several<uint32_t, LANE_ENTRIES / 2> code_pairs;
    ksweep_value values[LANE_ENTRIES], x[LANE_ENTRIES];

    __device__ uint32_t place(int k) const {
        return code_pairs.at[k / 2] >> k % 2 * 16 & (ROW_END - 1);
    }

    __device__ bool ends_row(int k) const {
        return code_pairs.at[k / 2] & (uint32_t)ROW_END << k % 2 * 16;
    }
};

/* Of a lane's entry k among its chunk's elements of that size: a warp loads up to 16 bytes a lane
 * at once, from one stretch of memory. */
static __device__ constexpr unsigned value_place(int bytes, unsigned lane, unsigned k) {
    const unsigned together = bytes <= 2 ? (int)LANE_ENTRIES : 16 / bytes;
    return (k / together * WARP + lane) * together + k % together;
}

template <int VALUE_BYTES>
static __device__ void load_values(const Flat &a, size_t chunk, unsigned lane,
                                   ksweep_value *values) {
    if constexpr (VALUE_BYTES == 0) {
        for (int k = 0; k < LANE_ENTRIES; k++)
            values[k] = a.value;
    } else if constexpr (VALUE_BYTES <= 2) {
        using Words = Several<uint32_t, LANE_ENTRIES * VALUE_BYTES / 4>;
        const Words words = load_several_once((const Words *)a.values + chunk * WARP + lane);
#pragma unroll
        for (int k = 0; k < LANE_ENTRIES; k++) {
            const uint32_t word = words.at[k * VALUE_BYTES / 4] >> k * VALUE_BYTES % 4 * 8;
            values[k] = load_constant(&a.distinct[word % (1U << 8 * VALUE_BYTES)]);
        }
    } else {
        enum { TOGETHER = 16 / VALUE_BYTES };
        using Stored = std::conditional_t<VALUE_BYTES == WHOLE_VALUE, ksweep_value, float>;
        const auto *loads =
            (const Several<Stored, TOGETHER> *)a.values + chunk * (CHUNK / TOGETHER) + lane;
#pragma unroll
        for (int k = 0; k < LANE_ENTRIES; k += TOGETHER) {
            const auto loaded = load_several_once(&loads[k / TOGETHER * WARP]);
            for (int i = 0; i < TOGETHER; i++)
                values[k + i] = loaded.at[i];
        }
    }
}

/* Into L2, for the few warps beside a panel, which cannot hide the wait for memory. */
template <int VALUE_BYTES> static __device__ void fetch_chunk(const Flat &a, size_t chunk) {
    enum { LINE = 128 };
    const unsigned byte = threadIdx.x % WARP * LINE;
    if (byte < CHUNK * sizeof *a.codes)
        prefetch((const char *)(a.codes + chunk * CHUNK) + byte);
    if ((int)byte < CHUNK * VALUE_BYTES)
        prefetch((const char *)a.values + chunk * CHUNK * VALUE_BYTES + byte);
}

/* Lanes past the first `left` entries read what lane 0 does, which costs nothing, and drop it. No
 * load depends on a condition or passes a __syncwarp, so that all of one kind are in flight
 * together. */
template <bool PANELS, int VALUE_BYTES>
static __device__ Share load_share(const Flat &a, uint32_t chunk, int left, const ksweep_value *x) {
    const bool used = (int)(threadIdx.x % WARP * LANE_ENTRIES) < left;
    const unsigned lane = used ? threadIdx.x % WARP : 0;
    Share share;
    if (VALUE_BYTES > 2) {
        load_values<VALUE_BYTES>(a, chunk, lane, share.values);
        __syncwarp();
    }
    share.code_pairs =
        load_several_once((const decltype(share.code_pairs) *)a.codes + (chunk * WARP + lane));
    const uint32_t first_window = PANELS ? 0 : a.window_starts[chunk];
    if (VALUE_BYTES <= 2)
        load_values<VALUE_BYTES>(a, chunk, lane, share.values);
    for (uint32_t &pair : share.code_pairs.at)
        pair = used ? pair : 0;

    int32_t columns[LANE_ENTRIES];
#pragma unroll
    for (int k = 0; k < LANE_ENTRIES; k++) {
        const uint32_t place = share.place(k);
        columns[k] = PANELS ? (int32_t)place
                            : a.windows[first_window + place / WINDOW] + (int32_t)(place % WINDOW);
    }
    wait_for_earlier_kernel();
#pragma unroll
    for (int k = 0; k < LANE_ENTRIES; k++)
        share.x[k] = x[columns[k]];
    return share;
}

/* Leaves the sums of the rows that end in the chunk in `sums`, and returns their number. `carry` is
 * that of the unfinished row, before and after. */
template <bool PANELS>
static __device__ int sum_chunk(const Share &share, ksweep_value *carry, ksweep_value *sums) {
    const int lane = (int)(threadIdx.x % WARP);
    uint32_t end_bits = 0;
    for (int pair = 0; pair < LANE_ENTRIES / 2; pair++)
        end_bits |= (share.code_pairs.at[pair] & (ROW_END * 0x10001U)) >> pair;
    const int own_rows = __popc(end_bits);
    int first = 0;
    /* As a real loop, this also keeps the compiler from using one x before it asks for the next. */
#pragma unroll 1
    for (int bit = 1; __ballot_sync(~0U, own_rows >= bit); bit *= 2)
        first += bit * __popc(__ballot_sync(~0U, own_rows & bit) & ((1U << lane) - 1));

    ksweep_value sum = lane == 0 ? *carry : ksweep_value(0), *next = &sums[first];
#pragma unroll
    for (int k = 0; k < LANE_ENTRIES; k++) {
        sum += share.values[k] * (PANELS || share.place(k) ? share.x[k] : ksweep_value(0));
        if (share.ends_row(k)) {
            *next++ = sum;
            sum = 0;
        }
    }
    sum = sum_within_segments(sum, __ballot_sync(~0U, own_rows));
    const ksweep_value incoming = from_lane_below(sum, 1);
    if (own_rows && lane > 0)
        sums[first] += incoming;
    *carry = from_lane(sum, WARP - 1);
    __syncwarp();
    return __shfl_sync(~0U, first + own_rows, WARP - 1);
}

/* The last of every PART_GROUP parts of a row gathers the group, which keeps the wait for a huge
 * row short. */
static __device__ void join_parts(const Flat &a, const Span &span, int32_t number, bool ends_a_row,
                                  ksweep_value carry, const ksweep_value *first_sum,
                                  ksweep_value *y) {
    enum { PART_GROUP = 128 };
    const bool first_lane = threadIdx.x % WARP == 0;
    const int32_t near = span.earlier_parts % PART_GROUP, groups = span.earlier_parts / PART_GROUP;
    ksweep_value *own = &a.part_sums[number];
    if (!ends_a_row && near == PART_GROUP - 1)
        carry += collect_parts(own - near, near);
    if (span.open && first_lane)
        publish_part(carry, own);
    if (!ends_a_row || !span.earlier_parts)
        return;
    ksweep_value earlier = collect_parts(own - near, near);
    if (groups)
        earlier += collect_parts(own - span.earlier_parts + PART_GROUP - 1, groups, PART_GROUP);
    if (first_lane)
        y[a.rows[span.first_row]] = *first_sum + earlier;
}

template <bool PANELS, int VALUE_BYTES>
static __device__ void multiply_span(const Flat &a, int32_t number, const ksweep_value *x,
                                     ksweep_value *y, ksweep_value *sums) {
    const int lane = (int)(threadIdx.x % WARP);
    const Span span = load_several_once(&a.spans[number]);
    ksweep_value carry = 0;
    /* The first chunk is read whole, so that its loads need not wait for the span's. */
    int32_t row = 0, done = 0, left = CHUNK;
    for (uint32_t chunk = number * a.span_chunks; left > 0; chunk++) {
        if (PANELS && done + CHUNK < span.entries)
            fetch_chunk<VALUE_BYTES>(a, chunk + 1);
        const Share share = load_share<PANELS, VALUE_BYTES>(a, chunk, left, x);
        const int rows = sum_chunk<PANELS>(share, &carry, sums);
#pragma unroll 1
        for (int i = lane; i < rows; i += WARP)
            y[a.rows[span.first_row + row + i]] = sums[i];
        if (row == 0 && lane == 0)
            sums[CHUNK] = sums[0];
        __syncwarp();
        row += rows;
        done += CHUNK;
        left = span.entries - done;
    }
    if (span.open || span.earlier_parts)
        join_parts(a, span, number, row > 0, carry, &sums[CHUNK], y);
}

/* Blocks on a multiprocessor at once, which limits their registers. */
static constexpr int flat_blocks() {
    if (WHOLE_VALUE == 4)
        return 12;
    return WHOLE_VALUE == 8 ? 9 : 5;
}

template <int VALUE_BYTES>
static __global__ void __launch_bounds__(FLAT_WARPS *WARP,
                                         blocks_at_once(FLAT_WARPS *WARP, flat_blocks()))
    multiply_flat(const GRID_CONSTANT Flat a, const ksweep_value *x, ksweep_value *y) {
    __shared__ __align__(16) char storage[FLAT_WARPS * WARP_ROOM * sizeof(ksweep_value)];
    const int warp = __shfl_sync(~0U, (int)(threadIdx.x / WARP), 0);
    let_next_kernel_begin();
    multiply_span<false, VALUE_BYTES>(a, (int32_t)blockIdx.x * FLAT_WARPS + warp, x, y,
                                      (ksweep_value *)storage + warp * WARP_ROOM);
}

template <int VALUE_BYTES>
static __global__ void __launch_bounds__(PANEL_WARPS *WARP, 1)
    multiply_panels(const GRID_CONSTANT Flat a, const ksweep_value *x, ksweep_value *y) {
    extern __shared__ __align__(16) char panel_storage[];
    ksweep_value *sums = (ksweep_value *)panel_storage, *near = sums + PANEL_WARPS * WARP_ROOM;
    const int warp = __shfl_sync(~0U, (int)(threadIdx.x / WARP), 0);
    const int32_t number = (int32_t)blockIdx.x * PANEL_WARPS + warp;
    const int32_t first = a.spans[number].panel * a.panel_width;
    const int32_t width = min(a.panel_width, a.cols - first);
    let_next_kernel_begin();
    fetch_chunk<VALUE_BYTES>(a, number * a.span_chunks);
    wait_for_earlier_kernel();
#pragma unroll 8
    for (int i = (int)threadIdx.x; i < width; i += PANEL_WARPS * WARP)
        near[1 + i] = x[first + i];
    if (threadIdx.x == 0)
        near[0] = 0;
    __syncthreads();
    multiply_span<true, VALUE_BYTES>(a, number, near, y, sums + warp * WARP_ROOM);
}

/* A row has 1 << shift lanes. */
static __global__ void add_panels(const ksweep_value *panel_sums, int32_t rows, int32_t panels,
                                  int shift, ksweep_value *y) {
    const int64_t row = work_item() >> shift;
    const int lanes = 1 << shift, lane = (int)threadIdx.x & (lanes - 1);
    let_next_kernel_begin();
    wait_for_earlier_kernel();
    ksweep_value sum = 0;
    if (row < rows) {
#pragma unroll 8
        for (int64_t panel = lane; panel < panels; panel += lanes)
            sum += panel_sums[panel * rows + row];
    }
    sum = sum_lanes(sum, lanes);
    if (row < rows && lane == 0)
        y[row] = sum;
}

static size_t panel_shared_bytes(int32_t width) {
    return (PANEL_WARPS * WARP_ROOM + 1 + width) * sizeof(ksweep_value);
}

template <int VALUE_BYTES> static auto *flat_kernel_for(const Flat &a) {
    return a.panels ? multiply_panels<VALUE_BYTES> : multiply_flat<VALUE_BYTES>;
}

/* A template, so that kernels which this precision never uses are not compiled. */
template <bool REAL = IS_REAL, bool F64 = IS_F64> static auto *flat_kernel(const Flat &a) {
    if constexpr (REAL) {
        if (a.value_bytes == 0)
            return flat_kernel_for<0>(a);
        if (a.value_bytes == 1)
            return flat_kernel_for<1>(a);
    }
    if constexpr (F64) {
        if (a.value_bytes == 2)
            return flat_kernel_for<2>(a);
        if (a.value_bytes == 4)
            return flat_kernel_for<4>(a);
    }
    return flat_kernel_for<WHOLE_VALUE>(a);
}

static void run_flat(Queue queue, const Flat &a, const ksweep_value *x, ksweep_value *y) {
    if (!a.panels) {
        launch(queue, flat_kernel(a), {(unsigned)a.span_count / FLAT_WARPS, FLAT_WARPS * WARP, 0},
               a, x, y);
        return;
    }
    const Grid grid = {(unsigned)a.span_count / PANEL_WARPS, PANEL_WARPS * WARP,
                       panel_shared_bytes(a.panel_width)};
    launch(queue, flat_kernel(a), grid, a, x, a.panel_sums ? a.panel_sums : y);
    if (!a.panel_sums)
        return;
    int shift = 0;
    while (shift < 4 && a.panels >> shift > 8)
        shift++;
    launch(queue, add_panels,
           {blocks_for((int64_t)a.rows.count << shift, WORK_BLOCK), WORK_BLOCK, 0}, a.panel_sums,
           a.rows.count, a.panels, shift, y);
}
