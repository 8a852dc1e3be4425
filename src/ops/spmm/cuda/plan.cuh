/* Our fastest SpMM on a GPU.
 *
 * The width decides how a warp is divided, and the amount of work how long a seat is. The
 * conversion happens on the GPU, with no trial runs. */
#pragma once

#include "ops/spmm/cuda/multiply.cuh"

#include <algorithm>

/* What a caller may insist on. Each is chosen where it is CHOOSE. */
struct Wishes {
    int32_t clusters = CHOOSE; /* 0 or 1 */
    int32_t stacks = CHOOSE;   /* likewise */
    int32_t steps = CHOOSE;
};

struct Plan {
    TilePlan tiles;
    void (*kernel)(Tiles, Dense, Lanes);
    uint32_t width, sums_bytes, slabs;
    Lanes lanes;
    bool overlaps;
};

template <int SIZE, int COUNT, int HEIGHT = 1> static void use_kernel(Plan *plan) {
    using Own = Sums<SIZE, COUNT, HEIGHT>;
    const uint32_t granule = SIZE > 1 && COUNT > 1 ? LINE_LANES : 1;
    const uint32_t all_lanes = blocks_for(plan->width, SIZE * COUNT);
    plan->kernel = multiply_tiles<Own>;
    plan->sums_bytes = sizeof(Own);
    plan->slabs = blocks_for(all_lanes, WARP);
    const uint32_t lanes = granule * blocks_for(all_lanes, granule * plan->slabs);
    plan->lanes = {lanes, WARP / lanes, blocks_for(RECIPROCAL_SCALE, lanes)};
}

static void choose_kernel(Plan *plan, size_t offsets, int32_t height) {
    constexpr int FULL = VECTOR_BYTES / sizeof(ksweep_value), HALF = FULL / 2;
    const size_t row_bytes = plan->width * sizeof(ksweep_value);
    if (height > 1) {
        use_kernel<FULL, 1, STACK>(plan);
    } else if (offsets % VECTOR_BYTES == 0) {
        if (row_bytes % (2 * LINE_BYTES) == 0 || row_bytes > 3 * LINE_BYTES)
            use_kernel<FULL, sizeof(ksweep_value) == sizeof(ksweep_sum) ? 2 : 1>(plan);
        else
            use_kernel<FULL, 1>(plan);
    } else if (HALF > 1 && offsets % (VECTOR_BYTES / 2) == 0 && plan->width <= HALF * WARP) {
        use_kernel<HALF, 1>(plan);
    } else if (plan->width > 4) {
        use_kernel<1, sizeof(ksweep_sum) == sizeof(double) ? 2 : 4>(plan);
    } else {
        use_kernel<1, 1>(plan);
    }
}

/* Short seats finish soonest while the GPU has room for all at once. Beyond that, long ones cost
 * least. A second launch takes about as long as LEAST_WHOLE steps. */
static TileShape choose_shape(const Plan &plan, int64_t entries, const Wishes &wishes) {
    enum { WARPS_AT_ONCE = 32, MOST_STEPS = 32, LEAST_WHOLE = 24, MOST_IN_PIECE = 16 };
    const int32_t seats = (int32_t)plan.lanes.seats, in_tile = seats * SLICES;
    const int64_t warps = (int64_t)device_attribute(cudaDevAttrMultiProcessorCount) * WARPS_AT_ONCE;
    const int64_t batches = entries * plan.slabs / (warps * seats * BATCH) + 1;
    int32_t steps = (int32_t)std::min<int64_t>(batches * BATCH, MOST_STEPS);
    if (wishes.steps != CHOOSE)
        steps = wishes.steps;
    return {seats, SLICES, steps, in_tile * std::max<int32_t>(steps, LEAST_WHOLE),
            in_tile * std::min<int32_t>(steps, MOST_IN_PIECE)};
}

/* Every row of X and of Y will start at a multiple of `alignment` bytes. */
static void plan_make(Arena &memory, Plan *plan, TileSource a, uint32_t width, size_t alignment,
                      const Wishes &wishes) {
    plan->width = width;
    plan->overlaps = can_overlap(add_pieces);
    const size_t offsets = width * sizeof(ksweep_value) | alignment;
    const auto shape = [&](int64_t entries, int32_t height) {
        choose_kernel(plan, offsets, height);
        return choose_shape(*plan, entries, wishes);
    };
    const int32_t stacks = offsets % VECTOR_BYTES ? 0 : wishes.stacks;
    a.value_bytes = sizeof(ksweep_value);
    a.sum_row_bytes = width * sizeof(ksweep_sum);
    tiles_make(memory, &plan->tiles, a, {shape, wishes.clusters, stacks});
}

/* Y = A X. Calls of one plan must not run at once, since they share its partial sums. */
static void plan_run(const Plan &plan, const Dense &dense, cudaStream_t stream) {
    const Tiles &tiles = plan.tiles.tiles;
    const uint32_t sums = plan.width * tiles.height;
    const size_t shared_bytes = (size_t)plan.sums_bytes * SLICES * plan.lanes.of_seat;
    plan.kernel<<<dim3(tiles.count, plan.slabs), TILE_THREADS, shared_bytes, stream>>>(tiles, dense,
                                                                                       plan.lanes);
    uint32_t lane_bits = 0;
    while (1U << lane_bits < std::min<uint32_t>(sums, WARP))
        lane_bits++;
    const uint32_t slabs = blocks_for(sums, 1 << lane_bits);
    launch({stream, plan.overlaps}, add_pieces, {tiles.cut_count * slabs, ADDING_BLOCK, 0}, tiles,
           dense, lane_bits, slabs);
}
