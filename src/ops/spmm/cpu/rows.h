/* Multiplies a share with vectors of one size; see vector.h for the macros.
 *
 * A row's sums stay in up to MOST_VECTORS registers, and a wider one takes several slabs. Nothing
 * is masked: the last vector and the last slab end at the last column, and overlap those before.
 * The arguments `count`, of vectors, and `fetches` are constants, so each function is inlined. */
#include "ops/cpu/vector.h"

#define Vector VECTOR_NAME(Vector)
#define LANES (VECTOR_BYTES / SUM_BYTES)

/* A vector's first column, from that of its slab. */
#define PLACE(k, count, slab) ((k) == 0 || (k) < (count)-1 ? (size_t)(k)*LANES : (slab)->last)

VECTOR_FUNCTION INLINE void VECTOR_NAME(add_entry)(const Slab *slab, int count, bool fetches,
                                                   const int32_t *column, ksweep_sum value,
                                                   Vector *sums) {
    if (fetches)
        fetch(slab->x, column[slab->ahead], slab->x_bytes, sizeof(Stored) * LANES * count);
    const Stored *x = (const Stored *)(slab->x + (uint32_t)*column * slab->x_bytes);
    UNROLLED for (int k = 0; k < count; k++) sums[k] +=
        value * VECTOR_NAME(load)(x + PLACE(k, count, slab));
}

VECTOR_FUNCTION INLINE void VECTOR_NAME(put)(const Slab *slab, int count, const Manner *manner,
                                             size_t target, const Vector *sums) {
    Stored *y = (Stored *)(slab->y + target * slab->y_bytes);
    if (__builtin_expect(target >= manner->rows, false)) {
        ksweep_sum *to = slab->partial_sums + (target - manner->rows) * slab->width;
        UNROLLED for (int k = 0; k < count; k++) * (Vector *)(to + PLACE(k, count, slab)) = sums[k];
        return;
    }
#if CAN_STREAM && VECTOR_BYTES >= 16
    if (count * VECTOR_BYTES >= LINE_BYTES && manner->streams) {
        UNROLLED for (int k = 0; k < count; k++)
            STREAM(VECTOR_BYTES)((void *)(y + PLACE(k, count, slab)), sums[k]);
        return;
    }
#endif
    UNROLLED for (int k = 0; k < count; k++) VECTOR_NAME(store)(y + PLACE(k, count, slab), sums[k]);
}

/* A single piece has the same loop, with its entries taking turns among the sums. */
VECTOR_FUNCTION INLINE void VECTOR_NAME(multiply_bundle)(const Slab *slab, int count, bool fetches,
                                                         const Manner *manner, Share at,
                                                         size_t entries) {
    const int height = bundle_height(count);
    const int32_t *end = at.columns + entries, *even_end = end - entries % height;
    Vector sums[TALLEST][MOST_VECTORS];
    UNROLLED for (int i = 0; i < height * count; i++) sums[i / count][i % count] = (Vector){0};
    for (; at.columns < even_end; at.columns += height, at.values += height * manner->value_step)
        UNROLLED for (int i = 0; i < height; i++)
            VECTOR_NAME(add_entry)(slab, count, fetches, at.columns + i, at.values[i], sums[i]);
    if (height > 1 && at.bundles->is_full) {
        UNROLLED for (int i = 0; i < height; i++)
            VECTOR_NAME(put)(slab, count, manner, at.targets[i], sums[i]);
        return;
    }
    UNROLLED for (int i = 0; i < height - 1; i++) if (at.columns + i < end)
        VECTOR_NAME(add_entry)(slab, count, fetches, at.columns + i, at.values[i], sums[i]);
    UNROLLED for (int i = count; i < height * count; i++) sums[0][i % count] +=
        sums[i / count][i % count];
    VECTOR_NAME(put)(slab, count, manner, at.targets[0], sums[0]);
}

VECTOR_FUNCTION INLINE void VECTOR_NAME(multiply_slab)(const Slab *slab, int count,
                                                       const Manner *manner, Share at,
                                                       const Bundle *end, Share *after) {
    const size_t bytes = sizeof(Stored) * LANES * count;
    for (; at.bundles < end; at.bundles++) {
        const Bundle bundle = *at.bundles;
        const size_t pieces = bundle.is_full ? bundle_height(count) : 1;
        const size_t entries = pieces * bundle.length;
        if (slab->ahead)
            fetch_streams(slab, manner, &at, pieces, bytes);
        if (bundle.fetches == EACH_ENTRY) {
            VECTOR_NAME(multiply_bundle)(slab, count, true, manner, at, entries);
        } else {
            for (int i = 0; i < bundle.fetches; i++, at.misses++)
                fetch(slab->x, at.misses[slab->ahead], slab->x_bytes, bytes);
            VECTOR_NAME(multiply_bundle)(slab, count, false, manner, at, entries);
        }
        at.targets += pieces;
        at.columns += entries;
        at.values += entries * manner->value_step;
    }
    *after = at;
}

/* Several slabs take a few bundles at a time, whose entries stay in the cache. */
VECTOR_FUNCTION INLINE void VECTOR_NAME(multiply_with)(int count, Share at, Dense dense,
                                                       Manner manner) {
    enum { BUNDLES_AT_A_TIME = 8 };
    const size_t whole = (size_t)count * LANES, span = whole < dense.width ? whole : dense.width;
    const size_t last_slab = dense.width - span;
    while (at.bundles < at.end) {
        const bool takes_all = !last_slab || at.end - at.bundles < BUNDLES_AT_A_TIME;
        const Bundle *end = takes_all ? at.end : at.bundles + BUNDLES_AT_A_TIME;
        Share after = at;
        for (size_t column = 0; column < dense.width; column += span) {
            const Slab slab =
                slab_at(&dense, &manner, column < last_slab ? column : last_slab, span - LANES);
            VECTOR_NAME(multiply_slab)(&slab, count, &manner, at, end, &after);
        }
        at = after;
    }
}

/* A width that needs more than two of the narrower vectors has wider ones. */
VECTOR_FUNCTION void VECTOR_NAME(multiply)(const Share *share, const Dense *dense,
                                           const Manner *manner) {
#define WITH(count)                 \
    if (manner->vectors == (count)) \
    VECTOR_NAME(multiply_with)(count, *share, *dense, *manner)
    WITH(1);
#if VECTOR_BYTES > SUM_BYTES
    WITH(2);
#endif
#if VECTOR_BYTES == ISA_BYTES
    WITH(3);
    WITH(4);
#ifndef HALVES
    WITH(MOST_VECTORS);
#endif
#endif
#undef WITH
}

#undef PLACE
#undef LANES
#undef Vector
#undef VECTOR_NAME
#undef VECTOR_BYTES
