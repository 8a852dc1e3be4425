/* The sort workload. */
#pragma once

#include "workloads/built_in.h"

#include <ksweep/sort.h>

struct ksweep_problem {
    ksweep_sort sort;
};

/* keys.c */
typedef struct Draw Draw;
typedef struct {
    const char *name, *summary;
    double (*key)(Draw *draw);
    /* Optional: an integer key, as a place in the range of 64 bits. Without it, `key` is from 0 to
     * 1, and is stretched over that range. */
    uint64_t (*integer_key)(Draw *draw);
} Distribution;

extern const Distribution distributions[]; /* ends at a NULL name */

/* What every kernel is checked on as well: any bits, repeats, and keys that differ only in a few
 * low or middle bits. */
extern const Distribution wide_distribution;

/* The same for any number of threads. */
void keys_generate(const Distribution *distribution, const Precision *precision, uint64_t seed,
                   int64_t count, void *keys);

/* Keys and payloads are arrays of words of 4 or 8 bytes. */
static inline uint64_t word_get(const void *words, size_t bytes, int64_t index) {
    if (bytes == sizeof(uint32_t))
        return ((const uint32_t *)words)[index];
    return ((const uint64_t *)words)[index];
}

static inline void word_set(void *words, size_t bytes, int64_t index, uint64_t word) {
    if (bytes == sizeof(uint32_t))
        ((uint32_t *)words)[index] = (uint32_t)word;
    else
        ((uint64_t *)words)[index] = word;
}

/* order.c */

/* Gives each key a rank: a number of 64 bits that ascends in the order wanted, with -0 below +0. A
 * key's bits go to the top of the word, and some of them are flipped. */
typedef struct {
    int shift;
    uint64_t flip, flip_if_negative;
} KeyOrder;

KeyOrder key_order(const Precision *precision, bool descending);

static inline uint64_t key_rank(KeyOrder order, uint64_t bits) {
    uint64_t word = bits << order.shift, negative = -(word >> 63);
    return word ^ (negative & order.flip_if_negative) ^ order.flip;
}

static inline uint64_t key_of_rank(KeyOrder order, uint64_t rank) {
    uint64_t word = rank ^ order.flip, negative = -(word >> 63);
    return (word ^ (negative & order.flip_if_negative)) >> order.shift;
}

/* Sorts each `run_length` keys by themselves. */
void keys_sort_runs(void *keys, const Precision *precision, bool descending, int64_t count,
                    int64_t run_length);

/* problem.c */
extern const char *const sort_stages[]; /* by their number in <ksweep/sort.h>; ends at NULL */

/* For a value of the `payloads` axis. */
size_t sort_payload_bytes(const char *payload);

void sort_describe(ksweep_case *c, ksweep_problem *p);
void sort_release(ksweep_case *c);
void sort_fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values);
void sort_check(ksweep_case *c, const ksweep_problem *p);
void sort_save(ksweep_case *c, const ksweep_problem *p);
