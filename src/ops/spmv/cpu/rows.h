/* CSR as it is, on threads that each have the same number of entries plus rows. */
#pragma once

#include "device/isa.h"
#include "ops/plan.h"
#include "ops/spmv/cpu/shares.h"

typedef struct {
    Csr a;
    int count;
    Share shares[]; /* count + 1 */
} RowsPlan;

static inline size_t rows_plan_bytes(const Csr *a, int threads) {
    return sizeof(RowsPlan) + (share_count(a, threads) + 1) * sizeof(Share);
}

/* The plan goes on reading the matrix's arrays. */
static inline void rows_plan(RowsPlan *plan, const Csr *a, int threads) {
    plan->a = *a;
    plan->count = share_count(a, threads);
    for (int i = 1; i <= plan->count; i++)
        plan->shares[i] = share_at(a, i, plan->count);
}

/* clang 14 shows the linker this name, so each type needs its own. */
#define multiply_rows METHOD_NAME(cpu, multiply_rows, TYPE_NAME)

FOR_EACH_PROCESSOR static void multiply_rows(const Csr *a, Share *share, const ksweep_value *x,
                                             ksweep_value *y) {
    const int32_t *row_start = a->row_start, *columns = a->columns;
    const ksweep_value *values = a->values;
    size_t entry = share->entry;
    for (int32_t row = share->row, last = share[1].row; row < last; row++) {
        size_t end = row_start[row + 1];
        y[row] = dot(columns, values, x, entry, end);
        entry = end;
    }
    share->unfinished = dot(columns, values, x, entry, share[1].entry);
}

static inline void rows_run(RowsPlan *plan, const ksweep_value *x, ksweep_value *y) {
    if (plan->count == 1) {
        multiply_rows(&plan->a, plan->shares, x, y);
        return;
    }
#pragma omp parallel for num_threads(plan->count)
    for (int i = 0; i < plan->count; i++)
        multiply_rows(&plan->a, &plan->shares[i], x, y);
    shares_finish(plan->shares, plan->count, y);
}
