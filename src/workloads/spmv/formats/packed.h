/* For small matrices and irregular rows, where the chain of dependent loads sets the time.
 *
 * Every lane has the same few entries, all of one row, at an address that follows from its number
 * alone. So it loads its columns at once, and x next. A row takes as many neighbouring lanes as it
 * needs, within one warp or block. A longer one is cut into parts, each a block with more entries
 * a lane, which come first. */
#pragma once

#include "workloads/spmv/formats/dictionary.h"

enum { PACKED_BLOCK = 256, PACKED_WARP = 32, PART_ITEMS = 8, PART = PACKED_BLOCK * PART_ITEMS };

typedef struct __attribute__((aligned(16))) {
    int32_t row, first, count; /* the row's parts are [first, first + count) */
} Part;

/* What most blocks need comes first, where it shares a cache line with the kernel's vectors. */
typedef struct {
    const void *columns;
    const ksweep_value *values; /* NULL where all are `value` */
    const int32_t *ends;        /* by lane: the row that ends there, or -1 */
    int32_t part_count;
    uint16_t reach;        /* the most lanes that a row has */
    bool narrow;           /* columns are uint16 and not uint32; padding has all bits set */
    bool straddles;        /* a row may cross from one warp to the next */
    int32_t blocks, items; /* entries a lane */
    ksweep_value value;
    const Part *parts;
    ksweep_value *part_sums;
} Packed;

static inline int32_t packed_lanes(const ksweep_spmv *problem, int32_t row, int32_t items) {
    return row_length(problem, row) ? (row_length(problem, row) - 1) / items + 1 : 1;
}

/* Neighbouring lanes get neighbouring entries, whose elements of x often share a cache line. */
static inline void packed_fill(const ksweep_spmv *problem, const Packed *packed, int32_t first,
                               int32_t end, int64_t slot, int64_t lanes, int64_t items) {
    for (int64_t i = first, lane = 0, item = 0; i < end; i++) {
        int64_t at = slot + lane * items + item;
        if (packed->narrow)
            ((uint16_t *)packed->columns)[at] = (uint16_t)problem->host.columns[i];
        else
            ((int32_t *)packed->columns)[at] = problem->host.columns[i];
        if (packed->values)
            ((ksweep_value *)packed->values)[at] = problem->host.values[i];
        item += ++lane == lanes;
        lane = lane == lanes ? 0 : lane;
    }
}

/* The lanes within which rows stay. Warps that need not wait for each other are quicker, and worth
 * some padding and some parts in a small matrix. */
static inline int32_t packed_group(const ksweep_spmv *problem, const bool *taken, int32_t items) {
    enum { SMALL = 3 << 20, FEW_ROWS = 128 };
    int64_t long_rows = 0, lanes = 0, padding = 0;
    for (int32_t row = 0; row < problem->rows; row++) {
        int32_t own = taken[row] ? 0 : packed_lanes(problem, row, items);
        long_rows += own > PACKED_WARP;
        lanes += own;
        padding += own > PACKED_WARP ? 0 : own * (own - 1) / 2;
    }
    double wasted = (double)padding / PACKED_WARP / (double)lanes;
    return long_rows <= FEW_ROWS && wasted < (problem->nnz < SMALL ? 0.3 : 0.05) ? PACKED_WARP
                                                                                 : PACKED_BLOCK;
}

/* Gives each row its first lane, or for a long one -1 less its first part. */
static inline void packed_place(const ksweep_spmv *problem, const bool *taken, int64_t group,
                                int64_t *places, Packed *packed) {
    int64_t used = 0;
    for (int32_t row = 0; row < problem->rows; row++) {
        int32_t lanes = taken[row] ? 0 : packed_lanes(problem, row, packed->items);
        if (lanes > group) {
            places[row] = -1 - packed->part_count;
            packed->part_count += (row_length(problem, row) - 1) / PART + 1;
            continue;
        }
        used += used % group + lanes > group ? -used & (group - 1) : 0;
        places[row] = used;
        used += lanes;
        packed->reach = lanes > packed->reach ? (uint16_t)lanes : packed->reach;
    }
    packed->straddles = group > PACKED_WARP;
    packed->blocks = packed->part_count + (int32_t)((used + PACKED_BLOCK - 1) / PACKED_BLOCK);
}

/* Of the rows that are not `taken`. The result is uploaded. */
static inline Packed format_packed(ksweep_context *context, const ksweep_spmv *problem,
                                   const Dictionary *dictionary, const bool *taken, int32_t items) {
    Packed packed = {
        NULL, NULL, NULL, 0, 0, problem->cols <= UINT16_MAX, false, 0, items, dictionary->values[0],
        NULL, NULL};
    int64_t *places = FORMAT_ARRAY(context, int64_t, problem->rows);
    packed_place(problem, taken, packed_group(problem, taken, items), places, &packed);
    int64_t lanes = (int64_t)(packed.blocks - packed.part_count) * PACKED_BLOCK,
            in_parts = (int64_t)packed.part_count * PART, slots = in_parts + lanes * items;
    size_t column_bytes = slots * (packed.narrow ? sizeof(uint16_t) : sizeof(uint32_t));
    int32_t *ends =
        (int32_t *)memset(FORMAT_ARRAY(context, int32_t, lanes), 0xff, lanes * sizeof *ends);
    Part *parts = FORMAT_ARRAY(context, Part, packed.part_count);
    packed.columns = memset(ksweep_scratch(context, column_bytes), 0xff, column_bytes);
    packed.values = dictionary->count == 1 ? NULL : FORMAT_ARRAY(context, ksweep_value, slots);
#pragma omp parallel for schedule(dynamic, 1024) if (slots > FORMATS_PARALLEL_FROM)
    for (int32_t row = 0; row < problem->rows; row++) {
        int32_t first = problem->host.row_start[row], end = problem->host.row_start[row + 1],
                own = packed_lanes(problem, row, items);
        if (!taken[row] && places[row] >= 0) {
            packed_fill(problem, &packed, first, end, in_parts + places[row] * items, own, items);
            ends[places[row] + own - 1] = row;
        }
        Part whole = {row, (int32_t)(-1 - places[row]), (end - first - 1) / PART + 1};
        for (int64_t p = whole.first; places[row] < 0 && p < whole.first + whole.count; p++) {
            int32_t count = end - first < PART ? end - first : (int32_t)PART;
            packed_fill(problem, &packed, first, first + count, p * PART, PACKED_BLOCK, PART_ITEMS);
            first += count;
            parts[p] = whole;
        }
    }
    packed.columns = format_upload(context, packed.columns, column_bytes);
    FORMAT_UPLOAD(context, packed.values, slots);
    packed.ends = (int32_t *)format_upload(context, ends, lanes * sizeof *ends);
    if (packed.part_count) {
        packed.parts = (Part *)format_upload(context, parts, packed.part_count * sizeof *parts);
        packed.part_sums =
            (ksweep_value *)ksweep_alloc(context, packed.part_count * sizeof(ksweep_value));
    }
    return packed;
}
