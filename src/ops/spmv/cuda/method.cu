/* SpMV on a GPU: see plan.cuh. */

/* Complex products by the plain formula, with no search for infinities. */
#define LIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS

#include "ops/cuda/combine.cuh"
#include "ops/spmv/cuda/plan.cuh"

static const Tunable tunables[] = {{"LAYOUT", CHOOSE_LAYOUT, LAYOUTS - 1},
                                   {"ITEMS", 0, 8},
                                   {"CHUNKS", 0, 64},
                                   {"SIDE", 0, LARGEST_SIDE},
                                   {"ATOMICS", 0, 1},
                                   {}};

static Wishes read_wishes(ksweep_plan *owner, const Request *request) {
    Wishes wishes;
    wishes.layout = (Layout)tuning_of(request, "LAYOUT", wishes.layout);
    wishes.items = (int32_t)tuning_of(request, "ITEMS", wishes.items);
    wishes.chunks = (int32_t)tuning_of(request, "CHUNKS", wishes.chunks);
    wishes.side = (int32_t)tuning_of(request, "SIDE", wishes.side);
    wishes.atomics = tuning_of(request, "ATOMICS", wishes.atomics);
    if (wishes.items == 1 || wishes.items & (wishes.items - 1))
        plan_give_up(owner, KSWEEP_BAD_ARGUMENT, "ITEMS must be 2, 4 or 8");
    if (wishes.side && wishes.side < LEAST_SIDE)
        plan_give_up(owner, KSWEEP_BAD_ARGUMENT, "SIDE must be from %d to %d", LEAST_SIDE,
                     LARGEST_SIDE);
    return wishes;
}

static void describe(ksweep_plan *owner, const Csr &a, const Plan &plan) {
    static const char *const names[] = {"packed", "sliced", "flat", "tiled", "panels", "blocked"};
    char detail[64] = "";
    if (plan.layout == PACKED)
        snprintf(detail, sizeof detail, ", %d a lane%s", plan.packed.items,
                 plan.packed.kind == CODED_VALUES ? ", coded" : "");
    else if (plan.layout == PANELS)
        snprintf(detail, sizeof detail, ", %d of them", plan.flat.panels);
    else if (plan.layout == BLOCKED)
        snprintf(detail, sizeof detail, ", side %d%s", plan.blocked.side,
                 plan.blocked.mirrors ? ", mirrored" : "");
    else if (plan.flat.rows.list)
        snprintf(detail, sizeof detail, ", %d rows flat", plan.flat.rows.count);
    plan_describe(owner, "%s%s; %.2g bytes an entry; scatter %.2f", names[plan.layout], detail,
                  (double)owner->bytes / a.nnz, plan.survey.scatter);
}

static void run(const ksweep_plan *owner, const Operands *operands) {
    plan_run(State<Plan>::of(owner), (const ksweep_value *)operands->in[0],
             (ksweep_value *)operands->out[0], owner->stream);
}

static void prepare(ksweep_plan *owner, const Request *request) {
    const Csr a = csr_of(&request->sparse);
    State<Plan> &state = State<Plan>::create(owner);
    plan_make(state.memory, &state.planned, a, read_wishes(owner, request));
    owner->run = run;
    describe(owner, a, state.planned);
}

DEFINE_METHOD(cuda, spmv) = {prepare, State<Plan>::release, combine, tunables};
