/* Makes the layout of packed.cuh. The host places the rows, and the GPU moves their entries. */
#pragma once

#include "ops/spmv/cuda/packed.cuh"
#include "ops/spmv/cuda/survey.cuh"

#include <math.h>

static __host__ __device__ int32_t packed_lanes(int32_t length, int32_t items) {
    return length ? (length - 1) / items + 1 : 1;
}

/* Looking a value up is another load, which pays only where it saves many bytes. */
static PackedValues packed_kind(const Csr &a, const Codebook &book) {
    enum { LEAST_SAVED_BYTES = 500000 };
    if (sizeof(ksweep_value) > sizeof(ksweep_real))
        return OWN_VALUES;
    if (book.count == 1)
        return ONE_VALUE;
    const size_t saved = a.nnz * (sizeof(ksweep_value) - sizeof(uint16_t));
    const bool fits = book.count > 0 && book.count <= PACKED_BOOK;
    return fits && saved >= LEAST_SAVED_BYTES ? CODED_VALUES : OWN_VALUES;
}

static size_t packed_lane_bytes(const Packed &packed, int32_t items) {
    const size_t value_bytes[] = {sizeof(ksweep_value), sizeof(uint16_t), 0}; /* by kind */
    const size_t index_bytes = packed.narrow ? sizeof(uint16_t) : sizeof(uint32_t);
    return items * (index_bytes + value_bytes[packed.kind]) + index_bytes;
}

struct RowLengths {
    std::vector<int32_t> rows; /* by length, of those that a block could hold */
    int64_t longer_entries;    /* of all the others */
};

static RowLengths count_lengths(const std::vector<int32_t> &row_start, int32_t longest_row) {
    enum { MOST_IN_BLOCK = 8 * PACKED_BLOCK };
    RowLengths lengths = {};
    lengths.rows.resize(std::min<int32_t>(longest_row, MOST_IN_BLOCK) + 1);
    for (size_t row = 0; row + 1 < row_start.size(); row++) {
        const int32_t length = row_start[row + 1] - row_start[row];
        if (length <= MOST_IN_BLOCK)
            lengths.rows[length]++;
        else
            lengths.longer_entries += length;
    }
    return lengths;
}

/* In nanoseconds beyond the launch, midway between an H100's hot and cold times. */
static double packed_cost(const Packed &packed, const RowLengths &lengths, int32_t longest_row,
                          int32_t items) {
    const double byte = 0.25e-3, lane = 3.5e-3, shuffle = 20, item = 2.0 * sizeof(ksweep_value);
    const double barrier = 150, lane_at_barrier = 1.5e-3, joining_parts = 1200;
    double used = (double)lengths.longer_entries / items;
    double taken = used; /* by wide rows, with gaps that only narrow ones can fill */
    for (size_t length = 0; length < lengths.rows.size(); length++) {
        const int32_t own = packed_lanes((int32_t)length, items);
        const double rows = lengths.rows[length];
        const int32_t rows_a_warp = WARP / own;
        used += rows * own;
        if (own > WARP)
            taken += rows * WARP * blocks_for(own, WARP);
        else if (own > WARP / 8)
            taken += rows * WARP / rows_a_warp;
    }
    const double lanes = std::max(used, taken);
    const int32_t reach = packed_lanes(longest_row, items);
    double cost = lanes * (lane + byte * (double)packed_lane_bytes(packed, items)) + item * items;
    cost += shuffle * ceil(log2(std::min<int32_t>(reach, WARP)));
    if (reach > WARP)
        cost += barrier + lanes * lane_at_barrier;
    if (reach > PACKED_BLOCK)
        cost += joining_parts;
    return cost;
}

static int32_t best_items(const Packed &packed, const std::vector<int32_t> &row_start,
                          int32_t longest_row) {
    const RowLengths lengths = count_lengths(row_start, longest_row);
    auto is_cheaper = [&](int32_t items, int32_t than) {
        return packed_cost(packed, lengths, longest_row, items) <
               packed_cost(packed, lengths, longest_row, than);
    };
    return std::min({2, 4, 8}, is_cheaper);
}

/* Hands out lanes. A row that fits a warp gets the tightest gap that earlier rows have left, and of
 * several such the latest, whose rows are likeliest to share its columns. */
struct Seating {
    uint32_t warps = 0;                   /* that have been begun */
    std::vector<uint32_t> gaps[WARP + 1]; /* the warps with so many lanes free at their ends */
    uint64_t sizes = 0;                   /* a bit for each of those lists that is not empty */

    void leave_gap(uint32_t warp, int room) {
        if (room == 0)
            return;
        gaps[room].push_back(warp);
        sizes |= 1ULL << room;
    }

    uint32_t seat_in_new_warps(int lanes) {
        const uint32_t needed = blocks_for(lanes, WARP);
        while (warps % PACKED_WARPS + needed > PACKED_WARPS)
            leave_gap(warps++, WARP);
        const uint32_t first = warps * WARP;
        warps += needed;
        leave_gap(warps - 1, (int)needed * WARP - lanes);
        return first;
    }

    /* Returns the first of the lanes, which a block must be able to hold. */
    uint32_t seat(int lanes) {
        if (lanes > WARP || sizes >> lanes == 0)
            return seat_in_new_warps(lanes);
        const int room = lanes + __builtin_ctzll(sizes >> lanes);
        const uint32_t warp = gaps[room].back();
        gaps[room].pop_back();
        if (gaps[room].empty())
            sizes &= ~(1ULL << room);
        leave_gap(warp, room - lanes);
        return (warp + 1) * WARP - room;
    }
};

struct Placing {
    std::vector<uint32_t> first_lanes; /* by row */
    std::vector<Part> parts;
    int32_t blocks;
};

static Placing place_rows(const std::vector<int32_t> &row_start, int32_t longest_row,
                          int32_t items) {
    const int32_t rows = (int32_t)row_start.size() - 1;
    Placing placing = {std::vector<uint32_t>(rows), {}, 0};
    auto lanes_of = [&](int32_t row) {
        return packed_lanes(row_start[row + 1] - row_start[row], items);
    };
    const bool has_parts = packed_lanes(longest_row, items) > PACKED_BLOCK;
    for (int32_t row = 0; has_parts && row < rows; row++) {
        const Part whole = {row, (int32_t)placing.parts.size(),
                            (int32_t)blocks_for(lanes_of(row), PACKED_BLOCK)};
        if (whole.count == 1)
            continue;
        placing.first_lanes[row] = (uint32_t)whole.first * PACKED_BLOCK;
        placing.parts.insert(placing.parts.end(), whole.count, whole);
    }
    Seating seating;
    seating.warps = (uint32_t)placing.parts.size() * PACKED_WARPS;
    for (int32_t row = 0; row < rows; row++) {
        const int32_t lanes = lanes_of(row);
        if (lanes <= PACKED_BLOCK)
            placing.first_lanes[row] = seating.seat(lanes);
    }
    placing.blocks = (int32_t)blocks_for(seating.warps, PACKED_WARPS);
    return placing;
}

static __device__ void store_index(const Packed &packed, const void *array, size_t at,
                                   int32_t index) {
    if (packed.narrow)
        ((uint16_t *)array)[at] = (uint16_t)index;
    else
        ((int32_t *)array)[at] = index;
}

static __global__ void mark_row_ends(Csr a, Packed packed, const uint32_t *first_lanes) {
    const int64_t row = work_item();
    if (row >= a.rows)
        return;
    const int32_t lanes = packed_lanes(a.length(row), packed.items);
    if (lanes <= PACKED_BLOCK)
        store_index(packed, packed.ends, first_lanes[row] + lanes - 1, (int32_t)row);
}

/* Neighbouring lanes get neighbouring entries, whose elements of x often share a cache line. */
static __global__ void encode_packed(Csr a, Packed packed, Codebook book,
                                     const uint32_t *first_lanes) {
    const int64_t entry = work_item();
    if (entry >= a.nnz)
        return;
    const int32_t row = row_of_entry(a, entry), index = (int32_t)entry - a.row_start[row];
    const int32_t lanes = min(packed_lanes(a.length(row), packed.items), (int32_t)PACKED_BLOCK);
    const int32_t part = index / (lanes * packed.items);
    const size_t lane = first_lanes[row] + (size_t)part * PACKED_BLOCK + index % lanes;
    const int item = index / lanes % packed.items;
    const size_t slot = lane * packed.items + item;
    store_index(packed, packed.columns, slot, a.columns[entry]);
    ksweep_value *values = (ksweep_value *)packed.values;
    if (packed.kind == OWN_VALUES)
        values[value_slot(lane, item, packed.items)] = a.values[entry];
    else if (packed.kind == CODED_VALUES)
        ((uint16_t *)(values + PACKED_BOOK))[slot] = (uint16_t)book.code_of(a, (int32_t)entry);
}

static const ksweep_value *keep_packed_values(Workshop &shop, const Codebook &book,
                                              PackedValues kind, size_t slots) {
    if (kind == OWN_VALUES)
        return shop.keep<ksweep_value>(slots);
    if (kind == ONE_VALUE)
        return keep_distinct_values(shop, book);
    return keep_distinct_values(shop, book,
                                PACKED_BOOK + slots * sizeof(uint16_t) / sizeof(ksweep_value));
}

/* Lanes are numbered in 32 bits, gaps included. */
static bool packed_can_index(const Csr &a) {
    return (int64_t)a.rows + a.nnz < INT32_MAX / 2;
}

/* With 0 items, it chooses. */
static Packed make_packed(Workshop &shop, const Csr &a, const Survey &survey, int32_t items) {
    const std::vector<int32_t> row_start = shop.download(a.row_start, (size_t)a.rows + 1);
    Packed packed = {};
    packed.cols = a.cols;
    packed.narrow = std::max(a.rows, a.cols) <= UINT16_MAX;
    packed.kind = packed_kind(a, survey.book);
    packed.items = items ? items : best_items(packed, row_start, survey.longest_row);
    const int32_t reach = packed_lanes(survey.longest_row, packed.items);
    packed.reach = std::min<int32_t>(reach, WARP);
    packed.straddles = reach > WARP;

    const Placing placing = place_rows(row_start, survey.longest_row, packed.items);
    const size_t lanes = (size_t)placing.blocks * PACKED_BLOCK, slots = lanes * packed.items;
    packed.blocks = placing.blocks;
    packed.part_count = (uint32_t)placing.parts.size();
    packed.columns = shop.keep_padding<uint16_t>(packed.narrow ? slots : 2 * slots);
    packed.ends = shop.keep_padding<uint16_t>(packed.narrow ? lanes : 2 * lanes);
    packed.values = keep_packed_values(shop, survey.book, packed.kind, slots);
    if (packed.part_count) {
        packed.parts = shop.upload(shop.kept, placing.parts);
        packed.part_sums = shop.keep<ksweep_value>(packed.part_count);
    }
    const uint32_t *first_lanes = shop.upload(shop.scratch, placing.first_lanes);
    shop.for_each(a.rows, mark_row_ends, a, packed, first_lanes);
    shop.for_each(a.nnz, encode_packed, a, packed, survey.book, first_lanes);
    return packed;
}
