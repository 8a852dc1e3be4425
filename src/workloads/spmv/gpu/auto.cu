/* The kernel `auto`: a thin caller of layouts/plan.cuh. */

/* Complex products by the plain formula, with no search for infinities. */
#define LIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS

#include "workloads/spmv/layouts/plan.cuh"
#include "workloads/tuning.h"

#include <cstdio>
#include <new>

static Wishes read_wishes(ksweep_context *context) {
    Wishes wishes;
    wishes.layout = (Layout)tuning_within(context, "LAYOUT", wishes.layout, 0, LAYOUTS - 1);
    wishes.items = tuning_within(context, "ITEMS", wishes.items, 2, 8);
    wishes.chunks = tuning_within(context, "CHUNKS", wishes.chunks, 1, 64);
    wishes.side = tuning_within(context, "SIDE", wishes.side, LEAST_SIDE, LARGEST_SIDE);
    wishes.atomics = tuning_within(context, "ATOMICS", wishes.atomics, 0, 1);
    if (wishes.items & (wishes.items - 1))
        ksweep_fail(context, "ITEMS must be 2, 4 or 8");
    return wishes;
}

static void describe(ksweep_context *context, const ksweep_spmv *problem, const Plan &plan) {
    static const char *const names[] = {"packed", "sliced", "flat", "tiled", "panels", "blocked"};
    char detail[64] = "";
    if (plan.layout == PACKED)
        snprintf(detail, sizeof detail, ", %d a lane%s", plan.packed.items,
                 plan.packed.kind == CODED_VALUES ? ", coded" : "");
    else if (plan.layout == PANELS)
        snprintf(detail, sizeof detail, ", %d of them", plan.flat.panels);
    else if (plan.layout == BLOCKED)
        snprintf(detail, sizeof detail, ", side %d%s", plan.blocked.side,
                 plan.blocked.mirrors ? ", mirrored" : "");
    else if (plan.flat.rows.list)
        snprintf(detail, sizeof detail, ", %d rows flat", plan.flat.rows.count);
    ksweep_note(context, "%s%s; %.2g bytes an entry; scatter %.2f", names[plan.layout], detail,
                (double)plan.memory.bytes / std::max(problem->nnz, 1), plan.survey.scatter);
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    const Wishes wishes = read_wishes(context);
    const Csr a = {problem->rows,        problem->cols,      problem->nnz,
                   problem->a.row_start, problem->a.columns, problem->a.values};
    Plan *plan = new (ksweep_state(context, sizeof(Plan))) Plan();
    const cudaError_t status = plan_make(plan, a, wishes, context->stream);
    context->memory_bytes = plan->memory.bytes;
    if (status == cudaSuccess) {
        describe(context, problem, *plan);
        return;
    }
    plan->~Plan();
    if (status != cudaErrorMemoryAllocation)
        ksweep_fail(context, "converting the matrix: %s", cudaGetErrorString(status));
    /* Where ksweep itself finds too little, it tries again once other kernels have freed theirs. */
    ksweep_alloc(context, context->memory_bytes);
    ksweep_skip(context, "memory does not suffice for converting the matrix");
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    plan_run(*(const Plan *)context->state, problem->x, problem->y, context->stream);
}

void ksweep_release(ksweep_context *context) {
    Plan *plan = (Plan *)context->state;
    plan_destroy(plan, context->stream);
    plan->~Plan();
}
