/* For a few thousand keys, where launches and barriers set the time: each key's place is the number
 * of keys before it. That is quadratic work, but the whole chip shares it, in one launch. */
#pragma once

#include "workloads/sort/gpu/keys.cuh"

enum { RANKING_WARPS = 32, RANKING_ITEMS = 4, RANKING_STEP = RANKING_WARPS * RANKING_ITEMS * WARP };

/* A block places 32 keys, one for each lane, and its warps share all the keys to compare them with. */
static __global__ void __launch_bounds__(RANKING_WARPS *WARP)
    sort_by_ranking(const Key *__restrict__ in, Key *__restrict__ out, int count, Order order) {
    constexpr int WIDE = 16 / sizeof(Key);
    __shared__ Several<Key, WIDE> others[RANKING_WARPS][WARP / WIDE];
    __shared__ int places[RANKING_WARPS][WARP];
    const int lane = (int)threadIdx.x % WARP, warp = (int)threadIdx.x / WARP, own = (int)blockIdx.x * WARP + lane;
    const Key key = order.encode(in[min(own, count - 1)]);
    int place = 0;
    for (int first = warp * WARP; first < count; first += RANKING_STEP) {
        Key loaded[RANKING_ITEMS];
#pragma unroll
        for (int i = 0; i < RANKING_ITEMS; i++) {
            const int at = first + i * RANKING_WARPS * WARP + lane;
            loaded[i] = at < count ? order.encode(in[at]) : SENTINEL;
        }
#pragma unroll 1
        for (int start = first; start < min(first + RANKING_STEP, count); start += RANKING_WARPS * WARP) {
            /* Equal keys go by their index. */
            const Key bound = key + (start < own - lane);
            __syncwarp();
            others[warp][lane / WIDE].at[lane % WIDE] = loaded[0];
            __syncwarp();
#pragma unroll
            for (int other = 0; other < WARP; other++)
                place += others[warp][other / WIDE].at[other % WIDE] < bound;
            if (start == own - lane)
#pragma unroll
                for (int other = 0; other < WARP; other++)
                    place += other < lane && others[warp][other / WIDE].at[other % WIDE] == key;
#pragma unroll
            for (int i = 1; i < RANKING_ITEMS; i++)
                loaded[i - 1] = loaded[i];
        }
    }
    places[warp][lane] = place;
    __syncthreads();
    if (warp || own >= count)
        return;
#pragma unroll
    for (int other = 1; other < RANKING_WARPS; other++)
        place += places[other][lane];
    out[place] = order.decode(key);
}
