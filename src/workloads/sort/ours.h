/* Our tuned kernels for either device, as calls of libksweep. */
#pragma once

#include <ksweep/sort.h>

#include "workloads/library.h"

/* One build serves all keys of a width. */
static ksweep_datatype type_of_keys(const ksweep_sort *p) {
    const bool is_narrow = sizeof(ksweep_value) == sizeof(uint32_t);
    if (p->key_kind == KSWEEP_KEYS_UNSIGNED)
        return is_narrow ? KSWEEP_TYPE_U32 : KSWEEP_TYPE_U64;
    if (p->key_kind == KSWEEP_KEYS_SIGNED)
        return is_narrow ? KSWEEP_TYPE_I32 : KSWEEP_TYPE_I64;
    return is_narrow ? KSWEEP_TYPE_F32 : KSWEEP_TYPE_F64;
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    Planner planner;
    planner_start(&planner, context, NAMES("ISA", "METHOD", "SAMPLES", "TILE", "PASS"));
    if (p->stage != KSWEEP_SORT_WHOLE) {
        planner_set(&planner, "STAGE", p->stage);
        planner_set(&planner, "RUN_LENGTH", p->run_length);
    }
    const long ways = p->stage == KSWEEP_SORT_PASS ? p->ways : ksweep_tuning(context, "WAYS", 0);
    if (ways)
        planner_set(&planner, "WAYS", ways);
    const ksweep_order order = p->descending ? KSWEEP_DESCENDING : KSWEEP_ASCENDING;
    ksweep_sort_plan(&planner.plan, type_of_keys(p), p->count, p->payload_bytes, order,
                     &planner.options, &planner.error);
    planner_finish(&planner, context);
    if (p->payload_bytes && !planner.options.device)
        ksweep_flag(context, "stable");
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    RUN_PLAN(context, ksweep_sort_run, p->in, p->out, p->payload_in, p->payload_out);
}
