/* Makes the layout of sliced.cuh, with a warp for each slice and a lane for each row.
 *
 * Slices are measured and encoded on their own. A hash table then finds the pieces, of columns or
 * of codes, that are alike, and one of each is kept. Last, slices that are wholly alike join as
 * twins. */
#pragma once

#include "ops/spmv/cuda/sliced.cuh"
#include "ops/spmv/cuda/survey.cuh"

enum { WIDEST_SLICE = 256, UNIT_WORDS = sizeof(Unit) / sizeof(uint32_t) };

/* A lane's way through its row. */
struct SliceWalk {
    int32_t row, next, end;

    __device__ SliceWalk(const Csr &a, int64_t slice)
        : row((int32_t)(slice * WARP + threadIdx.x % WARP)), next(a.row_start[min(row, a.rows)]),
          end(a.row_start[min(row + 1, a.rows)]) {}

    /* From the diagonal. */
    __device__ int32_t distance(const Csr &a, int32_t ahead) const {
        return next + ahead < end ? a.columns[next + ahead] - row : INT32_MAX;
    }
};

struct Step {
    int32_t entry;   /* this lane's, or -1 */
    int32_t least;   /* of the lanes' distances */
    uint32_t offset; /* of this lane's from that */
};

/* Takes the next entry of each row. With `aligned`, a row that has fewer left than another sits out
 * a step that is for a neighbour it lacks; so the rows of a stencil with boundaries and holes keep
 * to the same diagonals and values. Returns false at the end. */
static __device__ bool take_step(const Csr &a, bool aligned, SliceWalk *walk, Step *step) {
    const int32_t own_left = walk->end - walk->next, left = most_of_lanes(own_left);
    if (!left)
        return false;
    const int leader = __ffs((int)__ballot_sync(~0U, own_left == left)) - 1;
    const int32_t own = walk->distance(a, 0);
    const int64_t to_this = (int64_t)own - __shfl_sync(~0U, own, leader);
    const int64_t to_next = (int64_t)own - __shfl_sync(~0U, walk->distance(a, 1), leader);
    step->least = -most_of_lanes(-own);
    step->offset = (uint32_t)own - (uint32_t)step->least;
    const bool early = max(to_this, -to_this) <= max(to_next, -to_next);
    const bool fits = step->offset < UINT8_MAX && (early || own_left == left);
    step->entry = own_left && (fits || !aligned) ? walk->next++ : -1;
    return true;
}

/* Counts the steps, up to one past `limit`. */
static __device__ Slice measure_slice(const Csr &a, int64_t number, bool aligned, int32_t limit) {
    Slice slice = {0, 0, (int32_t)number * WARP, 0, (uint16_t)(aligned ? 1 : 2), {}};
    SliceWalk walk(a, number);
    for (Step step; slice.width <= limit && take_step(a, aligned, &walk, &step); slice.width++)
        if (__ballot_sync(~0U, step.entry >= 0 && step.offset >= UINT16_MAX))
            slice.offset_bytes = 4;
    return slice;
}

/* Sets the row to -1 where the slice is too wide, or has over `fill` places for each entry, beyond
 * `free_steps`. */
static __device__ Slice survey_slice(const Csr &a, int64_t number, bool coded, float fill,
                                     int32_t free_steps) {
    const SliceWalk walk(a, number);
    const int32_t width = most_of_lanes(walk.end - walk.next);
    const uint32_t entries = total_of_lanes(walk.end - walk.next);
    if (width > WIDEST_SLICE || (float)((width - free_steps) * WARP) > fill * (float)entries)
        return {0, 0, -1, 0, 0, {}};
    const int32_t limit = coded ? width + width / 3 : width;
    const Slice slice = measure_slice(a, number, true, limit);
    return slice.width <= limit ? slice : measure_slice(a, number, false, width);
}

static __global__ void count_aligned(Csr a, bool coded, uint32_t *aligned) {
    const int64_t number = (2 * (work_item() / WARP) + 1) * (a.rows / WARP) / (2 * SAMPLES);
    const Slice slice = survey_slice(a, number, coded, coded ? 1.5F : 1.15F, 0);
    if (threadIdx.x % WARP == 0 && slice.offset_bytes == 1)
        atomicAdd(aligned, 1U);
}

/* The share of a sample of slices that lie along diagonals, as on a structured grid. */
static double aligned_share(Workshop &shop, const Csr &a, const Survey &survey) {
    uint32_t *aligned = shop.borrow<uint32_t>(1);
    shop.for_each(SAMPLES * WARP, count_aligned, a, has_byte_codes(survey.book), aligned);
    return (double)shop.fetch(aligned) / SAMPLES;
}

/* Slices before anything is shared. Slice s has piece 2s for its columns, and 2s + 1 for its codes.
 */
struct Draft {
    int32_t count;
    bool coded;
    Slice *slices;
    uint32_t *piece_starts, *value_starts; /* in units; by slice, in rows of 32 values */
    Unit *units;
    ksweep_value *values;
};

static __global__ void survey_slices(Csr a, Draft draft, uint32_t *left_out) {
    enum { FILL = 3, FREE_STEPS = 8 };
    const int64_t number = work_item() / WARP;
    if (number >= draft.count)
        return;
    const Slice slice = survey_slice(a, number, draft.coded, FILL, FREE_STEPS);
    if (work_item() < a.rows)
        left_out[work_item()] = slice.row < 0;
    if (threadIdx.x % WARP)
        return;
    const uint32_t quads = blocks_for(slice.width, QUAD);
    draft.slices[number] = slice;
    draft.piece_starts[2 * number] = (quads + 1) / 2 + 4 * slice.offset_bytes * quads;
    draft.piece_starts[2 * number + 1] = draft.coded ? 4 * quads : 0;
    draft.value_starts[number] = draft.coded ? 0 : slice.width;
}

static __device__ void store_offset(void *offsets, int bytes, int at, uint32_t offset) {
    if (bytes == 1)
        ((uint8_t *)offsets)[at] = (uint8_t)offset;
    else if (bytes == 2)
        ((uint16_t *)offsets)[at] = (uint16_t)offset;
    else
        ((uint32_t *)offsets)[at] = offset;
}

static __global__ void encode_slices(Csr a, Codebook book, Draft draft) {
    const int64_t number = work_item() / WARP;
    if (number >= draft.count)
        return;
    const Slice slice = draft.slices[number];
    const int lane = (int)threadIdx.x % WARP, quads = (int)blocks_for(slice.width, QUAD);
    Unit *bases = draft.units + draft.piece_starts[2 * number], *offsets = bases + (quads + 1) / 2;
    uint8_t *codes = (uint8_t *)(draft.units + draft.piece_starts[2 * number + 1]);
    SliceWalk walk(a, number);
    for (int k = 0; k < quads * QUAD; k++) {
        const int at = (k / QUAD * WARP + lane) * QUAD + k % QUAD;
        Step step = {-1, 0, 0};
        const bool real = take_step(a, slice.offset_bytes == 1, &walk, &step);
        store_offset(offsets, slice.offset_bytes, at, step.entry < 0 ? ~0U : step.offset);
        if (!real)
            continue;
        if (lane == 0)
            ((int32_t *)bases)[k] = step.least;
        /* Padding has a neighbour's code, so that more slices are alike. */
        const int32_t like = max(most_of_lanes(step.entry), 0);
        if (draft.coded)
            codes[at] = (uint8_t)book.code_of(a, step.entry < 0 ? like : step.entry);
        else if (step.entry >= 0)
            draft.values[((size_t)draft.value_starts[number] + k) * WARP + lane] =
                a.values[step.entry];
    }
}

struct Words {
    const uint32_t *at;
    uint32_t count;
};

static __device__ Words words_of(const Draft &draft, int64_t piece) {
    const uint32_t start = draft.piece_starts[piece];
    return {(const uint32_t *)(draft.units + start),
            (draft.piece_starts[piece + 1] - start) * UNIT_WORDS};
}

static __device__ bool same_words(Words a, Words b) {
    bool differ = a.count != b.count;
    for (uint32_t i = threadIdx.x % WARP; i < a.count && !differ; i += WARP)
        differ = a.at[i] != b.at[i];
    return !__ballot_sync(~0U, differ);
}

struct Sharing {
    uint32_t slots, *table; /* pieces plus 1 */
    uint32_t *originals;    /* by piece: the one like it that is kept */
    uint32_t *starts;       /* by piece: where it is kept */
};

/* A warp for each piece. */
static __global__ void find_originals(Draft draft, Sharing sharing) {
    const uint32_t piece = (uint32_t)(work_item() / WARP), lane = threadIdx.x % WARP;
    if (piece >= 2U * draft.count)
        return;
    const Words own = words_of(draft, piece);
    uint32_t hash = 0, original = piece;
    for (uint32_t i = lane; i < own.count; i += WARP)
        hash += mixed(own.at[i] + mixed(i));
    for (uint32_t slot = mixed(total_of_lanes(hash)); own.count; slot++) {
        uint32_t *place = &sharing.table[slot % sharing.slots], held = 0;
        if (lane == 0 && !(held = *(volatile uint32_t *)place))
            held = atomicCAS(place, 0U, piece + 1);
        held = __shfl_sync(~0U, held, 0);
        original = held ? held - 1 : piece;
        if (!held || same_words(own, words_of(draft, original)))
            break;
    }
    if (lane == 0) {
        sharing.originals[piece] = original;
        sharing.starts[piece] = original == piece ? own.count / UNIT_WORDS : 0;
    }
}

static __global__ void keep_originals(Draft draft, Sharing sharing, Unit *units) {
    const int64_t piece = work_item() / WARP;
    if (piece >= 2L * draft.count)
        return;
    const uint32_t original = sharing.originals[piece], start = sharing.starts[original];
    const Words own = words_of(draft, piece);
    for (uint32_t i = threadIdx.x % WARP; original == piece && i < own.count; i += WARP)
        ((uint32_t *)(units + start))[i] = own.at[i];
    Slice *slice = &draft.slices[piece / 2];
    if (threadIdx.x % WARP == 0 && piece % 2 == 0)
        slice->columns_at = start;
    else if (threadIdx.x % WARP == 0)
        slice->values_at = draft.coded ? start : draft.value_starts[piece / 2];
}

static const Unit *share_pieces(Workshop &shop, const Draft &draft) {
    const int64_t pieces = 2L * draft.count;
    const Sharing sharing = {(uint32_t)(2 * pieces), shop.borrow<uint32_t>(2 * pieces),
                             shop.borrow<uint32_t>(pieces), shop.borrow<uint32_t>(pieces + 1)};
    shop.for_each(pieces * WARP, find_originals, draft, sharing);
    Unit *units = shop.keep<Unit>(total_of_sizes(shop, sharing.starts, pieces));
    shop.for_each(pieces * WARP, keep_originals, draft, sharing, units);
    return units;
}

enum { TWIN_RANGE = 1024 };

/* Joins a block's like slices in fours, so that a warp decodes once for all, and marks those that
 * stay. With `joins` false, all stay that were not left out. */
static __global__ void __launch_bounds__(TWIN_RANGE)
    find_twins(Draft draft, bool joins, uint32_t *stays) {
    __shared__ uint4 keys[TWIN_RANGE];
    const int64_t first = (int64_t)blockIdx.x * TWIN_RANGE, number = first + threadIdx.x;
    const bool real = number < draft.count && draft.slices[number].row >= 0;
    Slice *slice = &draft.slices[real ? number : 0];
    const uint4 key = {slice->columns_at, slice->values_at,
                       real ? slice->width * 8U + slice->offset_bytes : 0, 0};
    keys[threadIdx.x] = key;
    __syncthreads();
    if (!real)
        return;
    int earlier = 0, later = 0;
    for (unsigned other = 0; joins && other < TWIN_RANGE; other++) {
        const uint4 theirs = keys[other];
        if (theirs.x != key.x || theirs.y != key.y || theirs.z != key.z)
            continue;
        earlier += other < threadIdx.x;
        if (other > threadIdx.x && later++ < TWINS)
            slice->twins[later - 1] = (int32_t)(first + other) * WARP;
    }
    const int place = earlier % (TWINS + 1);
    const bool joined = place + later >= TWINS;
    if (!joined)
        slice->twins[0] = 0;
    stays[number] = !joined || place == 0;
}

static __global__ void keep_slices(Draft draft, const uint32_t *starts, Slice *slices) {
    const int64_t number = work_item();
    if (number < draft.count && starts[number + 1] > starts[number])
        slices[starts[number]] = draft.slices[number];
}

static void list_slices(Workshop &shop, const Draft &draft, Sliced *sliced) {
    const Grid grid = {blocks_for(draft.count, TWIN_RANGE), TWIN_RANGE, 0};
    uint32_t *starts = nullptr;
    /* Twins need many registers, which leaves fewer warps for the slices that have none. */
    for (sliced->twinned = draft.coded;; sliced->twinned = false) {
        starts = shop.borrow<uint32_t>(draft.count + 1);
        shop.run(find_twins, grid, draft, sliced->twinned, starts);
        sliced->count = (int32_t)total_of_sizes(shop, starts, draft.count);
        if (!sliced->twinned || 2 * sliced->count < draft.count)
            break;
    }
    Slice *slices = shop.keep<Slice>(sliced->count);
    shop.for_each(draft.count, keep_slices, draft, starts, slices);
    sliced->slices = slices;
}

/* Lists the rows of the slices that do not suit it in `left_out`. */
static Sliced make_sliced(Workshop &shop, const Csr &a, const Survey &survey, Rows *left_out) {
    Draft draft = {};
    draft.count = (int32_t)blocks_for(a.rows, WARP);
    draft.coded = has_byte_codes(survey.book);
    draft.slices = shop.borrow<Slice>(draft.count);
    draft.piece_starts = shop.borrow<uint32_t>(2 * draft.count + 1);
    draft.value_starts = shop.borrow<uint32_t>(draft.count + 1);
    uint32_t *marks = shop.borrow<uint32_t>(a.rows + 1);
    shop.for_each((int64_t)draft.count * WARP, survey_slices, a, draft, marks);
    *left_out = marked_rows(shop, marks, a.rows);
    draft.units = shop.borrow<Unit>(total_of_sizes(shop, draft.piece_starts, 2L * draft.count));
    const size_t value_rows = total_of_sizes(shop, draft.value_starts, draft.count);
    draft.values = shop.keep<ksweep_value>(value_rows * WARP);
    shop.for_each((int64_t)draft.count * WARP, encode_slices, a, survey.book, draft);

    Sliced sliced = {nullptr, share_pieces(shop, draft), draft.values, 0, a.rows, draft.coded,
                     false};
    if (draft.coded)
        sliced.values = keep_distinct_values(shop, survey.book);
    list_slices(shop, draft, &sliced);
    return sliced;
}
