/* The order of keys, and the sort that makes the runs of a pass's input.
 *
 * That sort deals keys into bins by the leading bits in which their ranks differ, and does the same
 * with each bin that is still large. One insertion sort then orders all the small ones. */
#include "workloads/sort/sort.h"

enum { SMALL_BIN = 12, MOST_BIN_BITS = 11, THREADED_KEYS = 1 << 16 };

KeyOrder key_order(const Precision *precision, bool descending) {
    const uint64_t sign = UINT64_C(1) << 63;
    KeyOrder order = {.shift = 64 - 8 * (int)precision->bytes};
    if (precision->kind != UNSIGNED_INTEGER)
        order.flip = sign;
    if (precision->kind == FLOATING)
        order.flip_if_negative = (UINT64_MAX << order.shift) & ~sign;
    if (descending)
        order.flip = ~order.flip;
    return order;
}

static int bit_length(uint64_t number) {
    return number ? 64 - __builtin_clzll(number) : 0;
}

/* Leaves each rank fewer than SMALL_BIN places from its own. */
static void sort_roughly(uint64_t *ranks, uint64_t *spare, int64_t count) {
    uint64_t least = UINT64_MAX, most = 0;
    for (int64_t i = 0; i < count; i++) {
        least = MIN(least, ranks[i]);
        most = MAX(most, ranks[i]);
    }
    if (least == most)
        return;
    const int bin_bits = MIN(bit_length(count), MOST_BIN_BITS);
    const int shift = MAX(bit_length(most - least) - bin_bits, 0);
    const int bins = (int)((most - least) >> shift) + 1;
    int64_t places[(1 << MOST_BIN_BITS) + 1];
    memset(places, 0, (bins + 1) * sizeof *places);
    for (int64_t i = 0; i < count; i++)
        places[((ranks[i] - least) >> shift) + 1]++;
    for (int bin = 0; bin < bins; bin++)
        places[bin + 1] += places[bin];
    for (int64_t i = 0; i < count; i++)
        spare[places[(ranks[i] - least) >> shift]++] = ranks[i];
    memcpy(ranks, spare, count * sizeof *ranks);
    int64_t start = 0;
    for (int bin = 0; bin < bins; start = places[bin++])
        if (places[bin] - start > SMALL_BIN)
            sort_roughly(ranks + start, spare, places[bin] - start);
}

static void sort_by_insertion(uint64_t *ranks, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        const uint64_t rank = ranks[i];
        int64_t place = i;
        for (; place > 0 && ranks[place - 1] > rank; place--)
            ranks[place] = ranks[place - 1];
        ranks[place] = rank;
    }
}

void keys_sort_runs(void *keys, const Precision *precision, bool descending, int64_t count,
                    int64_t run_length) {
    const KeyOrder order = key_order(precision, descending);
    const size_t bytes = precision->bytes;
    const int64_t longest = MIN(run_length, count);
#pragma omp parallel if (count > THREADED_KEYS)
    {
        g_autofree uint64_t *ranks = NULL; /* only for a thread that gets a run */
#pragma omp for
        for (int64_t first = 0; first < count; first += run_length) {
            const int64_t length = MIN(run_length, count - first);
            if (!ranks)
                ranks = g_new(uint64_t, 2 * longest);
            for (int64_t i = 0; i < length; i++)
                ranks[i] = key_rank(order, word_get(keys, bytes, first + i));
            if (length > SMALL_BIN)
                sort_roughly(ranks, ranks + longest, length);
            sort_by_insertion(ranks, length);
            for (int64_t i = 0; i < length; i++)
                word_set(keys, bytes, first + i, key_of_rank(order, ranks[i]));
        }
    }
}
