/* The kernel `auto`: a thin caller of tiles/plan.cuh. */
#include "workloads/spmm/tiles/plan.cuh"

static int32_t read_switch(ksweep_context *context, const char *name) {
    const long value = ksweep_tuning(context, name, CHOOSE);
    if (value < CHOOSE || value > 1)
        ksweep_fail(context, "%s is %ld, and must be 0 or 1", name, value);
    return (int32_t)value;
}

static Wishes read_wishes(ksweep_context *context) {
    const long steps = ksweep_tuning(context, "STEPS", CHOOSE);
    if (steps != CHOOSE && (steps < BATCH || steps > LONGEST_SEAT || steps % BATCH))
        ksweep_fail(context, "STEPS is %ld, and must be a multiple of %d up to %d", steps, BATCH,
                    LONGEST_SEAT);
    return {read_switch(context, "CLUSTER"), read_switch(context, "STACK"), (int32_t)steps};
}

static const char *order_of(const TilePlan &plan) {
    if (plan.clustered)
        return "in clusters";
    return plan.tiles.height > 1 ? "in stacks" : "as given";
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmm *p) {
    const TileSource a = {p->rows,      p->cols,     p->nnz, p->a.row_start,
                          p->a.columns, p->a.values, 0,      0};
    const size_t offsets = (uintptr_t)p->x | (uintptr_t)p->y | p->width * sizeof(ksweep_value);
    Plan *plan = (Plan *)ksweep_state(context, sizeof(Plan));
    const cudaError_t status =
        plan_make(plan, a, p->width, offsets & -offsets, read_wishes(context), context->stream);
    context->memory_bytes = plan->tiles.bytes;
    if (status == cudaSuccess) {
        ksweep_note(context, "seats of %u lanes and %d entries; rows %s, %u of them cut",
                    plan->lanes.of_seat, plan->tiles.shape.steps, order_of(plan->tiles),
                    plan->tiles.tiles.cut_count);
        return;
    }
    if (status != cudaErrorMemoryAllocation)
        ksweep_fail(context, "converting the matrix: %s", cudaGetErrorString(status));
    /* Where ksweep itself finds too little, it tries again once other kernels have freed theirs. */
    ksweep_alloc(context, context->memory_bytes);
    ksweep_skip(context, "memory does not suffice for converting the matrix");
}

void ksweep_run(ksweep_context *context, const ksweep_spmm *p) {
    const uint32_t width = p->width, stride = width * sizeof(ksweep_value);
    plan_run(*(const Plan *)context->state, {p->x, p->y, width, stride, stride}, context->stream);
}

void ksweep_release(ksweep_context *context) {
    plan_destroy((Plan *)context->state, context->stream);
}
