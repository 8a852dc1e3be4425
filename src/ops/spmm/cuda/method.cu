/* SpMM on a GPU: see plan.cuh. */
#include "ops/cuda/combine.cuh"
#include "ops/spmm/cuda/plan.cuh"

enum { WIDEST = 1 << 20, LONGEST_LD = 1 << 27 };

static const Tunable tunables[] = {
    {"CLUSTER", CHOOSE, 1}, {"STACK", CHOOSE, 1}, {"STEPS", CHOOSE, LONGEST_SEAT}, {}};

static Wishes read_wishes(ksweep_plan *owner, const Request *request) {
    Wishes wishes;
    wishes.clusters = (int32_t)tuning_of(request, "CLUSTER", CHOOSE);
    wishes.stacks = (int32_t)tuning_of(request, "STACK", CHOOSE);
    wishes.steps = (int32_t)tuning_of(request, "STEPS", CHOOSE);
    if (wishes.steps != CHOOSE && (wishes.steps < BATCH || wishes.steps % BATCH))
        plan_give_up(owner, KSWEEP_BAD_ARGUMENT, "STEPS is %d, and must be a multiple of %d",
                     wishes.steps, BATCH);
    return wishes;
}

static const char *order_of(const TilePlan &plan) {
    if (plan.clustered)
        return "in clusters";
    return plan.tiles.height > 1 ? "in stacks" : "as given";
}

static uint32_t stride_of(const Array &array) {
    return (uint32_t)(array.ld * sizeof(ksweep_value));
}

static void run(const ksweep_plan *owner, const Operands *operands) {
    const Plan &plan = State<Plan>::of(owner);
    const Dense dense = {(const ksweep_value *)operands->in[0], (ksweep_value *)operands->out[0],
                         plan.width, stride_of(owner->in[0]), stride_of(owner->out[0])};
    plan_run(plan, dense, owner->stream);
}

static void prepare(ksweep_plan *owner, const Request *request) {
    Array &x = owner->in[0], &y = owner->out[0];
    if (x.cols > WIDEST || std::max(x.ld, y.ld) > LONGEST_LD)
        plan_give_up(owner, KSWEEP_UNSUPPORTED,
                     "on a GPU, the width is %d at most, and a leading dimension %d", WIDEST,
                     LONGEST_LD);
    const ksweep_sparse &a = request->sparse;
    const TileSource source = {a.rows, a.cols, a.nnz, a.row_start, a.columns, a.values, 0, 0};
    const size_t offsets = stride_of(x) | stride_of(y) | x.cols * sizeof(ksweep_value) | PACK_BYTES;
    const size_t alignment = offsets & -offsets;
    x.in_packs = y.in_packs = alignment > sizeof(ksweep_value);

    State<Plan> &state = State<Plan>::create(owner);
    const Plan &plan = state.planned;
    plan_make(state.memory, &state.planned, source, (uint32_t)x.cols, alignment,
              read_wishes(owner, request));
    owner->run = run;
    plan_describe(owner, "seats of %u lanes and %d entries; rows %s, %u of them cut",
                  plan.lanes.of_seat, plan.tiles.shape.steps, order_of(plan.tiles),
                  plan.tiles.tiles.cut_count);
}

DEFINE_METHOD(cuda, spmm) = {prepare, State<Plan>::release, combine, tunables};
