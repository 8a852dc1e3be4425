/* For a few thousand keys, where launches and barriers set the time: each key's place is the number
 * of keys before it. That is quadratic work, but the whole chip shares it, in one launch. */
#pragma once

#include "ops/sort/cuda/pairs.cuh"

#include <type_traits>

enum {
    RANKING_WARPS = 32,
    RANKING_ITEMS = 4,
    RANKING_STEP = RANKING_WARPS * WARP,
    RANKING_WIDE = 16 / sizeof(Key)
};

template <typename T> using Others = Several<T, RANKING_WIDE>[WARP / RANKING_WIDE];

/* Floating-point values compare fastest, but only a Key tells the two zeros apart. */
template <typename T> static __device__ T comparable(Key bits, Order order) {
    const Key negation = order.flip << (KEY_BITS - 1); /* for a descending order */
    const Key key = std::is_same_v<T, Key> ? order.encode(bits) : bits ^ negation;
    T value;
    __builtin_memcpy(&value, &key, sizeof key);
    return value;
}

/* A float, whose additions leave the unit that compares free. */
template <typename T, typename Precedes>
static __device__ float count_before(const Others<T> &others, Precedes precedes) {
    float count = 0;
#pragma unroll 4
    for (int pack = 0; pack < WARP / RANKING_WIDE; pack++) {
        const auto keys = others[pack];
#pragma unroll
        for (int i = 0; i < RANKING_WIDE; i++)
            if (precedes(keys.at[i], pack * RANKING_WIDE + i))
                count++;
    }
    return count;
}

/* A block places 32 keys, one for each lane, and its warps share all the keys to compare them with.
 * Equal keys go by their index. */
template <typename T>
static __global__ void __launch_bounds__(RANKING_STEP)
    sort_by_ranking(Pairs from, Pairs to, int count, Order order) {
    __shared__ Others<T> others[RANKING_ITEMS][RANKING_WARPS];
    __shared__ float places[RANKING_WARPS][WARP];
    const int lane = (int)threadIdx.x % WARP, warp = (int)threadIdx.x / WARP,
              own = (int)blockIdx.x * WARP;
    await_kernel_before();
    const Key *in = from.keys;
    const Key given = in[min(own + lane, count - 1)];
    const T key = comparable<T>(given, order);
    float place = 0;
    for (int first = warp * WARP; first < count; first += RANKING_ITEMS * RANKING_STEP) {
        __syncwarp();
#pragma unroll
        for (int i = 0; i < RANKING_ITEMS; i++)
            others[i][warp][lane / RANKING_WIDE].at[lane % RANKING_WIDE] = comparable<T>(
                first + i * RANKING_STEP + lane < count ? in[first + i * RANKING_STEP + lane]
                                                        : order.decode(GREATEST),
                order);
        __syncwarp();
#pragma unroll 1
        for (int i = 0, start = first; i < RANKING_ITEMS && start < count;
             i++, start += RANKING_STEP)
            place +=
                start < own
                    ? count_before<T>(others[i][warp], [&](T other, int) { return other <= key; })
                : start > own
                    ? count_before<T>(others[i][warp], [&](T other, int) { return other < key; })
                    : count_before<T>(others[i][warp], [&](T other, int at) {
                          return at < lane ? other <= key : other < key;
                      });
    }
    places[warp][lane] = place;
    __syncthreads();
    if (warp || own + lane >= count)
        return;
#pragma unroll
    for (int other = 1; other < RANKING_WARPS; other++)
        place += places[other][lane];
    to.keys[(int)place] = given;
    copy_payload(to, (int)place, from, own + lane);
}
