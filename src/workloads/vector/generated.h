/* `fused` and `unfused`, for any device. The file that includes this defines its dialect: a struct
 * Launch, and the three functions that are declared here. */
#pragma once

#include "base/precision.h"
#include "workloads/vector/passes.h"
#include "workloads/vector/source.h"

#define PRECISION (&precisions[sizeof(ksweep_value) == sizeof(double)])

static Tuning usual_tuning(const ksweep_vector *p);
static void launch_prepare(ksweep_context *context, const ksweep_vector *p, Tuning tuning,
                           Launch *launch);
static void launch_run(ksweep_context *context, Launch *launch);

typedef struct {
    guint count;
    Launch launches[];
} Plan;

typedef struct {
    ksweep_context *context;
    size_t bytes;
} Room;

static void *new_temporary(void *data) {
    const Room *room = data;
    room->context->memory_bytes += room->bytes;
    return ksweep_alloc(room->context, room->bytes);
}

void ksweep_prepare(ksweep_context *context, const ksweep_vector *p) {
    GPtrArray *made = passes_for(p, same(context->kernel, "fused"), new_temporary,
                                 &(Room){context, p->n * sizeof(ksweep_value)});
    Plan *plan = ksweep_state(context, sizeof *plan + made->len * sizeof(Launch));
    Pass *passes =
        ksweep_scratch(context, made->len * sizeof *passes); /* which a skip does not leak */
    for (; plan->count < made->len; plan->count++) {
        passes[plan->count] = *(Pass *)made->pdata[plan->count];
        passes[plan->count].p.parsed = &passes[plan->count].e;
    }
    g_ptr_array_unref(made);
    for (guint i = 0; i < plan->count; i++) {
        Tuning usual = usual_tuning(&passes[i].p);
        Tuning tuning = {ksweep_tuning(context, "WIDTH", usual.width),
                         ksweep_tuning(context, "BLOCK", usual.block),
                         ksweep_tuning(context, "WORK", usual.work)};
        launch_prepare(context, &passes[i].p, tuning, &plan->launches[i]);
    }
    if (plan->count > 1)
        ksweep_note(context, "%u passes", plan->count);
}

void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    Plan *plan = context->state;
    for (guint i = 0; i < plan->count; i++)
        launch_run(context, &plan->launches[i]);
}
