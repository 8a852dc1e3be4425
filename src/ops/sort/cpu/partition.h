/* Two ways to part the words up to a pivot, the low ones, from the high ones above it. Neither has
 * a branch that depends on a word. A template; see vectorized.h. */

/* Where the next low and high words go. */
typedef struct {
    Word *low, *high;
    Vector pivot;
    const Compactions *compactions;
} NAME(Sides);

/* Places the first `count` words, and may write a whole vector on either side. The high side grows
 * upwards as the low one does, or `inwards`, towards it. */
INLINED void NAME(split)(NAME(Sides) * sides, Vector words, int count, bool inwards) {
    const unsigned all = (1U << MASK_BITS) - 1, present = (1U << count * (MASK_BITS / LANES)) - 1;
    const unsigned above = NAME(mask_above)(words, sides->pivot) & present;
    const size_t high_bytes = NAME(bytes_of)(above);
    const Vector low_first = NAME(compact)(words, above ^ all, inwards, sides->compactions);
    NAME(store)(sides->low, low_first);
    sides->low = (Word *)((char *)(sides->low + count) - high_bytes);
    if (inwards) {
        NAME(store)(sides->high - LANES, low_first);
        sides->high = (Word *)((char *)sides->high - high_bytes);
    } else {
        NAME(store)(sides->high, NAME(compact)(words, above, false, sides->compactions));
        sides->high = (Word *)((char *)sides->high + high_bytes);
    }
}

/* Into two arrays, either of which may be `from`. Returns the number of low words. */
INLINED int64_t NAME(partition_apart)(const Word *from, int64_t count, int64_t pivot, Word *low,
                                      Word *high, const Compactions *compactions) {
    NAME(Sides) sides = {low, high, NAME(all)(pivot), compactions};
    /* The odd words go first, so that no store passes the end. */
    const int odd = (int)(count % LANES);
    const Vector first = NAME(load)(from), second = NAME(load)(from + odd);
    NAME(split)(&sides, first, odd, false);
    NAME(split)(&sides, second, LANES, false);
    UNROLLED_BY(2)
    for (int64_t i = odd + LANES; i < count; i += LANES)
        NAME(split)(&sides, NAME(load)(from + i), LANES, false);
    return sides.low - low;
}

/* In place, which moves less through the caches. A batch from either end is put aside, and each
 * further one is read from the end that has less room left. So both always have room for it. */
FUNCTION int64_t NAME(partition_within)(Word *words, int64_t count, int64_t pivot,
                                        const Compactions *compactions) {
    enum { VECTORS = 8, BATCH = VECTORS * LANES, AHEAD = 3 * BATCH };
    NAME(Sides) sides = {words, words + count, NAME(all)(pivot), compactions};
    const int first_aside = BATCH + (int)(count % BATCH), all_aside = first_aside + BATCH;
    const Word *front = words + first_aside, *back = words + count - BATCH;
    Word aside[3 * BATCH];
    for (int i = 0; i < 2 * BATCH; i += LANES)
        NAME(store)(aside + i, NAME(load)(words + i));
    for (int i = 0; i < BATCH; i += LANES)
        NAME(store)(aside + first_aside + i, NAME(load)(back + i));
    while (front < back) {
        const Word *from = front, *next = front + AHEAD;
        if (front - sides.low <= sides.high - back)
            front += BATCH;
        else {
            from = back -= BATCH;
            next = back - AHEAD;
        }
        Vector batch[VECTORS];
        UNROLLED
        for (int i = 0; i < VECTORS; i++) {
            batch[i] = NAME(load)(from + i * LANES);
            if (i * VECTOR_BYTES % 64 == 0)
                __builtin_prefetch(next + i * LANES);
        }
        UNROLLED
        for (int i = 0; i < VECTORS; i++)
            NAME(split)(&sides, batch[i], LANES, true);
    }
    const int odd = all_aside % LANES;
    NAME(split)(&sides, NAME(load)(aside), odd, true);
    for (int i = odd; i < all_aside; i += LANES)
        NAME(split)(&sides, NAME(load)(aside + i), LANES, true);
    return sides.low - words;
}
