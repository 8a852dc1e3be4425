/* ell, sell, hyb and coo, plainly threaded. formats/hybrid.h describes them. */
#include "workloads/spmv/formats/hybrid.h"

#include <omp.h>

enum { STRIP = 32 };

/* A strip of rows at a time, so that each column of the slice is read in runs. */
static void multiply_start(const Sell *a, const ksweep_value *x, ksweep_value *y, int32_t rows) {
#pragma omp for
    for (int32_t first = 0; first < rows; first += STRIP) {
        ksweep_value sums[STRIP] = {0};
        const int32_t *start = &a->slice_start[first / a->height];
        for (int64_t slot = start[0] + first % a->height; slot < start[1]; slot += a->height)
            for (int i = 0; i < STRIP; i++)
                if (a->columns[slot + i] >= 0)
                    sums[i] += a->values[slot + i] * x[a->columns[slot + i]];
        for (int i = 0; i < STRIP && first + i < rows; i++)
            y[first + i] = sums[i];
    }
}

/* An equal share of the entries, moved on to where a row begins, so that no two threads share one.
 */
static int32_t share_start(const Coo *a, int thread) {
    int32_t i = (int32_t)((int64_t)a->count * thread / omp_get_num_threads());
    while (i > 0 && i < a->count && a->rows[i] == a->rows[i - 1])
        i++;
    return i;
}

static void add_rest(const Coo *a, const ksweep_value *x, ksweep_value *y) {
    int32_t end = share_start(a, omp_get_thread_num() + 1);
    for (int32_t i = share_start(a, omp_get_thread_num()); i < end; i++)
        y[a->rows[i]] += a->values[i] * x[a->columns[i]];
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    format_hybrid(context, problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const Hybrid *a = context->state;
#pragma omp parallel
    {
        multiply_start(&a->start, problem->x, problem->y, problem->rows);
        add_rest(&a->rest, problem->x, problem->y);
    }
}
