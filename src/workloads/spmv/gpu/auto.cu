/* Our fastest SpMV: it looks at the matrix, and gives each part of it the layout that suits it.
 *
 * The regular rows of a large matrix are sliced (formats/sliced.h), and all others packed
 * (formats/packed.h). One launch does both, and writes each element of y once. Padding never reads
 * x, so an infinity there reaches only the rows that use it. */
#include "workloads/spmv/formats/packed.h"
#include "workloads/spmv/gpu/lanes.cuh"

enum { BLOCK = PACKED_BLOCK, WARPS = BLOCK / WARP };

/* Blocks on a multiprocessor at once, which limits their registers. Turing holds only four. */
#if __CUDA_ARCH__ == 750
enum { RESIDENT = 4 };
#else
enum { RESIDENT = sizeof(ksweep_value) > 8 ? 4 : 6 };
#endif

/* About as many slices as a large GPU works on at once. */
enum { SLICES_AHEAD = 8192 };

struct Plan {
    Packed packed;
    Sliced sliced;
};

/* Elements that one instruction loads. */
template <typename Element, int COUNT>
struct alignas(sizeof(Element) * COUNT < 16 ? sizeof(Element) * COUNT : 16) Several {
    Element at[COUNT];
};

/* For a slice, and as many of its twins as make MEMBERS. */
template <bool WIDE, bool CODED, int MEMBERS>
static __device__ void multiply_slices(const Sliced &a, const Slice &slice,
                                       const ksweep_value *__restrict__ x,
                                       ksweep_value *__restrict__ y) {
    const int lane = (int)threadIdx.x % WARP, quads = (slice.width + QUAD - 1) / QUAD;
    const auto *words = (const Several<int32_t, QUAD> *)(a.units + slice.columns_at);
    const auto *offsets =
        (const Several<uint16_t, QUAD> *)(a.units + slice.columns_at + (quads + 1) / 2) + lane;
    const auto *codes = (const Several<uint8_t, QUAD> *)(a.units + slice.values_at) + lane;
    const ksweep_value *values = a.values + (size_t)slice.values_at * WARP + lane;
    const int32_t rows[] = {slice.row, slice.twins[0], slice.twins[1], slice.twins[2]};
    ksweep_value sums[MEMBERS] = {};
#pragma unroll(MEMBERS == 1 ? 2 : 1)
    for (int q = 0; q < quads; q++) {
        Several<int32_t, QUAD> word = words[WIDE ? q * WARP + lane : q];
        Several<uint16_t, QUAD> offset = WIDE ? Several<uint16_t, QUAD>{} : offsets[q * WARP];
        Several<uint8_t, QUAD> code = CODED ? codes[q * WARP] : Several<uint8_t, QUAD>{};
        ksweep_value factors[QUAD];
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            factors[k] = CODED                        ? a.values[code.at[k]]
                         : q * QUAD + k < slice.width ? load_once(&values[(q * QUAD + k) * WARP])
                                                      : ksweep_value(0);
#pragma unroll
        for (int k = 0; k < QUAD; k++) {
            bool padding = WIDE ? word.at[k] == WIDE_PADDING : offset.at[k] == NARROW_PADDING;
            int32_t distance = word.at[k] + (WIDE ? lane : offset.at[k]);
#pragma unroll
            for (int m = 0; m < MEMBERS; m++)
                sums[m] += factors[k] * (padding ? ksweep_value(0) : x[rows[m] + distance]);
        }
    }
#pragma unroll
    for (int m = 0; m < MEMBERS; m++)
        y[rows[m] + lane] = sums[m];
}

template <bool CODED>
static __device__ void multiply_sliced(const Sliced &a, int32_t s,
                                       const ksweep_value *__restrict__ x,
                                       ksweep_value *__restrict__ y) {
    const Slice slice = a.slices[s];
    /* With so few bytes of matrix, a warp mostly waits; so it fetches what a later one starts with.
     */
    if (s + SLICES_AHEAD < a.count)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(&a.slices[s + SLICES_AHEAD]));
    if (CODED && slice.twins[0])
        (slice.wide ? multiply_slices<true, CODED, TWINS + 1>(a, slice, x, y)
                    : multiply_slices<false, CODED, TWINS + 1>(a, slice, x, y));
    else
        (slice.wide ? multiply_slices<true, CODED, 1>(a, slice, x, y)
                    : multiply_slices<false, CODED, 1>(a, slice, x, y));
}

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
            columns.at[k] = narrow.at[k] == NARROW_PADDING ? -1 : narrow.at[k];
    } else
        columns = ((const Several<int32_t, ITEMS> *)a.columns)[lane];
    ksweep_value sum = 0;
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        sum += (a.values ? values.at[k] : a.value) *
               (columns.at[k] >= 0 ? x[columns.at[k]] : ksweep_value(0));
    return sum;
}

/* The block's lanes sum their rows by a segmented scan: within each warp, and then across them. */
template <int ITEMS>
static __device__ void multiply_packed(const Packed &a, const ksweep_value *__restrict__ x,
                                       ksweep_value *__restrict__ y) {
    __shared__ __align__(16) char storage[WARPS * sizeof(ksweep_value)];
    __shared__ bool has_end[WARPS];
    ksweep_value *unfinished = (ksweep_value *)storage;
    const int lane = (int)threadIdx.x % WARP, warp = (int)threadIdx.x / WARP;
    const size_t own = (size_t)blockIdx.x * BLOCK + threadIdx.x;
    const int32_t end = a.ends[own];
    ksweep_value sum = sum_lane<ITEMS>(a, own, x);

    const unsigned ends = __ballot_sync(~0U, end != -1), earlier = ends & ((1U << lane) - 1);
    const int before = lane - (WARP - __clz((int)earlier)); /* lanes of its row in this warp */
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
        ksweep_value below = from_lane_below(sum, distance);
        sum += before >= distance ? below : ksweep_value(0);
    }
    if (lane == WARP - 1) {
        unfinished[warp] = end == -1 ? sum : ksweep_value(0);
        has_end[warp] = ends != 0;
    }
    __syncthreads();
    for (int other = warp - 1; end != -1 && !earlier && other >= 0;
         other = has_end[other] ? -1 : other - 1)
        sum += unfinished[other];
    if (end >= 0)
        y[end] = sum;
    const int32_t part = -2 - __shfl_sync(~0U, end, WARP - 1);
    if (part >= 0) {
        const Part row = a.parts[part];
        finish_long_row(sum, WARP - 1, part - row.first, row.count, a.part_sums + row.first,
                        a.parts_done + row.first, &y[row.row]);
    }
}

template <int ITEMS, bool CODED>
static __global__ void __launch_bounds__(BLOCK, RESIDENT - (CODED && sizeof(ksweep_value) > 4))
    multiply(const __grid_constant__ Plan plan, const ksweep_value *__restrict__ x,
             ksweep_value *__restrict__ y) {
    int32_t block = (int32_t)blockIdx.x - plan.packed.blocks,
            slice = block * WARPS + (int32_t)threadIdx.x / WARP;
    if (block < 0)
        multiply_packed<ITEMS>(plan.packed, x, y);
    else if (ITEMS == QUAD && slice < plan.sliced.count)
        multiply_sliced<CODED>(plan.sliced, slice, x, y);
}

/* Few entries a lane spread a small matrix over the chip, unless a row would then need several
 * blocks. */
static long usual_items(const ksweep_spmv *problem) {
    int32_t longest = 0;
    for (int32_t row = 0; row < problem->rows; row++)
        longest = max(longest, row_length(problem, row));
    long items = problem->nnz < 50000                                         ? 1
                 : problem->nnz < 200000 || problem->nnz < 3L * problem->rows ? 2
                                                                              : 4;
    while (items < QUAD && longest > items * BLOCK)
        items *= 2;
    return items;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    /* A thread a row needs many rows to fill the chip. */
    bool slices =
        ksweep_tuning(context, "SLICES", problem->rows >= 100000 && problem->nnz >= 1000000);
    long items = slices ? (long)QUAD : ksweep_tuning(context, "ITEMS", usual_items(problem));
    if (items != 1 && items != 2 && items != QUAD)
        ksweep_fail(context, "ITEMS is %ld, and must be 1, 2 or 4", items);
    const Dictionary *dictionary = format_dictionary(context, problem);
    bool *taken = FORMAT_ARRAY(context, bool, problem->rows / SLICE_ROWS + 1);
    Plan *plan = (Plan *)ksweep_state(context, sizeof *plan);
    if (slices)
        plan->sliced = format_sliced(context, problem, dictionary, taken);
    if (plan->sliced.rows < problem->rows)
        plan->packed = format_packed(context, problem, dictionary, taken, (int32_t)items);
    plan->packed.items = (int32_t)items;
    ksweep_note(context, "%.0f%% of rows sliced%s, the rest packed %ld a lane; %.2g bytes an entry",
                100.0 * plan->sliced.rows / problem->rows,
                plan->sliced.count && plan->sliced.coded ? " with coded values" : "", items,
                (double)context->memory_bytes / max(problem->nnz, 1));
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const Plan *plan = (const Plan *)context->state;
    auto *kernel = plan->packed.items == 1   ? multiply<1, false>
                   : plan->packed.items == 2 ? multiply<2, false>
                   : plan->sliced.coded      ? multiply<QUAD, true>
                                             : multiply<QUAD, false>;
    kernel<<<plan->packed.blocks + blocks_for(plan->sliced.count, WARPS), BLOCK, 0,
             context->stream>>>(*plan, problem->x, problem->y);
}
