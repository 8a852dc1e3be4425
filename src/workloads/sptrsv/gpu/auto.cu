/* The kernel `auto`: a thin caller of solvers/plan.cuh. */

/* Complex products by the plain formula, with no search for infinities. */
#define LIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS

#include "workloads/sptrsv/solvers/plan.cuh"
#include "workloads/tuning.h"

static Wishes read_wishes(ksweep_context *context) {
    Wishes wishes;
    wishes.height = tuning_within(context, "HEIGHT", wishes.height, 1, 64);
    wishes.spread = tuning_within(context, "SPREAD", wishes.spread, 1, BLOCK_WARPS);
    wishes.lead = tuning_within(context, "LEAD", wishes.lead, 1, 64);
    return wishes;
}

void ksweep_prepare(ksweep_context *context, const ksweep_sptrsv *problem) {
    const Wishes wishes = read_wishes(context);
    Plan *plan = (Plan *)ksweep_state(context, sizeof(Plan));
    const cudaError_t status =
        plan_make(plan, problem->rows, problem->l, problem->host, wishes, context->stream);
    context->memory_bytes = plan->bytes;
    if (status == cudaSuccess) {
        ksweep_note(context, "%d levels in %u blocks", plan->levels, plan->blocks);
        return;
    }
    plan_destroy(plan);
    if (status != cudaErrorMemoryAllocation)
        ksweep_fail(context, "analysing the matrix: %s", cudaGetErrorString(status));
    ksweep_alloc(context,
                 plan->bytes); /* so that it is tried again when others have freed theirs */
    ksweep_skip(context, "memory does not suffice for analysing the matrix");
}

void ksweep_run(ksweep_context *context, const ksweep_sptrsv *problem) {
    plan_run(*(const Plan *)context->state, problem->b, problem->x, context->stream);
}

void ksweep_release(ksweep_context *context) {
    plan_destroy((Plan *)context->state);
}
