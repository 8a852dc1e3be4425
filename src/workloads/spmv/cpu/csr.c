/* CSR on all threads, each with the same number of entries plus rows. Within a row, the products go
 * through short vectors, so that no sum waits for the one before it. */
#include "workloads/spmv/cpu/shares.h"

typedef struct {
    int count;
    Share shares[]; /* count + 1 */
} Plan;

#ifdef __x86_64__
__attribute__((target_clones("fma", "default")))
#endif
static void
multiply_share(const ksweep_spmv *problem, Share *share) {
    const int32_t *row_start = problem->a.row_start, *columns = problem->a.columns;
    const ksweep_value *values = problem->a.values, *x = problem->x;
    ksweep_value *y = problem->y;
    size_t entry = share->entry;
    for (int32_t row = share->row, last = share[1].row; row < last; row++) {
        size_t end = row_start[row + 1];
        y[row] = dot(columns, values, x, entry, end);
        entry = end;
    }
    share->unfinished = dot(columns, values, x, entry, share[1].entry);
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    int count = share_count(context, problem);
    Plan *plan = ksweep_state(context, sizeof *plan + (count + 1) * sizeof(Share));
    plan->count = count;
    for (int i = 1; i <= count; i++)
        plan->shares[i] = share_at(problem, i, count);
    context->memory_bytes = format_csr_bytes(problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    Plan *plan = context->state;
    if (plan->count == 1) {
        multiply_share(problem, plan->shares);
        return;
    }
#pragma omp parallel for
    for (int i = 0; i < plan->count; i++)
        multiply_share(problem, &plan->shares[i]);
    shares_finish(problem, plan->shares, plan->count);
}
