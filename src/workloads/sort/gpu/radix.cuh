/* A least-significant-digit radix sort, which reads the keys once to count all digits and once for
 * each pass. A block learns where its keys go by looking back at the blocks before it. A digit that
 * all keys share costs no pass. */
#pragma once

#include "workloads/sort/gpu/keys.cuh"

enum { DIGIT_BITS = 8, BINS = 1 << DIGIT_BITS, DIGITS = KEY_BITS / DIGIT_BITS };
enum {
    RADIX_THREADS = 384,
    RADIX_WARPS = RADIX_THREADS / WARP,
    RADIX_ITEMS = 80 / sizeof(Key),
    RADIX_TILE = RADIX_THREADS * RADIX_ITEMS
};

/* What a block says of a bin: a count, of its own keys or of those up to and with its own. */
enum : uint32_t { OWN = 1U << 30, TOTAL = 1U << 31, RADIX_MOST_KEYS = OWN - 1 };

/* Zeroed before each sort. */
struct Tally {
    uint32_t counts[DIGITS][BINS]; /* and later where the bins start */
    uint32_t needed;               /* a bit for each digit in which keys differ */
    uint32_t unused[BINS - 1];
};

struct Radix {
    const Key *in;
    Key *out, *spare;
    Tally *tally; /* after which come the blocks' words, [digit][block][bin] */
    uint32_t count, tiles;
    Order order;
};

static __global__ void __launch_bounds__(BINS) count_digits(Radix r) {
    enum { ITEMS = 16 };
    __shared__ uint32_t counts[DIGITS][BINS];
    for (int digit = 0; digit < DIGITS; digit++)
        counts[digit][threadIdx.x] = 0;
    __syncthreads();
    for (uint32_t first = blockIdx.x * BINS * ITEMS + threadIdx.x; first < r.count;
         first += gridDim.x * BINS * ITEMS) {
        Key keys[ITEMS];
#pragma unroll
        for (uint32_t i = 0; i < ITEMS; i++)
            keys[i] = r.in[min(first + i * BINS, r.count - 1)];
#pragma unroll
        for (uint32_t i = 0; i < ITEMS; i++)
#pragma unroll
            for (int digit = 0; digit < DIGITS; digit++)
                if (first + i * BINS < r.count)
                    atomicAdd(
                        &counts[digit][(r.order.encode(keys[i]) >> digit * DIGIT_BITS) % BINS], 1U);
    }
    __syncthreads();
    for (int digit = 0; digit < DIGITS; digit++)
        atomicAdd(&r.tally->counts[digit][threadIdx.x], counts[digit][threadIdx.x]);
}

/* A block for each digit. */
static __global__ void __launch_bounds__(BINS) place_bins(Radix r) {
    uint32_t &count = r.tally->counts[blockIdx.x][threadIdx.x];
    if (count && count != r.count)
        atomicOr(&r.tally->needed, 1U << blockIdx.x);
    count = sum_before<BINS>(count);
}

/* The lanes whose key is in the same bin. */
static __device__ unsigned peers_of(unsigned bin) {
    unsigned peers = ~0U;
#pragma unroll
    for (int bit = 0; bit < DIGIT_BITS; bit++) {
        unsigned alike;
        asm volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0; "
                     "vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
                     : "=r"(alike)
                     : "r"(bin), "r"(1U << bit));
        peers &= alike;
    }
    return peers;
}

/* Returns the keys that earlier blocks have in a bin. They started no later than this one. */
static __device__ uint32_t look_back(volatile uint32_t *word, uint32_t own) {
    uint32_t before = 0;
    for (int64_t back = 1; back <= blockIdx.x; back++) {
        uint32_t said;
        while (!(said = word[-back * BINS]))
            ;
        before += said & RADIX_MOST_KEYS;
        if (said & TOTAL)
            break;
    }
    *word = TOTAL | (before + own);
    return before;
}

static __global__ void __launch_bounds__(RADIX_THREADS, blocks_at_once(RADIX_THREADS, 3))
    scatter(Radix r, int digit) {
    __shared__ uint32_t counts[RADIX_WARPS][BINS], shifts[BINS];
    __shared__ Key sorted[RADIX_TILE];
    const uint32_t needed =
        r.tally->needed ? r.tally->needed : 1; /* equal keys must still be copied */
    if (!(needed >> digit & 1))
        return;
    const bool last_is_odd = __popc(needed >> digit) % 2,
               first_pass = !(needed & ((1U << digit) - 1));
    const Key *__restrict__ in = first_pass ? r.in : last_is_odd ? r.spare : r.out;
    Key *__restrict__ out = last_is_odd ? r.out : r.spare;
    const unsigned thread = threadIdx.x, lane = thread % WARP, warp = thread / WARP,
                   first = warp * WARP * RADIX_ITEMS + lane,
                   own = min(r.count - blockIdx.x * RADIX_TILE, (uint32_t)RADIX_TILE);
    auto bin_of = [&](Key key) { return (unsigned)(key >> digit * DIGIT_BITS) % BINS; };

    Key keys[RADIX_ITEMS];
    in += (size_t)blockIdx.x * RADIX_TILE + first;
#pragma unroll
    for (unsigned i = 0; i < RADIX_ITEMS; i++)
        keys[i] = first + i * WARP < own ? in[i * WARP] : r.order.decode(SENTINEL);
    for (unsigned bin = lane; bin < BINS; bin += WARP)
        counts[warp][bin] = 0;
    __syncwarp();
    /* Counting comes before ranking, so that later blocks need not wait for that. */
#pragma unroll
    for (Key &key : keys)
        atomicAdd(&counts[warp][bin_of(key = r.order.encode(key))], 1U);
    __syncthreads();
    uint32_t in_bin = 0;
    volatile uint32_t *word =
        (uint32_t *)(r.tally + 1) + ((size_t)digit * r.tiles + blockIdx.x) * BINS + thread;
    if (thread < BINS) {
        for (const auto &of_warp : counts)
            in_bin += of_warp[thread];
        *word = OWN | in_bin;
    }
    const uint32_t start = sum_before<BINS>(in_bin);
    if (thread < BINS) {
        uint32_t next = start;
        for (auto &of_warp : counts) {
            const uint32_t count = of_warp[thread];
            of_warp[thread] = next;
            next += count;
        }
    }
    __syncthreads();
#pragma unroll
    for (Key key : keys) {
        const unsigned peers = peers_of(bin_of(key)), leader = 31 - __clz((int)peers),
                       rank = __popc(peers << (31 - lane));
        uint32_t place = 0;
        if (lane == leader)
            place = atomicAdd(&counts[warp][bin_of(key)], rank);
        sorted[__shfl_sync(~0U, place, (int)leader) + rank - 1] = key;
    }
    if (thread < BINS)
        shifts[thread] = r.tally->counts[digit][thread] + look_back(word, in_bin) - start;
    __syncthreads();
#pragma unroll
    for (unsigned i = thread; i < thread + RADIX_TILE; i += RADIX_THREADS)
        if (i < own)
            out[shifts[bin_of(sorted[i])] + i] = r.order.decode(sorted[i]);
}

static size_t radix_tally_bytes(uint32_t tiles) {
    return sizeof(Tally) + (size_t)DIGITS * tiles * BINS * sizeof(uint32_t);
}

static void radix_sort(const Radix &r, int processors, cudaStream_t stream) {
    cudaMemsetAsync(r.tally, 0, radix_tally_bytes(r.tiles), stream);
    count_digits<<<min(r.tiles, 8U * processors), BINS, 0, stream>>>(r);
    place_bins<<<DIGITS, BINS, 0, stream>>>(r);
    for (int digit = 0; digit < DIGITS; digit++)
        scatter<<<r.tiles, RADIX_THREADS, 0, stream>>>(r, digit);
}
