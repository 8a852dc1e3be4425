/* A quicksort of words, on one thread. A template; see vectorized.h.
 *
 * A large range is parted in place. One that the nearest cache holds sends its low words to the
 * front of their final place, and the high ones to a stack, which has less to set up. The lowest
 * range is finished first. So what lies above it is free, and whole vectors can be written there.
 *
 * A pivot is the median of a sample. Near the leaves, where that costs too much, it is the middle
 * of the range of values. Where a sample has failed, it is the middle of the true range, which
 * halves that range. So no input takes quadratic time. */
#include "ops/sort/cpu/lanes.h"
#include "ops/sort/cpu/network.h"
#include "ops/sort/cpu/partition.h"

/* Returns the range of at least a vector of words. Where `to` is not NULL, encodes them there. */
INLINED Bounds NAME(measure)(const Word *from, Word *to, int64_t count, Order order) {
    const Vector last = NAME(encode)(NAME(load)(from + count - LANES), order);
    Vector least = last, most = last;
    for (int64_t i = 0; i + LANES < count; i += LANES) {
        const Vector words = NAME(encode)(NAME(load)(from + i), order);
        least = NAME(lesser)(least, words);
        most = NAME(greater)(most, words);
        if (to)
            NAME(store)(to + i, words);
    }
    if (to)
        NAME(store)(to + count - LANES, last);
    UNROLLED
    for (int level = 0; level < __builtin_ctz(LANES); level++) {
        const Vector others = NAME(lane_numbers)() ^ (1 << level);
        least = NAME(lesser)(least, NAME(pick)(least, least, others));
        most = NAME(greater)(most, NAME(pick)(most, most, others));
    }
    return (Bounds){least[0], most[0]};
}

/* Writes a word at least a vector's worth of times. */
FUNCTION void NAME(fill)(Word *to, int64_t count, int64_t word, Order order) {
    const Vector words = NAME(decode)(NAME(all)(word), order);
    for (int64_t i = 0; i + LANES < count; i += LANES)
        NAME(store)(to + i, words);
    NAME(store)(to + count - LANES, words);
}

/* Whether all of at least a vector of words are that one. */
FUNCTION bool NAME(all_are)(const Word *words, int64_t count, int64_t word) {
    Vector differences = NAME(load)(words + count - LANES) ^ NAME(all)(word);
    for (int64_t i = 0; i + LANES < count; i += LANES)
        differences |= NAME(load)(words + i) ^ NAME(all)(word);
    return !NAME(mask_above)(-(differences != 0), NAME(all)(0));
}

/* Returns the median, and estimates the range. */
FUNCTION Word NAME(sample_median)(const Word *words, int64_t count, Bounds *bounds) {
    enum { MOST_SAMPLES = LEAF < 64 ? LEAF : 64 };
    const int samples = count > 64 * MOST_SAMPLES ? MOST_SAMPLES : 16;
    const uint64_t stretch = count >> __builtin_ctz(samples);
    Word sample[MOST_SAMPLES];
    for (int i = 0; i < samples; i++)
        sample[i] = words[i * stretch + place_in_stretch(i, stretch)];
    NAME(sort_padded)(sample, sample, samples, (Order){0});
    *bounds = (Bounds){sample[0], sample[samples - 1]};
    return sample[samples / 2 - 1];
}

/* Sets the range's pivot. Returns false if all of its words are the same, which the pivot then is.
 */
INLINED bool NAME(choose_pivot)(const Word *words, Range *range) {
    Bounds *bounds = &range->bounds;
    const bool small = range->count <= MIDDLE_LEAVES * LEAF;
    if (range->rule == PIVOT_MIDDLE && (!small || bounds->least >= bounds->most))
        range->rule = PIVOT_SAMPLED;
    if (range->rule == PIVOT_SAMPLED) {
        range->pivot = NAME(sample_median)(words, range->count, bounds);
        if (bounds->least < bounds->most) {
            range->pivot -= range->pivot == bounds->most;
            return true;
        }
        if (NAME(all_are)(words, range->count, range->pivot))
            return false;
    }
    if (range->rule != PIVOT_MIDDLE)
        *bounds = NAME(measure)(words, NULL, range->count, (Order){0});
    if (range->rule == PIVOT_SAMPLED) /* nearly all are one word, which should end up alone */
        range->pivot -= range->pivot == bounds->most;
    else
        range->pivot = middle_of(*bounds);
    return bounds->least < bounds->most;
}

/* Up to LEAF words, with no access beyond them. `from` is encoded with `first`. */
FUNCTION void NAME(sort_exactly)(const Word *from, Word *to, int count, Order first, Order order) {
    if (count <= 0)
        return;
    Word padded[LEAF];
    for (int i = 0; i < count; i += LANES)
        NAME(store)(padded + i, NAME(encode)(NAME(load_some)(from + i, count - i), first));
    NAME(sort_padded)(padded, padded, count, order);
    for (int i = 0; i < count; i += LANES)
        NAME(store_some)(to + i, count - i, NAME(load)(padded + i));
}

/* `from` is `to` or `stack`. All from `to` to `end` may be written. */
FUNCTION void NAME(sort_nearby)(Word *from, Word *to, Word *stack, const Word *end, Range range,
                                const Quicksort *sort) {
    while (range.count > LEAF) {
        if (!NAME(choose_pivot)(from, &range)) {
            NAME(fill)(to, range.count, range.pivot, sort->order);
            return;
        }
        const int64_t low_count =
            NAME(partition_apart)(from, range.count, range.pivot, to, stack, sort->compactions);
        const Range low = take_low_part(&range, low_count);
        NAME(sort_nearby)(to, to, stack + range.count, end, low, sort);
        from = stack;
        to += low_count;
    }
    const int count = (int)range.count;
    if (NAME(padded_count)(count) <= end - to)
        NAME(sort_padded)(from, to, count, sort->order);
    else
        NAME(sort_exactly)(from, to, count, (Order){0}, sort->order);
}

FUNCTION void NAME(sort_within)(Word *words, Range range, const Quicksort *sort) {
    while (range.count > NEARBY_BYTES / (int64_t)sizeof(Word)) {
        if (!NAME(choose_pivot)(words, &range)) {
            NAME(fill)(words, range.count, range.pivot, sort->order);
            return;
        }
        const int64_t low_count =
            NAME(partition_within)(words, range.count, range.pivot, sort->compactions);
        NAME(sort_within)(words, take_low_part(&range, low_count), sort);
        words += low_count;
    }
    NAME(sort_nearby)(words, words, sort->stack, words + range.count, range, sort);
}

/* `from` may be `to`. */
FUNCTION void NAME(sort_words)(const Word *from, Word *to, int64_t count, const Quicksort *sort) {
    if (count <= LEAF) {
        NAME(sort_exactly)(from, to, (int)count, sort->order, sort->order);
        return;
    }
    const Bounds bounds = NAME(measure)(from, to, count, sort->order);
    if (bounds.least == bounds.most)
        NAME(fill)(to, count, bounds.least, sort->order);
    else
        NAME(sort_within)(to, (Range){count, bounds, PIVOT_SAMPLED}, sort);
}
