/* One pass of the sample sort: deals pairs into bins by their splitters.
 *
 * A block finds the bin of each key of a tile, counts them, takes room in each bin with one atomic
 * addition, groups the pairs by bin in shared memory, and writes the groups out. */
#pragma once

#include "ops/sort/cuda/pairs.cuh"

enum { DEAL_THREADS = 512, MOST_FAN = 1024, FRACTION_BITS = 20 };

/* What is left of a short tile goes here. The counters after this one's are idle. */
enum { NO_BIN = MOST_FAN };

/* The greatest key of a bin. A key that is frequent in the sample fills several bins, or parts of
 * them. Each pair that has it then goes to a random place from `first` to `first + span`, which
 * count bins in fixed point. For other keys the span is 0. */
struct alignas(8) Splitter {
    Key key;
    uint32_t first, span;
};

/* The bins that a pass fills. Each has room for the same number of pairs. */
struct Bins {
    Pairs pairs;
    Splitter *splitters;
    uint32_t *counts;
    uint32_t room;

    /* Whether one of `all` bins can hold only equal keys. The outer two are open at one end. */
    __device__ bool is_constant(uint32_t bin, uint32_t all) const {
        return bin > 0 && bin + 1 < all && splitters[bin - 1].key == splitters[bin].key;
    }
};

/* Deals each of some bins of `from` into `fan` bins of `to`. The input is one bin with no counts,
 * whose keys are not yet encoded. */
struct Deal {
    Bins from, to;
    uint32_t first_source, sources; /* `to` has pairs only for the sources from the first on */
    uint32_t fan;
    uint32_t *overflow;
    Order order;
};

/* Shared memory holds this, and later in its place a tile of keys, their payloads and their bins.
 */
struct Search {
    /* The splitters, level by level. Within a level, bit k of a node's place is the turn taken at
     * depth k. So a step is one addition, and lanes meet different banks. */
    Key tree[MOST_FAN];
    Splitter splitters[MOST_FAN];
};

static constexpr size_t dealt_pair_bytes(uint32_t payload_bytes) {
    return sizeof(Key) + payload_bytes + sizeof(uint16_t);
}

/* Returns whether this thread saw a frequent key. */
static __device__ bool load_splitters(Search &search, const Splitter *splitters, uint32_t fan,
                                      int levels) {
    bool frequent = false;
#pragma unroll 1
    for (uint32_t bin = threadIdx.x; bin < 1U << levels; bin += blockDim.x) {
        Splitter splitter = {GREATEST, bin << FRACTION_BITS, 0};
        if (bin + 1 < fan)
            splitter = splitters[bin];
        search.splitters[bin] = splitter;
        frequent |= splitter.span != 0;
        const int depth = levels - __ffs((int)bin + 1);
        const uint32_t turns = __brev(bin << (32 - levels));
        if (depth >= 0)
            search.tree[(1U << depth) + (turns & ((1U << depth) - 1))] = splitter.key;
    }
    return frequent;
}

/* The first bin whose splitter is not below the key. */
template <int ITEMS>
static __device__ void find_bins(const Search &search, int levels, const Key (&keys)[ITEMS],
                                 uint32_t (&bins)[ITEMS]) {
    const Key root = search.tree[1];
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        bins[i] = root < keys[i] ? sizeof(Key) : 0; /* until the end, the turns, in bytes */
#pragma unroll 1
    for (uint32_t width = 2 * sizeof(Key); width < sizeof(Key) << levels; width *= 2) {
        const char *level = (const char *)search.tree + width;
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            if (*(const Key *)(level + bins[i]) < keys[i])
                bins[i] += width;
    }
    const int shift = 32 - levels - (sizeof(Key) == 4 ? 2 : 3);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        bins[i] = __brev(bins[i]) >> shift;
}

template <int ITEMS>
static __device__ void spread_frequent_keys(const Search &search, const Key (&keys)[ITEMS],
                                            uint32_t (&bins)[ITEMS]) {
    const uint32_t tile = blockIdx.y * gridDim.x + blockIdx.x;
    uint32_t noise = noise_of(tile * blockDim.x + threadIdx.x);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const Splitter &splitter = search.splitters[bins[i]];
        noise = noise * 747796405U + 2891336453U;
        if (splitter.key == keys[i])
            bins[i] = (splitter.first + __umulhi(noise, splitter.span)) >> FRACTION_BITS;
    }
}

static __device__ unsigned like_first_lane(uint32_t value) {
    return __ballot_sync(~0U, value == __shfl_sync(~0U, value, 0));
}

/* Counts each key, and puts the count before it above its bin.
 *
 * Lanes that meet at a counter take turns, as they do on sorted input. So where they seem alike,
 * the first counts for its peers, which go to idle counters: a branch would cost more. */
template <int ITEMS>
static __device__ void count_keys(uint32_t *counts, uint32_t (&places)[ITEMS]) {
    if (__popc(like_first_lane(places[ITEMS / 2])) < WARP / 4) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            places[i] += atomicAdd(counts + places[i], 1U) << 16;
        return;
    }
    const unsigned lane = threadIdx.x % WARP;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const unsigned peers = like_first_lane(places[i]);
        const bool follows = lane && peers >> lane & 1;
        const uint32_t counter = follows ? NO_BIN + lane : places[i];
        const uint32_t rank = atomicAdd(counts + counter, lane ? 1U : __popc(peers));
        const uint32_t leaders = __shfl_sync(~0U, rank, 0);
        places[i] += (follows ? leaders + __popc(peers << (WARP - lane)) : rank) << 16;
    }
}

/* A thread's share of the bins: the room that it took in each, and where each starts in the tile.
 */
struct Reservation {
    static constexpr int BINS = (MOST_FAN + DEAL_THREADS - 1) / DEAL_THREADS;
    uint32_t sizes[BINS], taken[BINS];

    /* Turns the tile's counts into starts. */
    __device__ Reservation(uint32_t *tile_counts, uint32_t *bin_counts, uint32_t fan) {
        uint32_t own = 0;
#pragma unroll
        for (uint32_t i = 0, bin = threadIdx.x; i < BINS; i++, bin += DEAL_THREADS) {
            sizes[i] = bin < fan ? tile_counts[bin] : 0;
            taken[i] = sizes[i] ? atomicAdd(bin_counts + bin, sizes[i]) : 0;
            own += sizes[i];
        }
        uint32_t start = sum_before(own);
#pragma unroll
        for (uint32_t i = 0, bin = threadIdx.x; i < BINS; i++, bin += DEAL_THREADS) {
            if (sizes[i])
                tile_counts[bin] = start;
            start += sizes[i];
        }
    }

    /* What to add to a place in the tile. A bin with no room left is written from its start, and
     * perhaps on into the next, which no longer matters then. */
    __device__ void find_shifts(const Deal &deal, const uint32_t *starts, uint32_t *shifts) const {
#pragma unroll
        for (uint32_t i = 0, bin = threadIdx.x; i < BINS; i++, bin += DEAL_THREADS) {
            const bool fits = taken[i] + sizes[i] <= deal.to.room;
            if (!fits)
                *deal.overflow = 1;
            if (sizes[i])
                shifts[bin] = bin * deal.to.room + (fits ? taken[i] : 0) - starts[bin];
        }
    }
};

/* The pairs of a source that are to be dealt. */
static __device__ uint32_t count_of(const Deal &deal, uint32_t source) {
    if (!deal.from.counts)
        return deal.from.room;
    const uint32_t count = min(deal.from.counts[source], deal.from.room);
    return deal.from.is_constant(source, deal.sources) ? 0 : count;
}

/* Shared memory after the search: a tile's pairs, grouped by bin. */
template <int ITEMS> struct Grouped {
    Key keys[DEAL_THREADS * ITEMS];
    uint16_t bins[DEAL_THREADS * ITEMS];

    template <typename Payload> __device__ Payload *payloads() {
        return (Payload *)(this + 1);
    }

    /* A thread has item i if i * DEAL_THREADS < left. The payloads are still on their way
     * afterwards. */
    __device__ void fill(const Key (&own_keys)[ITEMS], uint32_t (&places)[ITEMS],
                         const uint32_t *starts, const Pairs &from, int left) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint16_t bin = (uint16_t)places[i];
            places[i] = starts[bin] + (places[i] >> 16);
            keys[places[i]] = own_keys[i];
            bins[places[i]] = bin;
        }
        with_payload_type(from, [&](auto type) {
            using Payload = decltype(type);
            const Payload *own = (const Payload *)from.payloads + threadIdx.x;
#pragma unroll
            for (int i = 0; i < ITEMS; i++)
                start_copy(payloads<Payload>() + places[i], own + i * DEAL_THREADS,
                           i * DEAL_THREADS < left);
        });
    }

    __device__ void write_out(const uint32_t *shifts, const Pairs &to, int left) {
        uint32_t places[ITEMS];
#pragma unroll
        for (int i = 0, at = (int)threadIdx.x; i < ITEMS; i++, at += DEAL_THREADS) {
            places[i] = shifts[bins[at]] + at;
            store_if(i * DEAL_THREADS < left, to.keys + places[i], keys[at]);
        }
        with_payload_type(to, [&](auto type) {
            using Payload = decltype(type);
            await_copies();
            __syncthreads();
#pragma unroll
            for (int i = 0, at = (int)threadIdx.x; i < ITEMS; i++, at += DEAL_THREADS)
                store_if(i * DEAL_THREADS < left, (Payload *)to.payloads + places[i],
                         payloads<Payload>()[at]);
        });
    }
};

template <int ITEMS>
static __global__ void __launch_bounds__(DEAL_THREADS, blocks_at_once(DEAL_THREADS, 2))
    deal_pairs(Deal deal) {
    constexpr uint32_t TILE = DEAL_THREADS * ITEMS;
    __shared__ uint32_t counts[NO_BIN + WARP], shifts[NO_BIN + 1];
    await_kernel_before();
    const uint32_t source = deal.first_source + blockIdx.y, first = blockIdx.x * TILE;
    const uint32_t count = count_of(deal, source);
    if (first >= count)
        return;
    const uint32_t length = min(count - first, TILE);
    const int left = (int)(length - threadIdx.x);
    const Pairs from = deal.from.pairs + ((size_t)source * deal.from.room + first);
    Key keys[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        keys[i] = i * DEAL_THREADS < left ? (from.keys + threadIdx.x)[i * DEAL_THREADS] : 0;
    prefetch_payloads(from, length);

    Search &search = *(Search *)shared_memory;
    const int levels = 32 - __clz((int)deal.fan - 1);
#pragma unroll 1
    for (uint32_t bin = threadIdx.x; bin <= deal.fan; bin += DEAL_THREADS)
        counts[bin < deal.fan ? bin : NO_BIN] = 0;
    const bool frequent = __syncthreads_or(
        load_splitters(search, deal.to.splitters + source * deal.fan, deal.fan, levels));
    if (!deal.from.counts)
        for (Key &key : keys)
            key = deal.order.encode(key);
    uint32_t places[ITEMS];
    find_bins(search, levels, keys, places);
    if (frequent)
        spread_frequent_keys(search, keys, places);
    if (length < TILE)
        for (int i = 0; i < ITEMS; i++)
            places[i] = i * DEAL_THREADS < left ? places[i] : (uint32_t)NO_BIN;
    count_keys(counts, places);
    __syncthreads();

    if (!threadIdx.x)
        counts[NO_BIN] = length;
    const Reservation reservation(counts, deal.to.counts + source * deal.fan, deal.fan);
    __syncthreads();
    auto &grouped = *(Grouped<ITEMS> *)shared_memory;
    grouped.fill(keys, places, counts, from, left);
    reservation.find_shifts(deal, counts, shifts);
    __syncthreads();
    grouped.write_out(shifts, deal.to.pairs + (size_t)blockIdx.y * deal.fan * deal.to.room, left);
}
