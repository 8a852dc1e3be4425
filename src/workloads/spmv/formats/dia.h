/* Each diagonal that has an entry is stored whole, so no column needs an index. */
#pragma once

#include "workloads/spmv/formats/common.h"

/* values[d * stride + row] belongs to column row + offsets[d], and is 0 where there is no entry. */
typedef struct {
    int32_t count, stride;
    const int32_t *offsets;
    const ksweep_value *values;
} Dia;

/* Uploaded, and kept as the kernel's state. */
static inline void format_dia(ksweep_context *context, const ksweep_spmv *problem) {
    const ksweep_csr *a = &problem->host;
    int32_t rows = problem->rows, count = 0, stride = (rows + 31) / 32 * 32;
    int32_t *number =
        FORMAT_ARRAY(context, int32_t, (size_t)rows + problem->cols) + rows; /* by offset */
    for (int32_t row = 0; row < rows; row++)
        for (int32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++) {
            count += !number[a->columns[i] - row];
            number[a->columns[i] - row] = 1;
        }
    format_check_fill(context, problem, (int64_t)count * rows);
    int32_t *offsets = FORMAT_ARRAY(context, int32_t, count);
    for (int32_t offset = -rows, d = 0; offset < problem->cols; offset++)
        if (number[offset]) {
            offsets[d] = offset;
            number[offset] = d++;
        }
    size_t slots = (size_t)count * stride;
    ksweep_value *values = FORMAT_ARRAY(context, ksweep_value, slots);
#pragma omp parallel for if (slots > FORMATS_PARALLEL_FROM)
    for (int32_t row = 0; row < rows; row++)
        for (int32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++)
            values[(size_t)number[a->columns[i] - row] * stride + row] = a->values[i];
    Dia dia = {count, stride, (int32_t *)format_upload(context, offsets, count * sizeof *offsets),
               (ksweep_value *)format_upload(context, values, slots * sizeof *values)};
    *(Dia *)ksweep_state(context, sizeof dia) = dia;
    ksweep_note(context, "%d diagonals", count);
}
