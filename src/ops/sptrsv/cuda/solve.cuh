/* The solve, in one launch, on the slices of schedule.hpp.
 *
 * Its time is that of the longest chain of dependent rows, so a warp does all that it can before
 * its turn. It loads its terms into registers, and sleeps until the solve is near. It adds the
 * terms that come from other blocks, as those appear in global memory. Then it waits at a barrier
 * for the step before its own, and adds the rest from shared memory. */
#pragma once

#include "ops/sptrsv/cuda/schedule.hpp"
#include "ops/sptrsv/cuda/waiting.cuh"

enum { BLOCK_THREADS = BLOCK_WARPS * WARP, PADDING = -1 };

/* In the GPU's memory. */
struct Packed {
    int32_t rows, positions;
    Slice *slices;
    int32_t *nodes;            /* by position */
    ksweep_value *reciprocals; /* by position: of a row's diagonal, or -1 for a piece */
    int32_t *sources;          /* by slot: the position of the term's unknown, or PADDING */
    ksweep_value *factors;     /* by slot */

    /* Two copies of the solution, by position. A call fills one, and clears the other for the next
     * call. The tickets of two calls tell them apart. */
    ksweep_value *solved;
    unsigned *tickets;
};

struct Terms {
    int32_t sources[LANE_TERMS];
    ksweep_value factors[LANE_TERMS];
};

static __device__ inline int32_t position_of_lane(const Slice &slice, int lane) {
    return slice.first + __popc(slice.firsts << (WARP - 1 - lane)) - 1;
}

static __device__ inline int lanes_before_in_node(const Slice &slice, int lane) {
    return __clz((int)(slice.firsts << (WARP - 1 - lane)));
}

static __device__ inline Terms load_terms(const Packed &packed, const Slice &slice, int lane) {
    Terms terms;
#pragma unroll
    for (int k = 0; k < LANE_TERMS; k++) {
        const bool is_stored = k < slice.depth && lane < slice.lanes;
        const int64_t slot = slice.first_slot + (k * slice.lanes + lane);
        terms.sources[k] = is_stored ? __ldcs(&packed.sources[slot]) : PADDING;
        terms.factors[k] = is_stored ? load_once(&packed.factors[slot]) : 0;
    }
    return terms;
}

static __device__ inline ksweep_value subtract_earlier_blocks(ksweep_value sum, const Terms &terms,
                                                              const ksweep_value *solved,
                                                              uint32_t block_first) {
    ksweep_value unknowns[LANE_TERMS];
#pragma unroll
    for (int k = 0; k < LANE_TERMS; k++)
        unknowns[k] = (uint32_t)terms.sources[k] < block_first ? absent_value() : 0;
    for (bool is_waiting = true; __any_sync(~0U, is_waiting);) {
        is_waiting = false;
#pragma unroll
        for (int k = 0; k < LANE_TERMS; k++)
            if (is_absent(unknowns[k]))
                unknowns[k] = look_at(&solved[terms.sources[k]]);
#pragma unroll
        for (int k = 0; k < LANE_TERMS; k++)
            is_waiting |= is_absent(unknowns[k]);
    }
#pragma unroll
    for (int k = 0; k < LANE_TERMS; k++)
        sum -= terms.factors[k] * unknowns[k];
    return sum;
}

/* Makes the compiler work a number out here, and not later where every cycle counts. */
static __device__ inline int early(int number) {
    asm volatile("" : "+r"(number));
    return number;
}

/* The block's own values are in shared memory, by position, and followed by a zero. */
struct Nearby {
    uint32_t sources[LANE_TERMS], own; /* addresses */
};

/* In PTX, because nvcc 13.0 never finishes a complex load through __cvta_shared_to_generic. */
#if defined(KSWEEP_F32) || defined(KSWEEP_C32)
#define PART_TYPE "f32"
#define PART_REGISTER "f"
#else
#define PART_TYPE "f64"
#define PART_REGISTER "d"
#endif

static __device__ inline ksweep_value load_shared(uint32_t address) {
    return by_parts([&](int part) {
        ksweep_real loaded;
        asm volatile("ld.shared." PART_TYPE " %0, [%1];"
                     : "=" PART_REGISTER(loaded)
                     : "r"(address + part * (uint32_t)sizeof loaded)
                     : "memory");
        return loaded;
    });
}

static __device__ inline void store_shared(uint32_t address, const ksweep_value &value) {
    by_parts([&](int part) {
        const ksweep_real stored = part_of(value, part);
        asm volatile("st.shared." PART_TYPE " [%0], %1;"
                     :
                     : "r"(address + part * (uint32_t)sizeof stored), PART_REGISTER(stored)
                     : "memory");
        return stored;
    });
}

static __device__ inline Nearby locate(const ksweep_value *values, const Terms &terms,
                                       int32_t position, int32_t block_first) {
    const auto address_of = [&](int32_t source) {
        const int32_t index = source >= block_first ? source - block_first : BLOCK_THREADS;
        return early((int)__cvta_generic_to_shared(&values[index]));
    };
    Nearby nearby;
#pragma unroll
    for (int k = 0; k < LANE_TERMS; k++)
        nearby.sources[k] = address_of(terms.sources[k]);
    nearby.own = address_of(position);
    return nearby;
}

static __device__ inline ksweep_value subtract_own_block(ksweep_value sum, const Terms &terms,
                                                         const Nearby &nearby) {
#pragma unroll
    for (int k = 0; k < LANE_TERMS; k++)
        sum -= terms.factors[k] * load_shared(nearby.sources[k]);
    return sum;
}

static __device__ inline void wait_at_barrier(int barrier, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

static __device__ inline void arrive_at_barrier(int barrier, int threads) {
    __syncwarp();
    asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

/* What a lane needs when its turn comes. A barrier of no threads is left out. */
struct Turn {
    int lanes_before, widest;
    int barrier_before, threads_before, barrier_after, threads_after;
};

static __device__ inline Turn turn_of(const Slice &slice, int lane) {
    return {early(lanes_before_in_node(slice, lane)),
            early(slice.widest),
            early(slice.step),
            early(slice.warps_before * WARP),
            early(slice.step + 1),
            early(slice.warps_after * WARP)};
}

static __global__ void __launch_bounds__(BLOCK_THREADS, blocks_at_once(BLOCK_THREADS, 2))
    solve_slices(const Packed packed, const ksweep_value *b, ksweep_value *x) {
    __shared__ Several<char, sizeof(ksweep_value)> room[BLOCK_THREADS + 1];
    ksweep_value *const own_values = (ksweep_value *)room;
    if (threadIdx.x == 0)
        own_values[BLOCK_THREADS] = 0;
    const unsigned ticket = draw_ticket(packed.tickets, 2 * gridDim.x);
    const bool is_second = ticket >= gridDim.x;
    const size_t block = is_second ? ticket - gridDim.x : ticket;
    ksweep_value *const solved = packed.solved + (is_second ? packed.positions : 0);
    ksweep_value *const stale = packed.solved + (is_second ? 0 : packed.positions);

    const Slice slice = packed.slices[block * BLOCK_WARPS + threadIdx.x / WARP];
    const int lane = (int)(threadIdx.x % WARP);
    const Terms terms = load_terms(packed, slice, lane);
    /* A node's last lane has its right-hand side, and gets its result. */
    const uint32_t lasts = slice.firsts >> 1 | 1U << (WARP - 1);
    const bool is_last = lane < slice.lanes && (lasts >> lane & 1);
    const int32_t position = position_of_lane(slice, lane);
    const int32_t node = is_last ? __ldcs(&packed.nodes[position]) : packed.rows;
    const ksweep_value reciprocal = is_last ? load_once(&packed.reciprocals[position]) : 0;
    if (is_last)
        stale[position] = absent_value();
    ksweep_value sum = node < packed.rows ? load_constant(&b[node]) : 0;

    const Nearby nearby = locate(own_values, terms, position, slice.block_first);
    const Turn turn = turn_of(slice, lane);

    if (threadIdx.x == 0 && slice.gate >= 0)
        wait_for(&solved[slice.gate]);
    __syncthreads();
    if (!slice.lanes)
        return;
    sum = subtract_earlier_blocks(sum, terms, solved, slice.block_first);
    if (turn.threads_before) {
        wait_at_barrier(turn.barrier_before, turn.threads_before);
        sum = subtract_own_block(sum, terms, nearby);
    }
    const ksweep_value result =
        sum_with_lanes_below(sum, turn.lanes_before, turn.widest) * reciprocal;
    if (turn.threads_after) {
        if (is_last)
            store_shared(nearby.own, result);
        arrive_at_barrier(turn.barrier_after, turn.threads_after);
    }
    if (is_last)
        publish(&solved[position], result);
    if (node < packed.rows)
        x[node] = result;
}
