/* `merge`, an iterative merge sort: tiles are sorted on chip, and then merged in global passes of
 * up to eight ways, each block finding its share of the runs by co-rank. Large tiles and many ways
 * make few passes. It takes floating-point keys without payloads.
 *
 * `auto` is sorter.cuh's sort. It merges only what is too large for that. */
#include "workloads/sort/gpu/merge.cuh"
#include "workloads/sort/gpu/sorter.cuh"

#include <cstring>

struct Shape {
    void (*sort)(const Key *, Key *, int64_t, int, Order);
    void (*merge)(Pass);
    int threads, keys, merged_keys;
    size_t shared_bytes;
};

template <int THREADS, int ITEMS, int AT_ONCE> static constexpr Shape shape() {
    using B = Blocks<THREADS, ITEMS, AT_ONCE>;
    return {sort_tiles<B>, merge_pass<B>, THREADS, B::keys, B::merged_keys, B::shared_bytes};
}

/* By the parameters TILE and PASS, in ascending order of keys. */
static const Shape shapes[] = {shape<256, 5, 1>(), shape<256, 17, 4>(), shape<512, 9, 2>(),
                               shape<256, 33, 16 / sizeof(Key)>(), shape<512, 17, 2>()};
enum { SHAPES = sizeof shapes / sizeof *shapes };

/* Small blocks spread few keys over the chip, and large ones search least for each key. */
static const struct Choice {
    int64_t most_keys;
    int tile, pass;
} choices[] = {{1280, 0, 0},    {4352, sizeof(Key) == 4 ? 1 : 0, 0},
               {10240, 0, 0},   {294912, 2, 0},
               {1 << 22, 4, 1}, {INT64_MAX, 3, sizeof(Key) == 4 ? 3 : 4}};

struct Merging {
    const Shape *tiles, *passes;
    int tile_keys, levels, pass_count, processors;
    Key *spare;
    int64_t *ranks;
    Order order;
};

static Pass pass_for(const Merging &plan, const ksweep_sort *p, int64_t run_length, int ways,
                     unsigned *tiles) {
    const int64_t group = min(run_length * ways, p->count);
    const int tile_keys =
        WARP *
        (int)blocks_for(blocks_for(group, blocks_for(group, plan.passes->merged_keys)), WARP);
    const unsigned a_group = blocks_for(group, tile_keys);
    *tiles = (unsigned)(p->count / group * a_group) + blocks_for(p->count % group, tile_keys);
    /* While all blocks run at once, a launch of its own for the search would only add a wait. */
    return {nullptr,    nullptr, p->count,
            run_length, ways,    ways > 4 ? 3 : ways > 2 ? 2 : 1,
            tile_keys,  a_group, *tiles > 3U * plan.processors ? plan.ranks : nullptr,
            plan.order};
}

static void launch_pass(const Merging &plan, const ksweep_sort *p, const Key *in, Key *out,
                        int64_t run_length, int ways, cudaStream_t stream) {
    unsigned tiles;
    Pass pass = pass_for(plan, p, run_length, ways, &tiles);
    pass.in = in;
    pass.out = out;
    if (pass.ranks)
        find_ranks<<<blocks_for(tiles, SEARCH_THREADS / WARP), SEARCH_THREADS, 0, stream>>>(pass,
                                                                                            tiles);
    plan.passes->merge<<<tiles, plan.passes->threads, plan.passes->shared_bytes, stream>>>(pass);
}

static void merge_sort(const Merging &plan, const ksweep_sort *p, cudaStream_t stream) {
    Key *const buffers[] = {(Key *)p->out, plan.spare};
    if (p->stage == KSWEEP_SORT_PASS)
        return launch_pass(plan, p, (const Key *)p->in, buffers[0], p->run_length, p->ways, stream);
    plan.tiles->sort<<<blocks_for(p->count, plan.tile_keys), plan.tiles->threads,
                       plan.tiles->shared_bytes, stream>>>(
        (const Key *)p->in, buffers[plan.pass_count % 2], p->count, plan.tile_keys, plan.order);
    for (int left = plan.pass_count, done = 0; left; left--) {
        const int levels = (plan.levels - done + left - 1) / left;
        launch_pass(plan, p, buffers[left % 2], buffers[(left - 1) % 2],
                    (int64_t)plan.tile_keys << done, 1 << levels, stream);
        done += levels;
    }
}

/* The usual one, or the next smaller that the GPU has shared memory for. */
static const Shape *choose_shape(ksweep_context *context, const char *parameter, long usual) {
    const size_t room =
        device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - sizeof(Shares) - 64;
    while (shapes[usual].shared_bytes > room)
        usual--;
    const long index = ksweep_tuning(context, parameter, usual);
    if (index >= SHAPES || shapes[index].shared_bytes > room)
        ksweep_skip(context, "%s is %ld, and this GPU has no such tile", parameter, index);
    cudaFuncSetAttribute(shapes[index].sort, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         (int)shapes[index].shared_bytes);
    cudaFuncSetAttribute(shapes[index].merge, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         (int)shapes[index].shared_bytes);
    return &shapes[index];
}

static void *allocate(ksweep_context *context, size_t bytes) {
    context->memory_bytes += bytes;
    return ksweep_alloc(context, bytes);
}

static void plan_merge(ksweep_context *context, const ksweep_sort *p, Merging *plan) {
    plan->processors = device_attribute(cudaDevAttrMultiProcessorCount);
    plan->order = order_of(p->key_kind, p->descending);
    if (p->stage == KSWEEP_SORT_WHOLE)
        plan->spare = (Key *)allocate(context, p->count * sizeof(Key));
    const Choice *usual = choices;
    while (p->count > usual->most_keys)
        usual++;
    long fitting = 0;
    while (fitting + 1 < SHAPES && shapes[fitting].keys < min(p->run_length, p->count))
        fitting++;
    plan->tiles =
        choose_shape(context, "TILE", p->stage == KSWEEP_SORT_TILES ? fitting : usual->tile);
    plan->passes = choose_shape(context, "PASS", usual->pass);
    plan->tile_keys = plan->tiles->keys;
    if (p->stage == KSWEEP_SORT_TILES && min(p->run_length, p->count) > plan->tile_keys)
        ksweep_skip(context, "its tile holds %d keys at most", plan->tile_keys);
    if (p->stage == KSWEEP_SORT_TILES)
        plan->tile_keys = (int)min(p->run_length, p->count);
    const long ways = ksweep_tuning(context, "WAYS", MOST_WAYS), most = __builtin_ctzl(ways | 16);
    if (ways != 2 && ways != 4 && ways != 8)
        ksweep_skip(context, "WAYS is 2, 4 or 8");
    while (p->stage == KSWEEP_SORT_WHOLE && (int64_t)plan->tile_keys << plan->levels < p->count)
        plan->levels++;
    plan->pass_count = (int)blocks_for(plan->levels, most);
    const int64_t shortest = p->stage == KSWEEP_SORT_PASS ? p->run_length : plan->tile_keys;
    if (p->count / shortest >= INT32_MAX / 2)
        ksweep_skip(context, "runs this short need more blocks than a launch has");
    plan->ranks = (int64_t *)allocate(
        context, (p->count / shortest + p->count / (plan->passes->merged_keys / 2) + 2) *
                     MOST_WAYS * sizeof(int64_t));
    ksweep_note(context, "tiles of %d keys, and %d passes", plan->tile_keys, plan->pass_count);
}

/* The values of the parameter METHOD. */
enum Method { FASTEST = -1, MERGE, RANKING, SAMPLED };

enum { MOST_FORCED_RANKED = 1 << 18, MOST_OVERSAMPLING = 256 };

struct Plan {
    bool merges;
    Merging merging;
    Sorter sorter;
};

static bool plan_sorter(ksweep_context *context, const ksweep_sort *p, long method,
                        Sorter &sorter) {
    const Order order = order_of(p->key_kind, p->descending);
    if (p->count > (method == RANKING ? (int64_t)MOST_FORCED_RANKED : MOST_SAMPLED))
        return false;
    const long samples = ksweep_tuning(context, "SAMPLES", 0);
    if (samples < 0 || samples > MOST_OVERSAMPLING)
        ksweep_skip(context, "SAMPLES is from 1 to %d", MOST_OVERSAMPLING);
    if (method == FASTEST && !samples)
        return sorter_plan(sorter, p->count, p->payload_bytes, order);
    if (method == RANKING)
        return sorter_plan_as(sorter, (uint32_t)p->count, p->payload_bytes, order, nullptr);
    Aim aim = usual_aim((uint32_t)p->count);
    aim.forced_oversampling = (uint32_t)samples;
    return sorter_plan_as(sorter, (uint32_t)p->count, p->payload_bytes, order, &aim);
}

static bool leaves_memory(const Sorter &sorter) {
    size_t unused = 0, total = 0;
    cudaMemGetInfo(&unused, &total);
    return sorter.workspace_bytes < unused / 2;
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    Plan *plan = (Plan *)ksweep_state(context, sizeof *plan);
    Sorter &sorter = plan->sorter;
    const bool is_auto = strcmp(context->kernel, "auto") == 0;
    const long method = is_auto ? ksweep_tuning(context, "METHOD", FASTEST) : (long)MERGE;
    const bool can_merge = p->key_kind == KSWEEP_KEYS_FLOATING && !p->payload_bytes;
    if (method < FASTEST || method > SAMPLED)
        ksweep_skip(context, "METHOD is 0, 1 or 2");
    const bool planned = method != MERGE && plan_sorter(context, p, method, sorter);
    plan->merges = method == MERGE;
    if (method == FASTEST && can_merge)
        plan->merges = !planned || !leaves_memory(sorter);
    if (plan->merges && !can_merge)
        ksweep_skip(context, "it merges only floating-point keys without payloads");
    if (plan->merges)
        return plan_merge(context, p, &plan->merging);
    if (!planned)
        ksweep_skip(context, "its method cannot take this many keys on this GPU");
    if (!sorter.stage_count)
        return ksweep_note(context, "ranking");
    sorter_attach(sorter, allocate(context, sorter.workspace_bytes));
    ksweep_note(context, "sample sort, into %u buckets", sorter.stages[0].sampled.bucket_count());
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    const Plan &plan = *(const Plan *)context->state;
    if (plan.merges)
        merge_sort(plan.merging, p, context->stream);
    else
        sorter_run(plan.sorter, p->in, p->payload_in, p->out, p->payload_out, context->stream);
}
