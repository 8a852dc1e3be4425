/* A stable sort of pairs, on one thread, by way of a sort of 64-bit words. A template; see
 * vectorized.h.
 *
 * A word has a pair's index in its low bits, and above it as many of the leading bits of its key as
 * fit. Words whose leading bits are the same are sorted again by the rest. The indexes then say
 * where to fetch each pair from. */

INLINED void NAME(sort_indexed)(uint64_t *words, int64_t count, const Quicksort *sort) {
    const Quicksort as_unsigned = {{INT64_MIN, 0}, sort->compactions, sort->stack};
    NAME_FOR(sort_words, 64)((int64_t *)words, (int64_t *)words, count, &as_unsigned);
}

INLINED uint64_t NAME(distance_from)(Key least, Key bits, Order order) {
    return (UnsignedKey)encode_key(bits, order) - (UnsignedKey)least;
}

FUNCTION void NAME(break_ties)(uint64_t *words, int64_t count, uint64_t index_mask, const Key *keys,
                               Key least, const Quicksort *sort) {
    for (int64_t first = 0; first + 1 < count; first++) {
        if ((words[first] ^ words[first + 1]) > index_mask)
            continue;
        const uint64_t leader = words[first];
        bool ascending = true;
        int64_t end = first;
        for (; end < count && (words[end] ^ leader) <= index_mask; end++) {
            const uint64_t index = words[end] & index_mask;
            words[end] = NAME(distance_from)(least, keys[index], sort->order) << 32 | index;
            ascending &= end == first || words[end] > words[end - 1];
        }
        if (!ascending)
            NAME(sort_indexed)(words + first, end - first, sort);
        first = end - 1;
    }
}

INLINED void NAME(fetch_pairs)(Pairs from, Pairs to, const uint64_t *words, int64_t count,
                               uint64_t index_mask, size_t payload_bytes) {
    for (int64_t i = 0; i < count; i++) {
        const uint64_t index = words[i] & index_mask;
        to.keys[i] = from.keys[index];
        memcpy(to.payloads + i * payload_bytes, from.payloads + index * payload_bytes,
               payload_bytes);
    }
}

/* Fewer than 2^32 pairs, into other arrays. `words` has room for as many. */
FUNCTION void NAME(sort_pairs)(Pairs from, Pairs to, int64_t count, uint64_t *words,
                               const Quicksort *sort) {
    const Order order = sort->order;
    Bounds bounds = {LEAST_KEY, GREATEST_KEY};
    if (count > LANES)
        bounds = NAME(measure)(from.keys, NULL, count, order);
    if (bounds.least == bounds.most) {
        pairs_copy(to, from, count);
        return;
    }
    const Key least = (Key)bounds.least;
    const int index_bits = bit_length(count);
    const uint64_t index_mask = (UINT64_C(1) << index_bits) - 1;
    const int excess = bit_length(width_of(bounds)) + index_bits - 64;
    const int dropped_bits = excess > 0 ? excess : 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t distance = NAME(distance_from)(least, from.keys[i], order);
        words[i] = distance >> dropped_bits << index_bits | i;
    }
    NAME(sort_indexed)(words, count, sort);
    if (dropped_bits)
        NAME(break_ties)(words, count, index_mask, from.keys, least, sort);
    if (from.payload_bytes == sizeof(uint32_t))
        NAME(fetch_pairs)(from, to, words, count, index_mask, sizeof(uint32_t));
    else
        NAME(fetch_pairs)(from, to, words, count, index_mask, sizeof(uint64_t));
}
