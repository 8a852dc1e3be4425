#pragma once

#include "base/random.h"

/* A seeded one-to-one mapping of the numbers with `bits` bits. */
static inline uint64_t random_permute(uint64_t number, unsigned bits, uint64_t seed) {
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    for (uint64_t round = 0; round < 6; round++) {
        number =
            (number * (random_at(seed, 2 * round) | 1) + random_at(seed, 2 * round + 1)) & mask;
        number ^= number >> (bits / 2 + 1);
    }
    return number;
}
