/* From a sequence of pieces to one share of bundles.h. */
#pragma once

#include "ops/spmm/cpu/bundles.h"
#include "ops/spmm/cpu/order.h"

/* Pieces are sorted by length within windows. Longer ones than this are never bundled. */
enum { WINDOW = 256, LONGEST_BUNDLED = 63, MOST_SLOTS = 4096 };

typedef struct {
    int32_t first, length;
    uint32_t target;
} Piece;

typedef struct {
    const Csr *a;
    const Manner *manner;
    size_t row_bytes, lines; /* of X; in a slab of it */
    Share next;              /* where each array goes on */

    /* The model: a direct-mapped cache that starts empty. */
    size_t slots;
    int32_t cached[MOST_SLOTS];
} Converter;

static inline int class_of(const Piece *piece) {
    return piece->length <= LONGEST_BUNDLED ? piece->length : LONGEST_BUNDLED + 1;
}

static void sort_by_length(const Piece *pieces, int count, Piece *sorted) {
    int next[LONGEST_BUNDLED + 3] = {0};
    for (int i = 0; i < count; i++)
        next[class_of(&pieces[i]) + 1]++;
    for (int length = 0; length <= LONGEST_BUNDLED; length++)
        next[length + 1] += next[length];
    for (int i = 0; i < count; i++)
        sorted[next[class_of(&pieces[i])]++] = pieces[i];
}

static void add_bundle(Converter *converter, const Piece *pieces, int count) {
    const Csr *a = converter->a;
    Share *next = &converter->next;
    *next->bundles++ = (Bundle){.is_full = count > 1, .length = pieces->length};
    for (int i = 0; i < count; i++) {
        *next->targets++ = pieces[i].target;
        for (size_t step = 0; step < (size_t)pieces->length; step++) {
            next->columns[step * count + i] = a->columns[pieces[i].first + step];
            if (converter->manner->value_step)
                next->values[step * count + i] = value_at(a->values, pieces[i].first + step);
        }
    }
    next->columns += (size_t)count * pieces->length;
    next->values += (size_t)count * pieces->length * converter->manner->value_step;
}

static inline size_t entries_in(const Converter *converter, const Bundle *bundle) {
    return (size_t)bundle->length *
           (bundle->is_full ? bundle_height(converter->manner->vectors) : 1);
}

/* Writes them at the end of the list, and returns their number. */
static size_t find_misses(Converter *converter, const int32_t *columns, size_t entries) {
    size_t count = 0;
    int shift = 0;
    while (converter->row_bytes << shift <= LINE_BYTES / 2)
        shift++;
    for (size_t i = 0; i < entries; i++) {
        const int32_t line = columns[i] >> shift;
        int32_t *slot = &converter->cached[line & (converter->slots - 1)];
        converter->next.misses[count] = columns[i];
        count += *slot != line;
        *slot = line;
    }
    return count;
}

/* For the bundles from `window` on. Those of one length fetch equally many, for the sake of the
 * branch predictor. */
static void plan_fetches(Converter *converter, Share window) {
    enum { MOST_LINES_AT_ONCE = 48 };
    const size_t most = MOST_LINES_AT_ONCE / converter->lines;
    size_t listed = 0, entries = 0;
    for (Bundle *bundle = window.bundles; bundle < converter->next.bundles; bundle++) {
        const size_t own = entries_in(converter, bundle);
        const size_t misses = find_misses(converter, window.columns, own);
        window.columns += own;
        if (misses > most) {
            bundle->fetches = EACH_ENTRY;
            continue;
        }
        converter->next.misses += misses;
        listed += misses;
        entries += own;
    }
    size_t left = listed;
    for (Bundle *bundle = window.bundles; bundle < converter->next.bundles && left; bundle++) {
        if (bundle->fetches == EACH_ENTRY)
            continue;
        size_t even = (listed * entries_in(converter, bundle) + entries - 1) / entries;
        even = even < EACH_ENTRY ? even : EACH_ENTRY - 1;
        bundle->fetches = even < left ? even : left;
        left -= bundle->fetches;
    }
    converter->next.misses -= left;
}

static void convert_window(Converter *converter, const Piece *pieces, int count) {
    const int height = bundle_height(converter->manner->vectors);
    const Share window = converter->next;
    Piece sorted[WINDOW];
    if (height > 1) {
        sort_by_length(pieces, count, sorted);
        pieces = sorted;
    }
    for (int i = 0; i < count;) {
        const bool is_full = i + height <= count && pieces[i].length <= LONGEST_BUNDLED &&
                             pieces[i].length == pieces[i + height - 1].length;
        add_bundle(converter, pieces + i, is_full ? height : 1);
        i += is_full ? height : 1;
    }
    if (converter->manner->ahead)
        plan_fetches(converter, window);
}

/* A window's rows of X should stay in the first cache, so wide or long rows make shorter ones. */
static void convert_share(Converter *converter, const Piece *pieces, size_t count, Share *share) {
    enum { SHORTEST_WINDOW = 16 };
    const size_t most_lines = converter->lines > 1 ? 1024 : 4096;
    memset(converter->cached, 0xff, sizeof converter->cached);
    converter->next = *share;
    for (const Piece *end = pieces + count; pieces < end;) {
        int taken = 0;
        for (size_t lines = 0; taken < WINDOW && pieces + taken < end &&
                               (lines < most_lines || taken < SHORTEST_WINDOW);
             taken++)
            lines += pieces[taken].length * converter->lines;
        convert_window(converter, pieces, taken);
        pieces += taken;
    }
    share->end = converter->next.bundles;
    memset(converter->next.targets, 0, FURTHEST_AHEAD * sizeof(uint32_t));
    memset(converter->next.columns, 0, FURTHEST_AHEAD * sizeof(int32_t));
    if (converter->manner->ahead)
        memset(converter->next.misses, 0, FURTHEST_AHEAD * sizeof(int32_t));
}
