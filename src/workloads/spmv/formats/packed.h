/* For small matrices and irregular rows, where the chain of dependent loads sets the time.
 *
 * Every lane has the same few entries, all of one row, at an address that follows from its number
 * alone. So it loads its columns at once, and x next. A row takes as many neighbouring lanes as it
 * needs, within one block; a longer one takes whole blocks. */
#pragma once

#include "workloads/spmv/formats/sliced.h"

enum { PACKED_BLOCK = 256 };

/* A block that holds part of a long row. */
typedef struct {
    int32_t row, first, count; /* the row's parts are [first, first + count) */
} Part;

typedef struct {
    int32_t blocks, items; /* entries a lane */
    bool narrow;           /* columns are uint16 and not uint32; padding has all bits set */
    const void *columns;
    const ksweep_value *values; /* NULL where all are `value` */
    ksweep_value value;
    const int32_t
        *ends; /* by lane: the row that ends there, -2 - p where part p does, or else -1 */
    const Part *parts;
    ksweep_value *part_sums;
    unsigned *parts_done; /* by a row's first part */
} Packed;

static inline int64_t packed_lanes(const ksweep_spmv *problem, int32_t row, int32_t items) {
    int64_t lanes = row_length(problem, row) ? (row_length(problem, row) - 1) / items + 1 : 1;
    return lanes <= PACKED_BLOCK ? lanes : (lanes + PACKED_BLOCK - 1) / PACKED_BLOCK * PACKED_BLOCK;
}

/* Neighbouring lanes get neighbouring entries, whose elements of x often share a cache line. */
static inline void packed_fill_row(const ksweep_spmv *problem, int32_t row, int64_t first_lane,
                                   const Packed *packed) {
    int64_t lanes = packed_lanes(problem, row, packed->items), lane = 0, item = 0;
    for (int32_t i = problem->host.row_start[row]; i < problem->host.row_start[row + 1]; i++) {
        int64_t at = (first_lane + lane) * packed->items + item;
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

/* Of the rows that are not `taken`, as format_sliced marks them. The result is uploaded. */
static inline Packed format_packed(ksweep_context *context, const ksweep_spmv *problem,
                                   const Dictionary *dictionary, const bool *taken, int32_t items) {
    int64_t *places = FORMAT_ARRAY(context, int64_t, problem->rows), used = 0;
    int32_t part_count = 0;
    for (int32_t row = 0; row < problem->rows; row++) {
        int64_t lanes = taken[row / SLICE_ROWS] ? 0 : packed_lanes(problem, row, items);
        used += used % PACKED_BLOCK + lanes > PACKED_BLOCK ? -used & (PACKED_BLOCK - 1) : 0;
        places[row] = used;
        used += lanes;
        part_count += lanes > PACKED_BLOCK ? (int32_t)(lanes / PACKED_BLOCK) : 0;
    }
    used += -used & (PACKED_BLOCK - 1);
    bool narrow = problem->cols <= NARROW_PADDING;
    size_t slots = used * items,
           column_bytes = slots * (narrow ? sizeof(uint16_t) : sizeof(uint32_t));
    int32_t *ends =
        (int32_t *)memset(FORMAT_ARRAY(context, int32_t, used), 0xff, used * sizeof *ends);
    Part *parts = FORMAT_ARRAY(context, Part, part_count);
    Packed packed = {(int32_t)(used / PACKED_BLOCK),
                     items,
                     narrow,
                     memset(ksweep_scratch(context, column_bytes), 0xff, column_bytes),
                     dictionary->count == 1 ? NULL : FORMAT_ARRAY(context, ksweep_value, slots),
                     dictionary->values[0],
                     NULL,
                     NULL,
                     NULL,
                     NULL};
#pragma omp parallel for schedule(dynamic, 1024) if (slots > FORMATS_PARALLEL_FROM)
    for (int32_t row = 0; row < problem->rows; row++)
        if (!taken[row / SLICE_ROWS])
            packed_fill_row(problem, row, places[row], &packed);
    for (int32_t row = 0, part = 0; row < problem->rows; row++) {
        int64_t lanes = taken[row / SLICE_ROWS] ? 0 : packed_lanes(problem, row, items);
        Part whole = {row, part, lanes > PACKED_BLOCK ? (int32_t)(lanes / PACKED_BLOCK) : 0};
        if (lanes)
            ends[places[row] + lanes - 1] = row;
        for (int64_t block = 1; block <= whole.count; block++, part++) {
            ends[places[row] + block * PACKED_BLOCK - 1] = -2 - part;
            parts[part] = whole;
        }
    }
    packed.columns = format_upload(context, packed.columns, column_bytes);
    packed.values = packed.values ? (ksweep_value *)format_upload(context, packed.values,
                                                                  slots * sizeof(ksweep_value))
                                  : NULL;
    packed.ends = (int32_t *)format_upload(context, ends, used * sizeof *ends);
    if (part_count) {
        packed.parts = (Part *)format_upload(context, parts, part_count * sizeof *parts);
        packed.part_sums = (ksweep_value *)ksweep_alloc(context, part_count * sizeof(ksweep_value));
        packed.parts_done = (unsigned *)ksweep_alloc(context, part_count * sizeof(unsigned));
    }
    return packed;
}
