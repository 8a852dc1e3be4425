/* The layout of our SpMM on a CPU: a copy of the matrix, in the order in which it is multiplied.
 *
 * A piece is a row, or part of one that is too long for a thread. Where a row's sums take only a
 * few registers, nearby pieces of equal length form a bundle, whose entries take turns. That hides
 * the latency of the additions, and most loops end where the one before did. Any other piece is a
 * bundle by itself.
 *
 * Most entries find their row of X in the cache, and fetching it again would only cost time. So the
 * plan lists the rows that a model of the cache would miss, and each bundle fetches a few from that
 * list, well before they are needed. One with many misses fetches ahead of each entry instead. */
#pragma once

#include "ops/cpu/values.h"

#include <stdbool.h>

enum { LINE_BYTES = 64, MOST_VECTORS = 8, TALLEST = 4, FURTHEST_AHEAD = 64 };
enum { LONGEST_PIECE = (1 << 23) - 1, EACH_ENTRY = UINT8_MAX };

typedef struct {
    uint32_t fetches : 8; /* from the list, or EACH_ENTRY */
    uint32_t is_full : 1; /* it has bundle_height() pieces, and not one */
    uint32_t length : 23; /* of each piece */
} Bundle;

/* For a row's sums in so many vectors. */
static inline int bundle_height(int vectors) {
    if (vectors <= 2)
        return TALLEST;
    return vectors <= 4 ? 2 : 1;
}

/* What a thread takes at once. Its targets, columns and misses have FURTHEST_AHEAD more. */
typedef struct {
    Bundle *bundles, *end;
    uint32_t *targets; /* by piece: a row of Y, or from `rows` on a row of the partial sums */
    int32_t *columns, *misses;
    ksweep_sum *values;
} Share;

/* What is the same for all shares. */
typedef struct {
    size_t rows;
    ksweep_sum *partial_sums;
    size_t value_step; /* 1, or 0 where all values are equal and TALLEST are kept */
    int vectors;       /* that hold the sums of a slab of columns */
    int ahead;         /* by so many entries, or places in the list, is X fetched early; or 0 */
    bool streams;      /* Y bypasses the caches; its rows must fill whole cache lines */
} Manner;

/* By rows, with strides in elements. */
typedef struct {
    const Stored *x;
    Stored *y;
    size_t width, x_stride, y_stride;
} Dense;

typedef void Multiply(const Share *share, const Dense *dense, const Manner *manner);
