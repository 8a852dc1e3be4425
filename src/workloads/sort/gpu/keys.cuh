/* Keys as unsigned integers that ascend in the order wanted, which our GPU sorts work on. */
#pragma once

#include "device/cuda/common.cuh"

#include <ksweep/sort.h>

#ifdef KSWEEP_F32
using Key = uint32_t;
using SignedKey = int32_t;
#else
using Key = uint64_t;
using SignedKey = int64_t;
#endif

enum { KEY_BITS = 8 * sizeof(Key) };

/* Both stand for NaNs, so they follow every real key. */
constexpr Key SENTINEL = ~Key(0), PADDING = SENTINEL - 1;

struct Order {
    Key flip; /* all ones for descending */

    __device__ static Key spread_sign(Key bits) {
        return (Key)((SignedKey)bits >> (KEY_BITS - 1));
    }
    __device__ Key encode(Key bits) const {
        return bits ^ (spread_sign(bits) | Key(1) << (KEY_BITS - 1)) ^ flip;
    }
    __device__ Key decode(Key key) const {
        return key ^ flip ^ (spread_sign(~(key ^ flip)) | Key(1) << (KEY_BITS - 1));
    }
};

extern __shared__ uint4 shared_memory[];

template <typename Layout> static __device__ Layout &dynamic_shared() {
    return *(Layout *)shared_memory;
}

/* For a whole block: the sum of `value` over the threads before this one, among the first THREADS.
 */
template <int THREADS> static __device__ uint32_t sum_before(uint32_t value) {
    alignas(16) __shared__ uint32_t of_warps[THREADS / WARP];
    const unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    uint32_t sum = value;
#pragma unroll
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        const uint32_t below = __shfl_up_sync(~0U, sum, distance);
        sum += lane >= distance ? below : 0;
    }
    if (lane == WARP - 1 && warp < THREADS / WARP)
        of_warps[warp] = sum;
    __syncthreads();
#pragma unroll
    for (unsigned other = 0; other < THREADS / WARP; other++)
        sum += other < warp ? of_warps[other] : 0;
    return sum - value;
}
