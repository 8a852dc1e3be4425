/* Chooses an expression's inputs, and computes what any right kernel must make of them. */
#pragma once

#include "workloads/built_in.h"
#include "workloads/vector/bounds.h"

/* One element of each vector, and the root's value for them. */
typedef struct {
    double inputs[KSWEEP_MOST_VECTORS];
    Bounded result;
} Tuple;

/* The elements go through `period` tuples again and again, so that a long vector costs no more to
 * check than to read. One element has a tuple of its own, after those: for min and max the best,
 * and for a sum one that counts. */
typedef struct {
    int64_t n, period, planted;
    bool first_too;     /* element 0 has the planted tuple as well */
    bool whole_numbers; /* all terms are, and so is every partial sum */
    Tuple tuples[];
} Pattern;

static inline const Tuple *pattern_at(const Pattern *pattern, int64_t element) {
    bool own = element == pattern->planted || (!element && pattern->first_too);
    return &pattern->tuples[own ? pattern->period : element % pattern->period];
}

/* NULL, with ERROR_SKIPPED, where no input is in the expression's domain.
 *
 * Two kinds of data are special for a sum. Exact data has whole numbers, if any will do. Wide data
 * has next to nothing but for its first and last element, so that every bit of those shows. */
Pattern *pattern_new(const Expression *expression, const Precision *precision, int64_t n,
                     uint64_t seed, ksweep_data kind, GError **error);

/* The same tuples, from another one on. That makes new data far sooner than drawing them. */
Pattern *pattern_rotate(const Pattern *pattern, uint64_t seed);

/* Of a reduction. For argmin and argmax, it is the extreme value. `has_exact` says whether the
 * kernel is checked on whole numbers too. */
Bounded pattern_reduce(const Pattern *pattern, bool has_exact, Reduction reduction,
                       const Precision *precision);
