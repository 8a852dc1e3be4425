#include "base/random.h"
#include "workloads/sort/sort.h"

#include <math.h>

enum { CHUNK = 1 << 14, FEW = 16 };

/* Each chunk of keys has a xoshiro256** generator of its own, seeded by SplitMix64. */
struct Draw {
    uint64_t state[4], seed;
    int64_t index, count;
    const Precision *precision;
    double spare; /* of a pair of normal keys */
};

static uint64_t rotate(uint64_t word, int bits) {
    return word << bits | word >> (64 - bits);
}

static inline uint64_t next_bits(Draw *draw) {
    uint64_t *s = draw->state, result = rotate(s[1] * 5, 7) * 9, shifted = s[1] << 17;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = rotate(s[3], 45);
    return result;
}

static double fraction_of(uint64_t bits) {
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

static double uniform(Draw *draw) {
    return fraction_of(next_bits(draw));
}

/* Marsaglia's polar method. */
static double normal(Draw *draw) {
    if (draw->index % 2)
        return draw->spare;
    for (;;) {
        double u = 2 * uniform(draw) - 1, v = 2 * uniform(draw) - 1, square = u * u + v * v;
        if (square > 0 && square < 1) {
            double scale = sqrt(-2 * log(square) / square);
            draw->spare = v * scale;
            return u * scale;
        }
    }
}

/* Chance alone would hardly ever give a zero, or in f64 a subnormal number or an infinity. So one
 * key in a thousand keeps only its sign, and one only its sign and fraction. */
static double any_bits(Draw *draw) {
    uint64_t bits = next_bits(draw), kind = next_bits(draw) % 1024;
    double key = precision_get(draw->precision, &bits, 0);
    if (isnan(key) || kind == 0)
        return copysign(INFINITY, key);
    if (kind == 1)
        return copysign(0, key);
    if (kind == 2)
        return copysign(uniform(draw) * draw->precision->smallest, key);
    return key;
}

static double sorted(Draw *draw) {
    return ((double)draw->index + uniform(draw)) / (double)draw->count;
}

static double reversed(Draw *draw) {
    return 1 - sorted(draw);
}

static double nearly_sorted(Draw *draw) {
    return next_bits(draw) % 100 ? sorted(draw) : uniform(draw);
}

static double numbered(const Draw *draw, uint64_t number) {
    return fraction_of(random_at(~draw->seed, number));
}

static double few_unique(Draw *draw) {
    return numbered(draw, next_bits(draw) % FEW);
}

static double equal(Draw *draw) {
    return numbered(draw, 0);
}

/* Rank r has the chance log(1 + 1/r), which is nearly 1/r. */
static double zipf(Draw *draw) {
    return numbered(draw, (uint64_t)pow((double)draw->count + 1, uniform(draw)));
}

/* The low bits, which a double lacks, follow from the others. So equal keys stay equal, and sorted
 * ones sorted. */
static uint64_t stretch(double fraction) {
    enum { LOW_BITS = 11 };
    uint64_t high = (uint64_t)(int64_t)(CLAMP(fraction, 0, 1 - 0x1p-53) * 0x1p53);
    return high << LOW_BITS | random_at(0, high) >> (64 - LOW_BITS);
}

static uint64_t normal_integer(Draw *draw) {
    return stretch(0.5 + normal(draw) / 16);
}

/* One key in a thousand is at each of the places that a sort might keep for marks of its own: the
 * ends of the range, the keys next to them, and the two in the middle. */
static uint64_t any_integer(Draw *draw) {
    const uint64_t unit = UINT64_C(1) << (64 - 8 * draw->precision->bytes);
    const uint64_t middle = UINT64_C(1) << 63;
    const uint64_t marks[] = {0, unit, middle - unit, middle, -2 * unit, -unit};
    uint64_t bits = next_bits(draw), kind = next_bits(draw) % 1024;
    return kind < G_N_ELEMENTS(marks) ? marks[kind] : bits;
}

/* One of a few words, with the lowest `bits` drawn anew. */
static uint64_t near_neighbour(Draw *draw, int lowest_bit) {
    const int widths[] = {0, 2, 6, 12, 20};
    uint64_t centre = random_at(~draw->seed, next_bits(draw) % FEW);
    int bits = widths[next_bits(draw) % G_N_ELEMENTS(widths)];
    uint64_t mask = ((UINT64_C(1) << bits) - 1) << lowest_bit;
    return (centre & ~mask) | (next_bits(draw) & mask);
}

static double wide(Draw *draw) {
    if (next_bits(draw) % 4 == 0)
        return any_bits(draw);
    uint64_t bits = near_neighbour(draw, 0);
    double key = precision_get(draw->precision, &bits, 0);
    return isnan(key) ? 0 : key;
}

/* A narrow key is the top of its place. The two ends of the range are among them. */
static uint64_t wide_integer(Draw *draw) {
    uint64_t kind = next_bits(draw) % 64;
    if (kind < 2)
        return kind ? UINT64_MAX : 0;
    if (kind < 16)
        return next_bits(draw);
    return near_neighbour(draw, 64 - 8 * (int)draw->precision->bytes);
}

const Distribution wide_distribution = {"wide", "", wide, wide_integer};

const Distribution distributions[] = {
    {"uniform", "between 0 and 1, or over all of an integer's range", uniform},
    {"normal", "with mean 0 and deviation 1, or a sixteenth of that range", normal, normal_integer},
    {"bits", "any bit pattern, with subnormals, both zeros and infinities, but no NaN", any_bits,
     any_integer},
    {"sorted", "ascending", sorted},
    {"reversed", "descending", reversed},
    {"nearly-sorted", "ascending, but for 1% that are uniform", nearly_sorted},
    {"few-unique", "16 values", few_unique},
    {"equal", "one value", equal},
    {"zipf", "the r-th most common value has a share of about 1/r", zipf},
    {0},
};

static uint64_t integer_place(const Distribution *distribution, Draw *draw) {
    if (distribution->integer_key)
        return distribution->integer_key(draw);
    return stretch(distribution->key(draw));
}

void keys_generate(const Distribution *distribution, const Precision *precision, uint64_t seed,
                   int64_t count, void *keys) {
    const KeyOrder ascending = key_order(precision, false);
#pragma omp parallel for if (count > CHUNK)
    for (int64_t first = 0; first < count; first += CHUNK) {
        Draw draw = {.seed = seed, .index = first, .count = count, .precision = precision};
        for (int word = 0; word < 4; word++)
            draw.state[word] = random_at(seed, first + word);
        for (; draw.index < MIN(first + CHUNK, count); draw.index++) {
            if (precision->kind == FLOATING)
                precision_set(precision, keys, draw.index, distribution->key(&draw));
            else
                word_set(keys, precision->bytes, draw.index,
                         key_of_rank(ascending, integer_place(distribution, &draw)));
        }
    }
}
