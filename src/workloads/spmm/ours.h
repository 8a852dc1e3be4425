/* Our tuned kernels for either device, as calls of libksweep. */
#pragma once

#include <ksweep/spmm.h>

#include "workloads/library.h"

void ksweep_prepare(ksweep_context *context, const ksweep_spmm *p) {
    const ksweep_sparse a = {DATATYPE,       p->rows,      p->cols,    p->nnz,
                             p->a.row_start, p->a.columns, p->a.values};
    Planner planner;
    planner_start(&planner, context, NAMES("ISA", "CLUSTER", "STACK", "STEPS"));
    ksweep_spmm_plan(&planner.plan, &a, p->width, p->width, p->width, &planner.options,
                     &planner.error);
    planner_finish(&planner, context);
}

void ksweep_run(ksweep_context *context, const ksweep_spmm *p) {
    RUN_PLAN(context, ksweep_spmm_run, NULL, p->x, NULL, p->y);
}
