/* Our tuned kernels for either device, as calls of libksweep. */
#pragma once

#include <ksweep/sptrsv.h>

#include "workloads/library.h"

void ksweep_prepare(ksweep_context *context, const ksweep_sptrsv *p) {
    const ksweep_sparse l = {DATATYPE,       p->rows,      p->rows,    p->nnz,
                             p->l.row_start, p->l.columns, p->l.values};
    Planner planner;
    planner_start(&planner, context, NAMES("GRAIN", "HEIGHT", "SPREAD", "LEAD"));
    ksweep_sptrsv_plan(&planner.plan, &l, &planner.options, &planner.error);
    planner_finish(&planner, context);
}

void ksweep_run(ksweep_context *context, const ksweep_sptrsv *p) {
    RUN_PLAN(context, ksweep_sptrsv_run, NULL, p->b, p->x);
}
