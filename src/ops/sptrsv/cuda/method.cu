/* The triangular solve on a GPU: see plan.cuh. */

/* Complex products by the plain formula, with no search for infinities. */
#define LIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS

#include "ops/cuda/combine.cuh"
#include "ops/sptrsv/cuda/plan.cuh"

static const Tunable tunables[] = {
    {"HEIGHT", 1, 64}, {"SPREAD", 1, BLOCK_WARPS}, {"LEAD", 1, 64}, {}};

static void run(const ksweep_plan *owner, const Operands *operands) {
    plan_run(State<Plan>::of(owner), (const ksweep_value *)operands->in[0],
             (ksweep_value *)operands->out[0], owner->stream);
}

static void prepare(ksweep_plan *owner, const Request *request) {
    Wishes wishes;
    wishes.height = (int32_t)tuning_of(request, "HEIGHT", wishes.height);
    wishes.spread = (int32_t)tuning_of(request, "SPREAD", wishes.spread);
    wishes.lead = (int32_t)tuning_of(request, "LEAD", wishes.lead);
    State<Plan> &state = State<Plan>::create(owner);
    plan_make(state.memory, &state.planned, csr_of(&request->sparse), wishes);
    owner->run = run;
    plan_describe(owner, "%d levels in %u blocks", state.planned.levels, state.planned.blocks);
}

DEFINE_METHOD(cuda, sptrsv) = {prepare, State<Plan>::release, combine, tunables};
