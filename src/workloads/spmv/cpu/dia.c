/* DIA, plainly threaded: a strip of rows at a time, so that its sums stay in cache across the
 * diagonals, each of which is a product of two runs of memory. */
#include "workloads/spmv/formats/dia.h"

enum { STRIP = 256 };

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    format_dia(context, problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const Dia *a = context->state;
    ksweep_value *restrict y = problem->y;
#pragma omp parallel for
    for (int64_t first = 0; first < problem->rows; first += STRIP) {
        int64_t end = first + STRIP < problem->rows ? first + STRIP : problem->rows;
        for (int64_t row = first; row < end; row++)
            y[row] = 0;
        for (int32_t d = 0; d < a->count; d++) {
            int64_t offset = a->offsets[d],
                    last = problem->cols - offset < end ? problem->cols - offset : end;
            for (int64_t row = first > -offset ? first : -offset; row < last; row++)
                y[row] += a->values[(size_t)d * a->stride + row] * problem->x[row + offset];
        }
    }
}
