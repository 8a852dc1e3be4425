/* From rows to a sequence of pieces, each of which fits a tile. */
#pragma once

#include "ops/spmm/cuda/sort.cuh"
#include "ops/spmm/cuda/tiles.h"

/* A row, or part of one. */
struct Piece {
    int32_t first, length;
    uint32_t target;

    __device__ uint32_t seats(const TileShape &shape) const {
        return length ? min((length - 1) / shape.steps + 1, shape.seats * shape.slices) : 1;
    }

    __device__ uint32_t batches(const TileShape &shape) const {
        return length ? (length - 1) / (seats(shape) * BATCH) + 1 : 1;
    }
};

struct Sequence {
    int64_t count;
    const Piece *pieces;
    const Pair *order;

    __device__ Piece operator[](int64_t place) const {
        return pieces[order[place].item];
    }
};

/* For each row, and one more. They are sizes first, and then starts. */
struct RowCounts {
    uint32_t *cuts, *cut_rows; /* pieces of the rows that are cut; 1 for each of those rows */
};

/* One block adds a row's pieces, so a huge row gets longer ones. */
static __global__ void count_pieces(Csr a, TileShape shape, RowCounts counts) {
    enum { MANY_PIECES = 256 };
    const int64_t row = work_item();
    const int32_t whole_tile = shape.seats * shape.slices * LONGEST_SEAT;
    if (row >= a.rows || a.length(row) <= min(shape.longest_whole, whole_tile))
        return;
    const int32_t piece = min(max(shape.piece, a.length(row) / MANY_PIECES), whole_tile);
    counts.cuts[row] = blocks_for(a.length(row), piece);
    counts.cut_rows[row] = 1;
}

static __global__ void list_whole_rows(Csr a, RowCounts counts, const uint32_t *ranks,
                                       Piece *pieces, Pair *order, CutRow *cut_rows) {
    const int64_t row = work_item();
    if (row >= a.rows)
        return;
    const uint32_t cuts = counts.cuts[row + 1] - counts.cuts[row];
    if (cuts) {
        cut_rows[counts.cut_rows[row]] = {(uint32_t)row, counts.cuts[row], cuts};
        return;
    }
    const uint32_t index = row - counts.cut_rows[row];
    pieces[index] = {a.row_start[row], a.length(row), (uint32_t)row};
    order[index] = {ranks ? ranks[row] : (uint32_t)row, index};
}

/* A piece goes beside the row in which its middle column meets the diagonal. So pieces with the
 * same columns are multiplied at the same time, and X is read from memory once for all of them. */
static __global__ void list_cuts(Csr a, RowCounts counts, const uint32_t *ranks, Piece *pieces,
                                 Pair *order) {
    const int64_t cut = work_item();
    if (cut >= counts.cuts[a.rows])
        return;
    const int64_t row = count_up_to(counts.cuts + 1, a.rows, cut);
    const int64_t place = cut - counts.cuts[row], cuts = counts.cuts[row + 1] - counts.cuts[row];
    const int32_t first = a.row_start[row] + (int32_t)(a.length(row) * place / cuts);
    const int32_t end = a.row_start[row] + (int32_t)(a.length(row) * (place + 1) / cuts);
    const int64_t middle = a.columns[first + (end - first) / 2];
    const int64_t column = a.cols > FIRST_LACKS ? middle : middle % FIRST_LACKS;
    const uint32_t beside = column * a.rows / a.cols;
    const uint32_t index = a.rows - counts.cut_rows[a.rows] + cut;
    pieces[index] = {first, end - first, a.rows + (uint32_t)cut};
    order[index] = {ranks ? ranks[beside] : beside, index};
}

struct Pieces {
    const Piece *all;
    Sorter order;

    Sequence sequence() const {
        return {order.count, all, order.pairs};
    }
};

/* `ranks` has each row's place, or is NULL. Gives `tiles` its cut rows. */
static Pieces make_pieces(Workshop &shop, const Csr &a, const TileShape &shape,
                          const uint32_t *ranks, size_t sum_row_bytes, Tiles *tiles) {
    const RowCounts counts = {shop.borrow<uint32_t>(a.rows + 1L),
                              shop.borrow<uint32_t>(a.rows + 1L)};
    shop.for_each(a.rows, count_pieces, a, shape, counts);
    const uint32_t cuts = total_of_sizes(shop, counts.cuts, a.rows);
    CutRow *cut_rows = nullptr;
    if (cuts) {
        tiles->cut_count = total_of_sizes(shop, counts.cut_rows, a.rows);
        tiles->cut_rows = cut_rows = shop.keep<CutRow>(tiles->cut_count);
        tiles->partial_sums = shop.keep<char>(cuts * sum_row_bytes);
    }
    const int64_t count = (int64_t)a.rows - tiles->cut_count + cuts;
    Piece *pieces = shop.borrow<Piece>(count);
    Sorter order(shop, count);
    shop.for_each(a.rows, list_whole_rows, a, counts, ranks, pieces, order.pairs, cut_rows);
    shop.for_each(cuts, list_cuts, a, counts, ranks, pieces, order.pairs);
    if (cuts || ranks)
        order.sort(shop, a.rows - 1);
    return {pieces, order};
}
