/* Splits a matrix among threads, by entries plus rows. A cut may fall inside a row; the part before
 * it is added once the threads are done. */
#pragma once

#include "workloads/spmv/formats/common.h"

enum { DOT_LANES = 4, DOT_AHEAD = 1024 };

/* A share ends where the next begins. What its thread writes has a cache line of its own. */
typedef struct {
    int32_t row, entry;
    char before[64];
    ksweep_value unfinished; /* its part of the next share's first row */
    char after[64];
} Share;

/* A small matrix does not pay for starting and joining the threads, which takes longer with each.
 * A smaller team is no way out, since GNU's OpenMP ends the threads that a team leaves idle. */
static inline int share_count(const ksweep_context *context, const ksweep_spmv *problem) {
    int64_t least_work = 4000 + 1000 * (int64_t)context->threads;
    return (int64_t)problem->nnz + problem->rows >= least_work && context->threads > 1
               ? context->threads
               : 1;
}

static inline Share share_at(const ksweep_spmv *problem, int share, int count) {
    int64_t before = ((int64_t)problem->nnz + problem->rows) * share / count;
    int32_t low = 0, high = problem->rows;
    while (low < high) { /* the rows that are finished after that much work */
        int32_t middle = low + (high - low + 1) / 2;
        if ((int64_t)problem->host.row_start[middle] + middle <= before)
            low = middle;
        else
            high = middle - 1;
    }
    return (Share){.row = low, .entry = (int32_t)(before - low)};
}

static inline void shares_finish(const ksweep_spmv *problem, const Share *shares, int count) {
    for (const Share *share = shares + 1; share < shares + count; share++)
        if (share->entry > problem->a.row_start[share->row])
            problem->y[share->row] += share[-1].unfinished;
}

#ifdef KSWEEP_COMPLEX
/* Part by part, since C's complex product stops to look for infinities. */
static inline ksweep_value dot(const int32_t *columns, const ksweep_value *values,
                               const ksweep_value *x, size_t i, size_t end) {
    ksweep_value by_real = 0, by_imaginary = 0;
    for (; i < end; i++) {
        by_real += __real__ values[i] * x[columns[i]];
        by_imaginary += __imag__ values[i] * x[columns[i]];
    }
    __real__ by_real -= __imag__ by_imaginary;
    __imag__ by_real += __real__ by_imaginary;
    return by_real;
}
#else
typedef ksweep_value ShortVector
    __attribute__((vector_size(DOT_LANES * sizeof(ksweep_value)), aligned(sizeof(ksweep_value))));

static inline __attribute__((always_inline)) ksweep_value dot(const int32_t *columns,
                                                              const ksweep_value *values,
                                                              const ksweep_value *x, size_t i,
                                                              size_t end) {
    ksweep_value sum = 0;
    __builtin_prefetch(&values[i + DOT_AHEAD]);
    __builtin_prefetch(&columns[i + DOT_AHEAD]);
    if (i + DOT_LANES <= end) {
        ShortVector sums = {0};
        for (; i + DOT_LANES <= end; i += DOT_LANES) {
            __builtin_prefetch(&values[i + DOT_AHEAD]);
            ShortVector gathered = {x[columns[i]], x[columns[i + 1]], x[columns[i + 2]],
                                    x[columns[i + 3]]};
            sums += *(const ShortVector *)&values[i] * gathered;
        }
        sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
    /* Not a loop, which the compiler would vectorise for lengths that cannot occur. */
    if (i + 2 <= end) {
        sum += values[i] * x[columns[i]] + values[i + 1] * x[columns[i + 1]];
        i += 2;
    }
    if (i < end)
        sum += values[i] * x[columns[i]];
    return sum;
}
#endif
