/* Our fastest GEMM. Preparing races the most promising plans for the shape, and keeps the winner.
 * A tuning's PLAN takes the plan of that rank instead, or the last if there are fewer. */
#include "workloads/gemm/gpu/planner.cuh"
#include "workloads/gemm/gpu/race.h"

struct Chosen {
    Plan plan;
    void *workspace;
};

struct Entrants {
    const Plan *plans;
    const ksweep_gemm *p;
    void *workspace;
    cudaStream_t stream;
};

static bool enqueue(void *data, int entrant) {
    const Entrants *entrants = (const Entrants *)data;
    gemm_enqueue(entrants->plans[entrant], *entrants->p, entrants->workspace, entrants->stream);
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

/* Returns a cudaError_t rather than leaving, since it holds a vector. */
static cudaError_t choose(const ksweep_gemm &p, long rank, cudaStream_t stream, Plan &chosen) {
    const std::vector<Plan> plans = gemm_plans(p);
    if (plans.empty())
        return cudaErrorNoKernelImageForDevice;
    if (rank >= 0) {
        chosen = plans[std::min((size_t)rank, plans.size() - 1)];
        return cudaSuccess;
    }
    const int count = count_entrants(plans);
    size_t bytes = 1;
    for (int i = 0; i < count; i++)
        bytes = std::max(bytes, plans[i].workspace_bytes());
    Entrants entrants = {plans.data(), &p, nullptr, stream};
    if (cudaMallocAsync(&entrants.workspace, bytes, stream) != cudaSuccess)
        return cudaGetLastError();
    const Race race = {enqueue, &entrants, count, stream};
    chosen = plans[std::max(race_run(&race), 0)];
    return cudaFreeAsync(entrants.workspace, stream);
}

static const char *kind_of(const Variant &variant) {
    if (variant.direct)
        return "direct";
    return variant.unit == TENSOR_CORES ? "f64 tensor cores" : "multiply-adds";
}

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    Chosen *chosen = (Chosen *)ksweep_state(context, sizeof *chosen);
    const long rank = ksweep_tuning(context, "PLAN", -1);
    const cudaError_t status = choose(*p, rank, context->stream, chosen->plan);
    if (status == cudaErrorMemoryAllocation)
        ksweep_skip(context, "there is no GPU memory for partial sums");
    if (status != cudaSuccess)
        ksweep_fail(context, "%s", cudaGetErrorString(status));

    const Schedule &schedule = chosen->plan.schedule;
    context->memory_bytes = chosen->plan.workspace_bytes();
    if (context->memory_bytes > 0)
        chosen->workspace = ksweep_alloc(context, context->memory_bytes);
    ksweep_note(context, "%s; tiles of %dx%dx%d: %u whole, and %u shared by %u blocks",
                kind_of(chosen->plan.variant), schedule.rows, schedule.cols, schedule.depth,
                schedule.whole_tiles, schedule.shared_tiles, schedule.sharing_blocks());
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    const Chosen *chosen = (const Chosen *)context->state;
    gemm_enqueue(chosen->plan, *p, chosen->workspace, context->stream);
}
