/* Our fastest GPU sort, as plain functions: sorter_plan, and then sorter_run any number of times.
 *
 * A few thousand pairs are ranked. More get a sample sort, whose samples are sorted in the same way
 * in their turn. So a plan is a short chain of sample sorts, and a ranking at its end. */
#pragma once

#include "ops/sort/cuda/ranking.cuh"
#include "ops/sort/cuda/sampled.cuh"

#include <algorithm>
#include <cmath>

enum { MOST_RANKED = 8192, MOST_STAGES = 6, SMALL_BLOCK = 256 };

constexpr int64_t MOST_SAMPLED = INT64_C(1) << 31;

struct Dealer {
    void (*kernel)(Deal);
    uint32_t tile;

    size_t shared_bytes(uint32_t payload_bytes) const {
        return std::max(tile * dealt_pair_bytes(payload_bytes), sizeof(Search));
    }
};

template <int ITEMS> static constexpr Dealer dealer() {
    return {deal_pairs<ITEMS>, DEAL_THREADS * ITEMS};
}

/* Small tiles spread few pairs over the chip, and large ones write longer pieces. */
#ifdef KSWEEP_U32
static const Dealer dealers[] = {dealer<4>(), dealer<14>(), dealer<20>()};
#else
static const Dealer dealers[] = {dealer<4>(), dealer<11>()};
#endif

enum { DEALERS = sizeof dealers / sizeof *dealers };

/* What a sample sort is asked to aim at. */
struct Aim {
    uint32_t mean, oversampling; /* pairs and samples for each bucket */
    uint32_t bucket_threads;     /* of the first launch; 0 for as many as a bucket's room needs */
    uint32_t dealer;
    uint32_t most_direct; /* buckets that one pass may deal into */
    uint32_t forced_oversampling =
        0; /* if not 0: this many samples, with the room of the usual number */
};

/* One sample sort of the chain. */
struct Stage {
    Sampled sampled;
    Dealer dealer;
    uint32_t tile, bucket_threads, large_threads, batch_groups;
    uint32_t *large_counts, *large;
};

struct Sorter {
    Stage stages[MOST_STAGES];
    int stage_count;
    uint32_t count, payload_bytes, processors;
    Order order;
    bool overlaps;
    size_t workspace_bytes;
};

/* Of the shared memory for one of `at_once` blocks, what a kernel can ask for when it is launched.
 */
template <typename Kernel> static size_t shared_room(Kernel kernel, uint32_t at_once) {
    cudaFuncAttributes attributes = {};
    cudaFuncGetAttributes(&attributes, kernel);
    const size_t most = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    const size_t share = device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / at_once -
                         device_attribute(cudaDevAttrReservedSharedMemoryPerBlock);
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         (int)(most - attributes.sharedSizeBytes));
    return std::min(most, share) - attributes.sharedSizeBytes;
}

/* The largest up to `last` that has shared memory for two blocks at once, or failing that for one.
 */
static Dealer fitting_dealer(uint32_t last, uint32_t payload_bytes) {
    for (uint32_t at_once = 2; at_once; at_once--)
        for (const Dealer *dealer = dealers + last; dealer > dealers; dealer--)
            if (dealer->shared_bytes(payload_bytes) <= shared_room(dealer->kernel, at_once))
                return *dealer;
    shared_room(dealers[0].kernel, 1);
    return dealers[0];
}

/* The room for each of some bins with which hardly one sort in 10^8 overflows any. The share of the
 * input between so many samples has a gamma distribution, whose tail Chernoff's bound gives. */
static uint32_t room_for(double mean, double samples, double bins, uint32_t tolerated) {
    const double exponent = log(1e8 * bins) / (samples + tolerated);
    double ratio = 1 + exponent + sqrt(2 * exponent);
    for (int step = 0; step < 4; step++)
        ratio -= (ratio - 1 - log(ratio) - exponent) / (1 - 1 / ratio);
    const double room = mean * ratio * (samples + tolerated) / samples;
    return blocks_for((int64_t)(room + 4 * sqrt(room)), WARP) * WARP;
}

/* Few pairs get one pass, into about a bucket for each multiprocessor. Many get buckets that fill
 * most of a block, and larger blocks once two passes would have hundreds of bins each. */
static Aim usual_aim(uint32_t count) {
    if (count <= 3 << 20) {
        const uint32_t mean = std::clamp(count / 128, 1024U, 4096U);
        return {mean, std::max(mean / 256, 8U), 0, count > 3 << 19 ? 1U : 0U, MOST_FAN};
    }
    const uint32_t threads = count > 80 << 20 ? 2 * SMALL_BLOCK : SMALL_BLOCK;
    const uint32_t dealer = count > 12 << 20 ? DEALERS - 1 : 1;
    return {threads * BUCKET_ITEMS * 7 / 10, 24, threads, dealer, MOST_FAN / 2};
}

/* Sets the numbers of groups, buckets and samples, and their room. */
static bool shape_stage(Sampled &s, Aim aim, uint32_t capacity) {
    const uint32_t buckets = blocks_for(s.count, std::min(aim.mean, capacity * 2 / 5));
    s.group_count = buckets <= aim.most_direct ? 1 : (uint32_t)sqrt(buckets);
    /* A search takes as many steps up to the next power of two, so the first pass fills that. */
    const uint32_t power = 1U << (int)lround(log2(s.group_count));
    if (blocks_for(buckets, power) <= MOST_FAN)
        s.group_count = power;
    s.fan = std::max(blocks_for(buckets, s.group_count), 2U);
    const double mean = (double)s.count / s.bucket_count();
    for (s.oversampling = aim.oversampling;; s.oversampling++) {
        s.buckets.room =
            room_for(mean, s.oversampling, s.bucket_count(), s.oversampling / TIE_SHARE);
        if (s.buckets.room <= capacity)
            break;
    }
    if (s.group_count > 1)
        s.groups.room = room_for(mean * s.fan, s.fan * s.oversampling, s.group_count,
                                 s.oversampling / TIE_SHARE);
    if (aim.forced_oversampling)
        s.oversampling = aim.forced_oversampling;
    return s.group_count <= MOST_FAN && s.fan <= MOST_FAN;
}

/* Hands out parts of the workspace. Without one, it only adds up their bytes. */
struct Layout {
    char *base;
    size_t used = 0;

    template <typename T> T *take(size_t count) {
        T *part = base ? (T *)(base + used) : nullptr;
        used += (count * sizeof(T) + 255) / 256 * 256;
        return part;
    }
    Pairs take_pairs(size_t count, uint32_t payload_bytes) {
        return {take<Key>(count), take<char>(count * payload_bytes), payload_bytes};
    }
};

static void lay_out(Stage &stage, uint32_t payload_bytes, Layout &layout) {
    Sampled &s = stage.sampled;
    const uint32_t batches = blocks_for(s.group_count, stage.batch_groups);
    const size_t batch_buckets = (size_t)stage.batch_groups * s.fan;
    s.drawn = layout.take<Key>(s.sample_count());
    s.samples = layout.take<Key>(s.sample_count());
    s.groups.splitters = layout.take<Splitter>(s.group_count);
    s.buckets.splitters = layout.take<Splitter>(s.bucket_count());
    const size_t before_counters = layout.used;
    s.overflow = layout.take<uint32_t>(1);
    s.groups.counts = layout.take<uint32_t>(s.group_count);
    s.buckets.counts = layout.take<uint32_t>(s.bucket_count());
    stage.large_counts = layout.take<uint32_t>(batches);
    s.counters = (uint32_t)((layout.used - before_counters) / sizeof(uint32_t));
    stage.large = layout.take<uint32_t>(batch_buckets);
    /* The last bin may overflow by a tile. */
    s.groups.pairs =
        layout.take_pairs((size_t)s.group_count * s.groups.room + stage.tile, payload_bytes);
    s.buckets.pairs = layout.take_pairs(batch_buckets * s.buckets.room + stage.tile, payload_bytes);
}

static bool plan_stage(Stage &stage, uint32_t count, uint32_t payload_bytes, Aim aim) {
    enum { BATCH_PAIRS = 1 << 27 }; /* enough to hide the ends of its launches */
    stage = {};
    stage.dealer = fitting_dealer(aim.dealer, payload_bytes);
    stage.tile = stage.dealer.tile;
    const size_t bucket_room = shared_room(finish_buckets, 1);
    uint32_t most_threads = MOST_BUCKET_THREADS;
    while (Bucket::bytes(most_threads, payload_bytes) > bucket_room)
        most_threads -= WARP;

    Sampled &s = stage.sampled;
    s.count = count;
    if (!shape_stage(s, aim, most_threads * BUCKET_ITEMS))
        return false;
    stage.large_threads = blocks_for(s.buckets.room, WARP * BUCKET_ITEMS) * WARP;
    stage.bucket_threads = aim.bucket_threads ? aim.bucket_threads : stage.large_threads;
    stage.bucket_threads = std::min(stage.bucket_threads, most_threads);
    stage.batch_groups = blocks_for(s.group_count, blocks_for(count, BATCH_PAIRS));
    return true;
}

/* Points the plan at a workspace of `workspace_bytes`, aligned to 256 bytes. */
static void sorter_attach(Sorter &sorter, void *workspace) {
    Layout layout = {(char *)workspace};
    for (int i = 0; i < sorter.stage_count; i++)
        lay_out(sorter.stages[i], i ? 0 : sorter.payload_bytes, layout);
    sorter.workspace_bytes = layout.used;
}

/* Plans for the current GPU: a sample sort with that aim, or for NULL a ranking. Returns false
 * where the pairs are too many. */
static bool sorter_plan_as(Sorter &sorter, uint32_t count, uint32_t payload_bytes, Order order,
                           const Aim *aim) {
    sorter = {};
    sorter.count = count;
    sorter.payload_bytes = payload_bytes;
    sorter.order = order;
    sorter.processors = device_attribute(cudaDevAttrMultiProcessorCount);
    sorter.overlaps = can_overlap(draw_samples);
    if (!aim)
        return true;
    Stage *stage = sorter.stages;
    if (!plan_stage(*stage, count, payload_bytes, *aim))
        return false;
    for (uint32_t samples; (samples = stage->sampled.sample_count()) > MOST_RANKED;)
        if (!plan_stage(*++stage, samples, 0, usual_aim(samples)))
            return false;
    sorter.stage_count = (int)(stage - sorter.stages) + 1;
    sorter_attach(sorter, nullptr);
    return true;
}

/* The same, in the fastest way. */
static inline bool sorter_plan(Sorter &sorter, int64_t count, uint32_t payload_bytes, Order order) {
    if (count > MOST_SAMPLED)
        return false;
    const Aim aim = usual_aim((uint32_t)count);
    return sorter_plan_as(sorter, (uint32_t)count, payload_bytes, order,
                          count > MOST_RANKED ? &aim : nullptr);
}

static void launch_deal(const Stage &stage, Deal deal, uint32_t sources, Launcher &launch) {
    const dim3 blocks(blocks_for(deal.from.room, stage.tile), sources);
    launch(stage.dealer.kernel, blocks, DEAL_THREADS,
           stage.dealer.shared_bytes(deal.to.pairs.payload_bytes), deal);
}

/* After the samples are sorted. */
static void deal_and_finish(const Stage &stage, const Sampled &s, uint32_t processors,
                            Launcher &launch) {
    const uint32_t payload_bytes = s.in.payload_bytes;
    launch(choose_splitters, blocks_for(s.bucket_count() + s.group_count, SMALL_BLOCK), SMALL_BLOCK,
           0, s);
    const Bins input = {s.in, nullptr, nullptr, s.count};
    Deal deal = {input, s.buckets, 0, 1, s.fan, s.overflow, s.order};
    if (s.group_count > 1) {
        launch_deal(stage, {input, s.groups, 0, 1, s.group_count, s.overflow, s.order}, 1, launch);
        deal = {s.groups, s.buckets, 0, s.group_count, s.fan, s.overflow, Order{}};
    }
    for (uint32_t first = 0; first < s.group_count; first += stage.batch_groups) {
        const uint32_t groups = std::min(stage.batch_groups, s.group_count - first);
        deal.first_source = first;
        launch_deal(stage, deal, groups, launch);
        Batch batch = {first, stage.large_counts + first / stage.batch_groups, stage.large, false,
                       first + groups == s.group_count};
        launch(finish_buckets, dim3(s.fan, groups), stage.bucket_threads,
               Bucket::bytes(stage.bucket_threads, payload_bytes), s, batch);
        batch.of_large = true;
        if (stage.large_threads > stage.bucket_threads)
            launch(finish_buckets, 2 * processors, stage.large_threads,
                   Bucket::bytes(stage.large_threads, payload_bytes), s, batch);
    }
}

static void sort_from_stage(const Sorter &sorter, int index, Pairs in, Pairs out, uint32_t count,
                            Order order, Launcher &launch) {
    if (index == sorter.stage_count) {
        const auto kernel =
            order.flip_if_negative ? sort_by_ranking<FloatingKey> : sort_by_ranking<Key>;
        return launch(kernel, blocks_for(count, WARP), RANKING_STEP, 0, in, out, (int)count, order);
    }
    const Stage &stage = sorter.stages[index];
    Sampled s = stage.sampled;
    s.in = in;
    s.out = out;
    s.order = order;
    launch(draw_samples, blocks_for(std::max(s.sample_count(), s.counters), SMALL_BLOCK),
           SMALL_BLOCK, 0, s);
    const Pairs drawn = {s.drawn, nullptr, 0}, samples = {s.samples, nullptr, 0};
    sort_from_stage(sorter, index + 1, drawn, samples, s.sample_count(), Order{}, launch);
    deal_and_finish(stage, s, sorter.processors, launch);
}

/* The input is left as it is. Pairs with equal keys come out in any order. */
static void sorter_run(const Sorter &sorter, const Key *keys_in, const void *payloads_in,
                       Key *keys_out, void *payloads_out, cudaStream_t stream) {
    const Pairs in = {(Key *)keys_in, (char *)payloads_in, sorter.payload_bytes};
    const Pairs out = {keys_out, (char *)payloads_out, sorter.payload_bytes};
    Launcher launch = {{stream, sorter.overlaps}};
    sort_from_stage(sorter, 0, in, out, sorter.count, sorter.order, launch);
}
