/* Conversions from CSR to other formats, on the host, for the kernels of any device. The arrays are
 * ksweep_scratch memory. */
#pragma once

#include <ksweep/spmv.h>

enum { FORMATS_PARALLEL_FROM = 1 << 16 };

/* Skips a format whose padding would make it pointless, before anything is allocated for it. */
static inline void format_check_fill(ksweep_context *context, const ksweep_spmv *problem,
                                     int64_t slots) {
    double fill = (double)slots / (problem->nnz ? problem->nnz : 1);
    if ((fill > 3 && slots > 1 << 16) || slots > INT32_MAX)
        ksweep_skip(context, "too padded: the format would hold %.1f times the entries", fill);
}

/* The row of each entry. */
static inline int32_t *format_coo_rows(ksweep_context *context, const ksweep_spmv *problem) {
    int32_t *rows = (int32_t *)ksweep_scratch(context, problem->nnz * sizeof *rows);
    const int32_t *row_start = problem->host.row_start;
#pragma omp parallel for if (problem->nnz > FORMATS_PARALLEL_FROM)
    for (int32_t row = 0; row < problem->rows; row++)
        for (int32_t i = row_start[row]; i < row_start[row + 1]; i++)
            rows[i] = row;
    return rows;
}

/* Sliced ELLPACK: each slice of `height` rows is padded to its longest row and stored column by
 * column. Padding has the column -1 and the value 0. */
typedef struct {
    int32_t height, slices, slots;
    int32_t *slice_start, *columns;
    ksweep_value *values;
} Sell;

static inline Sell format_sell(ksweep_context *context, const ksweep_spmv *problem,
                               int32_t height) {
    const ksweep_csr *a = &problem->host;
    Sell sell = {height, (problem->rows + height - 1) / height, 0, NULL, NULL, NULL};
    sell.slice_start = (int32_t *)ksweep_scratch(context, (sell.slices + 1) * sizeof(int32_t));
    int64_t slots = 0;
    for (int32_t slice = 0; slice < sell.slices; slice++) {
        int32_t width = 0;
        for (int32_t row = slice * height; row < (slice + 1) * height && row < problem->rows; row++)
            if (a->row_start[row + 1] - a->row_start[row] > width)
                width = a->row_start[row + 1] - a->row_start[row];
        slots += (int64_t)width * height;
        sell.slice_start[slice + 1] = (int32_t)slots;
    }
    format_check_fill(context, problem, slots);
    sell.slots = (int32_t)slots;
    sell.columns = (int32_t *)ksweep_scratch(context, slots * sizeof(int32_t));
    sell.values = (ksweep_value *)ksweep_scratch(context, slots * sizeof(ksweep_value));
#pragma omp parallel for if (slots > FORMATS_PARALLEL_FROM)
    for (int32_t row = 0; row < sell.slices * height; row++) {
        int32_t i = row < problem->rows ? a->row_start[row] : 0;
        int32_t end = row < problem->rows ? a->row_start[row + 1] : 0;
        for (int64_t slot = sell.slice_start[row / height] + row % height;
             slot < sell.slice_start[row / height + 1]; slot += height, i++) {
            sell.columns[slot] = i < end ? a->columns[i] : -1;
            if (i < end)
                sell.values[slot] = a->values[i];
        }
    }
    return sell;
}

static inline size_t format_csr_bytes(const ksweep_spmv *problem) {
    return (problem->rows + (size_t)1) * sizeof(int32_t) +
           problem->nnz * (sizeof(int32_t) + sizeof(ksweep_value));
}
