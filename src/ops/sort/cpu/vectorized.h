/* The parts of the CPU sort that use vectors, compiled for each instruction set and width of word.
 *
 * They are written once, in templates that see these macros:
 *
 *   NAME(name)           a name of its own for this set and width
 *   FUNCTION, INLINED    what a function starts with
 *   Word, Vector         a signed integer of WORD_BITS, and LANES of them in VECTOR_BYTES */
#pragma once

#include "device/isa.h"
#include "ops/sort/cpu/keys.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    MOST_ROWS = 16,          /* vectors that a network sorts: a leaf of the quicksort */
    MIDDLE_LEAVES = 64,      /* the most leaves in a range whose pivot is not sampled */
    NEARBY_BYTES = 16 << 10, /* the largest range that is parted onto the stack */
    STACK_BYTES = NEARBY_BYTES + 64 * MOST_ROWS, /* a leaf at its top is read whole */
};

/* For each mask of eight lanes, the numbers of its lanes and then of the others, in 4 bits each. */
typedef struct {
    int32_t lanes[256];
} Compactions;

static inline void compactions_fill(Compactions *compactions) {
    for (int mask = 0; mask < 256; mask++) {
        int32_t lanes = 0;
        for (int chosen = 0; chosen <= 1; chosen++)
            for (int lane = 7; lane >= 0; lane--)
                if ((mask >> lane & 1) == chosen)
                    lanes = lanes << 4 | lane;
        compactions->lanes[mask] = lanes;
    }
}

/* A mask of up to 16 lanes. */
static inline uint16_t first_bits(int count) {
    return count < 16 ? (1U << count) - 1 : UINT16_MAX;
}

static inline int bit_length(uint64_t number) {
    return number ? 64 - __builtin_clzll(number) : 0;
}

/* Batcher's odd-even merge sort of 16 rows, a digit for each row. It starts with that of 2, 4 or 8.
 */
static const unsigned char batcher_pairs[] = {
    0x01, 0x23, 0x02, 0x13, 0x12, 0x45, 0x67, 0x46, 0x57, 0x56, 0x04, 0x26, 0x24, 0x15, 0x37, 0x35,
    0x12, 0x34, 0x56, 0x89, 0xab, 0x8a, 0x9b, 0x9a, 0xcd, 0xef, 0xce, 0xdf, 0xde, 0x8c, 0xae, 0xac,
    0x9d, 0xbf, 0xbd, 0x9a, 0xbc, 0xde, 0x08, 0x4c, 0x48, 0x2a, 0x6e, 0x6a, 0x24, 0x68, 0xac, 0x19,
    0x5d, 0x59, 0x3b, 0x7f, 0x7b, 0x35, 0x79, 0xbd, 0x12, 0x34, 0x56, 0x78, 0x9a, 0xbc, 0xde};

static INLINE int batcher_length(int rows) {
    const int levels = __builtin_ctz(rows);
    return (levels * levels - levels + 4) * rows / 4 - 1;
}

typedef struct {
    int64_t least, most;
} Bounds;

static inline uint64_t width_of(Bounds bounds) {
    return (uint64_t)bounds.most - (uint64_t)bounds.least;
}

/* Rounded down. */
static inline int64_t middle_of(Bounds bounds) {
    return (bounds.least & bounds.most) + ((bounds.least ^ bounds.most) >> 1);
}

/* Where a sample is taken in one of several stretches, so that no period of the input meets it. */
static inline uint64_t place_in_stretch(uint32_t number, uint64_t length) {
    const uint32_t fraction = (number + 1) * (number + 3) * 0x9e3779b9U;
    return (fraction >> 16) * length >> 16;
}

typedef enum { PIVOT_MIDDLE, PIVOT_SAMPLED, PIVOT_MEASURED } PivotRule;

/* Words that are yet to be sorted. */
typedef struct {
    int64_t count;
    Bounds bounds; /* perhaps an estimate */
    PivotRule rule;
    int64_t pivot;
} Range;

/* After a partition. Leaves the high part in `range`. */
static inline Range take_low_part(Range *range, int64_t low_count) {
    const int64_t high_count = range->count - low_count;
    const int64_t smaller = low_count < high_count ? low_count : high_count;
    PivotRule rule = PIVOT_MIDDLE;
    if (range->rule == PIVOT_SAMPLED && smaller < range->count / 32)
        rule = PIVOT_MEASURED;
    if (range->rule != PIVOT_SAMPLED && smaller < range->count / 4)
        rule = PIVOT_SAMPLED;
    const Range low = {low_count, {range->bounds.least, range->pivot}, rule};
    *range = (Range){high_count, {range->pivot + 1, range->bounds.most}, rule};
    return low;
}

/* What all levels of one quicksort share. */
typedef struct {
    Order order;
    const Compactions *compactions;
    void *stack; /* of STACK_BYTES */
} Quicksort;

/* Divides two ranges of encoded keys into cells of 2^shift. Any other key is in the nearest cell.
 */
typedef struct {
    Bounds lower, upper;
    int shift;
    Order order;
} Grid;

typedef struct {
    void (*sort_keys)(const Key *from, Key *to, int64_t count, const Quicksort *sort);
    void (*sort_pairs)(Pairs from, Pairs to, int64_t count, uint64_t *words, const Quicksort *sort);
    bool (*ascends)(const Key *keys, int64_t count, Order order);
    void (*find_cells)(const Key *keys, int count, const Grid *grid, Key *cells);
} Routines;

#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b
#define BY_WIDTH(name) JOIN(name, WORD_BITS)
#define NAME_FOR(name, bits) JOIN(JOIN(name##_, SET), JOIN(_, bits))
#define NAME(name) NAME_FOR(name, WORD_BITS)
#define FUNCTION TARGET static
#define INLINED TARGET static INLINE
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED_BY(count) PRAGMA(GCC unroll count)
#ifdef __clang__
#define UNROLLED PRAGMA(clang loop unroll(full))
#else
#define UNROLLED UNROLLED_BY(64)
#endif
#define Word JOIN(BY_WIDTH(int), _t)
#define UnsignedWord JOIN(BY_WIDTH(uint), _t)
#define GREATEST_WORD JOIN(BY_WIDTH(INT), _MAX)
#define Vector NAME(Words)
#define LANES (8 * VECTOR_BYTES / WORD_BITS)
#define MASK_BITS (VECTOR_BYTES == 32 ? 8 : LANES)
#define LEAF (MOST_ROWS * LANES)

#define SET portable
#define TARGET
#define VECTOR_BYTES 16
#include "ops/sort/cpu/each_width.h"

#ifdef __x86_64__
#define SET avx2
#define TARGET __attribute__((target("avx2,popcnt")))
#define VECTOR_BYTES 32
#include "ops/sort/cpu/each_width.h"

#define SET avx512
#define TARGET __attribute__((target("avx512f,avx512vl,avx2,popcnt")))
#define VECTOR_BYTES 64
#include "ops/sort/cpu/each_width.h"
#endif

/* The best that an instruction set can run. */
static inline const Routines *routines_for(Isa isa) {
#ifdef __x86_64__
    if (isa == ISA_AVX512)
        return &routines_avx512;
    if (isa == ISA_FMA)
        return &routines_avx2;
#endif
    return &routines_portable;
}
