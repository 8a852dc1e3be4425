/* Our tuned kernels for either device, as calls of libksweep. */
#pragma once

#include <ksweep/gemm.h>

#include "workloads/library.h"

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    Planner planner;
    planner_start(&planner, context, NAMES("KC", "NC", "PLAN"));
    ksweep_gemm_plan(&planner.plan, DATATYPE, p->m, p->n, p->k, p->lda, p->ldb, p->ldc,
                     &planner.options, &planner.error);
    planner_finish(&planner, context);
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    RUN_PLAN(context, ksweep_gemm_run, NULL, p->a, p->b, NULL, p->c);
}
