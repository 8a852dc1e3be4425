/* A block sorts the few thousand keys between two splitters. So narrow a range is filled about
 * evenly, so a key's value says nearly where it goes: keys are counted into bins by value, and each
 * is then ranked within its bin. Where they crowd in a bin all the same, a network sorts them. */
#pragma once

#include "workloads/sort/gpu/keys.cuh"

enum { BUCKET_THREADS = 512, BUCKET_ROOM = 5888, BUCKET_BINS = 2048, CROWD = 48 };

struct Bucket {
    Key keys[BUCKET_ROOM];
    alignas(16) uint32_t ends[4 + BUCKET_BINS]; /* four zeros, then where each bin ends */
};

/* For a whole block, between two barriers of its own. */
static __device__ void sort_bitonic(Key *keys, uint32_t count) {
    __syncthreads();
    for (uint32_t half = 1; half < count; half *= 2)
        for (uint32_t distance = half; distance; distance /= 2) {
#pragma unroll 1
            for (uint32_t pair = threadIdx.x; pair < count; pair += BUCKET_THREADS) {
                const uint32_t low = 2 * pair - (pair & (distance - 1)),
                               high = low ^ (distance == half ? 2 * half - 1 : distance);
                if (low >= count)
                    break;
                if (high < count && keys[high] < keys[low]) {
                    const Key larger = keys[low];
                    keys[low] = keys[high];
                    keys[high] = larger;
                }
            }
            __syncthreads();
        }
}

/* A bin for each key, in their order. Between keys of opposite sign lie all the tiny numbers, which
 * hardly any input has, so of a vast range only the two ends get bins. */
struct Spread {
    Key low, lower_end, upper_start;
    float scale;

    __device__ Spread(Key least, Key most) : low(least) {
        const Key range = most - least, end = Key(12) << (sizeof(Key) == 4 ? 23 : 52);
        const bool vast = range > SENTINEL / 8;
        lower_end = vast ? end : range;
        upper_start = vast ? range - end : range;
        scale = __fdividef(BUCKET_BINS, (float)(vast ? 2 * end : range) + 1);
    }
    __device__ uint32_t bin_of(Key key) const {
        Key offset = key - low;
        if (lower_end != upper_start)
            offset = min(offset, lower_end) + (max(offset, upper_start) - upper_start);
        return min((uint32_t)((float)offset * scale), BUCKET_BINS - 1U);
    }
};

/* The first and last bucket have a splitter on one side only. */
static __device__ void find_extremes(const Key *in, uint32_t count, Key *scratch, Key &low,
                                     Key &high) {
    low = SENTINEL;
    high = 0;
    for (uint32_t i = threadIdx.x; i < count; i += BUCKET_THREADS) {
        low = min(low, in[i]);
        high = max(high, in[i]);
    }
    for (int distance = WARP / 2; distance; distance /= 2) {
        low = min(low, __shfl_xor_sync(~0U, low, distance));
        high = max(high, __shfl_xor_sync(~0U, high, distance));
    }
    if (threadIdx.x % WARP == 0) {
        scratch[threadIdx.x / WARP * 2] = low;
        scratch[threadIdx.x / WARP * 2 + 1] = high;
    }
    __syncthreads();
#pragma unroll 1
    for (int warp = 0; warp < BUCKET_THREADS / WARP; warp++) {
        low = min(low, scratch[2 * warp]);
        high = max(high, scratch[2 * warp + 1]);
    }
}

/* Calls `use` with each key, having loaded several. */
template <typename Use> static __device__ void for_keys(const Key *in, uint32_t count, Use use) {
    enum { AT_ONCE = 4 };
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < count; first += AT_ONCE * BUCKET_THREADS) {
        Key keys[AT_ONCE];
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++)
            keys[i] =
                first + i * BUCKET_THREADS < count ? __ldg(in + first + i * BUCKET_THREADS) : 0;
#pragma unroll
        for (uint32_t i = 0; i < AT_ONCE; i++)
            if (first + i * BUCKET_THREADS < count)
                use(keys[i]);
    }
}

/* Calls `put` with each key and its rank, after a barrier. A crowd of equal keys needs no order. */
template <typename Put>
static __device__ void sort_bucket(const Key *in, uint32_t count, Key low, Key high, Put put) {
    static_assert(BUCKET_BINS == 4 * BUCKET_THREADS, "a thread has four bins");
    Bucket &bucket = dynamic_shared<Bucket>();
    uint32_t *ends = bucket.ends + 4;
    uint4 &own = ((uint4 *)ends)[threadIdx.x];
    own = {0, 0, 0, 0};
    if (!threadIdx.x)
        ends[-1] = 0;
    if (!low || high == SENTINEL)
        find_extremes(in, count, bucket.keys, low, high);
    const Spread spread(low, high);
    __syncthreads();
    for_keys(in, count, [&](Key key) { atomicAdd(&ends[spread.bin_of(key)], 1U); });
    __syncthreads();
    const uint4 sizes = own;
    const uint32_t start = sum_before<BUCKET_THREADS>(sizes.x + sizes.y + sizes.z + sizes.w);
    own = {start, start + sizes.x, start + sizes.x + sizes.y, start + sizes.x + sizes.y + sizes.z};
    const bool crowded =
        __syncthreads_or(max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)) > CROWD);
    for_keys(in, count,
             [&](Key key) { bucket.keys[atomicAdd(&ends[spread.bin_of(key)], 1U)] = key; });
    __syncthreads();
    bool mixed = false;
    for (uint32_t i = threadIdx.x; crowded && i < count; i += BUCKET_THREADS) {
        const uint32_t *end = ends + spread.bin_of(bucket.keys[i]);
        mixed |= end[0] - end[-1] > CROWD && bucket.keys[i] != bucket.keys[end[-1]];
    }
    if (crowded && (mixed = __syncthreads_or(mixed)))
        sort_bitonic(bucket.keys, count);
    for (uint32_t i = threadIdx.x; i < count; i += BUCKET_THREADS) {
        const Key key = bucket.keys[i];
        const uint32_t *end = ends + spread.bin_of(key), first = end[-1], last = end[0];
        uint32_t rank = i;
        if (!mixed && last - first <= CROWD) {
            rank = first;
#pragma unroll 1
            for (uint32_t other = first; other < last; other++)
                rank += bucket.keys[other] < key + (other < i);
        }
        put(rank, key);
    }
}
