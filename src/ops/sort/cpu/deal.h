/* Deals pairs into buckets that fit a cache, keeping their order.
 *
 * A sample says where the keys lie, and that range is cut into thousands of equal cells. Each
 * thread counts the keys of its share in each cell. Neighbouring cells are then joined into buckets
 * of about one size, so keys need not be spread evenly. Last, each thread moves its share. */
#pragma once

#include "ops/sort/cpu/vectorized.h"

enum {
    MOST_CELLS = 8192,
    MOST_WANTED_BUCKETS = 1024,
    MOST_BUCKETS = 2 * MOST_WANTED_BUCKETS + 2, /* any two neighbours are more than one's size */
    GRID_SAMPLES = 256,
    BLOCK = 512, /* keys whose cells are found together */
};

/* One thread's share of a deal: fewer than 2^32 pairs. */
typedef struct {
    uint32_t counts[MOST_CELLS]; /* its pairs in each cell, and in each bucket */
    int64_t sizes[MOST_BUCKETS];
} __attribute__((aligned(128))) Share;

typedef struct {
    int count;
    int64_t starts[MOST_BUCKETS + 1];
} Buckets;

typedef struct {
    Grid grid;
    int cells;
    uint16_t bucket_of[MOST_CELLS];
} Deal;

/* With one more key at either end. So keys below and above the sample's can be told from it. */
static inline Bounds widened(Key least, Key most) {
    return (Bounds){least - (least > LEAST_KEY), most + (most < GREATEST_KEY)};
}

/* The widest gap in the sample gets no cells. Between floating-point keys of opposite sign lie all
 * the tiny numbers, which hardly any input has. */
static void lay_grid(Deal *deal, const Routines *routines, Quicksort sort, const Key *keys,
                     int64_t count, int cells) {
    const Order order = sort.order;
    Key sample[GRID_SAMPLES];
    const uint64_t stretch = count / GRID_SAMPLES;
    for (int i = 0; i < GRID_SAMPLES; i++)
        sample[i] = encode_key(keys[i * stretch + place_in_stretch(i, stretch)], order);
    sort.order = (Order){0};
    routines->sort_keys(sample, sample, GRID_SAMPLES, &sort);
    Bounds gap = {sample[0], sample[0]};
    for (int i = 1; i < GRID_SAMPLES; i++)
        if (width_of((Bounds){sample[i - 1], sample[i]}) > width_of(gap))
            gap = (Bounds){sample[i - 1], sample[i]};
    const Bounds all = widened(sample[0], sample[GRID_SAMPLES - 1]);
    Grid grid = {all, {all.most, all.most}, 0, order};
    if (width_of(gap) > width_of(all) / 4 + 2) {
        grid.lower.most = gap.least + 1;
        grid.upper.least = gap.most - 1;
    }
    const uint64_t width = width_of(grid.lower) + width_of(grid.upper);
    while (width >> grid.shift >= (uint64_t)cells)
        grid.shift++;
    deal->grid = grid;
    deal->cells = (int)(width >> grid.shift) + 1;
}

static inline int block_length(int64_t left) {
    return left < BLOCK ? (int)left : BLOCK;
}

static void count_share(const Deal *deal, const Routines *routines, const Key *keys, int64_t count,
                        Share *share) {
    Key cells[BLOCK] = {0};
    memset(share->counts, 0, deal->cells * sizeof *share->counts);
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int length = block_length(count - first);
        routines->find_cells(keys + first, length, &deal->grid, cells);
        UNROLLED_BY(4)
        for (int i = 0; i < length; i++)
            share->counts[cells[i]]++;
    }
}

/* A bucket has at most `size` pairs, or else one cell with any. */
static void join_cells(Deal *deal, const Share *shares, int share_count, int64_t size,
                       Buckets *buckets) {
    int64_t total = 0;
    int bucket = 0;
    buckets->starts[0] = 0;
    for (int first = 0; first < deal->cells; first += BLOCK) {
        const int length = block_length(deal->cells - first);
        int64_t sums[BLOCK] = {0};
        for (const Share *share = shares; share < shares + share_count; share++)
            for (int i = 0; i < length; i++)
                sums[i] += share->counts[first + i];
        for (int i = 0; i < length; i++) {
            const int64_t held = total - buckets->starts[bucket];
            if (held + sums[i] > size && held && sums[i])
                buckets->starts[++bucket] = total;
            deal->bucket_of[first + i] = (uint16_t)bucket;
            total += sums[i];
        }
    }
    buckets->count = bucket + 1;
    buckets->starts[buckets->count] = total;
}

static void total_share(const Deal *deal, Share *share) {
    int64_t sum = 0;
    for (int cell = 0, bucket = 0; cell < deal->cells; cell++) {
        sum = (deal->bucket_of[cell] == bucket ? sum : 0) + share->counts[cell];
        bucket = deal->bucket_of[cell];
        share->sizes[bucket] = sum;
    }
}

static INLINE void move_pairs(const Deal *deal, const Routines *routines, Pairs from, Pairs to,
                              int64_t count, int64_t *places, size_t payload_bytes) {
    enum { AHEAD = 64 }; /* bytes: there are too many streams for the processor to follow */
    Key cells[BLOCK] = {0};
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int length = block_length(count - first);
        const Pairs block = pairs_from(from, first);
        routines->find_cells(block.keys, length, &deal->grid, cells);
        UNROLLED_BY(2)
        for (int i = 0; i < length; i++) {
            const int64_t place = places[deal->bucket_of[cells[i]]]++;
            __builtin_prefetch((char *)(to.keys + place) + AHEAD, 1);
            to.keys[place] = block.keys[i];
            if (!payload_bytes)
                continue;
            char *payload = to.payloads + place * payload_bytes;
            __builtin_prefetch(payload + AHEAD, 1);
            memcpy(payload, block.payloads + i * payload_bytes, payload_bytes);
        }
    }
}

/* Moves one share, which follows `earlier` others in the input. */
static void move_share(const Deal *deal, const Routines *routines, const Buckets *buckets,
                       const Share *shares, int earlier, Pairs from, Pairs to, int64_t count) {
    int64_t places[MOST_BUCKETS];
    memcpy(places, buckets->starts, buckets->count * sizeof *places);
    for (const Share *share = shares; share < shares + earlier; share++)
        for (int bucket = 0; bucket < buckets->count; bucket++)
            places[bucket] += share->sizes[bucket];
    if (from.payload_bytes == sizeof(uint32_t))
        move_pairs(deal, routines, from, to, count, places, sizeof(uint32_t));
    else if (from.payload_bytes == sizeof(uint64_t))
        move_pairs(deal, routines, from, to, count, places, sizeof(uint64_t));
    else
        move_pairs(deal, routines, from, to, count, places, 0);
}
