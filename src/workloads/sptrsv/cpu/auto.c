/* The kernel `auto`: a thin caller of solvers/stints.h. */
#include "workloads/sptrsv/solvers/stints.h"
#include "workloads/tuning.h"

static void *kept_memory(void *owner, size_t bytes) {
    ksweep_context *context = owner;
    context->memory_bytes += bytes;
    return ksweep_alloc(context, bytes);
}

static void *scratch_memory(void *owner, size_t bytes) {
    return ksweep_scratch(owner, bytes);
}

void ksweep_prepare(ksweep_context *context, const ksweep_sptrsv *problem) {
    const int32_t grain = tuning_within(context, "GRAIN", 0, 1, INT32_MAX);
    Plan *plan = ksweep_state(context, sizeof *plan);
    *plan = plan_make(problem->rows, problem->host, context->threads, grain,
                      (Memory){kept_memory, scratch_memory, context});
    if (plan->threads > 1)
        ksweep_note(context, "%d threads, in %d stints", plan->threads, plan->stint_count);
    else
        ksweep_note(context, "one thread");
}

void ksweep_run(ksweep_context *context, const ksweep_sptrsv *problem) {
    plan_run(context->state, problem->b, problem->x);
}
