/* An order for the rows of a square matrix in which a core finds the rows of X in its cache. */
#pragma once

#include "ops/csr.h"
#include "ops/memory.h"

/* The share of entries that would miss a direct-mapped cache of `slots` rows of X, in some
 * stretches of `order`, or for NULL of the rows as they are. */
static inline double miss_rate(ksweep_plan *owner, const Csr *a, const int32_t *order,
                               size_t slots) {
    enum { STRETCHES = 4, LONGEST_SEEN = 4096 };
    int32_t *cached = SCRATCH(owner, int32_t, slots);
    memset(cached, 0xff, slots * sizeof *cached);
    size_t entries = 1, misses = 0;
    for (int64_t stretch = 0; stretch < STRETCHES; stretch++) {
        const size_t enough = entries + 64 * slots;
        const int64_t end = (stretch + 1) * a->rows / STRETCHES;
        for (int64_t place = stretch * a->rows / STRETCHES; place < end && entries < enough;
             place++) {
            const int32_t row = order ? order[place] : (int32_t)place;
            const int32_t *columns = a->columns + a->row_start[row];
            for (int32_t i = 0; i < length_of(a, row) && i < LONGEST_SEEN; i++, entries++) {
                int32_t *slot = &cached[columns[i] & (slots - 1)];
                misses += *slot != columns[i];
                *slot = columns[i];
            }
        }
    }
    return (double)misses / (double)entries;
}

typedef struct {
    int32_t *order, placed;
    int32_t *seeds, seed_count; /* rows that a finished cluster borders on, oldest first */
    uint8_t *states;
} Growth;

enum { UNSEEN, BORDERING, PLACED };

/* A search in breadth, until it has `size` rows. */
static inline void grow_cluster(const Csr *a, Growth *growth, int32_t seed, int32_t size) {
    enum { AHEAD = 4 };
    const int32_t first = growth->placed;
    growth->order[growth->placed++] = seed;
    growth->states[seed] = PLACED;
    for (int32_t next = first; next < growth->placed; next++) {
        const int32_t row = growth->order[next];
        if (next + 2 * AHEAD < growth->placed) {
            __builtin_prefetch(a->row_start + growth->order[next + 2 * AHEAD]);
            __builtin_prefetch(a->columns + a->row_start[growth->order[next + AHEAD]]);
        }
        for (int32_t i = a->row_start[row]; i < a->row_start[row + 1]; i++) {
            const int32_t other = a->columns[i];
            if (growth->states[other] == PLACED)
                continue;
            if (growth->placed - first < size) {
                growth->order[growth->placed++] = other;
                growth->states[other] = PLACED;
            } else if (growth->states[other] == UNSEEN) {
                growth->seeds[growth->seed_count++] = other;
                growth->states[other] = BORDERING;
            }
        }
    }
}

/* Clusters of `size` rows, each beside an earlier one. */
static inline int32_t *order_by_clusters(ksweep_plan *owner, const Csr *a, int32_t size) {
    Growth growth = {.order = SCRATCH(owner, int32_t, a->rows),
                     .seeds = SCRATCH(owner, int32_t, a->rows),
                     .states = SCRATCH(owner, uint8_t, a->rows)};
    for (int32_t used = 0, row = 0; growth.placed < a->rows;) {
        const int32_t seed = used < growth.seed_count ? growth.seeds[used++] : row++;
        if (growth.states[seed] != PLACED)
            grow_cluster(a, &growth, seed, size);
    }
    return growth.order;
}
