/* The kernels of the merge sort. In both, a thread holds ITEMS neighbouring keys in registers, an
 * odd number so that threads meet different banks, and the block merges runs pairwise through
 * shared memory. Each run there ends in a sentinel, so merging checks no bounds. */
#pragma once

#include "ops/sort/cuda/corank.cuh"

extern __shared__ Key tile[];

template <int THREADS, int ITEMS, int AT_ONCE> struct Blocks {
    static constexpr int threads = THREADS, items = ITEMS, at_once = AT_ONCE,
                         keys = THREADS * ITEMS;
    static constexpr size_t shared_bytes = (keys + THREADS + 2) * sizeof(Key);
    /* A pass pads each pair of runs to whole threads, and has a sentinel for each run. */
    static constexpr int merged_keys = (keys - MOST_WAYS / 2 * ITEMS - MOST_WAYS) / WARP * WARP;
};

/* Takes the keys from rank `rank` on, of the runs at `a` and after its sentinel. */
template <int ITEMS>
static __device__ void merge_runs(Key (&keys)[ITEMS], int a, int a_length, int b_length, int rank) {
    const int b = a + a_length + 1;
    int low = max(rank - b_length, 0), high = min(rank, a_length);
    while (low < high) {
        const int middle = (low + high) >> 1;
        if (tile[a + middle] <= tile[b + rank - 1 - middle])
            low = middle + 1;
        else
            high = middle;
    }
    /* One key waits, and the other is the one just loaded. The sum of their places grows by 1 a
     * step, so one place, less the step, stands for both. */
    int place = (a + low) * (int)sizeof(Key);
    const int sum = (a + b + rank) * (int)sizeof(Key);
    Key fresh = tile[a + low], waiting = tile[b + rank - low];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const bool swap = waiting < fresh;
        keys[i] = swap ? waiting : fresh;
        waiting = swap ? fresh : waiting;
        place = swap ? sum - i * (int)sizeof(Key) - place : place;
        if (i + 1 < ITEMS)
            fresh = *(const Key *)((const char *)tile + place + (i + 1) * sizeof(Key));
    }
}

template <int ITEMS> static __device__ void put_keys(const Key (&keys)[ITEMS], int shift) {
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        tile[threadIdx.x * ITEMS + shift + i] = keys[i];
}

template <typename B>
static __device__ void write_out(const Key (&keys)[B::items], Key *out, int count, Order order) {
    __syncthreads();
    put_keys(keys, 0);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < B::items; i++)
        if (i * B::threads + (int)threadIdx.x < count)
            out[i * B::threads + threadIdx.x] = order.decode(tile[i * B::threads + threadIdx.x]);
}

/* Batcher's odd-even merge sort, as a list of pairs. */
template <int COUNT> struct Network {
    int count = 0, low[COUNT * 8] = {}, high[COUNT * 8] = {};

    constexpr __host__ __device__ Network() {
        for (int p = 1; p < COUNT; p *= 2)
            for (int k = p; k; k /= 2)
                for (int j = k % p; j + k < COUNT; j += 2 * k)
                    for (int i = j; i < j + k && i + k < COUNT; i++)
                        if (i / (2 * p) == (i + k) / (2 * p)) {
                            low[count] = i;
                            high[count++] = i + k;
                        }
    }
};

template <int ITEMS> static __device__ void sort_own(Key (&keys)[ITEMS]) {
    constexpr Network<ITEMS> network;
#pragma unroll
    for (int pair = 0; pair < network.count; pair++) {
        const Key a = keys[network.low[pair]], b = keys[network.high[pair]];
        keys[network.low[pair]] = b < a ? b : a;
        keys[network.high[pair]] = b < a ? a : b;
    }
}

/* A block sorts `length` keys. */
template <typename B>
static __global__ void __launch_bounds__(B::threads, B::at_once)
    sort_tiles(const Key *__restrict__ in, Key *__restrict__ out, int64_t count, int length,
               Order order) {
    const int64_t first = (int64_t)blockIdx.x * length;
    const int own = (int)min(count - first, (int64_t)length), thread = (int)threadIdx.x;
    Key keys[B::items];
#pragma unroll
    for (int i = 0; i < B::items; i++)
        keys[i] = i * B::threads + thread < own ? in[first + i * B::threads + thread]
                                                : order.decode(PADDING);
#pragma unroll
    for (int i = 0; i < B::items; i++)
        keys[i] = order.encode(keys[i]);
    sort_own(keys);
#pragma unroll 1
    for (int level = 0; 1 << level < min(B::threads, own); level++) {
        const int run = thread >> level, run_length = B::items << level,
                  within = thread & ((2 << level) - 1);
        put_keys(keys, run);
        if ((thread + 1) >> level != run)
            tile[(thread + 1) * B::items + run] = SENTINEL;
        __syncthreads();
        merge_runs(keys, (run & ~1) * (run_length + 1), run_length, run_length, within * B::items);
        if (2 << level < min(B::threads, own))
            __syncthreads();
    }
    write_out<B>(keys, out + first, own, order);
}

/* Merges each `ways` runs into one. A block writes `tile_keys` of one such group. */
struct Pass {
    const Key *in;
    Key *out;
    int64_t count, run_length;
    int ways, levels, tile_keys;
    unsigned tiles_a_group;
    int64_t *ranks; /* MOST_WAYS for each tile's end; NULL where each block finds its own */
    Order order;

    __device__ Group group_of(unsigned block) const {
        const int64_t first = block / tiles_a_group * run_length * ways;
        return {in + first, min(count - first, run_length * ways), run_length};
    }
    __device__ int64_t rank_of(unsigned block) const {
        return (int64_t)(block % tiles_a_group) * tile_keys;
    }
};

enum { SEARCH_THREADS = 128 };

static __global__ void __launch_bounds__(SEARCH_THREADS) find_ranks(Pass pass, unsigned tiles) {
    const unsigned block = blockIdx.x * (SEARCH_THREADS / WARP) + threadIdx.x / WARP;
    if (block < tiles)
        co_rank(pass.group_of(block), pass.levels, pass.rank_of(block) + pass.tile_keys, pass.order,
                pass.ranks + (size_t)block * MOST_WAYS);
}

/* A block's share of each run, and where that lies in shared memory: from `start` to `end`, then
 * padding, and a sentinel just before the next one's start. */
struct Shares {
    int64_t ranks[2][MOST_WAYS];
    const Key *from[MOST_WAYS + 1]; /* less `start` */
    int start[MOST_WAYS + 2], end[MOST_WAYS + 1];
    int first_thread[MOST_WAYS / 2 + 1]; /* of each pair */
};

template <typename B>
static __device__ void find_shares(const Pass &pass, const Group &group, Shares &shares) {
    const int warp = (int)threadIdx.x / WARP, lane = (int)threadIdx.x % WARP,
              runs = 1 << pass.levels;
    const int64_t rank = pass.rank_of(blockIdx.x);
    if (warp < 2 && !pass.ranks)
        co_rank(group, pass.levels, rank + warp * pass.tile_keys, pass.order, shares.ranks[warp]);
    else if (warp < 2 && lane < runs)
        shares.ranks[warp][lane] =
            rank || warp ? pass.ranks[(size_t)(blockIdx.x + warp - 1) * MOST_WAYS + lane] : 0;
    __syncthreads();
    if (warp == 0) {
        const int length = lane < runs ? (int)(shares.ranks[1][lane] - shares.ranks[0][lane]) : 0,
                  other = __shfl_xor_sync(~0U, length, 1);
        int first = 0;
        for (int pair = 0; pair < MOST_WAYS / 2; pair++) {
            const int threads =
                __shfl_sync(~0U, (length + other + B::items - 1) / B::items, 2 * pair);
            first += pair < lane / 2 ? threads : 0;
        }
        if (lane <= MOST_WAYS) {
            const int start = first * B::items + lane + (lane % 2 ? other : 0);
            shares.start[lane] = start;
            shares.end[lane] = start + length;
            shares.from[lane] =
                group.keys + (lane < runs ? lane * group.run_length + shares.ranks[0][lane] : 0) -
                start;
            if (lane % 2 == 0)
                shares.first_thread[lane / 2] = first;
        }
        if (lane == 0)
            shares.start[MOST_WAYS + 1] = INT32_MAX;
    }
    __syncthreads();
}

/* Each warp fills one stretch, so that a lane seldom comes to another run. */
template <typename B>
static __device__ void load_shares(const Shares &shares, Order order, Key (&keys)[B::items]) {
    const int first = (int)threadIdx.x / WARP * WARP * B::items + (int)threadIdx.x % WARP;
    int run = 0, end = shares.end[0];
    const Key *from = shares.from[0] + first;
#pragma unroll
    for (int i = 0; i < B::items; i++) {
        const int at = first + i * WARP;
        if (at >= end) {
#pragma unroll 1
            while (at >= shares.start[run + 1])
                run++;
            end = shares.end[run];
            from = shares.from[run] + first;
            keys[i] = order.decode(at + 1 == shares.start[run + 1] ? SENTINEL : PADDING);
        }
        if (at < end)
            keys[i] = __ldg(from + i * WARP);
    }
#pragma unroll
    for (int i = 0; i < B::items; i++)
        tile[first + i * WARP] = order.encode(keys[i]);
}

template <typename B>
static __global__ void __launch_bounds__(B::threads, B::at_once) merge_pass(Pass pass) {
    __shared__ Shares shares;
    const Group group = pass.group_of(blockIdx.x);
    const int thread = (int)threadIdx.x, *first_thread = shares.first_thread;
    Key keys[B::items];
    find_shares<B>(pass, group, shares);
    load_shares<B>(shares, pass.order, keys);
    const bool busy = thread < first_thread[MOST_WAYS / 2];
    const int pair =
        (thread >= first_thread[1]) + (thread >= first_thread[2]) + (thread >= first_thread[3]);
#pragma unroll 1
    for (int level = 0; level < pass.levels; level++) {
        const int left = pair >> level << level,
                  threads = first_thread[left + (1 << level)] - first_thread[left];
        int a = shares.start[2 * pair], a_length = shares.end[2 * pair] - a;
        if (level) { /* the runs are now those of 1 or 2 pairs each */
            const int pairs = 1 << (level - 1);
            __syncthreads();
            if (busy)
                put_keys(keys, pair / pairs);
            if (thread < MOST_WAYS / 2 / pairs)
                tile[first_thread[(thread + 1) * pairs] * B::items + thread] = SENTINEL;
            a = first_thread[left] * B::items + left / pairs;
            a_length = (first_thread[left + pairs] - first_thread[left]) * B::items;
        }
        __syncthreads();
        if (busy)
            merge_runs(keys, a, a_length, threads * B::items - a_length,
                       (thread - first_thread[left]) * B::items);
    }
    const int64_t rank = pass.rank_of(blockIdx.x);
    write_out<B>(keys, pass.out + (group.keys - pass.in) + rank,
                 (int)min(group.count - rank, (int64_t)pass.tile_keys), pass.order);
}
