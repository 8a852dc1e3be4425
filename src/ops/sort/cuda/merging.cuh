/* An iterative merge sort: tiles are sorted on chip, and then merged in global passes of up to
 * eight ways, each block finding its share of the runs by co-rank. Large tiles and many ways make
 * few passes. It takes floating-point keys without payloads. This file plans and launches the
 * kernels of merge.cuh. */
#pragma once

#include "ops/cuda/arena.cuh"
#include "ops/sort/cuda/merge.cuh"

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

/* The values of the setting STAGE. The last two are for measuring one step of the sort alone: it
 * sorts each RUN_LENGTH keys, or merges each WAYS sorted runs of that length. */
enum Portion { WHOLE_SORT, ONLY_TILES, ONE_PASS };

struct Merging {
    int64_t count, run_length;
    Portion portion;
    int ways; /* at most */
    const Shape *tiles, *passes;
    int tile_keys, levels, pass_count, processors;
    Key *spare;
    int64_t *ranks;
    Order order;
};

/* Of two-way merges. */
static int levels_for(int ways) {
    int levels = 1;
    while (1 << levels < ways)
        levels++;
    return levels;
}

static Pass pass_for(const Merging &plan, int64_t run_length, int ways, unsigned *tiles) {
    const int64_t group = min(run_length * ways, plan.count);
    const int tile_keys =
        WARP *
        (int)blocks_for(blocks_for(group, blocks_for(group, plan.passes->merged_keys)), WARP);
    const unsigned a_group = blocks_for(group, tile_keys);
    *tiles = (unsigned)(plan.count / group * a_group) + blocks_for(plan.count % group, tile_keys);
    /* While all blocks run at once, a launch of its own for the search would only add a wait. */
    int64_t *ranks = *tiles > 3U * plan.processors ? plan.ranks : nullptr;
    const int levels = levels_for(ways);
    return {nullptr, nullptr,   plan.count, run_length, ways,
            levels,  tile_keys, a_group,    ranks,      plan.order};
}

static void launch_pass(const Merging &plan, const Key *in, Key *out, int64_t run_length, int ways,
                        cudaStream_t stream) {
    unsigned tiles;
    Pass pass = pass_for(plan, run_length, ways, &tiles);
    pass.in = in;
    pass.out = out;
    if (pass.ranks)
        find_ranks<<<blocks_for(tiles, SEARCH_THREADS / WARP), SEARCH_THREADS, 0, stream>>>(pass,
                                                                                            tiles);
    plan.passes->merge<<<tiles, plan.passes->threads, plan.passes->shared_bytes, stream>>>(pass);
}

static void merge_sort(const Merging &plan, const Key *in, Key *out, cudaStream_t stream) {
    Key *const buffers[] = {out, plan.spare};
    if (plan.portion == ONE_PASS)
        return launch_pass(plan, in, buffers[0], plan.run_length, plan.ways, stream);
    plan.tiles->sort<<<blocks_for(plan.count, plan.tile_keys), plan.tiles->threads,
                       plan.tiles->shared_bytes, stream>>>(in, buffers[plan.pass_count % 2],
                                                           plan.count, plan.tile_keys, plan.order);
    for (int left = plan.pass_count, done = 0; left; left--) {
        const int levels = (plan.levels - done + left - 1) / left;
        launch_pass(plan, buffers[left % 2], buffers[(left - 1) % 2],
                    (int64_t)plan.tile_keys << done, 1 << levels, stream);
        done += levels;
    }
}

/* The usual one, or the next smaller that the GPU has shared memory for. */
static const Shape *choose_shape(ksweep_plan *owner, const Request *request, const char *setting,
                                 int usual) {
    const size_t room =
        device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - sizeof(Shares) - 64;
    while (shapes[usual].shared_bytes > room)
        usual--;
    const int index = (int)tuning_of(request, setting, usual);
    if (index >= SHAPES || shapes[index].shared_bytes > room)
        plan_give_up(owner, KSWEEP_UNSUPPORTED, "%s is %d, and this GPU has no such tile", setting,
                     index);
    cudaFuncSetAttribute(shapes[index].sort, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         (int)shapes[index].shared_bytes);
    cudaFuncSetAttribute(shapes[index].merge, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         (int)shapes[index].shared_bytes);
    return &shapes[index];
}

static void choose_tiles(ksweep_plan *owner, const Request *request, Merging &plan) {
    const Choice *usual = choices;
    while (plan.count > usual->most_keys)
        usual++;
    const int64_t run_keys = std::min(plan.run_length, plan.count);
    int fitting = 0;
    while (fitting + 1 < SHAPES && shapes[fitting].keys < run_keys)
        fitting++;
    const bool only_tiles = plan.portion == ONLY_TILES;
    plan.tiles = choose_shape(owner, request, "TILE", only_tiles ? fitting : usual->tile);
    plan.passes = choose_shape(owner, request, "PASS", usual->pass);
    if (only_tiles && run_keys > plan.tiles->keys)
        plan_give_up(owner, KSWEEP_UNSUPPORTED, "its tile holds %d keys at most", plan.tiles->keys);
    plan.tile_keys = only_tiles ? (int)run_keys : plan.tiles->keys;
}

static void plan_merge(Arena &memory, const Request *request, Order order, Merging &plan) {
    ksweep_plan *owner = memory.plan;
    plan.count = request->in[0].cols;
    plan.portion = (Portion)tuning_of(request, "STAGE", WHOLE_SORT);
    plan.run_length = tuning_of(request, "RUN_LENGTH", 1);
    plan.ways = (int)tuning_of(request, "WAYS", MOST_WAYS);
    plan.processors = device_attribute(cudaDevAttrMultiProcessorCount);
    plan.order = order;
    choose_tiles(owner, request, plan);
    if (plan.portion == WHOLE_SORT) {
        if (plan.ways & (plan.ways - 1))
            plan_give_up(owner, KSWEEP_UNSUPPORTED, "WAYS is 2, 4 or 8");
        while ((int64_t)plan.tile_keys << plan.levels < plan.count)
            plan.levels++;
        plan.pass_count = (int)blocks_for(plan.levels, levels_for(plan.ways));
        plan.spare = memory.allocate<Key>(plan.count);
    }
    const int64_t shortest = plan.portion == ONE_PASS ? plan.run_length : plan.tile_keys;
    if (plan.count / shortest >= INT32_MAX / 2)
        plan_give_up(owner, KSWEEP_UNSUPPORTED,
                     "runs this short need more blocks than a launch has");
    const int64_t most_tiles =
        plan.count / shortest + plan.count / (plan.passes->merged_keys / 2) + 2;
    plan.ranks = memory.allocate<int64_t>(most_tiles * MOST_WAYS);
    plan_describe(owner, "tiles of %d keys, and %d passes", plan.tile_keys, plan.pass_count);
}
