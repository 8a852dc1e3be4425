/* SpMM on the CPU: see plan.h. */
#include "ops/cpu/combine.h"
#include "ops/cpu/processor.h"
#include "ops/spmm/cpu/plan.h"

static void run(const ksweep_plan *owner, const Operands *operands) {
    const Plan *plan = owner->state;
    const Dense dense = {operands->in[0], operands->out[0], plan->width, (size_t)owner->in[0].ld,
                         (size_t)owner->out[0].ld};
    plan_run(plan, &dense);
}

static void prepare(ksweep_plan *owner, const Request *request) {
    const Wishes wishes = {choose_isa(owner, request), owner->threads, (size_t)cache_bytes(2),
                           (int)tuning_of(request, "CLUSTER", CHOOSE)};
    const Csr a = csr_of(&request->sparse);
    Plan *plan = KEEP(owner, Plan, 1);
    plan_make(owner, plan, &a, (size_t)request->out[0].cols, &wishes);
    owner->state = plan;
    owner->run = run;
    plan_describe(owner, "%d vectors of %zu; rows %s", plan->manner.vectors, plan->lanes,
                  plan->clustered ? "in clusters" : "as given");
}

static const Tunable tunables[] = {ISA_TUNABLE, {"CLUSTER", CHOOSE, 1}, {0}};

DEFINE_METHOD(cpu, spmm) = {prepare, NULL, combine, tunables};
