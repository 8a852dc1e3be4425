/* A plan for a product: which kernel runs it, and how its blocks share the work. It depends on
 * the shape and the alignment alone. `gemm_enqueue` runs it, with `workspace_bytes` of device
 * memory. */
#pragma once

#include "ops/gemm/cuda/direct.cuh"
#include "ops/gemm/cuda/pipelined.cuh"

/* A kernel, with the shape of its blocks. */
struct Variant {
    void (*kernel)(Gemm, Schedule);
    Unit unit;
    dim3 block;
    int shared_bytes;
    int rows, cols, depth;
    bool direct;
    bool aligned; /* needs A and B in whole packs */

    int threads() const {
        return (int)(block.x * block.y * block.z);
    }
};

struct Plan {
    Variant variant;
    Schedule schedule;
    bool early_sum; /* whether the partial sums' kernel may be launched ahead of its turn */
    double cycles;  /* the estimate */

    size_t workspace_bytes() const {
        const int64_t end = schedule.slot_start(schedule.sharing_blocks(), schedule.shared_tiles);
        return end * sizeof(ksweep_value);
    }
};

static int power_of_two_from(int64_t least, int most) {
    int power = 1;
    while (power < least && power < most)
        power *= 2;
    return power;
}

static void enqueue_sum(const Gemm &p, const Schedule &schedule, Queue queue) {
    const int packs = schedule.rows * schedule.slot_cols() / WIDE;
    const int64_t all_packs = (int64_t)packs * schedule.shared_tiles;
    /* Teams grow until each lane has few loads, or the GPU has threads enough. */
    const int most_lanes = power_of_two_from((1 << 16) / all_packs, WARP);
    const int team =
        power_of_two_from(schedule.stride.value / schedule.share.value / 4, most_lanes);
    const dim3 threads(team, ADDING_THREADS / team);
    const dim3 blocks(blocks_for(packs, threads.y), schedule.shared_tiles);
    launch(queue, add_partials, {blocks, threads, 0}, p, schedule);
}

static void gemm_enqueue(const Plan &plan, const Gemm &p, void *workspace, cudaStream_t stream) {
    const Variant &variant = plan.variant;
    Schedule schedule = plan.schedule;
    schedule.partials = (ksweep_value *)workspace;
    const unsigned blocks = schedule.whole_tiles + schedule.sharing_blocks();
    variant.kernel<<<blocks, variant.block, variant.shared_bytes, stream>>>(p, schedule);
    if (schedule.shared_tiles > 0)
        enqueue_sum(p, schedule, {stream, plan.early_sum});
}
