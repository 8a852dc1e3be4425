/* Makes the layout of packed.cuh. The host places the rows, one after another, and the GPU moves
 * their entries. */
#pragma once

#include "workloads/spmv/layouts/packed.cuh"
#include "workloads/spmv/layouts/survey.cuh"

static __host__ __device__ int32_t packed_lanes(int32_t length, int32_t items) {
    return length ? (length - 1) / items + 1 : 1;
}

/* The lanes within which rows stay. Warps that need not wait for each other are quicker, and worth
 * some padding and some parts. */
static int32_t packed_group(const std::vector<int32_t> &row_start, int32_t items) {
    enum { FEW_ROWS = 128 };
    int64_t long_rows = 0, lanes = 0, padding = 0;
    for (size_t row = 0; row + 1 < row_start.size(); row++) {
        const int32_t own = packed_lanes(row_start[row + 1] - row_start[row], items);
        long_rows += own > WARP;
        lanes += own;
        padding += own > WARP ? 0 : own * (own - 1) / 2;
    }
    const double wasted = (double)padding / WARP / (double)lanes;
    return long_rows <= FEW_ROWS && wasted < 0.3 ? (int32_t)WARP : (int32_t)PACKED_BLOCK;
}

/* Few entries a lane spread a small matrix over the chip, unless rows then leave their warps. */
static int32_t usual_items(const Csr &a, const std::vector<int32_t> &row_start) {
    const bool small = a.nnz < 130000 || (a.nnz < 1000000 && a.nnz < 6L * a.rows);
    return small && packed_group(row_start, 2) <= packed_group(row_start, 4) ? 2 : 4;
}

struct Placing {
    std::vector<int64_t>
        places; /* by row: its first lane, or for a long one -1 less its first part */
    std::vector<Part> parts;
    int64_t lanes;
    int32_t reach;
};

static Placing place_rows(const std::vector<int32_t> &row_start, int32_t items, int32_t group) {
    Placing placing = {std::vector<int64_t>(row_start.size() - 1), {}, 0, 0};
    for (int32_t row = 0; row < (int32_t)placing.places.size(); row++) {
        const int32_t length = row_start[row + 1] - row_start[row];
        const int32_t lanes = packed_lanes(length, items);
        if (lanes > group) {
            const Part whole = {row, (int32_t)placing.parts.size(), (length - 1) / PART + 1};
            placing.places[row] = -1 - whole.first;
            placing.parts.insert(placing.parts.end(), whole.count, whole);
            continue;
        }
        const int64_t room = group - (placing.lanes & (group - 1));
        if (lanes > room)
            placing.lanes += room;
        placing.places[row] = placing.lanes;
        placing.lanes += lanes;
        placing.reach = std::max(placing.reach, lanes);
    }
    return placing;
}

/* Neighbouring lanes get neighbouring entries, whose elements of x often share a cache line. */
static __device__ int64_t packed_slot(const Packed &packed, int64_t place, int32_t length,
                                      int32_t index) {
    if (place < 0) {
        const int32_t within = index % PART;
        return (-1 - place + index / PART) * PART + within % PACKED_BLOCK * PART_ITEMS +
               within / PACKED_BLOCK;
    }
    const int32_t lanes = packed_lanes(length, packed.items);
    return (int64_t)packed.part_count * PART + (place + index % lanes) * packed.items +
           index / lanes;
}

static __device__ void store_index(const Packed &packed, const void *array, int64_t at,
                                   int32_t index) {
    if (packed.narrow)
        ((uint16_t *)array)[at] = (uint16_t)index;
    else
        ((int32_t *)array)[at] = index;
}

static __global__ void encode_packed(Csr a, Packed packed, const int64_t *places) {
    const int64_t item = work_item(); /* a row, and an entry */
    if (item < a.rows && places[item] >= 0) {
        const int64_t last = places[item] + packed_lanes(a.length(item), packed.items) - 1;
        store_index(packed, packed.ends, last, (int32_t)item);
    }
    if (item >= a.nnz)
        return;
    const int32_t row = row_of_entry(a, item), index = (int32_t)item - a.row_start[row];
    const int64_t slot = packed_slot(packed, places[row], a.length(row), index);
    store_index(packed, packed.columns, slot, a.columns[item]);
    if (packed.values)
        ((ksweep_value *)packed.values)[slot] = a.values[item];
}

/* With 0 items, it chooses. */
static Packed make_packed(Workshop &shop, const Csr &a, const Survey &survey, int32_t items) {
    const std::vector<int32_t> row_start = shop.download(a.row_start, (size_t)a.rows + 1);
    Packed packed = {};
    packed.items = items ? items : usual_items(a, row_start);
    const int32_t group = packed_group(row_start, packed.items);
    const Placing placing = place_rows(row_start, packed.items, group);
    const size_t lanes = (size_t)blocks_for(placing.lanes, PACKED_BLOCK) * PACKED_BLOCK;
    const size_t slots = placing.parts.size() * PART + lanes * packed.items;
    packed.part_count = (int32_t)placing.parts.size();
    packed.blocks = packed.part_count + (int32_t)(lanes / PACKED_BLOCK);
    packed.reach = (uint16_t)placing.reach;
    packed.narrow = std::max(a.rows, a.cols) <= UINT16_MAX;
    packed.straddles = group > WARP;
    packed.value = survey.first_value;
    packed.cols = a.cols;
    if (a.cols <= a.nnz)
        packed.fetched_by_block =
            (int32_t)blocks_for(a.cols, (int64_t)packed.blocks * SECTOR_VALUES);

    packed.columns = shop.keep_padding<uint16_t>(packed.narrow ? slots : 2 * slots);
    packed.ends = shop.keep_padding<uint16_t>(packed.narrow ? lanes : 2 * lanes);
    if (survey.book.count != 1)
        packed.values = shop.keep<ksweep_value>(slots);
    if (packed.part_count) {
        packed.parts = shop.upload(shop.kept, placing.parts);
        packed.part_sums = shop.keep<ksweep_value>(packed.part_count);
    }
    shop.for_each(std::max(a.rows, a.nnz), encode_packed, a, packed,
                  shop.upload(shop.scratch, placing.places));
    return packed;
}
