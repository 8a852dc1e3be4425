/* Where a multi-way merge stands in each of its runs after some number of keys. */
#pragma once

#include "ops/sort/cuda/keys.cuh"

enum { MOST_WAYS = 8 };

/* Both stand for NaNs, so they follow every real key. That is why integers are not merged. */
constexpr Key SENTINEL = GREATEST, PADDING = SENTINEL - 1;

/* Up to `ways` neighbouring sorted runs, of `count` keys in all. */
struct Group {
    const Key *keys;
    int64_t count, run_length;
};

/* For a whole warp, and 2^LEVELS runs. Lanes [r * probes, (r + 1) * probes) get the co-rank of run
 * r.
 *
 * Each round looks at the last keys of the next few blocks of each run, and passes over as many of
 * the least blocks as are sure to lie before the rank. The blocks shrink with what is left. They
 * are aligned, so that neighbouring searches read the same keys, from cache. Equal keys go by their
 * run. */
template <int LEVELS>
static __device__ int64_t co_rank_in(const Group &group, int64_t rank, Order order) {
    constexpr int WAYS = 1 << LEVELS, PROBES = WARP / WAYS;
    const int lane = (int)threadIdx.x % WARP, run = lane / PROBES;
    const Key *keys = group.keys + run * group.run_length;
    const int64_t length =
        max(min(group.count - run * group.run_length, group.run_length), int64_t(0));
    int64_t passed = 0;
    if (rank >= group.count)
        return length;
    while (rank) {
        const int shift = 63 - __clzll(rank / (WAYS + 6) | 1);
        const int64_t at = passed + (int64_t(lane % PROBES + 1) << shift) - 1;
        const Key key = at < length ? order.encode(keys[at]) : SENTINEL;
        const int sure = (int)((rank + WAYS - 1) >> shift) - (WAYS - 1);
        int before = 0;
        bool known = at < length; /* no run has all of its probes before it */
#pragma unroll
        for (int other = 0; other < WAYS; other++) {
            const Key bound = key + (other < run);
            int below = 0;
#pragma unroll
            for (int step = PROBES / 2; step; step /= 2)
                below +=
                    __shfl_sync(~0U, key, other * PROBES + below + step - 1) < bound ? step : 0;
            known &= __shfl_sync(~0U, key, other * PROBES + PROBES - 1) >= bound;
            before += other == run ? lane % PROBES : below;
        }
        const unsigned taken = __ballot_sync(~0U, known && before < sure);
        passed += (int64_t)__popc(taken >> run * PROBES & ((1U << PROBES) - 1)) << shift;
        rank -= (int64_t)__popc(taken) << shift;
    }
    return passed;
}

/* Writes 2^levels co-ranks. */
static __device__ void co_rank(const Group &group, int levels, int64_t rank, Order order,
                               int64_t *ranks) {
    const int64_t own = levels == 1   ? co_rank_in<1>(group, rank, order)
                        : levels == 2 ? co_rank_in<2>(group, rank, order)
                                      : co_rank_in<3>(group, rank, order);
    const int lane = (int)threadIdx.x % WARP, probes = WARP >> levels;
    if (lane % probes == 0)
        ranks[lane / probes] = own;
}
