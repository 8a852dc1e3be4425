/* The plain way: threads share the rows, and add each entry's row of X to some columns' sums. */
#include "device/isa.h"
#include "ops/cpu/values.h"
#include "workloads/spmv/formats/common.h"

#include <ksweep/spmm.h>

enum { COLUMNS = 256 };

FOR_EACH_PROCESSOR static void multiply_row(const ksweep_spmm *p, size_t row, size_t first,
                                            size_t count) {
    ksweep_sum sums[COLUMNS];
    memset(sums, 0, count * sizeof *sums);
    for (int32_t i = p->a.row_start[row]; i < p->a.row_start[row + 1]; i++) {
        const ksweep_sum value = value_at(p->a.values, i);
        const size_t start = (size_t)p->a.columns[i] * p->width + first;
        for (size_t k = 0; k < count; k++)
            sums[k] += value * value_at(p->x, start + k);
    }
    for (size_t k = 0; k < count; k++)
        set_value(p->y, row * p->width + first + k, sums[k]);
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmm *problem) {
    context->memory_bytes = format_csr_bytes(problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmm *problem) {
    const size_t width = problem->width;
#pragma omp parallel for schedule(dynamic, problem->rows / context->threads / 16 + 1)
    for (int32_t row = 0; row < problem->rows; row++)
        for (size_t first = 0; first < width; first += COLUMNS)
            multiply_row(problem, row, first, width - first < COLUMNS ? width - first : COLUMNS);
}
