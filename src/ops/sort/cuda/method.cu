/* Sorting on a GPU. The kernel `merge` is merging.cuh's sort. `auto` is sorter.cuh's, and merges
 * only what is too large for that. */
#include "ops/sort/cuda/merging.cuh"
#include "ops/sort/cuda/sorter.cuh"
#include "ops/sort/kind.h"

/* The values of the setting METHOD. */
enum Way { FASTEST = -1, MERGE, RANKING, SAMPLED };

enum { MOST_FORCED_RANKED = 1 << 18, MOST_OVERSAMPLING = 256 };

static const Tunable tunables[] = {{"METHOD", FASTEST, SAMPLED},
                                   {"SAMPLES", 0, MOST_OVERSAMPLING},
                                   {"TILE", 0, INT32_MAX},
                                   {"PASS", 0, INT32_MAX},
                                   {"WAYS", 2, MOST_WAYS},
                                   {"STAGE", WHOLE_SORT, ONE_PASS},
                                   {"RUN_LENGTH", 1, INT64_C(1) << 40},
                                   {}};

struct Plan {
    bool merges;
    Merging merging;
    Sorter sorter;
};

static Way way_wanted(ksweep_plan *owner, const Request *request) {
    if (strcmp(request->kernel, "merge") == 0 ||
        tuning_of(request, "STAGE", WHOLE_SORT) != WHOLE_SORT)
        return MERGE;
    if (strcmp(request->kernel, "auto") != 0)
        plan_give_up(owner, KSWEEP_BAD_ARGUMENT, "sort has no kernel %.64s, but auto and merge",
                     request->kernel);
    return (Way)tuning_of(request, "METHOD", FASTEST);
}

static bool plan_sorter(const Request *request, Way way, Order order, Sorter &sorter) {
    const int64_t count = request->in[0].cols;
    const uint32_t payload_bytes = (uint32_t)request->in[1].element_bytes;
    const uint32_t samples = (uint32_t)tuning_of(request, "SAMPLES", 0);
    if (count > (way == RANKING ? (int64_t)MOST_FORCED_RANKED : MOST_SAMPLED))
        return false;
    if (way == FASTEST && !samples)
        return sorter_plan(sorter, count, payload_bytes, order);
    if (way == RANKING)
        return sorter_plan_as(sorter, (uint32_t)count, payload_bytes, order, nullptr);
    Aim aim = usual_aim((uint32_t)count);
    aim.forced_oversampling = samples;
    return sorter_plan_as(sorter, (uint32_t)count, payload_bytes, order, &aim);
}

static bool leaves_memory(const Sorter &sorter) {
    size_t unused = 0, total = 0;
    cudaMemGetInfo(&unused, &total);
    return sorter.workspace_bytes < unused / 2;
}

static void run(const ksweep_plan *owner, const Operands *operands) {
    const Plan &plan = State<Plan>::of(owner);
    const Key *in = (const Key *)operands->in[0];
    Key *out = (Key *)operands->out[0];
    if (plan.merges)
        merge_sort(plan.merging, in, out, owner->stream);
    else
        sorter_run(plan.sorter, in, operands->in[1], out, operands->out[1], owner->stream);
}

static void prepare(ksweep_plan *owner, const Request *request) {
    State<Plan> &state = State<Plan>::create(owner);
    Plan &plan = state.planned;
    Sorter &sorter = plan.sorter;
    const int kind = kind_of_keys(request->type);
    const Order order = order_of(kind, request->descending);
    const Way way = way_wanted(owner, request);
    const bool can_merge = kind == KSWEEP_KEYS_FLOATING && !request->in[1].name;
    const bool planned = way != MERGE && plan_sorter(request, way, order, sorter);
    plan.merges = way == MERGE;
    if (way == FASTEST && can_merge)
        plan.merges = !planned || !leaves_memory(sorter);
    owner->run = run;

    if (plan.merges && !can_merge)
        plan_give_up(owner, KSWEEP_UNSUPPORTED,
                     "it merges only floating-point keys without payloads");
    if (plan.merges)
        return plan_merge(state.memory, request, order, plan.merging);
    if (!planned)
        plan_give_up(owner, KSWEEP_UNSUPPORTED,
                     "its method cannot take this many keys on this GPU");
    if (!sorter.stage_count)
        return plan_describe(owner, "ranking");
    char *workspace = state.memory.allocate(sorter.workspace_bytes);
    require(cudaMemsetAsync(workspace, 0, sorter.workspace_bytes, owner->stream));
    sorter_attach(sorter, workspace);
    plan_describe(owner, "sample sort, into %u buckets", sorter.stages[0].sampled.bucket_count());
}

DEFINE_METHOD(cuda, sort) = {prepare, State<Plan>::release, nullptr, tunables};
