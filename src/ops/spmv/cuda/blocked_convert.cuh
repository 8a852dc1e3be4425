/* Makes the layout of blocked.cuh, with a thread for each row of blocks. */
#pragma once

#include "ops/spmv/cuda/blocked.cuh"

/* The index of each entry of a block, or -1. */
struct Found {
    int32_t column, entries[LARGEST_SIDE][LARGEST_SIDE];
};

/* Merges the rows of one row of blocks, from a column of blocks on. */
struct BlockWalk {
    int32_t side, next[LARGEST_SIDE], ends[LARGEST_SIDE];

    __device__ BlockWalk(const Csr &a, int32_t block_side, int64_t block_row, int64_t from)
        : side(block_side), next(), ends() {
        for (int r = 0; r < LARGEST_SIDE; r++) {
            const int64_t row = block_row * side + r;
            if (r >= side || row >= a.rows)
                continue;
            next[r] = from ? entry_from(a, row, from * side) : a.row_start[row];
            ends[r] = a.row_start[row + 1];
        }
    }

    /* Of the next block, or -1. */
    __device__ int32_t column(const Csr &a) const {
        int32_t least = INT32_MAX;
        for (int r = 0; r < LARGEST_SIDE; r++)
            if (next[r] < ends[r])
                least = min(least, a.columns[next[r]]);
        return least == INT32_MAX ? -1 : least / side;
    }

    __device__ Found take(const Csr &a, int32_t block_column) {
        Found found = {block_column, {}};
        for (int r = 0; r < LARGEST_SIDE; r++)
            for (int c = 0; c < LARGEST_SIDE; c++) {
                const bool there =
                    c < side && next[r] < ends[r] && a.columns[next[r]] == block_column * side + c;
                found.entries[r][c] = there ? next[r]++ : -1;
            }
        return found;
    }
};

/* Exactly, in pattern and values. */
static __device__ bool has_mirror_image(const Csr &a, int32_t side, int32_t row,
                                        const Found &block) {
    if (block.column == row)
        return false;
    const Found image = BlockWalk(a, side, block.column, row).take(a, row);
    bool same = true;
    for (int r = 0; r < LARGEST_SIDE; r++)
        for (int c = 0; c < LARGEST_SIDE; c++) {
            const int32_t own = block.entries[r][c], other = image.entries[c][r];
            same &= own < 0 || other < 0 ? own == other : a.values[own] == a.values[other];
        }
    return same;
}

/* Calls keep(block, mirrored) for each block of the row that no other stands for. */
template <typename Keep>
static __device__ void walk_blocks(const Csr &a, int32_t side, bool mirrors, int32_t row,
                                   Keep keep) {
    BlockWalk walk(a, side, row, 0);
    for (int32_t column = walk.column(a); column >= 0; column = walk.column(a)) {
        const Found block = walk.take(a, column);
        const bool mirrored = mirrors && has_mirror_image(a, side, row, block);
        if (!mirrored || column > row)
            keep(block, mirrored);
    }
}

struct BlockSample {
    uint32_t entries, blocks, mirrored;
};

enum { SAMPLED_BLOCK_ROWS = 1024, LEAST_SIDE = 2, SIDES = LARGEST_SIDE - LEAST_SIDE + 1 };

static __global__ void sample_blocks(Csr a, BlockSample *samples) {
    BlockSample *sample = &samples[work_item() / SAMPLED_BLOCK_ROWS], own = {};
    const int32_t side = LEAST_SIDE + (int32_t)(sample - samples);
    const int32_t row =
        (int32_t)(work_item() % SAMPLED_BLOCK_ROWS * (a.rows / side) / SAMPLED_BLOCK_ROWS);
    walk_blocks(a, side, false, row, [&](const Found &block, bool) {
        own.blocks++;
        own.mirrored += has_mirror_image(a, side, row, block);
    });
    own.entries = a.row_start[min((row + 1) * side, a.rows)] - a.row_start[row * side];
    atomicAdd(&sample->entries, own.entries);
    atomicAdd(&sample->blocks, max(own.blocks, 1U));
    atomicAdd(&sample->mirrored, own.mirrored);
}

struct Blocking {
    int32_t side;
    bool mirrors;
    double cost; /* of an entry, as the bytes that could be read in its time */
};

/* The side that costs least, in a sample; or the one that is `wanted`, unless that is 0. */
static Blocking best_blocking(Workshop &shop, const Csr &a, int32_t wanted) {
    /* Measured on an H100, where the atomics of a mirror image take about so many bytes' time. */
    const double mirror_bytes = 26;
    BlockSample *counting = shop.borrow<BlockSample>(SIDES);
    shop.for_each(SIDES * SAMPLED_BLOCK_ROWS, sample_blocks, a, counting);
    const std::vector<BlockSample> samples = shop.download(counting, SIDES);
    Blocking best = {0, false, INFINITY};
    for (int32_t side = LEAST_SIDE; side <= LARGEST_SIDE; side++) {
        const BlockSample sample = samples[side - LEAST_SIDE];
        const double block_bytes = (double)(sizeof(uint32_t) + sizeof(ksweep_value) * side * side);
        const double saved = 0.5 * sample.mirrored * (block_bytes - mirror_bytes);
        const bool mirrors = 4 * sample.mirrored > sample.blocks && (saved > 0 || wanted);
        const double bytes = block_bytes * sample.blocks - (mirrors ? saved : 0);
        const double cost = bytes / std::max(sample.entries, 1U);
        if (wanted ? side == wanted : cost < best.cost)
            best = {side, mirrors, cost};
    }
    return best;
}

static __global__ void count_row_blocks(Csr a, Blocked blocked, uint32_t *starts, int32_t rows) {
    if (work_item() >= rows)
        return;
    uint32_t blocks = 0;
    walk_blocks(a, blocked.side, blocked.mirrors, (int32_t)work_item(),
                [&](const Found &, bool) { blocks++; });
    starts[work_item()] = max(blocks, 1U);
}

static __global__ void find_first_rows(Blocked blocked, const uint32_t *starts, int32_t rows) {
    if (work_item() < blocked.groups)
        ((int32_t *)blocked.first_rows)[work_item()] =
            (int32_t)count_up_to(starts + 1, rows - 1, work_item() * WARP);
}

/* An entry that is -0 becomes +0, which gives the same sums. */
static __device__ ksweep_value block_value(const Csr &a, int32_t entry) {
    return by_parts([&](int part) {
        if (entry < 0)
            return (ksweep_real)-0.0;
        const ksweep_real value = part_of(a.values[entry], part);
        return value == 0 ? (ksweep_real)0 : value;
    });
}

/* The last row has the padding that fills the last groups. */
static __global__ void encode_blocks(Csr a, Blocked blocked, const uint32_t *starts, int32_t rows) {
    if (work_item() >= rows)
        return;
    const int32_t row = (int32_t)work_item(), side = blocked.side;
    size_t next = starts[row];
    auto store = [&](const Found &block, bool mirrored) {
        const uint32_t rows_past = row - blocked.first_rows[next / WARP];
        ((uint32_t *)blocked.places)[next] =
            (uint32_t)block.column << COLUMN_SHIFT | (mirrored ? MIRRORED : 0) | rows_past;
        ksweep_value *values =
            (ksweep_value *)blocked.values + next / WARP * WARP * side * side + next % WARP;
        for (int r = 0; r < LARGEST_SIDE; r++)
            for (int c = 0; c < LARGEST_SIDE; c++)
                if (r < side && c < side)
                    values[(r * side + c) * WARP] = block_value(a, block.entries[r][c]);
        next++;
    };
    walk_blocks(a, side, blocked.mirrors, row, store);
    const Found padding = BlockWalk(a, side, rows, 0).take(a, 0);
    const size_t end = row + 1 < rows ? starts[row + 1] : (size_t)blocked.groups * WARP;
    while (next < end)
        store(padding, false);
}

static bool blocks_can_index(const Csr &a, int32_t side) {
    return a.cols / side < 1 << (32 - COLUMN_SHIFT);
}

static Blocked make_blocked(Workshop &shop, const Csr &a, Blocking blocking) {
    const int32_t side = blocking.side, rows = (int32_t)blocks_for(a.rows, side);
    Blocked blocked = {side, a.rows, a.cols, 0, blocking.mirrors, nullptr, nullptr, nullptr};
    uint32_t *starts = shop.borrow<uint32_t>(rows + 1);
    shop.for_each(rows, count_row_blocks, a, blocked, starts, rows);
    const uint32_t blocks = total_of_sizes(shop, starts, rows);
    blocked.groups = blocks_for(blocks, BLOCKED_WARPS * WARP) * BLOCKED_WARPS;
    blocked.first_rows = shop.keep<int32_t>(blocked.groups);
    blocked.places = shop.keep<uint32_t>((size_t)blocked.groups * WARP);
    blocked.values = shop.keep<ksweep_value>((size_t)blocked.groups * WARP * side * side);
    shop.for_each(blocked.groups, find_first_rows, blocked, starts, rows);
    shop.for_each(rows, encode_blocks, a, blocked, starts, rows);
    return blocked;
}
