/* Lists the plans for a product, the most promising first.
 *
 * Each variant that the GPU can run is combined with a few ways to share its tiles. A rough
 * estimate orders those. On an H100 the first is within 10% of the best on average, and the best is
 * nearly always among the first dozen. */
#pragma once

#include "ops/gemm/cuda/variants.cuh"

#include <math.h>

struct Gpu {
    int processors = device_attribute(cudaDevAttrMultiProcessorCount);
    int shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    int f32_over_f64 = device_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
    int architecture = 0; /* that the code in use was compiled for */
    bool overlaps = can_overlap(add_partials);

    Gpu() {
        cudaFuncAttributes attributes = {};
        cudaFuncGetAttributes(&attributes, (const void *)add_partials);
        architecture = attributes.ptxVersion;
    }

    /* Blocks of a variant that a multiprocessor holds; 0 where the variant is not for this GPU. */
    int blocks_of(const Variant &variant) const {
        const bool widens = variant.unit == TENSOR_CORES && sizeof(ksweep_value) < sizeof(double);
        const bool built = variant.direct || unit_is_built(variant.unit, architecture);
        if (!built || variant.shared_bytes > shared_bytes || (widens && f32_over_f64 > 2))
            return 0;
        const void *kernel = (const void *)variant.kernel;
        int blocks = 0;
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             variant.shared_bytes);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, variant.threads(),
                                                      variant.shared_bytes);
        return blocks;
    }
};

/* A block for each tile. */
static Schedule unshared(const Gemm &p, const Variant &variant) {
    const unsigned down = blocks_for(p.m, variant.rows), across = blocks_for(p.n, variant.cols);
    Schedule schedule = {};
    schedule.rows = variant.rows;
    schedule.cols = variant.cols;
    schedule.depth = variant.depth;
    schedule.full_bands = down / BAND;
    schedule.band_tiles = Divisor(BAND * across);
    schedule.last_band_height = Divisor(std::max(down % BAND, 1U));
    schedule.whole_tiles = down * across;
    schedule.stride = schedule.share = Divisor(blocks_for(p.k, variant.depth));
    return schedule;
}

/* Shares the tiles beyond the last full wave of `blocks` among that many. With `crossing`, the runs
 * are as short as can be. Without it, each stays in one tile. */
static Schedule shared(Schedule schedule, unsigned blocks, bool crossing) {
    const unsigned tiles = schedule.whole_tiles % blocks, slabs = schedule.stride.value;
    const int64_t all_slabs = (int64_t)tiles * slabs;
    if (tiles == 0 || all_slabs > INT32_MAX / 2)
        return schedule;
    const unsigned share =
        crossing ? blocks_for(all_slabs, blocks) : blocks_for(slabs, blocks / tiles);
    if (share >= slabs)
        return schedule;
    schedule.whole_tiles -= tiles;
    schedule.shared_tiles = tiles;
    schedule.share = Divisor(share);
    if (!crossing)
        schedule.stride = Divisor(blocks_for(slabs, share) * share);
    return schedule;
}

/* In cycles, fitted to an H100. */
struct Costs {
    double slab, piece; /* that a block keeps its multiprocessor busy for */
    double latency;     /* of a slab, where no other block hides it */
};

static Costs costs_of(const Variant &variant) {
    if (variant.direct) {
        const double warps = (double)variant.threads() / WARP;
        const int rows = variant.rows / (int)variant.block.z;
        return {warps * (rows == 1 ? 30 : 50), warps * 45, 950};
    }
    const double elements = variant.rows * variant.cols;
    const double rate = variant.unit == TENSOR_CORES ? 134 : 100;
    const double bytes = (double)sizeof(ksweep_value) * (variant.rows + variant.cols);
    const double slab = variant.depth * (elements / rate + bytes / 74);
    const double gain = variant.aligned ? 0.95 : 1;
    return {gain * slab, 700 + elements * sizeof(ksweep_value) / 33, gain * 680};
}

/* Work, latency and memory overlap, though not wholly. */
static double estimate_cycles(const Gemm &p, const Plan &plan, const Gpu &gpu, int at_once) {
    const Schedule &schedule = plan.schedule;
    const Costs costs = costs_of(plan.variant);
    const double stride = schedule.stride.value, share = schedule.share.value;
    const double whole = blocks_for(schedule.whole_tiles, gpu.processors); /* a multiprocessor */
    const double sharing = blocks_for(schedule.sharing_blocks(), gpu.processors);
    const double work =
        (whole * stride + sharing * share) * costs.slab + (whole + sharing) * costs.piece;
    const double latency =
        (ceil(whole / at_once) * stride + ceil(sharing / at_once) * share) * costs.latency;
    const double memory = (double)(p.m * p.k + p.k * p.n + p.m * p.n) * sizeof *p.c / 1700;
    const double launch = 2900;
    const double sum = schedule.shared_tiles ? 3900 + (double)plan.workspace_bytes() / 2700 : 0;
    return launch + hypot(hypot(work, latency), memory) + sum;
}

static bool same_plan(const Plan &x, const Plan &y) {
    const Schedule &s = x.schedule, &t = y.schedule;
    return x.variant.kernel == y.variant.kernel && s.cols == t.cols && s.depth == t.depth &&
           s.whole_tiles == t.whole_tiles && s.stride.value == t.stride.value &&
           s.share.value == t.share.value;
}

static void add_plans(std::vector<Plan> &plans, const Gemm &p, const Gpu &gpu,
                      const Variant &variant) {
    const int at_once = gpu.blocks_of(variant);
    if (at_once == 0)
        return;
    auto add = [&](const Schedule &schedule) {
        Plan plan = {variant, schedule, gpu.overlaps, 0};
        plan.cycles = estimate_cycles(p, plan, gpu, at_once);
        auto is_same = [&](const Plan &other) { return same_plan(plan, other); };
        if (std::none_of(plans.begin(), plans.end(), is_same))
            plans.push_back(plan);
    };
    const Schedule plain = unshared(p, variant);
    add(plain);
    for (int each : {1, std::min(2, at_once), std::min(4, at_once), at_once}) {
        const unsigned blocks = each * gpu.processors;
        /* Only to fill the GPU, or to even out its last wave. */
        if (plain.whole_tiles > blocks && each != 1 && each != at_once)
            continue;
        add(shared(plain, blocks, false));
        if (plain.whole_tiles % blocks * 8 >= blocks)
            add(shared(plain, blocks, true));
    }
}

static std::vector<Plan> gemm_plans(const Gemm &p) {
    const Gpu gpu;
    std::vector<Plan> plans;
    for (const Variant &variant : variants_for(p))
        add_plans(plans, p, gpu, variant);
    std::stable_sort(plans.begin(), plans.end(),
                     [](const Plan &x, const Plan &y) { return x.cycles < y.cycles; });
    return plans;
}
