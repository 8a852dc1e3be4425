/* A sample sort. Splitters from a sorted sample deal the keys into buckets, in one pass or, by way
 * of groups of buckets, in two. A block then sorts each bucket on chip.
 *
 * No pass counts first: each bucket has room for far more keys than it should get. Keys that equal
 * a splitter are only counted, so repeats cannot fill one. Should one overflow all the same, which
 * a sort in a hundred million does, one block sorts everything. */
#pragma once

#include "workloads/sort/gpu/bucket.cuh"

enum { DEAL_THREADS = 512, MOST_FAN = 1024 };

/* A bucket's keys between its splitter and the one before, and those that equal its splitter. */
struct alignas(8) Filling {
    uint32_t inside, equal;
};

struct Sampled {
    const Key *in;
    Key *out, *drawn, *samples, *groups, *buckets;
    Filling *fillings; /* of each bucket, then of each group, then a word that says "overflow" */
    uint32_t count, group_count, fan, oversampling, group_room;
    Order order;

    __host__ __device__ uint32_t bucket_count() const {
        return group_count * fan;
    }
    __device__ uint32_t *overflow() const {
        return &fillings[bucket_count() + group_count].inside;
    }
    __device__ Key splitter(uint32_t bucket) const {
        return bucket + 1 < bucket_count() ? order.encode(samples[(bucket + 1) * oversampling])
                                           : SENTINEL;
    }
};

/* One from each stretch of the input, at a place that follows no pattern. */
static __global__ void draw_samples(Sampled s) {
    const uint32_t index = blockIdx.x * blockDim.x + threadIdx.x,
                   samples = s.bucket_count() * s.oversampling;
    uint32_t noise = (index + 1) * 0x9e3779b9U;
    noise = (noise ^ noise >> 15) * 0x85ebca6bU;
    noise = (noise ^ noise >> 13) * 0xc2b2ae35U;
    if (index < samples)
        s.drawn[index] = s.in[((uint64_t)index * s.count + __umulhi(noise, s.count)) / samples];
    if (index <= s.bucket_count() + s.group_count)
        s.fillings[index] = {0, 0};
}

struct Bins {
    Key splitters[MOST_FAN];
    Key tree[MOST_FAN]; /* the splitters level by level, so that a search meets different banks */
    uint32_t counts[2 * MOST_FAN]; /* of the keys inside each bin, then of the equal ones */
    uint32_t shifts[MOST_FAN], stored;
};

template <int ITEMS> struct Dealing : Bins {
    Key keys[DEAL_THREADS * ITEMS];
    uint16_t bins[DEAL_THREADS * ITEMS];
};

/* What one pass deals from, and into. */
struct Deal {
    const Key *from;
    Key *to;
    Filling *fillings;
    uint32_t count, fan, room, first_bucket, step;
};

static __device__ Deal deal_of(const Sampled &s, bool into_groups) {
    const uint32_t first = blockIdx.y * s.fan;
    Filling *of_groups = s.fillings + s.bucket_count();
    if (into_groups)
        return {s.in, s.groups, of_groups, s.count, s.group_count, s.group_room, s.fan - 1, s.fan};
    const bool direct = s.group_count == 1;
    return {direct ? s.in : s.groups + (size_t)blockIdx.y * s.group_room,
            s.buckets + (size_t)first * BUCKET_ROOM,
            s.fillings + first,
            direct ? s.count : min(of_groups[blockIdx.y].inside, s.group_room),
            s.fan,
            BUCKET_ROOM,
            first,
            1};
}

/* Where a splitter repeats, blocks count its keys for each of its bins in turn, so that writing
 * them out is shared too. */
static __device__ void report_equal(const Deal &deal, const Bins &tile, uint32_t bin) {
    uint32_t last = bin;
    for (uint32_t step = deal.fan / 2; step; step /= 2)
        if (last + step < deal.fan && tile.splitters[last + step] == tile.splitters[bin])
            last += step;
    atomicAdd(&deal.fillings[bin + blockIdx.x % (last - bin + 1)].equal,
              tile.counts[MOST_FAN + bin]);
}

/* Takes room in each bin for the tile's keys. A bin that has none left is written from its start,
 * and perhaps on into the next bin or the groups, which no longer matter then. */
static __device__ void reserve(const Sampled &s, const Deal &deal, Bins &tile) {
    constexpr int BINS_EACH = MOST_FAN / DEAL_THREADS;
    uint32_t counts[BINS_EACH], taken[BINS_EACH], own = 0;
#pragma unroll
    for (int i = 0; i < BINS_EACH; i++) {
        const uint32_t bin = threadIdx.x + i * DEAL_THREADS;
        own += counts[i] = bin < deal.fan ? tile.counts[bin] : 0;
        taken[i] = counts[i] ? atomicAdd(&deal.fillings[bin].inside, counts[i]) : 0;
        if (bin < deal.fan && tile.counts[MOST_FAN + bin])
            report_equal(deal, tile, bin);
    }
    uint32_t start = sum_before<DEAL_THREADS>(own);
#pragma unroll
    for (int i = 0; i < BINS_EACH; i++) {
        const uint32_t bin = threadIdx.x + i * DEAL_THREADS;
        if (taken[i] + counts[i] > deal.room) {
            *s.overflow() = 1;
            taken[i] = 0;
        }
        tile.counts[bin] = start;
        tile.shifts[bin] = bin * deal.room + taken[i] - start;
        start += counts[i];
    }
    if (threadIdx.x == DEAL_THREADS - 1)
        tile.stored = start;
}

static __device__ unsigned like_first_lane(uint32_t value) {
    return __ballot_sync(~0U, value == __shfl_sync(~0U, value, 0));
}

enum : uint32_t { NO_COUNTER = ~0U };

/* Returns the count before. Lanes that meet at a counter would take turns, as they do on sorted
 * input, so where they seem `alike`, the first counts for its peers. */
static __device__ uint32_t count_key(uint32_t *counts, uint32_t counter, bool alike) {
    if (!alike)
        return counter == NO_COUNTER ? 0 : atomicAdd(counts + counter, 1U);
    const unsigned lane = threadIdx.x % WARP, peers = like_first_lane(counter);
    const bool follows = lane && peers >> lane & 1;
    const uint32_t own = counter == NO_COUNTER || follows
                             ? 0
                             : atomicAdd(counts + counter, lane ? 1U : __popc(peers));
    const uint32_t leaders = __shfl_sync(~0U, own, 0);
    return follows ? leaders + __popc(peers << (WARP - lane)) : own;
}

template <int ITEMS, int AT_ONCE>
static __global__ void __launch_bounds__(DEAL_THREADS, blocks_at_once(DEAL_THREADS, AT_ONCE))
    deal_keys(Sampled s, bool into_groups) {
    enum { TILE = DEAL_THREADS * ITEMS };
    Dealing<ITEMS> &tile = dynamic_shared<Dealing<ITEMS>>();
    const Deal deal = deal_of(s, into_groups);
    const uint32_t first = blockIdx.x * TILE + threadIdx.x;
    if (blockIdx.x * TILE >= deal.count)
        return;
    Key keys[ITEMS];
    uint32_t places[ITEMS]; /* a node of the tree, and then a bin with a rank in it */
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        keys[i] = deal.from[min(first + i * DEAL_THREADS, deal.count - 1)];
    for (uint32_t bin = threadIdx.x; bin < deal.fan; bin += DEAL_THREADS) {
        const uint32_t node = (deal.fan + bin + 1) >> __ffs((int)bin + 1);
        tile.tree[bin + 1 < deal.fan ? node : 0] = tile.splitters[bin] =
            s.splitter(deal.first_bucket + bin * deal.step);
        tile.counts[bin] = tile.counts[MOST_FAN + bin] = 0;
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        keys[i] = deal.from == s.in ? s.order.encode(keys[i]) : keys[i];
        places[i] = 1;
    }
    __syncthreads();
#pragma unroll 1
    for (uint32_t width = 1; width < deal.fan; width *= 2)
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            places[i] = 2 * places[i] + (tile.tree[places[i]] < keys[i]);
    const bool alike = __popc(like_first_lane(places[0])) >= WARP / 4;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const uint32_t bin = places[i] - deal.fan;
        const bool real = first + i * DEAL_THREADS < deal.count,
                   equal = tile.splitters[bin] == keys[i];
        const uint32_t rank =
            count_key(tile.counts, real ? equal * MOST_FAN + bin : NO_COUNTER, alike);
        places[i] = real && !equal ? rank << 16 | bin : ~0U;
    }
    __syncthreads();
    reserve(s, deal, tile);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (places[i] != ~0U) {
            const uint32_t at = tile.counts[(uint16_t)places[i]] + (places[i] >> 16);
            tile.keys[at] = keys[i];
            tile.bins[at] = (uint16_t)places[i];
        }
    __syncthreads();
#pragma unroll
    for (uint32_t i = 0, at = threadIdx.x; i < ITEMS; i++, at += DEAL_THREADS)
        if (at < tile.stored)
            deal.to[tile.shifts[tile.bins[at]] + at] = tile.keys[at];
}

/* For a whole block: the keys in all of some fillings. It is in *sum after the next barrier. */
static __device__ void add_fillings(const Filling *fillings, uint32_t count, uint32_t *sum) {
    uint32_t own = 0;
    for (uint32_t i = threadIdx.x; i < count; i += BUCKET_THREADS)
        own += fillings[i].inside + fillings[i].equal;
    if (threadIdx.x / WARP * WARP >= count)
        return;
    for (int distance = WARP / 2; distance; distance /= 2)
        own += __shfl_xor_sync(~0U, own, distance);
    if (threadIdx.x % WARP == 0)
        atomicAdd(sum, own);
}

static __device__ void repeat_key(Key *out, uint32_t first, uint32_t end, Key bits) {
    for (uint32_t i = first + threadIdx.x; i < end; i += BUCKET_THREADS)
        out[i] = bits;
}

static __device__ void sort_alone(const Sampled &s) {
    for (uint32_t i = threadIdx.x; i < s.count; i += BUCKET_THREADS)
        s.out[i] = s.order.encode(s.in[i]);
    sort_bitonic(s.out, s.count);
    for (uint32_t i = threadIdx.x; i < s.count; i += BUCKET_THREADS)
        s.out[i] = s.order.decode(s.out[i]);
}

/* A block writes one bucket, the keys that equal its splitter, and a share of its group's. */
static __global__ void __launch_bounds__(BUCKET_THREADS, blocks_at_once(BUCKET_THREADS, 4))
    finish_buckets(Sampled s) {
    __shared__ uint32_t before_group, before_bucket;
    const uint32_t group = blockIdx.y, bucket = group * s.fan + blockIdx.x;
    const Filling own = s.fillings[bucket], of_group = s.fillings[s.bucket_count() + group];
    const Key low = bucket ? s.splitter(bucket - 1) : 0, high = s.splitter(bucket);
    if (*s.overflow()) {
        if (!bucket)
            sort_alone(s);
        return;
    }
    if (!threadIdx.x)
        before_group = before_bucket = 0;
    __syncthreads();
    add_fillings(s.fillings + s.bucket_count(), group, &before_group);
    add_fillings(s.fillings + group * s.fan, blockIdx.x, &before_bucket);
    sort_bucket(s.buckets + (size_t)bucket * BUCKET_ROOM, own.inside, low, high,
                [&](uint32_t rank, Key key) {
                    s.out[before_group + before_bucket + rank] = s.order.decode(key);
                });
    repeat_key(s.out + before_group + before_bucket + own.inside, 0, own.equal,
               s.order.decode(high));
    const uint32_t share = blocks_for(of_group.equal, s.fan);
    if (blockIdx.x * share < of_group.equal)
        repeat_key(s.out + before_group + of_group.inside, blockIdx.x * share,
                   min((blockIdx.x + 1) * share, of_group.equal),
                   s.order.decode(s.splitter((group + 1) * s.fan - 1)));
}

/* All but its buffers. The fuller the buckets, the more samples each needs to stay in its room. */
static Sampled sampled_shape(uint32_t count) {
    uint32_t buckets = 2, groups = 1;
    while (count / buckets > (buckets < MOST_FAN ? 1024U : 2048U))
        buckets *= 2;
    while (buckets > MOST_FAN && 4 * groups * groups <= buckets)
        groups *= 2;
    const double mean = (double)count / buckets;
    Sampled s = {};
    s.count = count;
    s.group_count = groups;
    s.fan = buckets / groups;
    s.oversampling = (uint32_t)fmax(8, ceil(32 * pow(mean / 2048, 2)));
    s.group_room = (uint32_t)(mean * s.fan * (1 + 8 / sqrt(s.fan * s.oversampling))) / WARP * WARP;
    return s;
}

struct Dealer {
    void (*deal)(Sampled, bool);
    int keys, shared_bytes;
};

template <int ITEMS, int AT_ONCE> static constexpr Dealer dealer() {
    return {deal_keys<ITEMS, AT_ONCE>, DEAL_THREADS * ITEMS, sizeof(Dealing<ITEMS>)};
}

static constexpr Dealer usual_dealer = dealer<8, 3>();

/* With many bins, a larger tile writes longer pieces. Only 32-bit keys leave registers for it. */
static Dealer dealer_for(uint32_t count, int shared_bytes) {
#ifdef KSWEEP_F32
    if (count > 1 << 22 && dealer<22, 2>().shared_bytes < shared_bytes)
        return dealer<22, 2>();
#endif
    return usual_dealer;
}

/* After the samples are sorted. */
static void sampled_sort(const Sampled &s, const Dealer &dealer, cudaStream_t stream) {
    const unsigned tiles = blocks_for(s.count, dealer.keys);
    if (s.group_count > 1)
        dealer.deal<<<tiles, DEAL_THREADS, dealer.shared_bytes, stream>>>(s, true);
    dealer.deal<<<dim3(s.group_count > 1 ? blocks_for(s.group_room, dealer.keys) : tiles,
                       s.group_count),
                  DEAL_THREADS, dealer.shared_bytes, stream>>>(s, false);
    finish_buckets<<<dim3(s.fan, s.group_count), BUCKET_THREADS, sizeof(Bucket), stream>>>(s);
}
