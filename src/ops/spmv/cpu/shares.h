/* Splits a matrix among threads, by entries plus rows. A cut may fall inside a row; the part before
 * it is added once the threads are done. */
#pragma once

#include "ops/cpu/dot.h"
#include "ops/csr.h"

#include <stdbool.h>

/* A share ends where the next begins. What its thread writes has a cache line of its own. */
typedef struct {
    int32_t row, entry;
    bool starts_within_row;
    char before[64];
    ksweep_value unfinished; /* its part of the next share's first row */
    char after[64];
} Share;

/* A small matrix does not pay for starting and joining the threads, which takes longer with each.
 * A smaller team is no way out, since GNU's OpenMP ends the threads that a team leaves idle. */
static inline int share_count(const Csr *a, int threads) {
    int64_t least_work = 4000 + 1000 * (int64_t)threads;
    return (int64_t)a->nnz + a->rows >= least_work && threads > 1 ? threads : 1;
}

static inline Share share_at(const Csr *a, int share, int count) {
    int64_t before = ((int64_t)a->nnz + a->rows) * share / count;
    int32_t low = 0, high = a->rows;
    while (low < high) { /* the rows that are finished after that much work */
        int32_t middle = low + (high - low + 1) / 2;
        if ((int64_t)a->row_start[middle] + middle <= before)
            low = middle;
        else
            high = middle - 1;
    }
    const int32_t entry = (int32_t)(before - low);
    return (Share){low, entry, entry > a->row_start[low]};
}

static inline void shares_finish(const Share *shares, int count, ksweep_value *y) {
    for (const Share *share = shares + 1; share < shares + count; share++)
        if (share->starts_within_row)
            y[share->row] += share[-1].unfinished;
}
