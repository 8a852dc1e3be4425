/* `merge`, an iterative merge sort: tiles are sorted on chip, and then merged in global passes of
 * up to eight ways, each block finding its share of the runs by co-rank. Large tiles and many ways
 * make few passes. `auto` chooses by the number of keys between that, ranking and a sample sort. */
#include "workloads/sort/gpu/merge.cuh"
#include "workloads/sort/gpu/ranking.cuh"
#include "workloads/sort/gpu/sampled.cuh"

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
enum Method { MERGE, RANKING, SAMPLED, METHODS };
static const int64_t most_keys[METHODS] = {INT64_MAX, 1 << 18, 1 << 30};

enum { MOST_RANKED = 8192 };

struct Plan {
    Method method;
    const Shape *tiles, *passes;
    int tile_keys, levels, pass_count, processors;
    Key *spare;
    int64_t *ranks;
    Sampled sampled;
    Dealer dealer;
    ksweep_sort samples; /* which the fields for merging then serve, unless they are ranked */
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

static void merge_sort(const Plan &plan, const ksweep_sort *p, cudaStream_t stream) {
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

template <typename T>
static void rank_keys(const ksweep_sort *p, Order order, cudaStream_t stream) {
    sort_by_ranking<T><<<blocks_for(p->count, WARP), RANKING_STEP, 0, stream>>>(
        (const Key *)p->in, (Key *)p->out, (int)p->count, order);
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    const Plan &plan = *(const Plan *)context->state;
    if (plan.method == MERGE)
        return merge_sort(plan, p, context->stream);
    if (plan.method == RANKING)
        return rank_keys<ksweep_value>(p, plan.order, context->stream);
    const int64_t threads = max(plan.samples.count, (int64_t)2 * plan.sampled.bucket_count());
    draw_samples<<<blocks_for(threads, 256), 256, 0, context->stream>>>(plan.sampled);
    if (plan.tiles)
        merge_sort(plan, &plan.samples, context->stream);
    else
        rank_keys<Key>(&plan.samples, plan.order, context->stream);
    sampled_sort(plan.sampled, plan.dealer, context->stream);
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

/* Less what a kernel declares statically. */
static int shared_room() {
    return device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - 1024;
}

static size_t sampled_bytes(const Sampled &s) {
    return sizeof(Key) * ((size_t)s.bucket_count() * BUCKET_ROOM +
                          (s.group_count > 1 ? (size_t)s.group_count * s.group_room : 0));
}

static void plan_sampled(ksweep_context *context, const ksweep_sort *p, Plan *plan) {
    Sampled &s = plan->sampled = sampled_shape((uint32_t)p->count);
    s.oversampling = (uint32_t)ksweep_tuning(context, "SAMPLES", s.oversampling);
    if (s.oversampling < 1 || s.oversampling > 256)
        ksweep_skip(context, "SAMPLES is from 1 to 256");
    const size_t samples = (size_t)s.bucket_count() * s.oversampling;
    s.in = (const Key *)p->in;
    s.out = (Key *)p->out;
    s.order = plan->order;
    s.buckets = (Key *)allocate(context, sampled_bytes(s));
    s.groups = s.buckets + (size_t)s.bucket_count() * BUCKET_ROOM;
    s.drawn = (Key *)allocate(context, 2 * samples * sizeof(Key));
    s.samples = s.drawn + samples;
    s.fillings =
        (Filling *)allocate(context, (s.bucket_count() + s.group_count + 1) * sizeof(Filling));
    plan->samples = *p;
    plan->samples.in = (const ksweep_value *)s.drawn;
    plan->samples.out = (ksweep_value *)s.samples;
    if ((plan->samples.count = (int64_t)samples) > MOST_RANKED)
        plan_merge(context, &plan->samples, plan);
    plan->dealer = dealer_for(s.count, shared_room());
    cudaFuncSetAttribute(plan->dealer.deal, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         plan->dealer.shared_bytes);
    cudaFuncSetAttribute(finish_buckets, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         sizeof(Bucket));
    ksweep_note(context, "sample sort, into %u buckets", s.bucket_count());
}

static bool sampled_fits(int64_t count) {
    size_t unused = 0, total = 0;
    cudaMemGetInfo(&unused, &total);
    return count <= most_keys[SAMPLED] &&
           sampled_bytes(sampled_shape((uint32_t)count)) < unused / 2 &&
           usual_dealer.shared_bytes < shared_room();
}

static Method fastest_for(int64_t count) {
    if (count <= MOST_RANKED)
        return RANKING;
    return count > 10240 && sampled_fits(count) ? SAMPLED : MERGE;
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    Plan *plan = (Plan *)ksweep_state(context, sizeof *plan);
    plan->processors = device_attribute(cudaDevAttrMultiProcessorCount);
    plan->order = {p->descending ? ~Key(0) : 0};
    const long method = strcmp(context->kernel, "auto") == 0
                            ? ksweep_tuning(context, "METHOD", fastest_for(p->count))
                            : (long)MERGE;
    if (method >= METHODS || p->count > most_keys[method] ||
        (method == SAMPLED && !sampled_fits(p->count)))
        ksweep_skip(context, "METHOD %ld cannot take this many keys on this GPU", method);
    if ((plan->method = (Method)method) == RANKING)
        ksweep_note(context, "ranking");
    else
        (method == MERGE ? plan_merge : plan_sampled)(context, p, plan);
}
