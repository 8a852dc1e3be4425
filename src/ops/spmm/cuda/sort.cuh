/* A stable radix sort of (key, item) pairs, for planning. It is small, and quick to compile.
 *
 * A warp takes a chunk of pairs. It counts each digit, and after a prefix sum over digits and
 * chunks it moves its pairs, 32 at a time. */
#pragma once

#include "ops/cuda/workshop.cuh"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, SORT_CHUNK = 1024 };

struct alignas(8) Pair {
    uint32_t key, item;
};

static __global__ void count_digits(const Pair *pairs, int64_t count, int shift, uint32_t *counts) {
    __shared__ uint32_t own[DIGITS];
    const int64_t first = (int64_t)blockIdx.x * SORT_CHUNK, end = min(first + SORT_CHUNK, count);
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int64_t i = first + threadIdx.x; i < end; i += DIGITS)
        atomicAdd(&own[(pairs[i].key >> shift) % DIGITS], 1U);
    __syncthreads();
    counts[(size_t)threadIdx.x * gridDim.x + blockIdx.x] = own[threadIdx.x];
}

/* The lanes that are `present` and have the same digit. */
static __device__ inline unsigned lanes_alike(bool present, unsigned digit) {
    unsigned alike = __ballot_sync(~0U, present);
    for (int bit = 0; bit < DIGIT_BITS; bit++) {
        const unsigned with_bit = __ballot_sync(~0U, digit >> bit & 1);
        alike &= digit >> bit & 1 ? with_bit : ~with_bit;
    }
    return alike;
}

static __global__ void move_by_digit(const Pair *pairs, int64_t count, int shift,
                                     const uint32_t *starts, Pair *sorted) {
    __shared__ uint32_t next[DIGITS];
    const unsigned lane = threadIdx.x;
    const int64_t first = (int64_t)blockIdx.x * SORT_CHUNK, end = min(first + SORT_CHUNK, count);
    for (unsigned digit = lane; digit < DIGITS; digit += WARP)
        next[digit] = starts[(size_t)digit * gridDim.x + blockIdx.x];
    for (int64_t i = first + lane; i - lane < end; i += WARP) {
        const Pair pair = pairs[min(i, end - 1)];
        const unsigned digit = (pair.key >> shift) % DIGITS, alike = lanes_alike(i < end, digit);
        __syncwarp();
        const uint32_t place = next[digit] + __popc(alike & ((1U << lane) - 1));
        __syncwarp();
        if (i < end)
            sorted[place] = pair;
        if (alike >> lane == 1)
            next[digit] = place + 1;
    }
}

struct Sorter {
    int64_t count;
    Pair *pairs, *spare;
    uint32_t *counts;

    Sorter(Workshop &shop, int64_t count_)
        : count(count_), pairs(shop.borrow<Pair>(2 * count)), spare(pairs + count),
          counts(shop.borrow<uint32_t>((size_t)blocks_for(count, SORT_CHUNK) * DIGITS + 1)) {}

    void sort(Workshop &shop, uint32_t largest_key) {
        const unsigned chunks = blocks_for(count, SORT_CHUNK);
        for (int shift = 0; shift < 32 && largest_key >> shift; shift += DIGIT_BITS) {
            shop.run(count_digits, {chunks, DIGITS, 0}, pairs, count, shift, counts);
            sizes_to_starts(shop, counts, (int64_t)chunks * DIGITS);
            shop.run(move_by_digit, {chunks, WARP, 0}, pairs, count, shift, counts, spare);
            std::swap(pairs, spare);
        }
    }
};
