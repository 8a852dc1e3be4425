/* CSR on all threads, with no conversion. */
#include "ops/spmv/cpu/rows.h"
#include "workloads/spmv/formats/common.h"

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    const Csr a = {problem->rows,        problem->cols,      problem->nnz,
                   problem->a.row_start, problem->a.columns, problem->a.values};
    rows_plan(ksweep_state(context, rows_plan_bytes(&a, context->threads)), &a, context->threads);
    context->memory_bytes = format_csr_bytes(problem);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    rows_run(context->state, problem->x, problem->y);
}
