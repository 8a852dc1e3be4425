/* Orders a triangle's rows so that most chains of dependent rows stay within one block of the GPU.
 * It runs on the host, since finding the levels is itself a triangular solve, and one pass on a
 * processor is quicker than a deep one on a GPU.
 *
 * A node is a row, or a piece of a row that is too long for a warp. A band is some consecutive
 * levels. Its first level is cut into runs of nodes, which are neighbours if the numbering has any
 * locality. Each run starts a tile, and every other node joins the last tile that it depends on. So
 * a tile depends only on earlier ones, and on a mesh it is a narrow column through its band. */
#pragma once

#include "device/cuda/common.cuh"
#include "ops/sptrsv/levels.h"

#include <algorithm>
#include <vector>

enum {
    LANE_TERMS = 4,
    NODE_TERMS = LANE_TERMS * WARP,
    BLOCK_WARPS = 16,
    BLOCK_STEPS = 16 /* each has one of the hardware's barriers */
};

/* A row's terms are its entries before the diagonal, and then the sums of its pieces. Piece k has
 * the NODE_TERMS terms from k * NODE_TERMS, and the row's own node has those that are left. */
static inline __host__ __device__ int32_t pieces_for(int32_t entries) {
    return entries <= NODE_TERMS ? 0 : (entries - 2) / (NODE_TERMS - 1);
}

static inline int lanes_for(int terms) {
    return std::max((terms + LANE_TERMS - 1) / LANE_TERMS, 1);
}

/* In host memory. Each row ends with its diagonal. */
struct Pattern {
    int32_t rows;
    const int32_t *row_start, *columns;

    int32_t entries(int32_t row) const {
        return row_start[row + 1] - row_start[row] - 1;
    }
};

struct Tiling {
    std::vector<int32_t> piece_rows; /* ascending; piece k is the node `rows + k` */
    std::vector<uint16_t> terms;     /* these three by node */
    std::vector<int32_t> levels, tiles;
    std::vector<int32_t> nodes; /* by tile, then by level, then as they are numbered */
    int32_t level_count;
};

static void split_rows(Pattern pattern, Tiling &tiling) {
    tiling.terms.resize(pattern.rows);
    for (int32_t row = 0; row < pattern.rows; row++) {
        const int32_t entries = pattern.entries(row), pieces = pieces_for(entries);
        tiling.terms[row] = (uint16_t)(entries - pieces * (NODE_TERMS - 1));
        if (pieces)
            tiling.piece_rows.insert(tiling.piece_rows.end(), pieces, row);
    }
    tiling.terms.resize(pattern.rows + tiling.piece_rows.size(), NODE_TERMS);
}

/* Gives each node whose mark is 0 the highest of those that it depends on, plus `rise`. */
static void propagate(Pattern pattern, int32_t *marks, int32_t rise) {
    int64_t first_piece = pattern.rows;
    for (int32_t row = 0; row < pattern.rows; row++) {
        const int32_t *columns = pattern.columns + pattern.row_start[row];
        const int64_t entries = pattern.entries(row), pieces = pieces_for((int32_t)entries);
        const auto raise = [&](int64_t node, int64_t first, int64_t end) {
            if (marks[node])
                return;
            int32_t highest = highest_mark(marks, columns + std::min(first, entries),
                                           columns + std::min(end, entries));
            for (int64_t term = std::max(first, entries); term < end; term++)
                highest = std::max(highest, marks[first_piece + term - entries]);
            marks[node] = std::max(highest + rise, 0);
        };
        for (int64_t piece = 0; piece < pieces; piece++)
            raise(first_piece + piece, piece * NODE_TERMS, (piece + 1) * NODE_TERMS);
        raise(row, pieces * NODE_TERMS, entries + pieces);
        first_piece += pieces;
    }
}

struct Band {
    int32_t end;       /* the level after it */
    int64_t run_lanes; /* that start each of its tiles */
};

enum {
    NARROW_LANES = 3 * WARP,
    TILE_LANES = 2 * BLOCK_WARPS * WARP / 3, /* tiles come out uneven, and should fit a block */
    LEAST_HEIGHT = 3
};

/* Narrow levels need no more than one tile. Otherwise a band is as high as lets the blocks of a few
 * bands be on the GPU at once, up to `tallest`, and ends early where the levels widen. */
static Band choose_band(const std::vector<int64_t> &level_lanes, int32_t first, int32_t tallest,
                        int processors) {
    const int64_t lanes = level_lanes[first], most_tiles = 4 * processors / 5;
    const int32_t count = (int32_t)level_lanes.size();
    int32_t end = first + 1;
    if (lanes <= NARROW_LANES) {
        while (end < count && level_lanes[end] <= NARROW_LANES)
            end++;
        return {end, INT64_MAX};
    }
    const int64_t height = std::min<int64_t>(most_tiles * TILE_LANES / lanes, tallest);
    if (height < LEAST_HEIGHT)
        return {end, INT64_MAX};
    while (end < count && end - first < height && level_lanes[end] <= 2 * lanes)
        end++;
    return {end, end - first > 1 ? TILE_LANES / height : INT64_MAX};
}

/* Gives the first level of each band its tiles, and returns how many there are. */
static int32_t start_tiles(Tiling &tiling, const std::vector<int32_t> &level_starts,
                           int32_t tallest, int processors) {
    std::vector<int64_t> level_lanes(tiling.level_count);
    for (size_t node = 0; node < tiling.terms.size(); node++)
        level_lanes[tiling.levels[node]] += lanes_for(tiling.terms[node]);
    int32_t tile = 0;
    for (int32_t level = 0; level < tiling.level_count; tile++) {
        const Band band = choose_band(level_lanes, level, tallest, processors);
        int64_t lanes = 0;
        for (int32_t i = level_starts[level]; i < level_starts[level + 1]; i++) {
            const int32_t node = tiling.nodes[i], own = lanes_for(tiling.terms[node]);
            if (lanes && lanes + own > band.run_lanes) {
                tile++;
                lanes = 0;
            }
            lanes += own;
            tiling.tiles[node] = tile;
        }
        level = band.end;
    }
    return tile;
}

static Tiling make_tiling(Pattern pattern, int32_t tallest, int processors) {
    Tiling tiling;
    split_rows(pattern, tiling);
    const int32_t count = (int32_t)tiling.terms.size();
    tiling.levels.resize(count);
    propagate(pattern, tiling.levels.data(), 1);
    tiling.level_count = *std::max_element(tiling.levels.begin(), tiling.levels.end()) + 1;
    std::vector<int32_t> starts(tiling.level_count + 2);
    tiling.nodes.resize(count);
    sort_by_key(nullptr, count, tiling.levels.data(), tiling.level_count, starts.data(),
                tiling.nodes.data());

    tiling.tiles.resize(count);
    const int32_t tile_count = start_tiles(tiling, starts, tallest, processors);
    propagate(pattern, tiling.tiles.data(), 0);
    std::vector<int32_t> by_tile(count);
    starts.assign(tile_count + 2, 0);
    sort_by_key(tiling.nodes.data(), count, tiling.tiles.data(), tile_count, starts.data(),
                by_tile.data());
    tiling.nodes = std::move(by_tile);
    return tiling;
}
