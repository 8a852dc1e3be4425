/* Deals the nodes of tiles.hpp to the warps and blocks of solve.cuh.
 *
 * A node's place in the tiles' order is its position. A slice is the consecutive nodes of one tile
 * and level that a warp solves, each with as many lanes as its terms need.
 *
 * A block has consecutive slices of one tile. Its levels are its steps, and pass their values
 * through shared memory. A level that is still wide is spread over many blocks, since one
 * multiprocessor would take longer to fetch its values than they take to arrive. */
#pragma once

#include "ops/sptrsv/cuda/tiles.hpp"

struct alignas(16) Slice {
    int64_t first_slot; /* its terms are `depth` times `lanes` slots, with the lanes side by side */
    int32_t first;      /* position */
    uint32_t firsts;    /* a bit for each node's first lane, and for each idle one */
    int32_t block_first; /* position */
    int32_t gate; /* in a block's first slice: it sleeps until this position is solved; or -1 */
    uint8_t lanes, depth, step;
    uint8_t widest;                    /* the most lanes of a node */
    uint8_t warps_before, warps_after; /* at the barriers around its step; 0 where there is none */
};

struct Wishes {
    int32_t height = 16; /* the most levels of a band */
    int32_t spread = 4;  /* the fewest slices for a block of a wide level */
    int32_t lead = 3;    /* a block wakes this many blocks ahead of its turn */
};

struct Schedule {
    int32_t levels = 0;
    int64_t slots = 0;
    std::vector<int32_t> piece_rows, nodes; /* the tiling's */
    std::vector<Slice> slices; /* BLOCK_WARPS for each block; idle ones have no lanes */
};

static inline bool are_of_one_step(const Tiling &tiling, int32_t node, int32_t other) {
    return tiling.levels[node] == tiling.levels[other] && tiling.tiles[node] == tiling.tiles[other];
}

/* Takes as many nodes as a warp has lanes for, and moves `position` past them. */
static Slice cut_slice(const Tiling &tiling, size_t &position, int64_t &slots) {
    const int32_t first_node = tiling.nodes[position];
    Slice slice = {};
    slice.first_slot = slots;
    slice.first = (int32_t)position;
    for (; position < tiling.nodes.size(); position++) {
        const int32_t node = tiling.nodes[position];
        const int terms = tiling.terms[node], lanes = lanes_for(terms);
        if (slice.lanes + lanes > WARP || !are_of_one_step(tiling, node, first_node))
            break;
        slice.firsts |= 1U << slice.lanes;
        slice.lanes += lanes;
        slice.widest = std::max<int>(slice.widest, lanes);
        if (terms > slice.depth * lanes)
            slice.depth = (terms + lanes - 1) / lanes;
    }
    if (slice.lanes < WARP)
        slice.firsts |= ~0U << slice.lanes;
    slots += (int64_t)slice.lanes * slice.depth;
    return slice;
}

/* Appends steps to the last block of a schedule. */
struct Dealer {
    std::vector<Slice> &slices;
    int warps = 0, steps = 0, last_step_warps = 0; /* of that block */

    bool has_room(int count) const {
        return warps + count <= BLOCK_WARPS && steps < BLOCK_STEPS;
    }

    void close_block() {
        if (warps)
            slices.resize(slices.size() + BLOCK_WARPS - warps);
        warps = steps = last_step_warps = 0;
    }

    void add_step(const Slice *step, int count) {
        if (!has_room(count))
            close_block();
        const int meeting = steps ? last_step_warps + count : 0;
        const int32_t block_first = warps ? slices.back().block_first : step[0].first;
        for (auto before = slices.end() - last_step_warps; before < slices.end(); before++)
            before->warps_after = meeting;
        for (int i = 0; i < count; i++) {
            Slice &slice = slices.emplace_back(step[i]);
            slice.block_first = block_first;
            slice.step = steps;
            slice.warps_before = meeting;
        }
        warps += count;
        steps++;
        last_step_warps = count;
    }
};

static void deal_level(Dealer &dealer, const std::vector<Slice> &level, int spread,
                       int processors) {
    const int count = (int)level.size();
    if (count <= BLOCK_WARPS / 2 || (dealer.warps && dealer.has_room(count))) {
        dealer.add_step(level.data(), count);
        return;
    }
    const int share = std::clamp<int>((count + processors - 1) / processors, spread, BLOCK_WARPS);
    for (int first = 0; first < count; first += share) {
        dealer.close_block();
        dealer.add_step(level.data() + first, std::min(share, count - first));
    }
    dealer.close_block();
}

static Schedule make_schedule(Pattern pattern, Wishes wishes, int processors) {
    Tiling tiling = make_tiling(pattern, wishes.height, processors);
    const std::vector<int32_t> &nodes = tiling.nodes;
    Schedule schedule;
    Dealer dealer = {schedule.slices};
    std::vector<Slice> level;
    for (size_t position = 0; position < nodes.size();) {
        const int32_t first_node = nodes[position];
        if (position && tiling.tiles[first_node] != tiling.tiles[nodes[position - 1]])
            dealer.close_block();
        level.clear();
        while (position < nodes.size() && are_of_one_step(tiling, nodes[position], first_node))
            level.push_back(cut_slice(tiling, position, schedule.slots));
        deal_level(dealer, level, wishes.spread, processors);
    }
    dealer.close_block();
    schedule.levels = tiling.level_count;
    schedule.piece_rows = std::move(tiling.piece_rows);
    schedule.nodes = std::move(tiling.nodes);
    return schedule;
}
