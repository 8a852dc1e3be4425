/* The layout of our SpMM on a GPU. It does not depend on the values' type, but only on their size.
 *
 * A seat is a few lanes of a warp, which together span the columns of X, and some entries of one
 * row. A short row has one seat, and a longer one has several in a row, with its entries dealt out
 * among them. A slice is the seats of a warp, and a tile is those of a block. Rows are put in an
 * order in which a tile uses few rows of X, and within a tile by their seats' length. A row that is
 * too long for a tile is cut into pieces, whose sums a second kernel adds.
 *
 * Entries come in batches, one for each seat of a slice. Padding has the column -1.
 *
 * With a height of STACK, a row here stands for that many of A's, and an entry has a value for
 * each. Its column has the bit FIRST_LACKS << i where row i has no such entry. */
#pragma once

#include "ops/cuda/arena.cuh"

#include <functional>
#include <stdint.h>

enum { BATCH = 4, LONGEST_SEAT = 64, CHOOSE = -1 };
enum { STACK = 3, FIRST_LACKS = 1 << 28 };
constexpr uint32_t NO_TARGET = UINT32_MAX;

/* The first batch of slice s is batch s, so it needs no look-up. */
struct alignas(8) Slice {
    uint32_t second_batch;
    uint8_t batches;
    uint8_t most_followers; /* that a seat has in this slice */
    bool tile_joins;        /* whether any row of its tile has seats in two slices */
};

/* A row whose pieces' sums are rows `first` and on of the partial sums. */
struct alignas(16) CutRow {
    uint32_t row, first, pieces;
};

struct Tiles {
    uint32_t count, height;
    uint32_t rows, rows_of_y;
    const Slice *slices;
    const int32_t *columns;
    const void *values;    /* by batch, by row of the stack, and by entry */
    uint32_t value_stride; /* 1, or 0 where all are equal and one seat's batch is kept */

    /* By seat. A piece's first seat has its row of Y, or from `rows` on its row of partial sums. */
    const uint32_t *targets;
    const uint16_t *followers; /* the later seats of the same piece */

    const CutRow *cut_rows;
    uint32_t cut_count;
    void *partial_sums;
};

struct TileShape {
    int32_t seats, slices; /* of a slice; of a tile */
    int32_t steps;         /* the most entries in a seat, unless its row fills a tile */
    int32_t longest_whole; /* a longer row is cut */
    int32_t piece;         /* into pieces of about this length */
};

/* In the GPU's memory, under the rules of ksweep_sparse. */
struct TileSource {
    int32_t rows, cols, nnz;
    const int32_t *row_start, *columns;
    const void *values;
    size_t value_bytes, sum_row_bytes;
};

struct TilePlan {
    Tiles tiles;
    TileShape shape;
    bool clustered;
};

/* The last two are 0, 1 or CHOOSE. `shape` gets the entries to be seated, and the height. */
struct TileWishes {
    std::function<TileShape(int64_t entries, int32_t height)> shape;
    int32_t clusters, stacks;
};

#define tiles_make INNER(tiles_make)
void tiles_make(Arena &memory, TilePlan *plan, const TileSource &a, const TileWishes &wishes);
