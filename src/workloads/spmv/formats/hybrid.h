/* Four classic formats are one: a sliced ELLPACK part with the start of each row, and a coordinate
 * part with the rest.
 *
 *   sell   slices of 32 rows, and no rest
 *   ell    a single slice, and no rest
 *   hyb    a single slice of the usual row length
 *   coo    a single slice of width 0 */
#pragma once

#include "workloads/spmv/formats/common.h"

#include <string.h>

/* Each slice of `height` rows is padded to its longest, and stored column by column, so that
 * neighbouring rows read neighbouring memory. Padding has the column -1 and the value 0. */
typedef struct {
    int32_t height, slices, slots;
    int32_t *slice_start, *columns;
    ksweep_value *values;
} Sell;

/* In the order of the rows. */
typedef struct {
    int32_t count;
    int32_t *rows, *columns;
    ksweep_value *values;
} Coo;

typedef struct {
    Sell start;
    Coo rest;
} Hybrid;

/* Of the first `widest` entries of each row. */
static inline Sell format_sell(ksweep_context *context, const ksweep_spmv *problem, int32_t height,
                               int32_t widest) {
    const ksweep_csr *a = &problem->host;
    Sell sell = {height, (problem->rows - 1) / height + 1, 0, NULL, NULL, NULL};
    sell.slice_start = FORMAT_ARRAY(context, int32_t, sell.slices + 1);
    int64_t slots = 0;
    for (int32_t slice = 0; slice < sell.slices; slice++) {
        int32_t width = 0;
        for (int32_t row = slice * height; row < (slice + 1) * height && row < problem->rows; row++)
            width = row_length(problem, row) > width ? row_length(problem, row) : width;
        slots += (int64_t)(width < widest ? width : widest) * height;
        sell.slice_start[slice + 1] = (int32_t)slots;
    }
    format_check_fill(context, problem, slots);
    sell.slots = (int32_t)slots;
    sell.columns = FORMAT_ARRAY(context, int32_t, slots);
    sell.values = FORMAT_ARRAY(context, ksweep_value, slots);
#pragma omp parallel for if (slots > FORMATS_PARALLEL_FROM)
    for (int32_t row = 0; row < sell.slices * height; row++) {
        int32_t i = row < problem->rows ? a->row_start[row] : 0,
                end = row < problem->rows ? a->row_start[row + 1] : 0;
        for (int64_t slot = sell.slice_start[row / height] + row % height;
             slot < sell.slice_start[row / height + 1]; slot += height, i++) {
            sell.columns[slot] = i < end ? a->columns[i] : -1;
            if (i < end)
                sell.values[slot] = a->values[i];
        }
    }
    return sell;
}

static inline Sell sell_upload(ksweep_context *context, Sell sell) {
    sell.slice_start =
        (int32_t *)format_upload(context, sell.slice_start, (sell.slices + 1) * sizeof(int32_t));
    sell.columns = (int32_t *)format_upload(context, sell.columns, sell.slots * sizeof(int32_t));
    sell.values =
        (ksweep_value *)format_upload(context, sell.values, sell.slots * sizeof(ksweep_value));
    return sell;
}

/* Of the entries after each row's first `skipped`: their rows, and if `whole`, all else too. */
static inline Coo format_coo(ksweep_context *context, const ksweep_spmv *problem, int32_t skipped,
                             bool whole) {
    int32_t *places = FORMAT_ARRAY(context, int32_t, problem->rows), count = 0;
    for (int32_t row = 0; row < problem->rows; row++) {
        places[row] = count;
        count += row_length(problem, row) > skipped ? row_length(problem, row) - skipped : 0;
    }
    Coo coo = {count, FORMAT_ARRAY(context, int32_t, count),
               FORMAT_ARRAY(context, int32_t, whole ? count : 0),
               FORMAT_ARRAY(context, ksweep_value, whole ? count : 0)};
#pragma omp parallel for if (count > FORMATS_PARALLEL_FROM)
    for (int32_t row = 0; row < problem->rows; row++)
        for (int32_t k = skipped, to = places[row]; k < row_length(problem, row); k++, to++) {
            coo.rows[to] = row;
            if (whole) {
                coo.columns[to] = problem->host.columns[problem->host.row_start[row] + k];
                coo.values[to] = problem->host.values[problem->host.row_start[row] + k];
            }
        }
    return coo;
}

/* CUSP's rule: the least width that leaves under a third of the rows, or under 4,096, longer. */
static inline int32_t usual_row_length(ksweep_context *context, const ksweep_spmv *problem) {
    int32_t most = (int32_t)(3 * (int64_t)problem->nnz / problem->rows) + 1, width = 0;
    int32_t *counts = FORMAT_ARRAY(context, int32_t, most + 1);
    for (int32_t row = 0; row < problem->rows; row++)
        counts[row_length(problem, row) < most ? row_length(problem, row) : most]++;
    for (int64_t longer = problem->rows - counts[0]; 3 * longer >= problem->rows && longer >= 4096;)
        longer -= counts[++width];
    return width;
}

/* The format that the kernel's name stands for, uploaded and kept as its state. */
static inline void format_hybrid(ksweep_context *context, const ksweep_spmv *problem) {
    int32_t height = strcmp(context->kernel, "sell") == 0 ? 32 : (problem->rows + 31) / 32 * 32;
    int32_t width = strcmp(context->kernel, "coo") == 0   ? 0
                    : strcmp(context->kernel, "hyb") == 0 ? usual_row_length(context, problem)
                                                          : INT32_MAX;
    Hybrid *hybrid = (Hybrid *)ksweep_state(context, sizeof *hybrid);
    hybrid->start = sell_upload(context, format_sell(context, problem, height, width));
    if (width == INT32_MAX)
        return;
    Coo rest = format_coo(context, problem, width, true);
    hybrid->rest.count = rest.count;
    hybrid->rest.rows = (int32_t *)format_upload(context, rest.rows, rest.count * sizeof(int32_t));
    hybrid->rest.columns =
        (int32_t *)format_upload(context, rest.columns, rest.count * sizeof(int32_t));
    hybrid->rest.values =
        (ksweep_value *)format_upload(context, rest.values, rest.count * sizeof(ksweep_value));
    if (strcmp(context->kernel, "hyb") == 0)
        ksweep_note(context, "width %d, and %d entries beyond it", width, rest.count);
}
