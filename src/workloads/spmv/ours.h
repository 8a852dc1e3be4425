/* Our tuned kernels for either device, as calls of libksweep. */
#pragma once

#include <ksweep/spmv.h>

#include "workloads/library.h"

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *p) {
    const ksweep_sparse a = {DATATYPE,       p->rows,      p->cols,    p->nnz,
                             p->a.row_start, p->a.columns, p->a.values};
    Planner planner;
    planner_start(
        &planner, context,
        NAMES("ISA", "GATHER", "OWN_THREADS", "LAYOUT", "ITEMS", "CHUNKS", "SIDE", "ATOMICS"));
    ksweep_spmv_plan(&planner.plan, &a, &planner.options, &planner.error);
    planner_finish(&planner, context);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *p) {
    RUN_PLAN(context, ksweep_spmv_run, NULL, p->x, NULL, p->y);
}
