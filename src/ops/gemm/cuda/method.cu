/* Our fastest GEMM on a GPU. Planning races the most promising plans for the shape, and keeps the
 * winner. A tuning's PLAN takes the plan of that rank instead, or the last if there are fewer. */
#include "ops/cuda/arena.cuh"
#include "ops/cuda/combine.cuh"
#include "ops/gemm/cuda/planner.cuh"
#include "ops/gemm/cuda/race.h"

enum { LONGEST_SIDE = 1 << 30 };

struct Chosen {
    Gemm shape;
    Plan plan;
    void *workspace;
};

/* The race has operands of its own, and a stream that it may capture. */
struct Track {
    const Plan *plans;
    Gemm p;
    void *workspace = nullptr;
    cudaStream_t stream = nullptr;

    ~Track() {
        if (stream)
            cudaStreamDestroy(stream);
    }
};

static bool enqueue(void *data, int entrant) {
    const Track *track = (const Track *)data;
    gemm_enqueue(track->plans[entrant], track->p, track->workspace, track->stream);
    return true;
}

/* Those within a factor of the best estimate. Long products are estimated better, and cost more to
 * try. */
static int count_entrants(const std::vector<Plan> &plans) {
    const bool is_long = plans[0].cycles > 2e6;
    const int most = std::min(is_long ? 8 : 24, (int)plans.size());
    int count = 1;
    while (count < most && plans[count].cycles < 2 * plans[0].cycles)
        count++;
    return count;
}

/* Equal numbers that are not zero. */
static ksweep_value *make_operand(Arena &memory, const Array &like) {
    char *array = memory.allocate(like.bytes);
    require(cudaMemsetAsync(array, 0x3f, like.bytes, memory.plan->stream));
    return (ksweep_value *)array;
}

/* The winner's rank. Where the race would take much of the free memory, the estimate decides. */
static size_t race_plans(ksweep_plan *owner, const Gemm &shape, const std::vector<Plan> &plans) {
    const int count = count_entrants(plans);
    size_t workspace_bytes = 0, unused = 0, total = 0;
    for (int i = 0; i < count; i++)
        workspace_bytes = std::max(workspace_bytes, plans[i].workspace_bytes());
    const size_t operand_bytes = owner->in[0].bytes + owner->in[1].bytes + owner->out[0].bytes;
    require(cudaMemGetInfo(&unused, &total));
    if (count == 1 || operand_bytes + workspace_bytes > unused / 2)
        return 0;

    Arena memory(owner);
    Track track = {plans.data(), shape};
    track.p.a = make_operand(memory, owner->in[0]);
    track.p.b = make_operand(memory, owner->in[1]);
    track.p.c = make_operand(memory, owner->out[0]);
    track.workspace = memory.allocate(workspace_bytes);
    require(cudaStreamSynchronize(owner->stream));
    require(cudaStreamCreateWithFlags(&track.stream, cudaStreamNonBlocking));
    const Race race = {enqueue, &track, count, track.stream};
    const int winner = race_run(&race);
    require(cudaStreamSynchronize(track.stream));
    return std::max(winner, 0);
}

static const char *kind_of(const Variant &variant) {
    if (variant.direct)
        return "direct";
    return variant.unit == TENSOR_CORES ? "f64 tensor cores" : "multiply-adds";
}

static void run(const ksweep_plan *owner, const Operands *operands) {
    const Chosen &chosen = State<Chosen>::of(owner);
    gemm_enqueue(chosen.plan, gemm_on(chosen.shape, operands), chosen.workspace, owner->stream);
}

static void prepare(ksweep_plan *owner, const Request *request) {
    const Gemm shape = gemm_requested(request);
    if (std::max({shape.m, shape.n, shape.k}) > LONGEST_SIDE)
        plan_give_up(owner, KSWEEP_UNSUPPORTED, "on a GPU, m, n and k are %d at most",
                     LONGEST_SIDE);
    const std::vector<Plan> plans = gemm_plans(shape);
    if (plans.empty())
        require(cudaErrorNoKernelImageForDevice);
    const int64_t wanted = tuning_of(request, "PLAN", -1);
    const size_t rank = wanted < 0 ? race_plans(owner, shape, plans) : (size_t)wanted;
    const Plan &plan = plans[std::min(rank, plans.size() - 1)];

    State<Chosen> &state = State<Chosen>::create(owner);
    state.planned = {shape, plan, nullptr};
    if (plan.workspace_bytes() > 0)
        state.planned.workspace = state.memory.allocate(plan.workspace_bytes());
    owner->in[0].in_packs = owner->in[1].in_packs = plan.variant.aligned;
    owner->run = run;
    const Schedule &schedule = plan.schedule;
    plan_describe(owner, "%s; tiles of %dx%dx%d: %u whole, and %u shared by %u blocks",
                  kind_of(plan.variant), schedule.rows, schedule.cols, schedule.depth,
                  schedule.whole_tiles, schedule.shared_tiles, schedule.sharing_blocks());
}

static const Tunable tunables[] = {{"PLAN", -1, INT32_MAX}, {}};

DEFINE_METHOD(cuda, gemm) = {prepare, State<Chosen>::release, combine, tunables};
