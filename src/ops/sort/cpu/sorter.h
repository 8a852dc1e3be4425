/* Our fastest CPU sort. It is stable.
 *
 * One thread sorts by a vectorised quicksort. Several first deal the input into buckets, and then
 * sort a bucket each; so does one, where the input is far beyond its cache. A bucket that is too
 * large for one thread is dealt again. Input that is already in order is only copied. */
#pragma once

#include "ops/sort/cpu/deal.h"

#include <omp.h>

/* Where dealing starts to pay. A thread that sorts pairs fetches them at random, so needs them in
 * its cache. The quicksort of keys streams well even from memory. */
enum {
    LEAST_THREADED_BYTES = 128 << 10,
    MOST_UNDEALT_PAIRS = 1 << 16,
    MOST_UNDEALT_KEY_BYTES = 128 << 20,
};

typedef struct {
    int64_t count;
    size_t payload_bytes;
    Order order;
    int threads, share_count;
    int64_t most_alone; /* pairs that one thread sorts without dealing them */
    const Routines *routines;
    Compactions compactions;

    uint64_t workspace_bytes, scratch_bytes;
    Share *shares;
    char *scratch; /* for each thread in turn, a quicksort's stack and the words of its pairs */
    Pairs spare;
} Sorter;

static inline int64_t clamp(int64_t value, int64_t least, int64_t most) {
    if (value < least)
        return least;
    return value > most ? most : value;
}

/* Points the plan at a workspace of `workspace_bytes`, aligned to 128 bytes. */
static void sorter_attach(Sorter *sorter, void *workspace) {
    const int64_t dealt = sorter->count > sorter->most_alone ? sorter->count : 0;
    const uint64_t scratch_at = (dealt ? sorter->share_count : 0) * sizeof(Share);
    const uint64_t keys_at = scratch_at + sorter->threads * sorter->scratch_bytes;
    const uint64_t payloads_at = keys_at + (dealt * sizeof(Key) + 63) / 64 * 64;
    sorter->workspace_bytes = payloads_at + dealt * sorter->payload_bytes;
    if (!workspace)
        return;
    char *base = workspace;
    sorter->shares = workspace;
    sorter->scratch = base + scratch_at;
    sorter->spare = (Pairs){(Key *)(base + keys_at), base + payloads_at, sorter->payload_bytes};
}

static void sorter_plan(Sorter *sorter, int64_t count, size_t payload_bytes, Order order,
                        int threads, Isa isa) {
    const int64_t least_threaded = LEAST_THREADED_BYTES / (sizeof(Key) + payload_bytes);
    const int64_t undealt =
        payload_bytes ? MOST_UNDEALT_PAIRS : MOST_UNDEALT_KEY_BYTES / sizeof(Key);
    *sorter = (Sorter){count, payload_bytes, order, .routines = routines_for(isa)};
    sorter->threads = count > least_threaded ? threads : 1;
    sorter->share_count = sorter->threads * (int)(count / sorter->threads / UINT32_MAX + 1);
    if (sorter->threads == 1)
        sorter->most_alone = clamp(count / 8, undealt, INT32_MAX);
    else
        sorter->most_alone = clamp(count / threads, least_threaded, INT32_MAX);
    compactions_fill(&sorter->compactions);
    const int64_t words = payload_bytes ? clamp(count, 0, sorter->most_alone) : 0;
    sorter->scratch_bytes = STACK_BYTES + (words * sizeof(uint64_t) + 63) / 64 * 64;
    sorter_attach(sorter, NULL);
}

static inline Quicksort quicksort_for(const Sorter *sorter, int thread) {
    return (Quicksort){sorter->order, &sorter->compactions,
                       sorter->scratch + thread * sorter->scratch_bytes};
}

/* Only keys without payloads can be sorted in place. */
static void sort_alone(const Sorter *sorter, int thread, Pairs from, Pairs to, int64_t count) {
    const Quicksort sort = quicksort_for(sorter, thread);
    uint64_t *words = (uint64_t *)((char *)sort.stack + STACK_BYTES);
    if (from.payload_bytes)
        sorter->routines->sort_pairs(from, to, count, words, &sort);
    else
        sorter->routines->sort_keys(from.keys, to.keys, count, &sort);
}

/* Copies input that is in order, or for keys alone in the opposite order. Returns whether it was.
 */
static bool copy_if_ordered(const Sorter *sorter, Pairs from, Pairs to, int64_t count) {
    enum { GLANCE = 32, PIECE = 4096 };
    const Routines *routines = sorter->routines;
    Order order = sorter->order;
    if (count < 8 * GLANCE)
        return false;
    const bool reversed = encode_key(from.keys[0], order) > encode_key(from.keys[count - 1], order);
    if (reversed)
        order.flip = ~order.flip;
    if ((reversed && from.payload_bytes) || !routines->ascends(from.keys, GLANCE, order) ||
        !routines->ascends(from.keys, count < PIECE ? count : PIECE, order))
        return false;
    bool ordered = true;
#pragma omp parallel for reduction(&& : ordered) num_threads(sorter->threads) if (sorter->threads > 1 && count > 8 * PIECE)
    for (int64_t first = 0; first < count; first += PIECE) {
        const int64_t length = clamp(count - first, 0, PIECE);
        const bool last = first + length == count;
        ordered = ordered && routines->ascends(from.keys + first, length + !last, order);
        if (ordered && !reversed)
            pairs_copy(pairs_from(to, first), pairs_from(from, first), length);
        if (ordered && reversed)
            for (int64_t i = first; i < first + length; i++)
                to.keys[count - 1 - i] = from.keys[i];
    }
    return ordered;
}

static void copy_together(const Sorter *sorter, Pairs to, Pairs from, int64_t count) {
    enum { PIECE = 8192 };
#pragma omp parallel for num_threads(sorter->threads) if (sorter->threads > 1)
    for (int64_t first = 0; first < count; first += PIECE)
        pairs_copy(pairs_from(to, first), pairs_from(from, first), clamp(count - first, 0, PIECE));
}

/* Enough for each thread to get several, and for each to fit a cache. More slow the dealing. */
static int64_t buckets_wanted(const Sorter *sorter, int64_t count) {
    enum { SMALL_BYTES = 16 << 10, LARGE_BYTES = 256 << 10, CHEAP_BUCKETS = 64, EACH = 4 };
    const int64_t bytes = count * (int64_t)(sizeof(Key) + sorter->payload_bytes);
    const int64_t cheap = clamp(bytes / SMALL_BYTES, 1, CHEAP_BUCKETS);
    const int64_t fitting = clamp(bytes / LARGE_BYTES, cheap, MOST_WANTED_BUCKETS);
    return clamp(EACH * sorter->threads, fitting, MOST_WANTED_BUCKETS);
}

/* Deals `from` into `dealt`, and sorts into `to` each bucket that one thread can. */
static void deal_and_sort(const Sorter *sorter, Pairs from, Pairs dealt, Pairs to, int64_t count,
                          Buckets *buckets) {
    const int64_t wanted = buckets_wanted(sorter, count);
    const int shares = sorter->share_count;
    const int cells = (int)clamp(32 * wanted, 256, MOST_CELLS);
    Deal deal;
    lay_grid(&deal, sorter->routines, quicksort_for(sorter, 0), from.keys, count, cells);
#pragma omp parallel num_threads(sorter->threads) if (sorter->threads > 1)
    {
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++) {
            const int64_t first = count * share / shares, end = count * (share + 1) / shares;
            count_share(&deal, sorter->routines, from.keys + first, end - first,
                        sorter->shares + share);
        }
#pragma omp single
        join_cells(&deal, sorter->shares, shares, count / wanted + 1, buckets);
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++)
            total_share(&deal, sorter->shares + share);
#pragma omp for schedule(static)
        for (int share = 0; share < shares; share++) {
            const int64_t first = count * share / shares, end = count * (share + 1) / shares;
            move_share(&deal, sorter->routines, buckets, sorter->shares, share,
                       pairs_from(from, first), dealt, end - first);
        }
        const int thread = omp_get_thread_num();
#pragma omp for schedule(dynamic) nowait
        for (int bucket = 0; bucket < buckets->count; bucket++) {
            const int64_t first = buckets->starts[bucket];
            const int64_t length = buckets->starts[bucket + 1] - first;
            if (length <= sorter->most_alone)
                sort_alone(sorter, thread, pairs_from(dealt, first), pairs_from(to, first), length);
        }
    }
}

/* `from` is the input, or the one of `to` and `spare` that is not dealt into. */
static void sort_together(const Sorter *sorter, Pairs from, Pairs to, Pairs spare, int64_t count) {
    const Pairs dealt = from.payload_bytes ? spare : to;
    const Pairs other = from.payload_bytes ? to : spare;
    Buckets buckets;
    deal_and_sort(sorter, from, dealt, to, count, &buckets);
    for (int bucket = 0; bucket < buckets.count; bucket++) {
        const int64_t first = buckets.starts[bucket], length = buckets.starts[bucket + 1] - first;
        if (length <= sorter->most_alone)
            continue;
        const Pairs own = pairs_from(dealt, first), own_to = pairs_from(to, first);
        const Key *keys = own.keys;
        const bool reversed =
            encode_key(keys[0], sorter->order) > encode_key(keys[length - 1], sorter->order);
        if (!reversed && copy_if_ordered(sorter, own, own_to, length))
            continue;
        copy_together(sorter, pairs_from(other, first), own, length);
        sort_together(sorter, pairs_from(other, first), own_to, pairs_from(spare, first), length);
    }
}

/* The input is left as it is. */
static void sorter_run(const Sorter *sorter, Pairs in, Pairs out) {
    if (copy_if_ordered(sorter, in, out, sorter->count))
        return;
    if (sorter->count <= sorter->most_alone)
        sort_alone(sorter, 0, in, out, sorter->count);
    else
        sort_together(sorter, in, out, sorter->spare, sorter->count);
}
