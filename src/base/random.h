/* Seeded random numbers that are the same on every machine and for any number of threads:
 * SplitMix64, which can jump to any position of its sequence. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define RANDOM_FUNCTION __host__ __device__ static inline
#else
#define RANDOM_FUNCTION static inline
#endif

RANDOM_FUNCTION uint64_t random_at(uint64_t seed, uint64_t position) {
    uint64_t z = seed + (position + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

typedef struct {
    uint64_t seed, position;
} Random;

static inline uint64_t random_next(Random *random) {
    return random_at(random->seed, random->position++);
}

static inline uint64_t random_below(Random *random, uint64_t limit) {
    return (uint64_t)(__extension__(unsigned __int128) random_next(random) * limit >> 64);
}

/* A magnitude in [0.5, 1.5) with either sign, so that no term of a sum is too small to miss. */
static inline double random_value(uint64_t bits) {
    return (0.5 + (double)(int64_t)(bits >> 12) * 0x1p-52) * (1 - 2 * (int)(bits & 1));
}
