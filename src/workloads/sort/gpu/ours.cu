/* `merge`, an iterative merge sort: tiles are sorted on chip, and then merged in global passes of
 * up to eight ways, each block finding its share of the runs by co-rank. Large tiles and many ways
 * make few passes. `auto` is the same, but ranks a few keys, and radix sorts many 32-bit ones. */
#include "workloads/sort/gpu/merge.cuh"
#include "workloads/sort/gpu/radix.cuh"
#include "workloads/sort/gpu/ranking.cuh"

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

/* The values of the parameter METHOD. */
enum Method { MERGE, RANKING, RADIX, METHODS };

struct Plan {
    Method method;
    const Shape *tiles, *passes;
    int tile_keys, levels, pass_count, processors;
    Key *spare;
    int64_t *ranks;
    Radix radix;
    Order order;
};

static Pass pass_for(const Plan &plan, const ksweep_sort *p, int64_t run_length, int ways,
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

static void launch_pass(const Plan &plan, const ksweep_sort *p, const Key *in, Key *out,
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

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    const Plan &plan = *(const Plan *)context->state;
    Key *const buffers[] = {(Key *)p->out, plan.spare};
    if (plan.method == RANKING)
        return sort_by_ranking<<<blocks_for(p->count, WARP), RANKING_STEP, 0, context->stream>>>(
            p->in, p->out, (int)p->count, p->descending ? -1 : 1);
    if (plan.method == RADIX)
        return radix_sort(plan.radix, plan.processors, context->stream);
    if (p->stage == KSWEEP_SORT_PASS)
        return launch_pass(plan, p, (const Key *)p->in, buffers[0], p->run_length, p->ways,
                           context->stream);
    plan.tiles->sort<<<blocks_for(p->count, plan.tile_keys), plan.tiles->threads,
                       plan.tiles->shared_bytes, context->stream>>>(
        (const Key *)p->in, buffers[plan.pass_count % 2], p->count, plan.tile_keys, plan.order);
    for (int left = plan.pass_count, done = 0; left; left--) {
        const int levels = (plan.levels - done + left - 1) / left;
        launch_pass(plan, p, buffers[left % 2], buffers[(left - 1) % 2],
                    (int64_t)plan.tile_keys << done, 1 << levels, context->stream);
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

static void plan_merge(ksweep_context *context, const ksweep_sort *p, Plan *plan) {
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
    const long ways = ksweep_tuning(context, "WAYS", MOST_WAYS), most = ways > 4   ? 3
                                                                        : ways > 2 ? 2
                                                                                   : 1;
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

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    Plan *plan = (Plan *)ksweep_state(context, sizeof *plan);
    plan->processors = device_attribute(cudaDevAttrMultiProcessorCount);
    plan->order = {p->descending ? ~Key(0) : 0};
    const Method fastest = p->count <= 8192 ? RANKING
                           : sizeof(Key) == 4 && p->count >= 3 << 19 && p->count <= RADIX_MOST_KEYS
                               ? RADIX
                               : MERGE;
    const long method = strcmp(context->kernel, "auto") == 0
                            ? ksweep_tuning(context, "METHOD", fastest)
                            : (long)MERGE;
    if (method >= METHODS || (method == RANKING && p->count > 1 << 18) ||
        (method == RADIX && p->count > RADIX_MOST_KEYS))
        ksweep_skip(context, "METHOD %ld cannot take this many keys", method);
    if ((plan->method = (Method)method) == RANKING)
        return ksweep_note(context, "ranking");
    if (p->stage == KSWEEP_SORT_WHOLE)
        plan->spare = (Key *)allocate(context, p->count * sizeof(Key));
    if (method == MERGE)
        return plan_merge(context, p, plan);
    const uint32_t tiles = blocks_for(p->count, RADIX_TILE);
    plan->radix = {(const Key *)p->in, (Key *)p->out,
                   plan->spare,        (Tally *)allocate(context, radix_tally_bytes(tiles)),
                   (uint32_t)p->count, tiles,
                   plan->order};
    ksweep_note(context, "radix sort");
}
