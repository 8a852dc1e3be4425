/* The kernel `auto`: a thin caller of plan.h. */
#include "workloads/spmm/cpu/plan.h"

void ksweep_prepare(ksweep_context *context, const ksweep_spmm *problem) {
    const long isa = ksweep_tuning(context, "ISA", isa_widest());
    if (isa < 0 || isa >= ISAS || !isa_present((Isa)isa))
        ksweep_skip(context, "this processor lacks instruction set %ld", isa);
    const long clusters = ksweep_tuning(context, "CLUSTER", CHOOSE);
    if (clusters < CHOOSE || clusters > 1)
        ksweep_fail(context, "CLUSTER is %ld, and must be 0 or 1", clusters);
    const Wishes wishes = {(Isa)isa, context->threads, ksweep_cache_bytes(2), (int)clusters};
    const Sparse a = {problem->rows, problem->cols, problem->nnz, problem->a};
    Plan *plan = ksweep_state(context, sizeof *plan);
    if (!plan_make(plan, &a, problem->width, &wishes))
        ksweep_skip(context, "memory does not suffice for converting the matrix");
    context->memory_bytes = plan->bytes;
    ksweep_note(context, "%d vectors of %zu; rows %s", plan->manner.vectors, plan->lanes,
                plan->clustered ? "in clusters" : "as given");
}

void ksweep_run(ksweep_context *context, const ksweep_spmm *problem) {
    const size_t width = problem->width;
    plan_run(context->state,
             &(Dense){(const Stored *)problem->x, (Stored *)problem->y, width, width, width});
}

void ksweep_release(ksweep_context *context) {
    plan_destroy(context->state);
}
