/* SpMV on the CPU. Complex values fill a vector by themselves, and so stay in CSR. */
#include "ops/cpu/combine.h"
#include "ops/cpu/processor.h"
#include "ops/memory.h"

static const Tunable tunables[] = {ISA_TUNABLE, {"GATHER", 0, 1}, {"OWN_THREADS", 0, 1}, {0}};

#ifndef KSWEEP_COMPLEX
#include "ops/spmv/cpu/plan.h"

DEFINE_METHOD(cpu, spmv) = {prepare, release, combine, tunables};
#else
#include "ops/spmv/cpu/rows.h"

static void run(const ksweep_plan *plan, const Operands *operands) {
    rows_run(plan->state, operands->in[0], operands->out[0]);
}

static void prepare(ksweep_plan *plan, const Request *request) {
    Csr a = csr_of(&request->sparse);
    KEEP_COPY(plan, a.row_start, a.rows + INT64_C(1));
    KEEP_COPY(plan, a.columns, a.nnz);
    KEEP_COPY(plan, a.values, a.nnz);
    plan->state = plan_keep(plan, 1, rows_plan_bytes(&a, plan->threads));
    plan->run = run;
    rows_plan(plan->state, &a, plan->threads);
    plan_describe(plan, "CSR");
}

DEFINE_METHOD(cpu, spmv) = {prepare, NULL, combine, tunables};
#endif
