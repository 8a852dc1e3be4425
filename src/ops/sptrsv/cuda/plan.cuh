/* The GPU's triangular solve. The host makes a schedule from the pattern, and the GPU copies the
 * entries into its order. */
#pragma once

#include "ops/csr.h"
#include "ops/cuda/arena.cuh"
#include "ops/sptrsv/cuda/solve.cuh"

#include <memory>

struct Plan {
    Packed packed;
    unsigned blocks;
    int32_t levels;
};

/* What packing reads, in the GPU's memory. */
struct Unpacked {
    Csr l;
    int32_t *piece_rows;
    int32_t *positions; /* by node */
};

static __global__ void invert_order(const Packed packed, int32_t *positions) {
    const int64_t position = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (position < packed.positions)
        positions[packed.nodes[position]] = (int32_t)position;
}

/* Of the indexes below `count`, of which those that pass come first. */
template <typename Test> static __device__ int64_t count_while(int64_t count, Test passes) {
    int64_t passed = 0;
    for (int64_t step = INT64_C(1) << (63 - __clzll(count | 1)); step; step /= 2)
        if (passed + step <= count && passes(passed + step - 1))
            passed += step;
    return passed;
}

/* As a node. */
static __device__ int32_t first_piece_of(const Packed &packed, const int32_t *piece_rows,
                                         int32_t row) {
    const auto is_earlier = [&](int64_t piece) { return piece_rows[piece] < row; };
    return packed.rows + (int32_t)count_while(packed.positions - packed.rows, is_earlier);
}

static __global__ void pack_slices(const Packed packed, const Unpacked from) {
    const Slice slice = packed.slices[(size_t)blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP];
    const int lane = (int)(threadIdx.x % WARP);
    if (lane >= slice.lanes)
        return;
    const int32_t position = position_of_lane(slice, lane), node = packed.nodes[position];
    const bool is_piece = node >= packed.rows;
    const int32_t row = is_piece ? from.piece_rows[node - packed.rows] : node;
    const int32_t start = from.l.row_start[row], entries = from.l.row_start[row + 1] - start - 1;
    const int32_t pieces = pieces_for(entries);
    const int32_t first_piece = pieces ? first_piece_of(packed, from.piece_rows, row) : 0;
    const int64_t first = (int64_t)(is_piece ? node - first_piece : pieces) * NODE_TERMS;
    const int64_t end = is_piece ? first + NODE_TERMS : (int64_t)entries + pieces;
    const int lanes_before = lanes_before_in_node(slice, lane);
    for (int k = 0; k < slice.depth; k++) {
        const int64_t term = first + lanes_before * slice.depth + k;
        const int64_t slot = slice.first_slot + (k * slice.lanes + lane);
        if (term >= end) {
            packed.sources[slot] = PADDING;
            packed.factors[slot] = 0;
        } else if (term >= entries) {
            packed.sources[slot] = from.positions[first_piece + term - entries];
            packed.factors[slot] = 1;
        } else {
            packed.sources[slot] = from.positions[from.l.columns[start + term]];
            packed.factors[slot] = from.l.values[start + term];
        }
    }
    if (lanes_before == 0)
        packed.reciprocals[position] =
            is_piece ? -1 : reciprocal_of(from.l.values[start + entries]);
}

/* The last position that a block's first slice depends on, or -1. */
static __device__ int32_t latest_source(const Packed &packed, size_t block) {
    const Slice &slice = packed.slices[block * BLOCK_WARPS];
    int32_t latest = PADDING;
    for (int slot = 0; slot < slice.lanes * slice.depth; slot++)
        latest = max(latest, packed.sources[slice.first_slot + slot]);
    return latest;
}

/* Blocks that looked for their values all the time would slow those whose turn it is. So each first
 * watches a single one, which its predecessor's predecessor, or so, is waiting for. */
static __global__ void choose_gates(const Packed packed, unsigned blocks, int lead) {
    const size_t own = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (own >= blocks)
        return;
    int32_t gate = latest_source(packed, own);
    for (int back = 1; back < lead && gate >= 0; back++) {
        const auto starts_by_gate = [&](int64_t block) {
            return packed.slices[block * BLOCK_WARPS].first <= gate;
        };
        gate = latest_source(packed, count_while(blocks, starts_by_gate) - 1);
    }
    packed.slices[own * BLOCK_WARPS].gate = gate;
}

/* Hands out the parts of one allocation. With no `start`, it only counts. */
struct Carver {
    char *start;
    size_t bytes;

    template <typename Element> void take(Element *&array, size_t count) {
        const size_t alignment = 256;
        array = start ? (Element *)(start + bytes) : nullptr;
        bytes += (count * sizeof(Element) + alignment - 1) / alignment * alignment;
    }
};

/* Returns the bytes that it takes. Packing's own arrays borrow those of the solution. */
static size_t carve(Packed &packed, Unpacked &from, const Schedule &schedule, void *memory) {
    Carver carver = {(char *)memory, 0};
    carver.take(packed.slices, schedule.slices.size());
    carver.take(packed.nodes, packed.positions);
    carver.take(packed.reciprocals, packed.positions);
    carver.take(packed.sources, schedule.slots);
    carver.take(packed.factors, schedule.slots);
    carver.take(packed.solved, 2 * (size_t)packed.positions);
    carver.take(packed.tickets, 1);
    if (memory) {
        from.positions = (int32_t *)packed.solved;
        from.piece_rows = from.positions + packed.positions;
    }
    return carver.bytes;
}

template <typename Element>
static void upload(Element *to, const std::vector<Element> &from, cudaStream_t stream) {
    cudaMemcpyAsync(to, from.data(), from.size() * sizeof(Element), cudaMemcpyHostToDevice, stream);
}

static void pack(Arena &memory, Plan *plan, const Schedule &schedule, const Csr &l, int lead) {
    cudaStream_t stream = memory.plan->stream;
    Packed &packed = plan->packed;
    Unpacked from = {l, nullptr, nullptr};
    const size_t bytes = carve(packed, from, schedule, nullptr);
    carve(packed, from, schedule, memory.allocate(bytes));
    upload(packed.slices, schedule.slices, stream);
    upload(packed.nodes, schedule.nodes, stream);
    upload(from.piece_rows, schedule.piece_rows, stream);
    invert_order<<<blocks_for(packed.positions, BLOCK_THREADS), BLOCK_THREADS, 0, stream>>>(
        packed, from.positions);
    pack_slices<<<plan->blocks, BLOCK_THREADS, 0, stream>>>(packed, from);
    choose_gates<<<blocks_for(plan->blocks, WARP), WARP, 0, stream>>>(packed, plan->blocks, lead);
    cudaMemsetAsync(packed.solved, ABSENT_BYTE, packed.positions * sizeof(ksweep_value), stream);
    cudaMemsetAsync(packed.tickets, 0, sizeof *packed.tickets, stream);
}

static std::unique_ptr<int32_t[]> download(const int32_t *array, size_t count,
                                           cudaStream_t stream) {
    std::unique_ptr<int32_t[]> host(new int32_t[count]);
    require(
        cudaMemcpyAsync(host.get(), array, count * sizeof *array, cudaMemcpyDeviceToHost, stream));
    require(cudaStreamSynchronize(stream));
    return host;
}

static void plan_make(Arena &memory, Plan *plan, const Csr &l, Wishes wishes) {
    const auto row_start = download(l.row_start, (size_t)l.rows + 1, memory.plan->stream);
    const auto columns = download(l.columns, l.nnz, memory.plan->stream);
    const Schedule schedule = make_schedule({l.rows, row_start.get(), columns.get()}, wishes,
                                            device_attribute(cudaDevAttrMultiProcessorCount));
    plan->packed.rows = l.rows;
    plan->packed.positions = (int32_t)schedule.nodes.size();
    plan->blocks = (unsigned)(schedule.slices.size() / BLOCK_WARPS);
    plan->levels = schedule.levels;
    pack(memory, plan, schedule, l, wishes.lead);
}

/* Calls on one plan must not overlap. */
static void plan_run(const Plan &plan, const ksweep_value *b, ksweep_value *x,
                     cudaStream_t stream) {
    solve_slices<<<plan.blocks, BLOCK_THREADS, 0, stream>>>(plan.packed, b, x);
}
