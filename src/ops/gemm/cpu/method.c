/* GEMM on the CPU: any rung of the ladder, by its name. */
#include "ops/cpu/combine.h"
#include "ops/gemm/cpu/loops.h"
#include "ops/gemm/cpu/planner.h"

static void prepare(ksweep_plan *plan, const Request *request) {
    const Gemm shape = gemm_requested(request);
    const Rung *rung = find_rung(request->kernel);
    const Isa isa = isa_named(request->kernel);
    if (rung)
        prepare_loops(plan, &shape, rung);
    else if (isa != ISAS)
        prepare_packed(plan, request, isa, false);
    else if (strcmp(request->kernel, "auto") == 0)
        prepare_packed(plan, request, isa_widest(), true);
    else
        plan_give_up(plan, KSWEEP_BAD_ARGUMENT,
                     "gemm has no kernel %.64s; ksweep_gemm_ladder lists them", request->kernel);
}

static const Tunable tunables[] = {{"KC", 1, INT32_MAX}, {"NC", 1, INT32_MAX}, {0}};

DEFINE_METHOD(cpu, gemm) = {prepare, NULL, combine, tunables};
