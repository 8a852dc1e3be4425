/* The kernels of a sample sort. Splitters from a sorted sample deal the pairs into buckets, in one
 * pass or, by way of groups of buckets, in two. A block then sorts each bucket on chip.
 *
 * No pass counts first: each bucket has room for far more pairs than it should get. A frequent key
 * is shared among buckets as its samples are, so repeats cannot fill one. Should one overflow all
 * the same, which a sort in a hundred million does, one block sorts everything. */
#pragma once

#include "ops/sort/cuda/bucket.cuh"
#include "ops/sort/cuda/deal.cuh"

/* A key counts as frequent where more than this part of a bucket's samples lie beyond its splitter.
 */
enum { TIE_SHARE = 8 };

struct Sampled {
    Pairs in, out;
    Order order;
    uint32_t count, group_count, fan, oversampling;
    Key *drawn, *samples;
    Bins groups, buckets; /* with one group, `groups` is not used */
    uint32_t *overflow;   /* followed by the other counters, which start at 0 with it */
    uint32_t counters;

    __host__ __device__ uint32_t bucket_count() const {
        return group_count * fan;
    }
    __host__ __device__ uint32_t sample_count() const {
        return bucket_count() * oversampling;
    }
};

/* One from each stretch of the input, at a place that follows no pattern. */
static __global__ void draw_samples(Sampled s) {
    await_kernel_before();
    const uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    const uint64_t scaled = (uint64_t)index * s.count + __umulhi(noise_of(index), s.count);
    if (index < s.sample_count())
        s.drawn[index] = s.order.encode(s.in.keys[scaled / s.sample_count()]);
    if (index < s.counters)
        s.overflow[index] = 0;
}

/* The first index from `low` to `high` that `reached` holds for, or `high`. */
template <typename Reached>
static __device__ uint32_t bisect(uint32_t low, uint32_t high, Reached reached) {
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (reached(middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* For one of `fan` bins, which share `samples` evenly. */
static __device__ Splitter splitter_of(const Key *samples, uint32_t bin, uint32_t fan,
                                       uint32_t samples_each, uint32_t tolerated) {
    const uint32_t own = (bin + 1) * samples_each - 1, all = fan * samples_each;
    const uint32_t beyond = own + tolerated + 1;
    const Key key = samples[own];
    if (beyond >= all || samples[beyond] != key)
        return {key, bin << FRACTION_BITS, 0};
    const uint64_t first = bisect(0, own, [&](uint32_t at) { return samples[at] == key; });
    const uint64_t end = bisect(beyond, all, [&](uint32_t at) { return samples[at] != key; });
    const uint32_t first_bin = (uint32_t)((first << FRACTION_BITS) / samples_each);
    const uint32_t end_bin = (uint32_t)((end << FRACTION_BITS) / samples_each);
    return {key, first_bin, end_bin - first_bin};
}

/* A thread for each bucket, and then one for each group. */
static __global__ void choose_splitters(Sampled s) {
    await_kernel_before();
    const uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    const uint32_t group_samples = s.fan * s.oversampling, tolerated = s.oversampling / TIE_SHARE;
    if (index < s.bucket_count()) {
        const Key *samples = s.samples + index / s.fan * group_samples;
        s.buckets.splitters[index] =
            splitter_of(samples, index % s.fan, s.fan, s.oversampling, tolerated);
    } else if (const uint32_t group = index - s.bucket_count(); group < s.group_count)
        s.groups.splitters[group] =
            splitter_of(s.samples, group, s.group_count, group_samples, tolerated);
}

static __device__ void exchange_if_falling(const Sampled &s, uint32_t low, uint32_t high) {
    const Key first = s.out.keys[low], second = s.out.keys[high];
    if (s.order.encode(first) <= s.order.encode(second))
        return;
    s.out.keys[low] = second;
    s.out.keys[high] = first;
    with_payload_type(s.out, [&](auto spare) {
        auto *payloads = (decltype(spare) *)s.out.payloads;
        spare = payloads[low];
        payloads[low] = payloads[high];
        payloads[high] = spare;
    });
}

/* For a whole block: a bitonic sort of everything. */
static __device__ void sort_alone(const Sampled &s) {
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < s.count; i += blockDim.x) {
        s.out.keys[i] = s.in.keys[i];
        copy_payload(s.out, i, s.in, i);
    }
    for (uint32_t half = 1; half < s.count; half *= 2)
        for (uint32_t distance = half; distance; distance /= 2) {
            __syncthreads();
#pragma unroll 1
            for (uint32_t pair = threadIdx.x;; pair += blockDim.x) {
                const uint32_t low = 2 * pair - (pair & (distance - 1));
                const uint32_t high = low ^ (distance == half ? 2 * half - 1 : distance);
                if (low >= s.count)
                    break;
                if (high < s.count)
                    exchange_if_falling(s, low, high);
            }
        }
}

/* The number of pairs in all buckets before one. A whole block makes it, and reads it after a
 * barrier. */
struct PairsBefore {
    uint32_t of_warps[WARP];

    __device__ void add_up(const Sampled &s, uint32_t group, uint32_t in_group) {
        const uint32_t *of_buckets = s.buckets.counts + group * s.fan;
        uint32_t sum = 0;
#pragma unroll 1
        for (uint32_t i = threadIdx.x; i < max(group, in_group); i += blockDim.x)
            sum += (i < group ? s.groups.counts[i] : 0) + (i < in_group ? of_buckets[i] : 0);
        sum = sum_of_warp(sum);
        if (threadIdx.x % WARP == 0)
            of_warps[threadIdx.x / WARP] = sum;
    }
    __device__ uint32_t read() const {
        const unsigned lane = threadIdx.x % WARP;
        return sum_of_warp(lane < blockDim.x / WARP ? of_warps[lane] : 0);
    }
};

/* For a whole block: pairs that all have one key. */
static __device__ void copy_equal(const Pairs &to, const Pairs &from, uint32_t count, Key bits) {
    enum { AT_ONCE = 4 };
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        to.keys[i] = bits;
    with_payload_type(from, [&](auto type) {
        using Payload = decltype(type);
#pragma unroll 1
        for (uint32_t first = threadIdx.x; first < count; first += AT_ONCE * blockDim.x) {
            Payload payloads[AT_ONCE];
            for (uint32_t i = 0, at = first; i < AT_ONCE; i++, at += blockDim.x)
                payloads[i] = at < count ? ((const Payload *)from.payloads)[at] : 0;
            for (uint32_t i = 0, at = first; i < AT_ONCE; i++, at += blockDim.x)
                if (at < count)
                    ((Payload *)to.payloads)[at] = payloads[i];
        }
    });
}

/* The groups whose buckets are in memory together. Most buckets go to small blocks, of which many
 * run at once. Those that do not fit are listed, for a second launch of the largest blocks. */
struct Batch {
    uint32_t first_group;
    uint32_t *large_count, *large;
    bool of_large, last;
};

/* For a whole block. A group of equal keys was not dealt: its buckets' blocks share its copying. */
static __device__ void finish_bucket(const Sampled &s, const Batch &batch, uint32_t group,
                                     uint32_t in_group) {
    __shared__ PairsBefore before;
    const uint32_t bucket = group * s.fan + in_group;
    uint32_t count = s.buckets.counts[bucket], skipped = 0;
    Range range = {s.buckets.splitters[bucket ? bucket - 1 : 0].key,
                   s.buckets.splitters[bucket].key, 0};
    const bool bounded = bucket > 0 && bucket + 1 < s.bucket_count();
    Pairs from = s.buckets.pairs + (size_t)(bucket - batch.first_group * s.fan) * s.buckets.room;
    if (*s.overflow) {
        if (batch.last && !batch.of_large && !blockIdx.x && !blockIdx.y)
            sort_alone(s);
        return;
    }
    before.add_up(s, group, in_group);
    if (bounded && range.least == range.most) {
        if (s.groups.is_constant(group, s.group_count)) {
            const uint32_t all = s.groups.counts[group], share = blocks_for(all, s.fan);
            skipped = min(in_group * share, all);
            count = min(share, all - skipped);
            from = s.groups.pairs + ((size_t)group * s.groups.room + skipped);
        }
        __syncthreads();
        copy_equal(s.out + (before.read() + skipped), from, count, s.order.decode(range.most));
    } else if (count > blockDim.x * BUCKET_ITEMS) {
        if (!threadIdx.x)
            batch.large[atomicAdd(batch.large_count, 1U)] = bucket;
    } else if (count)
        sort_bucket(from, count, range, bounded, s.order, [&] { return s.out + before.read(); });
}

static __global__ void __launch_bounds__(MOST_BUCKET_THREADS, 1)
    finish_buckets(GRID_CONSTANT const Sampled s, GRID_CONSTANT const Batch batch) {
    await_kernel_before();
    uint32_t group = batch.first_group + blockIdx.y, in_group = blockIdx.x;
    for (uint32_t entry = blockIdx.x;; entry += gridDim.x) {
        if (batch.of_large) {
            if (entry >= *batch.large_count)
                return;
            group = batch.large[entry] / s.fan;
            in_group = batch.large[entry] % s.fan;
        }
        finish_bucket(s, batch, group, in_group);
        if (!batch.of_large)
            return;
        __syncthreads();
    }
}
