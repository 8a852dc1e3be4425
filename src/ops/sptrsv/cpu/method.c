/* The triangular solve on the CPU: see stints.h. */
#include "ops/cpu/combine.h"
#include "ops/sptrsv/cpu/stints.h"

static void run(const ksweep_plan *owner, const Operands *operands) {
    plan_run(owner->state, operands->in[0], operands->out[0]);
}

static void prepare(ksweep_plan *owner, const Request *request) {
    const Csr l = csr_of(&request->sparse);
    Plan *plan = KEEP(owner, Plan, 1);
    *plan = plan_make(&l, tuning_of(request, "GRAIN", 0), owner);
    owner->state = plan;
    owner->run = run;
    if (plan->threads > 1)
        plan_describe(owner, "%d threads, in %d stints", plan->threads, plan->stint_count);
    else
        plan_describe(owner, "one thread");
}

static const Tunable tunables[] = {{"GRAIN", 0, INT32_MAX}, {0}};

DEFINE_METHOD(cpu, sptrsv) = {prepare, NULL, combine, tunables};
